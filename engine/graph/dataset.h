/*
 * engine/graph/dataset.h - datasets, the vertices of a job's lazy graph.
 *
 * Every public transformation is made of the few kinds of dataset below. Making one runs nothing.
 * An action later runs the *stages* that it needs. A stage is a dataset whose records go to disk,
 * and its tasks also run all the operators between it and the sources or stages before it.
 *
 * Only the coordinator sees datasets. Workers get a plan (engine/plan/plan.h).
 *
 * Invariants:
 *  - What a dataset computes never changes, and its parents are older than it is.
 *  - A dataset lasts as long as its job, since a repair may have to run it again. Only an action's
 * own datasets are freed when it ends, as nothing can be built on them.
 *  - The inputs of a group are sorted stages with the same partitioning. Sides are materialized.
 */
#ifndef SPW_ENGINE_GRAPH_DATASET_H
#define SPW_ENGINE_GRAPH_DATASET_H

#include "engine/graph/function.h"
#include "engine/graph/job.h"
#include "formats/files/source.h"
#include "formats/output/encoder.h"
#include "formats/output/output.h"
#include "spill/run.h"

#define SPW_PARTITION_LIMIT ((uint32_t)1 << 20)

/* Each line names the member of spw_dataset's union that the kind uses. */
enum spw_dataset_kind {
	SPW_DATASET_SOURCE, /* `source` */

	/* Views, which only rearrange partitions */
	SPW_DATASET_SPLIT, /* `split`: of a source or a materialized dataset */
	SPW_DATASET_UNION, /* none */

	/* Operators, which fuse into the tasks of the next stage */
	SPW_DATASET_APPLY, /* `function` */
	SPW_DATASET_FOLD,  /* `function`: a combiner, for neighbours with equal keys */
	SPW_DATASET_GROUP, /* `function`: called for each key of one or two sorted stages */

	/* Stages */
	SPW_DATASET_SHUFFLE,      /* `function`: a combiner, unless its code is NULL */
	SPW_DATASET_SORTED,       /* none: like a shuffle, for records that arrive in its order */
	SPW_DATASET_MATERIALIZED, /* `materialized`: the records in the order in which they came */
	SPW_DATASET_SAVE,         /* `save` */
};

struct spw_source_dataset {
	struct spw_source data;
	/* A public handle that lives as long as the dataset, such as an spw_table. May be NULL. */
	void *handle;
	void (*free_handle)(void *handle);
};

struct spw_split {
	bool by_file;                /* otherwise the input is cut into even slices */
	struct spw_file_split sizes; /* if by file */
	/* Unless 0, a materialized input's partitions come in spans of about this weight, each a
	 * task. */
	uint64_t span_weight;
};

/* Makes a broadcast's bytes from its records, which it may read as often as it likes. */
typedef int spw_build_fn(struct spw_env *env, const void *argument, struct spw_run records,
			 struct spw_buffer *bytes);

struct spw_materialized {
	bool is_limited; /* only the first `limit` records are wanted */
	uint64_t limit;
	bool is_broadcast;
	bool is_hashed;      /* a broadcast that is held as a lookup (spill/lookup.h) */
	spw_build_fn *build; /* or as what this makes of it, which must hold no pointers */
	const void *build_argument;
	struct spw_buffer bytes; /* a broadcast's values, or that, while a phase reads them */
};

struct spw_save {
	struct spw_destination destination;
	struct spw_output_style style;

	/* During its action. */
	bool is_stream;
	enum spw_archive archive;
	struct spw_output *output;
};

/* How a later start recognises a dataset's work. See identity.h, and for the ancestry
 * engine/schedule/repair.h. */
struct spw_identity {
	struct spw_digest shape;
	uint64_t paths; /* a hash of where its lineage's files lie, which only names work
			   directories */
	struct spw_digest stamp;
	struct spw_digest ancestry;
	bool has_twin;    /* an older source reads the same paths, and has the same shape */
	bool streamed;    /* it depends on a pipe, which no later start can read again */
	bool too_lenient; /* it was made by skipping more bad records than are now allowed */
};

/* Whether a dataset may yet be read. See liveness.h. */
struct spw_liveness {
	unsigned holds, claims;
	bool is_claiming;
	bool is_listed; /* in job->unneeded */
	spw_dataset *next_listed;
	spw_dataset *next_pending; /* only during spw_liveness_update() */
};

/* Steps that each dataset goes through once, after its parents. */
enum spw_pass {
	SPW_PASS_LISTED = 1,    /* its files are known */
	SPW_PASS_SIZED = 2,     /* so are their sizes, and its number of partitions */
	SPW_PASS_LOADED = 4,    /* it is stamped, and the work of earlier starts is looked up */
	SPW_PASS_ACCOUNTED = 8, /* its counters are in the job's */
};

struct spw_dataset {
	/* What it computes. Its maker fills these in a model, for spw_dataset_new(). */
	enum spw_dataset_kind kind;
	uint32_t partitions; /* if 0, they follow from the input when it is sized */
	spw_dataset *inputs[2];
	struct spw_partitioning order;
	union {
		struct spw_source_dataset source;
		struct spw_split split;
		struct spw_function function;
		struct spw_materialized materialized;
		struct spw_save save;
	};

	/* Its place in the graph. */
	spw_job *job;
	spw_dataset *newer;
	spw_dataset **sides;
	size_t side_count;
	unsigned depth;  /* the most datasets on a path back to a stage or a source */
	uint8_t fused;   /* the most operators on such a path */
	bool maps_files; /* its records come from files, with no stage between */
	uint8_t passes;
	uint64_t last_walk; /* see walk.h */

	struct spw_identity identity;
	struct spw_liveness liveness;
	struct spw_stage *stage; /* NULL unless it is a stage */
};

static inline bool spw_is_operator(const spw_dataset *dataset)
{
	return dataset->kind >= SPW_DATASET_APPLY && dataset->kind <= SPW_DATASET_GROUP;
}

static inline bool spw_is_stage(const spw_dataset *dataset)
{
	return dataset->kind >= SPW_DATASET_SHUFFLE;
}

/* True if a stage that is built on the dataset maps files. */
static inline bool spw_reads_files(const spw_dataset *dataset)
{
	return dataset->maps_files && !spw_is_stage(dataset);
}

static inline bool spw_is_sorted_stage(const spw_dataset *dataset)
{
	return dataset->kind == SPW_DATASET_SHUFFLE || dataset->kind == SPW_DATASET_SORTED;
}

static inline bool spw_has_function(const spw_dataset *dataset)
{
	return spw_is_operator(dataset) || dataset->kind == SPW_DATASET_SHUFFLE;
}

static inline bool spw_is_broadcast(const spw_dataset *dataset)
{
	return dataset->kind == SPW_DATASET_MATERIALIZED && dataset->materialized.is_broadcast;
}

/* NULL unless the dataset is a source. */
static inline struct spw_source *spw_source_of(spw_dataset *dataset)
{
	return dataset->kind == SPW_DATASET_SOURCE ? &dataset->source.data : NULL;
}

/* Its inputs, then its sides, then NULL. */
spw_dataset *spw_dataset_parent(const spw_dataset *dataset, size_t index);

/* Checking the arguments of a public call */

static inline spw_job *spw_job_of(const spw_dataset *dataset)
{
	return dataset != NULL ? dataset->job : NULL;
}

/* The job of both, or NULL if either is NULL or their jobs differ. */
spw_job *spw_job_of_both(const spw_dataset *first, const spw_dataset *second);

/* Sets the job's error to SPW_EINVAL, and returns NULL. Accepts a NULL job. */
spw_dataset *spw_refuse(spw_job *job, const char *format, ...) SPW_PRINTF(2, 3);

/* True, with the job's error set, if an option struct's `reserved` field is not zero. */
#define SPW_REFUSE_RESERVED(job, options)                                                          \
	(spw_check_reserved(&(job)->env.error, (options)->reserved, sizeof((options)->reserved)) < \
	 0)

#endif
