#include "formats/parquet/statistics.h"

#include "formats/columns/numbers.h"

#include <math.h>

enum { LEAST, GREATEST };

static void set_bound(struct spw_statistics *statistics, size_t which, struct spw_slice value)
{
	statistics->sizes[which] = (uint8_t)spw_min(value.size, SPW_LONGEST_BOUND + 1);
	memmove(statistics->bounds[which], value.data, statistics->sizes[which]);
}

/* `flip` is the sign bit for unsigned numbers, which then compare as signed ones. */
SPW_INLINE void add_integers(struct spw_statistics *statistics, const uint8_t *values, size_t count,
			     size_t width, int64_t flip)
{
	int64_t bounds[2];

	for (size_t which = LEAST; which <= GREATEST; which++)
		bounds[which] =
			flip ^ spw_load_int(spw_bytes(
				       statistics->has_values ? statistics->bounds[which] : values,
				       width));
	for (size_t i = 0; i < count; i++) {
		int64_t number = flip ^ spw_load_int(spw_bytes(values + i * width, width));

		bounds[LEAST] = number < bounds[LEAST] ? number : bounds[LEAST];
		bounds[GREATEST] = number > bounds[GREATEST] ? number : bounds[GREATEST];
	}
	for (size_t which = LEAST; which <= GREATEST; which++)
		set_bound(statistics, which, spw_bytes(&(int64_t){ bounds[which] ^ flip }, width));
}

/* The specification asks for -0 as a least zero and +0 as a greatest, as readers take them for
 * equal. */
static void add_floating(struct spw_statistics *statistics, const struct spw_type *type,
			 const uint8_t *values, size_t count)
{
	double bounds[2];

	for (size_t which = LEAST; which <= GREATEST; which++) {
		if (!statistics->has_values)
			set_bound(statistics, which, spw_bytes(values, type->width));
		bounds[which] = spw_floating_load(type, statistics->bounds[which]);
	}
	for (; count > 0; count--, values += type->width) {
		double number = spw_floating_load(type, values);
		size_t which = number < bounds[LEAST] ? LEAST : GREATEST;

		statistics->is_unordered |= isnan(number);
		if (number < bounds[LEAST] || number > bounds[GREATEST]) {
			bounds[which] = number;
			set_bound(statistics, which, spw_bytes(values, type->width));
		}
	}
	for (size_t which = LEAST; which <= GREATEST; which++) {
		if (bounds[which] == 0)
			statistics->bounds[which][type->width - 1] = which == LEAST ? 0x80 : 0;
	}
}

/* `flip` is the sign bit of the first byte for decimals, and otherwise 0. */
SPW_INLINE int compare_bytes(struct spw_slice value, const struct spw_statistics *statistics,
			     size_t which, uint8_t flip)
{
	const uint8_t *bound = statistics->bounds[which];
	int order = (*(const uint8_t *)value.data ^ flip) - (*bound ^ flip);

	if (order != 0 && value.size > 0 && statistics->sizes[which] > 0)
		return order;
	return spw_compare(value, spw_bytes(bound, statistics->sizes[which]));
}

static void add_bytes(struct spw_statistics *statistics, const struct spw_stashed_leaf *leaf,
		      const uint8_t *values, size_t count)
{
	uint8_t flip = leaf->type->kind == SPW_KIND_DECIMAL ? 0x80 : 0;

	for (size_t i = 0; i < count; i++) {
		bool is_first = i == 0 && !statistics->has_values;
		struct spw_slice value =
			leaf->width > 0 ? spw_bytes(values, leaf->width)
					: spw_bytes(values + sizeof(uint32_t), spw_load32(values));

		if (is_first || compare_bytes(value, statistics, LEAST, flip) < 0)
			set_bound(statistics, LEAST, value);
		if (is_first || compare_bytes(value, statistics, GREATEST, flip) > 0)
			set_bound(statistics, GREATEST, value);
		values = (const uint8_t *)value.data + value.size;
	}
}

void spw_statistics_add(struct spw_statistics *statistics, const struct spw_stashed_leaf *leaf,
			const uint8_t *values, size_t count)
{
	unsigned kind = leaf->type->kind;
	int64_t flip = spw_kind_is_unsigned(kind) ? INT64_MIN : 0;

	statistics->is_unordered |= kind == SPW_KIND_TIMESTAMP96 || kind == SPW_KIND_INTERVAL;
	if (count == 0 || statistics->is_unordered)
		return;
	if (spw_kind_is_floating(kind))
		add_floating(statistics, leaf->type, values, count);
	else if (leaf->physical == PHYSICAL_INT32)
		add_integers(statistics, values, count, sizeof(int32_t), flip);
	else if (leaf->physical == PHYSICAL_INT64)
		add_integers(statistics, values, count, sizeof(int64_t), flip);
	else
		add_bytes(statistics, leaf, values, count);
	statistics->has_values = true;
}
