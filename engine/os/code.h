/* engine/os/code.h - the identity of a function's code, for the identity of a stage. */
#ifndef SPW_ENGINE_OS_CODE_H
#define SPW_ENGINE_OS_CODE_H

#include "spill/hash.h"

/*
 * Adds the identity of `function`, which may be NULL. It is the same in every run, wherever the
 * code is loaded, and changes when the program or library that holds the function changes.
 */
void spw_digest_add_code(struct spw_digest *digest, void (*function)(void));

/* An address in a program or library, as any process that has loaded the same build knows it. */
struct spw_code_place {
	struct spw_digest object;
	uint64_t offset;
};

/* From an address to its place, and back. False if it lies in no loaded program or library. */
bool spw_code_locate(uintptr_t address, struct spw_code_place *place);
bool spw_code_find(struct spw_code_place place, uintptr_t *address);

#endif
