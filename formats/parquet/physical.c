#include "formats/parquet/physical.h"

#include "formats/columns/times.h"

#define NANOSECONDS_PER_MILLISECOND 1000000
#define MILLISECONDS_OFFSET offsetof(struct spw_interval, nanoseconds)

static bool load_big_endian(struct spw_slice stored, spw_int128 *number)
{
	const uint8_t *bytes = stored.data;
	spw_int128 sign = stored.size > 0 && bytes[0] >= 0x80 ? -1 : 0;

	*number = sign;
	for (size_t i = 0; i < stored.size; i++) {
		/* The byte that is shifted out, and the next bit, must only repeat the sign. */
		if (*number >> (8 * sizeof(*number) - 9) != sign)
			return false;
		*number = (spw_int128)((spw_uint128)*number << 8 | bytes[i]);
	}
	return true;
}

bool spw_value_from_stored(const struct spw_node *leaf, struct spw_slice stored, uint8_t *value)
{
	const struct spw_type *type = &leaf->type;
	spw_int128 number;

	if (type->kind == SPW_KIND_INTERVAL) {
		int64_t nanoseconds =
			(int64_t)spw_load32((const char *)stored.data + MILLISECONDS_OFFSET) *
			NANOSECONDS_PER_MILLISECOND;

		memcpy(mempcpy(value, stored.data, MILLISECONDS_OFFSET), &nanoseconds,
		       sizeof(nanoseconds));
		return true;
	}
	if (spw_is_stored_as_is(type, leaf->physical, stored.size) &&
	    leaf->physical != PHYSICAL_BYTES) {
		memcpy(value, stored.data, stored.size);
		return true;
	}
	if (leaf->physical < PHYSICAL_BYTES)
		number = spw_load_int(stored);
	else if (!load_big_endian(stored, &number))
		return false;
	/* Some writers store unsigned bytes with their sign extended. */
	if (spw_kind_is_unsigned(type->kind) && number < 0)
		number += (spw_int128)1 << 8 * type->width;
	return spw_integer_store(type, number, value);
}

const char *spw_unstorable_value(const struct spw_type *type, const uint8_t *value)
{
	struct spw_interval interval;

	if (type->kind != SPW_KIND_INTERVAL)
		return NULL;
	memcpy(&interval, value, sizeof(interval));
	if (interval.months < 0 || interval.days < 0 || interval.nanoseconds < 0)
		return "a negative interval";
	if (interval.nanoseconds % NANOSECONDS_PER_MILLISECOND != 0)
		return "an interval with a fraction of a millisecond";
	return NULL;
}

void spw_value_to_stored(const struct spw_type *type, const uint8_t *value, uint8_t *stored,
			 size_t width)
{
	if (type->kind == SPW_KIND_INTERVAL) {
		memcpy(stored, value, MILLISECONDS_OFFSET);
		spw_store32(stored + MILLISECONDS_OFFSET,
			    (uint32_t)(spw_load64(value + MILLISECONDS_OFFSET) /
				       NANOSECONDS_PER_MILLISECOND));
	} else if (width == sizeof(int32_t)) {
		spw_store32(stored, (uint32_t)spw_integer_load(type, value));
	} else {
		for (size_t i = 0; i < width; i++)
			stored[i] = value[width - 1 - i];
	}
}
