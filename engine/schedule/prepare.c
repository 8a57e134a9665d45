/* engine/schedule/prepare.c - what an action does before and after its stages. */
#include "engine/checkpoint/counters.h"
#include "engine/checkpoint/snapshot.h"
#include "engine/executor/pool.h"
#include "engine/graph/liveness.h"
#include "engine/graph/walk.h"
#include "engine/plan/file_split.h"
#include "engine/plan/shares.h"
#include "engine/schedule/driver.h"
#include "engine/schedule/gc.h"
#include "engine/schedule/repair.h"
#include "formats/files/copies.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#define BYTES_PER_PARTITION (32 * SPW_MIB)

static bool reads_files(const spw_dataset *node)
{
	return node->kind == SPW_NODE_TEXT || node->kind == SPW_NODE_BINARY;
}

static bool reads_text(const spw_dataset *node)
{
	if (node->kind == SPW_NODE_TEXT)
		return node->numbers[0] != SPW_FILE_NAMES;
	return node->kind != SPW_NODE_BINARY;
}

static int list_files(spw_dataset *node, void *unused)
{
	const char *encoding = node->job->settings.encoding;
	const spw_dataset *parent;

	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		node->streamed |= parent->streamed;
	if (!reads_files(node))
		return SPW_OK;
	node->files.read_elsewhere = spw_settings_use_cluster(&node->job->settings);
	/* After a failure it goes on from there, since listing uses up standard input. */
	while (node->listed < node->data.size) {
		const char *path = (const char *)node->data.data + node->listed;
		int rc = spw_input_add(&node->job->env, &node->files, path);

		if (rc < 0)
			return rc;
		node->listed += strlen(path) + 1;
	}
	if (reads_text(node))
		spw_copies_want(&node->files, encoding[0] != '\0' ? encoding : NULL);
	node->streamed = spw_input_has_stream(&node->files);
	return SPW_OK;
}

/* The first dataset to read standard input uses it up, so the others read what that one has. */
static int share_standard_input(spw_dataset *node)
{
	if (spw_input_standard(&node->files) == NULL)
		return SPW_OK;
	for (const spw_dataset *other = node->job->oldest; other != NULL; other = other->newer) {
		const struct spw_input_file *file = spw_input_standard(&other->files);

		if (other != node && file != NULL &&
		    ((other->passes & SPW_PASS_STAMPED) || file->spooled || file->torn))
			return spw_input_share_standard(&node->job->env, &node->files,
							&other->files);
	}
	return SPW_OK;
}

static int count_partitions(spw_dataset *node)
{
	uint64_t count = node->partitions;

	if (reads_files(node))
		count = spw_clamp(
			spw_round_up(spw_copies_guess_size(&node->files), BYTES_PER_PARTITION) /
				BYTES_PER_PARTITION,
			1, SPW_PARTITION_LIMIT);
	else if (spw_node_splits_files(node))
		count = spw_file_split_total(node);
	else if (node->kind == SPW_NODE_UNION)
		count = (uint64_t)node->inputs[0]->partitions + node->inputs[1]->partitions;
	else if (count == 0)
		count = node->inputs[0]->partitions;
	if (count > SPW_PARTITION_LIMIT)
		return spw_error_set(&node->job->env.error, SPW_EINVAL,
				     "a dataset has %" PRIu64 " partitions; the limit is %" PRIu32,
				     count, SPW_PARTITION_LIMIT);
	node->partitions = count;
	return SPW_OK;
}

static int stamp(spw_dataset *node, void *unused)
{
	const spw_dataset *parent;
	int rc = share_standard_input(node);

	if (rc < 0)
		return rc;
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		spw_digest_add(&node->stamp, &parent->stamp, sizeof(parent->stamp));
	if (reads_files(node) && node->streamed) {
		rc = spw_input_spool(&node->job->env, &node->files);
		if (rc < 0)
			return rc;
		spw_digest_add_number(&node->stamp, node->job->first_segment);
	}
	spw_input_stamp(&node->files, NULL, &node->stamp);
	return count_partitions(node);
}

static unsigned store_flags(const spw_job *job)
{
	bool shared = spw_settings_use_cluster(&job->settings) ||
		      spw_on_network_file_system(job->workdir.path);

	return (job->settings.restart ? SPW_DB_FRESH : 0) | (shared ? SPW_DB_SHARED : 0);
}

static int open_directory(spw_job *job, const char *output, uint64_t name)
{
	struct spw_env *env = &job->env;
	enum spw_db_start start = SPW_DB_NEW;
	int rc = SPW_OK;

	if (getrandom(&job->first_segment, sizeof(job->first_segment), 0) < 0)
		return spw_error_system(&env->error, errno, "getting random numbers");
	job->next_segment = job->first_segment;
	if (job->workdir.path == NULL)
		rc = spw_workdir_open(&job->workdir, env, spw_job_parent_directory(job), output,
				      name);
	if (rc == SPW_OK)
		rc = spw_db_open(&job->db, env, store_flags(job), &start);
	if (rc < 0)
		return rc;
	job->has_work = start == SPW_DB_RESUMED;
	if (start == SPW_DB_DAMAGED)
		spw_job_notice(job, "the checkpoint in %s is damaged; starting over",
			       job->workdir.path);
	return spw_tidy_directory(job);
}

int spw_prepare(spw_dataset *node, const char *output, bool needs_directory)
{
	spw_job *job = node->job;
	int rc;

	spw_job_serve(job);
	if (job->finished)
		return spw_error_set(&job->env.error, SPW_EINVAL, "the job is finished");
	job->prepared = true;
	rc = spw_walk_pass(node, SPW_PASS_LISTED, list_files);
	if (rc == SPW_OK && job->db == NULL && (needs_directory || node->streamed))
		rc = open_directory(job, output, node->shape.low);
	return rc < 0 ? rc : spw_walk_pass(node, SPW_PASS_STAMPED, stamp);
}

static int load(spw_dataset *node, void *unused)
{
	spw_job *job = node->job;
	const spw_dataset *parent;
	int rc;

	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		node->too_lenient |= parent->too_lenient;
	spw_trace_ancestry(node);
	if (node->stage == NULL)
		return SPW_OK;
	spw_monitor_add_stage(node);
	rc = spw_stage_load(node);
	spw_node_review(node);
	if (rc == SPW_OK && node->stage->header.state != SPW_STAGE_ABSENT && !node->stage->stale &&
	    !job->told_of_resume) {
		job->told_of_resume = true;
		spw_job_notice(job, "resuming from %s", job->workdir.path);
	}
	return rc;
}

int spw_action_begin(spw_dataset *node, const char *output)
{
	spw_job *job = node->job;
	int rc;

	spw_job_serve(job);
	job->actions++;
	rc = spw_monitor_begin_action(job);
	if (rc == SPW_OK)
		rc = spw_job_check_cancel(job, &job->env);
	if (rc == SPW_OK)
		rc = spw_prepare(node, output, true);
	return rc < 0 ? rc : spw_walk_pass(node, SPW_PASS_LOADED, load);
}

/* Stages that were deleted long ago count too, so a replay ends with the same counters. */
static int account(spw_dataset *node, void *unused)
{
	spw_job *job = node->job;
	const struct spw_stage *stage = node->stage;

	if (stage == NULL)
		return SPW_OK;
	job->stats[SPW_STAT_SHUFFLES] += node->kind == SPW_NODE_SHUFFLE;
	if (!stage->ran)
		job->stats[SPW_STAT_TASKS_REUSED] += (int64_t)stage->header.tasks;
	return spw_counters_add_all(&job->env, &job->counters, spw_buffer_slice(&stage->counters));
}

int spw_action_end(spw_dataset *node, int rc)
{
	spw_job *job = node->job;

	spw_pool_bury(job);
	spw_node_drop_hold(node);
	if (rc < 0)
		spw_shares_advise(job);
	spw_monitor_end_action(job, rc);
	if (rc >= 0)
		return spw_walk_pass(node, SPW_PASS_ACCOUNTED, account);
	if (rc == SPW_ECANCELLED)
		job->env.cancelled = false;
	job->disposable |= rc == SPW_EPIPE;
	return rc;
}
