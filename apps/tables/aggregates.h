/*
 * apps/tables/aggregates.h - what each aggregate keeps of the cells that it has seen.
 *
 * A state is bytes: the number of cells that were not empty and then, unless that is 0,
 * what the kind needs. Merging is exactly associative, so results do not depend on where
 * the engine combines. The median and the distinct count need the cells themselves;
 * their states only count them.
 */
#ifndef SPILLWAY_TABLES_AGGREGATES_H
#define SPILLWAY_TABLES_AGGREGATES_H

#include "apps/tables/total.h"

enum aggregate {
	/* Of numbers */
	AGGREGATE_SUM,
	AGGREGATE_MEAN,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_STDEV,
	AGGREGATE_MEDIAN,
	/* Of any text */
	AGGREGATE_DISTINCT,
	AGGREGATE_COUNT,
	AGGREGATE_FIRST,
	AGGREGATE_LAST,
	AGGREGATE_MIN_TEXT,
	AGGREGATE_MAX_TEXT,
	/* Of no column, and with no state */
	AGGREGATE_ROWS,
};

static inline bool takes_numbers(enum aggregate kind)
{
	return kind <= AGGREGATE_MEDIAN;
}

/* The state of a single cell is that cell's number. */
static inline bool keeps_one_number(enum aggregate kind)
{
	return kind <= AGGREGATE_MAX;
}

static inline bool needs_cells(enum aggregate kind)
{
	return kind == AGGREGATE_MEDIAN || kind == AGGREGATE_DISTINCT;
}

static inline bool keeps_totals(enum aggregate kind)
{
	return kind <= AGGREGATE_MEAN || kind == AGGREGATE_STDEV;
}

static inline bool keeps_text(enum aggregate kind)
{
	return kind >= AGGREGATE_FIRST && kind <= AGGREGATE_MAX_TEXT;
}

enum { VARINT_BOUND = 10 };

/* The most that a state takes, besides the text of a cell. */
static inline size_t state_bound(enum aggregate kind)
{
	return VARINT_BOUND + (keeps_totals(kind) ? 2 * PACKED_TOTAL_BOUND : PACKED_DECIMAL_BOUND);
}

struct cell_value {
	struct spw_slice text;
	struct spw_decimal number; /* for the kinds that take numbers */
	bool literal;              /* as in spw_row */
};

/* The general cases of state_of_cell() and state_merge(), for what is not worth inlining. */
unsigned char *state_of_any_cell(unsigned char *out, enum aggregate kind,
				 const struct cell_value *cell);
unsigned char *state_merge_any(unsigned char *out, enum aggregate kind, struct spw_slice *earlier,
			       struct spw_slice *later);

/* Returns the end of the state that it writes. */
static inline unsigned char *state_of_cell(unsigned char *out, enum aggregate kind,
					   const struct cell_value *cell)
{
	if (!keeps_one_number(kind) || cell->text.size == 0)
		return state_of_any_cell(out, kind, cell);
	return pack_decimal(put_varint(out, 1), cell->number);
}

/* take_varint() without its check of each byte. The caller checks the bounds once, at its end. */
static inline uint64_t next_varint(const unsigned char **at)
{
	uint64_t byte = *(*at)++;
	uint64_t number = byte & 0x7f;

	for (unsigned shift = 7; byte >= 0x80; shift += 7) {
		byte = *(*at)++;
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

/*
 * Takes a state off `earlier` and one off `later`, writes their merger, and returns its end.
 * Most numbers fit a word and have the same decimals, and those are merged here.
 */
static inline unsigned char *state_merge(unsigned char *out, enum aggregate kind,
					 struct spw_slice *earlier, struct spw_slice *later)
{
	const unsigned char *a = earlier->data;
	const unsigned char *b = later->data;
	uint64_t a_cells = next_varint(&a);
	uint64_t b_cells = next_varint(&b);
	uint64_t head;
	int64_t first;
	int64_t second;
	int64_t merged;

	if (!keeps_one_number(kind) || a_cells == 0 || b_cells == 0 ||
	    (head = next_varint(&a)) != next_varint(&b) ||
	    head & (PACKED_HAS_LIMBS | PACKED_IS_LONG))
		return state_merge_any(out, kind, earlier, later);
	first = unfold_sign(next_varint(&a));
	second = unfold_sign(next_varint(&b));
	if (kind > AGGREGATE_MEAN)
		merged = (second < first) == (kind == AGGREGATE_MIN) ? second : first;
	else if (__builtin_add_overflow(first, second, &merged))
		return state_merge_any(out, kind, earlier, later);
	take_bytes(earlier, (size_t)(a - (const unsigned char *)earlier->data));
	take_bytes(later, (size_t)(b - (const unsigned char *)later->data));
	return put_varint(put_varint(put_varint(out, a_cells + b_cells), head), fold_sign(merged));
}

/* An aggregate's result. A number is written to `room`, with a point. */
struct answer {
	uint64_t cells; /* that were not empty */
	struct spw_slice text;
	bool is_number;
	bool literal;
	char room[TOTAL_TEXT_BOUND + 1];
};

/* Takes a state off `states`. The kinds that need cells get only the count, and no text. */
void state_finish(struct answer *answer, enum aggregate kind, struct spw_slice *states);

void answer_count(struct answer *answer, uint64_t count);
void answer_midpoint(struct answer *answer, struct spw_decimal low, struct spw_decimal high);

#endif
