/*
 * apps/text/words.c - both kinds of token, by rewriting text so that only spaces separate.
 *
 * ASCII is rewritten sixteen bytes at a time. A stretch of anything else goes through
 * utf8proc's NFKC with case folding first, and is classified afterwards: so the spellings
 * of a word agree on where it ends as well.
 */
#include "apps/text/words.h"

#include <utf8proc.h>

typedef unsigned char lanes __attribute__((vector_size(16)));

#define FOLDING                                                                                    \
	(UTF8PROC_STABLE | UTF8PROC_COMPAT | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE)

enum {
	/* Past the usual size, a stretch ends before any character but a combining mark. */
	USUAL_STRETCH = 512,
	LONGEST_STRETCH = 1024,
	/* No character expands to more than six code points for each of its bytes. */
	MOST_CODE_POINTS = 6 * (LONGEST_STRETCH + 4),
	UTF8_BOUND = 4,
	ZERO_WIDTH_SPACE = 0x200b,
};

const char *parse_tokens(spw_job *job, void *target, const char *value)
{
	if (strcmp(value, "words") == 0)
		*(enum tokens *)target = TOKENS_WORDS;
	else if (strcmp(value, "whitespace") == 0)
		*(enum tokens *)target = TOKENS_WHITESPACE;
	else
		return "expected 'words' or 'whitespace'";
	return NULL;
}

static inline lanes load_lanes(const unsigned char *from, size_t available)
{
	lanes bytes = { 0 };

	if (available >= sizeof(bytes))
		memcpy(&bytes, from, sizeof(bytes));
	else
		memcpy(&bytes, from, available);
	return bytes;
}

static inline lanes between(lanes bytes, unsigned char first, unsigned char last)
{
	return (lanes)(bytes - first <= (unsigned char)(last - first));
}

static inline void store_or_space(unsigned char *to, lanes bytes, lanes kept)
{
	bytes = (bytes & kept) | (' ' & ~kept);
	memcpy(to, &bytes, sizeof(bytes));
}

static void unify_white_space(unsigned char *to, const unsigned char *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(lanes)) {
		lanes bytes = load_lanes(from + at, size - at);

		store_or_space(to + at, bytes, ~between(bytes, '\t', '\r'));
	}
}

/* Returns how many bytes came before the first that is not ASCII. */
static size_t fold_ascii(unsigned char *to, const unsigned char *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(lanes)) {
		lanes bytes = load_lanes(from + at, size - at);
		lanes lower = bytes | ('a' - 'A');
		lanes high = bytes & 0x80;
		uint64_t halves[2];

		store_or_space(to + at, lower, between(lower, 'a', 'z') | between(bytes, '0', '9'));
		memcpy(halves, &high, sizeof(halves));
		if (halves[0] != 0)
			return at + (size_t)__builtin_ctzll(halves[0]) / 8;
		if (halves[1] != 0)
			return at + 8 + (size_t)__builtin_ctzll(halves[1]) / 8;
	}
	return size;
}

static bool is_mark(utf8proc_category_t category)
{
	return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

static bool is_letter_or_digit(utf8proc_category_t category)
{
	return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
	       (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

/*
 * Returns the size of the stretch that starts at `from`, or 0 for a byte that is not UTF-8, which
 * separates words. So does a zero-width space, since folding would delete it.
 */
static size_t measure_stretch(const unsigned char *from, size_t size)
{
	size_t at = 0;

	while (at < size && at < LONGEST_STRETCH && (at == 0 || from[at] >= 0x80)) {
		utf8proc_int32_t code;
		utf8proc_ssize_t length =
			utf8proc_iterate(from + at, (utf8proc_ssize_t)(size - at), &code);

		if (length < 0 || code == ZERO_WIDTH_SPACE)
			break;
		if (at >= USUAL_STRETCH && !is_mark(utf8proc_category(code)))
			break;
		at += (size_t)length;
	}
	return at;
}

static int fold_stretch(spw_call *call, struct words *words, const unsigned char *from, size_t size)
{
	struct scratch *text = &words->text;
	utf8proc_int32_t *codes;
	utf8proc_ssize_t count;
	int result = scratch_reset(call, &words->code_points, MOST_CODE_POINTS * sizeof(*codes));

	if (result < 0)
		return result;
	codes = words->code_points.data;
	count = utf8proc_decompose(from, (utf8proc_ssize_t)size, codes, MOST_CODE_POINTS, FOLDING);
	if (count < 0 || count > MOST_CODE_POINTS)
		return spw_fail(call, "utf8proc cannot normalise this text");
	count = utf8proc_normalize_utf32(codes, count, FOLDING);
	result = scratch_reserve(call, text, (size_t)count * UTF8_BOUND);
	for (utf8proc_ssize_t i = 0; i < count && result == SPW_OK; i++) {
		utf8proc_category_t category = utf8proc_category(codes[i]);
		unsigned char *to = scratch_end(text);
		bool inside_word = text->size > 0 && to[-1] != ' ';
		bool kept = is_letter_or_digit(category) || (inside_word && is_mark(category));

		text->size += (size_t)utf8proc_encode_char(kept ? codes[i] : ' ', to);
	}
	return result;
}

static int fold(spw_call *call, struct words *words, const unsigned char *from, size_t size)
{
	struct scratch *text = &words->text;
	size_t at = 0;

	while (at < size) {
		int result = scratch_reserve(call, text, size - at);
		size_t plain;
		size_t stretch;

		if (result < 0)
			return result;
		plain = fold_ascii(scratch_end(text), from + at, size - at);
		/* An accent may follow the last ASCII letter, and must be folded with it. */
		if (plain > 0 && at + plain < size)
			plain--;
		text->size += plain;
		at += plain;
		if (at == size)
			break;
		stretch = measure_stretch(from + at, size - at);
		result = stretch > 0 ? fold_stretch(call, words, from + at, stretch)
				     : scratch_append(call, text, spw_string(" "));
		if (result < 0)
			return result;
		at += stretch > 0 ? stretch : 1;
	}
	return SPW_OK;
}

int words_start(spw_call *call, struct words *words, enum tokens tokens, struct spw_slice text)
{
	int result = scratch_reset(call, &words->text, text.size + 1);

	words->next = 0;
	if (result < 0)
		return result;
	if (tokens == TOKENS_WORDS) {
		result = fold(call, words, text.data, text.size);
	} else {
		unify_white_space(words->text.data, text.data, text.size);
		words->text.size = text.size;
	}
	return result < 0 ? result : scratch_append(call, &words->text, spw_string(" "));
}
