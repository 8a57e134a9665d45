/* engine/query/functions/encodings.c - digests, hexadecimal and Base64. */
#include "engine/query/functions/families.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <zlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SPARK_SEED 42

enum { MD5 = 5, SHA1 = 1 };

static const char hex_digits[] = "0123456789ABCDEF";
static const char base64_digits[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static union sql_value digest(struct sql_call *call, const union sql_value *args)
{
	char *text = sql_take(call->context, SHA512_DIGEST_STRING_LENGTH);
	struct spw_slice data = args[0].bytes;

	if (sql_variant(call) == MD5)
		MD5Data(data.data, data.size, text);
	else if (sql_variant(call) == SHA1)
		SHA1Data(data.data, data.size, text);
	else if (args[1].integer == 256 || args[1].integer == 0)
		SHA256Data(data.data, data.size, text);
	else if (args[1].integer == 384)
		SHA384Data(data.data, data.size, text);
	else if (args[1].integer == 512)
		SHA512Data(data.data, data.size, text);
	else
		sql_fail(call->context, "sha2() takes 256, 384 or 512 bits");
	return sql_of_bytes(spw_string(text));
}

static union sql_value checksum(struct sql_call *call, const union sql_value *args)
{
	return sql_of_integer((int64_t)crc32_z(0, args[0].bytes.data, args[0].bytes.size));
}

/* Each argument that is not null is hashed with the hash so far as its seed. */
static union sql_value xxhash64(struct sql_call *call, const union sql_value *args)
{
	uint64_t hash = SPARK_SEED;

	for (size_t i = 0; i < sql_arg_count(call); i++) {
		const struct spw_type *type = sql_arg_type(call, i);
		union sql_value value = args[i];
		struct spw_slice bytes = spw_bytes(&value, spw_max(type->width, sizeof(int32_t)));

		if (type->kind == SPW_KIND_DOUBLE)
			value.integer = (int64_t)sql_real_bits(value.real);
		if (sql_class_of(type) == SQL_BYTES)
			bytes = value.bytes;
		if (!sql_arg_item(call, args, i).is_null)
			hash = XXH64(bytes.data, bytes.size, hash);
	}
	return sql_of_integer((int64_t)hash);
}

static struct sql_expr *bind_xxhash64(struct sql_context *context, struct sql_expr *call)
{
	for (size_t i = 0; i < call->args.count; i++) {
		const struct spw_type *type = sql_arg(call, i)->type;

		if (sql_class_of(type) == SQL_WIDE || spw_kind_is_nested(type->kind) ||
		    type->kind == SPW_KIND_FLOAT)
			sql_refuse_argument(context, call, i,
					    "a string, an integer, a double or a time");
	}
	return call;
}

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

		sql_text_add(&out, spw_string(at > 0 && at % LINE_BYTES == 0 ? "\r\n" : ""));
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
		if (held >= 8)
			out[size++] = (uint8_t)(bits >> (held -= 8));
	}
	return sql_of_bytes(spw_bytes(out, size));
}

static union sql_value url_encode(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	for (size_t i = 0; i < args[0].bytes.size; i++) {
		char byte = ((const char *)args[0].bytes.data)[i];

		if (byte == ' ')
			sql_text_add(&out, spw_string("+"));
		else if ((unsigned)digit_in(base64_digits, byte) < 62 ||
			 digit_in(".-*_", byte) >= 0)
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

const struct sql_function sql_encodings[] = {
	{ "md5", "binary data -> string", "The MD5 digest.", digest, .variant = MD5 },
	{ "sha1 sha", "binary data -> string", "The SHA-1 digest.", digest, .variant = SHA1 },
	{ "sha2", "binary data, int bits -> string", "The SHA-2 digest of 256, 384 or 512 bits.",
	  digest },
	{ "crc32", "binary data -> bigint", "The CRC-32.", checksum },
	{ "xxhash64", "any values... -> bigint", "A quick hash, equal to Spark's.", xxhash64,
	  .bind = bind_xxhash64, .flags = SQL_SEES_NULLS },
	{ "hex", "any data -> string", "An integer or bytes, in hexadecimal.", to_hex,
	  .bind = bind_hex },
	{ "unhex", "string text -> binary", "The reverse for bytes, or null.", from_hex },
	{ "base64", "binary data -> string", "Bytes in Base64.", to_base64 },
	{ "unbase64", "string text -> binary", "The reverse.", from_base64 },
	{ "url_encode", "string text -> string", "As a value in a URL's query.", url_encode },
	{ "url_decode", "string text -> string", "The reverse.", url_decode },
	{ "try_url_decode", "string text -> string", "The same, or null.",
	  .definition = "`$try`(url_decode($1))" },
	{ NULL },
};
