/* engine/query/functions/like.c - LIKE, where % is any text and _ any character. */
#include "engine/query/functions/families.h"
#include "engine/query/functions/unicode.h"

enum { ANY_CHARACTER = 256, ANY_TEXT };

struct like {
	struct spw_slice pattern;
	uint16_t *symbols; /* each a byte, ANY_CHARACTER or ANY_TEXT */
	size_t count;
	/* The texts between the % signs, for a quick search. A pattern with _ has none. */
	struct spw_slice *pieces;
	size_t piece_count;
};

static struct like read_like(struct sql_context *context, struct spw_slice pattern, char escape)
{
	struct like like = { pattern, sql_take(context, pattern.size * sizeof(uint16_t)), 0,
			     sql_take(context, (pattern.size + 1) * sizeof(struct spw_slice)), 1 };
	char *text = sql_take(context, pattern.size);
	const char *at = pattern.data;
	const char *end = at + pattern.size;
	bool is_simple = true;

	like.pieces[0] = spw_bytes(text, 0);
	for (; at < end; at++) {
		bool is_escaped = *at == escape;

		if (is_escaped && (++at == end || (*at != '%' && *at != '_' && *at != escape)))
			sql_fail(context,
				 "in the pattern '%.*s', %c may precede only %%, _ or itself",
				 SQL_SHOWN(pattern), escape);
		if (!is_escaped && *at == '%') {
			like.symbols[like.count++] = ANY_TEXT;
			like.pieces[like.piece_count++] = spw_bytes(text, 0);
			continue;
		}
		is_simple &= is_escaped || *at != '_';
		like.symbols[like.count++] =
			!is_escaped && *at == '_' ? ANY_CHARACTER : (uint8_t)*at;
		like.pieces[like.piece_count - 1].size++;
		*text++ = *at;
	}
	like.piece_count = is_simple ? like.piece_count : 0;
	return like;
}

static bool has_pieces(const struct like *like, struct spw_slice text)
{
	struct spw_slice first = like->pieces[0];
	struct spw_slice last = like->pieces[like->piece_count - 1];

	if (like->piece_count == 1)
		return spw_equal(text, first);
	if (first.size + last.size > text.size ||
	    !spw_equal(spw_take_bytes(&text, first.size), first))
		return false;
	text.size -= last.size;
	if (!spw_equal(spw_bytes((const char *)text.data + text.size, last.size), last))
		return false;
	for (size_t i = 1; i + 1 < like->piece_count; i++) {
		size_t end = sql_search(text, like->pieces[i]) + like->pieces[i].size;

		if (end > text.size)
			return false;
		spw_take_bytes(&text, end);
	}
	return true;
}

/* After a mismatch only the latest ANY_TEXT needs to take more, so the time is at worst quadratic.
 */
static bool has_symbols(const struct like *like, struct spw_slice text)
{
	struct spw_slice retry = sql_no_bytes();
	size_t retry_at = 0;

	for (size_t at = 0; at < like->count || text.size > 0;) {
		unsigned symbol = at < like->count ? like->symbols[at++] : ANY_TEXT + 1;

		if (symbol == ANY_TEXT) {
			retry = text;
			retry_at = at;
		} else if (text.size > 0 && symbol == ANY_CHARACTER) {
			sql_take_characters(&text, 1);
		} else if (text.size > 0 && symbol == *(const uint8_t *)text.data) {
			spw_take_bytes(&text, 1);
		} else if (sql_take_characters(&retry, 1).size > 0) {
			text = retry;
			at = retry_at;
		} else {
			return false;
		}
	}
	return true;
}

static void match_like(struct sql_call *call)
{
	struct like like = { .pattern.size = 0 };

	for (size_t i = 0; i < call->count; i++) {
		struct spw_slice text = call->args[0].bytes[i];
		struct spw_slice pattern = call->args[1].bytes[i];

		if (i == 0 || pattern.data != like.pattern.data ||
		    pattern.size != like.pattern.size)
			like = read_like(call->context, pattern, (char)call->expr->number);
		call->result.integers[i] =
			like.piece_count > 0 ? has_pieces(&like, text) : has_symbols(&like, text);
	}
}

static struct sql_expr *bind_like(struct sql_context *context, struct sql_expr *call)
{
	struct spw_slice escape = call->args.count > 2
					  ? sql_constant_argument(context, call, 2).bytes
					  : spw_string("\\");

	if (escape.size != 1)
		sql_refuse(context, "ESCAPE takes one character of ASCII");
	call->number = *(const uint8_t *)escape.data;
	return call;
}

const struct sql_function sql_likes[] = {
	{ "like", "string text, string pattern, string escape? -> boolean",
	  "`text LIKE pattern`, where `%` is any text and `_` any character.", .kernel = match_like,
	  .bind = bind_like },
	{ "ilike", "string text, string pattern -> boolean", "The same in any case.",
	  .definition = "lower($1) LIKE lower($2)" },
	{ "ilike", "string text, string pattern, string escape -> boolean",
	  .definition = "lower($1) LIKE lower($2) ESCAPE lower($3)" },
	{ NULL },
};
