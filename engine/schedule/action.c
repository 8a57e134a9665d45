#include "engine/schedule/action.h"

#include "engine/checkpoint/counters.h"
#include "engine/executor/executor.h"
#include "engine/graph/identity.h"
#include "engine/graph/liveness.h"
#include "engine/graph/walk.h"
#include "engine/plan/file_split.h"
#include "engine/report/monitor.h"
#include "engine/reuse/recognize.h"
#include "engine/schedule/gc.h"
#include "engine/schedule/repair.h"
#include "engine/schedule/workforce.h"
#include "spill/net/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

static int list_files(spw_dataset *dataset, void *unused)
{
	spw_job *job = dataset->job;
	struct spw_source *source = spw_source_of(dataset);
	struct spw_listing_options options = {
		.encoding = job->settings.encoding[0] != '\0' ? job->settings.encoding : NULL,
		.compression = job->settings.compression,
		.read_elsewhere = spw_settings_use_cluster(&job->settings) ||
				  (job->backend != NULL && job->backend->ships_plans),
	};
	const spw_dataset *parent;
	int rc;

	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		dataset->identity.streamed |= parent->identity.streamed;
	if (source == NULL || source->format->list == NULL)
		return SPW_OK;
	rc = source->format->list(&job->env, source, &options);
	dataset->identity.streamed = spw_input_has_stream(&source->files);
	return rc;
}

/* The first source to read standard input uses it up, so later ones read what that one has. */
static int share_standard_input(spw_dataset *dataset)
{
	struct spw_input *input = &dataset->source.data.files;

	if (spw_input_standard(input) == NULL)
		return SPW_OK;
	for (spw_dataset *other = dataset->job->graph.oldest; other != NULL; other = other->newer) {
		const struct spw_source *source = spw_source_of(other);
		const struct spw_input_file *file =
			source != NULL ? spw_input_standard(&source->files) : NULL;

		if (other != dataset && file != NULL &&
		    ((other->passes & SPW_PASS_SIZED) || file->spooled || file->torn))
			return spw_input_share_standard(&dataset->job->env, input, &source->files);
	}
	return SPW_OK;
}

static int spool(spw_dataset *source)
{
	int rc = share_standard_input(source);

	if (rc < 0 || !source->identity.streamed)
		return rc;
	return spw_input_spool(&source->job->env, &source->source.data.files);
}

static uint64_t partitions_of(spw_dataset *dataset)
{
	const struct spw_source *source = spw_source_of(dataset);

	if (source != NULL)
		return spw_clamp(source->format->partitions(source), 1, SPW_PARTITION_LIMIT);
	if (dataset->kind == SPW_DATASET_SPLIT && dataset->split.by_file)
		return spw_file_split_total(dataset);
	if (dataset->kind == SPW_DATASET_UNION)
		return (uint64_t)dataset->inputs[0]->partitions + dataset->inputs[1]->partitions;
	return dataset->partitions > 0 ? dataset->partitions : dataset->inputs[0]->partitions;
}

static int size(spw_dataset *dataset, void *unused)
{
	int rc = dataset->kind == SPW_DATASET_SOURCE ? spool(dataset) : SPW_OK;
	uint64_t count;

	if (rc < 0)
		return rc;
	count = partitions_of(dataset);
	if (count > SPW_PARTITION_LIMIT)
		return spw_error_set(&dataset->job->env.error, SPW_EINVAL,
				     "a dataset has %" PRIu64 " partitions; the limit is %" PRIu32,
				     count, SPW_PARTITION_LIMIT);
	dataset->partitions = count;
	return SPW_OK;
}

static unsigned database_flags(const spw_job *job)
{
	bool shared = spw_settings_use_cluster(&job->settings) || job->workdir.on_network ||
		      job->workdir.mirror != NULL;

	return (job->settings.restart ? SPW_DB_FRESH : 0) | (shared ? SPW_DB_SHARED : 0);
}

static int list_runs(void *job, struct spw_buffer *ids)
{
	int rc = spw_stage_list_ids(job, NULL, ids);

	spw_ids_sort(ids);
	return rc;
}

static int open_mirrored_database(spw_job *job, enum spw_db_start *start)
{
	struct spw_mirror *mirror = job->workdir.mirror;
	struct spw_mirror_use use = { list_runs, job,
				      .has_nodes = spw_settings_use_cluster(&job->settings) };
	int restored = spw_mirror_restore(mirror);
	int rc = restored < 0 ? restored
			      : spw_db_open(&job->db, &job->env, database_flags(job), start);

	if (rc < 0)
		return rc;
	if (restored == SPW_DONE && *start == SPW_DB_NEW)
		*start = SPW_DB_DAMAGED;
	use.keeps_snapshot = *start == SPW_DB_RESUMED;
	rc = spw_mirror_begin(mirror, &use);
	if (rc == SPW_OK) {
		spw_db_use_mirror(job->db, mirror);
		return SPW_OK;
	}
	/* An open database with no work would have the mirror removed. */
	spw_db_close(job->db);
	job->db = NULL;
	return rc;
}

int spw_open_directory(spw_job *job, const struct spw_job_name *name)
{
	struct spw_env *env = &job->env;
	enum spw_db_start start = SPW_DB_NEW;
	int rc = SPW_OK;

	if (job->db != NULL)
		return SPW_OK;
	if (getrandom(&job->start.first_id, sizeof(job->start.first_id), 0) < 0)
		return spw_error_system(&env->error, errno, "getting random numbers");
	job->start.last_id = job->start.first_id;
	if (job->workdir.path == NULL)
		rc = spw_workdir_open(&job->workdir, env, spw_job_parent_directory(job), name);
	if (rc == SPW_OK && job->settings.work_group_given)
		rc = spw_workdir_share(&job->workdir, job->settings.work_group);
	if (rc == SPW_OK)
		rc = job->workdir.mirror != NULL
			     ? open_mirrored_database(job, &start)
			     : spw_db_open(&job->db, env, database_flags(job), &start);
	if (rc < 0)
		return rc;
	env->next_segment = spw_job_fresh_id(job);
	job->start.resumed = start == SPW_DB_RESUMED;
	job->start.has_work = job->start.resumed;
	if (start == SPW_DB_DAMAGED)
		spw_job_notice(job, "the checkpoint in %s is damaged; starting over",
			       spw_workdir_name(&job->workdir));
	return spw_gc_directory(job);
}

int spw_fix_settings(spw_job *job)
{
	spw_job_serve(job);
	if (job->start.finished)
		return spw_error_set(&job->env.error, SPW_EINVAL, "the job is finished");
	job->start.settings_fixed = true;
	spw_job_tell_of_refusals(job);
	/* Nodes are started with the program's own arguments, which other users can see. */
	if (spw_settings_use_cluster(&job->settings) && spw_session_urls(&job->env).size > 0)
		return spw_error_set(
			&job->env.error, SPW_EINVAL,
			"a URL with a password or a query cannot be read on a cluster");
	if (spw_session_refresh(&job->env) != 0)
		return spw_error_system(&job->env.error, ENOMEM, "reading the environment");
	return spw_shares_admit_network(job);
}

struct demand {
	spw_job *job;
	struct spw_job_name name;
};

static int open_on_demand(void *argument)
{
	const struct demand *demand = argument;

	return spw_open_directory(demand->job, &demand->name);
}

int spw_prepare(spw_dataset *dataset, const char *output, enum spw_directory_need need)
{
	spw_job *job = dataset->job;
	uint64_t shape = dataset->identity.shape.low;
	struct demand demand = { job, { output, shape ^ dataset->identity.paths, shape } };
	int rc = spw_fix_settings(job);

	if (rc < 0)
		return rc;
	job->env.open_directory = open_on_demand;
	job->env.directory_argument = &demand;
	rc = spw_walk_pass(dataset, SPW_PASS_LISTED, list_files);
	job->env.open_directory = NULL;
	if (rc == SPW_OK && (need == SPW_DIRECTORY_ALWAYS || dataset->identity.streamed))
		rc = spw_open_directory(job, &demand.name);
	return rc < 0 ? rc : spw_walk_pass(dataset, SPW_PASS_SIZED, size);
}

static int stamp(spw_dataset *dataset)
{
	struct spw_digest *own = &dataset->identity.stamp;
	const spw_dataset *parent;
	int rc;

	*own = (struct spw_digest){ 0 };
	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		spw_digest_add(own, &parent->identity.stamp, sizeof(*own));
	if (dataset->kind != SPW_DATASET_SOURCE || !dataset->maps_files)
		return SPW_OK;
	rc = spw_recognize(dataset);
	return rc < 0 ? rc : spw_stamp_source(dataset, NULL, own);
}

static int load(spw_dataset *dataset, void *unused)
{
	spw_job *job = dataset->job;
	const spw_dataset *parent;
	int rc = stamp(dataset);

	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		dataset->identity.too_lenient |= parent->identity.too_lenient;
	spw_trace_ancestry(dataset);
	if (rc < 0 || dataset->stage == NULL)
		return rc;
	spw_monitor_add_stage(dataset);
	rc = spw_stage_load(dataset);
	spw_liveness_update(dataset);
	if (rc == SPW_OK && dataset->stage->header.state != SPW_STAGE_ABSENT &&
	    !dataset->stage->stale && !job->start.told_of_resume) {
		job->start.told_of_resume = true;
		spw_job_notice(job, "resuming from %s", spw_workdir_name(&job->workdir));
	}
	return rc;
}

int spw_action_begin(spw_dataset *dataset, const char *output)
{
	spw_job *job = dataset->job;
	int rc;

	spw_job_serve(job);
	job->start.actions++;
	job->start.settings_fixed = true;
	if (job->workdir.mirror != NULL)
		spw_mirror_hurry(job->workdir.mirror, false);
	rc = spw_monitor_begin_action(job);
	if (rc == SPW_OK)
		rc = spw_job_check_cancel(job);
	if (rc == SPW_OK)
		rc = spw_prepare(dataset, output, SPW_DIRECTORY_ALWAYS);
	if (rc == SPW_OK)
		rc = spw_workforce_engage(job);
	return rc < 0 ? rc : spw_walk_pass(dataset, SPW_PASS_LOADED, load);
}

static int add_public_counters(spw_job *job, struct spw_slice list)
{
	struct spw_figure counter;
	int rc = SPW_OK;

	while (rc == SPW_OK && spw_counters_take_public(&list, &counter))
		rc = spw_counters_add(&job->env, &job->counters, counter.name, counter.value);
	return rc;
}

/* A stage whose files are long deleted counts too, so a resumed job ends with the same counters. */
static int account(spw_dataset *dataset, void *unused)
{
	spw_job *job = dataset->job;
	const struct spw_stage *stage = dataset->stage;

	if (stage == NULL)
		return SPW_OK;
	job->stats[SPW_STAT_SHUFFLES] += dataset->kind == SPW_DATASET_SHUFFLE;
	if (!stage->ran)
		job->stats[SPW_STAT_TASKS_REUSED] += (int64_t)stage->header.tasks;
	return add_public_counters(job, spw_buffer_slice(&stage->counters));
}

int spw_action_end(spw_dataset *dataset, int rc)
{
	spw_job *job = dataset->job;

	spw_workforce_dismiss(job);
	spw_drop_hold(dataset);
	if (rc < 0)
		spw_shares_advise(job);
	if (job->workdir.mirror != NULL)
		spw_mirror_hurry(job->workdir.mirror, job->env.cancelled);
	spw_monitor_end_action(job, rc);
	if (rc >= 0)
		return spw_walk_pass(dataset, SPW_PASS_ACCOUNTED, account);
	/* A file system can tell of a cancellation only by an errno. */
	if (rc == SPW_EIO && job->env.error.system_error == ECANCELED)
		rc = SPW_ECANCELLED;
	if (rc == SPW_ECANCELLED)
		job->env.cancelled = false;
	job->start.disposable |= rc == SPW_EPIPE && !job->settings.incremental;
	return rc;
}
