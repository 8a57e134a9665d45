#include "apps/tables/cells.h"

#include <stdio.h>

int name_pool_add(spw_job *job, struct name_pool *pool, const char *prefix, const char *name)
{
	size_t size = strlen(prefix) + strlen(name) + 1;

	if (pool->count == sizeof(pool->starts) / sizeof(*pool->starts) ||
	    size > sizeof(pool->text) - pool->used)
		return spw_job_fail(job, SPW_EINVAL, "the columns' names are too many or too long");
	snprintf(pool->text + pool->used, size, "%s%s", prefix, name);
	pool->starts[pool->count++] = pool->used;
	pool->used += (uint16_t)size;
	return SPW_OK;
}

void get_key(struct spw_slice key, struct key_shape shape, char *room, struct spw_slice *cells)
{
	cells[0] = key;
	for (size_t i = 0; i < shape.count && shape.is_tuple; i++) {
		cells[i] = spw_bytes(room, 0);
		spw_key_get_string(&key, room, &cells[i].size);
		room += cells[i].size;
	}
}

bool hides_separator(struct spw_dialect dialect, size_t width)
{
	const struct spw_table_options *given = &table_settings.options;

	return width == 1 && dialect.format == SPW_CSV && dialect.separator != ',' &&
	       !given->dialect.separator && !given->decimal_comma;
}

uint8_t text_form_of(const spw_table *table)
{
	if (has_literals(spw_table_dialect(table, NULL)))
		return SPW_CELL_STRING;
	return table_settings.options.decimal_comma ? SPW_CELL_COMMA_TEXT : SPW_CELL_TEXT;
}

void write_value(struct row_writer *row, struct spw_slice cell, bool literal)
{
	struct spw_dialect dialect = row->dialect;
	char *start = row->end;

	if (is_packed(dialect)) {
		spw_cell_pack(&row->end, literal ? SPW_CELL_JSON : row->text_form, cell);
		if (row->from_json)
			spw_replace_surrogates(row->end - cell.size, cell.size);
		return;
	}
	if (is_json(row->dialect) && literal) {
		row->end = copy_cell(row->end, cell.size > 0 ? cell : spw_string("null"));
		return;
	}
	if (row->quotes_commas && cell.size > 0 && memchr(cell.data, ',', cell.size))
		dialect.separator = ',';
	row->failed |= !spw_cell_put(&row->end, dialect, cell);
	if (row->from_json && !is_json(row->dialect))
		spw_replace_surrogates(start, (size_t)(row->end - start));
	if (!row->dialect.quoted && !is_json(row->dialect) && row->end > start + cell.size)
		row->escaped++;
}

void write_cell(struct row_writer *row, struct spw_slice label, struct spw_slice cell, bool literal)
{
	if (row->begun && !is_packed(row->dialect))
		*row->end++ = row->dialect.separator;
	row->begun = true;
	if (is_json(row->dialect)) {
		write_value(row, label, false);
		*row->end++ = ':';
	}
	write_value(row, cell, literal);
}

int check_row(spw_call *call, const struct row_writer *row)
{
	if (row->failed)
		return spw_fail(call, "JSON can hold only UTF-8; name the input's --encoding");
	return row->escaped > 0 ? spw_counter_add(call, SPW_ESCAPED_CELLS, (int64_t)row->escaped)
				: SPW_OK;
}
