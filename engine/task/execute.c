#include "engine/task/execute.h"

#include "engine/os/self.h"
#include "engine/plan/fan_in.h"
#include "engine/plan/keys.h"
#include "engine/task/call.h"
#include "engine/task/chain.h"
#include "engine/task/errand.h"
#include "engine/task/groups.h"
#include "engine/task/pump.h"
#include "engine/task/run_readers.h"
#include "formats/files/witness.h"

#include <assert.h>

/* A longer task tells its memory even if it was not asked to. */
#define BRIEF_SECONDS 0.02

void spw_workplace_init(struct spw_workplace *workplace, const struct spw_plan *plan,
			const struct spw_env *parent)
{
	struct spw_env *env = &workplace->env;

	workplace->plan = plan;
	workplace->last_attempt = 0;
	workplace->copies = 0;
	workplace->cancelled = &parent->cancelled;
	spw_env_init_child(env, parent, plan->shares.each);
	env->network.memory = plan->shares.network;
	env->largest_record = plan->shares.largest_record;
	env->codec.setting = plan->rules.compress;
}

/* A slice of a streamed archive comes with the rest of the file, in case its text ends there. */
static uint64_t end_of_reading(const struct spw_task *task)
{
	uint64_t from = spw_task_from(task);
	uint64_t slice_end = spw_leg_slice_end(task->leg, from);

	if (slice_end == 0 ||
	    spw_input_file_at(&task->leg->source->files, from)->decoding != SPW_STREAMED)
		return spw_task_to(task);
	return spw_min(slice_end, spw_task_to(task));
}

static struct spw_reader *open_reader(struct spw_task *task)
{
	const struct spw_leg *leg = task->leg;
	bool keeps_prefix = task->plan->product.kind == SPW_PRODUCT_MERGED;

	if (leg->kind == SPW_LEG_SOURCE)
		return leg->source->format->open(task->env, leg->source, spw_task_from(task),
						 end_of_reading(task));
	if (leg->kind == SPW_LEG_MATERIALIZED)
		return spw_stored_reader_new(task->env, leg->runs[0], spw_task_from(task),
					     spw_task_to(task));
	assert(leg->kind == SPW_LEG_SORTED);
	return spw_sorted_reader_new(task->env, leg->runs[0], spw_task_key_range(task),
				     keeps_prefix ? 0 : spw_prefix_size(leg->partitions),
				     spw_fan_in_memory(task->plan, leg));
}

static void free_sinks(struct spw_task *task)
{
	spw_sink_free(task->chain);
	while (task->helpers != NULL) {
		spw_call *helper = task->helpers;

		task->helpers = helper->older;
		spw_sink_free(&helper->sink);
	}
}

static bool has_synced_segment(const struct spw_task *task)
{
	const struct spw_buffer *segments = &task->sections[SPW_RESULT_SEGMENTS];

	for (size_t i = 0; i < SPW_LENGTH(*segments, struct spw_segment); i++) {
		if (!spw_plan_spares_sync(task->plan, &SPW_ITEMS(*segments, struct spw_segment)[i]))
			return true;
	}
	return false;
}

static int execute(struct spw_task *task)
{
	struct spw_witness_log witnesses = { .file = NULL };
	struct spw_groups *groups = NULL;
	int rc;

	/* What a decoder holds was witnessed by the task that read it, which must have counted. */
	if (task->assignment.follows != task->workplace->last_attempt)
		spw_env_drop_kept(task->env);
	task->env->witnesses = &witnesses;
	/* The input takes its memory first: the chain ends in sinks that take all that is left. */
	if (task->leg->kind == SPW_LEG_GROUPS)
		groups = spw_groups_new(task);
	else
		task->reader = open_reader(task);
	if (groups != NULL || task->reader != NULL)
		task->chain = spw_chain_new(task);
	spw_pacer_start(&task->pacer);
	if (task->chain == NULL)
		rc = (int)task->env->error.code;
	else if (groups != NULL)
		rc = spw_groups_run(groups, (spw_call *)task->chain);
	else
		rc = spw_pump(task);
	if (rc >= 0)
		rc = spw_sink_flush(task->chain);
	if (rc == SPW_OK && has_synced_segment(task))
		rc = spw_directory_sync(task->env, task->env->directory);
	/* A network file system may report a failed write only when the file is closed. */
	if (rc == SPW_OK && task->body.path != NULL)
		rc = spw_file_close(task->env, &task->body);
	if (task->assignment.measures_memory || spw_now() - task->pacer.started > BRIEF_SECONDS)
		task->result.memory = spw_process_memory();
	task->result.error = task->env->error;
	task->result.error.code = rc;

	free_sinks(task);
	spw_groups_free(groups);
	spw_reader_free(task->reader);
	spw_file_release(task->env, &task->body);
	task->env->witnesses = NULL;
	task->sections[SPW_RESULT_WITNESSES] = witnesses.bytes;
	task->workplace->last_attempt = task->assignment.attempt;
	return rc;
}

void spw_task_run(struct spw_task *task, struct spw_workplace *workplace,
		  const struct spw_assignment *assignment)
{
	const struct spw_plan *plan = workplace->plan;
	struct spw_env *env = &workplace->env;

	*task = (struct spw_task){
		.workplace = workplace, .plan = plan, .env = env, .assignment = *assignment
	};
	task->span = spw_plan_span(plan, assignment->allotment.start);
	task->leg = spw_plan_leg(plan, task->span->leg);
	assert(assignment->allotment.end <= task->span->end);
	task->result.attempt = assignment->attempt;
	task->result.end = assignment->allotment.end;
	env->next_segment = assignment->attempt;
	env->error = (struct spw_error){ .code = SPW_OK };
	if (spw_is_errand(assignment))
		spw_errand_run(task);
	else if (execute(task) < 0)
		task->sections[SPW_RESULT_SEGMENTS].size = 0;
	for (size_t i = 0; i < SPW_RESULT_SECTIONS; i++)
		task->result.section_sizes[i] = task->sections[i].size;
}

void spw_task_release(struct spw_task *task)
{
	for (size_t i = 0; i < SPW_RESULT_SECTIONS; i++)
		spw_buffer_release(task->env, &task->sections[i]);
}
