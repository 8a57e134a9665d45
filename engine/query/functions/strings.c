/* engine/query/functions/strings.c - functions of text. Positions count characters, from 1. */
#include "engine/query/functions/families.h"
#include "engine/query/functions/unicode.h"
#include "spill/ascii.h"

#include <utf8proc.h>

enum { LEFT_END = 1, RIGHT_END = 2 };
enum letter_case { LOWER, UPPER, TITLE };

/* The variant tells whether it counts the bytes of a string too. */
static union sql_value length(struct sql_call *call, const union sql_value *args)
{
	bool counts_bytes = sql_variant(call) || sql_arg_type(call, 0)->kind == SPW_KIND_BINARY;

	return sql_of_integer(counts_bytes ? (int64_t)args[0].bytes.size
					   : sql_length(args[0].bytes));
}

/* An array has a text too, but whoever takes its length does not mean that. */
static struct sql_expr *argument_as_text(struct sql_context *context, const struct sql_expr *call,
					 size_t index)
{
	if (spw_kind_is_nested(sql_arg(call, index)->type->kind))
		sql_refuse_argument(context, call, index, "string");
	return sql_cast(context, sql_arg(call, index), &sql_string);
}

static bool is_binary(const struct sql_expr *value)
{
	return value->type->kind == SPW_KIND_BINARY || value->type->kind == SPW_KIND_FIXED_BINARY;
}

static struct sql_expr *bind_text_or_binary(struct sql_context *context, struct sql_expr *call)
{
	unsigned kind = sql_arg(call, 0)->type->kind;

	if (kind == SPW_KIND_ARRAY || kind == SPW_KIND_MAP)
		sql_refuse(context, "only text has a length; size() counts the items of %s",
			   sql_type_name(context, sql_arg(call, 0)->type));
	call->args.items[0] = is_binary(sql_arg(call, 0))
				      ? sql_cast(context, sql_arg(call, 0), &sql_binary)
				      : argument_as_text(context, call, 0);
	return call;
}

static union sql_value substring(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice text = args[0].bytes;
	int64_t position = args[1].integer;
	int64_t start = position < 0 ? sql_length(text) + position : position - (position > 0);
	int64_t count = sql_arg_count(call) > 2 ? args[2].integer : INT32_MAX;

	sql_take_characters(&text, start);
	return sql_of_bytes(sql_take_characters(&text, start < 0 ? count + start : count));
}

static union sql_value part_of_binary(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice bytes = args[0].bytes;
	int64_t size = (int64_t)bytes.size;
	int64_t start = args[1].integer < 0 ? size + args[1].integer
					    : args[1].integer - (args[1].integer > 0);
	int64_t end = sql_arg_count(call) > 2 ? start + args[2].integer : size;

	start = start > 0 ? start : 0;
	end = end < size ? end : size;
	if (start >= end)
		return sql_of_bytes(sql_no_bytes());
	return sql_of_bytes(spw_bytes((const char *)bytes.data + start, (size_t)(end - start)));
}

static struct sql_expr *bind_substring(struct sql_context *context, struct sql_expr *call)
{
	if (spw_kind_is_nested(call->type->kind))
		sql_refuse_argument(context, call, 0, "string");
	bind_text_or_binary(context, call);
	call->type = &sql_string;
	if (sql_arg(call, 0)->type->kind == SPW_KIND_BINARY)
		return sql_invoke(context, "$binary_part", call->args);
	return call;
}

static union sql_value change_case(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };
	const uint8_t *at = args[0].bytes.data;
	const uint8_t *end = at + args[0].bytes.size;
	bool starts_word = true;

	/* No character grows by more than half. */
	sql_text_room(&out, 2 * args[0].bytes.size);
	while (at < end) {
		bool is_upper =
			sql_variant(call) == UPPER || (sql_variant(call) == TITLE && starts_word);
		int32_t code = -1;
		utf8proc_ssize_t size = *at < 0x80 ? 0 : utf8proc_iterate(at, end - at, &code);

		starts_word = *at == ' ';
		if (size <= 0) {
			bool changes = (unsigned)(*at - (is_upper ? 'a' : 'A')) < 26;

			out.data[out.size++] = (char)(*at++ ^ (changes ? ' ' : 0));
		} else if (code == 0xdf && is_upper) {
			sql_text_write(&out, sql_variant(call) == UPPER ? "SS" : "Ss");
		} else {
			out.size += (size_t)utf8proc_encode_char(is_upper ? utf8proc_toupper(code)
									  : utf8proc_tolower(code),
								 (uint8_t *)out.data + out.size);
		}
		at += size > 0 ? size : 0;
	}
	return sql_of_text(&out);
}

static bool has_character(struct spw_slice set, struct spw_slice character)
{
	return sql_search(set, character) < set.size;
}

static struct spw_slice last_character(struct spw_slice text)
{
	const uint8_t *bytes = text.data;
	size_t start = text.size - 1;

	while (start > 0 && !sql_starts_character(bytes[start]))
		start--;
	return spw_bytes(bytes + start, text.size - start);
}

static union sql_value trim(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice unwanted = sql_arg_count(call) > 1 ? args[1].bytes : spw_string(" ");
	struct spw_slice text = args[0].bytes;
	struct spw_slice rest = text;

	while ((sql_variant(call) & LEFT_END) && rest.size > 0 &&
	       has_character(unwanted, sql_take_characters(&rest, 1)))
		text = rest;
	while ((sql_variant(call) & RIGHT_END) && text.size > 0 &&
	       has_character(unwanted, last_character(text)))
		text.size -= last_character(text).size;
	return sql_of_bytes(text);
}

static union sql_value pad(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice filler = sql_arg_count(call) > 2 ? args[2].bytes : spw_string(" ");
	struct spw_slice text = args[0].bytes;
	int64_t missing = args[1].integer - sql_length(text);
	struct sql_text out = { call->context };

	if (missing <= 0 || sql_length(filler) == 0)
		return sql_of_bytes(sql_take_characters(&text, args[1].integer));
	if (sql_variant(call) == RIGHT_END)
		sql_text_add(&out, text);
	for (; missing > 0; missing -= sql_length(filler)) {
		struct spw_slice rest = filler;

		sql_text_add(&out, sql_take_characters(&rest, missing));
	}
	if (sql_variant(call) == LEFT_END)
		sql_text_add(&out, text);
	return sql_of_text(&out);
}

static union sql_value pad_binary(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice filler = sql_arg_count(call) > 2 ? args[2].bytes : spw_bytes("", 1);
	size_t size = args[1].integer > 0 ? (size_t)args[1].integer : 0;
	struct spw_slice bytes = args[0].bytes;
	struct sql_text out = { call->context };

	if (size <= bytes.size || filler.size == 0)
		return sql_of_bytes(spw_bytes(bytes.data, spw_min(size, bytes.size)));
	sql_text_room(&out, size);
	if (sql_variant(call) == RIGHT_END)
		sql_text_add(&out, bytes);
	for (size_t filled = bytes.size; filled < size; filled += filler.size)
		sql_text_add(&out, spw_bytes(filler.data, spw_min(filler.size, size - filled)));
	if (sql_variant(call) == LEFT_END)
		sql_text_add(&out, bytes);
	return sql_of_text(&out);
}

/* As in Spark, a filler that is text makes a binary text too. */
static struct sql_expr *bind_pad(struct sql_context *context, struct sql_expr *call)
{
	bool has_filler = call->args.count > 2;

	if (is_binary(sql_arg(call, 0)) && (!has_filler || is_binary(sql_arg(call, 2))))
		return sql_invoke(context,
				  call->function->variant == LEFT_END ? "$binary_lpad"
								      : "$binary_rpad",
				  call->args);
	call->args.items[0] = argument_as_text(context, call, 0);
	if (has_filler)
		call->args.items[2] = argument_as_text(context, call, 2);
	call->type = &sql_string;
	return call;
}

/* The parts of arrays join in the same way. */
static union sql_value concatenate(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };
	size_t size = 0;

	for (size_t i = 0; i < sql_arg_count(call); i++)
		size += args[i].bytes.size;
	sql_text_room(&out, size);
	for (size_t i = 0; i < sql_arg_count(call); i++)
		sql_text_add(&out, args[i].bytes);
	return sql_of_text(&out);
}

static struct sql_expr *bind_concat(struct sql_context *context, struct sql_expr *call)
{
	bool is_text = false;
	bool has_array = false;

	SQL_EACH (struct sql_expr, arg, call->args)
		has_array |= arg->type->kind == SPW_KIND_ARRAY;
	/* Beside an array, a null is an array too. */
	SQL_EACH (struct sql_expr, arg, call->args)
		is_text |= arg->type->kind != SPW_KIND_ARRAY && !is_binary(arg) &&
			   !(has_array && arg->type->kind == SPW_KIND_NULL);
	for (size_t i = 0; i < call->args.count; i++) {
		if (is_text)
			call->args.items[i] = argument_as_text(context, call, i);
		else if (is_binary(sql_arg(call, i)))
			call->args.items[i] = sql_cast(context, sql_arg(call, i), &sql_binary);
	}
	call->type = sql_unify(context, call->args, 0, 1);
	return call;
}

static struct sql_expr *bind_concat_ws(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *strings = sql_array_of(context, &sql_string);
	struct sql_expr *empty =
		sql_cast(context, sql_invoke(context, "array", SQL_EMPTY), strings);
	struct sql_list arrays = SQL_LIST(context, empty);

	for (size_t i = 1; i < call->args.count; i++) {
		struct sql_expr *part = sql_arg(call, i);

		if (part->type->kind != SPW_KIND_ARRAY)
			part = SQL_INVOKE(context, "array", argument_as_text(context, call, i));
		sql_add(context, &arrays,
			SQL_INVOKE(context, "coalesce", sql_cast(context, part, strings), empty));
	}
	return SQL_INVOKE(context, "array_join", sql_invoke(context, "concat", arrays),
			  sql_arg(call, 0));
}

static union sql_value repeat(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	if (args[1].integer > 0)
		sql_text_room(&out, args[0].bytes.size * (size_t)args[1].integer);
	for (int64_t i = 0; args[0].bytes.size > 0 && i < args[1].integer; i++)
		sql_text_add(&out, args[0].bytes);
	return sql_of_text(&out);
}

static union sql_value reverse(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	sql_text_room(&out, args[0].bytes.size);
	for (struct spw_slice text = args[0].bytes; text.size > 0;
	     text.size -= last_character(text).size)
		sql_text_add(&out, last_character(text));
	return sql_of_text(&out);
}

static struct sql_expr *bind_reverse(struct sql_context *context, struct sql_expr *call)
{
	if (sql_arg(call, 0)->type->kind == SPW_KIND_ARRAY)
		return sql_invoke(context, "$reverse_array", call->args);
	call->args.items[0] = argument_as_text(context, call, 0);
	call->type = &sql_string;
	return call;
}

static union sql_value locate(struct sql_call *call, const union sql_value *args)
{
	int64_t start = sql_arg_count(call) > 2 ? args[2].integer : 1;
	struct spw_slice text = args[1].bytes;
	size_t offset;

	sql_take_characters(&text, start - 1);
	offset = sql_search(text, args[0].bytes);
	if (start < 1 || args[0].bytes.size == 0)
		return sql_of_integer(start >= 1);
	return sql_of_integer(offset < text.size ? start + sql_length(spw_bytes(text.data, offset))
						 : 0);
}

static union sql_value has_part(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice text = args[0].bytes;
	struct spw_slice part = args[1].bytes;

	if (part.size == 0 || part.size > text.size)
		return sql_of_integer(part.size == 0);
	if (sql_variant(call) == RIGHT_END)
		spw_take_bytes(&text, text.size - part.size);
	if (sql_variant(call) != 0)
		return sql_of_integer(memcmp(text.data, part.data, part.size) == 0);
	return sql_of_integer(sql_search(text, part) < text.size);
}

static union sql_value replace(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice text = args[0].bytes;
	struct sql_text out = { call->context };

	if (args[1].bytes.size == 0)
		return args[0];
	for (;;) {
		sql_text_add(&out, spw_take_bytes(&text, sql_search(text, args[1].bytes)));
		if (text.size == 0)
			return sql_of_text(&out);
		spw_take_bytes(&text, args[1].bytes.size);
		if (sql_arg_count(call) > 2)
			sql_text_add(&out, args[2].bytes);
	}
}

static union sql_value translate(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	for (struct spw_slice text = args[0].bytes; text.size > 0;) {
		struct spw_slice character = sql_take_characters(&text, 1);
		size_t offset = sql_search(args[1].bytes, character);
		struct spw_slice others = args[2].bytes;

		if (offset < args[1].bytes.size) {
			sql_take_characters(&others,
					    sql_length(spw_bytes(args[1].bytes.data, offset)));
			character = sql_take_characters(&others, 1);
		}
		sql_text_add(&out, character);
	}
	return sql_of_text(&out);
}

/* Takes a field and its delimiter off the front. False if it was the last. */
static bool take_field(struct spw_slice *text, struct spw_slice delimiter, struct spw_slice *field)
{
	*field = spw_take_bytes(text,
				delimiter.size > 0 ? sql_search(*text, delimiter) : text->size);
	if (text->size == 0)
		return false;
	spw_take_bytes(text, delimiter.size);
	return true;
}

/* The field with this number, from 1 or from -1 at the end. False if there are too few. */
static bool find_field(struct spw_slice text, struct spw_slice delimiter, int64_t number,
		       struct spw_slice *field)
{
	struct spw_slice rest = text;

	if (number < 0) {
		for (number += 2; take_field(&rest, delimiter, field);)
			number++;
	}
	for (; number > 1; number--) {
		if (!take_field(&text, delimiter, field))
			return false;
	}
	take_field(&text, delimiter, field);
	return number == 1;
}

static union sql_value split_part(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice field;

	if (args[2].integer == 0)
		sql_fail(call->context, "split_part() counts from 1, or from -1 at the end");
	return sql_of_bytes(find_field(args[0].bytes, args[1].bytes, args[2].integer, &field)
				    ? field
				    : sql_no_bytes());
}

static union sql_value substring_index(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice text = args[0].bytes;
	struct spw_slice field, before;

	if (args[2].integer == 0 || args[1].bytes.size == 0)
		return sql_of_bytes(sql_no_bytes());
	if (!find_field(text, args[1].bytes, args[2].integer, &field))
		return args[0];
	before =
		spw_take_bytes(&text, (size_t)((const char *)field.data - (const char *)text.data));
	return sql_of_bytes(args[2].integer < 0 ? text
						: spw_bytes(before.data, before.size + field.size));
}

static union sql_value first_code(struct sql_call *call, const union sql_value *args)
{
	int32_t code = 0;

	if (args[0].bytes.size > 0)
		utf8proc_iterate(args[0].bytes.data, (utf8proc_ssize_t)args[0].bytes.size, &code);
	return sql_of_integer(code);
}

static union sql_value character_of(struct sql_call *call, const union sql_value *args)
{
	uint8_t *room = sql_take(call->context, sizeof(int32_t));

	return sql_of_bytes(spw_bytes(
		room, args[0].integer < 0
			      ? 0
			      : (size_t)utf8proc_encode_char(args[0].integer & 0xff, room)));
}

static union sql_value levenshtein(struct sql_call *call, const union sql_value *args)
{
	struct sql_mark mark = sql_stack_mark(&call->context->scratch);
	size_t count = 0;
	size_t *costs = sql_take(call->context, (args[1].bytes.size + 1) * sizeof(*costs));
	size_t distance;

	costs[0] = 0;
	for (struct spw_slice b = args[1].bytes; b.size > 0; sql_take_characters(&b, 1)) {
		count++;
		costs[count] = count;
	}
	for (struct spw_slice a = args[0].bytes; a.size > 0;) {
		struct spw_slice character = sql_take_characters(&a, 1);
		struct spw_slice b = args[1].bytes;
		size_t diagonal = costs[0]++;

		for (size_t j = 0; j < count; j++) {
			size_t cost = spw_min(
				diagonal + !spw_equal(character, sql_take_characters(&b, 1)),
				spw_min(costs[j], costs[j + 1]) + 1);

			diagonal = costs[j + 1];
			costs[j + 1] = cost;
		}
	}
	distance = costs[count];
	sql_rewind(call->context, mark);
	return sql_of_integer((int64_t)distance);
}

static union sql_value soundex(struct sql_call *call, const union sql_value *args)
{
	/* The digit of each letter. Equal digits in a row count once, unless a 0 lies between. */
	static const char sounds[] = "0123012-02245501262301-202";
	const uint8_t *text = args[0].bytes.data;
	char *code = memcpy(sql_take(call->context, sizeof("?000")), "?000", sizeof("?000"));
	char last = '0';

	if (args[0].bytes.size == 0 || !spw_is_letter((char)text[0]))
		return args[0];
	code[0] = (char)(text[0] & ~' ');
	for (size_t i = 0, size = 1; i < args[0].bytes.size && size < 4; i++) {
		unsigned letter = (unsigned)((text[i] | ' ') - 'a');
		char sound = (char)(letter < 26 ? sounds[letter] : '0');

		if (i > 0 && sound > '0' && sound != last)
			code[size++] = sound;
		if (sound != '-')
			last = sound;
	}
	return sql_of_bytes(spw_bytes(code, 4));
}

static union sql_value mask(struct sql_call *call, const union sql_value *args)
{
	static const utf8proc_category_t masked[] = { UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LL,
						      UTF8PROC_CATEGORY_ND };
	struct sql_text out = { call->context };

	for (struct spw_slice text = args[0].bytes; text.size > 0;) {
		union sql_value character = sql_of_bytes(sql_take_characters(&text, 1));
		int32_t code = (int32_t)first_code(call, &character).integer;
		size_t kind = 0;

		while (kind < SPW_COUNT(masked) &&
		       (code < 0 || utf8proc_category(code) != masked[kind]))
			kind++;
		if (kind + 1 >= sql_arg_count(call) && kind < SPW_COUNT(masked))
			character.bytes = spw_bytes(&"Xxn"[kind], 1);
		else if (kind + 1 < sql_arg_count(call) && args[kind + 1].bytes.size > 0)
			character = args[kind + 1];
		sql_text_add(&out, character.bytes);
	}
	return sql_arg_item(call, args, 0).is_null ? sql_give_null(call) : sql_of_text(&out);
}

static struct sql_expr *bind_choice(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list choices = sql_slice(call->args, 1, call->args.count - 1);
	struct sql_expr *index =
		SQL_INVOKE(context, "-", sql_arg(call, 0), sql_integer(context, &sql_int, 1));

	return SQL_INVOKE(context, "[]", sql_invoke(context, "array", choices), index);
}

const struct sql_function sql_strings[] = {
	{ "length char_length character_length len", "any text -> int",
	  "The characters of a string, or the bytes of a binary.", length,
	  .bind = bind_text_or_binary },
	{ "octet_length", "any text -> int", "The bytes.", length, .bind = bind_text_or_binary,
	  .variant = true },
	{ "bit_length", "any text -> int", "The bits.", .definition = "8 * octet_length($1)" },
	{ "substring substr", "any text, int start, int length? -> same",
	  "A part of a string or a binary. A negative `start` counts from the end.", substring,
	  .bind = bind_substring },
	{ "left", "any text, int length -> same", "The first characters, or bytes of a binary.",
	  .definition = "substr($1, 1, $2)" },
	{ "right", "string text, int length -> string",
	  "The last characters. As in Spark, it takes a binary for text.",
	  .definition = "if($2 <= 0, left($1, 0), substr($1, -least($2, length($1)), $2))" },
	{ "lower lcase", "string text -> string", "In small letters.", change_case,
	  .variant = LOWER },
	{ "upper ucase", "string text -> string", "In capitals.", change_case, .variant = UPPER },
	{ "initcap", "string text -> string", "With a capital only at the start of each word.",
	  change_case, .variant = TITLE },
	{ "trim", "string text -> string", "Without spaces at its ends.",
	  .definition = "btrim($1)" },
	{ "btrim", "string text, string characters? -> string",
	  "Without spaces, or these characters, at its ends.", trim,
	  .variant = LEFT_END | RIGHT_END },
	{ "ltrim", "string text -> string", "Without spaces at its start.", trim,
	  .variant = LEFT_END },
	{ "rtrim", "string text -> string", "Without spaces at its end.", trim,
	  .variant = RIGHT_END },
	{ "ltrim", "string characters, string text -> string", "The same for these characters.",
	  .definition = "trim_leading($2, $1)" },
	{ "rtrim", "string characters, string text -> string", "The same for these characters.",
	  .definition = "trim_trailing($2, $1)" },
	{ "trim_leading", "string text, string characters? -> string",
	  "The same as `trim(LEADING characters FROM text)`.", trim, .variant = LEFT_END },
	{ "trim_trailing", "string text, string characters? -> string", "The same for `TRAILING`.",
	  trim, .variant = RIGHT_END },
	{ "lpad", "any text, int length, any filler? -> same",
	  "A string or a binary, filled on the left, or cut, to a length.", pad, .bind = bind_pad,
	  .variant = LEFT_END },
	{ "rpad", "any text, int length, any filler? -> same", "The same on the right.", pad,
	  .bind = bind_pad, .variant = RIGHT_END },
	{ "concat", "any parts... -> same", "Strings or arrays, end to end. Null if any is.",
	  concatenate, .bind = bind_concat },
	{ "concat_ws", "string separator, any parts?... -> string",
	  "The strings, and arrays of them, that are not null.", .bind = bind_concat_ws },
	{ "repeat", "string text, int count -> string", "So many copies.", repeat },
	{ "space", "int count -> string", "So many spaces.", .definition = "repeat(' ', $1)" },
	{ "reverse", "any text -> same", "A string or an array, backwards.", reverse,
	  .bind = bind_reverse },
	{ "locate position", "string part, string text, int start? -> int",
	  "Where a part first occurs, or 0.", locate },
	{ "instr", "string text, string part -> int", "The same, with the text first.",
	  .definition = "locate($2, $1)" },
	{ "contains", "string text, string part -> boolean", "Whether a part occurs.", has_part },
	{ "startswith", "string text, string part -> boolean", "Whether it starts with a part.",
	  has_part, .variant = LEFT_END },
	{ "endswith", "string text, string part -> boolean", "Whether it ends with a part.",
	  has_part, .variant = RIGHT_END },
	{ "replace", "string text, string old, string new? -> string", "With every `old` replaced.",
	  replace },
	{ "translate", "string text, string old, string new -> string",
	  "With each character of `old` replaced by its like in `new`.", translate },
	{ "split_part", "string text, string delimiter, int number -> string",
	  "One field, or the empty string.", split_part },
	{ "substring_index", "string text, string delimiter, int count -> string",
	  "The first fields, or the last if `count` is negative.", substring_index },
	{ "ascii", "string text -> int", "The code of the first character.", first_code },
	{ "chr char", "bigint code -> string", "The character of a code, modulo 256.",
	  character_of },
	{ "levenshtein", "string a, string b -> int", "The number of edits between two strings.",
	  levenshtein },
	{ "levenshtein", "string a, string b, int most -> int", "The same, or -1 above `most`.",
	  .definition = "CASE WHEN levenshtein($1, $2) > $3 THEN -1 "
			"WHEN $3 IS NOT NULL THEN levenshtein($1, $2) END" },
	{ "soundex", "string text -> string", "The code of an English name's sound.", soundex },
	{ "overlay", "any text, any new, int start -> same",
	  "A string or a binary, with `new` written over a part.",
	  .definition = "overlay($1, $2, $3, -1)" },
	{ "overlay", "any text, any new, int start, int length -> same",
	  "The same, in place of so many characters.",
	  .definition =
		  "substr($1, 1, $3 - 1) || $2 || substr($1, $3 + if($4 < 0, length($2), $4))" },
	{ "mask",
	  "string text, string upper?, string lower?, string digit?, string other? -> string",
	  "With `X`, `x` and `n` for its letters and digits. A null leaves that kind.", mask,
	  .flags = SQL_SEES_NULLS },
	{ "elt", "int number, string choices... -> string", "One of the strings, from 1.",
	  .bind = bind_choice },
	{ "find_in_set", "string item, string list -> int",
	  "Its place in a list with commas, or 0.",
	  .definition = "int(array_position(split($2, ','), $1))" },
	{ "quote", "string text -> string",
	  "Between single quotes, with a backslash before its own.",
	  .definition = "chr(39) || replace($1, chr(39), chr(92) || chr(39)) || chr(39)" },
	{ "$binary_part", "binary data, int start, int length? -> binary", NULL, part_of_binary },
	{ "$binary_lpad", "binary data, int length, binary filler? -> binary", NULL, pad_binary,
	  .variant = LEFT_END },
	{ "$binary_rpad", "binary data, int length, binary filler? -> binary", NULL, pad_binary,
	  .variant = RIGHT_END },
	{ NULL },
};
