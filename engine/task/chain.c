#include "engine/task/chain.h"

#include "engine/plan/keys.h"
#include "engine/task/call.h"
#include "engine/task/partitioner.h"
#include "spill/combiner.h"
#include "spill/run_writer.h"
#include "spill/sorter.h"

#include <fcntl.h>

/* A chain is built from its end. Each with_*() puts a sink in front, and passes a NULL on. */

/* For the small things that a task allocates once the sorter has taken the rest. */
#define HEADROOM (384 * SPW_KIB)

/* Beyond this size the hash combiner misses the cache so often that sorting is as fast. */
#define GREATEST_TABLE (128 * SPW_MIB)

/* `prefix` is the size of the partition numbers in front of the keys that it will see. */
static bool prepare_combiner(struct spw_task *task, const struct spw_function *function,
			     size_t prefix, struct spw_combiner *combiner)
{
	*combiner =
		(struct spw_combiner){ .kind = function->combiner, .combine = spw_call_combine };
	if (function->combiner != SPW_COMBINE_CALL)
		return true;
	combiner->call = spw_helper_new(task, function, prefix);
	return combiner->call != NULL;
}

/* `function` may be NULL. */
static struct spw_sink *with_fold(struct spw_sink *next, struct spw_task *task,
				  const struct spw_function *function, size_t prefix)
{
	struct spw_combiner combiner;

	if (next == NULL || function == NULL)
		return next;
	if (!prepare_combiner(task, function, prefix, &combiner))
		return spw_sink_ready(next, SPW_EMEMORY);
	return spw_fold_new(next, combiner);
}

static struct spw_sink *with_partitioner(struct spw_sink *next, struct spw_task *task)
{
	const struct spw_partitioning *order = &task->plan->product.order;
	struct spw_function function = { .config = order->config, .state_size = order->state_size };
	spw_call *call;

	if (next == NULL || order->count == 1)
		return next;
	call = spw_helper_new(task, &function, 0);
	return call != NULL ? spw_partitioner_new(next, order, call)
			    : spw_sink_ready(next, SPW_EMEMORY);
}

static bool runs_user_code(const struct spw_task *task)
{
	for (size_t i = 0; i < task->leg->step_count; i++) {
		if (spw_plan_step(task->plan, task->leg->first_step + i)->function->code != NULL)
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

static struct spw_sink *with_hash_combiner(struct spw_sink *next, struct spw_task *task)
{
	const struct spw_function *function = task->plan->product.combiner;
	size_t memory = table_memory(task);
	struct spw_combiner combiner;

	if (next == NULL || function == NULL)
		return next;
	if (!prepare_combiner(task, function, 0, &combiner))
		return spw_sink_ready(next, SPW_EMEMORY);
	if (task->leg->counts_keys)
		combiner.kind = SPW_COMBINE_COUNT;
	return spw_hash_combiner_new(next, combiner, memory);
}

/*
 * The fold behind the sorter works while the sorter spills, so the sorter must leave it room for
 * a key and two copies of a total. A user's combiner can make a large total out of small records.
 * A built-in one cannot, and needs that room only once the sorter has seen a large record.
 */
static struct spw_sink *with_sorter(struct spw_sink *next, const struct spw_task *task)
{
	const struct spw_function *combiner = task->plan->product.combiner;
	size_t record = task->env->largest_record + task->env->largest_record / 8;
	size_t folding = HEADROOM + 2 * record;
	bool is_users = combiner != NULL && combiner->combiner == SPW_COMBINE_CALL;
	struct spw_sink *sorter = spw_sorter_new(next, is_users ? folding : HEADROOM);

	if (sorter != NULL && combiner != NULL && !is_users)
		spw_sorter_allow_for_large(sorter, folding);
	return sorter;
}

static struct spw_sink *shuffle_sinks(struct spw_sink *writer, struct spw_task *task)
{
	const struct spw_product *product = &task->plan->product;
	struct spw_sink *sink =
		with_fold(writer, task, product->combiner, spw_prefix_size(product->order.count));

	sink = with_sorter(sink, task);
	/* Stopping a task that combines would throw away the frequent keys that it has gathered. */
	if (product->combiner == NULL)
		task->sorter = sink;
	return with_hash_combiner(with_partitioner(sink, task), task);
}

static struct spw_sink *body_sink(struct spw_task *task)
{
	struct spw_env *env = task->env;
	struct spw_segment_path path = spw_body_path(env, task->assignment.body);
	struct spw_output_style style = task->plan->product.style;

	style.notes = &task->sections[SPW_RESULT_NOTES];
	/* Not truncated: writing over cached pages is much cheaper than getting new ones. */
	if (spw_file_open(env, &task->body, path.text, O_WRONLY | O_CREAT) < 0)
		return NULL;
	return spw_encoder_new(env, &style, &task->body, &task->result.body);
}

static struct spw_sink *product_sinks(struct spw_task *task)
{
	const struct spw_product *product = &task->plan->product;
	const struct spw_rules *rules = &task->plan->rules;
	struct spw_sink *writer;

	if (product->kind == SPW_PRODUCT_BODIES)
		return body_sink(task);
	writer = spw_run_writer_new(task->env, &task->sections[SPW_RESULT_SEGMENTS]);
	if (writer == NULL)
		return NULL;
	spw_run_writer_set_block_size(writer, task->assignment.block_size);
	spw_run_writer_spare_syncs(writer, rules->is_small, rules->coordinator_syncs);
	task->env->codec.has_ample_disk = task->assignment.has_ample_disk;
	switch (product->kind) {
	case SPW_PRODUCT_SHUFFLED:
		return shuffle_sinks(writer, task);
	case SPW_PRODUCT_SORTED:
		return with_partitioner(spw_order_check_new(writer), task);
	case SPW_PRODUCT_MERGED:
		return with_fold(writer, task, product->combiner,
				 spw_prefix_size(product->order.count));
	default:
		return writer;
	}
}

struct spw_sink *spw_chain_new(struct spw_task *task)
{
	struct spw_sink *sink = product_sinks(task);

	if (task->assignment.fingerprinted)
		sink = spw_fingerprinter_new(sink, &task->result.fingerprint,
					     spw_plan_partition(task->plan, task->span));
	for (size_t i = 0; i < task->leg->step_count && sink != NULL; i++) {
		const struct spw_step *step = spw_plan_step(task->plan, task->leg->first_step + i);

		if (step->function->operation == NULL)
			sink = with_fold(sink, task, step->function, 0);
		else
			sink = spw_call_new(sink, task, step);
	}
	return sink;
}
