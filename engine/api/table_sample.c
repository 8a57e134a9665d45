/* engine/api/table_sample.c - a look at some rows of a table, without an action. */
#include "engine/api/table_state.h"
#include "formats/files/copies.h"
#include "formats/table/reader.h"

#define ROWS_PER_PLACE 1500
#define PARTS 64
#define USUAL_ROW_SIZE 50 /* in bytes, for a table of which nothing could be read */

struct sampling {
	spw_table *table;
	const void *request;
	spw_sample_fn *look;
	void *argument;
	uint64_t rows, bytes;
	uint64_t reached; /* a position */
};

static int sample_from(struct sampling *sampling, const struct spw_input_file *file, uint64_t start)
{
	struct spw_source *source = &sampling->table->source->source.data;
	struct spw_env *env = env_of(sampling->table);
	uint64_t end = spw_input_file_end(&source->files, file);
	struct spw_reader *reader = source->format->open(env, source, start, end);
	uint64_t rows = 0;
	int rc;

	if (reader == NULL)
		return last_failure(sampling->table);
	rc = spw_table_reader_ask(reader, sampling->request, spw_no_complaints());
	while (rc == SPW_OK && (rows < ROWS_PER_PLACE || reader->stopping == SPW_CANNOT_STOP)) {
		struct spw_record *records;
		size_t count;

		rc = reader->ops->next(reader, &records, &count);
		if (rc == SPW_OK && spw_table_reader_yield(reader).count > 0) {
			rows += spw_table_reader_yield(reader).count;
			rc = sampling->look(sampling->argument,
					    spw_table_reader_yield(reader).vectors);
		}
	}
	if (rc == SPW_OK)
		rc = reader->ops->stop(reader, &end);
	if (rc >= 0) {
		sampling->rows += rows;
		sampling->bytes += spw_min(end - start, spw_input_guess_size(&source->files, file));
	}
	sampling->reached = end;
	spw_reader_free(reader);
	/* The tasks that read this place will fail in the same way, or else have more memory. */
	return rc == SPW_DONE || rc == SPW_EDATA || rc == SPW_ETYPE || rc == SPW_EMEMORY ? SPW_OK
											 : rc;
}

/* The two ends matter most, since a table is often in the order of a key. */
static int sample_places(struct sampling *sampling)
{
	static const size_t places[] = { 0, PARTS / 2, PARTS - 1 };
	const struct spw_input *input = sampling->table->input;
	size_t files = spw_input_count(input);
	int rc = SPW_OK;

	for (size_t i = 0; i < SPW_COUNT(places) && files > 0 && rc == SPW_OK; i++) {
		const struct spw_input_file *file =
			spw_input_file(input, places[i] * files / PARTS);
		uint64_t start = file->position;

		if (file->decoding == SPW_AS_STORED && !input->needs_start)
			start += spw_fraction(file->size, places[i] * files % PARTS, PARTS);
		/* In Parquet, even a few rows cost a page of each column. */
		if (is_parquet(sampling->table) && places[i] == PARTS / 2)
			continue;
		if (start >= sampling->reached && start < spw_input_file_end(input, file))
			rc = sample_from(sampling, file, start);
	}
	return rc;
}

int spw_table_sample(spw_table *table, const struct spw_query *query, spw_sample_fn *look,
		     void *argument, uint64_t *rows)
{
	struct spw_table_request request = { .flags.skip_lines = 0 };
	struct sampling sampling = { table, NULL, look, argument };
	struct spw_buffer packed = { 0 };
	int rc;

	if (table == NULL)
		return SPW_EINVAL;
	rc = spw_table_draft_vectors(table, query, &request) != NULL ? SPW_OK : last_failure(table);
	request.flags.tentative = true;
	request.flags.counts = false;
	if (rc == SPW_OK)
		rc = spw_table_request_pack(env_of(table), &request, &packed);
	sampling.request = packed.data;
	if (rc == SPW_OK)
		rc = sample_places(&sampling);
	spw_env_drop_kept(env_of(table));
	*rows = spw_copies_guess_size(table->input);
	*rows = sampling.bytes > 0 ? spw_fraction(sampling.rows, *rows, sampling.bytes)
				   : *rows / USUAL_ROW_SIZE;
	spw_buffer_release(env_of(table), &packed);
	spw_table_request_release(env_of(table), &request);
	return rc;
}
