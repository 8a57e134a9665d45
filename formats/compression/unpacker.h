/*
 * formats/compression/unpacker.h - every kind of archive behind one call.
 *
 * An archive is one or more members end to end. It is whole only if its last byte ends
 * a member, and nothing else may follow but zeros, with which tapes and devices pad.
 *
 * A *restart point* holds what another process needs to go on from the middle of an archive. There
 * is one at the start of each member, after each block of bzip2 or xz, and anywhere in gzip.
 */
#ifndef SPW_FORMATS_COMPRESSION_UNPACKER_H
#define SPW_FORMATS_COMPRESSION_UNPACKER_H

#include "formats/compression/archive.h"
#include "formats/compression/flow.h"
#include "spill/env.h"

struct spw_unpacker;

enum spw_point_kind { SPW_BEFORE_MEMBER, SPW_INSIDE_GZIP, SPW_AFTER_BLOCK };

/* Starts a restart point. Stored as it is. */
struct spw_restart_point {
	uint64_t offset;      /* in the archive */
	uint64_t text_offset; /* in what it unpacks to */
	uint32_t kind;        /* an enum spw_point_kind */
	struct spw_past past; /* after a block */
};

/* The units in which an archive could be decoded side by side, as far as it has been seen. */
struct spw_grain {
	uint64_t text;            /* the size of the largest, or 0 if they are too large */
	enum spw_point_kind kind; /* of the boundaries between them */
	uint32_t setting;         /* as in struct spw_past */
};

/* NULL means that env->error is set. */
struct spw_unpacker *spw_unpacker_new(struct spw_env *env, enum spw_archive archive);

/*
 * Takes bytes off `packed`, which is empty only at the archive's end, and adds to `plain`,
 * which must have room. SPW_DONE once all is out.
 */
int spw_unpacker_run(struct spw_unpacker *unpacker, struct spw_slice *packed,
		     struct spw_buffer *plain);

/* Fills in the latest restart point. The result, its second part, is valid until the next run. */
struct spw_slice spw_unpacker_save(const struct spw_unpacker *unpacker,
				   struct spw_restart_point *point);

/* True if the last run ended between members or blocks, at the point that this then fills in. */
bool spw_unpacker_is_at_boundary(const struct spw_unpacker *unpacker,
				 struct spw_restart_point *point);

struct spw_grain spw_unpacker_grain(const struct spw_unpacker *unpacker);

/* `packed` has the bytes from the point's offset on: a page of them, or all that are left. */
int spw_unpacker_restore(struct spw_unpacker *unpacker, const struct spw_restart_point *point,
			 struct spw_slice state, struct spw_slice *packed);

/* A function of the library whose private state is saved. Another build must not be given it. */
void (*spw_unpacker_library(void))(void);

/* The memory that it takes now. */
size_t spw_unpacker_memory_used(const struct spw_unpacker *unpacker);

/* The memory that the current member may come to take, and a way to count it all now. */
size_t spw_unpacker_memory(const struct spw_unpacker *unpacker);
int spw_unpacker_reserve(struct spw_unpacker *unpacker);

/* Accepts NULL. */
void spw_unpacker_free(struct spw_unpacker *unpacker);

#endif
