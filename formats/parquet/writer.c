#include "formats/parquet/writer.h"

#define MOST_GROUP_ROWS ((size_t)1 << 20)
#define GREATEST_STASH (8 * SPW_MIB)

int spw_parquet_writer_init(struct spw_parquet_writer *writer, struct spw_env *env,
			    const struct spw_type *columns, struct spw_byte_sink out,
			    struct spw_byte_sink notes)
{
	writer->chunks = (struct spw_chunk_writer){ &writer->stash, out, env->budget.limit / 16 };
	writer->notes = notes;
	return spw_stash_init(&writer->stash, env, columns,
			      spw_min(env->budget.limit / 4, GREATEST_STASH));
}

void spw_parquet_writer_release(struct spw_parquet_writer *writer)
{
	if (writer->stash.env == NULL)
		return;
	spw_chunk_writer_release(writer->stash.env, &writer->chunks);
	spw_buffer_release(writer->stash.env, &writer->note);
	spw_stash_release(&writer->stash);
}

int spw_parquet_writer_flush(struct spw_parquet_writer *writer)
{
	struct spw_group_note note = { writer->rows };
	size_t pieces;
	int rc;

	if (writer->rows == 0)
		return SPW_OK;
	rc = spw_stash_close(&writer->stash, &pieces);
	if (rc == SPW_OK)
		rc = spw_buffer_assign(writer->stash.env, &writer->note,
				       spw_bytes(&note, sizeof(note)));
	for (size_t i = 0; i < writer->stash.leaf_count && rc == SPW_OK; i++)
		rc = spw_chunk_write(&writer->chunks, i, pieces, &writer->note, &note.stored_size);
	if (rc < 0)
		return rc;
	memcpy(writer->note.data, &note, sizeof(note));
	spw_stash_clear(&writer->stash);
	writer->rows = 0;
	return writer->notes.write(writer->notes.target, spw_buffer_slice(&writer->note));
}

int spw_parquet_writer_add(struct spw_parquet_writer *writer, const struct spw_batch *batch)
{
	int rc = SPW_OK;

	for (size_t done = 0; done < batch->count && rc == SPW_OK;) {
		size_t count = spw_min(batch->count - done, MOST_GROUP_ROWS - writer->rows);

		rc = spw_stash_shred(&writer->stash, batch, done, count);
		writer->rows += count;
		done += count;
		if (rc == SPW_OK)
			rc = writer->rows == MOST_GROUP_ROWS ? spw_parquet_writer_flush(writer)
							     : spw_stash_settle(&writer->stash);
	}
	return rc;
}
