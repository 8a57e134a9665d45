#include "apps/graph/labels.h"

#include "apps/common/digits.h"
#include "apps/graph/blocks.h"
#include "apps/graph/names.h"

#include <assert.h>

#define LEAST_OF_TEN_DIGITS 1e9

enum { MOST_PLACES = 24 };

/*
 * Writes a value from 0 to 2^32 with ten significant digits, but at most 24 decimals. It has no
 * exponent and no trailing zeroes.
 */
static unsigned char *put_value(unsigned char *to, double value)
{
	double scale = 1;
	size_t places = 0;
	uint64_t digits;

	for (; value * scale < LEAST_OF_TEN_DIGITS && places < MOST_PLACES; places++)
		scale *= 10;
	digits = (uint64_t)(value * scale + 0.5);
	for (; places > 0 && digits % 10 == 0; places--)
		digits /= 10;
	return put_decimal(to, digits, places);
}

static int label_with_numbers(spw_call *call, struct spw_slice key, struct spw_slice values)
{
	uint32_t first = block_key_get(key) << BLOCK_BITS;

	for (uint32_t place = 0; place < values.size / sizeof(double); place++) {
		double value = double_at(values.data, place);
		unsigned char *text;
		void *room;
		int result;

		if (value == NO_NODE)
			continue;
		result = spw_emit_reserve(call, (size_t)2 * DIGITS_BOUND, &room);
		if (result < 0)
			return result;
		text = put_decimal(room, first + place, 0);
		spw_emit_commit(call, (size_t)(text - (unsigned char *)room),
				(size_t)(put_value(text, value) - text));
	}
	return SPW_OK;
}

static int label_with_names(spw_call *call, struct spw_slice key, spw_values *arrays,
			    spw_values *names)
{
	struct spw_slice values;
	struct spw_slice entry;
	int result = SPW_OK;

	if (!spw_values_next(arrays, &values))
		return spw_fail(call, "a block of nodes has lost its values");
	while (result == SPW_OK && spw_values_next(names, &entry)) {
		unsigned char text[DIGITS_BOUND];
		uint16_t place;
		struct spw_slice name = name_entry_split(entry, &place);
		size_t size;

		assert(place < values.size / sizeof(double));
		size = (size_t)(put_value(text, double_at(values.data, place)) - text);
		result = spw_emit(call, name, spw_bytes(text, size));
	}
	return result;
}

spw_dataset *graph_label(const struct graph *graph, spw_dataset *values)
{
	if (!graph->names)
		return spw_flat_map(values, label_with_numbers, NULL);
	return spw_sort_by_key(spw_cogroup(values, graph->names, label_with_names, NULL, NULL),
			       NULL);
}
