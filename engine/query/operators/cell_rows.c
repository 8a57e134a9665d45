/* engine/query/operators/cell_rows.c - the steps that read a table's rows of cells, and make such.
 */
#include "engine/query/operators/pipeline.h"
#include "engine/task/call.h"

/* Reading. The step's `columns` are the cells and then their `literals`. */

static bool is_blank(struct spw_slice cell)
{
	const char *text = cell.data;

	while (cell.size > 0 && text[cell.size - 1] == ' ')
		cell.size--;
	return cell.size == 0;
}

/* A cell that is read as a number. */
struct number_cell {
	size_t place;
	const struct sql_expr *label, *may_be_text;
	const struct spw_type *type; /* of the digits */
	struct spw_decimal *parsed;
	struct sql_vector digits;
};

static void reject(struct sql_step *step, const struct spw_row *row,
		   const struct number_cell *number)
{
	enum { CELL_SHOWN = 40 };
	const char *column = number->label->constant.value.bytes.data;
	struct spw_slice cell = row->cells[number->place];
	spw_call *call = step->pipeline->call;
	struct spw_decimal other;

	if (!number->may_be_text->constant.value.integer ||
	    spw_decimal_parse(cell, !step->numbers.has_decimal_comma, &other))
		sql_check(sql_context_in(step), spw_reject_number(call, row->cells, column, cell));
	else
		sql_check(
			sql_context_in(step),
			spw_reject(
				call, row->cells,
				"'%.*s' in column '%s' is no number; --null names cells that count as empty, "
				"and --as-text compares a column as text",
				(int)spw_min(cell.size, CELL_SHOWN), (const char *)cell.data,
				column));
}

/* False if the row is rejected. */
SPW_INLINE bool parse(struct sql_step *step, const struct spw_row *rows, size_t row, size_t count,
		      struct number_cell *number)
{
	struct spw_slice cell = rows[row].cells[number->place];
	bool has_comma =
		step->numbers.has_decimal_comma && !(rows[row].literals >> number->place & 1);

	if (SPW_LIKELY(cell.size > 0 && spw_decimal_parse(cell, has_comma, &number->parsed[row])))
		return true;
	sql_null_set(sql_context_in(step), &number->digits, number->type, row, count);
	number->parsed[row] = (struct spw_decimal){ 0 };
	if (!is_blank(cell))
		reject(step, &rows[row], number);
	return is_blank(cell);
}

/* Gives the frame its numbers, and returns the rows that are not rejected. */
static struct sql_frame *parse_numbers(struct sql_step *step, struct sql_frame *frame,
				       const struct spw_row *rows)
{
	struct sql_context *context = frame->context;
	size_t count = step->values.count / SQL_NUMBER_CELL_PARTS;
	struct number_cell *numbers = sql_take(context, count * sizeof(*numbers));
	uint32_t *kept = sql_rows_new(context, frame->count);
	size_t kept_count = 0;

	for (size_t i = 0; i < count; i++) {
		void **parts = step->values.items + i * SQL_NUMBER_CELL_PARTS;

		numbers[i] = (struct number_cell){
			(size_t)sql_index(step->columns, parts[SQL_CELL]),
			parts[SQL_CELL_LABEL],
			parts[SQL_CELL_MAY_BE_TEXT],
			((const struct sql_expr *)parts[SQL_CELL_DIGITS])->type,
			sql_take(context, frame->count * sizeof(struct spw_decimal)),
			sql_vector_new(context, SQL_WIDE, frame->count)
		};
	}
	for (uint32_t row = 0; row < frame->count; row++) {
		size_t done = 0;

		while (done < count && parse(step, rows, row, frame->count, &numbers[done]))
			done++;
		kept[kept_count] = row;
		kept_count += done == count;
	}
	for (size_t i = 0; i < count; i++) {
		void **parts = step->values.items + i * SQL_NUMBER_CELL_PARTS;
		struct sql_vector exponents = sql_vector_new(context, SQL_INTEGER, frame->count);

		for (size_t row = 0; row < frame->count; row++) {
			numbers[i].digits.wides[row] = numbers[i].parsed[row].digits;
			exponents.integers[row] = numbers[i].parsed[row].exponent;
		}
		sql_frame_set(frame, parts[SQL_CELL_DIGITS], numbers[i].digits);
		sql_frame_set(frame, parts[SQL_CELL_EXPONENT], exponents);
	}
	return kept_count < frame->count ? sql_frame_pick(frame, kept, kept_count) : frame;
}

/* An empty cell is null, unless it is one of the step's `keys`. */
static void read_column(struct sql_step *step, struct sql_frame *frame, const struct spw_row *rows,
			size_t place)
{
	struct sql_expr *column = step->columns.items[place];
	struct sql_vector cells = sql_vector_new(frame->context, SQL_BYTES, frame->count);

	for (size_t row = 0; row < frame->count; row++) {
		cells.bytes[row] = rows[row].cells[place];
		if (cells.bytes[row].size > 0)
			continue;
		cells.bytes[row] = sql_no_bytes();
		if (place >= step->keys.count)
			sql_null_set(frame->context, &cells, column->type, row, frame->count);
	}
	sql_frame_set(frame, column, cells);
}

void sql_read_cells(struct sql_step *step, const struct spw_row *rows, size_t count)
{
	struct sql_frame *frame = sql_step_frame(step, count);
	struct sql_vector literals = sql_vector_new(frame->context, SQL_INTEGER, count);
	size_t width = step->columns.count - 1;

	for (size_t place = 0; place < width; place++) {
		if (sql_index(step->values, step->columns.items[place]) < 0)
			read_column(step, frame, rows, place);
	}
	for (size_t row = 0; row < count; row++)
		literals.integers[row] = (int64_t)rows[row].literals;
	sql_frame_set(frame, step->columns.items[width], literals);
	sql_pass_on(step, parse_numbers(step, frame, rows));
}

/*
 * Writing. A record's value is a row's `literals`, and then each cell behind its size. The step's
 * `keys` are the key's cells and their literals. Its `values` are counts, numbers as strings, and
 * flagged texts as binaries.
 */

static uint8_t *put_cell(uint8_t *out, struct spw_slice cell)
{
	out = spw_varint_put(out, cell.size);
	spw_copy(out, cell.data, cell.size);
	return out + cell.size;
}

/* Sets `*is_literal` for anything but a text that has quotes. */
static uint8_t *put_result(uint8_t *out, unsigned kind, struct sql_vector results, size_t row,
			   bool *is_literal)
{
	struct spw_slice cell;

	*is_literal = true;
	if (kind == SPW_KIND_INT64) {
		*out = (uint8_t)(spw_put_scaled((char *)out + 1, results.integers[row], 0) -
				 (char *)out - 1);
		return out + 1 + *out;
	}
	cell = results.bytes[row];
	if (kind == SPW_KIND_BINARY && cell.size > 0)
		*is_literal = ((const char *)cell.data)[--cell.size];
	return put_cell(out, cell);
}

static void write_cells(struct sql_step *step, struct sql_frame *frame)
{
	const struct sql_vector *keys = sql_evaluate_all(frame, step->keys);
	const struct sql_vector *results = sql_evaluate_all(frame, step->values);
	struct sql_expr *const *exprs = (struct sql_expr *const *)step->values.items;
	size_t key_count = step->keys.count - 1;

	for (size_t row = 0; row < frame->count; row++) {
		uint64_t literals =
			(uint64_t)keys[key_count].integers[row] & ((UINT64_C(1) << key_count) - 1);
		size_t bound = sizeof(literals) + (key_count + step->values.count) * SPW_PADDING;
		uint8_t *room, *out;

		for (size_t i = 0; i < key_count; i++)
			bound += keys[i].bytes[row].size;
		for (size_t i = 0; i < step->values.count; i++)
			bound += exprs[i]->type->kind != SPW_KIND_INT64 ? results[i].bytes[row].size
									: 0;
		room = sql_record_room(step, bound);
		out = room + sizeof(literals);
		for (size_t i = 0; i < key_count; i++)
			out = put_cell(out, keys[i].bytes[row]);
		for (size_t i = 0; i < step->values.count; i++) {
			bool is_literal;

			out = put_result(out, exprs[i]->type->kind, results[i], row, &is_literal);
			literals |= (uint64_t)is_literal << (key_count + i);
		}
		memcpy(room, &literals, sizeof(literals));
		sql_record_commit(step, room, room, out);
	}
}

const struct sql_step_ops sql_write_cells_step = { .push = write_cells };

static int show_rows(spw_call *call, struct spw_record *records, size_t count)
{
	struct spw_slice cells[SPW_MOST_CELLS];
	struct spw_row row = { cells };
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		const uint8_t *at = records[i].value.data;
		const uint8_t *end = at + records[i].value.size;

		row.literals = spw_load64(at);
		at += sizeof(row.literals);
		for (struct spw_slice *cell = cells; at < end; at += cell++->size)
			cell->data = at = spw_varint_get(at, &cell->size);
		rc = ((spw_rows_fn *)call->function.code)(call, &row, 1);
	}
	return rc;
}

const struct spw_operator sql_show_cells = { .name = "cells", .push = show_rows };
