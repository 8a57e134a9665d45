/*
 * apps/text/documents.c - bags of words, in the order of their documents' names.
 *
 * Most documents arrive in one piece and are shuffled as one record. Only those that
 * arrive in several, being long or sharing a name, are shuffled term by term to add them up.
 */
#include "apps/text/documents.h"

enum { MERGED_BAG_SIZE = 32 * 1024 };

struct document_options given_documents;

static int bag_piece(spw_call *call, struct spw_slice path, struct spw_slice text)
{
	const enum tokens *tokens = spw_config(call);
	int result = refuse_utf16(call, text);

	return result < 0 ? result : emit_bags(call, spw_state(call), *tokens, path, text);
}

static int bag_line(spw_call *call, struct spw_slice line, struct spw_slice none)
{
	const enum tokens *tokens = spw_config(call);
	const char *tab = memchr(line.data, '\t', line.size);
	struct spw_slice name = line;
	int result = refuse_utf16(call, line);

	if (result < 0 || line.size == 0)
		return result;
	if (!tab)
		return spw_reject(call, line.data, "expected an ID, a tab and the text");
	if (tab == line.data)
		return spw_reject(call, line.data, "the ID before the tab is empty");
	name.size = (size_t)(tab - (const char *)line.data);
	take_bytes(&line, name.size + 1);
	return emit_bags(call, spw_state(call), *tokens, name, line);
}

static spw_dataset *read_pieces(const struct invocation *invocation)
{
	struct spw_closure closure = {
		.config = &given_documents.tokens,
		.config_size = sizeof(given_documents.tokens),
		.state_size = sizeof(struct bag_maker),
	};

	if (given_documents.lines)
		return spw_flat_map(read_inputs(invocation, SPW_LINES), bag_line, &closure);
	return spw_flat_map(read_inputs(invocation, SPW_FILE_PIECES), bag_piece, &closure);
}

/* The key is the name and then the term, which as the tail needs no encoding. */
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

spw_dataset *read_documents(const struct invocation *invocation)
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
	/* The name is decoded into the upper half of the room, and escaped from there. */
	size_t half = key->size;
	int result = scratch_reserve(call, row, 2 * half);
	unsigned char *name;
	unsigned char *to;
	size_t size;

	if (result < 0)
		return result;
	to = scratch_end(row);
	name = to + half;
	if (!spw_key_get_string(key, name, &size))
		return spw_fail(call, "a document has lost its name");
	for (size_t i = 0; i < size; i++) {
		unsigned char byte = name[i];

		if (byte == '\t' || byte == '\n' || byte == '\r') {
			*to++ = '\\';
			byte = (unsigned char)"tn..r"[byte - '\t'];
		}
		*to++ = byte;
	}
	*to++ = '\t';
	scratch_end_at(row, to);
	return SPW_OK;
}
