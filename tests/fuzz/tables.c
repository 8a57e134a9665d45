/* tests/fuzz/tables.c - CSV, TSV and JSON Lines, from the search for a header to rewritten rows. */
#include "formats/json/json.h"
#include "formats/table/reader.h"
#include "formats/table/survey.h"
#include "tests/fuzz/fuzz.h"

#define MOST_CELLS 4

static const struct spw_dialect inputs[] = {
	{ SPW_ANY_FORMAT },
	{ SPW_CSV },
	{ SPW_TSV },
	{ SPW_JSON_LINES },
	{ SPW_CSV, ';', true },
	{ SPW_TSV, '\t', true },
};

static const struct spw_dialect outputs[] = {
	{ SPW_ANY_FORMAT },
	{ SPW_CSV, ',', true },
	{ SPW_TSV, '\t', false },
	{ SPW_JSON_LINES, ',', false },
};

enum choice {
	NO_HEADER = 1,
	REQUIRES = 2,
	SELECTS = 4,
	FILTERS = 8,
	HAS_NULLS = 16,
	ESCAPES = 32,
	COMMENTS = 64,
	PADS = 128,
};

/* What a reading of the file gave. */
struct spw_call {
	struct spw_digest rows;
	size_t rejected;
};

static int reject(spw_call *call, const void *where, const char *format, ...)
{
	call->rejected++;
	return SPW_OK;
}

static int reject_number(spw_call *call, const void *where, const char *column,
			 struct spw_slice cell)
{
	call->rejected++;
	return SPW_OK;
}

static void add_name(struct spw_env *env, struct spw_table_request *request,
		     enum spw_request_list list, const char *name)
{
	require(spw_name_list_add(env, &request->lists[list], spw_string(name)) == SPW_OK);
}

/* Asks for the first columns as cells, and for all or some as text. */
static void ask_for(struct spw_env *env, struct spw_table_request *request,
		    struct spw_names columns, uint8_t choice)
{
	bool writes = request->flags.output.format != SPW_ANY_FORMAT;

	request->flags.all_columns = writes && !(choice & SELECTS);
	for (size_t i = 0; i < columns.count; i++) {
		add_name(env, request, SPW_LIST_COLUMNS, columns.items[i]);
		if (i < MOST_CELLS)
			add_name(env, request, SPW_LIST_CELLS, columns.items[i]);
		if (writes && (request->flags.all_columns || i < 2)) {
			add_name(env, request, SPW_LIST_WRITTEN, columns.items[i]);
			add_name(env, request, SPW_LIST_LABELS, columns.items[i]);
		}
	}
	if ((choice & FILTERS) && columns.count > 0) {
		request->flags.accepted[0] = SPW_LESS | SPW_EQUAL;
		add_name(env, request, SPW_LIST_CELLS, columns.items[0]);
		add_name(env, request, SPW_LIST_VALUES, "2.5");
	}
	if (choice & HAS_NULLS)
		add_name(env, request, SPW_LIST_NULLS, "NA");
}

/* Completes the request from the file's header, as opening a table does. False if it has none. */
static bool open_table(struct spw_env *env, struct spw_table_request *request,
		       const struct spw_input *file, uint8_t choice)
{
	struct spw_layout layout = { 0 };
	int rc;

	request->flags.no_header = choice & NO_HEADER;
	request->flags.escape = choice & ESCAPES ? '\\' : '\0';
	request->flags.comment = choice & COMMENTS ? '#' : '\0';
	request->flags.pad_rows = choice & PADS;
	request->flags.keep_empty_rows = choice & PADS;
	if (choice & REQUIRES)
		add_name(env, request, SPW_LIST_REQUIRED, "id");
	rc = spw_layout_read(env, &layout, request, file, spw_input_file(file, 0));
	require(rc == SPW_OK || rc == SPW_EDATA);
	if (rc == SPW_OK && !layout.empty && layout.dialect.format == SPW_JSON_LINES)
		require(spw_survey_head(env, &layout) == SPW_OK);
	if (rc == SPW_OK && !layout.empty)
		ask_for(env, request, spw_name_list_view(&layout.columns), choice);
	spw_layout_release(env, &layout);
	return rc == SPW_OK;
}

/* Written as CSV or TSV, a row stays one row, with a cell for each column. */
static void check_text(const struct spw_table_request *request, struct spw_slice text)
{
	struct spw_dialect output = request->flags.output;
	struct spw_csv_syntax syntax = { .separator = (uint8_t)output.separator,
					 .newline = '\n',
					 .quoted = output.quoted };
	struct spw_csv_walk walk = { .state = SPW_CSV_CELL_START };
	size_t width = spw_request_list(request, SPW_LIST_WRITTEN).count;
	struct spw_slice cell;

	if (output.format == SPW_ANY_FORMAT || output.format == SPW_JSON_LINES || width == 0)
		return;
	require(spw_csv_walk_row(&walk, syntax, text.data, text.size) == text.size);
	require(!walk.misquoted && walk.state != SPW_CSV_QUOTED);
	while (spw_csv_take_cell(&text, syntax, &cell))
		width--;
	require(width == 0);
}

static void note_rows(spw_call *call, const struct spw_table_request *request,
		      const struct spw_reader *reader)
{
	size_t cells = spw_request_list(request, SPW_LIST_CELLS).count -
		       spw_request_list(request, SPW_LIST_VALUES).count;
	struct spw_table_yield yield = spw_table_reader_yield(reader);
	const struct spw_row *rows = yield.rows;

	for (size_t i = 0; i < yield.count; i++) {
		for (size_t j = 0; j < cells; j++)
			spw_digest_add(&call->rows, rows[i].cells[j].data, rows[i].cells[j].size);
		spw_digest_add(&call->rows, rows[i].text.data, rows[i].text.size);
		spw_digest_add_number(&call->rows, rows[i].position);
		spw_digest_add_number(&call->rows, rows[i].literals);
		check_text(request, rows[i].text);
	}
}

/* Returns SPW_DONE or the first failure. */
static int read_split(struct spw_env *env, const struct spw_table_request *request,
		      const struct spw_input *file, uint64_t split, spw_call *call)
{
	struct spw_complaints complaints = { call, reject, reject_number };
	struct spw_buffer packed = { 0 };
	int rc = SPW_DONE;

	require(spw_table_request_pack(env, request, &packed) == SPW_OK);
	for (uint64_t start = 0; start < file->size && rc == SPW_DONE; start += split) {
		struct spw_reader *reader = spw_table_reader_new(env, file, start, start + split);
		struct spw_record *taken;
		size_t count;

		require(reader != NULL);
		require(spw_table_reader_ask(reader, packed.data, complaints) == SPW_OK);
		while ((rc = reader->ops->next(reader, &taken, &count)) == SPW_OK)
			note_rows(call, request, reader);
		spw_reader_free(reader);
	}
	spw_buffer_release(env, &packed);
	return rc;
}

/* A file fails both whole and in ranges, or gives the same rows and rejects both ways. */
static void fuzz_tables(struct spw_env *env, struct spw_slice input)
{
	uint8_t dialects = take_byte(&input);
	uint8_t choice = take_byte(&input);
	uint8_t split = take_byte(&input);
	struct spw_table_request request = {
		.flags.input = inputs[dialects / 16 % SPW_COUNT(inputs)],
		.flags.output = outputs[dialects % SPW_COUNT(outputs)],
	};
	struct spw_input file = input_of(env, input);

	if (open_table(env, &request, &file, choice)) {
		spw_call whole = { 0 };
		spw_call divided = { 0 };
		int rc = read_split(env, &request, &file, file.size, &whole);

		require(rc == SPW_DONE || rc == SPW_EDATA);
		require(read_split(env, &request, &file, choose_split(&file, split), &divided) ==
			rc);
		require(rc != SPW_DONE || spw_digest_equal(whole.rows, divided.rows));
		require(rc != SPW_DONE || whole.rejected == divided.rejected);
	}
	spw_table_request_release(env, &request);
	spw_input_release(env, &file);
}

const struct target tables_target = {
	"tables",
	fuzz_tables,
	{ SEED("\x01\x00\x08id,name,note\r\n1,\"a \"\"b\"\"\",\"two\nlines\"\r\n,,\r\n2,NA,x\"y\r\n3\r\n"),
	  SEED("\x13\x1a\x10\xef\xbb\xbfsep=;\nA title\n\n ID ;n\n1.5;\"x;y\"\n7;NA\nx;\n"),
	  SEED("\x11\xe2\x06# a \"note\nid, \"b\",c\n1, \"x\\\"\n\\\\\" ,2,\n#\"\n3\n,,\n\"\",,\r4,5,6\n"),
	  SEED("\x21\x05\x04"
	       "a\tb\tc\r1\t\"\t,\r\t\t\r"),
	  SEED("\x02\x0a\x10{\"id\":1,\"a\":{\"b\":[2,\"}\"]}}\n{\"id\":\"2\",\"a\":\"\\u00e9\\n\"}\n"
	       "{\"id\":null,\"c\":true}\n[]\n") },
};
