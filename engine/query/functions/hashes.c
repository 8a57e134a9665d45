/* engine/query/functions/hashes.c - digests, checksums, and the two hashes of Spark. */
#include "engine/query/functions/families.h"

#include <math.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <zlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SPARK_SEED 42

enum { MD5 = 5, SHA1 = 1 };
enum hash { XXHASH, MURMUR };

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

static uint32_t rotate(uint32_t word, unsigned bits)
{
	return word << bits | word >> (32 - bits);
}

/* MurmurHash3, except that Spark mixes each of the last few bytes as a word. No library does. */
static uint32_t murmur(struct spw_slice bytes, uint32_t hash)
{
	const int8_t *data = bytes.data;

	for (size_t at = 0; at < bytes.size;) {
		bool is_word = at + sizeof(hash) <= bytes.size;
		uint32_t word = is_word ? spw_load32(data + at) : (uint32_t)(int32_t)data[at];

		hash = rotate(hash ^ rotate(word * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 +
		       0xe6546b64;
		at += is_word ? sizeof(hash) : 1;
	}
	hash ^= (uint32_t)bytes.size;
	hash = (hash ^ hash >> 16) * 0x85ebca6b;
	hash = (hash ^ hash >> 13) * 0xc2b2ae35;
	return hash ^ hash >> 16;
}

/* The bytes that Spark hashes for a value that is not nested. They may overwrite it. */
static struct spw_slice hashed_bytes(const struct spw_type *type, union sql_value *value)
{
	uint8_t *bytes = (uint8_t *)value;
	size_t skipped = 0;

	if (sql_class_of(type) == SQL_BYTES)
		return value->bytes;
	if (type->kind == SPW_KIND_FLOAT)
		memcpy(value, &(float){ isnan(value->real) ? NAN : (float)value->real + 0.0F },
		       sizeof(float));
	if (type->kind == SPW_KIND_DOUBLE)
		value->integer = (int64_t)sql_real_bits(value->real);
	if (sql_class_of(type) != SQL_WIDE)
		return spw_bytes(value, spw_max(type->width, sizeof(int32_t)));
	/* A long decimal is the fewest bytes that hold it and its sign, the highest first. */
	value->wide = (spw_int128)((spw_uint128)__builtin_bswap64((uint64_t)value->wide) << 64 |
				   __builtin_bswap64((uint64_t)(value->wide >> 64)));
	while (skipped + 1 < sizeof(value->wide) &&
	       bytes[skipped] == (bytes[skipped + 1] < 0x80 ? 0 : 0xff))
		skipped++;
	return spw_bytes(bytes + skipped, sizeof(value->wide) - skipped);
}

/* Each part that is not null is hashed with the hash so far as its seed. */
static uint64_t hash_item(enum hash kind, const struct spw_type *type, struct sql_item item,
			  uint64_t hash)
{
	struct spw_slice bytes;

	if (item.is_null)
		return hash;
	bytes = hashed_bytes(type, &item.value);
	if (!spw_kind_is_nested(type->kind))
		return kind == XXHASH ? XXH64(bytes.data, bytes.size, hash)
				      : (uint64_t)(int32_t)murmur(bytes, (uint32_t)hash);
	for (size_t i = 0; bytes.size > 0; i++) {
		const struct spw_type *part = sql_part_type(type, i);

		hash = hash_item(kind, part, sql_item_take(part, &bytes), hash);
	}
	return hash;
}

static union sql_value hash_arguments(struct sql_call *call, const union sql_value *args)
{
	uint64_t hash = SPARK_SEED;

	for (size_t i = 0; i < sql_arg_count(call); i++)
		hash = hash_item(sql_variant(call), sql_arg_type(call, i),
				 sql_arg_item(call, args, i), hash);
	return sql_of_integer((int64_t)hash);
}

static bool is_hashable(const struct spw_type *type)
{
	for (size_t i = 0; i < type->child_count; i++) {
		if (!is_hashable(type->children[i]))
			return false;
	}
	return type->kind != SPW_KIND_MAP &&
	       (sql_class_of(type) != SQL_WIDE || type->kind == SPW_KIND_DECIMAL);
}

static struct sql_expr *bind_hash(struct sql_context *context, struct sql_expr *call)
{
	for (size_t i = 0; i < call->args.count; i++) {
		if (!is_hashable(sql_arg(call, i)->type))
			sql_refuse_argument(context, call, i, "free of maps and intervals");
	}
	return call;
}

const struct sql_function sql_hashes[] = {
	{ "md5", "binary data -> string", "The MD5 digest.", digest, .variant = MD5 },
	{ "sha1 sha", "binary data -> string", "The SHA-1 digest.", digest, .variant = SHA1 },
	{ "sha2", "binary data, int bits -> string", "The SHA-2 digest of 256, 384 or 512 bits.",
	  digest },
	{ "crc32", "binary data -> bigint", "The CRC-32.", checksum },
	{ "xxhash64", "any values... -> bigint", "A quick hash, equal to Spark's.", hash_arguments,
	  .bind = bind_hash, .flags = SQL_SEES_NULLS, .variant = XXHASH },
	{ "hash", "any values... -> int", "Another, of 32 bits.", hash_arguments, .bind = bind_hash,
	  .flags = SQL_SEES_NULLS, .variant = MURMUR },
	{ "uuid", "-> string", "A random UUID for each row. Like `rand()`, it stores the rows.",
	  .definition =
		  "regexp_replace(md5(concat_ws(' ', unix_micros(now()), `$nonce`(), `$row`())), "
		  "'(.{8})(.{4}).(.{3}).(.{3})', '$1-$2-4$3-a$4-')" },
	{ NULL },
};
