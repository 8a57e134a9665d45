/*
 * formats/columns/cell.h - a cell that may not have a type yet, and rows packed from such cells.
 *
 * A *packed row* is how a row travels through a shuffle on its way to a typed output. It is its
 * cells end to end, so joining two rows is concatenation. A cell is a varint, which holds its size
 * and its form, and then its bytes. Null is the single byte 0.
 *
 * A cell from a text table keeps its text, and gets a type only when it is written. A cell from a
 * vector keeps the value's bytes, or for a nested value the packed cells of its parts.
 */
#ifndef SPW_FORMATS_COLUMNS_CELL_H
#define SPW_FORMATS_COLUMNS_CELL_H

#include "formats/columns/builder.h"

#include <spillway/table.h>

/* The forms besides those of enum spw_cell_form. */
enum { SPW_CELL_VALUE = SPW_CELL_JSON + 1, SPW_CELL_FORM_BITS = 3 };

struct spw_cell {
	struct spw_slice text; /* padded */
	unsigned form;
};

/* Takes the first cell off a packed row. False if the row has none, or is malformed. */
static inline bool spw_cell_take(struct spw_slice *row, struct spw_cell *cell)
{
	size_t head;
	const uint8_t *start = spw_varint_get(row->data, &head);
	size_t size = head >> SPW_CELL_FORM_BITS;
	size_t whole = (size_t)(start - (const uint8_t *)row->data) + size;

	*cell = (struct spw_cell){ { start, size }, head & ((1 << SPW_CELL_FORM_BITS) - 1) };
	if (whole > row->size)
		return false;
	spw_take_bytes(row, whole);
	return true;
}

/* Writes the bytes of a value as a cell, in at most SPW_VARINT_BOUND more. Returns the end. */
uint8_t *spw_value_put(uint8_t *out, const struct spw_type *type, struct spw_slice value);

/* Appends a row of a vector as a packed cell. */
int spw_value_pack(struct spw_env *env, struct spw_buffer *packed, const struct spw_vector *vector,
		   size_t row);

/* Adds a cell of the form SPW_CELL_VALUE, for which there is room. SPW_DONE if it is of another
 * type. */
int spw_value_unpack(struct spw_env *env, struct spw_builder *builder, struct spw_slice value);

/* The cell that a valid value of JSON stands for. A string may be written at `*room`. */
struct spw_cell spw_cell_of_json(struct spw_slice value, char **room);

#endif
