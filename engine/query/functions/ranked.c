/* engine/query/functions/ranked.c - aggregates that see a group's values in order, as tallies. */
#include "engine/query/functions/aggregator.h"
#include "engine/query/functions/families.h"

#include <math.h>

enum pick { BETWEEN, AT_OR_BELOW, MIDDLE_TWO };

/* A state is aligned only to a word, which a union sql_value is not. */
struct kept_value {
	uint64_t words[2];
};

struct ranking {
	uint64_t count;  /* of the group's values. The summaries bring it. */
	uint64_t passed; /* the values so far, or for a mode the copies of the best one */
	struct kept_value values[2];
};

static void keep(const struct sql_fold *fold, struct kept_value *kept, union sql_value value)
{
	if (sql_expr_class(sql_arg(fold->expr, 0)) == SQL_BYTES)
		value.bytes.data =
			memcpy(sql_stack_take(fold->context, fold->heap, value.bytes.size),
			       value.bytes.data, value.bytes.size);
	memcpy(kept, &value, sizeof(value));
}

static union sql_value value_of(const struct kept_value *kept)
{
	union sql_value value;

	memcpy(&value, kept, sizeof(value));
	return value;
}

/* Where the wanted value lies among so many, from 0. The call's `number` is the fraction's bits. */
static double place_among(const struct sql_expr *call, uint64_t count)
{
	double fraction = sql_of_integer(call->number).real;

	if (call->function->variant == AT_OR_BELOW)
		return fmax(ceil((double)count * fraction), 1) - 1;
	return (double)(count - 1) * fraction;
}

static void percentile_tally(const struct sql_fold *fold, void *state, union sql_value value,
			     uint64_t copies)
{
	struct ranking *ranking = state;
	double place = place_among(fold->expr, ranking->count);
	uint64_t ranks[2] = { (uint64_t)place, (uint64_t)ceil(place) };

	for (size_t i = 0; i < 2; i++) {
		if (ranks[i] >= ranking->passed && ranks[i] - ranking->passed < copies)
			keep(fold, &ranking->values[i], value);
	}
	ranking->passed += copies;
}

static struct sql_item percentile_finish(const struct sql_fold *fold, const void *state)
{
	const struct ranking *ranking = state;
	union sql_value low = value_of(&ranking->values[0]);
	union sql_value high = value_of(&ranking->values[1]);
	struct sql_text both = { fold->context };
	double weight;

	if (ranking->count == 0)
		return sql_null_item(fold->expr->type);
	if (fold->expr->function->variant == MIDDLE_TWO) {
		sql_text_add(&both, low.bytes);
		sql_text_add(&both, high.bytes);
		return (struct sql_item){ sql_of_text(&both), false };
	}
	if (fold->expr->function->variant == AT_OR_BELOW || low.real == high.real)
		return (struct sql_item){ low, false };
	weight = fmod(place_among(fold->expr, ranking->count), 1);
	return (struct sql_item){ .value.real = (1 - weight) * low.real + weight * high.real };
}

static void mode_tally(const struct sql_fold *fold, void *state, union sql_value value,
		       uint64_t copies)
{
	struct ranking *ranking = state;

	if (copies > ranking->passed) {
		keep(fold, &ranking->values[0], value);
		ranking->passed = copies;
	}
}

static struct sql_item mode_finish(const struct sql_fold *fold, const void *state)
{
	const struct ranking *ranking = state;

	return ranking->count > 0 ? (struct sql_item){ value_of(&ranking->values[0]), false }
				  : sql_null_item(fold->expr->type);
}

static const struct sql_aggregator percentile = {
	sizeof(struct ranking) / 8, false,           sql_count_add, sql_count_merge,
	percentile_finish,          percentile_tally
};
static const struct sql_aggregator mode = {
	sizeof(struct ranking) / 8, false, sql_count_add, sql_count_merge, mode_finish, mode_tally
};

/* An array of fractions gives an array of percentiles. */
static struct sql_expr *bind_percentiles(struct sql_context *context, struct sql_expr *call)
{
	struct spw_slice fractions = sql_constant_argument(context, call, 1).bytes;
	const struct spw_type *type = sql_arg(call, 1)->type->children[0];
	struct sql_list results = { 0 };

	if (fractions.size == 0)
		sql_refuse_argument(context, call, 1, "an array that has items");
	while (fractions.size > 0) {
		struct sql_expr *fraction =
			sql_constant(context, type, sql_item_take(type, &fractions));

		sql_add(context, &results,
			sql_apply(context, call->function,
				  SQL_LIST(context, sql_arg(call, 0), fraction)));
	}
	return sql_case(context,
			SQL_LIST(context, SQL_INVOKE(context, "isnull", sql_at(results, 0)),
				 sql_null(context, &sql_void),
				 sql_invoke(context, "array", results)));
}

static struct sql_expr *bind_percentile(struct sql_context *context, struct sql_expr *call)
{
	union sql_value fraction;

	if (spw_kind_is_nested(call->type->kind))
		sql_refuse_argument(context, call, 0, "a simple value");
	if (sql_arg(call, 1)->type->kind == SPW_KIND_ARRAY)
		return bind_percentiles(context, call);
	call->args.items[1] = sql_cast(context, sql_arg(call, 1), &sql_double);
	fraction = sql_constant_argument(context, call, 1);
	if (!(fraction.real >= 0 && fraction.real <= 1))
		sql_refuse(context, "a percentile lies between 0 and 1");
	call->number = fraction.integer;
	call->args.count = 1;
	return call;
}

static struct sql_expr *bind_mode(struct sql_context *context, struct sql_expr *call)
{
	call->args.count = 1;
	return call;
}

const struct sql_function sql_ranked[] = {
	{ "median", "double x -> double", "The exact middle.", .definition = "percentile($1, 0.5)",
	  .flags = SQL_AGGREGATES },
	{ "percentile percentile_cont", "double x, any fraction -> double",
	  "An exact percentile, between the two nearest values. An array of fractions gives an array.",
	  .aggregator = &percentile, .bind = bind_percentile, .variant = BETWEEN },
	{ "percentile_approx approx_percentile percentile_disc",
	  "any x, any fraction, int accuracy? -> same",
	  "The least value with that fraction of the rows at or below it. It is exact.",
	  .aggregator = &percentile, .bind = bind_percentile, .variant = AT_OR_BELOW },
	{ "mode", "any x, boolean ignored? -> same", "The commonest value, or the least of those.",
	  .aggregator = &mode, .bind = bind_mode },
	/* The two values nearest to the fraction, end to end. */
	{ "$nearest_two", "binary x, any fraction -> binary", .aggregator = &percentile,
	  .bind = bind_percentile, .variant = MIDDLE_TWO },
	{ NULL },
};
