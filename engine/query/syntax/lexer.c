#include "engine/query/syntax/lexer.h"
#include "spill/ascii.h"

#include <strings.h>
#include <utf8proc.h>

#define TOKEN_SHOWN 30

static bool starts_word(char byte)
{
	return spw_is_letter(byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

/* Stops at a comment that is not closed. Editors add byte order marks and no-break spaces. */
static const char *pass_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n\f");
		if (strncmp(at, "--", 2) == 0)
			at += strcspn(at, "\r\n");
		else if (strncmp(at, "/*", 2) == 0 && strstr(at + 2, "*/") != NULL)
			at = strstr(at + 2, "*/") + 2;
		else if (strncmp(at, "\xef\xbb\xbf", 3) == 0)
			at += 3;
		else if (strncmp(at, "\xc2\xa0", 2) == 0)
			at += 2;
		else
			return at;
	}
}

static const char *pass_word(const char *at)
{
	while ((starts_word(*at) || spw_is_digit(*at)) && strncmp(at, "\xc2\xa0", 2) != 0)
		at++;
	return at;
}

/* Any letters behind the digits belong to it, as in 10L. */
static const char *pass_number(const char *at)
{
	static const char digits[] = "0123456789";

	at += strspn(at, digits);
	if (*at == '.')
		at += 1 + strspn(at + 1, digits);
	if ((*at | ' ') == 'e' && (at[1] == '+' || at[1] == '-') && spw_is_digit(at[2]))
		at += 2;
	return pass_word(at);
}

/*
 * `quote` lies behind `start` in a raw string such as r'\d'. A doubled quote does not end the
 * token.
 */
static struct sql_token quoted_token(const char *start, const char *quote, bool is_string)
{
	bool has_escapes = is_string && start == quote;

	for (const char *at = quote + 1; *at != '\0'; at++) {
		if (*at == *quote && at[1] != *quote)
			return (struct sql_token){ is_string ? TOKEN_STRING : TOKEN_QUOTED, start,
						   at + 1 };
		at += *at == *quote || (has_escapes && *at == '\\' && at[1] != '\0');
	}
	return (struct sql_token){ TOKEN_UNCLOSED, start, start + strlen(start) };
}

struct sql_token sql_token_at(const char *text)
{
	static const char *const long_symbols[] = { "<=>", "<=", ">=", "<>", "!=",
						    "==",  "||", "::", "->" };
	const char *at = pass_blanks(text);

	if (*at == '\0')
		return (struct sql_token){ TOKEN_END, at, at };
	if (strncmp(at, "/*", 2) == 0)
		return (struct sql_token){ TOKEN_UNCLOSED, at, at + strlen(at) };
	if ((*at | ' ') == 'r' && at[1] == '\'')
		return quoted_token(at, at + 1, true);
	if (strchr("'\"`", *at) != NULL)
		return quoted_token(at, at, *at == '\'');
	if (spw_is_digit(*at) || (*at == '.' && spw_is_digit(at[1])))
		return (struct sql_token){ TOKEN_NUMBER, at, pass_number(at) };
	if (starts_word(*at))
		return (struct sql_token){ TOKEN_WORD, at, pass_word(at) };
	for (size_t i = 0; i < SPW_COUNT(long_symbols); i++) {
		if (strncmp(at, long_symbols[i], strlen(long_symbols[i])) == 0)
			return (struct sql_token){ TOKEN_SYMBOL, at, at + strlen(long_symbols[i]) };
	}
	return (struct sql_token){ TOKEN_SYMBOL, at, at + 1 };
}

struct sql_parser sql_parser_of(struct sql_context *context, const char *text)
{
	return (struct sql_parser){ context, text, sql_token_at(text), text };
}

static struct sql_token spark_token_at(const char *text)
{
	const char *at = pass_blanks(text);

	if ((*at | ' ') == 'r' && at[1] == '"')
		return quoted_token(at, at + 1, true);
	return *at == '"' ? quoted_token(at, at, true) : sql_token_at(at);
}

struct sql_parser sql_spark_parser_of(struct sql_context *context, const char *text)
{
	return (struct sql_parser){ context, text, spark_token_at(text), text,
				    .follows_spark = true };
}

void sql_advance(struct sql_parser *parser)
{
	parser->previous_end = parser->token.end;
	parser->token = (parser->follows_spark ? spark_token_at : sql_token_at)(parser->token.end);
	if ((size_t)(parser->token.end - parser->text) > SQL_TEXT_LIMIT) {
		parser->context->place = NULL;
		sql_refuse(parser->context, "a statement may be 1 MiB long");
	}
}

/* How many tokens the phrase has, if they are the next ones, or else 0. */
static size_t match(struct sql_token token, const char *phrase)
{
	for (size_t count = 1;; count++) {
		size_t size = strcspn(phrase, " ");

		if ((token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL) ||
		    (size_t)(token.end - token.start) != size ||
		    strncasecmp(token.start, phrase, size) != 0)
			return 0;
		if (phrase[size] == '\0')
			return count;
		phrase += size + 1;
		token = sql_token_at(token.end);
	}
}

bool sql_sees(const struct sql_parser *parser, const char *phrase)
{
	return match(parser->token, phrase) > 0;
}

bool sql_accept(struct sql_parser *parser, const char *phrase)
{
	size_t count = match(parser->token, phrase);

	for (size_t i = 0; i < count; i++)
		sql_advance(parser);
	return count > 0;
}

void sql_expect(struct sql_parser *parser, const char *phrase)
{
	if (!sql_accept(parser, phrase))
		sql_expected(parser, starts_word(*phrase)
					     ? phrase
					     : sql_format(parser->context, "'%s'", phrase));
}

void sql_expected(struct sql_parser *parser, const char *what)
{
	struct sql_token token = parser->token;
	size_t size = spw_min((size_t)(token.end - token.start), strcspn(token.start, "\r\n"));

	parser->context->place = sql_place(parser);
	if (token.kind == TOKEN_UNCLOSED)
		sql_refuse(parser->context, "this %s is never closed",
			   *token.start == '/' ? "comment" : "quote");
	if (token.kind == TOKEN_END) {
		parser->context->place =
			parser->place != NULL ? parser->place : parser->previous_end;
		sql_refuse(parser->context, "expected %s, but the text ends", what);
	}
	sql_refuse(parser->context, "expected %s, not %.*s", what, (int)spw_min(size, TOKEN_SHOWN),
		   token.start);
}

bool sql_sees_name(const struct sql_parser *parser)
{
	static const char *const reserved[] = {
		"AND",    "ANTI",    "AS",          "CASE",  "CROSS",  "ELSE",    "END",
		"EXCEPT", "FROM",    "FULL",        "GROUP", "HAVING", "INNER",   "INTERSECT",
		"JOIN",   "LATERAL", "LEFT",        "LIMIT", "MINUS",  "NATURAL", "NOT",
		"OFFSET", "ON",      "OR",          "ORDER", "PIVOT",  "QUALIFY", "RIGHT",
		"SELECT", "SEMI",    "TABLESAMPLE", "THEN",  "UNION",  "USING",   "WHEN",
		"WHERE",  "WINDOW",  "WITH",
	};

	for (size_t i = 0; i < SPW_COUNT(reserved); i++) {
		if (sql_sees(parser, reserved[i]))
			return false;
	}
	return parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_QUOTED;
}

/* The value of so many digits, or -1. */
static int32_t number_at(const char *text, size_t size, int base)
{
	static const char digits[] = "0123456789abcdef";
	int32_t value = 0;

	for (size_t i = 0; i < size; i++) {
		const char *digit =
			text[i] < '0' ? NULL : memchr(digits, text[i] | ' ', (size_t)base);

		if (digit == NULL)
			return -1;
		value = value * base + (int32_t)(digit - digits);
	}
	return value;
}

/* Decodes what follows a backslash, as Spark does, and returns its end. */
static const char *unescape(const char *at, char **out)
{
	static const char letters[] = "0bnrtZ";
	static const char meanings[] = "\0\b\n\r\t\x1a";
	int32_t code = *at == 'u' ? number_at(at + 1, 4, 16) : -1;
	int32_t octal = *at <= '1' ? number_at(at, 3, 8) : -1;

	if (code >= 0) {
		int32_t low = strncmp(at + 5, "\\u", 2) == 0 ? number_at(at + 7, 4, 16) : -1;

		if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
			at += 6;
		}
		*out += utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : '?',
					     (uint8_t *)*out);
		return at + 5;
	}
	if (octal >= 0) {
		*(*out)++ = (char)octal;
		return at + 3;
	}
	/* These two stay escaped, for LIKE. */
	if (*at == '%' || *at == '_')
		*(*out)++ = '\\';
	*(*out)++ = strchr(letters, *at) != NULL ? meanings[strchr(letters, *at) - letters] : *at;
	return at + 1;
}

struct spw_slice sql_take_text(struct sql_parser *parser)
{
	struct sql_token token = parser->token;
	char *text = sql_new(parser->context, (size_t)(token.end - token.start) + 1);
	char *out = text;

	sql_advance(parser);
	if (token.kind != TOKEN_STRING && token.kind != TOKEN_QUOTED)
		return spw_bytes(memcpy(text, token.start, (size_t)(token.end - token.start)),
				 (size_t)(token.end - token.start));
	for (const char *at = token.start + 1 + starts_word(*token.start); at < token.end - 1;) {
		if (*at == '\\' && token.kind == TOKEN_STRING && !starts_word(*token.start)) {
			at = unescape(at + 1, &out);
		} else {
			at += *at == token.end[-1];
			*out++ = *at++;
		}
	}
	return spw_bytes(text, (size_t)(out - text));
}

const char *sql_take_name(struct sql_parser *parser)
{
	if (parser->token.kind != TOKEN_WORD && parser->token.kind != TOKEN_QUOTED)
		sql_expected(parser, "a name");
	return sql_take_text(parser).data;
}

struct sql_list sql_take_names(struct sql_parser *parser)
{
	struct sql_list names = { 0 };

	sql_expect(parser, "(");
	do
		sql_add(parser->context, &names, sql_take_name(parser));
	while (sql_accept(parser, ","));
	sql_expect(parser, ")");
	return names;
}

void sql_descend(struct sql_parser *parser)
{
	if (++parser->nesting <= SQL_NESTING_LIMIT)
		return;
	parser->context->place = sql_place(parser);
	sql_refuse(parser->context, "a statement may be nested %d deep", SQL_NESTING_LIMIT);
}
