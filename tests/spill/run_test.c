#include "tests/spill/support.h"

#include "spill/index.h"
#include "spill/merge.h"
#include "spill/run_writer.h"

#include <fcntl.h>
#include <unistd.h>

/* Generated records take more than 16 bytes each. */
#define BLOCK_RECORDS_BOUND (SPW_BLOCK_SIZE / 16)

/* Long keys fill an index soonest, and these values give each of them a block. */
static void generate_segments(struct records *records)
{
	static const uint8_t value[SPW_BLOCK_SIZE];
	struct records keys = { 0 };

	records_generate(&keys, KEYS_LONG, 300);
	for (size_t i = 0; i < keys.count; i++)
		records_add(records, keys.items[i].key, spw_bytes(value, sizeof(value) / 2));
	records_release(&keys);
	records_generate(records, KEYS_PATHS, 5000);
}

static void runs_round_trip_at_any_compression(void **state)
{
	static const int settings[] = { SPW_COMPRESS_OFF, SPW_COMPRESS_AUTO, -5, 9 };
	struct spw_env *env = *state;
	struct records input = { 0 };
	uint64_t raw_size = 0;

	records_generate(&input, KEYS_PATHS, 30000);
	for (size_t size = SPW_BLOCK_SIZE - 20; size < SPW_BLOCK_SIZE + 2; size++)
		records_add_noise(&input, spw_string("k"), size);
	records_add(&input, spw_string(""), spw_string(""));
	for (size_t i = 0; i < SPW_COUNT(settings); i++) {
		struct spw_buffer segments = { 0 };
		struct spw_segment totals;

		spw_codec_release(env);
		env->codec.setting = settings[i];
		write_run(env, &segments, input);
		assert_merges_to(env, list_of(segments), input);
		totals = spw_run_totals(list_of(segments));
		assert_int_equal(totals.records, input.count);
		assert_int_equal(totals.largest_record, SPW_BLOCK_SIZE + 2);
		if (settings[i] == SPW_COMPRESS_OFF)
			raw_size = totals.data_size;
		else
			assert_true(totals.data_size < raw_size);
		spw_buffer_release(env, &segments);
	}
	records_release(&input);
}

static struct spw_segment write_small_blocks(struct spw_env *env, struct records input)
{
	struct spw_buffer segments = { 0 };
	struct spw_sink *writer = spw_run_writer_new(env, &segments);
	struct spw_segment totals;

	spw_run_writer_set_block_size(writer, SPW_LEAST_BLOCK_SIZE);
	assert_ok(push_all(writer, input));
	assert_ok(spw_sink_flush(writer));
	spw_sink_free(writer);
	assert_merges_to(env, list_of(segments), input);
	totals = spw_run_totals(list_of(segments));
	spw_buffer_release(env, &segments);
	return totals;
}

static void small_blocks_grow_only_for_a_record_that_needs_it(void **state)
{
	static const uint8_t zeros[2 * SPW_LEAST_BLOCK_SIZE];
	struct records input = { 0 };
	struct spw_segment before;
	struct spw_segment after;

	records_generate(&input, KEYS_PATHS, 30000);
	before = write_small_blocks(*state, input);
	assert_in_range(before.largest_block, SPW_LEAST_BLOCK_SIZE / 2, SPW_LEAST_BLOCK_SIZE);

	for (size_t size = SPW_LEAST_BLOCK_SIZE - 40; size < SPW_LEAST_BLOCK_SIZE + 2; size++) {
		records_add(&input, spw_string("k"), spw_bytes(zeros, size));
		records_add(&input, spw_string("k"), spw_string("short"));
	}
	records_add(&input, spw_string("k"), spw_bytes(zeros, sizeof(zeros)));
	after = write_small_blocks(*state, input);
	assert_in_range(after.largest_block, sizeof(zeros), sizeof(zeros) + 20);
	/* The long records are compressed too. */
	assert_in_range(after.data_size - before.data_size, 1, SPW_LEAST_BLOCK_SIZE);

	records_add_noise(&input, spw_string("k"), SPW_BLOCK_SIZE);
	assert_in_range(write_small_blocks(*state, input).largest_block, SPW_BLOCK_SIZE, SIZE_MAX);
	records_release(&input);
}

static void the_index_gives_each_blocks_first_key_and_position(void **state)
{
	struct spw_buffer segments = { 0 };
	struct records input = { 0 };
	struct spw_index_reader reader;
	struct spw_index_entry entry = { 0 };
	uint64_t position = 0;
	size_t at = 0;

	generate_segments(&input);
	write_run(*state, &segments, input);
	assert_int_equal(spw_run_count(list_of(segments)), 1);
	spw_index_reader_init(&reader, *state, list_of(segments));
	while (spw_index_next(&reader, &entry) == SPW_OK) {
		while (position < entry.place.position)
			position += spw_record_weight(&input.items[at++]);
		assert_int_equal(position, entry.place.position);
		assert_int_equal(entry.key.size,
				 spw_min(input.items[at].key.size, SPW_INDEX_KEY_LIMIT));
		assert_memory_equal(entry.key.data, input.items[at].key.data, entry.key.size);
	}
	assert_int_equal(entry.place.segment, 1);
	assert_in_range(spw_run_totals(list_of(segments)).weight - position, 1, 4 * SPW_BLOCK_SIZE);
	spw_buffer_release(*state, &segments);
	records_release(&input);
}

static void check_positions(struct spw_merge *merge, struct records input, size_t from, size_t to)
{
	struct records output = { 0 };
	uint64_t start = 0;
	uint64_t end = 0;
	uint64_t first;

	for (size_t i = 0; i < to; i++) {
		start += i < from ? spw_record_weight(&input.items[i]) : 0;
		end += spw_record_weight(&input.items[i]);
	}
	assert_ok(spw_merge_seek_positions(merge, start, end, &first));
	for (size_t early = 0; start > first; early++) {
		assert_in_range(early, 0, BLOCK_RECORDS_BOUND);
		start -= spw_record_weight(&input.items[--from]);
	}
	assert_int_equal(start, first);
	assert_int_equal(drain(merge, &output), SPW_DONE);
	assert_in_range(from + output.count, to, to + BLOCK_RECORDS_BOUND);
	assert_records_equal(output, records_part(input, from, from + output.count));
	records_release(&output);
}

static void an_unsorted_run_comes_back_as_written_from_any_position(void **state)
{
	struct spw_buffer segments = { 0 };
	struct records input = { 0 };
	struct spw_merge *merge;

	generate_segments(&input);
	for (enum key_shape shape = 0; shape < KEY_SHAPES; shape++)
		records_generate(&input, shape, 3000);
	write_run(*state, &segments, input);
	assert_ok(spw_merge_open(&merge, *state, list_of(segments), SPW_MIB));
	check_positions(merge, input, 0, input.count);
	for (size_t from = 0; from < 300; from += 3)
		check_positions(merge, input, from, from + 4);
	for (int i = 0; i < 30; i++) {
		size_t from = random_below(input.count);

		check_positions(merge, input, from,
				spw_min(from + random_below(5000), input.count));
	}
	spw_merge_free(merge);
	spw_buffer_release(*state, &segments);
	records_release(&input);
}

static void assert_blamed(struct spw_env *env, struct spw_run list, uint64_t id)
{
	struct records output = { 0 };

	assert_int_equal(merge_all(env, list, &output), SPW_ECORRUPT);
	assert_int_equal(env->error.segment, id);
	assert_non_null(strstr(env->error.message, spw_segment_path(env, id).text));
	records_release(&output);
}

static void flip(int fd, uint64_t offset)
{
	uint8_t byte;

	assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
	byte ^= 0x10;
	assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
}

static void check_flip(struct spw_env *env, struct spw_run list, int fd, uint64_t offset)
{
	flip(fd, offset);
	assert_blamed(env, list, list.segments[1].id);
	flip(fd, offset);
}

static void damage_names_its_segment(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer segments = { 0 };
	struct records input = { 0 };
	struct spw_segment victim;
	struct spw_run list;
	int fd;

	records_generate(&input, KEYS_ASCENDING, 6000);
	records_add_noise(&input, spw_string("lone"), SPW_BLOCK_SIZE);
	for (int run = 0; run < 3; run++)
		write_run(env, &segments, input);
	list = list_of(segments);
	victim = list.segments[1];
	fd = open(spw_segment_path(env, victim.id).text, O_RDWR | O_CLOEXEC);
	assert_true(fd >= 0);

	for (size_t offset = 0; offset < 24; offset++) {
		check_flip(env, list, fd, offset);
		check_flip(env, list, fd, random_below(victim.data_size));
		check_flip(env, list, fd, spw_segment_index_offset(&victim) + offset);
	}
	for (uint64_t size = spw_segment_file_size(&victim) - 1; size > 0; size /= 16) {
		assert_ok(ftruncate(fd, (off_t)size));
		assert_blamed(env, list, victim.id);
	}
	assert_ok(close(fd));
	assert_ok(unlink(spw_segment_path(env, victim.id).text));
	assert_blamed(env, list, victim.id);
	assert_non_null(strstr(env->error.message, "missing"));

	/* The same records under another segment's name. */
	assert_ok(link(spw_segment_path(env, list.segments[0].id).text,
		       spw_segment_path(env, victim.id).text));
	assert_blamed(env, list, victim.id);
	spw_buffer_release(env, &segments);
	records_release(&input);
}

/* Changes a byte of a segment's only block, and gives that the checksum to match. */
static void forge(int fd, const struct spw_segment *segment, size_t offset, uint8_t byte)
{
	struct {
		struct spw_block_header header;
		uint8_t bytes[SPW_PAGE];
	} block;

	assert_int_equal(pread(fd, &block, segment->data_size, 0), segment->data_size);
	block.bytes[offset] = byte;
	block.header.checksum = spw_hash(block.bytes, block.header.size,
					 spw_checksum_seed(segment->id, 0, block.header.size));
	assert_int_equal(pwrite(fd, &block, segment->data_size, 0), segment->data_size);
}

static void malformed_records_are_damage_despite_a_good_checksum(void **state)
{
	/* The block is 0 1 0 "a", 0 1 0 "b": each key's shared bytes, suffix and value. */
	static const struct {
		size_t offset;
		uint8_t byte;
	} changes[] = {
		{ 0, 1 }, /* the first key shares a byte */
		{ 2, 4 }, /* a record is larger than the largest */
		{ 4, 2 }, /* a key shares more than the last one has */
		{ 5, 2 }, /* a record leaves the block */
	};
	struct spw_env *env = *state;
	struct records input = { 0 };

	records_add_noise(&input, spw_string("a"), 0);
	records_add_noise(&input, spw_string("b"), 0);
	for (size_t i = 0; i < SPW_COUNT(changes); i++) {
		struct spw_buffer segments = { 0 };
		struct spw_run list;
		int fd;

		write_run(env, &segments, input);
		list = list_of(segments);
		fd = open(spw_segment_path(env, list.segments->id).text, O_RDWR | O_CLOEXEC);
		assert_true(fd >= 0);
		forge(fd, list.segments, changes[i].offset, changes[i].byte);
		assert_ok(close(fd));
		assert_blamed(env, list, list.segments->id);
		assert_non_null(strstr(env->error.message, "malformed"));
		spw_buffer_release(env, &segments);
	}
	records_release(&input);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(runs_round_trip_at_any_compression),
		env_test(small_blocks_grow_only_for_a_record_that_needs_it),
		env_test(the_index_gives_each_blocks_first_key_and_position),
		env_test(an_unsorted_run_comes_back_as_written_from_any_position),
		env_test(damage_names_its_segment),
		env_test(malformed_records_are_damage_despite_a_good_checksum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
