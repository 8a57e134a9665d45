/*
 * formats/compression/unpacker.h - every kind of archive behind one call.
 *
 * An archive is one or more members end to end. It is whole only if its last byte ends
 * a member, and nothing else may follow but zeros, with which tapes and devices pad.
 */
#ifndef SPW_FORMATS_COMPRESSION_UNPACKER_H
#define SPW_FORMATS_COMPRESSION_UNPACKER_H

#include "formats/compression/archive.h"
#include "spill/env.h"

struct spw_unpacker;

/* NULL means that env->error is set. */
struct spw_unpacker *spw_unpacker_new(struct spw_env *env, enum spw_archive archive);

/*
 * Takes bytes off `packed`, which is empty only at the archive's end, and adds to `plain`,
 * which must have room. SPW_DONE once all is out.
 */
int spw_unpacker_run(struct spw_unpacker *unpacker, struct spw_slice *packed,
		     struct spw_buffer *plain);

/* The memory that the current member may come to take, and a way to count it all now. */
size_t spw_unpacker_memory(const struct spw_unpacker *unpacker);
int spw_unpacker_reserve(struct spw_unpacker *unpacker);

/* Accepts NULL. */
void spw_unpacker_free(struct spw_unpacker *unpacker);

#endif
