/* tests/fuzz/parquet.c - any bytes as a Parquet file. seeds/parquet.py wrote its seeds. */
#include "formats/columns/print.h"
#include "formats/parquet/scan.h"
#include "tests/fuzz/fuzz.h"

/* A few bytes can stand for any number of rows. */
#define MOST_ROWS 300
#define FIRST_COMPARED_ROW 3

static int digest_row(struct spw_env *env, const struct spw_parquet_scan *scan, size_t row,
		      struct spw_digest *digest)
{
	struct spw_buffer text = { 0 };
	int rc = SPW_OK;

	for (size_t i = 0; i < scan->column_count && rc == SPW_OK; i++) {
		text.size = 0;
		if (!spw_vector_is_null(&scan->vectors[i], row))
			rc = spw_value_print(env, &text, &scan->vectors[i], row);
		spw_digest_add(digest, text.data, text.size);
	}
	spw_buffer_release(env, &text);
	return rc;
}

static int select_all(struct spw_env *env, struct spw_parquet_scan *scan)
{
	const struct spw_type *columns = scan->file.schema.columns;
	const char **names = scratch((columns->child_count + 1) * sizeof(*names));

	for (size_t i = 0; i < columns->child_count; i++)
		names[i] = columns->children[i]->name;
	return spw_parquet_select(env, scan, columns->children, names, columns->child_count);
}

static int read_from(struct spw_env *env, const struct spw_input *input, uint64_t row,
		     size_t batch_rows, struct spw_digest *digest)
{
	struct spw_parquet_scan scan = { .row = 0 };
	struct spw_column_bounds bounds;
	int rc = spw_parquet_open(env, &scan.file, input, spw_input_file(input, 0));
	uint64_t end = spw_min(scan.file.rows, MOST_ROWS);

	if (rc == SPW_OK)
		rc = select_all(env, &scan);
	while (rc == SPW_OK && row < end) {
		size_t count = 0;

		rc = spw_parquet_seek(&scan, row);
		for (size_t i = 0; i < scan.column_count && rc == SPW_OK; i++)
			spw_parquet_bounds(&scan, i, &bounds);
		if (rc == SPW_OK)
			rc = spw_parquet_read(&scan, spw_min(batch_rows, end - row), &count);
		for (size_t i = 0; i < count && rc == SPW_OK; i++, row++) {
			if (row >= FIRST_COMPARED_ROW)
				rc = digest_row(env, &scan, i, digest);
		}
	}
	spw_parquet_scan_close(env, &scan);
	return rc;
}

static void run(struct spw_env *env, struct spw_slice bytes)
{
	struct spw_input input = input_of(env, bytes);
	struct spw_digest whole = { 0 };
	struct spw_digest pieces = { 0 };

	if (bytes.size > 0 && read_from(env, &input, 0, MOST_ROWS, &whole) == SPW_OK &&
	    read_from(env, &input, FIRST_COMPARED_ROW, 7, &pieces) == SPW_OK)
		require(memcmp(&whole, &pieces, sizeof(whole)) == 0);
	spw_input_release(env, &input);
}

const struct target parquet_target = { "parquet", run };
