#include "engine/query/operators/group_table.h"

#include <spillway/key.h>

#define LEAST_SLOTS 8192
#define INLINE_SIZE 7
#define SIZE_SHIFT (8 * INLINE_SIZE)
#define IS_STORED (UINT64_C(0xff) << SIZE_SHIFT)
#define NUMBER_MASK UINT64_C(0xffffffff)
/* Smaller tables lie in the cache anyway. */
#define PREFETCHED_GROUPS 4096
#define CACHED_GROUPS 16384
#define GROUPS_PER_RETURN 1024

static size_t words_of(const struct sql_expr *key)
{
	return sql_expr_class(key) == SQL_WIDE ? 2 : 1;
}

static void release(struct spw_env *env, void *object)
{
	struct sql_group_table *table = object;

	spw_buffer_release(env, &table->groups);
	spw_buffer_release(env, &table->strings);
	spw_buffer_release(env, &table->group_slots.slots);
	spw_buffer_release(env, &table->string_slots.slots);
}

/* A key starts with a bit for each value that is null. */
void sql_group_table_start(struct sql_group_table *table, struct sql_context *context,
			   struct sql_list keys)
{
	*table = (struct sql_group_table){ context, keys, keys.count / 64 + 1 };
	SQL_EACH (const struct sql_expr, key, keys)
		table->key_words += words_of(key);
	table->words = table->key_words;
	sql_defer(context, release, table);
}

/* Slots */

static size_t mask_of(const struct sql_slots *slots)
{
	return SPW_LENGTH(slots->slots, uint64_t) - 1;
}

/* Keeps them at most half full. */
static void make_room(struct sql_context *context, struct sql_slots *slots, size_t more)
{
	size_t length = spw_max(SPW_LENGTH(slots->slots, uint64_t), LEAST_SLOTS);
	struct spw_buffer larger = { 0 };

	while (length < 2 * (slots->count + more))
		length *= 2;
	if (length == SPW_LENGTH(slots->slots, uint64_t))
		return;
	sql_check(context, spw_buffer_reserve(context->env, &larger, length * sizeof(uint64_t)));
	larger.size = length * sizeof(uint64_t);
	memset(larger.data, 0, larger.size);
	for (size_t i = 0; i < SPW_LENGTH(slots->slots, uint64_t); i++) {
		uint64_t slot = SPW_ITEMS(slots->slots, uint64_t)[i];
		size_t at = slot >> 32 & (length - 1);

		if (slot == 0)
			continue;
		while (SPW_ITEMS(larger, uint64_t)[at] != 0)
			at = (at + 1) & (length - 1);
		SPW_ITEMS(larger, uint64_t)[at] = slot;
	}
	spw_buffer_release(context->env, &slots->slots);
	slots->slots = larger;
}

/* Strings. Each is stored behind its size. */

static struct spw_slice string_at(const struct sql_group_table *table, size_t offset)
{
	return spw_bytes(table->strings.data + offset,
			 spw_load32(table->strings.data + offset - sizeof(uint32_t)));
}

static uint64_t stored_word(struct sql_group_table *table, struct spw_slice string)
{
	struct sql_context *context = table->context;
	uint64_t *slots = SPW_ITEMS(table->string_slots.slots, uint64_t);
	size_t mask = mask_of(&table->string_slots);
	uint64_t tag = spw_hash(string.data, string.size, 0) & ~NUMBER_MASK;
	size_t at = tag >> 32 & mask;

	for (; slots[at] != 0; at = (at + 1) & mask) {
		if ((slots[at] & ~NUMBER_MASK) == tag &&
		    spw_equal(string_at(table, slots[at] & NUMBER_MASK), string))
			return IS_STORED | (slots[at] & NUMBER_MASK);
	}
	sql_check(context,
		  spw_buffer_append(context->env, &table->strings, &string.size, sizeof(uint32_t)));
	assert(table->strings.size <= NUMBER_MASK);
	slots[at] = tag | table->strings.size;
	table->string_slots.count++;
	sql_check(context,
		  spw_buffer_append(context->env, &table->strings, string.data, string.size));
	return IS_STORED | (slots[at] & NUMBER_MASK);
}

/* Keys */

static void put_strings(struct sql_group_table *table, uint64_t *out,
			const struct spw_slice *strings, size_t count)
{
	size_t words = table->key_words;

	make_room(table->context, &table->string_slots, count);
	for (size_t row = 0; row < count; row++) {
		size_t size = strings[row].size;

		if (size <= INLINE_SIZE)
			out[row * words] =
				(spw_load64(strings[row].data) & ((UINT64_C(1) << 8 * size) - 1)) |
				(uint64_t)size << SIZE_SHIFT;
		else
			out[row * words] = stored_word(table, strings[row]);
	}
}

static const uint64_t *build_keys(struct sql_group_table *table, const struct sql_vector *keys,
				  size_t count)
{
	size_t words = table->key_words;
	uint64_t *all = sql_take_zeros(table->context, count * words * sizeof(*all));
	uint64_t *out = all + table->keys.count / 64 + 1;

	for (size_t i = 0; i < table->keys.count; out += words_of(table->keys.items[i++])) {
		enum sql_class class = sql_expr_class(table->keys.items[i]);
		struct sql_vector key = keys[i];

		for (size_t row = 0; class == SQL_INTEGER && row < count; row++)
			out[row * words] = (uint64_t)key.integers[row];
		for (size_t row = 0; class == SQL_WIDE && row < count; row++)
			memcpy(&out[row * words], &key.wides[row], sizeof(spw_int128));
		for (size_t row = 0; class == SQL_REAL && row < count; row++)
			out[row * words] = sql_real_bits(key.reals[row]);
		if (class == SQL_BYTES)
			put_strings(table, out, key.bytes, count);
		for (size_t row = 0; key.nulls != NULL && row < count; row++)
			all[row * words + i / 64] |= (uint64_t)key.nulls[row] << i % 64;
	}
	return all;
}

void sql_group_key(const struct sql_group_table *table, const uint64_t *group,
		   struct sql_item *items)
{
	const uint64_t *word = group + table->keys.count / 64 + 1;

	for (size_t i = 0; i < table->keys.count; word += words_of(table->keys.items[i++])) {
		items[i].is_null = spw_bit(group, i);
		if (sql_expr_class(table->keys.items[i]) != SQL_BYTES)
			memcpy(&items[i].value, word,
			       words_of(table->keys.items[i]) * sizeof(*word));
		else if (*word >= IS_STORED)
			items[i].value.bytes = string_at(table, *word & NUMBER_MASK);
		else
			items[i].value.bytes = spw_bytes(word, *word >> SIZE_SHIFT);
	}
}

/* Groups */

SPW_INLINE bool are_equal(const uint64_t *a, const uint64_t *b, size_t words)
{
	uint64_t difference = 0;

	for (size_t i = 0; i < words; i++)
		difference |= a[i] ^ b[i];
	return difference == 0;
}

SPW_INLINE void find(struct sql_group_table *table, const uint64_t *keys, uint64_t **groups,
		     size_t count, size_t key_words)
{
	uint64_t *slots = SPW_ITEMS(table->group_slots.slots, uint64_t);
	uint32_t *hashes = sql_rows_new(table->context, count);
	uint64_t *first = sql_group_at(table, 0);
	size_t mask = mask_of(&table->group_slots);
	size_t known = table->group_slots.count;
	size_t words = table->words;
	const uint64_t *recent = first + (known - spw_min(known, PREFETCHED_GROUPS)) * words;
	size_t returns = 0;

	for (size_t row = 0; row < count; row++) {
		uint64_t hash = keys[row * key_words] * UINT64_C(0xd6e8feb86659fd93);

		for (size_t i = 1; i < key_words; i++)
			hash = sql_mix(hash, keys[row * key_words + i]);
		hashes[row] = (uint32_t)(hash >> 32 ^ hash);
		if (known > PREFETCHED_GROUPS)
			__builtin_prefetch(&slots[hashes[row] & mask]);
	}
	for (size_t row = 0; row < count; row++) {
		const uint64_t *key = keys + row * key_words;

		for (size_t at = hashes[row] & mask;; at = (at + 1) & mask) {
			if (slots[at] == 0) {
				groups[row] = memcpy(first + known * words, key,
						     key_words * sizeof(*key));
				memset(groups[row] + key_words, 0,
				       (words - key_words) * sizeof(*key));
				slots[at] = (uint64_t)hashes[row] << 32 | ++known;
				break;
			}
			groups[row] = first + ((slots[at] & NUMBER_MASK) - 1) * words;
			if (slots[at] >> 32 == hashes[row] &&
			    are_equal(groups[row], key, key_words))
				break;
		}
		returns += groups[row] < recent;
	}
	table->returns += returns;
	table->group_slots.count = known;
	table->groups.size = known * words * sizeof(*first);
}

SPW_HOT static void find_any(struct sql_group_table *table, const uint64_t *keys, uint64_t **groups,
			     size_t count)
{
	if (table->key_words == 2)
		find(table, keys, groups, count, 2);
	else if (table->key_words == 3)
		find(table, keys, groups, count, 3);
	else
		find(table, keys, groups, count, table->key_words);
}

uint64_t **sql_group_table_find(struct sql_group_table *table, const struct sql_vector *keys,
				size_t count)
{
	struct sql_context *context = table->context;
	uint64_t **groups = sql_take(context, count * sizeof(*groups));
	size_t distinct = table->keys.count > 0 ? count : 1;

	make_room(context, &table->group_slots, distinct);
	sql_check(context, spw_buffer_grow(context->env, &table->groups,
					   distinct * table->words * sizeof(uint64_t)));
	find_any(table, build_keys(table, keys, distinct), groups, distinct);
	for (size_t row = distinct; row < count; row++)
		groups[row] = groups[0];
	return groups;
}

/* A part that is full may double. */
size_t sql_group_table_size(const struct sql_group_table *table)
{
	return 2 * (table->groups.size + table->strings.size) +
	       4 * sizeof(uint64_t) * (table->group_slots.count + table->string_slots.count);
}

bool sql_group_table_is_futile(const struct sql_group_table *table)
{
	return table->group_slots.count > CACHED_GROUPS &&
	       table->returns < table->group_slots.count / GROUPS_PER_RETURN;
}

void sql_group_table_clear(struct sql_group_table *table)
{
	struct sql_slots *both[] = { &table->group_slots, &table->string_slots };

	table->groups.size = table->strings.size = table->returns = 0;
	for (size_t i = 0; i < SPW_COUNT(both); i++) {
		if (both[i]->count > 0)
			memset(both[i]->slots.data, 0, both[i]->slots.size);
		both[i]->count = 0;
	}
}
