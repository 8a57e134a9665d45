#include "tests/spill/support.h"

static void the_limit_is_exact(void **state)
{
	struct spw_env *env = *state;

	assert_ok(spw_budget_charge(env, env->budget.limit - 1));
	assert_int_equal(spw_budget_charge(env, 2), SPW_EMEMORY);
	assert_non_null(strstr(env->error.message, "--memory"));
	assert_null(spw_new(env, 1));
	assert_ok(spw_budget_charge(env, 1));
	assert_int_equal(spw_budget_available(env), 0);
	spw_budget_refund(env, env->budget.limit);
}

static void absurd_sizes_are_refused(void **state)
{
	struct spw_buffer buffer = { 0 };

	assert_null(spw_new(*state, SIZE_MAX));
	assert_int_equal(spw_buffer_reserve(*state, &buffer, SIZE_MAX), SPW_EMEMORY);
	assert_null(buffer.data);
}

static void a_buffer_keeps_its_bytes_as_it_grows_and_when_it_cannot(void **state)
{
	static uint8_t model[3 * SPW_MIB];
	struct spw_env *env = *state;
	struct spw_buffer buffer = { 0 };

	random_fill(model, sizeof(model));
	while (buffer.size < sizeof(model)) {
		size_t size = spw_min(random_below(5000), sizeof(model) - buffer.size);

		assert_ok(spw_buffer_append(env, &buffer, model + buffer.size, size));
		memset(buffer.data + buffer.capacity, 0, SPW_PADDING);
		assert_in_range(env->budget.used, buffer.capacity, buffer.capacity + SPW_PAGE);
	}
	assert_int_equal(spw_buffer_grow(env, &buffer, env->budget.limit), SPW_EMEMORY);
	assert_memory_equal(buffer.data, model, sizeof(model));
	spw_buffer_release(env, &buffer);
}

static void spare_mappings_are_reused_and_still_count(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer buffers[40] = { 0 };

	assert_ok(spw_buffer_reserve(env, buffers, SPW_MIB));
	buffers[0].data[0] = 42;
	spw_buffer_release(env, buffers);
	assert_ok(spw_buffer_reserve(env, buffers, SPW_MIB));
	assert_int_equal(buffers[0].data[0], 42);

	for (int step = 0; step < 2000; step++) {
		struct spw_buffer *buffer = &buffers[random_below(SPW_COUNT(buffers))];
		size_t size = random_below(6 * SPW_MIB);
		bool fits;

		spw_buffer_release(env, buffer);
		fits = size + 2 * SPW_PAGE <= spw_budget_available(env);
		assert_true(spw_buffer_reserve(env, buffer, size) == SPW_OK || !fits);
		assert_in_range(env->budget.used + env->budget.spare_bytes, 0, env->budget.limit);
	}
	for (size_t i = 0; i < SPW_COUNT(buffers); i++)
		spw_buffer_release(env, &buffers[i]);
}

static int refund_everything(void *elastic)
{
	struct spw_env *env = elastic;

	spw_budget_refund(env, env->budget.used);
	env->budget.reclaim = NULL;
	return SPW_OK;
}

static void memory_is_reclaimed_only_when_it_runs_out(void **state)
{
	struct spw_env *env = *state;

	env->budget.reclaim = refund_everything;
	env->budget.elastic = env;
	assert_ok(spw_budget_charge(env, env->budget.limit - 10));
	assert_ok(spw_budget_charge(env, 10));
	assert_int_equal(env->budget.used, env->budget.limit);
	assert_ok(spw_budget_charge(env, 7));
	assert_int_equal(env->budget.used, 7);
	spw_budget_refund(env, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(the_limit_is_exact),
		env_test(absurd_sizes_are_refused),
		env_test(a_buffer_keeps_its_bytes_as_it_grows_and_when_it_cannot),
		env_test(spare_mappings_are_reused_and_still_count),
		env_test(memory_is_reclaimed_only_when_it_runs_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
