#include "formats/typed/inference.h"

#include "formats/table/reader.h"

#define SAMPLES 8
#define SAMPLE_SIZE (128 * SPW_KIB)

int spw_inference_init(struct spw_inference *inference, const bool *is_wanted, size_t count)
{
	inference->guesses = spw_new(inference->env, count * sizeof(*inference->guesses));
	inference->is_wanted = is_wanted;
	inference->count = inference->guesses != NULL ? count : 0;
	return inference->guesses != NULL ? SPW_OK : SPW_EMEMORY;
}

void spw_inference_release(struct spw_inference *inference)
{
	for (size_t i = 0; i < inference->count; i++)
		spw_guess_release(inference->env, &inference->guesses[i]);
	spw_delete(inference->env, inference->guesses);
	spw_buffer_release(inference->env, &inference->room);
}

int spw_refuse_packed_row(struct spw_env *env, size_t columns)
{
	return spw_error_set(&env->error, SPW_EINVAL, "a record is no packed row of %zu cells",
			     columns);
}

int spw_inference_add(struct spw_inference *inference, struct spw_slice row)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < inference->count && rc == SPW_OK; i++) {
		struct spw_cell cell;

		if (!spw_cell_take(&row, &cell))
			return spw_refuse_packed_row(inference->env, inference->count);
		if (!inference->is_wanted[i])
			continue;
		if (cell.form >= SPW_CELL_VALUE)
			return spw_error_set(
				&inference->env->error, SPW_EINVAL,
				"a column that was packed from Parquet needs its type");
		rc = spw_guess_add(inference->env, &inference->guesses[i], cell, &inference->room);
	}
	return rc;
}

static int sample_range(struct spw_inference *inference, const struct spw_input *input,
			const void *packed_request, uint64_t start, uint64_t end)
{
	struct spw_reader *reader = spw_table_reader_new(inference->env, input, start, end);
	struct spw_record *records;
	size_t count;
	int rc = reader != NULL ? spw_table_reader_ask(reader, packed_request, spw_no_complaints())
				: SPW_EMEMORY;

	while (rc == SPW_OK && (rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		struct spw_table_yield yield = spw_table_reader_yield(reader);

		for (size_t i = 0; i < yield.count && rc == SPW_OK; i++)
			rc = spw_inference_add(inference, yield.rows[i].text);
	}
	spw_reader_free(reader);
	spw_env_drop_kept(inference->env);
	/* The tasks that read this place will fail in the same way, or else have more memory. */
	return rc == SPW_DONE || rc == SPW_EDATA || rc == SPW_EMEMORY ? SPW_OK : rc;
}

int spw_inference_sample(struct spw_inference *inference, const struct spw_input *input,
			 const void *packed_request)
{
	size_t files = spw_input_count(input);
	uint64_t reached = 0;
	int rc = SPW_OK;

	for (size_t i = 0; i < SAMPLES && files > 0 && rc == SPW_OK; i++) {
		const struct spw_input_file *file = spw_input_file(input, i * files / SAMPLES);
		uint64_t start = file->position;
		uint64_t end;

		/* Any other file would have to be read up to the place. */
		if (file->decoding == SPW_AS_STORED && !input->needs_start)
			start += spw_fraction(file->size, i * files % SAMPLES, SAMPLES);
		end = spw_min(start + SAMPLE_SIZE, spw_input_file_end(input, file));
		if (end > reached)
			rc = sample_range(inference, input, packed_request, spw_max(start, reached),
					  end);
		reached = end;
	}
	return rc;
}
