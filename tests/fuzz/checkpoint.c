/*
 * tests/fuzz/checkpoint.c - the values in the checkpoint database.
 *
 * The database is replaced by one that holds a single entry of the fuzzer's choosing, which
 * puts the target behind LMDB and the entries' checksums.
 */
#include "engine/checkpoint/counters.h"
#include "engine/graph/stage.h"
#include "engine/plan/cut_list.h"
#include "tests/fuzz/fuzz.h"

struct spw_db {
	struct spw_slice key, value;
	struct spw_slice written; /* the last value put */
};

int spw_db_scan(struct spw_db *db, struct spw_slice prefix, spw_db_visitor *visit, void *argument)
{
	return visit(argument, db->key, db->value);
}

void spw_db_put(struct spw_db *db, struct spw_slice key, const struct spw_slice *slices,
		size_t count)
{
	size_t size = 0;
	uint8_t *to;

	for (size_t i = 0; i < count; i++)
		size += slices[i].size;
	to = scratch(size);
	db->written = spw_bytes(to, size);
	for (size_t i = 0; i < count; i++) {
		if (slices[i].size > 0)
			to = mempcpy(to, slices[i].data, slices[i].size);
	}
}

/* Adding a list to an empty one merges equal names, and keeps each name's sum. */
static void check_counters(struct spw_env *env, struct spw_slice list)
{
	struct spw_buffer sums = { 0 };
	struct spw_figure sum;
	struct spw_slice rest;

	require(spw_counters_add_all(env, &sums, list) == SPW_OK);
	for (rest = spw_buffer_slice(&sums); spw_counters_take(&rest, &sum);) {
		struct spw_figure counter;
		uint64_t expected = 0;

		for (struct spw_slice others = list; spw_counters_take(&others, &counter);)
			expected +=
				strcmp(counter.name, sum.name) == 0 ? (uint64_t)counter.value : 0;
		require((uint64_t)sum.value == expected);
	}
	require(rest.size == 0);
	spw_buffer_release(env, &sums);
}

static int put_piece_back(void *argument, const struct spw_piece *piece)
{
	spw_dataset *dataset = argument;
	const struct spw_db *db = dataset->job->db;

	require(lies_within(piece->segments, db->value));
	check_counters(&dataset->job->env, piece->counters);
	spw_stage_put_piece(dataset, piece);
	require(same_bytes(db->written, db->value));
	return SPW_OK;
}

static void check_piece(spw_dataset *dataset)
{
	int rc = spw_pieces_scan(dataset->job, &dataset->identity.shape, put_piece_back, dataset);

	require(rc == SPW_OK || rc == SPW_ECORRUPT);
	require(spw_stage_open(dataset) == rc);
	if (rc == SPW_OK && dataset->kind == SPW_DATASET_MATERIALIZED)
		require(SPW_ITEMS(dataset->stage->bounds, uint64_t)[dataset->partitions] ==
			spw_run_totals(spw_stage_runs(dataset)).weight);
}

static int compare_header(void *value, struct spw_digest shape,
			  const struct spw_stage_header *header)
{
	require(memcmp(header, ((const struct spw_slice *)value)->data, sizeof(*header)) == 0);
	return SPW_OK;
}

static void check_header(spw_dataset *dataset)
{
	struct spw_db *db = dataset->job->db;
	int rc = spw_headers_scan(dataset->job, compare_header, &db->value);

	require(rc == SPW_OK || rc == SPW_ECORRUPT);
	if (spw_stage_load(dataset) != SPW_OK) {
		require(db->value.size < sizeof(struct spw_stage_header));
		return;
	}
	spw_stage_put_header(dataset);
	require(same_bytes(db->written, db->value));
}

/* Reading the list ends, and no key leaves it. */
static void check_cuts(spw_dataset *dataset)
{
	struct spw_buffer stored = { 0 };
	struct spw_listed_cut listed;

	require(spw_stage_load_cuts(dataset, &stored) == SPW_OK);
	for (struct spw_slice list = spw_cut_list_legs(&stored); list.size > 0;) {
		require(spw_cut_list_take_unit(&list) > 0);
		while (spw_cut_list_take(&list, &listed))
			require(lies_within(listed.cut.key, spw_buffer_slice(&stored)));
	}
	spw_buffer_release(&dataset->job->env, &stored);
}

static void fuzz_checkpoint(struct spw_env *env, struct spw_slice input)
{
	uint8_t choice = take_byte(&input);
	struct spw_db db = { .key = exact_copy(take_piece(&input)) };
	spw_job *job = scratch(sizeof(*job));
	struct spw_stage stage = { 0 };
	spw_dataset dataset = { .job = job,
				.stage = &stage,
				.kind = choice & 1 ? SPW_DATASET_MATERIALIZED : SPW_DATASET_SHUFFLE,
				.partitions = 1 + choice / 2 };

	db.value = exact_copy(input);
	job->db = &db;
	spw_env_init(&job->env, env->budget.limit);
	check_piece(&dataset);
	check_header(&dataset);
	check_cuts(&dataset);
	spw_stage_release(&dataset);
	require(job->env.budget.used == 0);
	spw_env_release(&job->env);
}

#define ZEROS_32 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define ZEROS_128 ZEROS_32 ZEROS_32 ZEROS_32 ZEROS_32
#define COUNTERS                                                                                   \
	"\1\0\0\0\0\0\0\0" SPW_COUNTER_REJECTED "\0\2\0\0\0\0\0\0\0" SPW_COUNTER_UNREUSABLE "\0"

const struct target checkpoint_target = {
	"checkpoint",
	fuzz_checkpoint,
	{ SEED("\5\x11hshape of a stage" ZEROS_128 ZEROS_128 COUNTERS),
	  SEED("\0\0" ZEROS_32 ZEROS_32 COUNTERS) },
};
