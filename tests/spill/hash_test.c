#include "tests/spill/support.h"

/* Stored files depend on it. The value is the one that XXH3 publishes for no input. */
static void the_hash_is_xxh3(void **state)
{
	(void)state;
	assert_int_equal(spw_hash("", 0, 0), 0x2d06800538d394c2);
}

static void a_checksum_ignores_how_its_bytes_were_divided(void **state)
{
	struct spw_hasher *hasher = spw_hasher_new(*state);
	uint8_t bytes[5000];

	assert_non_null(hasher);
	random_fill(bytes, sizeof(bytes));
	for (size_t longest = 2; longest < sizeof(bytes); longest *= 3) {
		struct spw_slice halves[] = { { bytes, longest },
					      { bytes + longest, sizeof(bytes) - longest } };

		for (size_t done = 0; done < sizeof(bytes);) {
			size_t size = spw_min(random_below(longest), sizeof(bytes) - done);

			spw_hasher_add(hasher, bytes + done, size);
			done += size;
			assert_int_equal(spw_hasher_value(hasher), spw_hash(bytes, done, 0));
		}
		spw_hasher_reset(hasher);
		assert_int_equal(spw_hash_pieces(halves, 2, 7), spw_hash(bytes, sizeof(bytes), 7));
	}
	spw_hasher_free(*state, hasher);
}

static void a_digest_depends_on_where_its_items_end(void **state)
{
	struct spw_digest first = { 0 };
	struct spw_digest second = { 0 };

	(void)state;
	spw_digest_add_string(&first, "ab");
	spw_digest_add_string(&first, "c");
	spw_digest_add_string(&second, "a");
	spw_digest_add_string(&second, "bc");
	assert_false(spw_digest_equal(first, second));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(the_hash_is_xxh3),
		env_test(a_checksum_ignores_how_its_bytes_were_divided),
		env_test(a_digest_depends_on_where_its_items_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
