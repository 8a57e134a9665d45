#include "formats/typed/table_writer.h"

#include "formats/columns/parse.h"
#include "formats/output/compressor.h"
#include "formats/output/destination.h"
#include "formats/output/tree.h"
#include "formats/parquet/writer.h"
#include "formats/typed/inference.h"
#include "formats/typed/line.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* Rows become vectors in batches of about so many bytes. */
#define BATCH_SIZE (128 * SPW_KIB)

struct spw_table_writer {
	struct spw_env *env;
	struct spw_writer_task task;
	struct spw_writer_settings settings;
	const char *suffix;
	struct spw_output_style style; /* its header is the columns' type, and what follows that */
	struct spw_slice header;

	struct spw_arena arena;
	const struct spw_type *columns;
	struct spw_cell_parser parser;
	struct spw_builder rows; /* a struct, of which only the fields are used */

	struct spw_buffer folder; /* of the file that is being written; empty if none is */
	uint64_t file_size;
	struct spw_buffer notes;
	struct spw_parquet_writer parquet;

	struct spw_line line;
	struct spw_buffer text;
	struct spw_compressor *compressor;
};

static bool writes_parquet(const struct spw_table_writer *writer)
{
	return writer->settings.dialect.format == SPW_PARQUET;
}

/* Files of a tree */

static int put_frame(struct spw_table_writer *writer, bool is_name, struct spw_slice bytes)
{
	struct spw_tree_frame frames[1 + SPW_PADDING / sizeof(struct spw_tree_frame)] = {
		{ is_name, (uint32_t)bytes.size }
	};
	int rc =
		writer->task.out.write(writer->task.out.target, spw_bytes(frames, sizeof(*frames)));

	return rc < 0 ? rc : writer->task.out.write(writer->task.out.target, bytes);
}

static int put_in_file(void *target, struct spw_slice bytes)
{
	struct spw_table_writer *writer = target;

	writer->file_size += bytes.size;
	return bytes.size > 0 ? put_frame(writer, false, bytes) : SPW_OK;
}

static int keep_note(void *target, struct spw_slice note)
{
	struct spw_table_writer *writer = target;

	return spw_note_add(writer->env, &writer->notes, writer->file_size, note);
}

/* Writes the text in whole blocks, and with `is_last` the rest too. */
static int put_text(struct spw_table_writer *writer, bool is_last)
{
	struct spw_slice rest = spw_buffer_slice(&writer->text);
	int rc = SPW_OK;

	if (rest.size < SPW_MEMBER_TEXT && !is_last)
		return SPW_OK;
	while (rc == SPW_OK && rest.size >= (is_last ? 1 : SPW_MEMBER_TEXT)) {
		struct spw_slice block = spw_take_bytes(&rest, spw_min(rest.size, SPW_MEMBER_TEXT));

		if (writer->compressor != NULL)
			rc = spw_compressor_run(writer->compressor, block, &block);
		if (rc == SPW_OK)
			rc = put_in_file(writer, block);
	}
	memmove(writer->text.data, rest.data, rest.size);
	writer->text.size = rest.size;
	return rc;
}

static int visit_own_notes(void *source, spw_note_fn *visit, void *argument)
{
	return spw_notes_visit(spw_buffer_slice(source), 0, visit, argument);
}

static int end_file(struct spw_table_writer *writer)
{
	int rc;

	if (writer->folder.size == 0)
		return SPW_OK;
	if (!writes_parquet(writer))
		return put_text(writer, true);
	rc = spw_parquet_writer_flush(&writer->parquet);
	if (rc == SPW_OK)
		rc = spw_parquet_output.footer(
			writer->env, &writer->style,
			(struct spw_notes){ visit_own_notes, &writer->notes },
			(struct spw_byte_sink){ put_in_file, writer });
	writer->notes.size = 0;
	return rc;
}

static int begin_file(struct spw_table_writer *writer, struct spw_slice folder)
{
	static const char magic[SPW_PADDING] = SPW_PARQUET_MAGIC;
	char name[PATH_MAX + SPW_PADDING];
	int rc = spw_buffer_assign(writer->env, &writer->folder, folder);

	writer->file_size = 0;
	if (rc == SPW_OK)
		rc = spw_path_format(writer->env, name, "%.*s" SPW_PART_PREFIX "%0*" PRIu64 "%s",
				     (int)folder.size, (const char *)folder.data, SPW_PART_DIGITS,
				     writer->task.number, writer->suffix);
	if (rc == SPW_OK)
		rc = put_frame(writer, true, spw_string(name));
	if (rc < 0 || writes_parquet(writer))
		return rc < 0 ? rc : put_in_file(writer, spw_string(magic));
	return spw_buffer_assign(writer->env, &writer->text, writer->header);
}

/* Rows */

static int take_cell(struct spw_table_writer *writer, struct spw_slice *row, struct spw_cell *cell)
{
	return spw_cell_take(row, cell)
		       ? SPW_OK
		       : spw_refuse_packed_row(writer->env, writer->columns->child_count);
}

static int put_cell(struct spw_table_writer *writer, struct spw_builder *column,
		    struct spw_cell cell)
{
	struct spw_vector vector;
	int rc;

	if (cell.form != SPW_CELL_VALUE)
		return spw_line_put(&writer->line, column->type->name, cell.text,
				    cell.form == SPW_CELL_NULL || cell.form >= SPW_CELL_NUMBER);
	spw_builder_truncate(column, 0);
	rc = spw_value_unpack(writer->env, column, cell.text);
	vector = spw_builder_vector(column);
	if (rc == SPW_DONE)
		return spw_cell_refuse(writer->env, column->type, cell);
	return rc < 0 ? rc : spw_line_put_value(&writer->line, column->type->name, &vector, 0);
}

static int write_line(struct spw_table_writer *writer, struct spw_slice row)
{
	struct spw_cell cell;
	int rc = SPW_OK;

	spw_line_begin(&writer->line);
	for (size_t i = 0; i < writer->columns->child_count && rc == SPW_OK; i++) {
		rc = take_cell(writer, &row, &cell);
		if (rc == SPW_OK)
			rc = put_cell(writer, &writer->rows.children[i], cell);
	}
	if (rc == SPW_OK)
		rc = spw_line_end(&writer->line, false);
	if (rc == SPW_OK)
		rc = spw_buffer_append(writer->env, &writer->text, "\n", 1);
	return rc < 0 ? rc : put_text(writer, false);
}

static int write_vectors(struct spw_table_writer *writer, const struct spw_record *records,
			 size_t count)
{
	struct spw_slice rests[SPW_BATCH];
	struct spw_cell cells[SPW_BATCH];
	struct spw_batch batch = { .column_count = writer->columns->child_count, .count = count };
	int rc = SPW_OK;

	assert(count > 0 && count <= SPW_BATCH);
	for (size_t row = 0; row < count; row++)
		rests[row] = records[row].value;
	for (size_t i = 0; i < batch.column_count && rc == SPW_OK; i++) {
		struct spw_builder *column = &writer->rows.children[i];
		size_t done = 0;

		for (size_t row = 0; row < count && rc == SPW_OK; row++)
			rc = take_cell(writer, &rests[row], &cells[row]);
		spw_builder_truncate(column, 0);
		if (rc == SPW_OK)
			rc = spw_cells_parse(&writer->parser, column, cells, count, &done);
		if (rc == SPW_DONE)
			rc = spw_cell_refuse(writer->env, column->type, cells[done]);
	}
	if (rc == SPW_OK && rests[0].size > 0)
		rc = spw_refuse_packed_row(writer->env, batch.column_count);
	batch.columns = spw_builder_vector(&writer->rows).children;
	return rc < 0 ? rc : spw_parquet_writer_add(&writer->parquet, &batch);
}

/* How many of the records make a batch. A null takes a byte in a row, and a word or two in its
 * vector. */
static size_t batch_size(const struct spw_table_writer *writer, const struct spw_record *records,
			 size_t count)
{
	size_t least = writer->parquet.stash.leaf_count * sizeof(uint64_t);
	size_t size = 0;
	size_t taken = 0;

	for (; taken < count && size < BATCH_SIZE && spw_equal(records[taken].key, records->key);
	     taken++)
		size += spw_max(records[taken].value.size, least);
	return taken;
}

int spw_table_writer_add_rows(struct spw_table_writer *writer, const struct spw_record *records,
			      size_t count)
{
	int rc = SPW_OK;

	for (size_t step; count > 0 && rc == SPW_OK; records += step, count -= step) {
		step = writes_parquet(writer) ? batch_size(writer, records, count) : 1;
		if (writer->settings.is_tree &&
		    spw_compare(records->key, spw_buffer_slice(&writer->folder)) != 0) {
			rc = end_file(writer);
			if (rc == SPW_OK)
				rc = begin_file(writer, records->key);
		}
		if (rc == SPW_OK)
			rc = writes_parquet(writer) ? write_vectors(writer, records, step)
						    : write_line(writer, records->value);
	}
	return rc;
}

int spw_table_writer_add_batch(struct spw_table_writer *writer, const struct spw_batch *batch)
{
	assert(!writer->settings.is_tree);
	return spw_parquet_writer_add(&writer->parquet, batch);
}

int spw_table_writer_finish(struct spw_table_writer *writer, size_t *escaped)
{
	*escaped = writer->line.escaped;
	return writer->settings.is_tree ? end_file(writer)
					: spw_parquet_writer_flush(&writer->parquet);
}

static int prepare_format(struct spw_table_writer *writer)
{
	enum spw_archive archive = spw_archive_of(writer->suffix);
	bool is_tree = writer->settings.is_tree;

	if (writes_parquet(writer))
		return spw_parquet_writer_init(
			&writer->parquet, writer->env, writer->columns,
			is_tree ? (struct spw_byte_sink){ put_in_file, writer } : writer->task.out,
			is_tree ? (struct spw_byte_sink){ keep_note, writer } : writer->task.notes);
	writer->line = (struct spw_line){ writer->env, writer->settings.dialect, &writer->text };
	return archive != SPW_NO_ARCHIVE
		       ? spw_compressor_new(&writer->compressor, writer->env, archive)
		       : SPW_OK;
}

int spw_table_writer_new(struct spw_table_writer **result, struct spw_env *env,
			 struct spw_slice settings, struct spw_writer_task task)
{
	struct spw_table_writer *writer = spw_new(env, sizeof(*writer));
	int rc;

	*result = writer;
	if (writer == NULL)
		return SPW_EMEMORY;
	writer->env = writer->arena.env = writer->parser.env = env;
	writer->task = task;
	memcpy(&writer->settings, spw_take_bytes(&settings, sizeof(writer->settings)).data,
	       sizeof(writer->settings));
	writer->suffix = spw_take_bytes(&settings, strlen(settings.data) + 1).data;
	writer->style.header = settings;
	writer->columns = spw_type_parse(&writer->arena,
					 spw_take_bytes(&settings, strlen(settings.data) + 1).data);
	writer->header = settings;
	rc = writer->columns != NULL ? spw_builder_init(env, &writer->rows, writer->columns)
				     : (int)env->error.code;
	return rc < 0 ? rc : prepare_format(writer);
}

void spw_table_writer_free(struct spw_table_writer *writer)
{
	if (writer == NULL)
		return;
	spw_compressor_free(writer->compressor);
	spw_parquet_writer_release(&writer->parquet);
	spw_builder_release(writer->env, &writer->rows);
	spw_buffer_release(writer->env, &writer->parser.room);
	spw_buffer_release(writer->env, &writer->folder);
	spw_buffer_release(writer->env, &writer->notes);
	spw_buffer_release(writer->env, &writer->line.text);
	spw_buffer_release(writer->env, &writer->text);
	spw_arena_release(&writer->arena);
	spw_delete(writer->env, writer);
}
