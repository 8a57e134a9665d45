/* tests/engine/support/steps.h - every source and transformation, for the engine and for the model.
 */
#ifndef TESTS_ENGINE_SUPPORT_STEPS_H
#define TESTS_ENGINE_SUPPORT_STEPS_H

#include "tests/engine/support/model.h"

enum step_kind {
	STEP_RANGE,
	STEP_RECORDS,
	STEP_TEXT,
	/* With one input */
	STEP_MAP,
	STEP_MAP_VALUES,
	STEP_FILTER,
	STEP_FLAT_MAP,
	STEP_MAP_BATCHES,
	STEP_MAP_PARTITIONS,
	STEP_SAMPLE,
	STEP_SPLIT,
	STEP_CACHE,
	STEP_RELOAD, /* spw_save(), then spw_load() */
	STEP_TAKE,
	STEP_TOP,
	STEP_SORT,
	STEP_REDUCE,
	STEP_COUNT_BY_KEY,
	STEP_DISTINCT,
	STEP_GROUP_BY_KEY,
	STEP_GROUP_BY,
	STEP_ZIP, /* with a map of itself */
	/* With two */
	STEP_UNION,
	STEP_CROSS,
	STEP_HASH_JOIN,
	STEP_SIDE,
	STEP_BROADCAST,
	STEP_COGROUP,
	STEP_JOIN,
	STEP_KINDS,
};

struct step {
	enum step_kind kind;
	struct recipe recipe;
	uint64_t number;          /* of records: in a source, a take or a top */
	unsigned variant;         /* 0 to 3: the kind of join, the order, whether keys are kept */
	struct arrangement order; /* 0 partitions for no options */
};

/* Does not assert, so a child can use it. A STEP_TEXT needs its model to be made first. */
spw_dataset *step_build(const struct step *step, spw_job *job, spw_dataset *left,
			spw_dataset *right);

/* Gives up, with more than `limit` rows, on a product that is larger. */
struct table step_model(const struct step *step, const struct table *left,
			const struct table *right, size_t limit);

/* The combiner of STEP_REDUCE. */
spw_combine_fn combine_by_composing;

/* The file of a STEP_TEXT or a STEP_RELOAD. */
struct step_path {
	char text[32];
};

struct step_path step_path(const struct step *step);

#endif
