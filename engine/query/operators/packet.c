#include "engine/query/operators/packet.h"

#include "engine/query/operators/pipeline.h"

/* Small enough for the smallest blocks of a run. One row may be larger. */
#define USUAL_PACKET_SIZE (8 * SPW_KIB)
#define HEAD_BOUND (SQL_WORD_BOUND + SPW_VARINT_BOUND)

/* Writes rows from `first` on, and returns the first that is left. */
static size_t write_packet(struct sql_step *step, struct sql_vector keys,
			   const struct spw_slice *rows, size_t first, size_t count)
{
	size_t bound = spw_max(USUAL_PACKET_SIZE, HEAD_BOUND + rows[first].size);
	struct sql_measure measure = sql_empty_measure();
	uint8_t *room = sql_record_room(step, sizeof(measure) + bound);
	uint8_t *value = room + sizeof(measure);
	uint8_t *out = value;
	int64_t previous = 0;
	size_t row = first;

	for (; row < count && (size_t)(out - value) + HEAD_BOUND + rows[row].size <= bound; row++) {
		bool is_null = sql_is_null_at(keys, row);
		int64_t key = keys.integers[row];

		if (is_null && step->numbers.join != SQL_LEFT)
			continue;
		out = sql_word_put(out, (uint64_t)key - (uint64_t)previous);
		out = spw_varint_put(out, 2 * rows[row].size + is_null);
		spw_copy(out, rows[row].data, rows[row].size);
		out += rows[row].size;
		previous = key;
		if (is_null)
			continue;
		measure.count++;
		measure.bytes += (int64_t)rows[row].size;
		measure.least = key < measure.least ? key : measure.least;
		measure.greatest = key > measure.greatest ? key : measure.greatest;
	}
	memcpy(room, &measure, sizeof(measure));
	sql_record_commit(step, room, value, out);
	return row;
}

static void write_packets(struct sql_step *step, struct sql_frame *frame)
{
	struct sql_vector keys = sql_evaluate(frame, step->keys.items[0]);
	const struct spw_slice *rows = sql_carried_rows(step, frame);

	for (size_t row = 0; row < frame->count;)
		row = write_packet(step, keys, rows, row, frame->count);
}

const struct sql_step_ops sql_write_packets_step = { sql_lay_out_carried, write_packets };

/* Measuring */

void sql_measure_merge(struct sql_measure *measure, struct spw_slice other)
{
	struct sql_measure more;

	assert(other.size == sizeof(more));
	memcpy(&more, other.data, sizeof(more));
	measure->count += more.count;
	measure->bytes += more.bytes;
	measure->least = more.least < measure->least ? more.least : measure->least;
	measure->greatest = more.greatest > measure->greatest ? more.greatest : measure->greatest;
}

static int begin_measuring(spw_call *call)
{
	*(struct sql_measure *)spw_state(call) = sql_empty_measure();
	return SPW_OK;
}

static int measure_packet(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	sql_measure_merge(spw_state(call), key);
	return SPW_OK;
}

static int end_measuring(spw_call *call)
{
	return spw_emit(call, spw_string(""),
			spw_bytes(spw_state(call), sizeof(struct sql_measure)));
}

spw_dataset *sql_measure_packets(spw_dataset *packets)
{
	static const struct spw_closure measuring = { .state_size = sizeof(struct sql_measure),
						      .begin = begin_measuring,
						      .end = end_measuring };

	return spw_flat_map(packets, measure_packet, &measuring);
}

static int unpack_packet(spw_call *call, struct spw_slice measure, struct spw_slice value)
{
	int rc = SPW_OK;

	for (struct sql_packet_place at = sql_packet_start(value);
	     rc == SPW_OK && sql_packet_next(&at);) {
		uint8_t key[sizeof(at.key)];

		sql_join_key_put(key, at.key);
		rc = spw_emit(call, spw_bytes(key, at.is_null ? 0 : sizeof(key)), at.row);
	}
	return rc < 0 ? rc : SPW_OK;
}

spw_dataset *sql_unpack_packets(spw_dataset *packets)
{
	return spw_flat_map(packets, unpack_packet, NULL);
}
