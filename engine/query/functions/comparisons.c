/* engine/query/functions/comparisons.c - comparisons, IN, and the keys by which rows are ordered
 * and joined. */
#include "engine/query/functions/families.h"
#include "engine/query/vectors/keys.h"

#include <spillway/table.h>
#include <stdlib.h>

/* Up to so many values of IN are tried in turn, and more are searched. */
#define SHORT_LIST 8
#define SHORT_STRING 32

enum { IS_NULL_SAFE = 8 };

SPW_HOT static void compare_integers(int64_t *restrict out, const int64_t *restrict a,
				     const int64_t *restrict b, size_t count, int accepted)
{
	/* Each comparison is =, < or >, or the negation of one of them. */
	int64_t negates = __builtin_popcount((unsigned)accepted) == 2;
	int outcome = negates ? ~accepted : accepted;

	if (outcome & SPW_EQUAL) {
		for (size_t i = 0; i < sql_strides(count); i++)
			out[i] = (a[i] == b[i]) ^ negates;
	} else if (outcome & SPW_LESS) {
		for (size_t i = 0; i < sql_strides(count); i++)
			out[i] = (a[i] < b[i]) ^ negates;
	} else {
		for (size_t i = 0; i < sql_strides(count); i++)
			out[i] = (a[i] > b[i]) ^ negates;
	}
}

/* Most strings that are compared are short labels, for which this has no branch to mispredict. */
SPW_INLINE bool is_same_string(struct spw_slice string, struct spw_slice wanted)
{
	const char *a = string.data;
	const char *b = wanted.data;
	uint64_t difference = string.size ^ wanted.size;

	if (wanted.size == 0 || wanted.size > SHORT_STRING)
		return spw_equal(string, wanted);
	for (size_t at = 0; at < wanted.size; at += sizeof(uint64_t)) {
		size_t unused_bits =
			8 * (sizeof(uint64_t) - spw_min(wanted.size - at, sizeof(uint64_t)));

		difference |= (spw_load64(a + at) ^ spw_load64(b + at)) << unused_bits;
	}
	return difference == 0;
}

static void compare(struct sql_call *call)
{
	enum sql_class class = sql_class_of(sql_arg_type(call, 0));
	int accepted = sql_variant(call) & ~IS_NULL_SAFE;
	bool is_different = accepted == (SPW_LESS | SPW_GREATER);
	struct sql_vector a = call->args[0];
	struct sql_vector b = call->args[1];
	int64_t *out = call->result.integers;

	if (class == SQL_INTEGER) {
		compare_integers(out, a.integers, b.integers, call->count, accepted);
	} else if (class == SQL_BYTES && (accepted == SPW_EQUAL || is_different)) {
		for (size_t i = 0; i < call->count; i++)
			out[i] = is_same_string(a.bytes[i], b.bytes[i]) != is_different;
	} else {
		for (size_t i = 0; i < call->count; i++) {
			int order = sql_compare(class, sql_value_at(a, class, i),
						sql_value_at(b, class, i));

			/* The bits of enum spw_comparison are less, equal and greater. */
			out[i] = accepted >> (1 + (order > 0) - (order < 0)) & 1;
		}
	}
	for (size_t i = 0; (sql_variant(call) & IS_NULL_SAFE) && i < call->count; i++)
		out[i] &= sql_is_null_at(a, i) == sql_is_null_at(b, i);
}

unsigned sql_accepted_by(const struct sql_expr *condition)
{
	int accepted = condition->kind == SQL_CALL && condition->function->kernel == compare
			       ? condition->function->variant
			       : 0;

	return (accepted & IS_NULL_SAFE) || accepted == (SPW_LESS | SPW_GREATER)
		       ? 0
		       : (unsigned)accepted;
}

/* A column that needs no conversion stays bare, so that a plan can still recognise it. */
static struct sql_expr *bind_comparison(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list given = sql_list_copy(context, call->args);
	const struct spw_type *type = sql_unify(context, call->args, 0, 1);

	for (size_t i = 0; i < given.count; i++) {
		struct sql_expr *arg = given.items[i];

		call->args.items[i] = sql_comparable(
			context, sql_are_held_alike(arg->type, type) ? arg : sql_arg(call, i));
	}
	return call;
}

/* The constants of an IN are one array, which each task sorts once. */

struct value_set {
	union sql_value *values; /* in order */
	size_t count;
	bool has_null;
};

static int compare_members(const void *a, const void *b, void *class)
{
	return sql_compare(*(enum sql_class *)class, *(const union sql_value *)a,
			   *(const union sql_value *)b);
}

static const struct value_set *set_of(struct sql_call *call)
{
	const struct spw_type *type = sql_arg_type(call, 1)->children[0];
	struct spw_slice parts = call->args[1].bytes[0];
	enum sql_class class = sql_class_of(type);
	struct value_set *set = call->expr->prepared;

	if (set != NULL)
		return set;
	set = SQL_NEW(call->context, struct value_set);
	set->values = sql_new(call->context, (size_t)call->expr->number * sizeof(*set->values));
	while (parts.size > 0) {
		struct sql_item item = sql_item_take(type, &parts);

		set->has_null |= item.is_null;
		if (!item.is_null)
			set->values[set->count++] = item.value;
	}
	qsort_r(set->values, set->count, sizeof(*set->values), compare_members, &class);
	call->expr->prepared = set;
	return set;
}

static bool is_member(const struct value_set *set, enum sql_class class, union sql_value value)
{
	size_t low = 0;
	size_t high = set->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = sql_compare(class, set->values[middle], value);

		if (order == 0)
			return true;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

static void in_set(struct sql_call *call)
{
	const struct value_set *set = set_of(call);
	enum sql_class class = sql_class_of(sql_arg_type(call, 0));
	bool is_short = set->count <= SHORT_LIST && (class == SQL_INTEGER || class == SQL_BYTES);
	int64_t *out = memset(call->result.integers, 0, call->count * sizeof(*out));
	struct sql_vector values = call->args[0];
	size_t count = call->count;

	for (size_t member = 0; is_short && member < set->count; member++) {
		union sql_value wanted = set->values[member];

		for (size_t i = 0; class == SQL_INTEGER && i < count; i++)
			out[i] |= values.integers[i] == wanted.integer;
		for (size_t i = 0; class == SQL_BYTES && i < count; i++)
			out[i] |= is_same_string(values.bytes[i], wanted.bytes);
	}
	for (size_t i = 0; !is_short && i < count; i++)
		out[i] = is_member(set, class, sql_value_at(values, class, i));
	for (call->row = 0; set->has_null && call->row < count; call->row++) {
		if (!out[call->row])
			sql_give_null(call);
	}
}

static struct sql_expr *bind_in(struct sql_context *context, struct sql_expr *call)
{
	struct sql_expr *value = sql_arg(bind_comparison(context, call), 0);
	struct sql_list members =
		sql_list_copy(context, sql_slice(call->args, 1, call->args.count - 1));
	struct sql_expr *array = sql_invoke(context, "array", members);

	if (array->kind == SQL_CONSTANT && members.count > 1) {
		call->args = SQL_LIST(context, value, array);
		call->number = (int64_t)members.count;
		return call;
	}
	for (size_t i = 0; i < members.count; i++)
		members.items[i] = SQL_INVOKE(context, "=", value, members.items[i]);
	return sql_connect(context, SQL_OR, members);
}

static union sql_value extreme(struct sql_call *call, const union sql_value *args)
{
	struct sql_item best = sql_null_item(call->expr->type);

	for (size_t i = 0; i < sql_arg_count(call); i++) {
		struct sql_item item = sql_arg_item(call, args, i);

		if (!item.is_null && (best.is_null || sql_compare(sql_expr_class(call->expr),
								  item.value, best.value) *
								      sql_variant(call) >
							      0))
			best = item;
	}
	return sql_give(call, best);
}

static struct sql_expr *bind_extreme(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_unify(context, call->args, 0, 1);
	if (spw_kind_is_nested(call->type->kind))
		sql_refuse_argument(context, call, 0, "a simple value");
	return call;
}

/* Keys */

static union sql_value order_key(struct sql_call *call, const union sql_value *args)
{
	struct sql_text key = { call->context };

	sql_order_put(&key, sql_arg_type(call, 0), sql_arg_item(call, args, 0),
		      (unsigned)args[1].integer);
	return sql_of_text(&key);
}

struct sql_expr *sql_order_key(struct sql_context *context, struct sql_expr *value, unsigned flags)
{
	return SQL_INVOKE(context, "$order_key", value, sql_integer(context, &sql_int, flags));
}

struct sql_expr *sql_comparable(struct sql_context *context, struct sql_expr *value)
{
	if (!spw_kind_is_nested(value->type->kind))
		return value;
	return SQL_INVOKE(context, "$comparable", value, sql_integer(context, &sql_int, 0));
}

static union sql_value normalize(struct sql_call *call, const union sql_value *args)
{
	struct sql_text copy = { call->context };

	sql_text_add(&copy, args[0].bytes);
	sql_normalize_parts(sql_arg_type(call, 0), sql_text_slice(&copy));
	return sql_of_text(&copy);
}

static bool holds_reals(const struct spw_type *type)
{
	bool holds = spw_kind_is_floating(type->kind);

	for (size_t i = 0; i < type->child_count && !holds; i++)
		holds = holds_reals(type->children[i]);
	return holds;
}

struct sql_expr *sql_groupable(struct sql_context *context, struct sql_expr *value)
{
	if (!spw_kind_is_nested(value->type->kind) || !holds_reals(value->type))
		return value;
	return SQL_INVOKE(context, "$normalize", value);
}

/* Without it, leading zeros would leave a fingerprint as it was. */
#define SALT UINT64_C(0xa0761d6478bd642f)

/* Equal arguments give equal results. A null counts as the zero that it holds. */
static void fingerprint(struct sql_call *call)
{
	uint64_t *out = memset(call->result.data, 0, call->count * sizeof(*out));
	size_t count = call->count;

	for (size_t arg = 0; arg < sql_arg_count(call); arg++) {
		enum sql_class class = sql_class_of(sql_arg_type(call, arg));
		struct sql_vector key = call->args[arg];

		for (size_t i = 0; class == SQL_INTEGER && i < count; i++)
			out[i] = sql_mix(out[i], SALT ^ (uint64_t)key.integers[i]);
		for (size_t i = 0; class == SQL_WIDE && i < count; i++)
			out[i] = sql_mix(sql_mix(out[i], SALT ^ (uint64_t)key.wides[i]),
					 SALT ^ (uint64_t)(key.wides[i] >> 64));
		for (size_t i = 0; class == SQL_REAL && i < count; i++)
			out[i] = sql_mix(out[i], SALT ^ sql_real_bits(key.reals[i]));
		for (size_t i = 0; class == SQL_BYTES && i < count; i++)
			out[i] = spw_hash(key.bytes[i].data, key.bytes[i].size, out[i]);
	}
}

#define COMPARISON(name, accepted)                                                                 \
	{                                                                                          \
		name, "any a, any b -> boolean", .kernel = compare, .bind = bind_comparison,       \
						 .variant = (accepted)                             \
	}

const struct sql_function sql_comparisons[] = {
	COMPARISON("=", SPW_EQUAL),
	COMPARISON("<>", SPW_LESS | SPW_GREATER),
	COMPARISON("<", SPW_LESS),
	COMPARISON("<=", SPW_LESS | SPW_EQUAL),
	COMPARISON(">", SPW_GREATER),
	COMPARISON(">=", SPW_GREATER | SPW_EQUAL),
	{ "<=> equal_null", "any a, any b -> boolean", "Equality in which null equals null.",
	  .kernel = compare, .bind = bind_comparison, .flags = SQL_SEES_NULLS,
	  .variant = SPW_EQUAL | IS_NULL_SAFE },
	{ "between", "any x, any low, any high -> boolean", .definition = "$1 >= $2 AND $1 <= $3" },
	{ "in", "any x, any members... -> boolean", .kernel = in_set, .bind = bind_in },
	{ "greatest", "any values... -> same", "The greatest value that is not null.", extreme,
	  .bind = bind_extreme, .flags = SQL_SEES_NULLS, .variant = 1 },
	{ "least", "any values... -> same", "The least value that is not null.", extreme,
	  .bind = bind_extreme, .flags = SQL_SEES_NULLS, .variant = -1 },
	{ "$order_key", "any x, int flags -> binary", NULL, order_key, .flags = SQL_SEES_NULLS },
	{ "$comparable", "any x, int flags -> binary", NULL, order_key },
	{ "$normalize", "any x -> same", NULL, normalize },
	{ "$fingerprint", "any keys... -> bigint", .kernel = fingerprint },
	{ "$null_safe_fingerprint", "any keys... -> bigint", .kernel = fingerprint,
	  .flags = SQL_SEES_NULLS },
	{ NULL },
};
