/*
 * formats/keys/key.c - the encoding behind spillway/key.h.
 *
 * A field starts with a tag below 0x80. A descending field is the ascending one
 * with every bit inverted, so the top bit of its tag tells the order. No field is
 * a prefix of another, which is what lets inversion reverse the order.
 */
#include "formats/scan/masks.h"

#include <math.h>
#include <spillway/key.h>

enum {
	TAG_NULL = 0x00,
	/* Up to eight below: negative integers, the longest first. Their bytes are big-endian. */
	TAG_LEAST_SMALL = 0x09,
	TAG_ZERO = 0x11, /* a small integer is its tag alone */
	TAG_MOST_SMALL = 0x75,
	/* Up to eight above: positive integers, the shortest first. */
	TAG_FLOAT = 0x7e,
	TAG_STRING = 0x7f,
	NO_TAG = 0x80,
};

/* In a string, these two bytes are written as ESCAPE and then the byte plus one. */
enum { TERMINATOR = 0x00, ESCAPE = 0x01 };

#define SIGN_BIT (UINT64_C(1) << 63)
#define QUIET_NAN UINT64_C(0x7ff8000000000000)

/* What a field's bits are XORed with. */
static uint64_t flip_for(enum spw_order order)
{
	return order == SPW_DESCENDING ? UINT64_MAX : 0;
}

static void invert(uint8_t *bytes, size_t size)
{
	size_t at = 0;

	for (; at + 8 <= size; at += 8) {
		uint64_t word = ~spw_load64(bytes + at);

		memcpy(bytes + at, &word, sizeof(word));
	}
	for (; at < size; at++)
		bytes[at] = (uint8_t)~bytes[at];
}

/* The first such byte, or `end`. */
static const uint8_t *find(const uint8_t *from, const uint8_t *end, uint8_t byte)
{
	const uint8_t *found = memchr(from, byte, (size_t)(end - from));

	return found != NULL ? found : end;
}

/* Writing */

static size_t put_tag(uint8_t *out, int tag, enum spw_order order)
{
	*out = (uint8_t)((uint64_t)tag ^ flip_for(order));
	return 1;
}

/* The low `size` bytes of `bits`, in one store that may fill SPW_KEY_NUMBER_BOUND. */
static size_t put_number(uint8_t *out, int tag, uint64_t bits, int size, enum spw_order order)
{
	uint64_t word = __builtin_bswap64(bits << (64 - 8 * size)) ^ flip_for(order);

	memcpy(out + 1, &word, sizeof(word));
	return put_tag(out, tag, order) + (size_t)size;
}

size_t spw_key_put_null(void *out, enum spw_order order)
{
	return put_tag(out, TAG_NULL, order);
}

size_t spw_key_put_int(void *out, int64_t value, enum spw_order order)
{
	uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
	int size;

	if (value >= TAG_LEAST_SMALL - TAG_ZERO && value <= TAG_MOST_SMALL - TAG_ZERO)
		return put_tag(out, TAG_ZERO + (int)value, order);
	size = 8 - __builtin_clzll(magnitude) / 8;
	return put_number(out, value < 0 ? TAG_LEAST_SMALL - size : TAG_MOST_SMALL + size,
			  (uint64_t)value, size, order);
}

size_t spw_key_put_float(void *out, double value, enum spw_order order)
{
	uint64_t bits = spw_load64(&value);

	if (isnan(value))
		bits = QUIET_NAN;
	else if (bits == SIGN_BIT)
		bits = 0;
	/* From sign and magnitude to unsigned order. */
	return put_number(out, TAG_FLOAT, (bits & SIGN_BIT) ? ~bits : bits | SIGN_BIT, 8, order);
}

/* Copies 1 to 16 bytes, which need not be padded. False if one of them needs an escape. */
static inline bool copy_plain(uint8_t *to, const uint8_t *from, size_t size)
{
	uint64_t head;
	uint64_t tail;

	if (size >= 8) {
		head = spw_load64(from);
		tail = spw_load64(from + size - 8);
		memcpy(to, &head, 8);
		memcpy(to + size - 8, &tail, 8);
	} else if (size >= 4) {
		head = tail = spw_load32(from) | (uint64_t)spw_load32(from + size - 4) << 32;
		spw_store32(to, (uint32_t)head);
		spw_store32(to + size - 4, (uint32_t)(head >> 32));
	} else {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
		return from[0] > ESCAPE && from[size / 2] > ESCAPE && from[size - 1] > ESCAPE;
	}
	return ((spw_bytes_below(head, ESCAPE + 1) | spw_bytes_below(tail, ESCAPE + 1)) &
		SPW_EVERY_BYTE(0x80)) == 0;
}

static uint8_t *put_escaped(uint8_t *to, const uint8_t *from, const uint8_t *end)
{
	const uint8_t *terminator = find(from, end, TERMINATOR);
	const uint8_t *escape = find(from, end, ESCAPE);

	for (;;) {
		const uint8_t *special = terminator < escape ? terminator : escape;

		to = mempcpy(to, from, (size_t)(special - from));
		if (special == end)
			return to;
		*to++ = ESCAPE;
		*to++ = (uint8_t)(*special + 1);
		from = special + 1;
		if (special == terminator)
			terminator = find(from, end, TERMINATOR);
		else
			escape = find(from, end, ESCAPE);
	}
}

size_t spw_key_put_string(void *out, struct spw_slice value, enum spw_order order)
{
	const uint8_t *from = value.data;
	uint8_t *start = out;
	uint8_t *to = start;

	*to++ = TAG_STRING;
	if (value.size > 0 && value.size <= 16 && copy_plain(to, from, value.size))
		to += value.size;
	else if (value.size > 0)
		to = put_escaped(to, from, from + value.size);
	*to++ = TERMINATOR;
	if (order == SPW_DESCENDING)
		invert(start, (size_t)(to - start));
	return (size_t)(to - start);
}

/* Reading */

struct field {
	int tag; /* as if ascending; NO_TAG unless the field is whole */
	uint64_t flip;
	const uint8_t *body; /* what follows the tag */
	size_t body_size;
};

static size_t number_size(int tag)
{
	if (tag == TAG_FLOAT)
		return 8;
	if (tag > TAG_MOST_SMALL)
		return (size_t)(tag - TAG_MOST_SMALL);
	return tag > TAG_NULL && tag < TAG_LEAST_SMALL ? (size_t)(TAG_LEAST_SMALL - tag) : 0;
}

SPW_INLINE struct field first_field(struct spw_slice key)
{
	const uint8_t *bytes = key.data;
	struct field field = { .tag = NO_TAG };

	if (key.size == 0)
		return field;
	field.flip = bytes[0] >= NO_TAG ? UINT64_MAX : 0;
	field.tag = (uint8_t)(bytes[0] ^ field.flip);
	field.body = bytes + 1;
	if (field.tag == TAG_STRING) {
		uint8_t terminator = (uint8_t)(TERMINATOR ^ field.flip);

		field.body_size = (size_t)(find(field.body, bytes + key.size, terminator) - bytes);
	} else {
		field.body_size = number_size(field.tag);
	}
	if (field.body_size >= key.size)
		field.tag = NO_TAG;
	return field;
}

static bool take(struct spw_slice *key, struct field field)
{
	*key = spw_bytes(field.body + field.body_size, key->size - 1 - field.body_size);
	return true;
}

/* A number's bytes below those of `fill`. Users' keys have no padding to load from. */
SPW_INLINE uint64_t number_bits(struct spw_slice key, struct field field, uint64_t fill)
{
	size_t unused_bits = 64 - 8 * field.body_size;
	uint64_t bits = 0;

	if (key.size >= SPW_KEY_NUMBER_BOUND) {
		bits = __builtin_bswap64(spw_load64(field.body));
	} else {
		for (size_t i = 0; i < field.body_size; i++)
			bits |= (uint64_t)field.body[i] << (56 - 8 * i);
	}
	return ((bits ^ field.flip ^ fill) >> unused_bits) ^ fill;
}

bool spw_key_get_null(struct spw_slice *key)
{
	struct field field = first_field(*key);

	return field.tag == TAG_NULL && take(key, field);
}

bool spw_key_get_int(struct spw_slice *key, int64_t *value)
{
	struct field field = first_field(*key);

	if (field.tag == TAG_NULL || field.tag >= TAG_FLOAT)
		return false;
	if (field.body_size == 0)
		*value = field.tag - TAG_ZERO;
	else
		*value = (int64_t)number_bits(*key, field, field.tag < TAG_ZERO ? UINT64_MAX : 0);
	return take(key, field);
}

bool spw_key_get_float(struct spw_slice *key, double *value)
{
	struct field field = first_field(*key);
	uint64_t bits;

	if (field.tag != TAG_FLOAT)
		return false;
	bits = number_bits(*key, field, 0);
	bits = (bits & SIGN_BIT) ? bits ^ SIGN_BIT : ~bits;
	memcpy(value, &bits, sizeof(bits));
	return take(key, field);
}

/* Works in place. False if an escape is malformed. */
static bool unescape(uint8_t *bytes, size_t *size)
{
	const uint8_t *end = bytes + *size;
	const uint8_t *from = find(bytes, end, ESCAPE);
	uint8_t *to = bytes + (from - bytes);

	while (from < end) {
		size_t plain;

		if (end - from < 2 || from[1] > ESCAPE + 1)
			return false;
		*to++ = (uint8_t)(from[1] - 1);
		from += 2;
		plain = (size_t)(find(from, end, ESCAPE) - from);
		memmove(to, from, plain);
		to += plain;
		from += plain;
	}
	*size = (size_t)(to - bytes);
	return true;
}

bool spw_key_get_string(struct spw_slice *key, void *out, size_t *size)
{
	struct field field = first_field(*key);

	if (field.tag != TAG_STRING)
		return false;
	*size = field.body_size - 1;
	memcpy(out, field.body, *size);
	if (field.flip != 0)
		invert(out, *size);
	return unescape(out, size) && take(key, field);
}

bool spw_key_skip(struct spw_slice *key)
{
	struct field field = first_field(*key);

	return field.tag != NO_TAG && take(key, field);
}
