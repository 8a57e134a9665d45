/* spill/env.h - what one process works with: its budget, its I/O and its latest error. */
#ifndef SPW_SPILL_ENV_H
#define SPW_SPILL_ENV_H

#include "spill/budget.h"
#include "spill/codec.h"
#include "spill/error.h"
#include "spill/io.h"

#include <stdatomic.h>

/* Ends the names of files in the directory that no later start needs. */
#define SPW_SCRATCH_SUFFIX ".scratch"

/* An object that one task leaves for the next, such as a decoder in the middle of an archive. */
struct spw_kept {
	void *object;
	void (*free)(void *object);
};

/* A place in a file at which a record is known to start. */
struct spw_landmark {
	const void *file;
	uint64_t offset;
};

/* Why a remote operation failed with this errno, in the server's words where it gave any. */
struct spw_reason {
	int cause;
	char text[508];
};

/* For spill/net/, which makes each object on first use. */
struct spw_network {
	struct spw_kept session; /* a child borrows its parent's */
	struct spw_kept client, cache;
	size_t memory; /* set aside for these, outside the budget */
	const struct spw_listed_entry *listed;
	struct spw_reason reason;

	/* The remote input file that was opened last, and how many neighbours were before it. */
	const void *last_input;
	unsigned inputs_in_a_row;
};

struct spw_env {
	struct spw_budget budget;
	struct spw_io io;
	struct spw_network network;
	struct spw_codec codec;
	struct spw_error error;
	struct spw_kept kept;
	struct spw_landmark landmark;
	struct spw_witness_log *witnesses; /* see formats/files/witness.h; may be NULL */
	const char *directory;             /* holds the segments */
	const char *mirror; /* a URL that has the files which `directory` lacks; may be NULL */
	/* Sets `directory` and `next_segment`, where they are made only on demand. May be NULL. */
	int (*open_directory)(void *argument);
	void *directory_argument;
	uint64_t next_segment; /* the id of the next one written */
	size_t largest_record; /* the limit on a key and value together */
	atomic_bool cancelled; /* set from a signal handler; whatever may block looks at it */
};

void spw_env_init(struct spw_env *env, size_t memory);
/* For a thread, say. It has a budget and an error of its own, and the parent's files and hooks. */
void spw_env_init_child(struct spw_env *env, const struct spw_env *parent, size_t memory);
/* Frees all but the network's objects. The env can still be used. */
void spw_env_trim(struct spw_env *env);
void spw_env_release(struct spw_env *env);

/* Has env->directory made, if it is NULL and there is a way. */
int spw_env_need_directory(struct spw_env *env);

/* Frees the kept object, if there is one. */
void spw_env_drop_kept(struct spw_env *env);

/* Fails with SPW_EMEMORY, noting the size so that the error can name a budget for it. */
int spw_refuse_record(struct spw_env *env, size_t size);
/* The same for a record of which only the first `size` bytes have been seen. */
int spw_refuse_record_start(struct spw_env *env, size_t size);

double spw_now(void);

#endif
