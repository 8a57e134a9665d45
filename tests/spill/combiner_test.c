#include "tests/spill/support.h"

#include "spill/combiner.h"

#define LONGEST_TOTAL SPW_MIB

/* Only the engine's combiners need the real one. */
struct spw_call {
	uint8_t total[LONGEST_TOTAL + SPW_PADDING];
	bool fails;
};

/* Associative, not commutative, and always growing. */
static int concatenate(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		       struct spw_slice value)
{
	(void)key;
	assert_int_equal((uintptr_t)total->data % 8, 0);
	assert_in_range(total->size + value.size, 0, LONGEST_TOTAL);
	memmove(call->total, total->data, total->size);
	memcpy(call->total + total->size, value.data, value.size);
	*total = (struct spw_accumulator){ call->total, total->size + value.size };
	return call->fails ? SPW_EDATA : SPW_OK;
}

static _Alignas(8) spw_call call;

static const struct spw_combiner combiners[] = {
	{ .kind = SPW_COMBINE_SUM },
	{ .kind = SPW_COMBINE_FIRST },
	{ .kind = SPW_COMBINE_CALL, .combine = concatenate, .call = &call },
};

/* The model: sorts the records, and leaves one for each key. */
static void reduce(struct records *records, enum spw_combiner_kind kind)
{
	static uint8_t joined[LONGEST_TOTAL];
	struct records reduced = { 0 };

	records_sort(records);
	for (size_t at = 0; at < records->count;) {
		struct spw_record result = records->items[at];
		uint64_t sum = 0;
		size_t size = 0;

		for (; at < records->count && spw_compare(records->items[at].key, result.key) == 0;
		     at++) {
			struct spw_slice value = records->items[at].value;

			sum += (uint64_t)spw_value_int(value);
			memcpy(joined + size, value.data, value.size);
			size += value.size;
		}
		if (kind == SPW_COMBINE_SUM)
			result.value = spw_int_value((int64_t *)&sum);
		else if (kind == SPW_COMBINE_CALL)
			result.value = spw_bytes(joined, size);
		records_add_all(&reduced, &result, 1);
	}
	records_release(records);
	*records = reduced;
}

/* Low numbers are the most frequent. Keys lie on both sides of the longest that a slot holds. */
static void generate(struct records *records, size_t count, size_t keys)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t number = random_below(1 + random_below(keys));
		uint64_t key[5] = { number / 40 };

		records_add_noise(records, spw_bytes(key, number % 40), random_below(10));
	}
}

/* Checks that the output still reduces as the input does. Returns its size, and releases both. */
static size_t check_table(struct spw_sink *table, struct records *input, struct records *output,
			  enum spw_combiner_kind kind)
{
	size_t passed;

	assert_ok(spw_sink_flush(table));
	assert_ok(spw_sink_flush(table));
	spw_sink_free(table);
	passed = output->count;
	reduce(input, kind);
	reduce(output, kind);
	assert_records_equal(*output, *input);
	records_release(input);
	records_release(output);
	return passed;
}

static void a_roomy_table_leaves_one_record_for_each_key(void **state)
{
	for (size_t i = 0; i < SPW_COUNT(combiners); i++) {
		struct records input = { 0 };
		struct records output = { 0 };
		struct spw_sink *table = spw_hash_combiner_new(collector_new(*state, &output),
							       combiners[i], 32 * SPW_MIB);
		size_t keys;

		generate(&input, 60000, 20000);
		assert_ok(push_all(table, input));
		assert_int_equal(output.count, 0);
		reduce(&input, combiners[i].kind);
		keys = input.count;
		assert_int_equal(check_table(table, &input, &output, combiners[i].kind), keys);
	}
}

static void a_full_table_passes_records_on_in_order(void **state)
{
	static const size_t memories[] = { 0, 40 * SPW_KIB, 300 * SPW_KIB };
	struct spw_env *env = *state;

	for (size_t i = 0; i < SPW_COUNT(combiners) * SPW_COUNT(memories); i++) {
		struct spw_combiner combiner = combiners[i / SPW_COUNT(memories)];
		size_t memory = memories[i % SPW_COUNT(memories)];
		struct records input = { 0 };
		struct records output = { 0 };
		struct spw_sink *table =
			spw_hash_combiner_new(collector_new(env, &output), combiner, memory);

		generate(&input, 10000, 100);
		generate(&input, 30000, 40000);
		generate(&input, 10000, 100);
		assert_ok(push_all(table, input));
		assert_int_not_equal(output.count, 0);
		assert_in_range(env->budget.used, 0, memory + 64 * SPW_KIB);
		check_table(table, &input, &output, combiner.kind);
	}
}

static void a_counting_table_takes_every_value_as_one(void **state)
{
	static const size_t memories[] = { 0, 300 * SPW_KIB, 32 * SPW_MIB };
	static const uint8_t one[1 + SPW_PADDING] = { 1 };
	struct spw_combiner counting = { .kind = SPW_COMBINE_COUNT };

	for (size_t i = 0; i < SPW_COUNT(memories); i++) {
		struct records input = { 0 };
		struct records ones = { 0 };
		struct records output = { 0 };
		struct spw_sink *table = spw_hash_combiner_new(collector_new(*state, &output),
							       counting, memories[i]);

		/* Enough, with few hits, for the smallest table to rest. */
		generate(&input, i == 0 ? 300000 : 50000, 40000);
		assert_ok(push_all(table, input));
		for (size_t at = 0; at < input.count; at++) {
			struct spw_record counted = { input.items[at].key, spw_bytes(one, 1) };

			records_add_all(&ones, &counted, 1);
		}
		check_table(table, &ones, &output, SPW_COMBINE_SUM);
		records_release(&input);
	}
}

static void a_flushed_table_starts_empty(void **state)
{
	for (size_t i = 0; i < SPW_COUNT(combiners); i++) {
		struct records input = { 0 };
		struct records output = { 0 };
		struct spw_sink *table = spw_hash_combiner_new(collector_new(*state, &output),
							       combiners[i], SPW_MIB);

		generate(&input, 4000, 300);
		assert_ok(push_all(table, records_part(input, 0, 2000)));
		assert_ok(spw_sink_flush(table));
		assert_ok(push_all(table, records_part(input, 2000, 4000)));
		assert_in_range(check_table(table, &input, &output, combiners[i].kind), 1, 600);
	}
}

struct tally {
	struct spw_sink sink;
	uint64_t records;
	int64_t sum;
};

static int tally_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct tally *tally = (struct tally *)sink;

	tally->records += count;
	for (size_t i = 0; i < count; i++)
		tally->sum += spw_value_int(records[i].value);
	return SPW_OK;
}

/* Counts the keys 0, `step`, 2 * `step` and so on. Returns how many records came out meanwhile. */
static uint64_t count_keys(struct spw_sink *table, size_t count, uint64_t step)
{
	static const int64_t one[1 + SPW_PADDING / sizeof(int64_t)] = { 1 };
	const struct tally *tally = (const struct tally *)table->next;
	uint64_t keys[SPW_BATCH + SPW_PADDING / sizeof(uint64_t)] = { 0 };
	uint64_t before = tally->records;

	for (size_t done = 0; done < count; done += SPW_BATCH) {
		struct spw_record batch[SPW_BATCH];

		for (size_t i = 0; i < SPW_BATCH; i++) {
			keys[i] = (done + i) * step;
			batch[i] = (struct spw_record){ { &keys[i], sizeof(*keys) }, { one, 1 } };
		}
		assert_ok(spw_sink_push(table, batch, SPW_BATCH));
	}
	return tally->records - before;
}

static void a_table_rests_while_keys_do_not_repeat_and_then_tries_again(void **state)
{
	static const struct spw_sink_ops ops = { .push = tally_push };
	const size_t stretch = (size_t)1 << 20;
	struct tally *tally = spw_sink_new_last(*state, &ops, sizeof(*tally));
	struct spw_sink *table = spw_hash_combiner_new(&tally->sink, combiners[0], SPW_MIB);

	assert_int_equal(count_keys(table, stretch, 1), stretch);
	assert_int_equal(count_keys(table, stretch, 0), stretch);
	count_keys(table, 8 * stretch, 0);
	assert_int_equal(count_keys(table, stretch, 0), 0);
	assert_ok(spw_sink_flush(table));
	assert_int_equal(tally->sum, 11 * stretch);
	spw_sink_free(table);
}

static void a_fold_leaves_one_record_for_each_key(void **state)
{
	static const size_t key_counts[] = { 1, 30, 3000, 1000000 };

	for (size_t i = 0; i < SPW_COUNT(combiners) * SPW_COUNT(key_counts); i++) {
		struct spw_combiner combiner = combiners[i / SPW_COUNT(key_counts)];
		struct records input = { 0 };
		struct records output = { 0 };
		struct spw_sink *fold = spw_fold_new(collector_new(*state, &output), combiner);

		generate(&input, 10000, key_counts[i % SPW_COUNT(key_counts)]);
		/* Totals that overflow the room that a batch has for them. */
		for (uint8_t at = 0; at < 60; at++)
			records_add_noise(&input, spw_bytes(&(uint8_t){ at / 3 }, 1),
					  300 * (size_t)at);
		records_sort(&input);
		assert_ok(push_all(fold, input));
		assert_ok(spw_sink_flush(fold));
		assert_ok(spw_sink_flush(fold));
		spw_sink_free(fold);
		reduce(&input, combiner.kind);
		assert_records_equal(output, input);
		records_release(&input);
		records_release(&output);
	}
}

static void a_combiners_failure_is_passed_up(void **state)
{
	struct spw_sink *sinks[] = {
		spw_hash_combiner_new(collector_new(*state, NULL), combiners[2], SPW_MIB),
		spw_fold_new(collector_new(*state, NULL), combiners[2]),
	};
	struct records input = { 0 };

	records_generate(&input, KEYS_EQUAL, 10);
	call.fails = true;
	for (size_t i = 0; i < SPW_COUNT(sinks); i++) {
		assert_int_equal(push_all(sinks[i], input), SPW_EDATA);
		spw_sink_free(sinks[i]);
	}
	call.fails = false;
	records_release(&input);
}

static void a_chain_that_cannot_be_built_frees_itself(void **state)
{
	struct spw_env *env = *state;
	struct spw_sink *chain = NULL;

	assert_null(spw_hash_combiner_new(spw_fold_new(NULL, combiners[0]), combiners[0], SPW_MIB));
	for (env->budget.limit = 256; chain == NULL; env->budget.limit += 256) {
		assert_int_equal(env->budget.used, 0);
		chain = spw_hash_combiner_new(spw_fold_new(collector_new(env, NULL), combiners[0]),
					      combiners[0], SPW_MIB);
	}
	assert_int_equal(env->error.code, SPW_EMEMORY);
	spw_sink_free(chain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(a_roomy_table_leaves_one_record_for_each_key),
		env_test(a_full_table_passes_records_on_in_order),
		env_test(a_counting_table_takes_every_value_as_one),
		env_test(a_flushed_table_starts_empty),
		env_test(a_table_rests_while_keys_do_not_repeat_and_then_tries_again),
		env_test(a_fold_leaves_one_record_for_each_key),
		env_test(a_combiners_failure_is_passed_up),
		env_test(a_chain_that_cannot_be_built_frees_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
