/*
 * engine/query/operators/packet.h - many rows of a join's side in one record.
 *
 * A stored side is read up to four times, and all but one of those passes hold up every worker. A
 * record for each row would cost several times as much as the work on it. So a *packet* has the
 * measure of its rows as its key, and the rows as its value. Each row stands behind two varints:
 * how far its key is from the last one, and twice its size, plus one if its key is null.
 */
#ifndef SPW_ENGINE_QUERY_OPERATORS_PACKET_H
#define SPW_ENGINE_QUERY_OPERATORS_PACKET_H

#include "engine/query/vectors/vector.h"

#include <spillway/dataset.h>

/* As a record's key, a join's key sorts as a number. A null key is empty. */
static inline uint8_t *sql_join_key_put(uint8_t *out, int64_t key)
{
	uint64_t bytes = __builtin_bswap64((uint64_t)(key ^ INT64_MIN));

	return mempcpy(out, &bytes, sizeof(bytes));
}

static inline int64_t sql_join_key_of(struct spw_slice key)
{
	return (int64_t)__builtin_bswap64(spw_load64(key.data)) ^ INT64_MIN;
}

/* The number and size of a side's rows, and the range of their keys. Null keys do not count. */
struct sql_measure {
	int64_t count, bytes, least, greatest;
};

static inline struct sql_measure sql_empty_measure(void)
{
	return (struct sql_measure){ 0, 0, INT64_MAX, INT64_MIN };
}

void sql_measure_merge(struct sql_measure *measure, struct spw_slice other);

/* Each task emits the measure of its packets as a value. */
spw_dataset *sql_measure_packets(spw_dataset *packets);

/* A record for each row, under its key. */
spw_dataset *sql_unpack_packets(spw_dataset *packets);

/* A place among the rows of a packet. */
struct sql_packet_place {
	const uint8_t *next, *end;
	int64_t key;
	bool is_null;
	struct spw_slice row;
};

static inline struct sql_packet_place sql_packet_start(struct spw_slice value)
{
	return (struct sql_packet_place){ value.data, (const uint8_t *)value.data + value.size };
}

SPW_INLINE bool sql_packet_next(struct sql_packet_place *at)
{
	uint64_t distance;
	size_t head;

	if (at->next == at->end)
		return false;
	distance = sql_word_take(&at->next);
	at->key = (int64_t)((uint64_t)at->key + distance);
	at->next = spw_varint_get(at->next, &head);
	at->is_null = head % 2;
	at->row = spw_bytes(at->next, head / 2);
	at->next += at->row.size;
	return true;
}

#endif
