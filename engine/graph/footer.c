/* An entry holds the offset of a body in its part, and then that body's list of notes. */
#include "engine/graph/footer.h"

#include "engine/checkpoint/entries.h"
#include "engine/graph/job.h"

/* The numbers have their highest byte first, so that entries lie in the order of the bodies. */
struct __attribute__((packed)) notes_key {
	struct spw_entry_key head;
	uint32_t part;
	uint64_t start;
};

struct part_notes {
	spw_job *job;
	struct notes_key key;
	spw_note_fn *visit;
	void *argument;
	int result; /* a scan of the database stops only for a failure */
};

static struct notes_key key_of(struct spw_digest shape, uint32_t part, uint64_t start)
{
	return (struct notes_key){ { SPW_ENTRY_NOTES, shape },
				   __builtin_bswap32(part),
				   __builtin_bswap64(start) };
}

void spw_footer_put_notes(spw_dataset *save, const struct spw_piece_header *piece,
			  struct spw_slice notes)
{
	struct notes_key key = key_of(save->identity.shape, piece->partition, piece->start);
	uint64_t offset = piece->part_size - piece->body.size;
	const struct spw_slice value[] = { { &offset, sizeof(offset) }, notes };

	if (notes.size > 0)
		spw_db_put(save->job->db, spw_bytes(&key, sizeof(key)), value, SPW_COUNT(value));
}

static int visit_entry(void *argument, struct spw_slice key, struct spw_slice value)
{
	struct part_notes *notes = argument;
	uint64_t offset;

	if (value.size < sizeof(offset))
		return spw_job_refuse_checkpoint(notes->job);
	offset = spw_load64(spw_take_bytes(&value, sizeof(offset)).data);
	if (notes->result == SPW_OK)
		notes->result = spw_notes_visit(value, offset, notes->visit, notes->argument);
	return notes->result < 0 ? notes->result : SPW_OK;
}

static int scan_notes(void *source, spw_note_fn *visit, void *argument)
{
	struct part_notes *notes = source;
	int rc;

	notes->visit = visit;
	notes->argument = argument;
	rc = spw_db_scan(notes->job->db, spw_bytes(&notes->key, offsetof(struct notes_key, start)),
			 visit_entry, notes);
	return rc < 0 ? rc : notes->result;
}

int spw_footer_write(spw_dataset *save, struct spw_digest shape, uint32_t part,
		     struct spw_byte_sink out)
{
	const struct spw_output_style *style = &save->save.style;
	struct part_notes notes = { save->job, key_of(shape, part, 0) };

	if (style->format->footer == NULL)
		return SPW_OK;
	return style->format->footer(&save->job->env, style,
				     (struct spw_notes){ scan_notes, &notes }, out);
}
