/*
 * engine/query/functions/cells.c - what spw_table_group() adds to the functions: cells as written.
 *
 * A column of SQL has one scale and 38 digits. A cell has decimals of its own, which a sum or an
 * extreme keeps, and a sum never overflows. So a cell's number is two arguments, its digits and its
 * exponent, and results are text. A *flagged* text ends with a byte that tells whether JSON has it
 * without quotes.
 */
#include "engine/query/functions/aggregator.h"
#include "engine/query/functions/families.h"
#include "engine/query/functions/total.h"

#include <float.h>
#include <math.h>

/* The state of a sum or an extreme. Its result is this too, followed by the bytes of the limbs. */
struct amount {
	struct sql_held limbs;
	sql_state_int128 digits;
	int64_t exponent;
	uint64_t count;
};

enum { PLAIN, SQUARED };
enum { LEAST = -1, GREATEST = 1, FIRST, LAST };

static struct spw_decimal number_at(const struct sql_vector *args, size_t row)
{
	return (struct spw_decimal){ args[0].wides[row], (int)args[1].integers[row] };
}

static struct spw_decimal number_of(const struct amount *amount)
{
	return (struct spw_decimal){ amount->digits, (int)amount->exponent };
}

static void set_number(struct amount *amount, struct spw_decimal number)
{
	amount->digits = number.digits;
	amount->exponent = number.exponent;
}

static void load(struct sql_total *total, const struct amount *amount)
{
	sql_total_set(total, number_of(amount));
	sql_total_add_limbs(total, spw_bytes(amount->limbs.data, amount->limbs.size));
}

/* It may rearrange `more`. */
static void add_total(const struct sql_fold *fold, struct amount *sum, struct sql_total *more)
{
	uint8_t limbs[SQL_LIMBS_BOUND];
	size_t size;

	if (sum->count > 0) {
		sql_total_add(more, number_of(sum));
		sql_total_add_limbs(more, spw_bytes(sum->limbs.data, sum->limbs.size));
	}
	set_number(sum, more->small);
	size = sql_total_put_limbs(limbs, more);
	sum->limbs.size = 0;
	if (size > 0)
		sql_held_append(fold, &sum->limbs, spw_bytes(limbs, size));
}

/* False, with nothing changed, unless it is the common case: the same decimals, and no overflow. */
SPW_INLINE bool add_quickly(struct amount *sum, struct spw_decimal number)
{
	spw_int128 digits;

	if ((sum->count > 0 && sum->exponent != number.exponent) ||
	    __builtin_add_overflow((spw_int128)sum->digits, number.digits, &digits))
		return false;
	set_number(sum, (struct spw_decimal){ digits, number.exponent });
	return true;
}

static void sum_add(const struct sql_fold *fold, uint64_t *const *groups,
		    const struct sql_vector *args, size_t count)
{
	bool squares = fold->expr->function->variant == SQUARED;
	struct sql_total number, square;

	for (size_t i = 0; i < count; i++) {
		struct amount *sum = sql_state_in(fold, groups[i]);

		if (squares || !add_quickly(sum, number_at(args, i))) {
			sql_total_set(&number, number_at(args, i));
			if (squares)
				sql_total_multiply(&square, &number, &number);
			add_total(fold, sum, squares ? &square : &number);
		}
		sum->count++;
	}
}

static void sum_merge(const struct sql_fold *fold, void *state, const void *later)
{
	const struct amount *other = later;
	struct amount *sum = state;
	struct sql_total more;

	if (other->count > 0 && (other->limbs.size > 0 || !add_quickly(sum, number_of(other)))) {
		load(&more, other);
		add_total(fold, sum, &more);
	}
	sum->count += other->count;
}

static struct sql_item amount_finish(const struct sql_fold *fold, const void *state)
{
	const struct amount *amount = state;
	char *bytes = sql_take(fold->context, sizeof(*amount) + amount->limbs.size);

	if (amount->count == 0)
		return sql_null_item(&sql_binary);
	memcpy(bytes, amount, sizeof(*amount));
	if (amount->limbs.size > 0)
		memcpy(bytes + sizeof(*amount), amount->limbs.data, amount->limbs.size);
	return (struct sql_item){ .value.bytes = { bytes, sizeof(*amount) + amount->limbs.size } };
}

/* Of equal numbers the earlier stays, with its decimals. */
static void keep_extreme(const struct sql_fold *fold, struct amount *best, struct spw_decimal rival)
{
	struct spw_decimal kept = number_of(best);

	if (best->count == 0 ||
	    (int64_t)spw_decimal_compare(&rival, &kept) * fold->expr->function->variant > 0)
		set_number(best, rival);
	best->count = 1;
}

static void extreme_add(const struct sql_fold *fold, uint64_t *const *groups,
			const struct sql_vector *args, size_t count)
{
	for (size_t i = 0; i < count; i++)
		keep_extreme(fold, sql_state_in(fold, groups[i]), number_at(args, i));
}

static void extreme_merge(const struct sql_fold *fold, void *state, const void *later)
{
	if (((const struct amount *)later)->count > 0)
		keep_extreme(fold, state, number_of(later));
}

static const struct sql_aggregator adder = { sizeof(struct amount) / 8, true, sum_add, sum_merge,
					     amount_finish };
static const struct sql_aggregator extreme = { sizeof(struct amount) / 8, true, extreme_add,
					       extreme_merge, amount_finish };

/* Aggregates that keep one flagged text. Of equal texts the earlier stays. */

static void keep_text(const struct sql_fold *fold, struct sql_held *held, struct spw_slice text,
		      bool is_literal)
{
	int keeping = fold->expr->function->variant;

	if (held->data != NULL && keeping != LAST &&
	    (keeping == FIRST ||
	     (int64_t)spw_compare(text, spw_bytes(held->data, held->size - 1)) * keeping <= 0))
		return;
	held->size = 0;
	sql_held_append(fold, held, spw_bytes(text.data, text.size + 1));
	held->data[text.size] = (char)is_literal;
}

static void text_add(const struct sql_fold *fold, uint64_t *const *groups,
		     const struct sql_vector *args, size_t count)
{
	for (size_t i = 0; i < count; i++)
		keep_text(fold, sql_state_in(fold, groups[i]), args[0].bytes[i],
			  args[1].integers[i] != 0);
}

static void text_merge(const struct sql_fold *fold, void *state, const void *later)
{
	const struct sql_held *other = later;

	if (other->data != NULL)
		keep_text(fold, state, spw_bytes(other->data, other->size - 1),
			  other->data[other->size - 1]);
}

static struct sql_item text_finish(const struct sql_fold *fold, const void *state)
{
	const struct sql_held *held = state;

	return held->data != NULL ? (struct sql_item){ .value.bytes = { held->data, held->size } }
				  : sql_null_item(&sql_binary);
}

static const struct sql_aggregator text_keeper = { sizeof(struct sql_held) / 8, true, text_add,
						   text_merge, text_finish };

/* From amounts to text. Each function prints at the start of `room`, and returns the end. */

static uint64_t take_amount(struct sql_total *total, struct spw_slice bytes)
{
	struct amount amount;

	memcpy(&amount, spw_take_bytes(&bytes, sizeof(amount)).data, sizeof(amount));
	amount.limbs.data = (char *)bytes.data;
	load(total, &amount);
	return amount.count;
}

static union sql_value text_up_to(struct sql_call *call, const char *room, const char *end)
{
	return sql_of_bytes(sql_take_copy(call->context, spw_bytes(room, (size_t)(end - room))));
}

/* For a number from 0.0001 to 10^15, where printf() would cost more than the rest of the job. */
static char *print_modest(char *out, long double number)
{
	long double scale = 1;
	unsigned decimals = 0;
	uint64_t digits;

	for (; number * scale < 1e14L; decimals++)
		scale *= 10;
	for (int precision = DBL_DIG;; precision++, decimals++) {
		digits = (uint64_t)llrintl(number * scale);
		if (precision == DBL_DECIMAL_DIG || (double)(digits / scale) == (double)number)
			break;
		scale *= 10;
	}
	for (; decimals > 0 && digits % 10 == 0; decimals--)
		digits /= 10;
	return spw_put_scaled(out, digits, decimals);
}

/* With enough digits to identify the nearest double. */
static union sql_value approximate_text(struct sql_call *call, long double number)
{
	long double magnitude = fabsl(number);
	struct sql_text text = { call->context };
	char room[2 * SPW_PADDING] = "-";

	if (magnitude >= 1e-4L && magnitude < 1e15L)
		return text_up_to(call, room, print_modest(room + (number < 0), magnitude));
	sql_text_print(&text, "%s%.*Lg", number < 0 ? "-" : "", DBL_DECIMAL_DIG, magnitude);
	return sql_of_text(&text);
}

static union sql_value exact_text(struct sql_call *call, const union sql_value *args)
{
	char room[SQL_TOTAL_TEXT_BOUND];
	struct sql_total total;

	take_amount(&total, args[0].bytes);
	return text_up_to(call, room, sql_total_print(room, &total));
}

static union sql_value mean_text(struct sql_call *call, const union sql_value *args)
{
	struct sql_total sum;
	uint64_t count = take_amount(&sum, args[0].bytes);

	return approximate_text(call, sql_total_approximate(&sum) / (long double)count);
}

/* Of a sample. No digits are lost: n * sum(x^2) - sum(x)^2 is exact. */
static union sql_value deviation_text(struct sql_call *call, const union sql_value *args)
{
	struct sql_total sum, squares, factor, spread;
	uint64_t count = take_amount(&sum, args[0].bytes);
	long double pairs = (long double)count * ((long double)count - 1);

	if (count < 2)
		return sql_give_null(call);
	take_amount(&squares, args[1].bytes);
	sql_total_set(&factor, (struct spw_decimal){ count, 0 });
	sql_total_multiply(&spread, &factor, &squares);
	sql_total_multiply(&squares, &sum, &sum);
	sql_total_subtract(&spread, &squares);
	return approximate_text(call, sqrtl(sql_total_approximate(&spread) / pairs));
}

/*
 * A number as bytes that sort as numbers do. The key cannot be decoded, so the number follows: its
 * exponent, which orders equal numbers, and its digits.
 */
static union sql_value sortable(struct sql_call *call, const union sql_value *args)
{
	struct spw_decimal number = { args[0].wide, (int)args[1].integer };
	uint64_t folded = (uint64_t)args[1].integer << 1 ^ (uint64_t)(args[1].integer >> 63);
	uint8_t *start = sql_take(call->context,
				  SPW_DECIMAL_KEY_SIZE + SPW_VARINT_BOUND + 2 * SQL_WORD_BOUND);
	int64_t low = (int64_t)number.digits;
	uint8_t *out;

	spw_decimal_key(start, &number);
	out = spw_varint_put(start + SPW_DECIMAL_KEY_SIZE, folded << 2);
	out = sql_word_put(sql_word_put(out, (uint64_t)low),
			   (uint64_t)((number.digits - low) >> 64));
	return sql_of_bytes(spw_bytes(start, (size_t)(out - start)));
}

static struct spw_decimal take_sortable(const uint8_t **at)
{
	struct spw_decimal number;
	size_t head;

	*at = spw_varint_get(*at + SPW_DECIMAL_KEY_SIZE, &head);
	number.exponent = (int)(head >> 3 ^ -(head >> 2 & 1));
	number.digits = (int64_t)sql_word_take(at);
	number.digits += (spw_int128)((spw_uint128)sql_word_take(at) << 64);
	return number;
}

static union sql_value midpoint_text(struct sql_call *call, const union sql_value *args)
{
	const uint8_t *at = args[0].bytes.data;
	struct sql_total sum, half, midpoint;
	char room[SQL_TOTAL_TEXT_BOUND];
	char *end;

	sql_total_set(&sum, take_sortable(&at));
	sql_total_add(&sum, take_sortable(&at));
	sql_total_set(&half, (struct spw_decimal){ 5, -1 });
	sql_total_multiply(&midpoint, &sum, &half);
	end = sql_total_print(room, &midpoint);
	/* Halving added a decimal, which may be needless. */
	if (midpoint.small.exponent < 0 && end[-1] == '0')
		end -= end[-2] == '.' ? 2 : 1;
	return text_up_to(call, room, end);
}

#define OF_NUMBER "any digits, int exponent -> binary"
#define OF_TEXT "binary text, bigint literal -> binary"

const struct sql_function sql_cells[] = {
	{ "$cell_sum", OF_NUMBER, .aggregator = &adder, .variant = PLAIN },
	{ "$cell_squares", OF_NUMBER, .aggregator = &adder, .variant = SQUARED },
	{ "$cell_min", OF_NUMBER, .aggregator = &extreme, .variant = LEAST },
	{ "$cell_max", OF_NUMBER, .aggregator = &extreme, .variant = GREATEST },
	{ "$cell_min_text", OF_TEXT, .aggregator = &text_keeper, .variant = LEAST },
	{ "$cell_max_text", OF_TEXT, .aggregator = &text_keeper, .variant = GREATEST },
	{ "$cell_first", OF_TEXT, .aggregator = &text_keeper, .variant = FIRST },
	{ "$cell_last", OF_TEXT, .aggregator = &text_keeper, .variant = LAST },
	{ "$cell_sortable", OF_NUMBER, NULL, sortable },
	{ "$cell_exact", "binary amount -> string", NULL, exact_text },
	{ "$cell_mean", "binary sum -> string", NULL, mean_text },
	{ "$cell_deviation", "binary sum, binary squares -> string", NULL, deviation_text },
	{ "$cell_midpoint", "binary two -> string", NULL, midpoint_text },
	{ NULL },
};
