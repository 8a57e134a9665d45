/* apps/text/wordcount.c - how often each word occurs. */
#include "apps/cli/tables.h"
#include "apps/text/documents.h"
#include "apps/text/ngrams.h"

enum { ALL_WORDS = -1 };

/* What is counted. */
struct unit {
	int64_t length;
	enum tokens tokens;
	uint32_t padding;
};

static struct unit unit = { .length = 1, .tokens = TOKENS_WHITESPACE };

static struct {
	int64_t top;
	int64_t min_count;
} given = { .top = ALL_WORDS };

static const struct command_option options[] = {
	{ "top", 0, "N", "only the N most frequent words, in that order", parse_count, &given.top },
	{ "min-count", 0, "C", "only words that occur at least C times", parse_count,
	  &given.min_count },
	{ "tokens", 0, "KIND", "what a word is: whitespace or words (whitespace)", parse_tokens,
	  &unit.tokens },
	{ "ngram", 0, "N", "count runs of N words within a line (1)", parse_positive,
	  &unit.length },
	{ "text", 0, "COL", "read a table, and count the words of this column", parse_text,
	  &given_documents.text_column },
	{ 0 },
};

static int split_text(spw_call *call, struct spw_slice text)
{
	const struct unit *wanted = spw_config(call);

	return emit_ngrams(call, spw_state(call), wanted->tokens, (size_t)wanted->length, text);
}

static int split_piece(spw_call *call, struct spw_slice path, struct spw_slice text)
{
	return split_text(call, text);
}

static int split_lines(spw_call *call, struct spw_slice lines, struct spw_slice none)
{
	return split_text(call, lines);
}

static int split_cells(spw_call *call, const struct spw_row *rows, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = split_text(call, rows[i].cells[0]);
	return result;
}

static spw_dataset *read_units(struct invocation *invocation)
{
	struct spw_closure closure = {
		.config = &unit,
		.config_size = sizeof(unit),
		.state_size = sizeof(struct words),
	};
	struct spw_names column = { &given_documents.text_column, 1 };

	if (given_documents.text_column)
		return read_table(invocation, column, false, split_cells, &closure);
	if (unit.length > 1)
		return spw_flat_map(read_inputs(invocation, SPW_LINE_BLOCKS), split_lines,
				    &closure);
	if (unit.tokens == TOKENS_WORDS)
		return spw_flat_map(read_inputs(invocation, SPW_FILE_PIECES), split_piece,
				    &closure);
	return read_inputs(invocation, SPW_WORDS);
}

static int drop_rare(spw_call *call, const struct spw_record *records, size_t count)
{
	const int64_t *min_count = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		if (spw_value_int(records[i].value) >= *min_count)
			result = spw_emit(call, records[i].key, records[i].value);
	}
	return result;
}

/* The key becomes the count, descending, and then the word, which as the tail needs no encoding. */
static int key_by_rank(spw_call *call, const struct spw_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct spw_slice word = records[i].key;
		void *room;
		size_t size;
		int result = spw_emit_reserve(call, SPW_KEY_NUMBER_BOUND + word.size, &room);

		if (result < 0)
			return result;
		size = spw_key_put_int(room, spw_value_int(records[i].value), SPW_DESCENDING);
		memcpy((char *)room + size, word.data, word.size);
		spw_emit_commit(call, size + word.size, 0);
	}
	return SPW_OK;
}

static int key_by_word(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct spw_slice rest = records[i].key;
		int64_t occurrences;

		if (!spw_key_get_int(&rest, &occurrences))
			return spw_fail(call, "a ranked word has lost its count");
		result = spw_emit_int(call, rest, occurrences);
	}
	return result;
}

static int plan_wordcount(struct invocation *invocation)
{
	spw_dataset *counts = spw_count_by_key(read_units(invocation), NULL);

	if (given.min_count > 1) {
		struct spw_closure threshold = {
			.config = &given.min_count,
			.config_size = sizeof(given.min_count),
			.keeps_keys = true,
		};

		counts = spw_map_batches(counts, drop_rare, &threshold);
	}
	if (given.top != ALL_WORDS) {
		spw_dataset *ranked = spw_map_batches(counts, key_by_rank, NULL);

		ranked = spw_top(ranked, (uint64_t)given.top, SPW_ASCENDING);
		counts = spw_map_batches(ranked, key_by_word, NULL);
	}
	return save_output(invocation, counts, SPW_VALUE_INT);
}

const struct command wordcount_command = {
	.name = "wordcount",
	.operands = "[INPUT...]",
	.summary = "Count how often each word occurs",
	.options = options,
	.reads_tables = true,
	.check = check_documents,
	.plan = plan_wordcount,
};
