#include "engine/query/operators/join_table.h"

#include "engine/task/run_readers.h"

#define HASHED_POSITIONS_PER_KEY 16
#define LEAST_POSITIONS_PER_KEY 4
/* While its bitmap is small, a table takes many more, and so lets few other keys through. */
#define GENEROUS_POSITIONS_PER_KEY 256
#define GENEROUS_POSITIONS (UINT64_C(1) << 18)
/* Keys are dense if they lie this close on average, or if their whole range is this small. */
#define WIDEST_GAP 1024
#define ALWAYS_DENSE (UINT64_C(1) << 21)

/* The start of a table. The bitmap follows it, then the starts, and then the rows. */
struct header {
	uint64_t starts, rows; /* offsets */
	uint64_t stride;
};

/* One more position stands for all keys outside a dense range, and is never in use. */
static size_t word_count(struct sql_spread spread)
{
	return spread.positions / 32 + 1;
}

size_t sql_join_table_size(struct sql_spread spread, struct sql_measure measure)
{
	size_t each = sizeof(uint32_t) + (spread.is_dense ? 0 : sizeof(int64_t));

	return word_count(spread) * sizeof(struct sql_bitmap_word) +
	       (spread.has_rows ? (size_t)measure.bytes + (size_t)measure.count * each : 0);
}

struct sql_spread sql_spread_for(struct sql_measure measure, bool has_rows, size_t room)
{
	uint64_t span =
		measure.count > 0 ? (uint64_t)measure.greatest - (uint64_t)measure.least : 0;
	uint64_t count = (uint64_t)measure.count;
	struct sql_spread spread = { measure.least, span + 1, true, has_rows };

	if (span < spw_max(ALWAYS_DENSE, count * WIDEST_GAP) && span / 4 <= room / 2 &&
	    (sql_join_table_size(spread, measure) <= room ||
	     span < count * HASHED_POSITIONS_PER_KEY))
		return spread;
	spread = (struct sql_spread){ 0, count * HASHED_POSITIONS_PER_KEY + 1, false, has_rows };
	spread.positions = spw_max(spread.positions,
				   spw_min(count * GENEROUS_POSITIONS_PER_KEY, GENEROUS_POSITIONS));
	while (sql_join_table_size(spread, measure) > room &&
	       spread.positions > 2 * count * LEAST_POSITIONS_PER_KEY)
		spread.positions /= 2;
	return spread;
}

SPW_INLINE uint64_t position_of(struct sql_spread spread, int64_t key, bool is_dense)
{
	if (is_dense)
		return spw_min((uint64_t)key - (uint64_t)spread.least, spread.positions);
	return (uint64_t)((__uint128_t)((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15)) *
				  spread.positions >>
			  64);
}

SPW_INLINE uint32_t rank_of(struct sql_bitmap_word word, uint64_t position)
{
	return word.rank +
	       (uint32_t)__builtin_popcount(word.bits & ((UINT32_C(1) << position % 32) - 1));
}

/* Building takes up to three passes over the packets, and no memory but the table's. */

enum pass { MARK, WEIGH, PLACE };

struct building {
	struct sql_spread spread;
	struct spw_buffer *bytes;
	struct header header;
	uint64_t count, size;
	uint64_t least_row, greatest_row;
};

SPW_INLINE void take_row(struct building *building, enum pass pass, int64_t key,
			 struct spw_slice value)
{
	uint8_t *table = building->bytes->data;
	struct sql_bitmap_word *words = (struct sql_bitmap_word *)(table + sizeof(struct header));
	uint32_t *starts = (uint32_t *)(table + building->header.starts);
	uint64_t position = position_of(building->spread, key, building->spread.is_dense);
	size_t key_size = building->spread.is_dense ? 0 : sizeof(key);
	size_t size = key_size + value.size;
	uint32_t rank;
	uint8_t *row;

	assert(position < building->spread.positions);
	if (pass == MARK) {
		words[position / 32].bits |= UINT32_C(1) << position % 32;
		building->count++;
		building->size += size;
		building->least_row = spw_min(building->least_row, size);
		building->greatest_row = spw_max(building->greatest_row, size);
		return;
	}
	rank = rank_of(words[position / 32], position);
	/*
	 * WEIGH counts the bytes of rank r in starts[r + 2]. Summed up, starts[r + 1] is where r
	 * begins. PLACE advances that to where r ends, which is where r + 1 begins.
	 */
	row = table + building->header.rows +
	      (building->header.stride > 0 ? rank * size : starts[rank + 1]);
	if (building->header.stride == 0)
		starts[rank + 1 + (pass == WEIGH)] += (uint32_t)size;
	if (pass == PLACE && key_size > 0)
		memcpy(row, &key, sizeof(key));
	if (pass == PLACE)
		memcpy(row + key_size, value.data, value.size);
}

SPW_HOT static void take_packet(struct building *building, enum pass pass, struct spw_slice packet)
{
	/* The compiler can keep a copy in registers, since no store to the table can change it. */
	struct building own = *building;

	for (struct sql_packet_place at = sql_packet_start(packet); sql_packet_next(&at);) {
		if (!at.is_null)
			take_row(&own, pass, at.key, at.row);
	}
	*building = own;
}

static int run_pass(struct spw_env *env, struct building *building, struct spw_run run,
		    enum pass pass)
{
	struct spw_reader *reader = spw_stored_reader_new(env, run, 0, spw_run_totals(run).weight);
	struct spw_record *records;
	size_t count;
	int rc;

	if (reader == NULL)
		return (int)env->error.code;
	while ((rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		for (size_t i = 0; i < count; i++)
			take_packet(building, pass, records[i].value);
	}
	spw_reader_free(reader);
	return rc < 0 ? rc : SPW_OK;
}

static int grow_by_zeros(struct spw_env *env, struct spw_buffer *bytes, size_t zeros, size_t more)
{
	int rc = spw_buffer_reserve(env, bytes, bytes->size + zeros + more);

	if (rc < 0)
		return rc;
	memset(bytes->data + bytes->size, 0, zeros);
	bytes->size += zeros + more;
	return SPW_OK;
}

SPW_HOT static uint32_t count_bits(struct sql_bitmap_word *words, size_t count)
{
	uint32_t rank = 0;

	for (size_t i = 0; i < count; i++) {
		words[i].rank = rank;
		rank += (uint32_t)__builtin_popcount(words[i].bits);
	}
	return rank;
}

static int add_rows(struct spw_env *env, struct building *building, struct spw_run run)
{
	struct spw_buffer *bytes = building->bytes;
	size_t ranks = count_bits((struct sql_bitmap_word *)(bytes->data + sizeof(struct header)),
				  word_count(building->spread));
	bool is_regular = ranks == building->count && building->least_row == building->greatest_row;
	size_t starts_size = is_regular ? 0 : (ranks + 2) * sizeof(uint32_t);
	int rc;

	assert(building->size <= UINT32_MAX);
	building->header = (struct header){ bytes->size, bytes->size + starts_size,
					    is_regular ? building->least_row : 0 };
	rc = grow_by_zeros(env, bytes, starts_size, building->size);
	if (rc == SPW_OK && !is_regular)
		rc = run_pass(env, building, run, WEIGH);
	for (size_t i = 2; rc == SPW_OK && !is_regular && i < ranks + 2; i++) {
		uint32_t *starts = (uint32_t *)(bytes->data + building->header.starts);

		starts[i] += starts[i - 1];
	}
	return rc < 0 ? rc : run_pass(env, building, run, PLACE);
}

int sql_join_table_build(struct spw_env *env, const void *argument, struct spw_run records,
			 struct spw_buffer *bytes)
{
	struct building building = { *(const struct sql_spread *)argument, bytes,
				     .least_row = UINT64_MAX };
	int rc = grow_by_zeros(env, bytes,
			       sizeof(struct header) +
				       word_count(building.spread) * sizeof(struct sql_bitmap_word),
			       0);

	if (rc == SPW_OK)
		rc = run_pass(env, &building, records, MARK);
	if (rc == SPW_OK && building.spread.has_rows)
		rc = add_rows(env, &building, records);
	if (rc == SPW_OK)
		memcpy(bytes->data, &building.header, sizeof(building.header));
	return rc;
}

struct sql_join_table sql_join_table_at(struct sql_spread spread, const void *bytes)
{
	const struct header *header = bytes;
	const uint8_t *start = bytes;

	return (struct sql_join_table){ spread, (const void *)(header + 1),
					header->stride == 0 ? (const void *)(start + header->starts)
							    : NULL,
					header->stride, start + header->rows };
}

SPW_INLINE size_t find(const struct sql_join_table *table, const int64_t *keys, size_t count,
		       uint32_t *rows, uint32_t *ranks, bool is_dense)
{
	const struct sql_bitmap_word *words = table->words;
	struct sql_spread spread = table->spread;
	size_t found = 0;

	for (uint32_t row = 0; row < count; row++) {
		uint64_t position = position_of(spread, keys[row], is_dense);

		rows[found] = row;
		found += words[position / 32].bits >> position % 32 & 1;
	}
	for (size_t i = 0; ranks != NULL && i < found; i++) {
		uint64_t position = position_of(spread, keys[rows[i]], is_dense);

		ranks[i] = rank_of(words[position / 32], position);
		__builtin_prefetch(table->starts != NULL ? (const void *)&table->starts[ranks[i]]
							 : sql_join_table_rows(table, ranks[i]));
	}
	return found;
}

SPW_HOT static size_t find_any(const struct sql_join_table *table, const int64_t *keys,
			       size_t count, uint32_t *rows, uint32_t *ranks)
{
	return table->spread.is_dense ? find(table, keys, count, rows, ranks, true)
				      : find(table, keys, count, rows, ranks, false);
}

size_t sql_join_table_find(const struct sql_join_table *table, const int64_t *keys,
			   const uint8_t *nulls, size_t count, uint32_t *rows, uint32_t *ranks)
{
	size_t found = find_any(table, keys, count, rows, ranks);
	size_t kept = 0;

	for (size_t i = 0; nulls != NULL && i < found; i++) {
		if (ranks != NULL)
			ranks[kept] = ranks[i];
		rows[kept] = rows[i];
		kept += !nulls[rows[kept]];
	}
	return nulls != NULL ? kept : found;
}
