/*
 * What was compiled against a release, or saved by one, still works.
 *
 * `release_test write PATH` saves the dataset that the fixture holds. Each release that changes
 * the format adds a fixture of its own that way; the older ones are never written again.
 */
#include "tests/engine/support/support.h"

#include <limits.h>
#include <stdlib.h>

#define RECORD_COUNT 3000
#define LONG_RECORD 1500
#define LONG_VALUE_SIZE 150000 /* more than two blocks */

/* Programs that were compiled against a release pass these by address. */
_Static_assert(sizeof(struct spw_closure) == 136, "spw_closure");
_Static_assert(sizeof(struct spw_text_options) == 72, "spw_text_options");
_Static_assert(sizeof(struct spw_file_split) == 56, "spw_file_split");
_Static_assert(sizeof(struct spw_shuffle_options) == 88, "spw_shuffle_options");
_Static_assert(sizeof(struct spw_mapreduce_options) == 112, "spw_mapreduce_options");
_Static_assert(sizeof(struct spw_save_options) == 96, "spw_save_options");
_Static_assert(sizeof(struct spw_command) == 96, "spw_command");
_Static_assert(sizeof(struct spw_table_options) == 104, "spw_table_options");
_Static_assert(sizeof(struct spw_query) == 136, "spw_query");
_Static_assert(sizeof(struct spw_row) == 40, "spw_row");
_Static_assert(sizeof(struct spw_condition) == 32, "spw_condition");
_Static_assert(sizeof(struct spw_dialect) == 3, "spw_dialect");

struct sample_record {
	uint8_t key[2 * SPW_KEY_NUMBER_BOUND + SPW_KEY_STRING_BOUND(3) + 1];
	uint8_t value[LONG_VALUE_SIZE];
};

/* Has every type of key field, empty values, and one record that no block can hold. */
static struct spw_record make_record(struct sample_record *room, int64_t number)
{
	enum spw_order order = number % 2 == 0 ? SPW_ASCENDING : SPW_DESCENDING;
	const char text[] = { 'k', (char)(number % 3), 'z' };
	size_t value_size = number == LONG_RECORD ? LONG_VALUE_SIZE : (size_t)number % 7;
	size_t key_size = spw_key_put_null(room->key, order);

	key_size += spw_key_put_int(room->key + key_size, (number - 1000) * number, order);
	key_size += spw_key_put_float(room->key + key_size, (double)number / -8, order);
	key_size += spw_key_put_string(room->key + key_size, spw_bytes(text, sizeof(text)), order);
	for (size_t i = 0; i < value_size; i++)
		room->value[i] = (uint8_t)(i % 251);
	return (struct spw_record){ { room->key, key_size }, { room->value, value_size } };
}

static int emit_record(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct spw_record record = make_record(spw_state(call), spw_value_int(value));

	return spw_emit(call, record.key, record.value);
}

static int write_fixture(const char *path)
{
	const struct spw_closure closure = { .state_size = sizeof(struct sample_record) };
	spw_job *job = spw_job_new();
	int rc = spw_save(spw_flat_map(spw_range(job, 0, RECORD_COUNT), emit_record, &closure),
			  path);

	if (rc == SPW_OK)
		rc = spw_job_finish(job);
	spw_job_free(job);
	return rc == SPW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void assert_same_bytes(struct spw_slice actual, struct spw_slice expected)
{
	assert_int_equal(actual.size, expected.size);
	assert_memory_equal(actual.data, expected.data, expected.size);
}

static void saved_dataset_loads_whole(void **state)
{
	static struct sample_record room;
	char fixture[PATH_MAX];
	const char *path = fixture;
	spw_job *job = new_job("32M", "2");
	spw_iterator *iterator;
	struct spw_record loaded;

	assert_non_null(getenv("SPILLWAY_SOURCE"));
	(void)snprintf(fixture, sizeof(fixture), "%s/tests/compat/148a436/dataset.spw",
		       getenv("SPILLWAY_SOURCE"));
	assert_ok(job, spw_collect(spw_load(job, &path, 1), &iterator));
	for (int64_t number = 0; number < RECORD_COUNT; number++) {
		struct spw_record expected = make_record(&room, number);

		assert_ok(job, spw_iterator_next(iterator, &loaded));
		assert_same_bytes(loaded.key, expected.key);
		assert_same_bytes(loaded.value, expected.value);
	}
	assert_int_equal(spw_iterator_next(iterator, &loaded), SPW_DONE);
	finish_job(job);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { FOLDER_TEST(saved_dataset_loads_whole) };

	if (argc == 3 && strcmp(argv[1], "write") == 0)
		return write_fixture(argv[2]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
