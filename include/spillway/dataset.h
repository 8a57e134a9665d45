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
#include <spillway/key.h>

/* Sources */

enum spw_text_unit {
	SPW_LINES,       /* less their LF or CRLF, and a file's UTF-8 byte order mark */
	SPW_RAW_LINES,   /* every byte but the LF */
	SPW_NUL_LINES,   /* every byte but the NUL that ends them */
	SPW_WORDS,       /* what lies between ASCII white space, less the byte order mark */
	SPW_LINE_BLOCKS, /* many whole lines with their ends, less the byte order mark */
	SPW_WHOLE_FILES, /* a record for each file: its path, and its bytes as the value */
	SPW_FILE_NAMES,  /* a record for each file: its path */
	/*
	 * A file's path, and as the value many of its whole words with the white space between
	 * them. Every file has at least one such piece, if only an empty one.
	 */
	SPW_FILE_PIECES,
};

struct spw_text_options {
	enum spw_text_unit unit;
	void *reserved[8];
};

/*
 * Reads text; each unit is the key of a record with an empty value. A path is a
 * file, a directory (read recursively in byte order, less names that start with
 * "_" or "."), a glob, or "-" for standard input, and may be a URL
 * (docs/remote.md). Files that end in .gz, .zst, .bz2 or
 * .xz are unpacked. There is a partition for every 32 MiB, or 8 MiB of such files.
 */
SPW_API spw_dataset *spw_read_text(spw_job *job, const char *const *paths, size_t count,
				   const struct spw_text_options *options);

/* Reads what spw_save() wrote. Paths are as for spw_read_text(). */
SPW_API spw_dataset *spw_load(spw_job *job, const char *const *paths, size_t count);

/* One partition with copies of these records, which count against the budget. */
SPW_API spw_dataset *spw_from_records(spw_job *job, const struct spw_record *records, size_t count);

/* One partition with the numbers in [start, end): each as an integer key field and value. */
SPW_API spw_dataset *spw_range(spw_job *job, int64_t start, int64_t end);

/* Transformations that need no shuffle. Consecutive ones run as one pass. */

SPW_API spw_dataset *spw_map(spw_dataset *input, spw_change_fn *change,
			     const struct spw_closure *closure);
/* The same, but the key stays as it was, and so the dataset stays partitioned and sorted. */
SPW_API spw_dataset *spw_map_values(spw_dataset *input, spw_change_fn *change,
				    const struct spw_closure *closure);
SPW_API spw_dataset *spw_filter(spw_dataset *input, spw_filter_fn *keep,
				const struct spw_closure *closure);
SPW_API spw_dataset *spw_flat_map(spw_dataset *input, spw_map_fn *map,
				  const struct spw_closure *closure);
SPW_API spw_dataset *spw_map_batches(spw_dataset *input, spw_batch_fn *map,
				     const struct spw_closure *closure);

/* spw_flat_map() with `whole_partitions`: the hooks and the state span one partition. */
SPW_API spw_dataset *spw_map_partitions(spw_dataset *input, spw_map_fn *map,
					const struct spw_closure *closure);

/* Keeps each record with this probability. The seed and the partitions fix the choice. */
SPW_API spw_dataset *spw_sample(spw_dataset *input, double fraction, uint64_t seed);

/* The partitions of `first`, then those of `second`. */
SPW_API spw_dataset *spw_union(spw_dataset *first, spw_dataset *second);

/* Pairs each record of `left` with every record of `right` in turn. */
SPW_API spw_dataset *spw_cross(spw_dataset *left, spw_dataset *right, spw_pair_fn *pair,
			       const struct spw_closure *closure);

/* Pairs records by their place. Both need as many partitions, and as many records in each. */
SPW_API spw_dataset *spw_zip(spw_dataset *left, spw_dataset *right, spw_pair_fn *pair,
			     const struct spw_closure *closure);

/* Transformations that store their result */

/* The same records in the same order, as `partitions` slices of about equal size. */
SPW_API spw_dataset *spw_split(spw_dataset *input, uint32_t partitions);

/*
 * The same records in the same order, for a function that needs whole partitions but does not mind
 * where they end. Plain files are still read in place. Archives, very many files and the input of
 * an incremental job are stored first, because dividing them evenly would cost more. Lists the
 * files.
 */
SPW_API spw_dataset *spw_divide(spw_dataset *input);

/* A partition aims for a `count`th of all the bytes, but at most `most` and above all `least`. */
struct spw_file_split {
	uint64_t count, least, most;
	/*
	 * An archive can be divided evenly only through a decoded copy. Unless this is 0, it is one
	 * partition instead, and functions that see whole partitions get it in slices of this many
	 * bytes, each as if it were a partition.
	 */
	uint64_t archive_slice;
	/* Unless this is 0, no file is divided if any of them is an archive. */
	uint64_t whole_beside_archives;
	void *reserved[2];
};

/*
 * Divides what spw_read_text() returned so that no partition spans two files, and even an
 * empty file has one. An archive's decoded size is guessed. This stores nothing.
 */
SPW_API spw_dataset *spw_split_files(spw_dataset *text, const struct spw_file_split *split);

/* Computed once, and kept on disk until spw_release(). A part that is lost is computed again. */
SPW_API spw_dataset *spw_cache(spw_dataset *input);

/* A side for spw_side_bytes(): in memory, read-only, and counted once for all workers. */
SPW_API spw_dataset *spw_broadcast(spw_dataset *input);

/* The first `count` records, as one partition. Reads little more than it needs. */
SPW_API spw_dataset *spw_take(spw_dataset *input, uint64_t count);

/* The first `count` records in this order of their keys, as one partition. */
SPW_API spw_dataset *spw_top(spw_dataset *input, uint64_t count, enum spw_order order);

/*
 * Shuffles. Each leaves its partitions sorted by key, and equal keys in input order.
 * An input that is already partitioned and sorted as asked is not shuffled again.
 * NULL options ask for whatever an input has, except in spw_sort_by_key().
 */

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

/* Shorthand for spw_sort_by_key() with these options. A NULL `partition` is the hash. */
SPW_API spw_dataset *spw_partition_by(spw_dataset *input, uint32_t partitions,
				      spw_partition_fn *partition);

/* One record for each key, with its values combined. */
SPW_API spw_dataset *spw_reduce_by_key(spw_dataset *input, spw_combine_fn *combine,
				       const struct spw_shuffle_options *options);

/* One of each record, key and value together. */
SPW_API spw_dataset *spw_distinct(spw_dataset *input, uint32_t partitions);

/* One record for each key, with the integer count of its records. */
SPW_API spw_dataset *spw_count_by_key(spw_dataset *input,
				      const struct spw_shuffle_options *options);

/* Calls `reduce` for each group. */
SPW_API spw_dataset *spw_group_by_key(spw_dataset *input, spw_reduce_fn *reduce,
				      const struct spw_closure *closure,
				      const struct spw_shuffle_options *options);

/* The same after spw_map() with `rekey`, which gets the closure less its hooks and sides. */
SPW_API spw_dataset *spw_group_by(spw_dataset *input, spw_change_fn *rekey, spw_reduce_fn *reduce,
				  const struct spw_closure *closure,
				  const struct spw_shuffle_options *options);

/* Calls `cogroup` for each key of either dataset. The options may have no combiner. */
SPW_API spw_dataset *spw_cogroup(spw_dataset *left, spw_dataset *right, spw_cogroup_fn *cogroup,
				 const struct spw_closure *closure,
				 const struct spw_shuffle_options *options);

enum spw_join_kind {
	SPW_INNER_JOIN,
	SPW_LEFT_JOIN,
	SPW_RIGHT_JOIN,
	SPW_FULL_JOIN,
	/* These give each left record that has a match, or that has none, once and alone. */
	SPW_SEMI_JOIN,
	SPW_ANTI_JOIN,
};

/*
 * Pairs records with equal keys: each of the left with each of the right in turn. The left
 * records of one key may go to several tasks.
 */
SPW_API spw_dataset *spw_join(spw_dataset *left, spw_dataset *right, enum spw_join_kind kind,
			      spw_pair_fn *pair, const struct spw_closure *closure,
			      const struct spw_shuffle_options *options);

/*
 * The same pairs, of an inner or left join, in the order of the left dataset, which is not
 * shuffled. The right one is in memory once for all workers, with up to 40 bytes more for each
 * record. If it does not fit, the action fails with SPW_EMEMORY.
 */
SPW_API spw_dataset *spw_hash_join(spw_dataset *left, spw_dataset *right, enum spw_join_kind kind,
				   spw_pair_fn *pair, const struct spw_closure *closure);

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
 * Releasing gives up a hold that nothing has taken over, and ends a cache. Both accept NULL.
 */
SPW_API spw_dataset *spw_retain(spw_dataset *dataset);
SPW_API void spw_release(spw_dataset *dataset);

/* Lists the dataset's input files, if that has not been done, to tell this. */
SPW_API int spw_partition_count(spw_dataset *dataset, uint32_t *count);

/* The stages that computing it takes, as lines of text, or NULL. Valid until it is called again. */
SPW_API const char *spw_explain(spw_dataset *dataset);

/* Actions */

/* Stores the dataset and reads it. Finishing or freeing the job frees the iterator. */
SPW_API int spw_collect(spw_dataset *dataset, spw_iterator **iterator);

SPW_API int spw_count(spw_dataset *dataset, uint64_t *count);

/* These three lend their result until the next action, or return SPW_DONE if there is none. */
SPW_API int spw_first(spw_dataset *dataset, struct spw_record *record);
/* Combines all the values, in order. The closure takes no hooks. */
SPW_API int spw_reduce(spw_dataset *dataset, spw_combine_fn *combine,
		       const struct spw_closure *closure, struct spw_slice *result);
/* The same with `initial` as the first value. */
SPW_API int spw_fold(spw_dataset *dataset, struct spw_slice initial, spw_combine_fn *combine,
		     const struct spw_closure *closure, struct spw_slice *result);

/* Calls `visit` at least once for each record, for its side effects and its counters. */
SPW_API int spw_foreach(spw_dataset *dataset, spw_map_fn *visit, const struct spw_closure *closure);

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
	/* Ends the name of each part. */
	const char *suffix;
	/* Bytes to start the file, or each part. */
	struct spw_slice header;
	void *reserved[8];
};

/*
 * Writes a line for each record. The output appears whole or not at all, and an
 * older one stays intact until then. Devices and pipes are written in place;
 * a NULL path is standard output. A path, or a suffix of parts, that ends in .gz or
 * .zst asks for that compression.
 */
SPW_API int spw_save_text(spw_dataset *dataset, const char *path,
			  const struct spw_save_options *options);

/* The same in spillway's own format, which is compressed and checksummed and keeps every byte. */
SPW_API int spw_save(spw_dataset *dataset, const char *path);

/*
 * For a job that has other actions before its save. Called first, it refuses a path
 * that spw_save_text() could not write, and names the work directory after that output.
 */
SPW_API int spw_expect_output(spw_job *job, const char *path,
			      const struct spw_save_options *options);

#endif
