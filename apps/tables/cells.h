/* apps/tables/cells.h - cells on their way into a key, and out of it into a row. */
#ifndef SPILLWAY_TABLES_CELLS_H
#define SPILLWAY_TABLES_CELLS_H

#include "apps/cli/tables.h"

/* Names for a function's configuration, which may hold no pointers. */
struct name_pool {
	uint16_t starts[2 * SPW_MOST_CELLS];
	uint16_t count, used;
	char text[16 * 1024];
};

/* Adds the two strings as one name, or fails the job. */
int name_pool_add(spw_job *job, struct name_pool *pool, const char *prefix, const char *name);

static inline const char *name_pool_get(const struct name_pool *pool, size_t index)
{
	return pool->text + pool->starts[index];
}

static inline struct spw_slice name_pool_slice(const struct name_pool *pool, size_t index)
{
	size_t end = index + 1 < pool->count ? pool->starts[index + 1] : pool->used;

	return spw_bytes(name_pool_get(pool, index), end - pool->starts[index] - 1);
}

/* How cells make a key. One cell is its own key, unless something else must follow it. */
struct key_shape {
	uint8_t count;
	bool is_tuple;
};

/* Short cells move as two words that may overlap, since a call would cost more than they do. */
static inline char *copy_cell(char *out, struct spw_slice cell)
{
	const char *text = cell.data;

	if (cell.size >= 8 && cell.size <= 16) {
		memcpy(out, text, 8);
		memcpy(out + cell.size - 8, text + cell.size - 8, 8);
	} else if (cell.size >= 4 && cell.size < 8) {
		memcpy(out, text, 4);
		memcpy(out + cell.size - 4, text + cell.size - 4, 4);
	} else if (cell.size > 16) {
		memcpy(out, text, cell.size);
	} else if (cell.size > 0) {
		out[0] = text[0];
		out[cell.size / 2] = text[cell.size / 2];
		out[cell.size - 1] = text[cell.size - 1];
	}
	return out + cell.size;
}

static inline size_t key_bound(struct key_shape shape, const struct spw_slice *cells)
{
	size_t size = 1;

	for (size_t i = 0; i < shape.count; i++)
		size += shape.is_tuple ? SPW_KEY_STRING_BOUND(cells[i].size) : cells[i].size;
	return size;
}

/* Returns the end of the key. */
static inline char *put_key(char *out, struct key_shape shape, const struct spw_slice *cells)
{
	if (!shape.is_tuple)
		return copy_cell(out, cells[0]);
	for (size_t i = 0; i < shape.count; i++)
		out += spw_key_put_string(out, cells[i], SPW_ASCENDING);
	return out;
}

/* The cells may be written to `room`, which needs the key's size. */
void get_key(struct spw_slice key, struct key_shape shape, char *room, struct spw_slice *cells);

/* Writes the cells of one row, or of a part of one, into room that is known to suffice. */
struct row_writer {
	struct spw_dialect dialect;
	char *end;
	bool from_json;     /* the cells may hold halves of surrogate pairs */
	uint8_t text_form;  /* for a packed row: that of a cell which is no literal */
	bool quotes_commas; /* see hides_separator() */
	bool begun;
	bool failed;    /* JSON was given text that is no UTF-8 */
	size_t escaped; /* cells whose tabs or line breaks the dialect cannot hold */
};

static inline bool is_json(struct spw_dialect dialect)
{
	return dialect.format == SPW_JSON_LINES;
}

/* Whether rows of this width will be read as CSV with commas, though they have another separator.
 */
bool hides_separator(struct spw_dialect dialect, size_t width);

/* The row_writer's `text_form` for the cells of a table. */
uint8_t text_form_of(const spw_table *table);

/* The most that a cell takes, with what precedes it. */
static inline size_t cell_bound(struct spw_dialect dialect, size_t label_size, size_t size)
{
	return spw_cell_bound(dialect, size + label_size) + sizeof(",\"\":null");
}

/* JSON has a literal without quotes, and an empty one as null. */
void write_value(struct row_writer *row, struct spw_slice cell, bool literal);

/* Writes the value behind a separator if one is due, and in JSON behind its label. */
void write_cell(struct row_writer *row, struct spw_slice label, struct spw_slice cell,
		bool literal);

/* For separated text or a packed row, and a cell that is empty or a number that needs no quotes. */
static inline void write_plain_cell(struct row_writer *row, struct spw_slice cell)
{
	if (is_packed(row->dialect)) {
		spw_cell_pack(&row->end, SPW_CELL_NUMBER, cell);
		return;
	}
	*row->end = row->dialect.separator;
	row->end = copy_cell(row->end + row->begun, cell);
	row->begun = true;
}

/* Fails the call if the row has failed, and counts its escaped cells. */
int check_row(spw_call *call, const struct row_writer *row);

#endif
