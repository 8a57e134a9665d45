/*
 * tests/bench/generate/shapes.c - inputs that strain the memory budget, a little over 1 GB each.
 *
 * Each format has three shapes: keys that are spread evenly, one key on most lines, and lines
 * near the limit for a record. The seed has no say in their structure, so that memory.py can
 * tell the length of any job's output from the number of lines.
 */
#include "tests/bench/generate/generate.h"

enum shape { UNIFORM, HOT, LONG };

enum {
	INPUT_BYTES = 1 << 30,
	/* With --memory 32M and two workers, a record may have 1408 KiB. */
	PADDING_BYTES = 1344 * 1024,
	NAME_BYTES = 31,
	LINE_MULTIPLE = 20, /* makes every share of the lines a whole number */
};

static uint64_t line_count(enum shape shape, double scale, int usual_line_bytes)
{
	double line_bytes = shape == LONG ? PADDING_BYTES : usual_line_bytes;

	return LINE_MULTIPLE * scaled(INPUT_BYTES / line_bytes / LINE_MULTIPLE, scale);
}

/* Always the same letters, so that long names differ only at their ends. */
static void output_padding(struct output *out)
{
	static char letters[PADDING_BYTES];
	struct rng rng = { 0 };

	if (letters[0] == '\0') {
		for (size_t i = 0; i < sizeof(letters); i++)
			letters[i] = (char)('a' + rng_below(&rng, ALPHABET_SIZE));
	}
	output_flush(out);
	if (fwrite(letters, 1, sizeof(letters), stdout) != sizeof(letters))
		fail_to_write();
}

/* A word that no other number has, as its first 16 letters spell a permutation of them all. */
static void output_name(struct output *out, const struct rng *seed, uint64_t number, bool padded)
{
	uint64_t bits = scramble(seed->state + number);
	char *letters;

	if (padded)
		output_padding(out);
	letters = output_extend(out, NAME_BYTES);
	for (int i = 0; i < NAME_BYTES; i++)
		letters[i] = (char)('a' + (bits >> (i % 16 * 4) & 15));
}

/*
 * Rows and logs. A line is made from an item, and there are half as many items as lines.
 * Two items share a key. But when hot, every other line is item 0, and four items in five
 * have key 0.
 */

enum { ROW_BYTES = 136, LOG_LINE_BYTES = 122 };

static uint64_t item_of(enum shape shape, uint64_t line, uint64_t lines)
{
	if (shape == HOT)
		return line % 2 ? 0 : line / 2;
	return line % (lines / 2);
}

static uint64_t key_of(enum shape shape, uint64_t item)
{
	if (shape == HOT)
		return item % 5 == 4 ? item / 5 + 1 : 0;
	return item / 2;
}

/* A key, a number and a note; only the key is shared between items. The key or the note is long. */
static void generate_rows(struct output *out, struct rng *rng, double scale, enum shape shape)
{
	uint64_t lines = line_count(shape, scale, ROW_BYTES);

	for (uint64_t line = 0; line < lines; line++) {
		uint64_t item = item_of(shape, line, lines);
		uint64_t key = key_of(shape, item);

		output_name(out, rng, key, shape == LONG && key % 2 == 0);
		output_char(out, '\t');
		output_number(out, (uint32_t)(item * GOLDEN_RATIO_64));
		output_char(out, '\t');
		for (uint64_t part = 0; part < 3; part++)
			output_name(out, rng, 3 * item + part,
				    shape == LONG && key % 2 == 1 && part == 0);
		output_end_line(out);
	}
}

/* Each key of those rows once, to join them with. */
static void generate_keys(struct output *out, struct rng *rng, double scale, enum shape shape)
{
	uint64_t last = key_of(shape, line_count(shape, scale, ROW_BYTES) / 2 - 1);

	for (uint64_t key = 0; key <= last; key++) {
		output_name(out, rng, key, shape == LONG && key % 2 == 0);
		output_char(out, '\t');
		output_number(out, key);
		output_end_line(out);
	}
}

/* The key is the URL. */
static void generate_log(struct output *out, struct rng *rng, double scale, enum shape shape)
{
	uint64_t lines = line_count(shape, scale, LOG_LINE_BYTES);

	for (uint64_t line = 0; line < lines; line++) {
		uint64_t item = item_of(shape, line, lines);

		output_name(out, rng, item, false);
		output_text(out, " - - [10/Oct/2000:13:55:36 -0700] \"GET /");
		output_name(out, rng, key_of(shape, item), shape == LONG);
		output_text(out, " HTTP/1.1\" 200 ");
		output_number(out, 1000 + item % 9000);
		output_end_line(out);
	}
}

enum { WORDS = 50, WORD_BYTES = 2 * NAME_BYTES + 1 };

static void output_term(struct output *out, const struct rng *seed, uint64_t number, bool padded)
{
	output_name(out, seed, number, padded);
	output_name(out, seed, ~number, false);
	output_char(out, ' ');
}

/* A long line has one long word, or as many copies of a short one. */
static void output_long_term(struct output *out, const struct rng *seed, uint64_t number)
{
	if (number / WORDS % 4 == 0) {
		output_term(out, seed, number, true);
		return;
	}
	for (int copy = 0; copy < PADDING_BYTES / WORD_BYTES; copy++) {
		output_term(out, seed, number, false);
		if (out->used >= FLUSH_BYTES)
			output_flush(out);
	}
}

/*
 * A line is a name and 50 different words, each shared by 1, 2, 4... or 128 lines. So a
 * document has one neighbour under --max-df 2. When hot, all lines start with the same
 * word, and every other line belongs to one huge document.
 */
static void generate_texts(struct output *out, struct rng *rng, double scale, enum shape shape)
{
	uint64_t lines = line_count(shape, scale, NAME_BYTES + WORDS * WORD_BYTES);

	for (uint64_t line = 0; line < lines; line++) {
		bool huge = shape == HOT && line % 2 == 1;
		uint64_t document = shape == HOT ? line / 2 : line;

		output_name(out, rng, huge ? lines : document, false);
		output_char(out, '\t');
		for (uint64_t word = 0; word < WORDS; word++) {
			uint64_t group = huge ? lines + line : document >> word % 8;
			uint64_t number = shape == HOT && word == 0 ? 0 : group * WORDS + word;

			if (shape == LONG && word == 1)
				output_long_term(out, rng, number);
			else
				output_term(out, rng, number, false);
		}
		output_end_line(out);
	}
}

/* Each numbered node has 20 links, to different nodes. */
static void generate_numbered_edges(struct output *out, struct rng *rng, double scale)
{
	enum { EDGE_BYTES = 15, LINKS = 20 };
	uint64_t nodes = line_count(UNIFORM, scale, EDGE_BYTES) / LINKS;

	for (uint64_t link = 0; link < LINKS; link++) {
		for (uint64_t source = 0; source < nodes; source++) {
			uint64_t first = scramble(rng->state + source) % nodes;

			output_number(out, source);
			output_char(out, '\t');
			output_number(out, (first + link * (nodes / LINKS)) % nodes);
			output_end_line(out);
		}
	}
}

/* Each named node has a link to and from a partner: one hub, or a long name of its own. */
static void generate_named_edges(struct output *out, struct rng *rng, double scale,
				 enum shape shape)
{
	uint64_t lines = line_count(shape, scale, 2 * (NAME_BYTES + 1));

	for (uint64_t line = 0; line < lines; line++) {
		for (uint64_t end = 0; end < 2; end++) {
			bool partner = end == line % 2;

			if (end > 0)
				output_char(out, '\t');
			output_name(out, rng, partner && shape == HOT ? lines : line / 2,
				    partner && shape == LONG);
		}
		output_end_line(out);
	}
}

#define SHAPED(format, shape)                                                                      \
	static void format##_##shape(struct output *out, struct rng *rng, double scale)            \
	{                                                                                          \
		generate_##format(out, rng, scale, shape);                                         \
	}

SHAPED(rows, UNIFORM)
SHAPED(rows, HOT)
SHAPED(rows, LONG)
SHAPED(keys, UNIFORM)
SHAPED(keys, HOT)
SHAPED(keys, LONG)
SHAPED(log, UNIFORM)
SHAPED(log, HOT)
SHAPED(log, LONG)
SHAPED(texts, UNIFORM)
SHAPED(texts, HOT)
SHAPED(texts, LONG)
SHAPED(named_edges, HOT)
SHAPED(named_edges, LONG)

const struct kind shape_kinds[] = {
	{ "uniform-rows", rows_UNIFORM, "7.9M rows of TSV, four for each key" },
	{ "hot-rows", rows_HOT, "7.9M rows of TSV, nine in ten with one key" },
	{ "long-rows", rows_LONG, "780 rows of TSV" },
	{ "uniform-keys", keys_UNIFORM, "a row for each key of uniform-rows" },
	{ "hot-keys", keys_HOT, "a row for each key of hot-rows" },
	{ "long-keys", keys_LONG, "a row for each key of long-rows" },
	{ "uniform-log", log_UNIFORM, "8.8M requests, four for each URL" },
	{ "hot-log", log_HOT, "8.8M requests, nine in ten for one URL" },
	{ "long-log", log_LONG, "780 requests" },
	{ "uniform-texts", texts_UNIFORM, "340k documents of 50 words" },
	{ "hot-texts", texts_HOT, "the same, but half of them are one document" },
	{ "long-texts", texts_LONG, "780 documents" },
	{ "uniform-edges", generate_numbered_edges, "72M edges between 3.6M numbered nodes" },
	{ "hot-edges", named_edges_HOT, "17M edges to and from one of 8.4M named nodes" },
	{ "long-edges", named_edges_LONG, "780 edges, each with one long name" },
	{ NULL },
};
