#include "formats/saved/format.h"
#include "formats/saved/saved.h"

#define SIZES_BOUND (2 * SPW_VARINT_BOUND)
#define MOST_RECORDS ((size_t)SPW_SAVED_BATCHES * SPW_BATCH)

struct saved_encoder {
	struct spw_sink sink;
	struct spw_file *file;
	struct spw_body_sum *sum;
	struct spw_buffer payload;
	size_t records; /* in it */
	struct spw_buffer block;
};

static int end_block(struct saved_encoder *encoder, enum spw_saved_kind kind)
{
	struct spw_env *env = encoder->sink.env;
	struct spw_slice payload = spw_buffer_slice(&encoder->payload);
	uint8_t *stored = encoder->block.data + sizeof(struct spw_saved_header);
	size_t size;

	if (payload.size == 0)
		return SPW_OK;
	size = spw_codec_compress(env, payload, stored, SPW_SAVED_PAYLOAD);
	if (size == 0) {
		size = payload.size;
		memcpy(stored, payload.data, size);
	}
	spw_saved_seal(encoder->block.data, kind, payload.size, size);
	size += sizeof(struct spw_saved_header);
	encoder->payload.size = 0;
	encoder->records = 0;
	return spw_body_append(env, encoder->file, encoder->sum,
			       spw_bytes(encoder->block.data, size));
}

SPW_INLINE uint8_t *put_sizes(uint8_t *to, const struct spw_record *record)
{
	return spw_varint_put(spw_varint_put(to, record->key.size), record->value.size);
}

/* Takes blocks of its own, so the encoder's memory does not depend on it. */
static int write_long_record(struct saved_encoder *encoder, const struct spw_record *record)
{
	const struct spw_slice pieces[] = { record->key, record->value };
	struct spw_buffer *payload = &encoder->payload;
	enum spw_saved_kind kind = SPW_SAVED_LONG;

	payload->size = (size_t)(put_sizes(payload->data, record) - payload->data);
	for (size_t i = 0; i < SPW_COUNT(pieces); i++) {
		const uint8_t *from = pieces[i].data;
		size_t left = pieces[i].size;

		while (left > SPW_SAVED_PAYLOAD - payload->size) {
			size_t step = SPW_SAVED_PAYLOAD - payload->size;
			int rc;

			memcpy(payload->data + payload->size, from, step);
			payload->size += step;
			rc = end_block(encoder, kind);
			if (rc < 0)
				return rc;
			kind = SPW_SAVED_CONTINUED;
			from += step;
			left -= step;
		}
		memcpy(payload->data + payload->size, from, left);
		payload->size += left;
	}
	return end_block(encoder, kind);
}

/* Returns how many records the block had room for. */
static size_t fill_block(struct saved_encoder *encoder, const struct spw_record *records,
			 size_t count)
{
	uint8_t *start = encoder->payload.data;
	uint8_t *to = start + encoder->payload.size;
	size_t taken = 0;

	count = spw_min(count, MOST_RECORDS - encoder->records);
	for (; taken < count; taken++) {
		struct spw_record record = records[taken];
		size_t bound = SIZES_BOUND + record.key.size + record.value.size;

		if (SPW_UNLIKELY((size_t)(to - start) + bound > SPW_SAVED_PAYLOAD))
			break;
		to = put_sizes(to, &record);
		spw_copy(to, record.key.data, record.key.size);
		spw_copy(to + record.key.size, record.value.data, record.value.size);
		to += record.key.size + record.value.size;
	}
	encoder->payload.size = (size_t)(to - start);
	encoder->records += taken;
	return taken;
}

static int saved_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct saved_encoder *encoder = (struct saved_encoder *)sink;
	int rc = SPW_OK;

	for (size_t done = 0; done < count && rc == SPW_OK;) {
		done += fill_block(encoder, records + done, count - done);
		if (encoder->records == 0)
			rc = write_long_record(encoder, &records[done++]);
		else if (done < count)
			rc = end_block(encoder, SPW_SAVED_RECORDS);
	}
	return rc;
}

static int saved_flush(struct spw_sink *sink)
{
	return end_block((struct saved_encoder *)sink, SPW_SAVED_RECORDS);
}

static void saved_release(struct spw_sink *sink)
{
	struct saved_encoder *encoder = (struct saved_encoder *)sink;

	spw_buffer_release(sink->env, &encoder->payload);
	spw_buffer_release(sink->env, &encoder->block);
}

static struct spw_sink *new_encoder(struct spw_env *env, const struct spw_output_style *style,
				    struct spw_file *file, struct spw_body_sum *sum)
{
	static const struct spw_sink_ops ops = { saved_push, saved_flush, saved_release };
	struct saved_encoder *encoder = spw_sink_new_last(env, &ops, sizeof(*encoder));
	int rc;

	if (encoder == NULL)
		return NULL;
	encoder->file = file;
	encoder->sum = sum;
	rc = spw_codec_prepare(env);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &encoder->payload, SPW_SAVED_PAYLOAD);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &encoder->block, SPW_SAVED_BLOCK);
	return spw_sink_ready(&encoder->sink, rc);
}

static int ends(struct spw_env *env, const struct spw_output_style *style, struct spw_buffer *head,
		struct spw_buffer *tail)
{
	struct spw_saved_head start = { .version = SPW_SAVED_VERSION };
	int rc = spw_buffer_reserve(env, tail, sizeof(struct spw_saved_header));

	if (rc < 0)
		return rc;
	spw_saved_seal(tail->data, SPW_SAVED_TAIL, 0, 0);
	tail->size = sizeof(struct spw_saved_header);
	memcpy(start.magic, SPW_SAVED_MAGIC, sizeof(start.magic));
	return spw_buffer_assign(env, head, spw_bytes(&start, sizeof(start)));
}

const struct spw_output_format spw_saved_output = {
	.name = "saved",
	.new_encoder = new_encoder,
	.ends = ends,
};
