#include "apps/stream/order.h"

#include "apps/sort_keys/encode.h"
#include "apps/stream/lines.h"
#include "apps/stream/problem.h"

#include <assert.h>
#include <stdio.h>
#include <utf8proc.h>

#define BLANKS " \t"

enum { HADOOP_FLAGS = KEY_NUMERIC | KEY_REVERSE, WORD_SIZE = 64 };
enum { REPLACEMENT_CHARACTER = 0xfffd, HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00 };

static bool take_word(const char **text, char word[WORD_SIZE])
{
	size_t size;

	*text += strspn(*text, BLANKS);
	size = strcspn(*text, BLANKS);
	snprintf(word, WORD_SIZE, "%.*s", (int)size, *text);
	*text += size;
	return size > 0;
}

static const char *add_spec(struct key_specs *specs, const char *text)
{
	struct key_spec *spec = &specs->items[specs->count];

	if (specs->count == MOST_KEY_SPECS)
		return problem("a job may have at most %d key options", MOST_KEY_SPECS);
	if (key_spec_parse(text, spec) || (spec->flags & ~(uint32_t)HADOOP_FLAGS))
		return problem("the key option '-k%s' is not of the form -kF[.C][nr][,F[.C][nr]]",
			       text);
	specs->count++;
	return NULL;
}

const char *key_specs_parse(const char *options, struct key_specs *specs)
{
	const char *wrong = NULL;
	char word[WORD_SIZE];
	uint32_t flags = 0;

	while (!wrong && take_word(&options, word)) {
		if (strcmp(word, "-n") == 0)
			flags |= KEY_NUMERIC;
		else if (strcmp(word, "-r") == 0)
			flags |= KEY_REVERSE;
		else if (strcmp(word, "-nr") == 0)
			flags |= KEY_NUMERIC | KEY_REVERSE;
		else if (strcmp(word, "-k") == 0)
			wrong = add_spec(specs, take_word(&options, word) ? word : "");
		else if (strncmp(word, "-k", 2) == 0)
			wrong = add_spec(specs, word + 2);
		else
			wrong = problem("the key option '%s' is none of -k, -n, -r and -nr; "
					"Hadoop ignores it, so correct or remove it",
					word);
	}
	if (specs->count == 0 && flags != 0)
		specs->count = 1;
	for (size_t i = 0; i < specs->count; i++) {
		if (specs->items[i].flags == 0)
			specs->items[i].flags = flags;
	}
	return wrong;
}

/* Java's bytes are signed, and its hash depends on that. */
static uint32_t hash_bytes(uint32_t hash, struct spw_slice text)
{
	const int8_t *bytes = text.data;

	for (size_t i = 0; i < text.size; i++)
		hash = 31 * hash + (uint32_t)(int32_t)bytes[i];
	return hash;
}

/* String.hashCode(), which is over UTF-16. */
static uint32_t hash_java_string(struct spw_slice text)
{
	const uint8_t *bytes = text.data;
	uint32_t hash = 0;

	for (size_t at = 0; at < text.size;) {
		int32_t read;
		ptrdiff_t size = utf8proc_iterate(bytes + at, (ptrdiff_t)(text.size - at), &read);
		uint32_t code = size > 0 ? (uint32_t)read : REPLACEMENT_CHARACTER;

		if (code > UINT16_MAX) {
			hash = 31 * hash + HIGH_SURROGATES + ((code - 0x10000) >> 10);
			code = LOW_SURROGATES + (code & 0x3ff);
		}
		hash = 31 * hash + code;
		at += size > 0 ? (size_t)size : 1;
	}
	return hash;
}

static uint32_t hash_key(const struct order *order, struct spw_slice key)
{
	const struct key_specs *specs = &order->partition_by;
	const uint8_t *digits = key.data;
	uint32_t hash = 0;

	switch (order->partitioner) {
	case BY_BYTES:
		return hash_bytes(1, key);
	case BY_JAVA_STRING:
		return hash_java_string(key);
	case BY_KEY_FIELDS:
		for (size_t i = 0; i < specs->count; i++)
			hash = hash_bytes(hash,
					  key_locate(&specs->items[i], order->separator, key));
		break;
	case BY_NUMBER:
		for (size_t i = 0; i < key.size; i++)
			hash = 10 * hash + (uint32_t)(digits[i] - '0');
		break;
	}
	return hash;
}

uint32_t order_partition(const struct order *order, struct spw_slice key)
{
	return order->partitions > 1 ? (hash_key(order, key) & INT32_MAX) % order->partitions : 0;
}

size_t order_bound(const struct order *order, struct spw_slice key)
{
	size_t bound = order->sort_by.count == 0 ? key.size : 0;

	for (size_t i = 0; i < order->sort_by.count; i++)
		bound += 1 + key_bound(order->sort_by.items[i].flags, key.size);
	return bound;
}

char *order_encode(const struct order *order, char *out, struct spw_slice key)
{
	if (order->sort_by.count == 0)
		return put_bytes(out, key);
	for (size_t i = 0; i < order->sort_by.count; i++) {
		const struct key_spec *spec = &order->sort_by.items[i];
		struct spw_slice field = key_locate(spec, order->separator, key);
		bool present = field.data != (const char *)key.data + key.size;

		/* In Hadoop an absent field sorts first, and a leading blank makes a number 0. */
		if (spec->flags & KEY_NUMERIC) {
			*out++ = (char)(spec->flags & KEY_REVERSE ? !present : present);
			if (field.size > 0 && key_is_blank(*(const uint8_t *)field.data))
				field.size = 0;
		}
		out += key_encode(out, spec->flags, field);
	}
	return out;
}

int order_emit(spw_call *call, const struct order *order, struct spw_record pair)
{
	size_t bound;
	void *room;
	char *value;
	char *end;
	int result;

	if (order->sort_by.count == 0)
		return spw_emit(call, pair.key, pair.value);
	bound = order_bound(order, pair.key) + 2 * SPW_KEY_NUMBER_BOUND;
	result = spw_emit_reserve(call, bound + pair.key.size + pair.value.size, &room);
	if (result < 0)
		return result;
	end = (char *)room + spw_key_put_int(room, order_partition(order, pair.key), SPW_ASCENDING);
	value = order_encode(order, end, pair.key);
	end = value + spw_key_put_int(value, (int64_t)pair.key.size, SPW_ASCENDING);
	end = put_bytes(put_bytes(end, pair.key), pair.value);
	spw_emit_commit(call, (size_t)(value - (char *)room), (size_t)(end - value));
	return SPW_OK;
}

uint32_t leading_partition(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	int64_t partition = 0;

	spw_key_get_int(&key, &partition);
	assert(partition >= 0 && partition < partitions);
	return (uint32_t)partition;
}
