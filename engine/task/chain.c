/*
 * engine/task/chain.c - the sinks that a task's records pass through.
 *
 *   operators -> [combiner table] -> [partitioner] -> sorter -> [fold] -> run writer
 *
 * Other stages end in a run writer or an encoder alone.
 */
#include "engine/task/call.h"
#include "engine/task/partitioner.h"
#include "engine/task/rekey.h"
#include "spill/combiner.h"
#include "spill/run_writer.h"
#include "spill/sorter.h"

#include <fcntl.h>

/* For the small things that a task allocates once the sorter has taken the rest. */
#define HEADROOM (384 * SPW_KIB)

/* A larger table misses every cache, and is then no faster than sorting. */
#define GREATEST_TABLE (128 * SPW_MIB)

static spw_call *new_helper(struct spw_task *task, const spw_dataset *node, const void *config,
			    size_t prefix)
{
	spw_call *call = spw_helper_call_new(task, node, config);

	if (call != NULL) {
		call->prefix = prefix;
		call->older = task->helpers;
		task->helpers = call;
	}
	return call;
}

/* The step next to the table would only make every value 1, so the table does that itself. */
static bool table_counts(const struct spw_task *task)
{
	const struct spw_step *steps = SPW_ITEMS(task->plan->steps, struct spw_step);

	return task->plan->node->kind == SPW_NODE_SHUFFLE && task->leg->step_count > 0 &&
	       steps[task->leg->first_step].node->operation == &spw_ones;
}

/* `prefix` is the size of the partition numbers in front of the keys that it will see. */
static struct spw_sink *with_combiner(struct spw_sink *next, struct spw_task *task,
				      const spw_dataset *node, size_t prefix, size_t table_memory)
{
	struct spw_combiner combiner = { .kind = SPW_COMBINE_CALL, .combine = spw_call_combine };

	if (next == NULL || node->code == NULL)
		return next;
	if (table_memory > 0 && table_counts(task))
		combiner.kind = SPW_COMBINE_COUNT;
	else if (node->code == (spw_code *)spw_sum_int)
		combiner.kind = SPW_COMBINE_SUM;
	else if (node->code == (spw_code *)spw_keep_first)
		combiner.kind = SPW_COMBINE_FIRST;
	else if ((combiner.call = new_helper(task, node, node->closure.config, prefix)) == NULL)
		return spw_sink_ready(next, SPW_EMEMORY);
	return table_memory > 0 ? spw_hash_combiner_new(next, combiner, table_memory)
				: spw_fold_new(next, combiner);
}

static struct spw_sink *with_partitioner(struct spw_sink *next, struct spw_task *task)
{
	const spw_dataset *node = task->plan->node;
	spw_call *call;

	if (next == NULL || node->order.count == 1)
		return next;
	call = new_helper(task, node, node->order.config.data, 0);
	return call != NULL ? spw_partitioner_new(next, &node->order, call)
			    : spw_sink_ready(next, SPW_EMEMORY);
}

static bool runs_user_code(const struct spw_task *task)
{
	const struct spw_step *steps = SPW_ITEMS(task->plan->steps, struct spw_step);

	for (size_t i = 0; i < task->leg->step_count; i++) {
		if (steps[task->leg->first_step + i].node->code != NULL)
			return true;
	}
	return false;
}

static size_t table_memory(const struct spw_task *task)
{
	size_t available = spw_budget_available(task->env);
	size_t allowance = runs_user_code(task) ? spw_share_allowance(task->env->budget.limit) : 0;

	return spw_clamp((available - spw_min(available, allowance)) / 2, 128 * SPW_KIB,
			 GREATEST_TABLE);
}

/*
 * A fold works while the sorter spills, and may hold a key and two copies of a total. Only
 * a user's combiner can make a large one out of small records.
 */
static struct spw_sink *with_sorter(struct spw_sink *next, const struct spw_task *task)
{
	spw_code *combiner = task->plan->node->code;
	size_t record = task->env->largest_record + task->env->largest_record / 8;
	size_t folding = HEADROOM + 2 * record;
	bool is_builtin =
		combiner == (spw_code *)spw_sum_int || combiner == (spw_code *)spw_keep_first;
	struct spw_sink *sorter =
		spw_sorter_new(next, combiner == NULL || is_builtin ? HEADROOM : folding);

	if (sorter != NULL && is_builtin)
		spw_sorter_allow_for_large(sorter, folding);
	return sorter;
}

static struct spw_sink *shuffle_sinks(struct spw_task *task)
{
	const spw_dataset *node = task->plan->node;
	struct spw_sink *sink = spw_run_writer_new(task->env, &task->segments);

	sink = with_combiner(sink, task, node, spw_prefix_size(node->order.count), 0);
	sink = with_sorter(sink, task);
	/* With a table, stopping would throw away the frequent keys that it has gathered. */
	if (node->code == NULL)
		task->sorter = sink;
	sink = with_partitioner(sink, task);
	return with_combiner(sink, task, node, 0, table_memory(task));
}

static struct spw_sink *output_sink(struct spw_task *task)
{
	struct spw_env *env = task->env;
	struct spw_segment_path path = spw_slot_path(env, task->assignment.slot);

	/* Not truncated: writing over cached pages is much cheaper than getting new ones. */
	if (spw_file_open(env, &task->slot, path.text, O_WRONLY | O_CREAT) < 0)
		return NULL;
	return spw_encoder_new(env, &task->plan->node->encoding, &task->slot,
			       &task->report.body_size);
}

static struct spw_sink *stage_sinks(struct spw_task *task)
{
	const spw_dataset *node = task->plan->node;
	const spw_dataset *source = task->leg->source;
	struct spw_sink *writer;

	if (node->kind == SPW_NODE_SHUFFLE)
		return shuffle_sinks(task);
	if (node->kind == SPW_NODE_SAVE)
		return output_sink(task);
	writer = spw_run_writer_new(task->env, &task->segments);
	if (task->plan->merges)
		return with_combiner(writer, task, source, spw_prefix_size(source->partitions), 0);
	if (node->kind == SPW_NODE_SORTED)
		return with_partitioner(spw_order_check_new(writer), task);
	return writer;
}

struct spw_sink *spw_chain_new(struct spw_task *task)
{
	const struct spw_step *steps = SPW_ITEMS(task->plan->steps, struct spw_step);
	struct spw_sink *sink = stage_sinks(task);

	if (task->assignment.fingerprints)
		sink = spw_fingerprinter_new(sink, &task->report.fingerprint,
					     spw_plan_partition(task->plan, task->span));
	for (size_t i = table_counts(task) ? 1 : 0; i < task->leg->step_count && sink != NULL;
	     i++) {
		const struct spw_step *step = &steps[task->leg->first_step + i];

		if (step->node->kind == SPW_NODE_FOLD)
			sink = with_combiner(sink, task, step->node, 0, 0);
		else
			sink = spw_call_new(sink, task, step->node,
					    step->first_partition + task->span->partition);
	}
	return sink;
}
