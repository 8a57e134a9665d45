/* tests/fuzz/text.c - lines and words: the vector scanners, and the reader above them. */
#include "formats/text/text.h"
#include "formats/scan/scan.h"
#include "formats/table/csv.h"
#include "tests/fuzz/fuzz.h"

#define BOM "\xef\xbb\xbf"

static bool is_space(char byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static struct spw_digest scan_with(const struct spw_scanner *scanner, struct spw_slice text,
				   uint8_t delimiter, bool drop_cr)
{
	struct spw_record *records = scratch(SPW_BATCH * sizeof(*records));
	struct spw_digest digest = { 0 };
	struct spw_scan scan =
		scanner->split_lines(text.data, text.size, delimiter, drop_cr, records);

	digest_records(&digest, records, scan.count);
	spw_digest_add_number(&digest, scan.size);
	scan = scanner->split_words(text.data, text.size, records);
	digest_records(&digest, records, scan.count);
	spw_digest_add_number(&digest, scan.size);
	spw_digest_add_number(&digest, scanner->find_space(text.data, text.size));
	spw_digest_add_number(&digest, scanner->count_byte(text.data, text.size, delimiter));
	return digest;
}

/* Each row that a scanner marks is well formed, and has the cells that the walk finds. */
static size_t check_marks(spw_csv_scan_fn *scan, struct spw_slice text,
			  struct spw_csv_syntax syntax)
{
	static struct spw_csv_marks marks;
	const uint8_t *bytes = text.data;
	size_t start = 0;
	size_t cells = 0;

	scan(bytes, text.size, syntax, &marks);
	for (size_t i = 0; i < marks.rows; start = (size_t)marks.row_ends[i++] + 1) {
		struct spw_csv_walk walk = { .state = SPW_CSV_CELL_START };
		size_t size = spw_csv_walk_row(&walk, syntax, bytes + start, text.size - start);
		struct spw_slice row = spw_bytes(bytes + start, size);
		struct spw_slice cell;

		require(start + size == marks.row_ends[i] && !walk.misquoted);
		require(marks.has_quotes || !syntax.quoted || !holds_byte(row, '"'));
		while (spw_csv_take_cell(&row, syntax, &cell)) {
			require(cells < marks.cells);
			require((const uint8_t *)cell.data + cell.size ==
				bytes + marks.cell_ends[cells++]);
		}
	}
	return marks.rows;
}

static void fuzz_scanners(struct spw_env *env, struct spw_slice input)
{
	uint8_t choice = take_byte(&input);
	struct spw_csv_syntax syntax = { .separator = ",\t;\xfe"[choice % 4],
					 .newline = choice & 4 ? '\r' : '\n',
					 .quoted = !(choice & 8) };
	uint8_t delimiter = choice & 16 ? '\0' : '\n';
	struct spw_slice text = padded_copy(input);

	require(spw_digest_equal(scan_with(spw_scanner_best(), text, delimiter, choice & 32),
				 scan_with(spw_scanner_portable(), text, delimiter, choice & 32)));
	require(check_marks(spw_csv_scanner(), text, syntax) ==
		check_marks(spw_csv_scan_portable, text, syntax));
}

const struct target scanners_target = {
	"scanners",
	fuzz_scanners,
	{ SEED("\x20one two,three\r\n\"a \"\"quoted\"\" cell, which crosses the end of a block\n\",\"\"\r\n"
	       ",\n\"x\"y\n") },
};

static void digest_key(struct spw_digest *digest, const char *key, size_t size)
{
	digest_records(digest, &(struct spw_record){ spw_bytes(key, size), spw_string("") }, 1);
}

/* The units as dataset.h defines them, a byte at a time. */
static struct spw_digest expected_units(struct spw_slice file, enum spw_text_unit unit)
{
	struct spw_digest digest = { 0 };
	const char *text = file.data;
	size_t start = 0;

	if ((unit == SPW_LINES || unit == SPW_WORDS) && file.size >= strlen(BOM) &&
	    memcmp(text, BOM, strlen(BOM)) == 0)
		start = strlen(BOM);
	for (size_t at = start; at < file.size; at++) {
		bool after_cr = at > start && text[at - 1] == '\r';

		if (unit == SPW_WORDS ? !is_space(text[at])
				      : text[at] != (unit == SPW_NUL_LINES ? '\0' : '\n'))
			continue;
		if (unit != SPW_WORDS || at > start)
			digest_key(&digest, text + start,
				   at - start - (unit == SPW_LINES && after_cr));
		start = at + 1;
	}
	if (start < file.size)
		digest_key(&digest, text + start, file.size - start);
	return digest;
}

static void fuzz_text(struct spw_env *env, struct spw_slice input)
{
	static const enum spw_text_unit units[] = { SPW_LINES, SPW_RAW_LINES, SPW_NUL_LINES,
						    SPW_WORDS };
	enum spw_text_unit unit = units[take_byte(&input) % SPW_COUNT(units)];
	uint8_t choice = take_byte(&input);
	struct spw_input file = input_of(env, input);
	uint64_t split = choose_split(&file, choice);
	struct spw_digest got = { 0 };
	int rc = SPW_DONE;

	for (uint64_t start = 0; start < file.size && rc == SPW_DONE; start += split)
		rc = drain(spw_text_reader_new(env, &file, unit, start, start + split), &got);
	if (rc == SPW_DONE)
		require(spw_digest_equal(got, expected_units(input, unit)));
	else
		require(rc == SPW_EDATA && strstr(env->error.message, "UTF-16") != NULL);
	spw_input_release(env, &file);
}

const struct target text_target = {
	"text",
	fuzz_text,
	{ SEED("\0\0" BOM "one\r\n\ntwo words\nlast"), SEED("\3\4 some\twords \0and more\n") },
};
