/* spill/radix.h - a stable sort of records that lie in one arena, through small entries. */
#ifndef SPW_SPILL_RADIX_H
#define SPW_SPILL_RADIX_H

#include "spill/bytes.h"

/* Key bytes that an entry holds. */
#define SPW_ENTRY_BYTES ((size_t)11)

/*
 * Compares as one 128-bit number. From the top: eleven bytes of the key; how many
 * of them exist, or twelve if the key goes on; the record's offset in the arena.
 */
struct spw_entry {
	uint64_t low, high;
};

/* `key` is padded; `left` is the size of the key from there on. */
SPW_INLINE struct spw_entry spw_entry_make(const uint8_t *key, size_t left, uint32_t offset)
{
	uint64_t kept = spw_min(left, SPW_ENTRY_BYTES);
	__uint128_t bytes = (__uint128_t)__builtin_bswap64(spw_load64(key)) << 64 |
			    __builtin_bswap64(spw_load64(key + 8));

	bytes &= ~(~(__uint128_t)0 >> (8 * kept));
	return (struct spw_entry){
		.low = (uint64_t)bytes | spw_min(left, SPW_ENTRY_BYTES + 1) << 32 | offset,
		.high = (uint64_t)(bytes >> 64),
	};
}

/* In the arena a record is its two sizes as varints, then its key and its value. */
SPW_INLINE struct spw_record spw_entry_record(const uint8_t *arena, struct spw_entry entry)
{
	const uint8_t *at = arena + (uint32_t)entry.low;
	struct spw_record record;

	at = spw_varint_get(at, &record.key.size);
	at = spw_varint_get(at, &record.value.size);
	record.key.data = at;
	record.value.data = at + record.key.size;
	return record;
}

/*
 * Sorts entries that were made from `depth` on in keys that agree up to there, and are in the
 * order of their offsets. `spare` has room for as many. Afterwards only their offsets mean
 * anything.
 */
void spw_radix_sort(const uint8_t *arena, struct spw_entry *entries, struct spw_entry *spare,
		    size_t count, size_t depth);

#endif
