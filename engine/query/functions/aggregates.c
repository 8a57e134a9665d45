/* engine/query/functions/aggregates.c - counts, exact sums, and the aggregates that keep values. */
#include "engine/query/functions/aggregator.h"
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"

static struct sql_item count_finish(const struct sql_fold *fold, const void *state)
{
	return (struct sql_item){ .value.integer = *(const int64_t *)state };
}

static const struct sql_aggregator counter = { 1, false, sql_count_add, sql_count_merge,
					       count_finish };

/*
 * A sum counts how often it has wrapped round, and only its final value must fit the type. So
 * whether it overflows does not depend on the order of the rows.
 */
struct sum {
	sql_state_int128 digits;
	int64_t wraps;
	uint64_t count;
};

SPW_INLINE void add_digits(struct sum *sum, spw_int128 digits, uint64_t count)
{
	spw_int128 total;

	if (SPW_UNLIKELY(__builtin_add_overflow((spw_int128)sum->digits, digits, &total)))
		sum->wraps += digits < 0 ? -1 : 1;
	sum->digits = total;
	sum->count += count;
}

static void sum_add(const struct sql_fold *fold, uint64_t *const *groups,
		    const struct sql_vector *args, size_t count)
{
	bool is_wide = sql_expr_class(sql_arg(fold->expr, 0)) == SQL_WIDE;
	struct sql_vector values = args[0];
	size_t offset = fold->offset;

	for (size_t i = 0; is_wide && i < count; i++)
		add_digits((struct sum *)(groups[i] + offset), values.wides[i], 1);
	for (size_t i = 0; !is_wide && i < count; i++) {
		struct sum *sum = (struct sum *)(groups[i] + offset);

		sum->digits += values.integers[i];
		sum->count++;
	}
}

static void sum_merge(const struct sql_fold *fold, void *state, const void *later)
{
	const struct sum *other = later;

	add_digits(state, other->digits, other->count);
	((struct sum *)state)->wraps += other->wraps;
}

/* The flags in the variant of a sum. */
enum { IS_MEAN = 1, MAY_OVERFLOW = 2 };

static struct sql_item sum_finish(const struct sql_fold *fold, const void *state)
{
	const struct spw_type *type = fold->expr->type;
	const struct sum *sum = state;
	spw_int128 digits = sum->digits;
	bool is_sound = sum->wraps == 0;

	if (sum->count == 0)
		return sql_null_item(type);
	if (type->kind == SPW_KIND_DOUBLE)
		return (struct sql_item){ .value.real = (double)digits / (double)sum->count };
	if (fold->expr->function->variant & IS_MEAN)
		is_sound &= sql_exact_divide(digits, sum->count,
					     type->scale - sql_arg(fold->expr, 0)->type->scale,
					     &digits);
	if ((fold->expr->function->variant & MAY_OVERFLOW) &&
	    (!is_sound || digits < sql_range_of(type).least ||
	     digits > sql_range_of(type).greatest))
		return sql_null_item(type);
	return (struct sql_item){
		sql_of_exact(sql_exact_checked(fold->context, type, digits, is_sound)), false
	};
}

static const struct sql_aggregator adder = { sizeof(struct sum) / 8, false, sum_add, sum_merge,
					     sum_finish };

static struct sql_expr *bind_sum(struct sql_context *context, struct sql_expr *call)
{
	bool is_mean = call->function->variant & IS_MEAN;
	const struct spw_type *type = call->type;

	if (type->kind == SPW_KIND_INTERVAL && !is_mean)
		return call;
	call->args.items[0] = SQL_INVOKE(context, "positive", sql_arg(call, 0));
	type = sql_arg(call, 0)->type;
	if (spw_kind_is_floating(type->kind))
		return sql_invoke(context, is_mean ? "$real_mean" : "$real_sum", call->args);
	call->type = is_mean ? &sql_double : &sql_bigint;
	if (type->kind == SPW_KIND_DECIMAL)
		call->type = sql_decimal(
			context, spw_min(type->precision + (is_mean ? 4 : 10), SPW_LONG_DECIMAL),
			spw_min(type->scale + (is_mean ? 4 : 0), SPW_LONG_DECIMAL));
	return call;
}

/* Aggregates whose state is one value. The variant tells how a new value joins the old one. */

enum keeping {
	KEEP_LEAST = -1,
	KEEP_GREATEST = 1,
	KEEP_FIRST,
	KEEP_LAST,
	KEEP_ALL,
	KEEP_AND,
	KEEP_OR,
	KEEP_XOR
};

struct kept {
	sql_state_int128 bits;
	uint64_t has_value;
};

static spw_int128 combine_bits(spw_int128 a, spw_int128 b, int keeping)
{
	if (keeping == KEEP_AND)
		return a & b;
	return keeping == KEEP_OR ? a | b : a ^ b;
}

static void keep_number(struct kept *kept, union sql_value value, enum sql_class class, int keeping)
{
	union sql_value old = sql_of_exact(kept->bits);

	if (!kept->has_value ||
	    (keeping <= KEEP_GREATEST && sql_compare(class, value, old) == keeping))
		kept->bits = value.wide;
	else if (keeping >= KEEP_AND)
		kept->bits = combine_bits(old.wide, value.wide, keeping);
	kept->has_value = true;
}

static void number_add(const struct sql_fold *fold, uint64_t *const *groups,
		       const struct sql_vector *args, size_t count)
{
	enum sql_class class = sql_expr_class(fold->expr);

	for (size_t i = 0; i < count; i++)
		keep_number(sql_state_in(fold, groups[i]), sql_value_at(args[0], class, i), class,
			    fold->expr->function->variant);
}

static void number_merge(const struct sql_fold *fold, void *state, const void *later)
{
	const struct kept *other = later;

	if (other->has_value)
		keep_number(state, sql_of_exact(other->bits), sql_expr_class(fold->expr),
			    fold->expr->function->variant);
}

static struct sql_item number_finish(const struct sql_fold *fold, const void *state)
{
	const struct kept *kept = state;

	return (struct sql_item){ sql_of_exact(kept->bits), !kept->has_value };
}

static const struct sql_aggregator number_keeper = { sizeof(struct kept) / 8, false, number_add,
						     number_merge, number_finish };

static void keep_bytes(const struct sql_fold *fold, struct sql_held *held, struct spw_slice bytes)
{
	int keeping = fold->expr->function->variant;

	if (held->data != NULL &&
	    (keeping == KEEP_FIRST ||
	     (keeping <= KEEP_GREATEST &&
	      (int64_t)spw_compare(bytes, spw_bytes(held->data, held->size)) * keeping <= 0)))
		return;
	if (keeping != KEEP_ALL)
		held->size = 0;
	sql_held_append(fold, held, bytes);
}

static void bytes_add(const struct sql_fold *fold, uint64_t *const *groups,
		      const struct sql_vector *args, size_t count)
{
	for (size_t i = 0; i < count; i++)
		keep_bytes(fold, sql_state_in(fold, groups[i]), args[0].bytes[i]);
}

static void bytes_merge(const struct sql_fold *fold, void *state, const void *later)
{
	const struct sql_held *other = later;

	if (other->data != NULL)
		keep_bytes(fold, state, spw_bytes(other->data, other->size));
}

static struct sql_item bytes_finish(const struct sql_fold *fold, const void *state)
{
	const struct sql_held *held = state;

	if (held->data == NULL)
		return (struct sql_item){ sql_of_bytes(sql_no_bytes()),
					  fold->expr->function->variant != KEEP_ALL };
	return (struct sql_item){ sql_of_bytes(spw_bytes(held->data, held->size)), false };
}

static const struct sql_aggregator bytes_keeper = { sizeof(struct sql_held) / 8, true, bytes_add,
						    bytes_merge, bytes_finish };

static struct sql_expr *bind_extreme(struct sql_context *context, struct sql_expr *call)
{
	if (spw_kind_is_nested(call->type->kind))
		sql_refuse_argument(context, call, 0,
				    "a simple value; min_by() and max_by() take any");
	if (sql_expr_class(call) != SQL_BYTES)
		return call;
	return sql_invoke(
		context, call->function->variant == KEEP_LEAST ? "$least_bytes" : "$greatest_bytes",
		call->args);
}

static struct sql_expr *bind_bits(struct sql_context *context, struct sql_expr *call)
{
	if (!sql_is_integral(call->type))
		sql_refuse_argument(context, call, 0, "an integer");
	return call;
}

/*
 * min_by() and its like take the least of some bytes: an order key, then the value, then the
 * value's size. The value is an array of one item, so that it can be of any type, or null.
 */
static union sql_value put_behind_key(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	sql_text_add(&out, args[0].bytes);
	sql_text_add(&out, args[1].bytes);
	sql_text_add(&out, spw_bytes(&args[1].bytes.size, sizeof(uint32_t)));
	return sql_of_text(&out);
}

static union sql_value take_from_behind(struct sql_call *call, const union sql_value *args)
{
	const char *end = (const char *)args[0].bytes.data + args[0].bytes.size - sizeof(uint32_t);

	return sql_of_bytes(spw_bytes(end - spw_load32(end), spw_load32(end)));
}

/* The second argument only tells the type. */
static struct sql_expr *bind_from_behind(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_array_of(context, sql_arg(call, 1)->type);
	call->args.count = 1;
	return call;
}

#define BY_KEY(extreme, key) "`$behind_key`(" extreme "(`$with_key`(" key ", array($1))), $1)[0]"
#define IN_ORDER "sort_array(collect_list(if($1 IS NULL, NULL, struct($0 AS k, $1 AS v)))).v"
#define KEEPER(names, keeper, keeping)                                                             \
	{                                                                                          \
		names, "any x -> same", .aggregator = &(keeper), .variant = (keeping)              \
	}

const struct sql_function sql_aggregates[] = {
	{ "count", "any values?... -> bigint",
	  "The rows in which no argument is null. `count(*)` counts all.", .aggregator = &counter },
	{ "count_if", "boolean test -> bigint", "The rows in which a test holds.",
	  SQL_DEFINED("count(CASE WHEN $1 THEN true END)") },
	{ "approx_count_distinct", "any x, double error? -> bigint",
	  "The same as `count(DISTINCT x)`, so it is exact.", SQL_DEFINED("count(DISTINCT $1)") },
	{ "sum", "any x -> same", "The sum, which does not depend on the order of the rows.",
	  .aggregator = &adder, .bind = bind_sum },
	{ "avg mean", "any x -> same", "The mean.", .aggregator = &adder, .bind = bind_sum,
	  .variant = IS_MEAN },
	{ "try_sum", "any x -> same", "The sum, or null if its type cannot hold it.",
	  .aggregator = &adder, .bind = bind_sum, .variant = MAY_OVERFLOW },
	{ "try_avg", "any x -> same", "The same for the mean.", .aggregator = &adder,
	  .bind = bind_sum, .variant = IS_MEAN | MAY_OVERFLOW },
	{ "product", "double x -> double",
	  "The product. It collects the values, to fix their order.",
	  SQL_DEFINED(
		  "if(count($1) > 0, reduce(sort_array(collect_list($1)), 1D, (a, x) -> a * x), NULL)") },
	{ "min", "any x -> same", "The least value.", .aggregator = &number_keeper,
	  .bind = bind_extreme, .variant = KEEP_LEAST },
	{ "max", "any x -> same", "The greatest value.", .aggregator = &number_keeper,
	  .bind = bind_extreme, .variant = KEEP_GREATEST },
	{ "min_by", "any x, any key -> same", "The value in the row with the least key.",
	  SQL_DEFINED(BY_KEY("min", "`$comparable`($2, 0)")) },
	{ "max_by", "any x, any key -> same", "The value in the row with the greatest key.",
	  SQL_DEFINED(BY_KEY("max", "`$comparable`($2, 0)")) },
	{ "first first_value any_value", "any x -> same",
	  "The value in the first row. It takes `IGNORE NULLS` and `ORDER BY`.",
	  SQL_DEFINED("`$first`(array($1))[0]"), .ordered_definition = BY_KEY("min", "$0") },
	{ "last last_value", "any x -> same", "The same for the last row.",
	  SQL_DEFINED("`$last`(array($1))[0]"), .ordered_definition = BY_KEY("max", "$0") },
	{ "bool_and every", "boolean test -> boolean", "Whether all hold.",
	  SQL_DEFINED("min($1)") },
	{ "bool_or any some", "boolean test -> boolean", "Whether any holds.",
	  SQL_DEFINED("max($1)") },
	{ "bit_and", "number x -> same", "The bits that all have.", .aggregator = &number_keeper,
	  .bind = bind_bits, .variant = KEEP_AND },
	{ "bit_or", "number x -> same", "The bits that any has.", .aggregator = &number_keeper,
	  .bind = bind_bits, .variant = KEEP_OR },
	{ "bit_xor", "number x -> same", "The bits that an odd number have.",
	  .aggregator = &number_keeper, .bind = bind_bits, .variant = KEEP_XOR },
	{ "collect_list array_agg", "any x -> array",
	  "The values that are not null. It takes `ORDER BY`.",
	  SQL_DEFINED("`$all`(CASE WHEN $1 IS NOT NULL THEN array($1) END)"),
	  .ordered_definition = IN_ORDER },
	{ "collect_set", "any x -> array", "The same without repeats.",
	  SQL_DEFINED("collect_list(DISTINCT $1)"),
	  .ordered_definition = "array_distinct(" IN_ORDER ")" },
	{ "string_agg listagg", "string text -> string", NULL, SQL_DEFINED("string_agg($1, '')"),
	  .ordered_definition = "string_agg($1, '' ORDER BY $0)" },
	{ "string_agg listagg", "string text, string separator -> string",
	  "The strings, joined. It takes `ORDER BY`.",
	  SQL_DEFINED("if(count($1) > 0, array_join(collect_list($1), $2), NULL)"),
	  .ordered_definition = "if(count($1) > 0, array_join(" IN_ORDER ", $2), NULL)" },
	KEEPER("$least_bytes", bytes_keeper, KEEP_LEAST),
	KEEPER("$greatest_bytes", bytes_keeper, KEEP_GREATEST),
	KEEPER("$first_number", number_keeper, KEEP_FIRST),
	KEEPER("$first", bytes_keeper, KEEP_FIRST),
	KEEPER("$last", bytes_keeper, KEEP_LAST),
	KEEPER("$all", bytes_keeper, KEEP_ALL),
	{ "$with_key", "binary key, array one -> binary", NULL, put_behind_key },
	{ "$behind_key", "binary both, any model -> array", NULL, take_from_behind,
	  .bind = bind_from_behind },
	{ NULL },
};
