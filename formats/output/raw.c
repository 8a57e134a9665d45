/* formats/output/raw.c - the encoder for records that an operator has encoded already, and their
 * notes. */
#include "formats/output/encoder.h"

#define GATHERED_SIZE (64 * SPW_KIB)

/* It comes before each note in a list. */
struct note_head {
	uint64_t offset, size;
};

int spw_note_add(struct spw_env *env, struct spw_buffer *notes, uint64_t offset,
		 struct spw_slice note)
{
	struct note_head head = { offset, note.size };
	int rc = spw_buffer_append(env, notes, &head, sizeof(head));

	return rc < 0 ? rc : spw_buffer_append(env, notes, note.data, note.size);
}

int spw_notes_visit(struct spw_slice notes, uint64_t base, spw_note_fn *visit, void *argument)
{
	int rc = SPW_OK;

	while (notes.size > 0 && rc == SPW_OK) {
		struct note_head head;

		memcpy(&head, spw_take_bytes(&notes, sizeof(head)).data, sizeof(head));
		rc = visit(argument, base + head.offset, spw_take_bytes(&notes, head.size));
	}
	return rc;
}

struct raw_encoder {
	struct spw_sink sink;
	struct spw_file *file;
	struct spw_body_sum *sum;
	struct spw_buffer *notes;
	struct spw_buffer gathered;
};

static int raw_flush(struct spw_sink *sink)
{
	struct raw_encoder *encoder = (struct raw_encoder *)sink;
	struct spw_slice bytes = spw_buffer_slice(&encoder->gathered);

	encoder->gathered.size = 0;
	return bytes.size > 0 ? spw_body_append(sink->env, encoder->file, encoder->sum, bytes)
			      : SPW_OK;
}

static int raw_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct raw_encoder *encoder = (struct raw_encoder *)sink;
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		struct spw_slice bytes = records[i].value;

		if (records[i].key.size > 0) {
			rc = spw_note_add(sink->env, encoder->notes,
					  encoder->sum->size + encoder->gathered.size, bytes);
			continue;
		}
		if (encoder->gathered.size + bytes.size > GATHERED_SIZE)
			rc = raw_flush(sink);
		if (rc == SPW_OK && bytes.size > GATHERED_SIZE)
			rc = spw_body_append(sink->env, encoder->file, encoder->sum, bytes);
		else if (rc == SPW_OK)
			rc = spw_buffer_append(sink->env, &encoder->gathered, bytes.data,
					       bytes.size);
	}
	return rc;
}

static void raw_release(struct spw_sink *sink)
{
	spw_buffer_release(sink->env, &((struct raw_encoder *)sink)->gathered);
}

struct spw_sink *spw_raw_encoder_new(struct spw_env *env, const struct spw_output_style *style,
				     struct spw_file *file, struct spw_body_sum *sum)
{
	static const struct spw_sink_ops ops = { raw_push, raw_flush, raw_release };
	struct raw_encoder *encoder = spw_sink_new_last(env, &ops, sizeof(*encoder));

	if (encoder == NULL)
		return NULL;
	encoder->file = file;
	encoder->sum = sum;
	encoder->notes = style->notes;
	return &encoder->sink;
}
