/*
 * apps/text/bag.c - counts the words of one text by sorting them.
 *
 * The terms are wanted in order anyway, and a text's words fit the processor's cache.
 */
#include "apps/text/bag.h"

#include <assert.h>
#include <stdlib.h>

/* A longer text is cut into several bags, so that each is far below the largest record. */
enum { MOST_TOKENS = 16384, MOST_TEXT = 128 * 1024 };

struct token {
	uint64_t prefix; /* the first eight bytes, big-endian and padded with zeros */
	uint32_t offset;
	uint32_t size;
};

static struct token token_of(const struct words *words, struct spw_slice word)
{
	struct token token = {
		.offset = (uint32_t)((const char *)word.data - (const char *)words->text.data),
		.size = (uint32_t)word.size,
	};
	size_t unused = word.size < sizeof(token.prefix) ? sizeof(token.prefix) - word.size : 0;

	memcpy(&token.prefix, word.data, sizeof(token.prefix));
	token.prefix = __builtin_bswap64(token.prefix) & UINT64_MAX << (8 * unused);
	return token;
}

/* Like ?:, which compilers would turn into a branch. `condition` is 0 or 1. */
static inline size_t choose(size_t condition, size_t if_so, size_t if_not)
{
	return if_not ^ ((if_so ^ if_not) & -condition);
}

/*
 * Merges the halves of `from`, which differ in length by one at most, from both ends at once.
 * Neither end can then run out, so the loop has no branch to mispredict.
 */
static inline void merge_halves(struct token *to, const struct token *from, size_t count)
{
	size_t left = 0;
	size_t right = count / 2;
	size_t left_last = right - 1;
	size_t right_last = count - 1;

	for (size_t i = 0; i < count / 2; i++) {
		size_t right_is_least = from[right].prefix < from[left].prefix;
		size_t left_is_greatest = from[right_last].prefix < from[left_last].prefix;

		to[i] = from[choose(right_is_least, right, left)];
		right += right_is_least;
		left += 1 - right_is_least;
		to[count - 1 - i] = from[choose(left_is_greatest, left_last, right_last)];
		left_last -= left_is_greatest;
		right_last -= 1 - left_is_greatest;
	}
	if (count % 2 != 0)
		to[count / 2] = from[choose(left == left_last, left, right)];
}

/* `spare` must start as a copy of `tokens`. */
static void sort_by_prefix(struct token *tokens, struct token *spare, size_t count)
{
	size_t half = count / 2;

	if (half > 1)
		sort_by_prefix(spare, tokens, half);
	if (count - half > 1)
		sort_by_prefix(spare + half, tokens + half, count - half);
	merge_halves(tokens, spare, count);
}

/* Compares two tokens whose prefixes are equal. */
static int compare_tails(const void *first, const void *second, void *text)
{
	const struct token *a = first;
	const struct token *b = second;
	size_t shared = a->size < b->size ? a->size : b->size;
	int order = 0;

	if (shared > sizeof(a->prefix))
		order = memcmp((char *)text + a->offset, (char *)text + b->offset, shared);
	return order != 0 ? order : (a->size > b->size) - (a->size < b->size);
}

/* Writes the entries for tokens with equal prefixes. Usually they are all one word. */
static unsigned char *put_ties(unsigned char *to, struct token *tokens, size_t count, char *text)
{
	size_t same = 1;

	while (same < count && compare_tails(tokens, tokens + same, text) == 0)
		same++;
	if (same < count)
		qsort_r(tokens, count, sizeof(*tokens), compare_tails, text);
	for (size_t first = 0, end = same < count ? 1 : count; first < count; first = end++) {
		struct spw_slice term = { text + tokens[first].offset, tokens[first].size };

		while (end < count && compare_tails(tokens + first, tokens + end, text) == 0)
			end++;
		to = bag_put(to, (struct bag_entry){ term, end - first });
	}
	return to;
}

static int emit_bag(spw_call *call, struct bag_maker *maker, size_t count, size_t text_size)
{
	enum { SHORT_VARINTS = 8 };
	struct token *tokens = maker->tokens.data;
	struct spw_slice key = scratch_bytes(&maker->key);
	unsigned char *bag;
	unsigned char *to;
	void *room;
	int result =
		spw_emit_reserve(call, key.size + text_size + (count + 1) * SHORT_VARINTS, &room);

	if (result < 0)
		return result;
	assert(count <= MOST_TOKENS);
	memcpy(tokens + count, tokens, count * sizeof(*tokens));
	sort_by_prefix(tokens, tokens + count, count);
	bag = mempcpy(room, key.data, key.size);
	to = bag_put(bag, (struct bag_entry){ spw_string(""), 1 });
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && tokens[end].prefix == tokens[first].prefix)
			end++;
		to = put_ties(to, tokens + first, end - first, maker->words.text.data);
	}
	spw_emit_commit(call, key.size, (size_t)(to - bag));
	return SPW_OK;
}

int emit_bags(spw_call *call, struct bag_maker *maker, enum tokens tokens, struct spw_slice name,
	      struct spw_slice text)
{
	struct spw_slice word;
	size_t text_size = 0;
	size_t count = 0;
	int result = scratch_reset(call, &maker->key, SPW_KEY_STRING_BOUND(name.size));

	if (result == SPW_OK)
		result =
			scratch_reset(call, &maker->tokens, sizeof(struct token) * 2 * MOST_TOKENS);
	if (result == SPW_OK)
		result = words_start(call, &maker->words, tokens, text);
	if (result < 0)
		return result;
	maker->key.size = spw_key_put_string(maker->key.data, name, SPW_ASCENDING);
	while (words_next(&maker->words, &word)) {
		if (count == MOST_TOKENS || text_size > MOST_TEXT) {
			result = emit_bag(call, maker, count, text_size);
			if (result < 0)
				return result;
			count = 0;
			text_size = 0;
		}
		((struct token *)maker->tokens.data)[count++] = token_of(&maker->words, word);
		text_size += word.size;
	}
	return emit_bag(call, maker, count, text_size);
}
