/* engine/os/code.h - the identity of a function's code, for the identity of a stage. */
#ifndef SPW_ENGINE_OS_CODE_H
#define SPW_ENGINE_OS_CODE_H

#include "spill/hash.h"

/*
 * Adds what is the same in every run of one program, wherever it is loaded, and differs
 * once the program or library that holds `function` has changed. Accepts NULL.
 */
void spw_digest_add_code(struct spw_digest *digest, void (*function)(void));

/* An address in a program or library, as any process that has loaded the same build knows it. */
struct spw_code_place {
	struct spw_digest object;
	uint64_t offset;
};

/* Each is false if no loaded object has it. */
bool spw_code_locate(uintptr_t address, struct spw_code_place *place);
bool spw_code_find(struct spw_code_place place, uintptr_t *address);

#endif
