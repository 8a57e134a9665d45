#include "formats/parquet/packing.h"

#include <assert.h>

#define GROUP ((size_t)8)
#define LEAST_RUN 24 /* a shorter one saves too little to be worth ending the packed groups for */
#define BLOCK ((size_t)256)
#define MINIBLOCK ((size_t)32)
#define GREATEST_BLOCK (1 << 24)

static bool take_varint(struct spw_slice *bytes, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < 64 && bytes->size > 0; shift += 7) {
		uint64_t byte = *(const uint8_t *)spw_take_bytes(bytes, 1).data;

		*number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* For a width of at most 57. */
SPW_INLINE uint64_t unpack(const uint8_t *bits, uint64_t bit, unsigned width)
{
	return spw_load64(bits + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1);
}

/* `count` is a multiple of eight. It stores whole words, and so may write past the end. */
SPW_INLINE uint8_t *pack(uint8_t *out, const uint32_t *values, size_t count, unsigned width)
{
	uint64_t pending = 0;
	unsigned bits = 0;

	if (width <= 14) {
		for (size_t i = 0; i < count; i += 4) {
			uint64_t low = values[i] | values[i + 1] << width;
			uint64_t high = values[i + 2] | values[i + 3] << width;

			pending |= (low | high << 2 * width) << bits;
			bits += 4 * width;
			memcpy(out, &pending, sizeof(pending));
			out += bits / 8;
			pending >>= bits & ~7U;
			bits %= 8;
		}
		return out;
	}
	for (size_t i = 0; i < count; i++) {
		pending |= (uint64_t)values[i] << bits;
		bits += width;
		memcpy(out, &pending, sizeof(pending));
		out += bits / 8;
		pending >>= bits & ~7U;
		bits %= 8;
	}
	return out;
}

/* The hybrid */

static bool begin_run(struct spw_hybrid *hybrid)
{
	size_t value_size = (hybrid->width + 7U) / 8;
	uint64_t head;
	size_t size;

	if (!take_varint(&hybrid->rest, &head) || head > UINT32_MAX)
		return false;
	if (head & 1) {
		/* Some writers leave out the bytes of the last group that hold no value. */
		size = spw_min(head / 2 * hybrid->width, hybrid->rest.size);
		hybrid->left = hybrid->width > 0 ? size * 8 / hybrid->width : head / 2 * GROUP;
		hybrid->bits = spw_take_bytes(&hybrid->rest, size).data;
		hybrid->bit = 0;
		return true;
	}
	if (hybrid->rest.size < value_size)
		return false;
	hybrid->value = (uint32_t)unpack(spw_take_bytes(&hybrid->rest, value_size).data, 0,
					 8 * (unsigned)value_size);
	hybrid->left = head / 2;
	hybrid->bits = NULL;
	return hybrid->value == (hybrid->value & ((UINT64_C(1) << hybrid->width) - 1));
}

/* Gives how many of the wanted values the current run has, which is 0 only for a failure. */
static size_t find_run(struct spw_hybrid *hybrid, size_t wanted)
{
	while (hybrid->left == 0) {
		if (!begin_run(hybrid))
			return 0;
	}
	return spw_min(wanted, hybrid->left);
}

SPW_HOT static void unpack_words(const struct spw_hybrid *hybrid, uint32_t *values, size_t count)
{
	const uint8_t *bits = hybrid->bits;
	unsigned width = hybrid->width;
	uint64_t bit = hybrid->bit;

	for (size_t i = 0; i < count; i++, bit += width)
		values[i] = (uint32_t)unpack(bits, bit, width);
}

/*
 * Some writers never pack, and so give a column of few values as countless runs of two bytes.
 * Returns how many values it has taken from such runs.
 */
SPW_HOT static size_t take_short_runs(struct spw_hybrid *hybrid, uint32_t *values, size_t count)
{
	const uint8_t *run = hybrid->rest.data;
	const uint8_t *end = run + hybrid->rest.size - hybrid->rest.size % 2;
	unsigned width = hybrid->width;
	size_t taken = 0;

	for (; run < end && taken + GROUP <= count; run += 2) {
		unsigned head = run[0];
		uint32_t value = run[1];

		if ((head & ~(2 * GROUP - 2)) != 0 || value >> width != 0)
			break;
		for (size_t i = 0; i < GROUP; i++)
			values[taken + i] = value;
		taken += head / 2;
	}
	spw_take_bytes(&hybrid->rest, (size_t)(run - (const uint8_t *)hybrid->rest.data));
	return taken;
}

bool spw_hybrid_read(struct spw_hybrid *hybrid, uint32_t *values, size_t count)
{
	for (size_t step; count > 0; values += step, count -= step) {
		uint32_t value;

		if (hybrid->left == 0 && hybrid->width > 0 && hybrid->width <= 8 &&
		    (step = take_short_runs(hybrid, values, count)) > 0)
			continue;
		step = find_run(hybrid, count);
		if (step == 0)
			return false;
		value = hybrid->value;
		if (hybrid->bits != NULL)
			unpack_words(hybrid, values, step);
		for (size_t i = 0; hybrid->bits == NULL && i < step; i++)
			values[i] = value;
		hybrid->bit += step * hybrid->width;
		hybrid->left -= step;
	}
	return true;
}

static void unpack_bytes(const struct spw_hybrid *hybrid, uint8_t *values, size_t count)
{
	const uint8_t *bits = hybrid->bits;
	unsigned width = hybrid->width;
	uint64_t bit = hybrid->bit;

	if (!hybrid->is_reversed) {
		for (size_t i = 0; i < count; i++, bit += width)
			values[i] = (uint8_t)unpack(bits, bit, width);
		return;
	}
	for (size_t i = 0; i < count; i++, bit += width) {
		unsigned pair = (unsigned)bits[bit / 8] << 8 | bits[bit / 8 + 1];

		values[i] = (uint8_t)(pair >> (16 - bit % 8 - width) & ((1U << width) - 1));
	}
}

bool spw_hybrid_read_bytes(struct spw_hybrid *hybrid, uint8_t *values, size_t count)
{
	assert(hybrid->width <= 8);
	for (size_t step; count > 0; values += step, count -= step) {
		step = find_run(hybrid, count);
		if (step == 0)
			return false;
		if (hybrid->bits != NULL)
			unpack_bytes(hybrid, values, step);
		else
			memset(values, (int)hybrid->value, step);
		hybrid->bit += step * hybrid->width;
		hybrid->left -= step;
	}
	return true;
}

SPW_INLINE size_t run_at(const uint32_t *values, size_t at, size_t count)
{
	size_t end = at + 1;

	/* One test of the far end rules out most places. */
	if (at + LEAST_RUN > count ||
	    ((values[at] ^ values[at + LEAST_RUN - 1]) | (values[at] ^ values[at + 1]) |
	     (values[at] ^ values[at + 11])) != 0)
		return 0;
	while (end < count && values[end] == values[at])
		end++;
	return end - at >= LEAST_RUN ? end - at : 0;
}

SPW_HOT static uint8_t *put_hybrid(uint8_t *out, const uint32_t *values, size_t count,
				   unsigned width)
{
	for (size_t at = 0; at < count;) {
		size_t start = at;
		size_t run = 0;

		while (at < count && (run = run_at(values, at, count)) == 0)
			at += GROUP;
		if (at > start) {
			out = spw_varint_put(out, (at - start) / GROUP * 2 + 1);
			out = pack(out, values + start, at - start, width);
		}
		if (run > 0) {
			out = spw_varint_put(out, 2 * run);
			spw_store32(out, values[at]);
			out += (width + 7) / 8;
			at += run;
		}
	}
	return out;
}

uint8_t *spw_hybrid_put(uint8_t *out, const uint32_t *values, size_t count, unsigned width)
{
	return put_hybrid(out, values, count, width);
}

/* Deltas */

bool spw_delta_open(struct spw_delta *delta, struct spw_slice bytes)
{
	uint64_t block, miniblocks;

	*delta = (struct spw_delta){ .rest = bytes };
	if (!take_varint(&delta->rest, &block) || !take_varint(&delta->rest, &miniblocks) ||
	    !take_varint(&delta->rest, &delta->left) || !take_varint(&delta->rest, &delta->last))
		return false;
	if (block > GREATEST_BLOCK || miniblocks == 0 || miniblocks > block ||
	    block % (miniblocks * GROUP) != 0)
		return false;
	delta->last = (uint64_t)spw_unzigzag(delta->last);
	delta->miniblocks = (uint32_t)miniblocks;
	delta->miniblock_size = (uint32_t)(block / miniblocks);
	delta->taken = delta->miniblock_size;
	return true;
}

static bool begin_miniblock(struct spw_delta *delta)
{
	size_t size;

	if (delta->miniblocks_left == 0) {
		if (!take_varint(&delta->rest, &delta->least) ||
		    delta->rest.size < delta->miniblocks)
			return false;
		delta->least = (uint64_t)spw_unzigzag(delta->least);
		delta->widths = spw_take_bytes(&delta->rest, delta->miniblocks).data;
		delta->miniblocks_left = delta->miniblocks;
	}
	delta->miniblocks_left--;
	delta->width = *delta->widths++;
	delta->taken = 0;
	/* The last one should be filled up, but is not by all writers. */
	size = spw_min((size_t)delta->miniblock_size / 8 * delta->width, delta->rest.size);
	delta->bits = spw_take_bytes(&delta->rest, size).data;
	return delta->width <= 64 &&
	       8 * size >= spw_min(delta->left, delta->miniblock_size) * delta->width;
}

SPW_HOT static void add_up(struct spw_delta *delta, uint64_t *values, size_t count)
{
	const uint8_t *bits = delta->bits;
	unsigned width = delta->width;
	uint64_t bit = (uint64_t)delta->taken * width;
	uint64_t least = delta->least;
	uint64_t last = delta->last;

	for (size_t i = 0; i < count; i++, bit += width) {
		if (SPW_LIKELY(width <= 32))
			last += least + unpack(bits, bit, width);
		else
			last += least + unpack(bits, bit, 32) +
				(unpack(bits, bit + 32, width - 32) << 32);
		values[i] = last;
	}
	delta->last = last;
}

bool spw_delta_read(struct spw_delta *delta, uint64_t *values, size_t count)
{
	if (count > delta->left)
		return false;
	for (size_t step; count > 0; values += step, count -= step, delta->left -= step) {
		if (!delta->has_begun) {
			delta->has_begun = true;
			*values = delta->last;
			step = 1;
			continue;
		}
		if (delta->taken == delta->miniblock_size && !begin_miniblock(delta))
			return false;
		step = spw_min(count, delta->miniblock_size - delta->taken);
		add_up(delta, values, step);
		delta->taken += step;
	}
	return true;
}

bool spw_delta_end(struct spw_delta delta, struct spw_slice *rest)
{
	assert(!delta.has_begun);
	for (delta.left -= delta.left > 0; delta.left > 0;
	     delta.left -= spw_min(delta.left, delta.miniblock_size)) {
		if (!begin_miniblock(&delta))
			return false;
	}
	*rest = delta.rest;
	return true;
}

/*
 * Writes the differences between neighbours. They fit in 32 bits, so only the low 32 bits of each
 * value are read.
 */
SPW_HOT static uint8_t *put_block(uint8_t *out, const uint8_t *values, size_t count, size_t width)
{
	uint32_t differences[BLOCK];
	int32_t least = INT32_MAX;
	uint8_t *widths;

	for (size_t i = 0; i < count; i++)
		differences[i] =
			spw_load32(values + (i + 1) * width) - spw_load32(values + i * width);
	for (size_t i = count; i < BLOCK; i++)
		differences[i] = differences[0];
	for (size_t i = 0; i < BLOCK; i++)
		least = (int32_t)differences[i] < least ? (int32_t)differences[i] : least;
	for (size_t i = 0; i < BLOCK; i++)
		differences[i] -= (uint32_t)least;
	widths = spw_varint_put(out, spw_zigzag(least));
	memset(widths, 0, BLOCK / MINIBLOCK);
	out = widths + BLOCK / MINIBLOCK;
	for (const uint32_t *start = differences; start < differences + count; start += MINIBLOCK) {
		uint32_t all = 0;

		for (size_t i = 0; i < MINIBLOCK; i++)
			all |= start[i];
		*widths = (uint8_t)spw_bit_width(all);
		out = pack(out, start, MINIBLOCK, *widths++);
	}
	return out;
}

uint8_t *spw_delta_put(uint8_t *out, const uint8_t *values, size_t count, size_t width)
{
	out = spw_varint_put(spw_varint_put(spw_varint_put(out, BLOCK), BLOCK / MINIBLOCK), count);
	out = spw_varint_put(out,
			     spw_zigzag(spw_load_int(spw_bytes(values, count > 0 ? width : 0))));
	for (size_t done = 0; done + 1 < count; done += BLOCK)
		out = put_block(out, values + done * width, spw_min(count - 1 - done, BLOCK),
				width);
	return out;
}
