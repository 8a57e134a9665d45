/*
 * engine/graph/dataset.h - datasets as the nodes of a lazy graph.
 *
 * Every transformation is made of the few kinds of node below. A node's shape is a
 * hash of what it does (engine/graph/identity.h); its stamp, of the files that it depends on.
 * Stored work is found by shape, and reused if the stamp agrees.
 *
 * A repair may need any node again, so all but an action's own last as long as their job.
 */
#ifndef SPW_ENGINE_GRAPH_DATASET_H
#define SPW_ENGINE_GRAPH_DATASET_H

#include "engine/graph/job.h"
#include "formats/files/input.h"
#include "formats/output/encoder.h"
#include "formats/output/output.h"

#define SPW_PARTITION_LIMIT ((uint32_t)1 << 20)

enum spw_node_kind {
	/* Sources */
	SPW_NODE_TEXT,
	SPW_NODE_BINARY,
	SPW_NODE_RECORDS,
	SPW_NODE_RANGE,
	/* Views, which only rearrange partitions */
	SPW_NODE_SPLIT, /* of a source or a store */
	SPW_NODE_UNION,
	/* Operators, which fuse */
	SPW_NODE_APPLY,
	SPW_NODE_FOLD,  /* combines neighbours with equal keys */
	SPW_NODE_GROUP, /* over one or two sorted nodes */
	/* Stages, whose records go to disk */
	SPW_NODE_SHUFFLE,
	SPW_NODE_SORTED, /* like a shuffle, for records that arrive in its order */
	SPW_NODE_STORE,
	SPW_NODE_SAVE,
};

/* Where an operator lets its input be divided between tasks. */
enum spw_slicing { SPW_SLICE_ANYWHERE, SPW_SLICE_BETWEEN_KEYS, SPW_SLICE_NEVER };

typedef void spw_code(void);

/* The engine's side of a transformation. It calls the node's code, if there is any. */
struct spw_operator {
	const char *name;
	int (*push)(spw_call *call, struct spw_record *records, size_t count);
	spw_cogroup_fn *group;
	spw_hook_fn *begin;
	spw_hook_fn *end;
	size_t own_size; /* of call->own */
	bool may_stop;   /* can return SPW_DONE in a slice of a partition */
};

/* Records that are divided like this, and sorted by key within each partition. */
struct spw_partitioning {
	uint32_t count; /* 0 for records that are not known to be sorted */
	unsigned group_fields;
	spw_partition_fn *function;
	struct spw_slice config;
	size_t state_size;
};

/* Steps that each node goes through once, after its parents. */
enum spw_pass {
	SPW_PASS_LISTED = 1,
	SPW_PASS_STAMPED = 2,
	SPW_PASS_LOADED = 4,
	SPW_PASS_ACCOUNTED = 8,
};

/* A new pointer here, or in what it holds, needs a line in engine/executor/cluster/parcel.c. */
struct spw_dataset {
	/* What it does: set by whoever makes it. */
	enum spw_node_kind kind;
	spw_dataset *inputs[2];
	const struct spw_operator *operation;
	spw_code *code;
	struct spw_closure closure;
	uint64_t numbers[2];   /* parameters, as the kind or the operator has them */
	struct spw_slice data; /* the same for bytes: paths, records, a header */
	enum spw_slicing slicing;
	struct spw_partitioning order;
	uint32_t partitions; /* 0 until stamped, unless the node fixes it */
	bool limited;        /* a store that needs only the first numbers[0] records */
	bool broadcast;      /* a store that is read from memory */
	struct spw_destination destination;
	struct spw_encoding encoding;

	spw_job *job;
	spw_dataset *newer;
	struct spw_digest shape;
	struct spw_digest stamp;
	struct spw_digest ancestry; /* see engine/schedule/repair.h */
	bool streamed;              /* depends on a pipe */
	bool too_lenient;           /* was made by skipping more bad records than are now allowed */
	uint8_t fused;              /* the most operators that a record has passed since a stage */
	uint8_t passes;
	unsigned depth; /* the most nodes behind it, back to a stage or a source */
	uint64_t walked;

	/* See engine/graph/liveness.h. */
	unsigned holds, claims;
	spw_dataset *next_pending, *next_unneeded;
	bool is_claiming, is_listed_unneeded;
	uint32_t retired_in; /* the action, or 0: see engine/graph/scaffold.h */

	struct spw_input files;
	struct spw_table *table; /* if the text is read as one */
	size_t listed;           /* how much of `data`, the paths, `files` has */
	struct spw_stage *stage;
};

static inline bool spw_node_is_source(const spw_dataset *node)
{
	return node->kind <= SPW_NODE_RANGE;
}

static inline bool spw_node_is_operator(const spw_dataset *node)
{
	return node->kind >= SPW_NODE_APPLY && node->kind <= SPW_NODE_GROUP;
}

static inline bool spw_node_is_stage(const spw_dataset *node)
{
	return node->kind >= SPW_NODE_SHUFFLE;
}

static inline bool spw_node_is_sorted_stage(const spw_dataset *node)
{
	return node->kind == SPW_NODE_SHUFFLE || node->kind == SPW_NODE_SORTED;
}

/* Its inputs, then its sides, then NULL. */
spw_dataset *spw_node_parent(const spw_dataset *node, size_t index);

/*
 * Adds a copy of `model`, and of all that it and `closure` point to, to the graph. Takes
 * over a hold on each parent. NULL if `job` is, or on failure.
 */
spw_dataset *spw_node_new(spw_job *job, const spw_dataset *model,
			  const struct spw_closure *closure);

static inline spw_job *spw_job_of(const spw_dataset *node)
{
	return node != NULL ? node->job : NULL;
}

/* The job of both, or NULL if either is NULL or they differ. */
spw_job *spw_job_of_both(const spw_dataset *first, const spw_dataset *second);

/* Sets the job's error to SPW_EINVAL, and returns NULL. Accepts a NULL job. */
spw_dataset *spw_refuse(spw_job *job, const char *format, ...) SPW_PRINTF(2, 3);

int spw_check_reserved(struct spw_error *error, const void *reserved, size_t size);

/* True, with the job's error set, if an option struct's `reserved` field is not zero. */
#define SPW_REFUSE_RESERVED(job, options)                                                          \
	(spw_check_reserved(&(job)->env.error, (options)->reserved, sizeof((options)->reserved)) < \
	 0)

/* Of one that is no longer in the graph. */
void spw_node_free(spw_dataset *node);
void spw_graph_free(spw_job *job);

/* A copy to change. NULL gives the defaults. */
static inline struct spw_closure spw_closure_of(const struct spw_closure *closure)
{
	return closure != NULL ? *closure : (struct spw_closure){ .config = NULL };
}

/* What the transformations are built from. All pass NULL on. */

/* A source like `model` that reads these paths. */
spw_dataset *spw_files_source(spw_job *job, spw_dataset *model, const char *const *paths,
			      size_t count);
/* An operator with no function of the user's. */
spw_dataset *spw_builtin(spw_dataset *input, const struct spw_operator *operation, bool keeps_keys);
/* One that calls `code`. */
spw_dataset *spw_apply(spw_dataset *input, const struct spw_operator *operation, spw_code *code,
		       const struct spw_closure *closure, bool keeps_keys);
/* A store with the input's partitions: the input itself, if it is one. */
spw_dataset *spw_as_store(spw_dataset *input);
/* A store with one partition. */
spw_dataset *spw_flat_store(spw_dataset *input);
/* A stage with the sorted input's order: the input itself, if it is one. */
spw_dataset *spw_as_sorted_stage(spw_dataset *input);
/* A stage with the input's partitions, and its order if it has one. */
spw_dataset *spw_as_stage(spw_dataset *input);
spw_dataset *spw_fold_neighbours(spw_dataset *input, spw_combine_fn *combine,
				 const struct spw_closure *closure, enum spw_slicing slicing);

#endif
