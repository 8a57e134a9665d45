/* apps/cli/tables.h - what the commands that read tables share. They set `reads_tables`. */
#ifndef SPILLWAY_CLI_TABLES_H
#define SPILLWAY_CLI_TABLES_H

#include "apps/cli/command.h"

enum { MOST_NAMES = 1024 };

/* The value of an option like --by A,B. The names last as long as the process. */
struct name_list {
	const char *items[MOST_NAMES];
	size_t count;
};

/* Adds to a name_list. A name that holds a comma goes in double quotes. */
option_parser parse_names;

/* Adds the whole value to a name_list. */
option_parser parse_name;

static inline struct spw_names names_of(const struct name_list *list)
{
	return (struct spw_names){ list->items, list->count };
}

/* What `table_options` were given. */
struct table_settings {
	struct spw_table_options options; /* less its lists of names */
	bool skips_bad;
	struct name_list nulls;
	struct name_list select;
	struct spw_condition conditions[SPW_MOST_CELLS];
	size_t condition_count;
	struct name_list typed; /* the columns of --types */
	const char *types[MOST_NAMES];
	struct name_list partition_by;
};

extern struct table_settings table_settings;
extern const struct command_option table_options[];
extern const struct command_option table_filter_options[];
extern const struct command_option table_output_options[];

/* Returns what is wrong with the mix of those and the job's options, or NULL. */
const char *check_table_output(const struct invocation *invocation);

/* Whether rows are packed, as spillway/table.h describes. Of a table: whether it is Parquet. */
static inline bool is_packed(struct spw_dialect dialect)
{
	return dialect.format == SPW_PARQUET;
}

/* Whether a row's `literals` tell its strings from its other cells. */
static inline bool has_literals(struct spw_dialect dialect)
{
	return dialect.format == SPW_JSON_LINES || is_packed(dialect);
}

/* Whether any of `table_options` was given. A command that reads no table refuses them. */
bool table_options_given(void);
/* The same less --skip-bad, for lines that can be malformed too. */
bool table_layout_given(void);

/*
 * Reads the operands as one table, under those options. `map` gets the cells of these
 * columns. With `whole_rows` it also gets each row's text, ready for the output, whose
 * header is put in invocation->save. Without, the cells may be written as they are: those from
 * JSON are valid UTF-8.
 */
spw_dataset *read_table(struct invocation *invocation, struct spw_names columns, bool whole_rows,
			spw_rows_fn *map, const struct spw_closure *closure);

/* The steps of read_table(), for a command that has work to do between them. */

/* Opens a table whose header holds `required`. NULL on failure. */
spw_table *open_table(const struct invocation *invocation, struct spw_names paths,
		      struct spw_names required);

/* The same for the operands, with the columns of --where and --select required as well. */
spw_table *open_operands(const struct invocation *invocation, struct spw_names columns);

spw_dataset *map_table(struct invocation *invocation, spw_table *table, struct spw_names columns,
		       bool whole_rows, spw_rows_fn *map, const struct spw_closure *closure);

/* A `map` for those two, which makes each row's text a key. */
int emit_whole_rows(spw_call *call, const struct spw_row *rows, size_t count);

/* Gives the query its dialect, and the output its header. */
int prepare_whole_rows(struct invocation *invocation, spw_table *table, struct spw_query *query);

/* For an item of --types. `first` is the table whose format the output has by default. */
int declare_type(const struct invocation *invocation, const spw_table *first, spw_table *table,
		 const char *column, const char *type);

/* The name as the table writes it. */
const char *header_name(const spw_table *table, const char *name);

/* Puts SPW_EMPTY_ROW_MARK before a row that needs it, and returns the row's new end. */
static inline char *mark_if_empty(struct spw_dialect dialect, char *start, char *end)
{
	size_t size = (size_t)(end - start);

	if (!spw_row_needs_mark(dialect, spw_bytes(start, size)))
		return end;
	memmove(start + SPW_EMPTY_ROW_MARK_SIZE, start, size);
	memset(start, '"', SPW_EMPTY_ROW_MARK_SIZE);
	return end + SPW_EMPTY_ROW_MARK_SIZE;
}

/* Warns if a condition's value is also a column or holds another condition. It may survey. */
int warn_of_odd_value(const struct invocation *invocation, spw_table *table,
		      const struct spw_condition *condition);

/* A counter: the lines of --lines whose ID keeps the quotes around it. */
#define QUOTED_IDS "ids_with_quotes"

/* After a job: tells what reading its tables passed over, and what writing them changed. */
void report_table_counters(const spw_job *job);

/* Writing a table: table_output.c. A command that does so sets `writes_tables`. */

/* expect_output(), for an output that may be Parquet or folders. */
int expect_table(const struct invocation *invocation);

/* That of the output's files, and that in which the command must write its rows. */
struct spw_dialect stored_dialect(const struct invocation *invocation, const spw_table *table);
struct spw_dialect output_dialect(const struct invocation *invocation, const spw_table *table);

/* Makes these names the output's header. Returns a result of the library. */
int set_header(struct invocation *invocation, struct spw_dialect dialect, struct spw_names names);

/* The same for the table's own columns, or those of --select, which keep their types. */
int keep_header(struct invocation *invocation, const spw_table *table, struct spw_dialect dialect);

/* After the header, as in struct spw_output_column. It has no effect unless the rows are packed. */
void set_column_type(size_t column, const struct spw_type *type, const char *type_name);

/* What has been set so far. */
struct spw_table_output table_output(const struct invocation *invocation);

/* save_output() for rows in the output's dialect. `adds_nulls` is as in struct spw_table_output. */
int save_table(const struct invocation *invocation, spw_dataset *rows, enum spw_value_format format,
	       bool adds_nulls);

#endif
