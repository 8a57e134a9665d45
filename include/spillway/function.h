/*
 * spillway/function.h - the functions that you write, and what they may call.
 *
 * A function returns SPW_OK, or passes on the failure of a call that it made, or
 * returns spw_fail(). The slices that it is given are valid until it returns.
 */
#ifndef SPILLWAY_FUNCTION_H
#define SPILLWAY_FUNCTION_H

#include <spillway/record.h>

typedef struct spw_dataset spw_dataset;
/* One function at work in one task. */
typedef struct spw_call spw_call;
/* The values of one key: a stream, which may be larger than memory. */
typedef struct spw_values spw_values;
/* The records of a stored dataset, in order. */
typedef struct spw_iterator spw_iterator;

/*
 * Emits any number of records for one. In a function that sees whole partitions,
 * SPW_DONE skips the rest of the partition.
 */
typedef int spw_map_fn(spw_call *call, struct spw_slice key, struct spw_slice value);

/* The same for a few hundred records at a time. */
typedef int spw_batch_fn(spw_call *call, const struct spw_record *records, size_t count);

/* Emits any number of records for one key. It need not read all the values. */
typedef int spw_reduce_fn(spw_call *call, struct spw_slice key, spw_values *values);

/* The same with the key's values in each of two datasets. Either may have none. */
typedef int spw_cogroup_fn(spw_call *call, struct spw_slice key, spw_values *left,
			   spw_values *right);

/* Emits any number of records for two that were paired. An outer join passes NULL for none. */
typedef int spw_pair_fn(spw_call *call, const struct spw_record *left,
			const struct spw_record *right);

/* Returns 1 to keep the record, 0 to drop it, or a failure. */
typedef int spw_filter_fn(spw_call *call, struct spw_slice key, struct spw_slice value);

/* Changes a record by pointing it at other bytes, which must last until the next call. */
typedef int spw_change_fn(spw_call *call, struct spw_record *record);

/* What a combiner has made of a key's earlier values. Aligned to eight bytes. */
struct spw_accumulator {
	void *data;
	size_t size;
};

/*
 * Folds `value` into `total`, in place or through spw_accumulator_set(). It must
 * be associative, as `value` may be a total itself, but need not be commutative.
 */
typedef int spw_combine_fn(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
			   struct spw_slice value);

/* Returns the partition of `key`, below `partitions`. */
typedef uint32_t spw_partition_fn(spw_call *call, struct spw_slice key, uint32_t partitions);

typedef int spw_hook_fn(spw_call *call);

/*
 * What a function has seen decides which work stays valid when the input changes. These promise
 * that its result does not depend on something that it is shown.
 */
enum spw_promise {
	SPW_IGNORES_FILE_NAMES = 1,       /* so a job can resume after a move */
	SPW_IGNORES_PARTITION_NUMBER = 2, /* so a file's work stays when earlier files come or go */
	SPW_IGNORES_ROW_POSITIONS = 4,    /* the same, for spillway/table.h */
	SPW_IGNORES_EXTENT_SIZE = 8,      /* so an archive need not be decoded before it is read */
};

/* What a function carries with it. */
struct spw_closure {
	/* Copied, and part of the work's identity: so no pointers, and zero any padding. */
	const void *config;
	size_t config_size;
	/* Zeroed bytes for spw_state(), fresh for each task. */
	size_t state_size;
	/* Called before and after a task's records. Both may emit. */
	spw_hook_fn *begin;
	spw_hook_fn *end;
	/* Called last if `begin` was due, even after a failure, to free what the state holds. */
	void (*release)(spw_call *call);
	/* Datasets that the function reads on the side. They are stored before it runs. */
	spw_dataset *const *sides;
	size_t side_count;
	/* Makes each task one whole partition. Otherwise the engine cuts where it likes. */
	bool whole_partitions;
	/* Promises to emit only the key that it was called with, which can spare a shuffle. */
	bool keeps_keys;
	/*
	 * Unless empty, stands for `config` in the work's identity: for a configuration whose
	 * bytes vary where its meaning does not. Random bytes keep the work from being reused.
	 */
	struct spw_slice identity;
	/* How often a task is tried whose worker or command fails: a stage's greatest, or 4. */
	size_t attempts;
	/* Unless 0, a partition has one task at a time, in order. Tasks still stop to commit. */
	size_t partitions_in_turn;
	/* Any of enum spw_promise. */
	size_t promises;
	void *reserved[3];
};

/* Copies a record to the function's output. SPW_DONE says that no more are wanted. */
SPW_API int spw_emit(spw_call *call, struct spw_slice key, struct spw_slice value);

/* The same with an integer value. */
SPW_API int spw_emit_int(spw_call *call, struct spw_slice key, int64_t value);

/*
 * Builds a record in place: reserve room for the most that it may take, write the
 * key and straight after it the value, then commit their sizes. Emit nothing between.
 */
SPW_API int spw_emit_reserve(spw_call *call, size_t size, void **room);
SPW_API void spw_emit_commit(spw_call *call, size_t key_size, size_t value_size);

/*
 * Lends the next value, in input order, until the next call on `values`. Returns
 * false at the end. It also does after a failure, which then fails the task.
 */
SPW_API bool spw_values_next(spw_values *values, struct spw_slice *value);

/* The whole key of the value last returned, with the fields that only order it. */
SPW_API struct spw_slice spw_values_key(const spw_values *values);

/* Goes back to the key's first value. */
SPW_API int spw_values_rewind(spw_values *values);

/* Replaces a combiner's total with a copy of `value`, which may point into the total. */
SPW_API int spw_accumulator_set(spw_call *call, struct spw_accumulator *total,
				struct spw_slice value);

/* Combiners that the engine recognises and runs without a call per record. */
SPW_API spw_combine_fn spw_sum_int; /* of integer values, wrapping at 64 bits */
SPW_API spw_combine_fn spw_keep_first;

SPW_API const void *spw_config(const spw_call *call);
SPW_API void *spw_state(const spw_call *call);

/* The number of the partition, in a function that sees whole partitions. */
SPW_API uint32_t spw_partition(const spw_call *call);

/* A range of bytes in an input file. */
struct spw_extent {
	const char *file;
	uint64_t offset;
	uint64_t size; /* with SPW_IGNORES_EXTENT_SIZE, it is UINT64_MAX where it is not known */
};

/* Tells what such a partition is, if it comes straight from spw_split_files(). */
SPW_API bool spw_partition_extent(const spw_call *call, struct spw_extent *extent);

/* A private directory, by its absolute path. It is removed with its contents when the task ends. */
SPW_API int spw_scratch_directory(spw_call *call, const char **path);

/* Zeroed memory from the budget, freed when the task ends. A function may survive SPW_EMEMORY. */
SPW_API int spw_allocate(spw_call *call, size_t size, void **memory);

/* Resizes such memory, or NULL, like realloc(). New bytes are zero; a size of 0 frees it. */
SPW_API int spw_reallocate(spw_call *call, size_t size, void **memory);

/* How much a function can allocate and still leave the engine room to work. */
SPW_API size_t spw_allowance(const spw_call *call);

#define SPW_ALL_PARTITIONS UINT32_MAX

/* Reads one partition of a side, or all. The iterator is freed with the task at the latest. */
SPW_API int spw_side_open(spw_call *call, size_t side, uint32_t partition, spw_iterator **iterator);

/* The values of a side made by spw_broadcast(), end to end. The first is aligned to eight bytes. */
SPW_API int spw_side_bytes(spw_call *call, size_t side, struct spw_slice *bytes);

/* Lends the next record until the next call on the iterator, or returns SPW_DONE. */
SPW_API int spw_iterator_next(spw_iterator *iterator, struct spw_record *record);
/* Accepts NULL. */
SPW_API void spw_iterator_free(spw_iterator *iterator);

/* Where some input came from. Valid until the function returns. */
struct spw_origin {
	const char *file;
	uint64_t offset;       /* in that file */
	struct spw_slice head; /* its first 64 KiB or so, for a format that a file declares */
};

/*
 * For a function that is applied straight to text: `where` points into one of the
 * records that it was given. A batch never spans two files.
 */
SPW_API int spw_origin(spw_call *call, const void *where, struct spw_origin *origin);

/* Orders the bytes of one source: by `file`, and then by `offset`. Both are below 2^63. */
struct spw_rank {
	uint64_t file, offset;
};

/*
 * The same for a function that only needs to know what came first. `file` is no index: it may
 * differ from run to run, and in an incremental job it mostly stays when other files come or go.
 */
SPW_API int spw_rank(spw_call *call, const void *where, struct spw_rank *rank);

/*
 * Lets a slow function stop inside a block of SPW_LINE_BLOCKS, so that its work is committed.
 * `where` is the start of the next line. True means that a later task takes the lines from
 * there on, and the function must return SPW_OK without handling them. It is always false
 * unless the function is applied straight to the text.
 */
SPW_API bool spw_pause(spw_call *call, const void *where);

/*
 * Adds to a counter. Only committed attempts count, so totals are exact despite retries.
 * A job's counters may take 64 KiB: their names, and nine bytes each.
 */
SPW_API int spw_counter_add(spw_call *call, const char *name, int64_t amount);

/* Stops the job with this message and the input position. Returns SPW_EDATA. */
SPW_API int spw_fail(spw_call *call, const char *format, ...) SPW_PRINTF(2, 3);

/*
 * Reports malformed input at `where`, as for spw_origin(), with its file and line.
 * Returns SPW_OK while the skip-bad setting allows it, and then SPW_EDATA.
 */
SPW_API int spw_reject(spw_call *call, const void *where, const char *format, ...) SPW_PRINTF(3, 4);

#endif
