/*
 * formats/json/json.c - the validating scanner.
 *
 * Each skip_ function starts at the first byte of its token, and returns true with the
 * scanner just past it, or false with a fault. Nesting is kept in an array, so no
 * input can exhaust the call stack.
 */
#include "formats/json/json.h"

#include <ctype.h>
#include <utf8proc.h>

#define END_OF_TEXT (-1)
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define TEXT_OF(token) #token
#define DIGITS_OF(number) TEXT_OF(number)

static bool is_space(int byte)
{
	return byte <= ' ' && (byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n');
}

struct spw_slice spw_json_trim(struct spw_slice text)
{
	const uint8_t *start = text.data;
	const uint8_t *end = start + text.size;

	while (start < end && is_space(*start))
		start++;
	while (start < end && is_space(end[-1]))
		end--;
	return spw_bytes(start, (size_t)(end - start));
}

SPW_INLINE bool fail(struct spw_json_scanner *scanner, const char *fault)
{
	scanner->fault = fault;
	return false;
}

SPW_INLINE int peek(const struct spw_json_scanner *scanner)
{
	return scanner->at < scanner->end ? *scanner->at : END_OF_TEXT;
}

SPW_INLINE bool take(struct spw_json_scanner *scanner, int byte)
{
	if (peek(scanner) != byte)
		return false;
	scanner->at++;
	return true;
}

SPW_INLINE void skip_space(struct spw_json_scanner *scanner)
{
	while (is_space(peek(scanner)))
		scanner->at++;
}

/* Strings */

/*
 * Sets the top bit of the first byte that is a quote, a backslash, a control character or
 * outside ASCII. Borrows may set the bits of later bytes too, but never of earlier ones.
 */
SPW_INLINE uint64_t mark_special_bytes(uint64_t word)
{
	uint64_t quotes = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
	uint64_t backslashes = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
	uint64_t controls = word - EACH_BYTE(' ');

	return (quotes | backslashes | controls | word) & EACH_BYTE(0x80);
}

SPW_INLINE void skip_plain_bytes(struct spw_json_scanner *scanner)
{
	for (; scanner->at < scanner->end; scanner->at += sizeof(uint64_t)) {
		uint64_t marks = mark_special_bytes(spw_load64(scanner->at));

		if (marks != 0) {
			scanner->at += (unsigned)__builtin_ctzll(marks) / 8;
			break;
		}
	}
	if (scanner->at > scanner->end)
		scanner->at = scanner->end;
}

size_t spw_json_escape_size(const uint8_t *text, size_t left)
{
	if (left >= 2 && text[1] != '\0' && strchr("\"\\/bfnrt", text[1]) != NULL)
		return 2;
	if (left >= 6 && text[1] == 'u' && isxdigit(text[2]) && isxdigit(text[3]) &&
	    isxdigit(text[4]) && isxdigit(text[5]))
		return 6;
	return 0;
}

/* The size of the UTF-8 character at `text`, or 0 if it is malformed. */
static size_t character_size(const uint8_t *text, size_t left)
{
	int32_t character;
	utf8proc_ssize_t size = utf8proc_iterate(text, (utf8proc_ssize_t)left, &character);

	return size > 0 ? (size_t)size : 0;
}

SPW_INLINE bool skip_string(struct spw_json_scanner *scanner)
{
	scanner->at++;
	scanner->has_escape = false;
	for (;;) {
		size_t left;
		size_t size;

		skip_plain_bytes(scanner);
		if (SPW_LIKELY(take(scanner, '"')))
			return true;
		left = (size_t)(scanner->end - scanner->at);
		if (left == 0)
			return fail(scanner, "a string is not closed");
		if (*scanner->at < ' ')
			return fail(scanner, "a control character in a string needs an escape");
		if (*scanner->at == '\\') {
			scanner->has_escape = true;
			size = spw_json_escape_size(scanner->at, left);
			if (size == 0)
				return fail(scanner, "no such escape");
		} else {
			size = character_size(scanner->at, left);
			if (size == 0)
				return fail(scanner,
					    "this is no UTF-8; name the input's --encoding");
		}
		scanner->at += size;
	}
}

/* Other values */

SPW_INLINE bool skip_digits(struct spw_json_scanner *scanner)
{
	const uint8_t *first = scanner->at;

	while ((unsigned)(peek(scanner) - '0') < 10)
		scanner->at++;
	return scanner->at > first || fail(scanner, "expected a digit");
}

SPW_INLINE bool skip_word(struct spw_json_scanner *scanner, const char *word)
{
	size_t size = strlen(word);

	if ((size_t)(scanner->end - scanner->at) < size || memcmp(scanner->at, word, size) != 0)
		return fail(scanner, "expected a value");
	scanner->at += size;
	return true;
}

SPW_INLINE bool skip_number(struct spw_json_scanner *scanner)
{
	take(scanner, '-');
	if (peek(scanner) == 'I')
		return skip_word(scanner, "Infinity");
	if (!take(scanner, '0') && !skip_digits(scanner))
		return false;
	if (take(scanner, '.') && !skip_digits(scanner))
		return false;
	if (!take(scanner, 'e') && !take(scanner, 'E'))
		return true;
	if (!take(scanner, '+'))
		take(scanner, '-');
	return skip_digits(scanner);
}

SPW_INLINE bool skip_scalar(struct spw_json_scanner *scanner)
{
	int first = peek(scanner);

	if (first == '"')
		return skip_string(scanner);
	if ((unsigned)(first - '0') < 10 || first == '-' || first == 'I')
		return skip_number(scanner);
	if (first == 't')
		return skip_word(scanner, "true");
	if (first == 'f')
		return skip_word(scanner, "false");
	return first == 'N' ? skip_word(scanner, "NaN") : skip_word(scanner, "null");
}

/* Arrays and objects */

/* Passes a name and its colon, with the white space around them. */
SPW_INLINE bool skip_label(struct spw_json_scanner *scanner, struct spw_slice *name)
{
	const uint8_t *start;

	skip_space(scanner);
	start = scanner->at;
	if (peek(scanner) != '"')
		return fail(scanner, "expected a name in double quotes");
	if (!skip_string(scanner))
		return false;
	*name = spw_bytes(start, (size_t)(scanner->at - start));
	skip_space(scanner);
	if (!take(scanner, ':'))
		return fail(scanner, "expected a colon");
	skip_space(scanner);
	return true;
}

SPW_INLINE bool at_container(const struct spw_json_scanner *scanner)
{
	return peek(scanner) == '{' || peek(scanner) == '[';
}

/* The containers that are open inside a member. */
struct nesting {
	size_t depth;
	uint8_t closers[SPW_JSON_DEPTH_LIMIT - 1]; /* the bracket that each one awaits */
};

/* After a value: closes the containers that end here, and passes the comma that follows. */
SPW_INLINE bool leave_value(struct spw_json_scanner *scanner, struct nesting *nesting)
{
	for (; nesting->depth > 0; nesting->depth--) {
		skip_space(scanner);
		if (take(scanner, ','))
			break;
		if (!take(scanner, nesting->closers[nesting->depth - 1]))
			return fail(scanner, "expected a comma or a closing bracket");
	}
	return true;
}

SPW_INLINE bool skip_container(struct spw_json_scanner *scanner)
{
	struct nesting nesting;
	struct spw_slice name;

	nesting.depth = 0;
	do {
		if (nesting.depth > 0 && nesting.closers[nesting.depth - 1] == '}' &&
		    !skip_label(scanner, &name))
			return false;
		skip_space(scanner);
		if (at_container(scanner)) {
			uint8_t closer = *scanner->at == '{' ? '}' : ']';

			if (nesting.depth == sizeof(nesting.closers))
				return fail(scanner,
					    "values are nested deeper than the limit of " DIGITS_OF(
						    SPW_JSON_DEPTH_LIMIT));
			nesting.closers[nesting.depth++] = closer;
			scanner->at++;
			skip_space(scanner);
			if (peek(scanner) != closer)
				continue;
		} else if (!skip_scalar(scanner)) {
			return false;
		}
		if (!leave_value(scanner, &nesting))
			return false;
	} while (nesting.depth > 0);
	return true;
}

/* Passes the brace or comma before a member. False if none follows. */
SPW_INLINE bool enter_member(struct spw_json_scanner *scanner)
{
	bool is_first = scanner->at == scanner->start;

	skip_space(scanner);
	if (is_first) {
		if (!take(scanner, '{'))
			return fail(scanner, "expected an opening brace");
		skip_space(scanner);
		if (!take(scanner, '}'))
			return true;
	} else if (take(scanner, ',')) {
		return true;
	} else if (!take(scanner, '}')) {
		return fail(scanner, "expected a comma or a closing brace");
	}
	skip_space(scanner);
	return scanner->at < scanner->end && fail(scanner, "text follows the object");
}

SPW_INLINE bool scan_member(struct spw_json_scanner *scanner, struct spw_json_member *member)
{
	const uint8_t *value;

	if (!enter_member(scanner) || !skip_label(scanner, &member->name))
		return false;
	member->name_has_escape = scanner->has_escape;
	value = scanner->at;
	if (at_container(scanner) ? !skip_container(scanner) : !skip_scalar(scanner))
		return false;
	member->value = spw_bytes(value, (size_t)(scanner->at - value));
	return true;
}

bool spw_json_next(struct spw_json_scanner *scanner, struct spw_json_member *member)
{
	/* A local copy can stay in registers. */
	struct spw_json_scanner local = *scanner;
	bool found = scan_member(&local, member);

	scanner->at = local.at;
	scanner->fault = local.fault;
	return found;
}

bool spw_json_is_object(struct spw_slice text)
{
	struct spw_json_scanner scanner = spw_json_scan(text);
	struct spw_json_member member;

	while (spw_json_next(&scanner, &member))
		continue;
	return scanner.fault == NULL;
}

bool spw_json_next_item(struct spw_json_scanner *scanner, struct spw_slice *item)
{
	const uint8_t *start;

	skip_space(scanner);
	if (!take(scanner, '[') && !take(scanner, ','))
		return false;
	skip_space(scanner);
	start = scanner->at;
	if (at_container(scanner) ? !skip_container(scanner) : !skip_scalar(scanner))
		return false;
	*item = spw_bytes(start, (size_t)(scanner->at - start));
	return true;
}

bool spw_json_is_value(struct spw_slice text)
{
	struct spw_json_scanner scanner = spw_json_scan(text);

	return (at_container(&scanner) ? skip_container(&scanner) : skip_scalar(&scanner)) &&
	       scanner.at == scanner.end;
}
