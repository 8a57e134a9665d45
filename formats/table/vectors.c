/* formats/table/vectors.c - parsing the typed columns of a batch of text, one column after another.
 */
#include "formats/table/batch.h"

static int gather_cells(struct spw_shaper *shaper, size_t pick, enum spw_batch_kind kind,
			struct spw_cell *cells)
{
	const struct spw_table_request *request = &shaper->request;
	size_t count = shaper->row_count;
	size_t size = 0;
	char *room;
	int rc;

	if (!spw_shaper_reads_json(shaper) && !request->flags.decimal_comma &&
	    spw_request_list(request, SPW_LIST_NULLS).count == 0) {
		bool has_quotes = false;

		for (size_t i = 0; i < count; i++) {
			struct spw_slice field = shaper->rows[i].cells[pick];

			cells[i] = (struct spw_cell){ field, field.size > 0 ? SPW_CELL_TEXT
									    : SPW_CELL_NULL };
			has_quotes |= *(const char *)field.data == '"';
		}
		if (kind == SPW_BATCH_PLAIN || !has_quotes)
			return SPW_OK;
	}
	for (size_t i = 0; i < count; i++)
		size += shaper->rows[i].cells[pick].size;
	rc = spw_buffer_reserve(shaper->env, &shaper->typing.room, size);
	room = (char *)shaper->typing.room.data;
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		cells[i] = spw_field_cell(shaper, shaper->rows[i].cells[pick], &room);
	return rc;
}

/* A cell that is not UTF-8 is bad whatever the type, so no wider one is asked for. */
static int report_misfit(struct table_reader *reader, const struct spw_typed_column *column,
			 const struct spw_row *row, struct spw_cell cell)
{
	const struct spw_complaints *complaints = &reader->shaper.complaints;
	struct spw_error *error = &reader->base.env->error;
	struct spw_error complaint;
	char place[sizeof(error->message) / 2];
	int rc = spw_cell_refuse(reader->base.env, column->builder.type, cell);

	if (rc != SPW_EDATA)
		return rc;
	complaint = *error;
	if (column->is_declared || !spw_is_utf8(cell.text))
		return complaints->reject(complaints->call, row->cells, "%s", complaint.message);
	if (reader->base.ops->locate(&reader->base, row->cells, place, sizeof(place)))
		spw_error_prefix(&complaint, "%s", place);
	return spw_error_set(error, SPW_ETYPE, "%s", complaint.message);
}

static int parse_column(struct table_reader *reader, struct spw_typed_column *column,
			enum spw_batch_kind kind, bool *is_dropped)
{
	struct spw_shaper *shaper = &reader->shaper;
	struct spw_cell_parser *parser = &shaper->typing.parser;
	struct spw_cell cells[SPW_BATCH];
	size_t pick = shaper->cell_count + shaper->condition_count + column->written;
	int rc = gather_cells(shaper, pick, kind, cells);

	parser->is_strict = !column->is_declared;
	spw_builder_truncate(&column->builder, 0);
	for (size_t row = 0; rc == SPW_OK && row < shaper->row_count; row++) {
		size_t done;

		rc = spw_cells_parse(parser, &column->builder, cells + row, shaper->row_count - row,
				     &done);
		if (rc != SPW_DONE)
			break;
		row += done;
		rc = is_dropped[row]
			     ? SPW_OK
			     : report_misfit(reader, column, &shaper->rows[row], cells[row]);
		is_dropped[row] = true;
		if (rc == SPW_OK)
			rc = spw_builder_add_null(shaper->env, &column->builder);
	}
	return rc;
}

int spw_batch_type(struct table_reader *reader, enum spw_batch_kind kind)
{
	struct spw_shaper *shaper = &reader->shaper;
	struct spw_typing *typing = &shaper->typing;
	bool is_dropped[SPW_BATCH] = { false };
	size_t kept = 0;

	for (size_t i = 0; i < typing->count; i++) {
		int rc = parse_column(reader, &typing->columns[i], kind, is_dropped);

		if (rc < 0)
			return rc;
		typing->vectors[i] = spw_builder_vector(&typing->columns[i].builder);
	}
	for (size_t row = 0; row < shaper->row_count; row++) {
		typing->selection[kept] = (uint32_t)row;
		shaper->rows[kept] = shaper->rows[row];
		kept += !is_dropped[row];
	}
	typing->batch = (struct spw_batch){ typing->vectors, typing->count, kept,
					    kept < shaper->row_count ? typing->selection : NULL };
	shaper->row_count = kept;
	return SPW_OK;
}
