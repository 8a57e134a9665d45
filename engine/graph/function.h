/*
 * engine/graph/function.h - the code that a dataset runs, in a form that workers can be given.
 *
 * Nothing here points into the graph or to the job, so a plan can carry these to any process
 * that has loaded the same program.
 */
#ifndef SPW_ENGINE_GRAPH_FUNCTION_H
#define SPW_ENGINE_GRAPH_FUNCTION_H

#include "spill/combiner.h"
#include "spill/hash.h"

#include <spillway/dataset.h>

/* Where a function lets its input be divided between tasks, from the most freedom to the least. */
enum spw_slicing { SPW_SLICE_ANYWHERE, SPW_SLICE_BETWEEN_KEYS, SPW_SLICE_NEVER };

/* What a function has been shown, and has not promised to ignore. */
enum spw_sight {
	SPW_SEES_FILE_NAMES = SPW_IGNORES_FILE_NAMES,
	SPW_SEES_PARTITION_NUMBER = SPW_IGNORES_PARTITION_NUMBER,
	SPW_SEES_ROW_POSITIONS = SPW_IGNORES_ROW_POSITIONS,
	SPW_SEES_RANKS = 16, /* of files, through spw_rank() */
};

#define SPW_ALL_PROMISES (SPW_SEES_RANKS - 1)

/* Any function of the user's. Its operator casts it back to the right type. */
typedef void spw_code(void);

/* The engine's half of a transformation: the loop that calls the user's code, if there is any. */
struct spw_operator {
	const char *name;
	/* Exactly one of these is set: an operator takes either batches or groups. */
	int (*push)(spw_call *call, struct spw_record *records, size_t count);
	spw_cogroup_fn *group;
	spw_hook_fn *begin;
	spw_hook_fn *end;
	size_t state_size; /* of call->operator_state */
	bool may_stop;     /* it can return SPW_DONE without seeing a whole partition */
	bool only_counts;  /* so on little input it is not worth a worker */
	bool sets_ones;    /* it only makes every value 1, which a hash combiner can do for it */
};

/* An operator with the user's code and closure, or a combiner, which has no operator. */
struct spw_function {
	const struct spw_operator *operation;
	struct spw_slice parameters; /* the operator's own; aligned, and free of pointers */
	spw_code *code;
	enum spw_slicing slicing;
	bool in_turn;                    /* see `partitions_in_turn` in struct spw_closure */
	enum spw_combiner_kind combiner; /* of a combiner: which built-in one it is, if any */

	/* From the closure. */
	struct spw_slice config;
	size_t state_size;
	spw_hook_fn *begin;
	spw_hook_fn *end;
	void (*release)(spw_call *call);
	size_t attempts;
	size_t promises;
};

/* The parameters of every operator that takes groups. */
struct spw_grouping {
	uint32_t fields;    /* the leading fields of a key that make its group; 0 is all */
	uint32_t join_kind; /* of spw_join(): an enum spw_join_kind */
};

/* Records that are divided into partitions like this, and sorted by key within each. */
struct spw_partitioning {
	uint32_t count; /* 0 for records that are not known to be sorted */
	unsigned group_fields;
	spw_partition_fn *function; /* NULL hashes the key */
	struct spw_slice config;
	size_t state_size;
	struct spw_digest config_identity; /* stands for `config` in a shape */
};

/* The bytes by which a closure's configuration is recognised in a later start. */
static inline struct spw_slice spw_closure_identity(const struct spw_closure *closure)
{
	if (closure->identity.size > 0)
		return closure->identity;
	return spw_bytes(closure->config, closure->config_size);
}

/* Fails unless all bytes are zero: a later version may give them a meaning. */
int spw_check_reserved(struct spw_error *error, const void *reserved, size_t size);

#endif
