/* engine/query/functions/encodings.c - hexadecimal, Base64, URL escapes and character sets. */
#include "engine/query/functions/families.h"
#include "formats/columns/parse.h"
#include "spill/ascii.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

static const char hex_digits[] = "0123456789ABCDEF";
static const char base64_digits[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static union sql_value to_hex(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };
	const uint8_t *bytes = args[0].bytes.data;

	if (sql_class_of(sql_arg_type(call, 0)) == SQL_INTEGER) {
		sql_text_print(&out, "%llX", (unsigned long long)args[0].integer);
		return sql_of_text(&out);
	}
	sql_text_room(&out, 2 * args[0].bytes.size);
	for (size_t i = 0; i < args[0].bytes.size; i++) {
		out.data[out.size++] = hex_digits[bytes[i] >> 4];
		out.data[out.size++] = hex_digits[bytes[i] & 0xf];
	}
	return sql_of_text(&out);
}

static struct sql_expr *bind_hex(struct sql_context *context, struct sql_expr *call)
{
	struct sql_expr *value = sql_arg(call, 0);

	call->args.items[0] = sql_cast(
		context, value, spw_kind_is_number(value->type->kind) ? &sql_bigint : &sql_binary);
	return call;
}

static int digit_in(const char *digits, char byte)
{
	const char *digit = byte != '\0' ? strchr(digits, byte) : NULL;

	return digit != NULL ? (int)(digit - digits) : -1;
}

static int hex_value(char byte)
{
	return digit_in(hex_digits, byte >= 'a' && byte <= 'f' ? (char)(byte - ' ') : byte);
}

static union sql_value from_hex(struct sql_call *call, const union sql_value *args)
{
	size_t size = args[0].bytes.size;
	uint8_t *out = sql_take_zeros(call->context, size / 2 + 1);

	for (size_t i = 0; i < size; i++) {
		int digit = hex_value(((const char *)args[0].bytes.data)[i]);
		uint8_t *byte = &out[(i + size % 2) / 2];

		if (digit < 0)
			return sql_give_null(call);
		*byte = (uint8_t)(*byte << 4 | digit);
	}
	return sql_of_bytes(spw_bytes(out, (size + 1) / 2));
}

/* With a line end after 76 digits, as in MIME and in Spark. */
static union sql_value to_base64(struct sql_call *call, const union sql_value *args)
{
	enum { LINE_BYTES = 57 };
	struct sql_text out = { call->context };

	for (size_t at = 0; at < args[0].bytes.size; at += 3) {
		size_t count = spw_min(args[0].bytes.size - at, 3);
		uint32_t bits =
			__builtin_bswap32(spw_load32((const char *)args[0].bytes.data + at)) &
			~(UINT32_MAX >> 8 * count);

		sql_text_write(&out, at > 0 && at % LINE_BYTES == 0 ? "\r\n" : "");
		for (size_t i = 0; i < 4; i++)
			sql_text_add(&out,
				     spw_bytes(i <= count
						       ? &base64_digits[bits >> (26 - 6 * i) & 63]
						       : "=",
					       1));
	}
	return sql_of_text(&out);
}

static union sql_value from_base64(struct sql_call *call, const union sql_value *args)
{
	uint8_t *out = sql_take(call->context, args[0].bytes.size);
	uint32_t bits = 0;
	unsigned held = 0;
	size_t size = 0;

	for (size_t i = 0; i < args[0].bytes.size; i++) {
		int digit = digit_in(base64_digits, ((const char *)args[0].bytes.data)[i]);

		if (digit < 0)
			continue;
		bits = bits << 6 | (uint32_t)digit;
		held += 6;
		if (held >= 8) {
			held -= 8;
			out[size++] = (uint8_t)(bits >> held);
		}
	}
	return sql_of_bytes(spw_bytes(out, size));
}

static union sql_value url_encode(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	for (size_t i = 0; i < args[0].bytes.size; i++) {
		char byte = ((const char *)args[0].bytes.data)[i];

		if (byte == ' ')
			sql_text_write(&out, "+");
		else if (spw_is_letter(byte) || spw_is_digit(byte) || digit_in(".-*_", byte) >= 0)
			sql_text_add(&out, spw_bytes(&byte, 1));
		else
			sql_text_print(&out, "%%%02X", (uint8_t)byte);
	}
	return sql_of_text(&out);
}

static union sql_value url_decode(struct sql_call *call, const union sql_value *args)
{
	const char *text = args[0].bytes.data;
	char *out = sql_take(call->context, args[0].bytes.size);
	size_t size = 0;

	for (size_t i = 0; i < args[0].bytes.size; i++) {
		if (text[i] != '%') {
			out[size++] = text[i] == '+' ? ' ' : text[i];
			continue;
		}
		if (i + 2 >= args[0].bytes.size || hex_value(text[i + 1]) < 0 ||
		    hex_value(text[i + 2]) < 0)
			sql_fail(
				call->context,
				"'%.*s' has a %% without two digits; try_url_decode() gives null instead",
				SQL_SHOWN(args[0].bytes));
		out[size++] = (char)(16 * hex_value(text[i + 1]) + hex_value(text[i + 2]));
		i += 2;
	}
	return sql_of_bytes(spw_bytes(out, size));
}

/* Character sets. The variant tells whether the text is decoded. */

static void close_converter(struct spw_env *env, void *converter)
{
	(void)iconv_close(*(iconv_t *)converter);
}

static iconv_t converter_of(struct sql_call *call, const char *name)
{
	iconv_t *converter = call->expr->prepared;

	if (converter != NULL)
		return *converter;
	converter = SQL_NEW(call->context, iconv_t);
	*converter = sql_variant(call) ? iconv_open("UTF-8", name) : iconv_open(name, "UTF-8");
	if ((intptr_t)*converter == -1)
		sql_fail(call->context, "this system cannot convert %s: %s", name, strerror(errno));
	sql_defer(call->context, close_converter, converter);
	call->expr->prepared = converter;
	return *converter;
}

static union sql_value recode(struct sql_call *call, const union sql_value *args)
{
	const char *name = sql_arg(call->expr, 1)->constant.value.bytes.data;
	char *from = (char *)args[0].bytes.data;
	size_t left = args[0].bytes.size;
	size_t room = 2 * left; /* No conversion between these sets more than doubles a text. */
	char *start = sql_take(call->context, room);
	char *out = start;

	if (iconv(converter_of(call, name), &from, &left, &out, &room) != 0)
		sql_fail(call->context, "the text has a character that %s lacks", name);
	return sql_of_bytes(spw_bytes(start, (size_t)(out - start)));
}

static struct sql_expr *bind_recode(struct sql_context *context, struct sql_expr *call)
{
	static const char *const names[] = { "UTF-8", "US-ASCII", "ISO-8859-1", "UTF-16BE",
					     "UTF-16LE" };

	for (size_t i = 0; i < SPW_COUNT(names); i++) {
		if (strcasecmp(sql_constant_argument(context, call, 1).bytes.data, names[i]) == 0)
			return call;
	}
	sql_refuse(context,
		   "the character sets are UTF-8, US-ASCII, ISO-8859-1, UTF-16BE and UTF-16LE");
}

static union sql_value is_utf8(struct sql_call *call, const union sql_value *args)
{
	return sql_of_integer(spw_is_utf8(args[0].bytes));
}

const struct sql_function sql_encodings[] = {
	{ "hex", "any data -> string", "An integer or bytes, in hexadecimal.", to_hex,
	  .bind = bind_hex },
	{ "unhex", "string text -> binary", "The reverse for bytes, or null.", from_hex },
	{ "base64", "binary data -> string", "Bytes in Base64.", to_base64 },
	{ "unbase64", "string text -> binary", "The reverse.", from_base64 },
	{ "url_encode", "string text -> string", "As a value in a URL's query.", url_encode },
	{ "url_decode", "string text -> string", "The reverse.", url_decode },
	{ "try_url_decode", "string text -> string", "The same, or null.",
	  .definition = "`$try`(url_decode($1))" },
	{ "encode", "string text, string charset -> binary", "The bytes in a character set.",
	  recode, .bind = bind_recode },
	{ "decode", "binary data, string charset -> string", "The reverse.", recode,
	  .bind = bind_recode, .variant = true },
	{ "is_valid_utf8", "binary data -> boolean", "Whether it is UTF-8.", is_utf8 },
	{ "validate_utf8", "binary data -> string", "The text, which must be UTF-8.",
	  .definition = "decode($1, 'UTF-8')" },
	{ "try_validate_utf8", "binary data -> string", "The same, or null.",
	  .definition = "`$try`(validate_utf8($1))" },
	{ "to_binary", "string text -> binary", "Reads hexadecimal.",
	  .definition = "to_binary($1, 'hex')" },
	{ "to_binary", "string text, string format -> binary",
	  "Reads `'hex'`, `'base64'` or `'utf-8'`.",
	  .definition =
		  "coalesce(try_to_binary($1, $2), raise_error(quote($1) || ' is no ' || $2))" },
	{ "try_to_binary", "string text -> binary", "The same, or null.",
	  .definition = "unhex($1)" },
	{ "try_to_binary", "string text, string format -> binary", "The same, or null.",
	  .definition =
		  "CASE replace(lower($2), '-') WHEN 'hex' THEN unhex($1) WHEN 'utf8' THEN $1::binary "
		  "WHEN 'base64' THEN if(regexp_replace($1, r'\\s', '') RLIKE "
		  "'^(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/]=?)?)?$', "
		  "unbase64($1), NULL) END" },
	{ NULL },
};
