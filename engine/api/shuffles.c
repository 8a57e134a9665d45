/* engine/api/shuffles.c - the transformations that bring equal keys together. */
#include "engine/api/build.h"
#include "engine/task/call.h"
#include "engine/task/groups.h"
#include "engine/task/rekey.h"

#include <inttypes.h>

static const struct spw_shuffle_options default_options;

static bool is_sorted(const spw_dataset *dataset)
{
	return dataset != NULL && dataset->order.count > 0;
}

/* Whether records that lie in one order also lie in the other. */
static bool alike(const struct spw_partitioning *a, const struct spw_partitioning *b)
{
	if (a->count != b->count)
		return false;
	return a->count == 1 || (a->group_fields == b->group_fields && a->function == b->function &&
				 spw_compare(a->config, b->config) == 0);
}

static bool refuse_hooks(spw_job *job, const struct spw_closure *closure)
{
	if (closure == NULL || (closure->begin == NULL && closure->end == NULL &&
				closure->release == NULL && closure->side_count == 0))
		return false;
	spw_refuse(job, "a combiner or partition function takes no hooks and no sides");
	return true;
}

static bool refuse_options(spw_job *job, const struct spw_shuffle_options *options)
{
	if (job == NULL || options == NULL)
		return job == NULL;
	if (options->partitions > SPW_PARTITION_LIMIT) {
		spw_refuse(job, "a shuffle takes at most %" PRIu32 " partitions",
			   SPW_PARTITION_LIMIT);
		return true;
	}
	return SPW_REFUSE_RESERVED(job, options) || refuse_hooks(job, options->closure);
}

/* Without options, it is the order of the first input that is sorted already. */
static struct spw_partitioning order_for(const struct spw_shuffle_options *options,
					 const spw_dataset *first, const spw_dataset *second)
{
	struct spw_partitioning order = { .count = 1 };

	if (options == NULL && (is_sorted(first) || is_sorted(second)))
		return is_sorted(first) ? first->order : second->order;
	if (options == NULL || options->partitions <= 1)
		return order;
	order.count = options->partitions;
	order.group_fields = options->group_fields;
	order.function = options->partition;
	if (options->partition != NULL && options->closure != NULL) {
		struct spw_slice identity = spw_closure_identity(options->closure);

		spw_digest_add(&order.config_identity, identity.data, identity.size);
		order.config = spw_bytes(options->closure->config, options->closure->config_size);
		order.state_size = options->closure->state_size;
	}
	return order;
}

/* `combine` may be NULL. */
static struct spw_function combiner_of(spw_combine_fn *combine)
{
	struct spw_function function = { .code = (spw_code *)combine,
					 .combiner = SPW_COMBINE_CALL };

	if (combine == spw_sum_int)
		function.combiner = SPW_COMBINE_SUM;
	else if (combine == spw_keep_first)
		function.combiner = SPW_COMBINE_FIRST;
	return function;
}

/* Shuffles, unless the input is in that order. It combines only where that is cheap, so equal keys
 * may remain. */
static spw_dataset *arrange(spw_dataset *input, struct spw_partitioning order,
			    const struct spw_shuffle_options *options)
{
	spw_dataset model = { .kind = SPW_DATASET_SHUFFLE,
			      .inputs = { input },
			      .function = combiner_of(options->combine),
			      .order = order,
			      .partitions = order.count };

	if (alike(&input->order, &order))
		return input;
	return spw_dataset_new(input->job, &model, options->closure);
}

spw_dataset *spw_fold_neighbours(spw_dataset *input, spw_combine_fn *combine,
				 const struct spw_closure *closure, enum spw_slicing slicing)
{
	spw_dataset model = { .kind = SPW_DATASET_FOLD,
			      .inputs = { input },
			      .function = combiner_of(combine) };

	if (input == NULL || refuse_hooks(input->job, closure))
		return NULL;
	if (combine == NULL)
		return spw_refuse(input->job, "reducing needs a combiner");
	model.order = input->order;
	model.function.slicing = slicing;
	return spw_dataset_new(input->job, &model, closure);
}

spw_dataset *spw_reduce_by_key(spw_dataset *input, spw_combine_fn *combine,
			       const struct spw_shuffle_options *options)
{
	struct spw_shuffle_options combining = options != NULL ? *options : default_options;

	if (refuse_options(spw_job_of(input), options))
		return NULL;
	if (combining.combine != NULL && combining.combine != combine)
		return spw_refuse(input->job, "the options name a second combiner");
	combining.combine = combine;
	return spw_fold_neighbours(arrange(input, order_for(options, input, NULL), &combining),
				   combine, combining.closure, SPW_SLICE_BETWEEN_KEYS);
}

spw_dataset *spw_sort_by_key(spw_dataset *input, const struct spw_shuffle_options *options)
{
	if (options == NULL)
		options = &default_options;
	if (options->combine != NULL)
		return spw_reduce_by_key(input, options->combine, options);
	if (refuse_options(spw_job_of(input), options))
		return NULL;
	return arrange(input, order_for(options, NULL, NULL), options);
}

spw_dataset *spw_partition_by(spw_dataset *input, uint32_t partitions, spw_partition_fn *partition)
{
	struct spw_shuffle_options options = { .partitions = partitions, .partition = partition };

	return spw_sort_by_key(input, &options);
}

spw_dataset *spw_count_by_key(spw_dataset *input, const struct spw_shuffle_options *options)
{
	return spw_reduce_by_key(spw_apply_builtin(input, &spw_ones, SPW_KEEPS_KEYS), spw_sum_int,
				 options);
}

spw_dataset *spw_distinct(spw_dataset *input, uint32_t partitions)
{
	struct spw_shuffle_options options = { .partitions = partitions };
	spw_dataset *keys = spw_apply_builtin(input, &spw_whole_keys, SPW_CHANGES_KEYS);

	return spw_apply_builtin(spw_reduce_by_key(keys, spw_keep_first, &options),
				 &spw_restore_keys, SPW_CHANGES_KEYS);
}

/* `model` has the operator, its code and the inputs, which are not yet sorted. Only a join has a
 * `kind`. */
static spw_dataset *group(spw_job *job, spw_dataset model, enum spw_join_kind kind,
			  const struct spw_closure *closure,
			  const struct spw_shuffle_options *options)
{
	struct spw_grouping grouping = { .join_kind = kind };
	struct spw_partitioning order;

	if (refuse_options(job, options))
		return NULL;
	if (model.function.code == NULL)
		return spw_refuse(job, "%s needs a function", model.function.operation->name);
	order = order_for(options, model.inputs[0], model.inputs[1]);
	if (options == NULL)
		options = &default_options;
	if (model.inputs[1] != NULL && options->combine != NULL)
		return spw_refuse(job, "%s takes no combiner", model.function.operation->name);
	for (size_t i = 0; i < SPW_COUNT(model.inputs) && model.inputs[i] != NULL; i++) {
		model.inputs[i] = spw_as_sorted_stage(arrange(model.inputs[i], order, options));
		if (model.inputs[i] == NULL)
			return NULL;
	}
	model.kind = SPW_DATASET_GROUP;
	grouping.fields = options->group_fields;
	model.function.parameters = spw_bytes(&grouping, sizeof(grouping));
	/* A join's function sees one pair at a time, so only it can do without whole groups. */
	model.function.slicing = model.function.operation->group == spw_join_group
					 ? SPW_SLICE_ANYWHERE
					 : SPW_SLICE_BETWEEN_KEYS;
	if (closure != NULL && closure->keeps_keys)
		model.order = order;
	return spw_dataset_new(job, &model, closure);
}

static int reduce_group(spw_call *call, struct spw_slice key, spw_values *values, spw_values *none)
{
	(void)none;
	return ((spw_reduce_fn *)call->function.code)(call, key, values);
}

spw_dataset *spw_group_by_key(spw_dataset *input, spw_reduce_fn *reduce,
			      const struct spw_closure *closure,
			      const struct spw_shuffle_options *options)
{
	static const struct spw_operator operation = { .name = "group_by_key",
						       .group = reduce_group };
	spw_dataset model = { .inputs = { input },
			      .function = { .operation = &operation, .code = (spw_code *)reduce } };

	return group(spw_job_of(input), model, SPW_INNER_JOIN, closure, options);
}

spw_dataset *spw_group_by(spw_dataset *input, spw_change_fn *rekey, spw_reduce_fn *reduce,
			  const struct spw_closure *closure,
			  const struct spw_shuffle_options *options)
{
	struct spw_closure given = spw_closure_of(closure);
	struct spw_closure for_rekey = { .config = given.config,
					 .config_size = given.config_size,
					 .state_size = given.state_size,
					 .identity = given.identity,
					 .attempts = given.attempts };

	return spw_group_by_key(spw_map(input, rekey, &for_rekey), reduce, closure, options);
}

static int cogroup_group(spw_call *call, struct spw_slice key, spw_values *left, spw_values *right)
{
	return ((spw_cogroup_fn *)call->function.code)(call, key, left, right);
}

spw_dataset *spw_cogroup(spw_dataset *left, spw_dataset *right, spw_cogroup_fn *cogroup,
			 const struct spw_closure *closure,
			 const struct spw_shuffle_options *options)
{
	static const struct spw_operator operation = { .name = "cogroup", .group = cogroup_group };
	spw_dataset model = { .inputs = { left, right },
			      .function = { .operation = &operation,
					    .code = (spw_code *)cogroup } };

	return group(spw_job_of_both(left, right), model, SPW_INNER_JOIN, closure, options);
}

spw_dataset *spw_join(spw_dataset *left, spw_dataset *right, enum spw_join_kind kind,
		      spw_pair_fn *pair, const struct spw_closure *closure,
		      const struct spw_shuffle_options *options)
{
	static const struct spw_operator operation = { .name = "join", .group = spw_join_group };
	spw_dataset model = { .inputs = { left, right },
			      .function = { .operation = &operation, .code = (spw_code *)pair } };

	if ((unsigned)kind > SPW_ANTI_JOIN)
		return spw_refuse(spw_job_of(left), "no such kind of join");
	return group(spw_job_of_both(left, right), model, kind, closure, options);
}

static int pass_on(spw_call *call, struct spw_record *records, size_t count)
{
	return spw_call_forward(call, records, count);
}

/* Makes each partition of the input exactly one task. */
static spw_dataset *task_per_partition(spw_dataset *input)
{
	static const struct spw_operator operation = { .name = "whole_partitions",
						       .push = pass_on };
	struct spw_function function = { .operation = &operation, .slicing = SPW_SLICE_NEVER };

	return spw_apply(input, function, NULL, SPW_CHANGES_KEYS);
}

spw_dataset *spw_mapreduce(spw_dataset *input, const struct spw_mapreduce_options *options)
{
	static const struct spw_mapreduce_options defaults;
	struct spw_shuffle_options shuffle;
	struct spw_closure closure;

	if (options == NULL)
		options = &defaults;
	if (input == NULL || SPW_REFUSE_RESERVED(input->job, options))
		return NULL;
	closure = (struct spw_closure){ .config = options->config,
					.config_size = options->config_size };
	shuffle = (struct spw_shuffle_options){ .partitions = options->reducers,
						.partition = options->partition,
						.group_fields = options->group_fields,
						.combine = options->combine,
						.closure = &closure };
	if (options->mappers > 0)
		input = task_per_partition(spw_split(input, options->mappers));
	if (options->map != NULL)
		input = spw_flat_map(input, options->map, &closure);
	if (options->reduce == NULL)
		return spw_sort_by_key(input, &shuffle);
	return spw_group_by_key(input, options->reduce, &closure, &shuffle);
}
