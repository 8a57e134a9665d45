#include "tests/spill/support.h"

#include "spill/index.h"
#include "spill/merge.h"

/* Some runs, their merge, and what it should yield. */
struct scene {
	struct spw_env *env;
	struct spw_buffer segments;
	struct records model;
	struct spw_merge *merge;
};

static void add_run(struct scene *scene, struct records *run)
{
	records_sort(run);
	write_run(scene->env, &scene->segments, *run);
	records_add_all(&scene->model, run->items, run->count);
	records_release(run);
}

static void open_scene(struct scene *scene, enum key_shape shape, size_t runs, size_t longest)
{
	for (size_t i = 0; i < runs; i++) {
		struct records run = { 0 };

		records_generate(&run, shape, 1 + random_below(longest));
		add_run(scene, &run);
	}
	records_sort(&scene->model);
	assert_ok(spw_merge_open(&scene->merge, scene->env, list_of(scene->segments), 0));
}

static void close_scene(struct scene *scene)
{
	spw_merge_free(scene->merge);
	spw_buffer_release(scene->env, &scene->segments);
	records_release(&scene->model);
}

/* Checks that the range is the model's from `start` on, and returns where it ends. */
static size_t check_range(struct scene *scene, const struct spw_cut *lower,
			  const struct spw_cut *upper, size_t start)
{
	struct records output = { 0 };
	size_t end;

	assert_ok(spw_merge_seek(scene->merge, lower, upper));
	assert_int_equal(drain(scene->merge, &output), SPW_DONE);
	assert_int_equal(drain(scene->merge, &output), SPW_DONE);
	end = start + output.count;
	assert_records_equal(output, records_part(scene->model, start, end));
	records_release(&output);
	return end;
}

static size_t count_below(const struct scene *scene, struct spw_slice key)
{
	size_t count = 0;

	while (count < scene->model.count && spw_compare(scene->model.items[count].key, key) < 0)
		count++;
	return count;
}

static void any_number_of_runs_merges_stably(void **state)
{
	static const size_t counts[] = { 0, 1, 2, 3, 7, 16, 33, 200 };

	for (size_t i = 0; i < SPW_COUNT(counts); i++) {
		struct scene scene = { .env = *state };

		open_scene(&scene, i % 2 ? KEYS_PATHS : KEYS_EXTREME, counts[i], 400);
		assert_int_equal(check_range(&scene, NULL, NULL, 0), scene.model.count);
		close_scene(&scene);
	}
}

/* Codes tell columns apart only up to the size of a block. */
static void keys_that_differ_only_around_the_last_column(void **state)
{
	static uint8_t key[SPW_BLOCK_SIZE + 16];
	struct scene scene = { .env = *state };

	for (uint32_t number = 0; number < 7 * 40;) {
		struct records run = { 0 };

		do {
			size_t size = SPW_BLOCK_SIZE - 6 + random_below(13);
			struct spw_record record = { { key, size }, { &number, sizeof(number) } };
			size_t odd = size - 1 - random_below(6);

			key[odd] = (uint8_t)random_below(2);
			records_add_all(&run, &record, 1);
			key[odd] = 0;
		} while (++number % 40 != 0);
		add_run(&scene, &run);
	}
	open_scene(&scene, KEYS_EXTREME, 2, 50);
	assert_int_equal(check_range(&scene, NULL, NULL, 0), scene.model.count);
	close_scene(&scene);
}

static void a_merge_stays_within_its_stated_cost(void **state)
{
	struct scene scene = { .env = *state };
	struct spw_run list;
	struct spw_run run;
	size_t cost;

	open_scene(&scene, KEYS_RANDOM, 10, 4000);
	spw_merge_free(scene.merge);
	spw_codec_release(scene.env);
	list = list_of(scene.segments);
	cost = spw_merge_fixed_cost(spw_run_totals(list).largest_record);
	for (struct spw_run rest = list; spw_run_take(&rest, &run);)
		cost += spw_merge_run_cost(run);
	scene.env->budget.limit = scene.env->budget.used + cost;
	assert_ok(spw_merge_open(&scene.merge, scene.env, list, cost));
	assert_int_equal(check_range(&scene, NULL, NULL, 0), scene.model.count);
	close_scene(&scene);
}

static void equal_keys_in_a_batch_are_one_slice(void **state)
{
	struct scene scene = { .env = *state };
	struct spw_record *batch;
	size_t count;

	open_scene(&scene, KEYS_NESTED_DEEP, 5, 5000);
	assert_ok(spw_merge_seek(scene.merge, NULL, NULL));
	while (spw_merge_next(scene.merge, &batch, &count) == SPW_OK) {
		for (size_t i = 1; i < count; i++) {
			struct spw_slice key = batch[i].key;
			struct spw_slice last = batch[i - 1].key;

			assert_int_equal(key.data == last.data && key.size == last.size,
					 spw_compare(key, last) == 0);
		}
	}
	close_scene(&scene);
}

/* At a key that occurs, or at a prefix of one, which may not. */
static struct spw_cut random_cut(const struct scene *scene, size_t longest)
{
	struct spw_slice key = scene->model.items[random_below(scene->model.count)].key;

	key.size = spw_min(key.size - (key.size > 0 ? random_below(2) : 0), longest);
	return (struct spw_cut){ .key = key };
}

static void cuts_by_key_select_exactly_their_range(void **state)
{
	for (enum key_shape shape = 0; shape < KEY_SHAPES; shape++) {
		struct scene scene = { .env = *state };

		open_scene(&scene, shape, 5, 6000);
		assert_int_equal(check_range(&scene, NULL, NULL, 0), scene.model.count);
		for (int i = 0; i < 12; i++) {
			struct spw_cut lower = random_cut(&scene, SIZE_MAX);
			struct spw_cut upper = random_cut(&scene, SPW_CUT_KEY_LIMIT);
			size_t start = count_below(&scene, lower.key);
			size_t end = count_below(&scene, upper.key);

			assert_int_equal(check_range(&scene, &lower, &upper, start),
					 spw_max(start, end));
		}
		close_scene(&scene);
	}
}

/* A cut at the start of every block, in order. Each value is the cut's struct spw_cut. */
static void list_block_cuts(const struct scene *scene, struct records *cuts)
{
	struct spw_run list = list_of(scene->segments);
	struct spw_run run;

	for (uint64_t number = 0; spw_run_take(&list, &run); number++) {
		struct spw_index_reader reader;
		struct spw_index_entry entry;

		spw_index_reader_init(&reader, scene->env, run);
		while (spw_index_next(&reader, &entry) == SPW_OK) {
			struct spw_cut cut = { .run = number, .position = entry.place.position };

			if (entry.key.size <= SPW_CUT_KEY_LIMIT)
				records_add(cuts, entry.key, spw_bytes(&cut, sizeof(cut)));
		}
	}
	records_sort(cuts);
}

static void cuts_inside_hot_keys_tile_the_merge(void **state)
{
	static const enum key_shape shapes[] = { KEYS_EQUAL, KEYS_NESTED, KEYS_PATHS, KEYS_LONG };

	for (size_t i = 0; i < SPW_COUNT(shapes); i++) {
		struct scene scene = { .env = *state };
		struct records cuts = { 0 };
		struct spw_cut lower = { .key = spw_string("") };
		size_t done = 0;

		open_scene(&scene, shapes[i], 4, 20000);
		list_block_cuts(&scene, &cuts);
		for (size_t at = 0; at < cuts.count; at++) {
			struct spw_cut upper;
			size_t start = done;

			memcpy(&upper, cuts.items[at].value.data, sizeof(upper));
			upper.key = cuts.items[at].key;
			done = check_range(&scene, at > 0 ? &lower : NULL, &upper, start);
			if (shapes[i] == KEYS_EQUAL && at > 0)
				assert_in_range(done - start, 1, SPW_BLOCK_SIZE / 16);
			lower = upper;
		}
		assert_int_not_equal(cuts.count, 0);
		assert_int_equal(check_range(&scene, &lower, NULL, done), scene.model.count);
		records_release(&cuts);
		close_scene(&scene);
	}
}

static void a_long_lower_cut_finds_its_key_across_segments(void **state)
{
	struct scene scene = { .env = *state };
	struct records run = { 0 };
	static const uint8_t value[SPW_BLOCK_SIZE / 2];
	uint8_t key[1000] = { 0 };

	for (int i = 0; i < 300; i++) {
		key[sizeof(key) - 1] = (uint8_t)(i / 2);
		records_add(&run, spw_bytes(key, sizeof(key)), spw_bytes(value, sizeof(value)));
	}
	add_run(&scene, &run);
	assert_int_equal(list_of(scene.segments).count, 2);
	open_scene(&scene, KEYS_LONG, 2, 300);
	for (size_t start = 0; start < 300; start += 58) {
		struct spw_cut lower = { .key = scene.model.items[start].key };

		assert_int_equal(check_range(&scene, &lower, NULL, start), scene.model.count);
		assert_int_equal(spw_merge_seek(scene.merge, NULL, &lower), SPW_EINVAL);
	}
	close_scene(&scene);
}

static void a_lower_cut_may_be_longer_than_any_record(void **state)
{
	static const uint8_t zeros[SPW_MIB + SPW_PADDING];
	struct spw_cut lower = { .key = { zeros, SPW_MIB } };
	struct scene scene = { .env = *state };

	open_scene(&scene, KEYS_RANDOM, 3, 3000);
	assert_int_equal(check_range(&scene, &lower, NULL, count_below(&scene, lower.key)),
			 scene.model.count);
	close_scene(&scene);
}

static void a_merge_can_seek_again_before_its_end(void **state)
{
	struct scene scene = { .env = *state };
	struct records run = { 0 };

	/* Large enough to be read directly, with requests in flight at each seek. */
	for (int i = 0; i < 2000; i++)
		records_add_noise(&run, spw_bytes(&i, sizeof(i)), 1000);
	add_run(&scene, &run);
	open_scene(&scene, KEYS_RANDOM, 2, 2000);
	for (int i = 0; i < 10; i++) {
		struct spw_cut lower = random_cut(&scene, SIZE_MAX);
		struct spw_record *batch;
		size_t count;

		assert_ok(spw_merge_seek(scene.merge, NULL, NULL));
		assert_ok(spw_merge_next(scene.merge, &batch, &count));
		assert_int_equal(check_range(&scene, &lower, NULL, count_below(&scene, lower.key)),
				 scene.model.count);
	}
	close_scene(&scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(any_number_of_runs_merges_stably),
		env_test(keys_that_differ_only_around_the_last_column),
		env_test(a_merge_stays_within_its_stated_cost),
		env_test(equal_keys_in_a_batch_are_one_slice),
		env_test(cuts_by_key_select_exactly_their_range),
		env_test(cuts_inside_hot_keys_tile_the_merge),
		env_test(a_long_lower_cut_finds_its_key_across_segments),
		env_test(a_lower_cut_may_be_longer_than_any_record),
		env_test(a_merge_can_seek_again_before_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
