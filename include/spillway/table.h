/*
 * spillway/table.h - CSV, TSV, JSON and Parquet, with columns known by name.
 *
 * Open a table to learn its columns. Then map it with a query, which says what your
 * function is to get of each row. Every file has its own header, order and dialect.
 * spw_table_map() gives rows of text, and spw_table_scan() gives typed columns.
 */
#ifndef SPILLWAY_TABLE_H
#define SPILLWAY_TABLE_H

#include <spillway/columns.h>
#include <spillway/dataset.h>

/* Valid until its job is freed. Calls that return a dataset pass a NULL table on. */
typedef struct spw_table spw_table;

enum spw_table_format { SPW_ANY_FORMAT, SPW_CSV, SPW_TSV, SPW_JSON_LINES, SPW_PARQUET };

/*
 * How rows are written down. It has no padding, so it may be part of a configuration. In
 * SPW_PARQUET a row is *packed*, for spw_save_table(): it is its cells end to end, and a null is
 * the byte 0.
 */
struct spw_dialect {
	uint8_t format; /* an enum spw_table_format */
	char separator;
	bool quoted; /* cells may be quoted as in RFC 4180 */
};

struct spw_names {
	const char *const *items;
	size_t count;
};

struct spw_condition;

enum spw_table_flag {
	/* Each folder like dt=2024-03-01 is a column. Otherwise one is only once it is named. */
	SPW_FOLDER_COLUMNS = 1,
};

struct spw_table_options {
	/* What is zero follows from each file's extension and header. CSV is always quoted. */
	struct spw_dialect dialect;
	/* The columns are named 1, 2 and so on. */
	bool no_header;
	/* Numbers in cells are written as 1,5. */
	bool decimal_comma;
	/* Cells that count as empty. */
	struct spw_names nulls;
	/*
	 * Columns that the table must have. A file's header is its first row that holds them all,
	 * unless a full row lies above that. In JSON Lines, each must occur in some row.
	 */
	struct spw_names required;
	/* Lines to pass over at the top of each file. */
	uint16_t skip_lines;
	/* Inside quotes, this byte makes a following quote, or itself, text. 0 for none. */
	char escape;
	/* Lines that start with this byte are passed over. 0 for none. */
	char comment;
	/* A short row is filled with empty cells, and surplus empty cells are dropped. */
	bool pad_rows;
	/* A column that a file lacks is empty in that file's rows. */
	bool union_by_name;
	/* A row of nothing but separators is a row of empty cells, and is not skipped. */
	bool keep_empty_rows;
	/* Conditions that every query will have. Folders that fail them are never opened. */
	const struct spw_condition *conditions;
	size_t condition_count;
	size_t flags; /* any of enum spw_table_flag */
	void *reserved[4];
};

/*
 * Lists the files, as spw_read_text() does, and reads the first header. NULL on failure.
 * A pipe, an archive or a search for a required field needs the work directory, so call
 * spw_expect_output() first.
 */
SPW_API spw_table *spw_table_open(spw_job *job, const char *const *paths, size_t count,
				  const struct spw_table_options *options);

/* The columns of the first file that is not empty; in JSON Lines, the fields of its first rows. */
SPW_API struct spw_names spw_table_columns(const spw_table *table);

/*
 * Extends those columns to the fields of all rows, in the order in which they first occur.
 * For JSON Lines, or with `union_by_name`, this may be an action that reads the whole table.
 * Names that were lent before are no longer valid. Past 32,768 columns it stops, and returns
 * SPW_DONE. Whole rows of such a table can be read only as JSON.
 */
SPW_API int spw_table_survey(spw_table *table);

/* A key for each column or field that the table has, however many. Keys may repeat. */
SPW_API spw_dataset *spw_table_fields(spw_table *table);

/* Whether any row has this column or nested field. It may survey, but has no limit on columns. */
SPW_API int spw_table_has(spw_table *table, const char *name, bool *found);

/*
 * The index of the column with this name, or else of the only column whose name
 * differs from it just in case and outer spaces. Negative if there is none.
 */
SPW_API int spw_table_find(const spw_table *table, const char *name);

/* The first file's header and any surveyed columns, less the line end. Empty if it has none. */
SPW_API struct spw_slice spw_table_header(const spw_table *table);

/*
 * The first file's dialect, unless `output` has another format's extension. `output` may be NULL.
 * An output is Parquet only by its extension, so without one a table of Parquet gives CSV. For a
 * NULL table only the extension counts.
 */
SPW_API struct spw_dialect spw_table_dialect(const spw_table *table, const char *output);

/* Reading rows */

/* A set of outcomes: SPW_LESS | SPW_GREATER is "differs". */
enum spw_comparison { SPW_LESS = 1, SPW_EQUAL = 2, SPW_GREATER = 4 };

/*
 * Compares as numbers if `value` is one, unless `as_text`; otherwise as bytes. A test of
 * order fails for an empty cell, and rejects a cell that should be a number and is none.
 */
struct spw_condition {
	const char *column;
	unsigned accepted; /* of enum spw_comparison */
	const char *value;
	bool as_text;
};

/* A NULL `to` leaves the column out. */
struct spw_rename {
	const char *from, *to;
};

#define SPW_MOST_CELLS 64

enum spw_query_flag {
	/* The conditions only skip folders and row groups. Rows that fail them may still be read.
	 */
	SPW_CONDITIONS_ARE_HINTS = 1,
};

struct spw_query {
	/* The columns for each row's `cells`. In JSON and Parquet, "a.b" names a nested field. */
	struct spw_names cells;
	/* Only rows that meet all of these are read. */
	const struct spw_condition *conditions;
	size_t condition_count;
	/* The dialect of each row's `text`. All zero asks for no text. */
	struct spw_dialect dialect;
	/* The columns of that text; by default all of the table's, in its order. */
	struct spw_names select;
	const struct spw_rename *renames;
	size_t rename_count;
	/* The text will be only a part of a row, so it never gets SPW_EMPTY_ROW_MARK. */
	bool partial;
	/* For sampling rows that will be read again: bad rows are skipped, and not counted. */
	bool tentative;
	/* Cells from JSON have been through spw_replace_surrogates(). */
	bool whole_characters;
	size_t flags; /* any of enum spw_query_flag */
	void *reserved[6];
};

struct spw_row {
	/* Without their quotes and escapes. `cells` is also the row's `where` for spw_reject(). */
	const struct spw_slice *cells;
	/* The row as it is to be written, less the line end. */
	struct spw_slice text;
	/* Its place in the input, about in bytes. Later rows have greater ones. */
	uint64_t position;
	/* Bit i is set if cells[i] would have no quotes in JSON. An empty one is null or absent. */
	uint64_t literals;
};

/* Emits any number of records for a few hundred rows, all of one file. */
typedef int spw_rows_fn(spw_call *call, const struct spw_row *rows, size_t count);

/* Calls `map` for the rows, in parallel. One that does not fit goes to spw_reject(). */
SPW_API spw_dataset *spw_table_map(spw_table *table, const struct spw_query *query,
				   spw_rows_fn *map, const struct spw_closure *closure);

/* Grouping rows. docs/tables.md tells what each aggregate gives. Empty cells are skipped. */

enum spw_aggregate_kind {
	/* Of numbers. A cell that is none goes to spw_reject(). */
	SPW_SUM,
	SPW_MEAN,
	SPW_MIN,
	SPW_MAX,
	SPW_STDEV,
	SPW_MEDIAN,
	/* Of any text */
	SPW_DISTINCT,
	SPW_COUNT,
	SPW_FIRST,
	SPW_LAST,
	SPW_MIN_TEXT,
	SPW_MAX_TEXT,
	/* Of no column */
	SPW_ROWS,
};

struct spw_aggregate {
	enum spw_aggregate_kind kind;
	const char *column;
};

/*
 * Groups the rows by the query's cells, as text, and calls `map` for the groups in byte order. A
 * group's cells are its key and then the results, SPW_MOST_CELLS at most. It has no `text`.
 */
SPW_API spw_dataset *spw_table_group(spw_table *table, const struct spw_query *query,
				     const struct spw_aggregate *aggregates, size_t count,
				     spw_rows_fn *map, const struct spw_closure *closure);

/* Reading typed columns */

/*
 * Gives a column a type, such as "bigint", "decimal(9,2)" or "array<string>", for later queries. A
 * cell that does not fit goes to spw_reject(). Rows that stay text, from text, are not checked.
 */
SPW_API int spw_table_declare(spw_table *table, const char *column, const char *type);

/* A column's or nested field's type as it is declared or stored, or NULL if it must be inferred. */
SPW_API const struct spw_type *spw_table_type(const spw_table *table, const char *name);

/*
 * A struct of the columns that spw_table_scan() gives for this query. It may survey, and infers
 * types from rows that are spread over the files. NULL on failure.
 */
SPW_API const struct spw_type *spw_table_schema(spw_table *table, const struct spw_query *query);

typedef int spw_columns_fn(spw_call *call, const struct spw_batch *batch);

/*
 * Calls `map` for batches of the query's `select`, which may be any number of columns, or else of
 * all. The query may have no cells and no dialect. Parquet's other columns are not read, nor are
 * row groups whose statistics fail a condition.
 */
SPW_API spw_dataset *spw_table_scan(spw_table *table, const struct spw_query *query,
				    spw_columns_fn *map, const struct spw_closure *closure);

typedef int spw_sample_fn(void *argument, const struct spw_batch *batch);

/*
 * Shows `look` a few batches from all over the table, in this process, as spw_table_scan() would
 * give them. From their size it guesses the number of the table's rows.
 */
SPW_API int spw_table_sample(spw_table *table, const struct spw_query *query, spw_sample_fn *look,
			     void *argument, uint64_t *rows);

/*
 * For when an action has failed with SPW_ETYPE: from now on, types are inferred from all rows, by
 * an action of its own. Build the plan again, and it will not fail in that way.
 */
SPW_API void spw_table_widen(spw_table *table);

/* Writing tables */

struct spw_output_column {
	const char *name;
	/* From spw_table_type(). Cells that the table has packed from Parquet need it. */
	const struct spw_type *type;
	/* Otherwise as for spw_table_declare(), or NULL to infer the type from all the column's
	 * cells. */
	const char *type_name;
};

struct spw_table_output {
	/* Of the files. One of text needs `partition_by`: for others there is spw_save_text(). */
	struct spw_dialect dialect;
	/* Of text: the start of each file. */
	struct spw_slice header;
	/* Writes a folder like dt=2024-03-01 for each value, and leaves these columns out of the
	 * files. */
	struct spw_names partition_by;
	/* Unless 0, writes a directory of so many parts. Not with `partition_by`. */
	uint32_t parts;
	/* Ends the name of each part. By default it is the format's extension. */
	const char *suffix;

	/* The rest is for spw_save_table() alone. */
	const struct spw_output_column *columns;
	size_t column_count;
	/* A record's key is its packed row. Otherwise its value is. */
	bool rows_are_keys;
	/* A cell may be null even where its type says that it is required. */
	bool adds_nulls;
	/* If the columns are those of this table, Arrow's and Spark's notes on their types are
	 * kept. */
	const spw_table *origin;
	void *reserved[6];
};

/* Writes packed rows. As with spw_save_text(), the output appears whole or not at all. */
SPW_API int spw_save_table(spw_dataset *rows, const char *path,
			   const struct spw_table_output *output);

/* Writes what spw_table_scan() would give. If it must widen the types, it does so, with a notice.
 */
SPW_API int spw_table_save(spw_table *table, const struct spw_query *query, const char *path,
			   const struct spw_table_output *output);

/* spw_expect_output() for those two. Of `output` it needs only the parts and the folders. */
SPW_API int spw_expect_table(spw_job *job, const char *path, const struct spw_table_output *output);

/* What a packed cell's text is, which tells how its type is inferred. */
enum spw_cell_form {
	SPW_CELL_NULL,
	SPW_CELL_TEXT,       /* as in CSV: it may be a number, a date and so on. Empty is null. */
	SPW_CELL_COMMA_TEXT, /* the same, with numbers like 1,5 */
	SPW_CELL_STRING,     /* as in JSON, less the quotes: it may be a date, but no number */
	SPW_CELL_NUMBER,     /* exact, and without quotes in JSON */
	SPW_CELL_JSON,       /* a valid value of JSON that is no string */
};

/* Writes a packed cell at `*out`, within spw_cell_bound(), and advances that. */
SPW_API void spw_cell_pack(char **out, enum spw_cell_form form, struct spw_slice text);

/* The counters of what reading passed over or changed, for spw_job_counter(). */
#define SPW_EMPTY_ROWS "empty_rows_skipped"
#define SPW_ESCAPED_CELLS "tsv_cells_escaped"
/* Cells of a query that are in quotes, in TSV whose first rows have none. */
#define SPW_LATE_QUOTES "tsv_late_cells_with_quotes"
/* These two leave out the first file, about which spw_table_open() gives a notice. */
#define SPW_TITLE_LINES "title_lines_skipped"
#define SPW_QUOTED_FILES "tsv_files_with_quotes"

/* Writing cells */

/* The most bytes that spw_cell_put() makes of `size`. */
static inline size_t spw_cell_bound(struct spw_dialect dialect, size_t size)
{
	return (dialect.format == SPW_JSON_LINES ? 6 : 2) * size + 2;
}

/*
 * Writes a cell at `*out` and advances that: quoted if need be, or as a JSON string.
 * Without quoting, line breaks become \n and \r, and a separator \t. False if the
 * dialect cannot hold the cell: JSON takes only UTF-8.
 */
SPW_API bool spw_cell_put(char **out, struct spw_dialect dialect, struct spw_slice cell);

/*
 * A cell from JSON may hold half of a surrogate pair, which only JSON can write. This makes such
 * text valid UTF-8 of the same size: each half becomes U+FFFD.
 */
SPW_API void spw_replace_surrogates(char *text, size_t size);

/* Readers skip a row of bare separators, so a row of empty cells is written behind this mark. */
#define SPW_EMPTY_ROW_MARK "\"\""
#define SPW_EMPTY_ROW_MARK_SIZE ((size_t)2)

/*
 * Whether a whole row needs that mark. Where quotes are text, so does a row that only seems
 * to have it already, since readers take one mark off.
 */
static inline bool spw_row_needs_mark(struct spw_dialect dialect, struct spw_slice row)
{
	const char *text = (const char *)row.data;
	size_t size = row.size;

	while (size > 0 && text[size - 1] == dialect.separator)
		size--;
	if (size == 0)
		return true;
	if (text[0] != '"' || dialect.quoted || size < SPW_EMPTY_ROW_MARK_SIZE)
		return false;
	while (size > 0 && text[size - 1] == '"')
		size--;
	return size == 0;
}

/* Numbers in cells */

/* Exactly digits * 10^exponent, with the decimals that it was written with. */
struct spw_decimal {
	__extension__ __int128 digits;
	int exponent;
};

#define SPW_DECIMAL_DIGITS 38
#define SPW_DECIMAL_EXPONENT 400 /* the greatest, of either sign */

/* Takes forms like -12, 1.50, .5 and 1e-7, between blanks. False for anything else. */
SPW_API bool spw_decimal_parse(struct spw_slice cell, bool decimal_comma,
			       struct spw_decimal *number);

/* Negative, zero or positive. */
SPW_API int spw_decimal_compare(const struct spw_decimal *a, const struct spw_decimal *b);

/* Writes bytes whose order is that of the numbers, and which are equal for equal ones. */
#define SPW_DECIMAL_KEY_SIZE ((size_t)18)
SPW_API void spw_decimal_key(void *out, const struct spw_decimal *number);

/* spw_reject() for a cell that is no number, with the option that would admit it. */
SPW_API int spw_reject_number(spw_call *call, const void *where, const char *column,
			      struct spw_slice cell);

#endif
