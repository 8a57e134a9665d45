/* formats/columns/parse.h - from cells to the values of a type. */
#ifndef SPW_FORMATS_COLUMNS_PARSE_H
#define SPW_FORMATS_COLUMNS_PARSE_H

#include "formats/columns/cell.h"

/* All zero but for `env` is ready. */
struct spw_cell_parser {
	struct spw_env *env;
	/*
	 * The type was inferred from other cells, so one that would have changed the guess does not
	 * fit. Otherwise a cell fits if the type holds its value, as an integer holds 007.
	 */
	bool is_strict;
	struct spw_buffer room;
};

/* SPW_DONE if the cell does not fit. The builder is then as it was. */
int spw_cell_parse(struct spw_cell_parser *parser, struct spw_builder *builder,
		   struct spw_cell cell);

/* The same for many cells. `*done` counts those that were added. */
int spw_cells_parse(struct spw_cell_parser *parser, struct spw_builder *builder,
		    const struct spw_cell *cells, size_t count, size_t *done);

/* Sets the error that a cell does not fit a column, which has its name. Returns SPW_EDATA. */
int spw_cell_refuse(struct spw_env *env, const struct spw_type *column, struct spw_cell cell);

/* For padded text. */
bool spw_is_utf8(struct spw_slice text);

#endif
