/* engine/code.h - the identity of a function's code, for the identity of a stage. */
#ifndef SPW_ENGINE_CODE_H
#define SPW_ENGINE_CODE_H

#include "spill/hash.h"

/*
 * Adds what is the same in every run of one program, wherever it is loaded, and differs
 * once the program or library that holds `function` has changed. Accepts NULL.
 */
void spw_digest_add_code(struct spw_digest *digest, void (*function)(void));

#endif
