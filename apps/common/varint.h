/* apps/common/varint.h - numbers in values: seven bits to a byte, the lowest first. */
#ifndef SPILLWAY_COMMON_VARINT_H
#define SPILLWAY_COMMON_VARINT_H

#include <assert.h>
#include <spillway.h>

static inline unsigned char *put_varint(unsigned char *to, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*to++ = (unsigned char)(number | 0x80);
	*to++ = (unsigned char)number;
	return to;
}

static inline const unsigned char *take_bytes(struct spw_slice *from, size_t size)
{
	const unsigned char *bytes = from->data;

	assert(size <= from->size);
	*from = spw_bytes(bytes + size, from->size - size);
	return bytes;
}

static inline uint64_t take_varint(struct spw_slice *from)
{
	uint64_t byte = *take_bytes(from, 1);
	uint64_t number = byte & 0x7f;

	for (unsigned shift = 7; byte >= 0x80; shift += 7) {
		byte = *take_bytes(from, 1);
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

#endif
