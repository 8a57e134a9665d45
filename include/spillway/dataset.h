/*
 * spillway/dataset.h - plans: sources, transformations and actions.
 *
 * A dataset is an immutable, ordered sequence of records, divided into
 * partitions. Building one runs nothing; an action does.
 *
 * Calls that return a dataset return NULL on failure, and pass a NULL input on,
 * so a whole plan needs one check: of its action. spw_job_error() tells the cause.
 * Datasets stay valid until their job is freed.
 */
#ifndef SPILLWAY_DATASET_H
#define SPILLWAY_DATASET_H

#include <spillway/function.h>
#include <spillway/job.h>

typedef struct spw_dataset spw_dataset;

/* Sources */

enum spw_text_unit {
	SPW_LINES,       /* less their LF or CRLF, and a file's UTF-8 byte order mark */
	SPW_RAW_LINES,   /* every byte but the LF */
	SPW_NUL_LINES,   /* every byte but the NUL that ends them */
	SPW_WORDS,       /* what lies between ASCII white space, less the byte order mark */
	SPW_LINE_BLOCKS, /* many whole lines with their ends, less the byte order mark */
};

struct spw_text_options {
	enum spw_text_unit unit;
	void *reserved[8];
};

/*
 * Reads text; each unit is the key of a record with an empty value. A path is a
 * file, a directory (read recursively in byte order, less names that start with
 * "_" or "."), a glob, or "-" for standard input.
 */
SPW_API spw_dataset *spw_read_text(spw_job *job, const char *const *paths, size_t count,
				   const struct spw_text_options *options);

/* Transformations that need no shuffle. Consecutive ones run as one pass. */

SPW_API spw_dataset *spw_flat_map(spw_dataset *input, spw_map_fn *map,
				  const struct spw_closure *closure);
SPW_API spw_dataset *spw_map_batches(spw_dataset *input, spw_batch_fn *map,
				     const struct spw_closure *closure);

/* The same records in the same order, as `partitions` slices of about equal size. */
SPW_API spw_dataset *spw_split(spw_dataset *input, uint32_t partitions);

/* Shuffles. Each leaves its partitions sorted by key, and equal keys in input order. */

struct spw_shuffle_options {
	/* 0 is one partition, which all workers share: the result is sorted as a whole. */
	uint32_t partitions;
	/* By default a hash of the key. */
	spw_partition_fn *partition;
	/*
	 * Secondary sort. When not 0, keys are tuples (spillway/key.h) whose first
	 * `group_fields` fields choose the partition and the group. The other
	 * fields order the group's values.
	 */
	unsigned group_fields;
	/* Folds the values of equal keys on their way, to shuffle less. */
	spw_combine_fn *combine;
	/* The configuration of `partition` and `combine`. They take no hooks. */
	const struct spw_closure *closure;
	void *reserved[6];
};

/* With a combiner, the result has one record for each key. */
SPW_API spw_dataset *spw_sort_by_key(spw_dataset *input, const struct spw_shuffle_options *options);

/* One record for each key, with the integer count of its records. */
SPW_API spw_dataset *spw_count_by_key(spw_dataset *input,
				      const struct spw_shuffle_options *options);

/* Calls `reduce` for each group. */
SPW_API spw_dataset *spw_group_by_key(spw_dataset *input, spw_reduce_fn *reduce,
				      const struct spw_closure *closure,
				      const struct spw_shuffle_options *options);

/* Classic MapReduce: shorthand for spw_split(), spw_flat_map() and spw_group_by_key(). */
struct spw_mapreduce_options {
	spw_map_fn *map;             /* NULL passes records as they are */
	spw_combine_fn *combine;     /* optional */
	spw_partition_fn *partition; /* optional */
	spw_reduce_fn *reduce;       /* NULL passes records as they are */
	uint32_t mappers;            /* M map tasks exactly; 0 lets the engine choose */
	uint32_t reducers;           /* R partitions; 0 is one, sorted as a whole */
	unsigned group_fields;       /* secondary sort, as in spw_shuffle_options */
	const void *config;          /* for all four functions, as in spw_closure */
	size_t config_size;
	void *reserved[6];
};

SPW_API spw_dataset *spw_mapreduce(spw_dataset *input, const struct spw_mapreduce_options *options);

/*
 * What a dataset has stored on disk is deleted once later stages no longer need
 * it. A transformation or action takes over its input's hold on that, so retain a
 * dataset for each further use. Forgetting to costs only a recomputation.
 */
SPW_API spw_dataset *spw_retain(spw_dataset *dataset);
SPW_API void spw_release(spw_dataset *dataset);

/* Actions */

enum spw_value_format {
	SPW_VALUE_TEXT,    /* the key, then a tab and the value unless it is empty */
	SPW_VALUE_INT,     /* the key, a tab and the integer value in decimal */
	SPW_VALUE_ONLY,    /* the value alone */
	SPW_VALUE_OMITTED, /* the key alone */
};

struct spw_save_options {
	enum spw_value_format format;
	/* Ends each record with NUL instead of LF. */
	bool nul_terminated;
	/* Writes a directory: part-00000... for the partitions, and _SUCCESS. */
	bool parts;
	void *reserved[8];
};

/*
 * Writes a line for each record. The output appears whole or not at all, and an
 * older one stays intact until then. Devices and pipes are written in place;
 * a NULL path is standard output.
 */
SPW_API int spw_save_text(spw_dataset *dataset, const char *path,
			  const struct spw_save_options *options);

#endif
