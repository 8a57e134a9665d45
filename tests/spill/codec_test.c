#include "tests/spill/support.h"

#include <zstd.h>

static uint8_t block[SPW_BLOCK_SIZE];

/* Returns the size of the frame. */
static size_t check_round_trip(struct spw_env *env)
{
	static uint8_t frame[SPW_BLOCK_SIZE];
	static uint8_t copy[SPW_BLOCK_SIZE];
	struct spw_slice stored = { frame, 0 };

	assert_ok(spw_codec_prepare(env));
	stored.size =
		spw_codec_compress(env, spw_bytes(block, sizeof(block)), frame, sizeof(frame));
	assert_in_range(stored.size, 1, sizeof(block) - 1);
	assert_int_equal(spw_codec_decompress(env, stored, copy, sizeof(copy) - 1), SPW_ECORRUPT);
	assert_ok(spw_codec_decompress(env, stored, copy, sizeof(copy)));
	assert_memory_equal(copy, block, sizeof(block));
	assert_in_range(ZSTD_sizeof_CCtx(env->codec.compressor) +
				ZSTD_sizeof_DCtx(env->codec.decompressor),
			0, env->budget.used);
	return stored.size;
}

/* Words of eight letters, from a vocabulary of 256. */
static void fill_with_words(void)
{
	uint8_t words[256][8];

	for (size_t i = 0; i < sizeof(words); i++)
		words[i / 8][i % 8] = (uint8_t)('a' + random_below(26));
	for (size_t at = 0; at < sizeof(block); at += 8)
		memcpy(block + at, words[random_below(256)], 8);
}

static void every_level_stays_within_its_charge(void **state)
{
	struct spw_env *env = *state;

	fill_with_words();
	for (int level = -3; spw_codec_level_valid(level); level++) {
		env->codec.setting = level;
		check_round_trip(env);
		spw_codec_release(env);
	}
}

static void the_automatic_level_follows_the_disk(void **state)
{
	size_t fastest;

	fill_with_words();
	fastest = check_round_trip(*state);
	assert_in_range(fastest, 1, sizeof(block) * 2 / 3);
	for (int i = 0; i < 5; i++) {
		spw_codec_adapt(*state, 0.9);
		assert_in_range(check_round_trip(*state), 1, fastest - 1);
	}
	for (int i = 0; i < 5; i++)
		spw_codec_adapt(*state, 0);
	assert_int_equal(check_round_trip(*state), fastest);
}

static size_t count_compressed(struct spw_env *env)
{
	static uint8_t frame[SPW_BLOCK_SIZE];
	size_t count = 0;

	for (int i = 0; i < 8; i++)
		count += spw_codec_compress(env, spw_bytes(block, sizeof(block)), frame,
					    sizeof(frame)) > 0;
	return count;
}

static void an_idle_and_ample_disk_gets_blocks_as_they_are(void **state)
{
	struct spw_env *env = *state;

	fill_with_words();
	assert_ok(spw_codec_prepare(env));
	spw_codec_balance(env, 0);
	assert_int_equal(count_compressed(env), 8);
	env->codec.has_ample_disk = true;
	for (size_t expected = 8; expected > 0; expected -= 2) {
		assert_int_equal(count_compressed(env), expected);
		spw_codec_balance(env, 0);
	}
	assert_int_equal(count_compressed(env), 0);
	spw_codec_balance(env, 0.5);
	assert_int_equal(count_compressed(env), 2);
	env->codec.has_ample_disk = false;
	assert_int_equal(count_compressed(env), 8);
}

static void compression_rests_after_noise_and_then_returns(void **state)
{
	struct spw_env *env = *state;

	assert_ok(spw_codec_prepare(env));
	env->codec.has_ample_disk = true;
	random_fill(block, sizeof(block));
	assert_int_equal(count_compressed(env), 0);
	fill_with_words();
	assert_int_equal(count_compressed(env), 0);
	assert_int_equal(count_compressed(env), 8);
}

static void noise_is_left_as_it_is(void **state)
{
	static uint8_t frame[2 * SPW_BLOCK_SIZE];

	random_fill(block, sizeof(block));
	assert_ok(spw_codec_prepare(*state));
	assert_int_equal(
		spw_codec_compress(*state, spw_bytes(block, sizeof(block)), frame, sizeof(frame)),
		0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(every_level_stays_within_its_charge),
		env_test(the_automatic_level_follows_the_disk),
		env_test(an_idle_and_ample_disk_gets_blocks_as_they_are),
		env_test(compression_rests_after_noise_and_then_returns),
		env_test(noise_is_left_as_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
