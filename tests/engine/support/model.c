#include "tests/engine/support/model.h"

#include <stdlib.h>

uint64_t digest_of(uint64_t digest, const struct spw_record *record)
{
	if (!record)
		return random_next(&digest);
	digest = spw_hash(record->key.data, record->key.size, digest);
	return spw_hash(record->value.data, record->value.size, digest);
}

/* Some are empty, some are prefixes of others, and some tie for longer than a sort's prefix. */
static size_t make_key(uint64_t number, uint8_t *key)
{
	static const uint8_t alphabet[] = { 0, 1, 'a', 0xff };
	size_t size = number % 3 == 2 ? 21 : 0;

	memset(key, '/', size);
	for (; number > 0; number = (number - 1) / COUNT_OF(alphabet))
		key[size++] = alphabet[(number - 1) % COUNT_OF(alphabet)];
	return size;
}

struct spw_record record_from(const struct recipe *recipe, uint64_t digest, struct scratch *scratch)
{
	uint64_t state = digest ^ recipe->seed;
	size_t key_size = make_key(random_next(&state) % recipe->keys, scratch->key);
	size_t value_size = random_next(&state) % (2 * recipe->value_size + 1);

	kill_point("record", digest);
	for (size_t i = 0; i * 8 < value_size; i++)
		scratch->value[i] = random_next(&state);
	return (struct spw_record){ { scratch->key, key_size }, { scratch->value, value_size } };
}

static void read_affine_map(struct spw_slice value, uint64_t map[2])
{
	map[0] = map[1] = 0;
	if (value.size > 0)
		memcpy(map, value.data, value.size < 16 ? value.size : 16);
	map[0] |= 1;
}

struct spw_slice compose(struct spw_slice first, struct spw_slice second, uint64_t out[2])
{
	uint64_t inner[2];
	uint64_t outer[2];

	read_affine_map(first, inner);
	read_affine_map(second, outer);
	out[0] = outer[0] * inner[0];
	out[1] = outer[0] * inner[1] + outer[1];
	return spw_bytes(out, 2 * sizeof(*out));
}

uint32_t partition_by_sum(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	uint32_t sum = 0;

	(void)call;
	for (size_t i = 0; i < key.size; i++)
		sum += ((const uint8_t *)key.data)[i];
	return sum % partitions;
}

static uint32_t partition_of(struct spw_slice key, struct arrangement order)
{
	if (order.by_sum)
		return partition_by_sum(NULL, key, order.partitions);
	return ((spw_hash(key.data, key.size, 0) >> 32) * order.partitions) >> 32;
}

void table_add(struct table *table, uint32_t partition, struct spw_record record)
{
	uint8_t *bytes = malloc(record.key.size + record.value.size + 1);

	assert_non_null(bytes);
	if ((table->count & (table->count - 1)) == 0) {
		struct row *rows = realloc(table->rows, (2 * table->count + 1) * sizeof(*rows));

		assert_non_null(rows);
		table->rows = rows;
	}
	record.key.data = memcpy(bytes, record.key.data, record.key.size);
	record.value.data = memcpy(bytes + record.key.size, record.value.data, record.value.size);
	table->rows[table->count] = (struct row){ record, partition, table->count };
	table->count++;
}

void table_release(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free((void *)table->rows[i].record.key.data);
	free(table->rows);
	*table = (struct table){ .rows = NULL };
}

int compare_bytes(struct spw_slice left, struct spw_slice right)
{
	size_t common = left.size < right.size ? left.size : right.size;
	int order = common > 0 ? memcmp(left.data, right.data, common) : 0;

	return order != 0 ? order : (left.size > right.size) - (left.size < right.size);
}

int compare_rows(const struct row *left, const struct row *right)
{
	if (left->partition != right->partition)
		return left->partition < right->partition ? -1 : 1;
	return compare_bytes(left->record.key, right->record.key);
}

static int compare_stably(const void *left_pointer, const void *right_pointer)
{
	const struct row *left = left_pointer;
	const struct row *right = right_pointer;
	int order = compare_rows(left, right);

	return order != 0 ? order : (left->place > right->place) - (left->place < right->place);
}

struct table table_arranged(const struct table *input, struct arrangement order)
{
	struct table table = { .partitions = order.partitions, .order = order };

	for (size_t i = 0; i < input->count; i++) {
		struct spw_record record = input->rows[i].record;

		table_add(&table, partition_of(record.key, order), record);
	}
	if (table.count > 0)
		qsort(table.rows, table.count, sizeof(*table.rows), compare_stably);
	return table;
}

size_t table_group_end(const struct table *table, size_t start, const struct row *like)
{
	while (start < table->count && compare_rows(&table->rows[start], like) == 0)
		start++;
	return start;
}
