/*
 * Each pass_ function starts at the first byte of its token, and returns true with the cursor just
 * past it. No bounds are checked: the marked text ends with a newline, at which every step stops.
 *
 * Invariant: the cursor's mark is the first that does not lie before its place.
 */
#include "formats/json/picker.h"

#include "formats/json/json.h"
#include "formats/scan/masks.h"

#define DEEPEST 32
/* So much is marked at a time. Text and marks then stay in the first-level cache. */
#define USUAL_STRETCH (8 * SPW_KIB)

struct cursor {
	const uint8_t *base; /* that the marks count from */
	const uint8_t *at;
	const uint16_t *mark;
};

/* An array or object that is open. */
struct level {
	const uint8_t *start;
	uint64_t name_sizes; /* of its node's edges */
	uint32_t node;
	uint8_t closer;
};

SPW_INLINE void pass_spaces(struct cursor *cursor)
{
	while (*cursor->at == ' ')
		cursor->at++;
}

/* For a string whose second mark is no quote. */
SPW_INLINE bool pass_escapes(struct cursor *cursor)
{
	for (cursor->mark++;; cursor->mark++) {
		const uint8_t *special = cursor->base + *cursor->mark;

		if (*special == '"') {
			cursor->at = special + 1;
			cursor->mark++;
			return true;
		}
		if (*special != '\\' || spw_json_escape_size(special, SPW_PADDING) == 0)
			return false;
		cursor->mark += special[1] == '"' || special[1] == '\\';
	}
}

SPW_INLINE bool pass_plain_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->base + cursor->mark[1];

	if (SPW_UNLIKELY(*end != '"'))
		return false;
	cursor->at = end + 1;
	cursor->mark += 2;
	return true;
}

SPW_INLINE bool pass_digits(struct cursor *cursor)
{
	const uint8_t *first = cursor->at;

	for (;; cursor->at += sizeof(uint64_t)) {
		uint64_t values = spw_load64(cursor->at) ^ SPW_EVERY_BYTE('0');
		uint64_t others = ~spw_bytes_below(values, 10) & SPW_EVERY_BYTE(0x80);

		if (others != 0) {
			cursor->at += (unsigned)__builtin_ctzll(others) / 8;
			return cursor->at > first;
		}
	}
}

SPW_INLINE bool pass_word(struct cursor *cursor, const char *word)
{
	if (memcmp(cursor->at, word, strlen(word)) != 0)
		return false;
	cursor->at += strlen(word);
	return true;
}

SPW_INLINE bool pass_number(struct cursor *cursor)
{
	const uint8_t *first = cursor->at + (*cursor->at == '-');

	cursor->at = first;
	if (SPW_UNLIKELY(!pass_digits(cursor)))
		return pass_word(cursor, "Infinity");
	if (SPW_UNLIKELY((*first == '0') & (cursor->at > first + 1)))
		return false;
	if (pass_word(cursor, ".") && !pass_digits(cursor))
		return false;
	if (SPW_LIKELY((*cursor->at | ' ') != 'e'))
		return true;
	cursor->at += cursor->at[1] == '+' || cursor->at[1] == '-' ? 2 : 1;
	return pass_digits(cursor);
}

SPW_INLINE bool pass_scalar(struct cursor *cursor)
{
	uint8_t first = *cursor->at;

	if (first == '"')
		return pass_plain_string(cursor) || pass_escapes(cursor);
	if (first <= 'I')
		return pass_number(cursor);
	if (first == 'f')
		return pass_word(cursor, "false");
	return pass_word(cursor, "true") || pass_word(cursor, "null") || pass_word(cursor, "NaN");
}

/* Passes a name and its colon, and tells the node of the value behind them. */
SPW_INLINE bool pass_label(const struct spw_json_picker *picker, struct cursor *cursor,
			   const struct level *object, uint32_t *node)
{
	const uint8_t *name = cursor->at + 1;
	size_t size;

	if (SPW_UNLIKELY(*cursor->at != '"'))
		return false;
	if (SPW_UNLIKELY(!pass_plain_string(cursor)) &&
	    (object->node != SPW_JSON_UNWANTED || !pass_escapes(cursor)))
		return false;
	size = (size_t)(cursor->at - name) - 1;
	*node = SPW_JSON_UNWANTED;
	if (object->name_sizes >> size % 64 & 1) {
		*node = spw_json_trie_slot(&picker->trie, object->node, spw_bytes(name, size))->to;
		if (*node != SPW_JSON_UNWANTED &&
		    SPW_UNLIKELY(SPW_ITEMS(picker->found, struct spw_slice)[*node].size > 0))
			return false;
	}
	if (picker->wants_all && *node == SPW_JSON_UNWANTED && object->node == SPW_JSON_ROOT)
		return false;
	if (SPW_UNLIKELY(*cursor->at != ':'))
		pass_spaces(cursor);
	return *cursor->at++ == ':';
}

SPW_INLINE struct level open_level(const struct spw_json_picker *picker, struct cursor *cursor,
				   uint32_t node)
{
	uint64_t name_sizes = SPW_ITEMS(picker->trie.sizes, uint64_t)[node];
	uint8_t closer = *cursor->at + ('}' - '{');

	return (struct level){ cursor->at++, name_sizes, node, closer };
}

/* Passes an object, and notes the value of each node in it. */
SPW_INLINE bool pass_object(const struct spw_json_picker *picker, struct cursor *cursor)
{
	struct spw_slice *found = SPW_ITEMS(picker->found, struct spw_slice);
	struct level outer[DEEPEST];
	struct level level = open_level(picker, cursor, SPW_JSON_ROOT);
	size_t depth = 0;

	for (;;) {
		uint32_t node = SPW_JSON_UNWANTED;
		const uint8_t *value;

		pass_spaces(cursor);
		if (level.closer == '}' && !pass_label(picker, cursor, &level, &node))
			return false;
		pass_spaces(cursor);
		value = cursor->at;
		if ((*value | ' ') != '{') {
			if (SPW_UNLIKELY(!pass_scalar(cursor)))
				return false;
		} else if (value[1] == *value + ('}' - '{')) {
			cursor->at += 2;
		} else if (depth < DEEPEST) {
			outer[depth++] = level;
			level = open_level(picker, cursor, node);
			continue;
		} else {
			return false;
		}
		found[node] = spw_bytes(value, (size_t)(cursor->at - value));
		while (*cursor->at++ != ',') {
			if (SPW_UNLIKELY(cursor->at[-1] != level.closer)) {
				if (cursor->at[-1] == ' ')
					continue;
				return false;
			}
			if (depth == 0)
				return true;
			found[level.node] =
				spw_bytes(level.start, (size_t)(cursor->at - level.start));
			level = outer[--depth];
		}
	}
}

SPW_INLINE bool pass_line_end(struct cursor *cursor, uint8_t newline)
{
	for (;; cursor->at++) {
		uint8_t byte = *cursor->at;

		if (SPW_LIKELY(byte == newline)) {
			cursor->at++;
			cursor->mark++;
			return true;
		}
		if (byte != '\r' && byte != ' ')
			return false;
		cursor->mark += byte == '\r';
	}
}

/* Takes the marked lines from `at` on, and returns the offset reached. */
SPW_HOT static size_t pick_marked(struct spw_json_picker *picker, size_t at,
				  struct spw_json_picks *picks)
{
	struct spw_slice *found = SPW_ITEMS(picker->found, struct spw_slice);
	const uint32_t *ends = SPW_ITEMS(picker->trie.ends, uint32_t);
	size_t path_count = SPW_LENGTH(picker->trie.ends, uint32_t);
	size_t node_count = spw_json_trie_size(&picker->trie);
	struct cursor cursor = { picker->text + picker->from, picker->text + at,
				 picker->next_mark };

	while (cursor.base + *cursor.mark < cursor.at)
		cursor.mark++;
	while (at < picker->to && picks->count < picks->most) {
		struct spw_slice *values = picks->values + picks->count * picks->stride;
		const uint8_t *line = cursor.at;

		picker->next_mark = cursor.mark;
		for (size_t i = SPW_JSON_ROOT + 1; i < node_count; i++)
			found[i] = spw_bytes(line, 0);
		if (*line != '{' || !pass_object(picker, &cursor))
			break;
		picks->lines[picks->count] = spw_bytes(line, (size_t)(cursor.at - line));
		if (!pass_line_end(&cursor, picker->newline))
			break;
		for (size_t i = 0; i < path_count; i++)
			values[i] = found[ends[i]];
		picks->count++;
		at = (size_t)(cursor.at - picker->text);
	}
	return at;
}

/* Marks the next few whole lines. If the first is too long for that, the stretch is empty. */
static void mark_stretch(struct spw_json_picker *picker, size_t at, size_t size)
{
	const uint8_t *start = picker->text + at;
	const uint8_t *last = memrchr(start, picker->newline, spw_min(size - at, USUAL_STRETCH));
	uint16_t *marks = SPW_ITEMS(picker->marks, uint16_t);

	if (last == NULL)
		last = memchr(start, picker->newline, spw_min(size - at, SPW_JSON_MARKED_TEXT));
	picker->from = at;
	picker->to = last != NULL ? (size_t)(last - picker->text) + 1 : at;
	picker->next_mark = NULL;
	if (last != NULL && picker->mark(start, picker->to - at, marks))
		picker->next_mark = marks;
}

size_t spw_json_pick(struct spw_json_picker *picker, size_t at, size_t size,
		     struct spw_json_picks *picks)
{
	while (picker->mark != NULL && at < size && picks->count < picks->most) {
		if (at >= picker->to)
			mark_stretch(picker, at, size);
		if (picker->next_mark == NULL)
			break;
		at = pick_marked(picker, at, picks);
		if (at < picker->to)
			break;
	}
	return at;
}

void spw_json_picker_start(struct spw_json_picker *picker, const uint8_t *text, uint8_t newline)
{
	picker->text = text;
	picker->newline = newline;
	picker->from = picker->to = 0;
}

int spw_json_picker_init(struct spw_env *env, struct spw_json_picker *picker,
			 struct spw_names paths, size_t nested)
{
	int rc = spw_json_trie_build(env, &picker->trie, paths, nested);

	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &picker->found,
					spw_json_trie_size(&picker->trie) *
						sizeof(struct spw_slice));
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &picker->marks, SPW_JSON_MARK_ROOM * sizeof(uint16_t));
	if (rc == SPW_OK)
		picker->mark = spw_json_marker();
	return rc < 0 ? rc : SPW_OK;
}

void spw_json_picker_release(struct spw_env *env, struct spw_json_picker *picker)
{
	spw_json_trie_release(env, &picker->trie);
	spw_buffer_release(env, &picker->found);
	spw_buffer_release(env, &picker->marks);
}
