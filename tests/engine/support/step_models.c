/* tests/engine/support/step_models.c - the model's side of tests/engine/support/steps.h. */
#include "tests/engine/support/steps.h"

#include <stdlib.h>

static void add_made(struct table *table, uint32_t partition, const struct step *step,
		     uint64_t digest)
{
	struct scratch scratch;

	table_add(table, partition, record_from(&step->recipe, digest, &scratch));
}

static void add_made_value(struct table *table, const struct row *row, const struct step *step,
			   uint64_t digest)
{
	struct scratch scratch;
	struct spw_record record = record_from(&step->recipe, digest, &scratch);

	record.key = row->record.key;
	table_add(table, row->partition, record);
}

static struct table source(const struct step *step)
{
	struct table table = { .partitions = 1 };

	if (step->kind == STEP_TEXT)
		write_numbers(step_path(step).text, step->number);
	for (unsigned i = 0; i < step->number; i++) {
		int64_t number = (int64_t)i - 5;
		char key[16];
		struct spw_record record = { { key, 0 }, { "", 0 } };

		if (step->kind == STEP_TEXT) {
			record.key.size = (size_t)snprintf(key, sizeof(key), "%u", i);
		} else {
			record.key.size = spw_key_put_int(key, number, SPW_ASCENDING);
			record.value = spw_int_value(&number);
		}
		add_made(&table, 0, step, step->kind == STEP_RECORDS ? i : digest_of(0, &record));
	}
	return table;
}

static struct table changed(const struct step *step, const struct table *input)
{
	struct table table = { .partitions = input->partitions };

	for (size_t i = 0; i < input->count; i++) {
		const struct row *row = &input->rows[i];
		uint64_t digest = digest_of(0, &row->record);
		struct scratch scratch;

		if (step->kind == STEP_ZIP) {
			struct spw_record other = record_from(&step->recipe, digest, &scratch);

			digest = digest_of(digest, &other);
		}
		if (step->kind == STEP_MAP_VALUES)
			add_made_value(&table, row, step, digest);
		else
			add_made(&table, row->partition, step, digest);
	}
	if (step->kind == STEP_MAP_VALUES)
		table.order = input->order;
	return table;
}

static bool is_kept(const struct step *step, const struct row *row, uint64_t index)
{
	const uint64_t place[] = { row->partition, index };

	if (step->kind == STEP_SAMPLE)
		return spw_hash(place, sizeof(place), step->recipe.seed) >> 62 < 3;
	return step->kind == STEP_CACHE || digest_of(step->recipe.seed, &row->record) % 4 != 0;
}

static struct table filtered(const struct step *step, const struct table *input)
{
	struct table table = { .partitions = input->partitions, .order = input->order };
	size_t first = 0;

	for (size_t i = 0; i < input->count; i++) {
		const struct row *row = &input->rows[i];

		if (row->partition != input->rows[first].partition)
			first = i;
		if (is_kept(step, row, i - first))
			table_add(&table, row->partition, row->record);
	}
	return table;
}

static struct table multiplied(const struct step *step, const struct table *input, uint64_t salt)
{
	struct table table = { .partitions = input->partitions };

	for (size_t i = 0; i < input->count; i++) {
		uint64_t digest = digest_of(salt, &input->rows[i].record);

		for (uint64_t copy = 0; copy < digest % 3; copy++)
			add_made(&table, input->rows[i].partition, step, digest + copy);
	}
	return table;
}

static uint64_t digest_rows(uint64_t digest, const struct table *table, size_t start, size_t end)
{
	for (size_t i = start; i < end; i++)
		digest = digest_of(digest, &table->rows[i].record);
	return digest;
}

static uint64_t digest_leading_values(const struct table *table)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < table->count && i < 1000; i++) {
		struct spw_slice value = table->rows[i].record.value;

		for (size_t at = 0; at < value.size; at++)
			digest = digest * 31 + ((const uint8_t *)value.data)[at];
	}
	return digest;
}

static struct table chained(const struct step *step, const struct table *input)
{
	struct table table = { .partitions = input->partitions };
	size_t at = 0;

	for (uint32_t partition = 0; partition < input->partitions; partition++) {
		uint64_t digest = partition;

		add_made(&table, partition, step, digest);
		for (; at < input->count && input->rows[at].partition == partition; at++) {
			digest = digest_of(digest, &input->rows[at].record);
			add_made(&table, partition, step, digest);
		}
		add_made(&table, partition, step, digest + partition);
	}
	return table;
}

static uint64_t weight_of(const struct row *row)
{
	return row->record.key.size + row->record.value.size + 1;
}

/* A record belongs to the slice in which it starts. */
static struct table split(const struct step *step, const struct table *input)
{
	struct table table = filtered(step, input);
	uint32_t partition = 0;
	uint64_t position = 0;
	uint64_t total = 0;

	table.partitions = step->order.partitions + 1;
	table.order.partitions = 0;
	for (size_t i = 0; i < table.count; i++)
		total += weight_of(&table.rows[i]);
	for (size_t i = 0; i < table.count; i++) {
		while (position >= total * (partition + 1) / table.partitions)
			partition++;
		table.rows[i].partition = partition;
		position += weight_of(&table.rows[i]);
	}
	return table;
}

static struct table leading(const struct table *input, uint64_t count)
{
	struct table table = { .partitions = 1 };

	for (size_t i = 0; i < input->count && i < count; i++)
		table_add(&table, 0, input->rows[i].record);
	return table;
}

static int compare_descending(const void *left_pointer, const void *right_pointer)
{
	const struct row *left = left_pointer;
	const struct row *right = right_pointer;
	int order = compare_bytes(right->record.key, left->record.key);

	return order != 0 ? order : (left->place > right->place) - (left->place < right->place);
}

static struct table top(const struct step *step, const struct table *input)
{
	struct table sorted = table_arranged(input, (struct arrangement){ .partitions = 1 });
	struct table table;

	if (step->variant % 2 == SPW_DESCENDING && sorted.count > 0)
		qsort(sorted.rows, sorted.count, sizeof(*sorted.rows), compare_descending);
	table = leading(&sorted, step->number);
	table_release(&sorted);
	return table;
}

static struct arrangement order_for(const struct step *step, const struct table *left,
				    const struct table *right)
{
	if (step->order.partitions > 0)
		return step->order;
	if (left && left->order.partitions > 0)
		return left->order;
	if (right && right->order.partitions > 0)
		return right->order;
	return (struct arrangement){ .partitions = 1 };
}

/* Whole records are sorted as keys: the key as a string field, and then the value. */
static struct table distinct(const struct step *step, const struct table *input)
{
	struct arrangement order = { order_for(step, NULL, NULL).partitions, false };
	struct table table = { .partitions = order.partitions };
	struct table keys = { .rows = NULL };
	struct table sorted;

	for (size_t i = 0; i < input->count; i++) {
		struct spw_record record = input->rows[i].record;
		uint8_t key[SPW_KEY_STRING_BOUND(LONGEST_KEY) + LONGEST_VALUE];
		size_t size = spw_key_put_string(key, record.key, SPW_ASCENDING);

		memcpy(key + size, record.value.data, record.value.size);
		table_add(&keys, 0,
			  (struct spw_record){ { key, size + record.value.size }, { "", 0 } });
	}
	sorted = table_arranged(&keys, order);
	for (size_t i = 0; i < sorted.count; i = table_group_end(&sorted, i, &sorted.rows[i]))
		table_add(&table, sorted.rows[i].partition,
			  input->rows[sorted.rows[i].place].record);
	table_release(&sorted);
	table_release(&keys);
	return table;
}

/* The rows of one key in a sorted table. */
struct group {
	const struct table *table;
	size_t start, end;
};

static void add_total(struct table *table, const struct step *step, struct group group)
{
	const struct row *first = &group.table->rows[group.start];
	struct spw_record total = first->record;
	int64_t count = (int64_t)(group.end - group.start);
	uint64_t map[2];

	for (size_t i = group.start + 1; i < group.end; i++)
		total.value = compose(total.value, group.table->rows[i].record.value, map);
	if (step->kind == STEP_COUNT_BY_KEY)
		total.value = spw_int_value(&count);
	table_add(table, first->partition, total);
}

static const struct spw_record *record_at(struct group group, size_t index)
{
	return group.start < group.end ? &group.table->rows[group.start + index].record : NULL;
}

/* An outer join pairs with one record that is not there. */
static size_t pairings(struct group group, bool optional)
{
	return group.start < group.end ? group.end - group.start : optional;
}

static void add_pairs(struct table *table, const struct step *step, struct group left,
		      struct group right, size_t limit)
{
	enum spw_join_kind kind = step->kind == STEP_JOIN ? step->variant : SPW_INNER_JOIN;
	size_t lefts = pairings(left, kind == SPW_RIGHT_JOIN || kind == SPW_FULL_JOIN);
	size_t rights = pairings(right, kind == SPW_LEFT_JOIN || kind == SPW_FULL_JOIN);

	for (size_t i = 0; i < lefts && table->count <= limit; i++) {
		uint64_t digest = digest_of(0, record_at(left, i));
		const struct row *row = left.start < left.end ? &left.table->rows[left.start + i]
							      : &right.table->rows[right.start];

		for (size_t j = 0; j < rights; j++)
			add_made(table, row->partition, step,
				 digest_of(digest, record_at(right, j)));
	}
}

static uint64_t digest_groups(struct group first, struct group second)
{
	uint64_t digest = digest_rows(0, first.table, first.start, first.end);

	return digest_rows(digest + 1, second.table, second.start, second.end);
}

static const struct row *least_row(struct group left, struct group right)
{
	const struct row *first = left.end < left.table->count ? &left.table->rows[left.end] : NULL;
	const struct row *second =
		right.end < right.table->count ? &right.table->rows[right.end] : NULL;

	return !first || (second && compare_rows(second, first) < 0) ? second : first;
}

static struct table grouped(const struct step *step, const struct table *first,
			    const struct table *second, size_t limit)
{
	static const struct table none;
	struct arrangement order = order_for(step, first, second);
	struct table sides[] = { table_arranged(first, order),
				 table_arranged(second ? second : &none, order) };
	struct table table = { .partitions = order.partitions };
	struct group left = { .table = &sides[0] };
	struct group right = { .table = &sides[1] };
	bool totals = step->kind == STEP_REDUCE || step->kind == STEP_COUNT_BY_KEY;

	for (const struct row *row; (row = least_row(left, right));) {
		left.start = left.end;
		left.end = table_group_end(left.table, left.start, row);
		right.start = right.end;
		right.end = table_group_end(right.table, right.start, row);
		if (totals)
			add_total(&table, step, left);
		else if (step->kind == STEP_JOIN)
			add_pairs(&table, step, left, right, limit);
		else
			add_made_value(&table, row, step,
				       digest_groups(left, second ? right : left));
	}
	if (totals || (step->kind != STEP_JOIN && step->variant % 2 == 1))
		table.order = order;
	table_release(&sides[0]);
	table_release(&sides[1]);
	return table;
}

static struct table regrouped(const struct step *step, const struct table *input)
{
	struct table rekeyed = changed(step, input);
	struct table table = grouped(step, &rekeyed, NULL, SIZE_MAX);

	table_release(&rekeyed);
	return table;
}

static struct table united(const struct table *first, const struct table *second)
{
	struct table table = { .partitions = first->partitions + second->partitions };

	for (size_t i = 0; i < first->count; i++)
		table_add(&table, first->rows[i].partition, first->rows[i].record);
	for (size_t i = 0; i < second->count; i++)
		table_add(&table, first->partitions + second->rows[i].partition,
			  second->rows[i].record);
	return table;
}

static struct table crossed(const struct step *step, const struct table *left,
			    const struct table *right, size_t limit)
{
	struct table table = { .partitions = left->partitions };

	add_pairs(&table, step, (struct group){ left, 0, left->count },
		  (struct group){ right, 0, right->count }, limit);
	return table;
}

static struct table looked_up(const struct step *step, const struct table *left,
			      const struct table *right, size_t limit)
{
	struct table table = { .partitions = left->partitions };

	for (size_t i = 0; i < left->count && table.count <= limit; i++) {
		const struct row *row = &left->rows[i];
		uint64_t digest = digest_of(0, &row->record);
		bool is_matched = false;

		for (size_t j = 0; j < right->count && j < 1000; j++) {
			const struct spw_record *other = &right->rows[j].record;

			if (other->key.size != row->record.key.size ||
			    memcmp(other->key.data, row->record.key.data, other->key.size) != 0)
				continue;
			add_made(&table, row->partition, step, digest_of(digest, other));
			is_matched = true;
		}
		if (!is_matched && step->variant % 2 == 1)
			add_made(&table, row->partition, step, digest_of(digest, NULL));
	}
	return table;
}

struct table step_model(const struct step *step, const struct table *left,
			const struct table *right, size_t limit)
{
	switch (step->kind) {
	case STEP_RANGE:
	case STEP_RECORDS:
	case STEP_TEXT:
		return source(step);
	case STEP_MAP:
	case STEP_MAP_VALUES:
	case STEP_ZIP:
		return changed(step, left);
	case STEP_FILTER:
	case STEP_SAMPLE:
	case STEP_CACHE:
		return filtered(step, left);
	case STEP_FLAT_MAP:
	case STEP_MAP_BATCHES:
		return multiplied(step, left, 0);
	case STEP_SIDE:
		return multiplied(step, left, digest_rows(0, right, 0, right->count));
	case STEP_BROADCAST:
		return multiplied(step, left, digest_leading_values(right));
	case STEP_MAP_PARTITIONS:
		return chained(step, left);
	case STEP_SPLIT:
		return split(step, left);
	case STEP_RELOAD:
		return leading(left, UINT64_MAX);
	case STEP_TAKE:
		return leading(left, step->number);
	case STEP_TOP:
		return top(step, left);
	case STEP_SORT:
		return table_arranged(left, order_for(step, NULL, NULL));
	case STEP_DISTINCT:
		return distinct(step, left);
	case STEP_GROUP_BY:
		return regrouped(step, left);
	case STEP_UNION:
		return united(left, right);
	case STEP_CROSS:
		return crossed(step, left, right, limit);
	case STEP_HASH_JOIN:
		return looked_up(step, left, right, limit);
	default:
		return grouped(step, left, step->kind >= STEP_COGROUP ? right : NULL, limit);
	}
}
