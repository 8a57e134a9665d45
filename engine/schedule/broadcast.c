#include "engine/schedule/broadcast.h"

#include "engine/task/run_readers.h"
#include "spill/lookup.h"

static int append_values(struct spw_reader *reader, struct spw_buffer *bytes)
{
	struct spw_record *records;
	size_t count;
	int rc = spw_buffer_reserve(reader->env, bytes, 1);

	while (rc == SPW_OK && (rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		for (size_t i = 0; i < count && rc == SPW_OK; i++)
			rc = spw_buffer_append(reader->env, bytes, records[i].value.data,
					       records[i].value.size);
	}
	return rc < 0 ? rc : SPW_OK;
}

static int build_lookup(struct spw_reader *reader, struct spw_segment totals,
			struct spw_buffer *lookup)
{
	struct spw_record *records;
	size_t count;
	int rc = spw_lookup_begin(reader->env, lookup, totals.records, totals.weight);

	while (rc == SPW_OK && (rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		for (size_t i = 0; i < count; i++)
			spw_lookup_add(lookup, records[i]);
	}
	if (rc < 0)
		return rc;
	spw_lookup_finish(lookup);
	return SPW_OK;
}

static int load(spw_dataset *broadcast)
{
	struct spw_env *env = &broadcast->job->env;
	struct spw_run run = spw_stage_runs(broadcast);
	struct spw_reader *reader;
	int rc;

	/* Several functions of one plan may have it as a side. */
	if (broadcast->materialized.bytes.data != NULL)
		return SPW_OK;
	if (broadcast->materialized.build != NULL)
		return broadcast->materialized.build(env, broadcast->materialized.build_argument,
						     run, &broadcast->materialized.bytes);
	reader = spw_stored_reader_new(env, run, 0, spw_run_totals(run).weight);
	if (reader == NULL)
		return (int)env->error.code;
	if (broadcast->materialized.is_hashed)
		rc = build_lookup(reader, spw_run_totals(run), &broadcast->materialized.bytes);
	else
		rc = append_values(reader, &broadcast->materialized.bytes);
	spw_reader_free(reader);
	if (rc == SPW_EMEMORY)
		spw_error_prefix(&env->error, "loading a broadcast");
	return rc;
}

int spw_broadcasts_load(struct spw_planner *planner)
{
	spw_dataset **sides = SPW_ITEMS(planner->sides, spw_dataset *);
	int rc = SPW_OK;

	for (size_t i = 0; i < SPW_LENGTH(planner->sides, spw_dataset *) && rc == SPW_OK; i++) {
		if (spw_is_broadcast(sides[i])) {
			rc = load(sides[i]);
			spw_plan_side(&planner->plan, i)->bytes =
				spw_buffer_slice(&sides[i]->materialized.bytes);
		}
	}
	return rc;
}

void spw_broadcasts_unload(struct spw_planner *planner)
{
	spw_dataset **sides = SPW_ITEMS(planner->sides, spw_dataset *);

	for (size_t i = 0; i < SPW_LENGTH(planner->sides, spw_dataset *); i++)
		spw_buffer_release(spw_planner_env(planner), &sides[i]->materialized.bytes);
}
