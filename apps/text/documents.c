/*
 * apps/text/documents.c - bags of words, in the order of their documents' names.
 *
 * Most documents arrive in one piece and are shuffled as one record. Only those that
 * arrive in several, being long or sharing a name, are shuffled term by term to add them up.
 */
#include "apps/text/documents.h"

#include "apps/cli/tables.h"
#include "apps/common/bytes.h"
#include "apps/common/digits.h"

enum { MERGED_BAG_SIZE = 32 * 1024 };

struct document_options given_documents;

const char *check_documents(const struct invocation *invocation)
{
	if (given_documents.text_column && given_documents.lines)
		return "--text and --lines exclude each other";
	if (!given_documents.text_column && given_documents.id_column)
		return "--id needs --text COL";
	if (!given_documents.text_column &&
	    (given_documents.lines ? table_layout_given() : table_options_given()))
		return "the options for tables need --text COL";
	return table_settings.select.count > 0 ? "--select has no use here; --text names the column"
					       : NULL;
}

static int bag_piece(spw_call *call, struct spw_slice path, struct spw_slice text)
{
	const enum tokens *tokens = spw_config(call);

	return emit_bags(call, spw_state(call), *tokens, path, text);
}

/* A file whose lines end with CR alone would pass for one document. */
static int refuse_bare_returns(spw_call *call, struct spw_slice line)
{
	const char *end = (const char *)line.data + line.size;
	const char *found = memchr(line.data, '\r', line.size);
	struct spw_origin origin;
	int result;

	if (!found || !memchr(found, '\t', (size_t)(end - found)))
		return SPW_OK;
	result = spw_origin(call, line.data, &origin);
	if (result < 0 || memchr(origin.head.data, '\n', origin.head.size))
		return result;
	return spw_fail(call, "the lines end with CR alone; convert them with tr '\\r' '\\n'");
}

static int bag_line(spw_call *call, struct spw_slice line, struct spw_slice none)
{
	const enum tokens *tokens = spw_config(call);
	const char *tab = memchr(line.data, '\t', line.size);
	struct spw_slice name = line;
	int result = refuse_bare_returns(call, line);

	if (result < 0 || is_blank_line(line))
		return result;
	if (!tab)
		return spw_reject(call, line.data, "expected an ID, a tab and the text");
	if (tab == line.data)
		return spw_reject(call, line.data, "the ID before the tab is empty");
	name.size = (size_t)(tab - (const char *)line.data);
	take_bytes(&line, name.size + 1);
	if (name.size > 2 && *(const char *)name.data == '"' && tab[-1] == '"')
		result = spw_counter_add(call, QUOTED_IDS, 1);
	return result < 0 ? result : emit_bags(call, spw_state(call), *tokens, name, line);
}

static int bag_named_rows(spw_call *call, const struct spw_row *rows, size_t count)
{
	const enum tokens *tokens = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		const struct spw_slice *cells = rows[i].cells;

		if (cells[1].size == 0)
			result = spw_reject(call, cells, "the cell that --id names is empty");
		else
			result = emit_bags(call, spw_state(call), *tokens, cells[1], cells[0]);
	}
	return result;
}

/* A task cannot know a row's number. It gives the rank, which name_by_number() replaces. */
static int bag_unnamed_rows(spw_call *call, const struct spw_row *rows, size_t count)
{
	const enum tokens *tokens = spw_config(call);
	struct spw_rank rank;
	int result = spw_rank(call, rows->cells, &rank);

	/* Each row takes a byte at least, so no later batch has these ranks. */
	for (size_t i = 0; i < count && result == SPW_OK; i++, rank.offset++)
		result = emit_bags(call, spw_state(call), *tokens, spw_bytes(&rank, sizeof(rank)),
				   rows[i].cells[0]);
	return result;
}

struct numbering {
	uint64_t rows;
	unsigned char last_key[SPW_KEY_STRING_BOUND(sizeof(struct spw_rank))];
};

static int name_by_number(spw_call *call, struct spw_slice rank, struct spw_slice bag)
{
	struct numbering *numbering = spw_state(call);
	unsigned char digits[DIGITS_BOUND];
	unsigned char key[SPW_KEY_STRING_BOUND(DIGITS_BOUND)];
	struct spw_slice name = { digits, 0 };

	numbering->rows += memcmp(numbering->last_key, rank.data, rank.size) != 0;
	memcpy(numbering->last_key, rank.data, rank.size);
	name.size = (size_t)(put_decimal(digits, numbering->rows, 0) - digits);
	return spw_emit(call, spw_bytes(key, spw_key_put_string(key, name, SPW_ASCENDING)), bag);
}

static spw_dataset *read_rows(struct invocation *invocation, const struct spw_closure *closure)
{
	const char *columns[] = { given_documents.text_column, given_documents.id_column };
	struct spw_closure numbering = { .state_size = sizeof(struct numbering) };
	spw_dataset *bags;

	if (given_documents.id_column)
		return read_table(invocation, (struct spw_names){ columns, 2 }, false,
				  bag_named_rows, closure);
	bags = read_table(invocation, (struct spw_names){ columns, 1 }, false, bag_unnamed_rows,
			  closure);
	return spw_map_partitions(spw_split(bags, 1), name_by_number, &numbering);
}

static spw_dataset *read_pieces(struct invocation *invocation)
{
	struct spw_closure closure = {
		.config = &given_documents.tokens,
		.config_size = sizeof(given_documents.tokens),
		.state_size = sizeof(struct bag_maker),
		.promises = SPW_IGNORES_FILE_NAMES, /* but for those in the records */
	};

	if (given_documents.text_column)
		return read_rows(invocation, &closure);
	if (given_documents.lines)
		return spw_flat_map(read_inputs(invocation, SPW_LINES), bag_line, &closure);
	return spw_flat_map(read_inputs(invocation, SPW_FILE_PIECES), bag_piece, &closure);
}

/* The key is the name and then the term. The term ends the key, so it needs no encoding. */
static int emit_postings(spw_call *call, struct spw_slice name, struct spw_slice bag)
{
	struct bag_entry entry;

	while (bag_take(&bag, &entry)) {
		int64_t count = (int64_t)entry.count;
		size_t key_size = name.size + entry.term.size;
		void *room;
		int result = spw_emit_reserve(call, key_size + sizeof(count), &room);

		if (result < 0)
			return result;
		room = mempcpy(room, name.data, name.size);
		room = mempcpy(room, entry.term.data, entry.term.size);
		memcpy(room, &count, sizeof(count));
		spw_emit_commit(call, key_size, spw_int_value(&count).size);
	}
	return SPW_OK;
}

static int scatter_if_divided(spw_call *call, struct spw_slice name, spw_values *pieces)
{
	struct spw_slice bag;
	size_t seen = 0;
	int result;

	while (seen < 2 && spw_values_next(pieces, &bag))
		seen++;
	if (seen < 2)
		return SPW_OK;
	result = spw_values_rewind(pieces);
	while (result == SPW_OK && spw_values_next(pieces, &bag))
		result = emit_postings(call, name, bag);
	return result;
}

static int gather_document(spw_call *call, struct spw_slice name, spw_values *pieces,
			   spw_values *postings)
{
	struct scratch *bag = spw_state(call);
	struct spw_slice value;
	int result = SPW_OK;

	bag->size = 0;
	while (result == SPW_OK && spw_values_next(postings, &value)) {
		struct bag_entry entry = { spw_values_key(postings),
					   (uint64_t)spw_value_int(value) };

		take_bytes(&entry.term, name.size);
		if (bag->size > MERGED_BAG_SIZE) {
			result = spw_emit(call, name, scratch_bytes(bag));
			bag->size = 0;
		}
		if (result == SPW_OK)
			result = scratch_reserve(call, bag, entry.term.size + ENTRY_OVERHEAD);
		if (result == SPW_OK)
			scratch_end_at(bag, bag_put(scratch_end(bag), entry));
	}
	if (result != SPW_OK)
		return result;
	if (bag->size > 0)
		return spw_emit(call, name, scratch_bytes(bag));
	return spw_values_next(pieces, &value) ? spw_emit(call, name, value) : SPW_OK;
}

spw_dataset *read_documents(struct invocation *invocation)
{
	struct spw_shuffle_options by_name = { .group_fields = 1 };
	struct spw_closure gathering = { .state_size = sizeof(struct scratch), .keeps_keys = true };
	spw_dataset *pieces = spw_sort_by_key(read_pieces(invocation), NULL);
	spw_dataset *postings =
		spw_group_by_key(spw_retain(pieces), scatter_if_divided, NULL, NULL);

	postings = spw_reduce_by_key(postings, spw_sum_int, NULL);
	return spw_cogroup(pieces, postings, gather_document, &gathering, &by_name);
}

int append_name_cell(spw_call *call, struct scratch *row, struct spw_slice *key)
{
	static const struct spw_dialect tsv = { .format = SPW_TSV, .separator = '\t' };
	/* The name is decoded behind the room for its cell. */
	size_t bound = spw_cell_bound(tsv, key->size);
	int result = scratch_reserve(call, row, bound + key->size);
	char *to;
	size_t size;

	if (result < 0)
		return result;
	to = (char *)scratch_end(row);
	if (!spw_key_get_string(key, to + bound, &size))
		return spw_fail(call, "a document has lost its name");
	spw_cell_put(&to, tsv, spw_bytes(to + bound, size));
	*to++ = '\t';
	scratch_end_at(row, (unsigned char *)to);
	return SPW_OK;
}
