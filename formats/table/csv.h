/*
 * formats/table/csv.h - rows and cells of separated text.
 *
 * The walk is a state machine over bytes, and the authority on where a row ends. A quote opens a
 * cell only as its first byte, or in a padded file after spaces; elsewhere it is text. The
 * scanner is a vectorised short cut for well-formed rows, and stops before any other.
 *
 * Two faults leave it unknown which lines are rows, and so can never be skipped: a cell
 * with line breaks whose closing quote is followed by text, and one that runs past
 * SPW_MULTILINE_LIMIT. That is also what lets a task find its first row by itself.
 */
#ifndef SPW_FORMATS_TABLE_CSV_H
#define SPW_FORMATS_TABLE_CSV_H

#include "formats/files/window.h"
#include "spill/sink.h"

#include <spillway/table.h>

/* Fixed, since work that one budget committed must hold under any other. */
#define SPW_MULTILINE_LIMIT (8 * SPW_MIB)

struct spw_csv_syntax {
	uint8_t separator;
	uint8_t newline; /* LF, or CR in a file that mostly has that alone */
	bool quoted;
	bool mixed_ends; /* both CR and LF end rows */
	bool padded;     /* spaces around a quoted cell are no part of it */
	uint8_t escape;  /* 0 for none */
	uint8_t comment; /* 0 for none */
};

static inline uint8_t spw_other_newline(struct spw_csv_syntax syntax)
{
	return syntax.newline == '\n' ? '\r' : '\n';
}

enum spw_csv_state {
	/* Outside any quoted cell */
	SPW_CSV_ROW_START,
	SPW_CSV_CELL_START,
	SPW_CSV_LEADING_SPACE,
	SPW_CSV_COMMENT,
	SPW_CSV_PLAIN,
	/* Inside quotes */
	SPW_CSV_QUOTED,
	SPW_CSV_ESCAPED,
	/* Behind a closing quote */
	SPW_CSV_AFTER_QUOTE,
	SPW_CSV_TRAILING_SPACE,
	SPW_CSV_AFTER_QUOTE_CR,
	SPW_CSV_LOST, /* no later byte can tell where rows end */
};

/* All zero is the start of a row. */
struct spw_csv_walk {
	enum spw_csv_state state;
	bool misquoted;       /* text followed a closing quote in this row */
	bool irregular;       /* the row has padding or escapes */
	bool multiline;       /* the latest quoted cell has a line break */
	uint64_t quoted_size; /* of that cell so far */
};

static inline bool spw_csv_in_quotes(const struct spw_csv_walk *walk)
{
	return walk->state == SPW_CSV_QUOTED || walk->state == SPW_CSV_ESCAPED;
}

/* Goes on through more of a row. Returns the index of the newline that ends it, or `size`. */
size_t spw_csv_walk_row(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
			const uint8_t *text, size_t size);

/* Writes a whole row as RFC 4180 has it, which takes no more bytes, and returns the copy. */
struct spw_slice spw_csv_regularize(struct spw_slice row, struct spw_csv_syntax syntax,
				    uint8_t *out);

/* Takes the first cell, quotes and all, off a regular row. False once the last has been taken. */
bool spw_csv_take_cell(struct spw_slice *row, struct spw_csv_syntax syntax, struct spw_slice *cell);

/* What a cell that starts with a quote stands for. May be written at `*room`, which advances. */
struct spw_slice spw_csv_unquote(struct spw_slice cell, char **room);

/* True if it has nothing but separators and white space. */
bool spw_csv_is_blank(struct spw_slice row, struct spw_csv_syntax syntax);

/* Where quotes are text: the row less its SPW_EMPTY_ROW_MARK, if it has one. */
struct spw_slice spw_csv_unmark(struct spw_slice row, struct spw_csv_syntax syntax);

static inline bool spw_csv_is_comment(struct spw_slice row, struct spw_csv_syntax syntax)
{
	return syntax.comment != 0 && row.size > 0 && *(const uint8_t *)row.data == syntax.comment;
}

/* CRLF that is written in Windows' text mode becomes CR CR LF, so there may be several. */
static inline struct spw_slice spw_without_cr(const uint8_t *line, size_t size)
{
	while (size > 0 && line[size - 1] == '\r')
		size--;
	return spw_bytes(line, size);
}

/* Finding a row from the middle of a file */

/*
 * Tells the state of a walk that has come from the row at `first_row` up to `offset`.
 * SPW_CSV_LOST means that an earlier row is malformed beyond recovery.
 */
int spw_csv_walk_to(struct spw_env *env, struct spw_window *window, struct spw_csv_syntax syntax,
		    uint64_t first_row, uint64_t offset, struct spw_csv_walk *walk);

/* Many rows at once */

#define SPW_CSV_MARKS 8192

/* Offsets into padded text that starts with a row. */
struct spw_csv_marks {
	size_t rows; /* up to SPW_BATCH */
	size_t cells;
	bool has_quotes;
	uint16_t row_ends[SPW_BATCH + 2 * SPW_PADDING];
	uint16_t cell_ends[SPW_CSV_MARKS + 2 * SPW_PADDING]; /* separators and row ends */
};

/* Looks at no more than the first 64 KiB, which must hold no escape and no comment. */
typedef void spw_csv_scan_fn(const uint8_t *text, size_t size, struct spw_csv_syntax syntax,
			     struct spw_csv_marks *marks);

spw_csv_scan_fn spw_csv_scan_portable;

/* The fastest that this processor runs. */
spw_csv_scan_fn *spw_csv_scanner(void);

/* Whether a cell that is not empty would lose its quotes in a dialect that has them. */
static inline bool spw_csv_is_in_quotes(struct spw_slice cell)
{
	const char *text = cell.data;

	return cell.size > 2 && text[0] == '"' && text[cell.size - 1] == '"';
}

#endif
