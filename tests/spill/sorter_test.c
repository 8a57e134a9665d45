#include "tests/spill/support.h"

#include "spill/combiner.h"
#include "spill/run_writer.h"
#include "spill/sorter.h"

#include <errno.h>

/* Releases the input. */
static void check_one_run(struct spw_env *env, struct records *input)
{
	struct records output = { 0 };
	struct spw_sink *sorter = spw_sorter_new(collector_new(env, &output), 0);

	assert_ok(push_all(sorter, *input));
	assert_ok(spw_sink_flush(sorter));
	spw_sink_free(sorter);
	records_sort(input);
	assert_records_equal(output, *input);
	records_release(input);
	records_release(&output);
}

static void one_run_matches_a_stable_qsort(void **state)
{
	static const size_t counts[] = { 0, 1, 2, 24, 25, 26, 300, 3000, 30000 };

	for (enum key_shape shape = 0; shape < KEY_SHAPES; shape++) {
		for (size_t i = 0; i < SPW_COUNT(counts); i++) {
			struct records input = { 0 };

			records_generate(&input, shape, counts[i]);
			check_one_run(*state, &input);
		}
	}
}

/* Each key is a prefix of the next, so every pass splits off only a few. */
static void a_staircase_of_keys_does_not_exhaust_the_stack(void **state)
{
	static const uint8_t zeros[6000];
	struct records input = { 0 };

	for (size_t i = 0; i < 3000; i++)
		records_add_noise(&input, spw_bytes(zeros, random_below(sizeof(zeros))), 4);
	check_one_run(*state, &input);
}

/* The buckets come from the first keys, and then others arrive: outside their prefix, or in it. */
static void a_misleading_sample_spoils_no_order(void **state)
{
	static const char alphabet[] = { 0, 1, 'a', 'b', (char)0xff };

	for (size_t prefix = 0; prefix <= 80; prefix += prefix < 4 ? 1 : 38) {
		struct records input = { 0 };

		for (size_t i = 0; i < 40000; i++) {
			bool keeps_prefix = i < 20000 || i % 2 == 0;
			size_t shared = keeps_prefix ? prefix : random_below(prefix + 1);
			size_t size = shared + random_below(14);
			char key[96];

			memset(key, 'a', shared);
			for (size_t at = shared; at < size; at++)
				key[at] = alphabet[random_below(sizeof(alphabet))];
			records_add_noise(&input, spw_bytes(key, size), i % 500 == 0 ? 9000 : 4);
		}
		check_one_run(*state, &input);
	}
}

static struct spw_sink *spilling_sorter(struct spw_env *env, struct spw_buffer *segments)
{
	env->budget.limit = 4 * SPW_MIB;
	return spw_sorter_new(spw_run_writer_new(env, segments), 64 * SPW_KIB);
}

/* Releases all that it is given. */
static void check_runs(struct spw_sink *sorter, struct spw_buffer *segments, struct records *input,
		       size_t least_runs)
{
	struct spw_env *env = sorter->env;

	assert_ok(spw_sink_flush(sorter));
	spw_sink_free(sorter);
	assert_in_range(spw_run_count(list_of(*segments)), least_runs, 4 * least_runs);
	env->budget.limit = 64 * SPW_MIB;
	records_sort(input);
	assert_merges_to(env, list_of(*segments), *input);
	records_release(input);
	spw_buffer_release(env, segments);
}

static void a_small_budget_makes_runs_that_merge_stably(void **state)
{
	struct spw_buffer segments = { 0 };
	struct spw_sink *sorter = spilling_sorter(*state, &segments);
	struct records input = { 0 };

	for (enum key_shape shape = 0; shape < KEY_SHAPES; shape++)
		records_generate(&input, shape, 8000);
	assert_ok(push_all(sorter, input));
	check_runs(sorter, &segments, &input, 3);
}

static void huge_keys_and_values_are_sorted_among_small_ones(void **state)
{
	static uint8_t key[400 * SPW_KIB];
	struct spw_buffer segments = { 0 };
	struct spw_sink *sorter = spilling_sorter(*state, &segments);
	struct records input = { 0 };

	for (int i = 0; i < 12; i++) {
		random_fill(key + sizeof(key) - 1, 1);
		records_add_noise(&input, spw_bytes(key, sizeof(key)), 10);
		records_add_noise(&input, spw_string("77"), 300 * SPW_KIB);
		records_generate(&input, KEYS_NESTED, 100);
	}
	assert_ok(push_all(sorter, input));
	check_runs(sorter, &segments, &input, 3);
}

static void the_buffer_is_given_back_under_pressure(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer segments = { 0 };
	struct spw_sink *sorter = spilling_sorter(env, &segments);
	struct records input = { 0 };
	struct records unused = { 0 };

	records_generate(&input, KEYS_NESTED, 2000);
	assert_ok(push_all(sorter, records_part(input, 0, 1000)));
	assert_false(spw_sorter_nearly_full(sorter));
	/* The end of another sorter must not make this one deaf. */
	spw_sink_free(spw_sorter_new(collector_new(env, &unused), 0));
	assert_int_equal(segments.size, 0);
	assert_ok(spw_budget_charge(env, SPW_MIB));
	assert_int_equal(spw_run_count(list_of(segments)), 1);
	assert_ok(push_all(sorter, records_part(input, 1000, 2000)));
	spw_budget_refund(env, SPW_MIB);
	check_runs(sorter, &segments, &input, 2);
}

static void a_failure_to_give_back_fails_the_allocation(void **state)
{
	struct fault fault = { .step = SPW_IO_WRITE, .error = ENOSPC };
	struct spw_env *env = *state;
	struct spw_buffer segments = { 0 };
	struct spw_sink *sorter = spilling_sorter(env, &segments);
	struct records input = { 0 };

	records_generate(&input, KEYS_RANDOM, 100);
	assert_ok(push_all(sorter, input));
	inject(env, &fault);
	assert_null(spw_new(env, SPW_MIB));
	assert_int_equal(env->error.system_error, ENOSPC);
	assert_int_equal(segments.size, 0);
	spw_sink_free(sorter);
	records_release(&input);
}

static void the_buffer_fits_whatever_is_left(void **state)
{
	struct spw_env *env = *state;
	struct records input = { 0 };

	records_generate(&input, KEYS_RANDOM, 1);
	for (size_t left = SPW_MIB - SPW_PAGE; left <= SPW_MIB + SPW_PAGE; left += SPW_KIB) {
		struct spw_sink *sorter = spw_sorter_new(collector_new(env, NULL), 0);

		env->budget.limit = env->budget.used + left;
		assert_ok(push_all(sorter, input));
		spw_sink_free(sorter);
	}
	records_release(&input);
}

static void a_large_record_makes_the_buffer_leave_more_room(void **state)
{
	static const uint8_t bytes[SPW_USUAL_RECORD + SPW_PADDING];
	struct spw_env *env = *state;
	struct records output = { 0 };
	struct spw_sink *sorter = spw_sorter_new(collector_new(env, &output), 0);
	struct spw_record small = { { bytes, 100 }, { bytes, 0 } };
	struct spw_record large = { { bytes, SPW_USUAL_RECORD }, { bytes, 1 } };

	env->budget.limit = env->budget.used + 4 * SPW_MIB;
	spw_sorter_allow_for_large(sorter, 2 * SPW_MIB);
	assert_ok(spw_sink_push(sorter, &small, 1));
	assert_in_range(spw_budget_available(env), 0, SPW_MIB);
	assert_ok(spw_sink_push(sorter, &large, 1));
	assert_in_range(spw_budget_available(env), 2 * SPW_MIB, 3 * SPW_MIB);
	assert_int_equal(output.count, 1);
	spw_sink_free(sorter);
	records_release(&output);
}

static void each_run_is_folded_and_ended_once(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer segments = { 0 };
	struct spw_combiner first = { .kind = SPW_COMBINE_FIRST };
	struct spw_sink *sorter =
		spw_sorter_new(spw_fold_new(spw_run_writer_new(env, &segments), first), SPW_MIB);
	struct records input = { 0 };
	struct records expected = { 0 };

	records_generate(&input, KEYS_EQUAL, 3000);
	for (size_t start = 0; start < input.count; start += 1000) {
		assert_ok(push_all(sorter, records_part(input, start, start + 1000)));
		assert_ok(spw_sink_flush(sorter));
		assert_ok(spw_sink_flush(sorter));
		records_add_all(&expected, input.items + start, 1);
	}
	assert_int_equal(list_of(segments).count, 3);
	check_runs(sorter, &segments, &expected, 3);
	records_release(&input);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(one_run_matches_a_stable_qsort),
		env_test(a_staircase_of_keys_does_not_exhaust_the_stack),
		env_test(a_misleading_sample_spoils_no_order),
		env_test(a_small_budget_makes_runs_that_merge_stably),
		env_test(huge_keys_and_values_are_sorted_among_small_ones),
		env_test(the_buffer_is_given_back_under_pressure),
		env_test(a_failure_to_give_back_fails_the_allocation),
		env_test(the_buffer_fits_whatever_is_left),
		env_test(a_large_record_makes_the_buffer_leave_more_room),
		env_test(each_run_is_folded_and_ended_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
