#include "apps/tables/aggregates.h"

#include "apps/common/digits.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A cell's text is its size, doubled and plus one for a literal, and then its bytes. */
static struct spw_slice take_text(struct spw_slice *state, bool *literal)
{
	uint64_t head = take_varint(state);

	*literal = head & 1;
	return spw_bytes(take_bytes(state, head >> 1), head >> 1);
}

static unsigned char *put_text(unsigned char *out, struct spw_slice text, bool literal)
{
	return mempcpy(put_varint(out, text.size << 1 | literal), text.data, text.size);
}

static unsigned char *put_square(unsigned char *out, struct spw_decimal number)
{
	struct total root;
	struct total square;

	total_set(&root, number);
	total_multiply(&square, &root, &root);
	return total_pack(out, &square);
}

unsigned char *state_of_any_cell(unsigned char *out, enum aggregate kind,
				 const struct cell_value *cell)
{
	*out++ = cell->text.size > 0;
	if (cell->text.size == 0)
		return out;
	if (keeps_text(kind))
		return put_text(out, cell->text, cell->literal);
	if (kind <= AGGREGATE_STDEV)
		out = pack_decimal(out, cell->number);
	return kind == AGGREGATE_STDEV ? put_square(out, cell->number) : out;
}

/* Each merge_ function takes a state, less its count, off `first` and any `second`. */

static inline unsigned char *merge_totals(unsigned char *out, struct spw_slice *first,
					  struct spw_slice *second)
{
	struct total total;

	total_take(&total, first, true);
	if (second)
		total_take(&total, second, false);
	return total_pack(out, &total);
}

/* Of equal numbers the earlier stays, with its decimals. */
static unsigned char *merge_extremes(unsigned char *out, enum aggregate kind,
				     struct spw_slice *first, struct spw_slice *second)
{
	struct spw_decimal best = take_decimal(first);
	struct spw_decimal rival = second ? take_decimal(second) : best;
	int order = spw_decimal_compare(&rival, &best);

	return pack_decimal(out, (kind == AGGREGATE_MIN ? order < 0 : order > 0) ? rival : best);
}

static bool precedes(struct spw_slice a, struct spw_slice b)
{
	int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);

	return order != 0 ? order < 0 : a.size < b.size;
}

static unsigned char *merge_texts(unsigned char *out, enum aggregate kind, struct spw_slice *first,
				  struct spw_slice *second)
{
	struct spw_slice texts[2];
	bool literals[2];
	size_t chosen = second && kind == AGGREGATE_LAST;

	texts[0] = take_text(first, &literals[0]);
	if (second)
		texts[1] = take_text(second, &literals[1]);
	if (second && kind == AGGREGATE_MIN_TEXT)
		chosen = precedes(texts[1], texts[0]);
	else if (second && kind == AGGREGATE_MAX_TEXT)
		chosen = precedes(texts[0], texts[1]);
	return put_text(out, texts[chosen], literals[chosen]);
}

unsigned char *state_merge_any(unsigned char *out, enum aggregate kind, struct spw_slice *earlier,
			       struct spw_slice *later)
{
	uint64_t earlier_cells = take_varint(earlier);
	uint64_t later_cells = take_varint(later);
	struct spw_slice *first = earlier_cells > 0 ? earlier : later;
	struct spw_slice *second = earlier_cells > 0 && later_cells > 0 ? later : NULL;

	out = put_varint(out, earlier_cells + later_cells);
	if (earlier_cells + later_cells == 0)
		return out;
	if (keeps_totals(kind)) {
		out = merge_totals(out, first, second);
		return kind == AGGREGATE_STDEV ? merge_totals(out, first, second) : out;
	}
	if (kind <= AGGREGATE_MAX)
		return merge_extremes(out, kind, first, second);
	return keeps_text(kind) ? merge_texts(out, kind, first, second) : out;
}

/* Results */

static void end_number(struct answer *answer, const char *end)
{
	answer->text = spw_bytes(answer->room, (size_t)(end - answer->room));
	answer->is_number = true;
	answer->literal = true;
}

void answer_count(struct answer *answer, uint64_t count)
{
	end_number(answer, (char *)put_decimal((unsigned char *)answer->room, count, 0));
}

void answer_midpoint(struct answer *answer, struct spw_decimal low, struct spw_decimal high)
{
	struct total sum;
	struct total half;
	struct total midpoint;
	char *end;

	total_set(&sum, low);
	total_add(&sum, high);
	total_set(&half, (struct spw_decimal){ 5, -1 });
	total_multiply(&midpoint, &sum, &half);
	end = total_print(answer->room, &midpoint);
	/* Halving added a decimal, which may be needless. */
	if (midpoint.small.exponent < 0 && end[-1] == '0')
		end -= end[-2] == '.' ? 2 : 1;
	end_number(answer, end);
}

/* For a number from 0.0001 to 10^15, where printf() would cost more than the rest of the job. */
static char *print_modest(char *out, long double number)
{
	long double scale = 1;
	size_t decimals = 0;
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
	return (char *)put_decimal((unsigned char *)out, digits, decimals);
}

/* Writes the number with enough digits to identify the nearest double. */
static void answer_approximately(struct answer *answer, long double number)
{
	long double magnitude = fabsl(number);
	char *out = answer->room;

	if (number < 0)
		*out++ = '-';
	if (magnitude >= 1e-4L && magnitude < 1e15L)
		out = print_modest(out, magnitude);
	else
		out += snprintf(out, sizeof(answer->room) - 1, "%.*Lg", DBL_DECIMAL_DIG, magnitude);
	end_number(answer, out);
}

/* A sample's standard deviation. No digits are lost: n * sum(x^2) - sum(x)^2 is exact. */
static void answer_deviation(struct answer *answer, struct total *sum, struct spw_slice *state)
{
	long double cells = (long double)answer->cells;
	struct total squares;
	struct total count;
	struct total spread;

	total_take(&squares, state, true);
	if (answer->cells < 2)
		return;
	total_set(&count, (struct spw_decimal){ answer->cells, 0 });
	total_multiply(&spread, &count, &squares);
	total_multiply(&squares, sum, sum);
	total_subtract(&spread, &squares);
	answer_approximately(answer, sqrtl(total_approximate(&spread) / (cells * (cells - 1))));
}

void state_finish(struct answer *answer, enum aggregate kind, struct spw_slice *states)
{
	struct total total;

	answer->cells = take_varint(states);
	end_number(answer, answer->room);
	if (kind == AGGREGATE_COUNT)
		answer_count(answer, answer->cells);
	if (answer->cells == 0 || kind == AGGREGATE_COUNT || needs_cells(kind))
		return;
	if (keeps_text(kind)) {
		answer->text = take_text(states, &answer->literal);
		answer->is_number = false;
		return;
	}
	total_take(&total, states, true);
	if (kind == AGGREGATE_MEAN)
		answer_approximately(answer,
				     total_approximate(&total) / (long double)answer->cells);
	else if (kind == AGGREGATE_STDEV)
		answer_deviation(answer, &total, states);
	else
		end_number(answer, total_print(answer->room, &total));
}
