/*
 * Outputs that are large enough for errands. Whatever the tasks and workers, each file must have
 * exactly the bytes of a model, which for gzip compresses every 256 KiB of the text by itself.
 */
#include "engine/graph/job.h"
#include "tests/engine/support/jobs.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { RECORDS = 6000, BLOCK = 256 * 1024, LONGEST = 400000, GZIP_BITS = 31, MEMORY_LEVEL = 8 };

struct shape {
	uint64_t usual;  /* the greatest size of most values */
	uint64_t burst;  /* so many records in the middle have the longest value */
	uint64_t header; /* its size */
	uint64_t parts;  /* 0 for one file */
};

static const struct shape shapes[] = {
	{ .usual = 300 },                            /* many bodies to a block */
	{ .usual = 300, .burst = 25, .header = 10 }, /* and one body of several errands */
	{ .usual = 4000, .header = BLOCK + 10 },
	{ .usual = 4000, .burst = 5, .header = 10, .parts = 3 },
};

static char filler[LONGEST + RECORDS];

static struct spw_slice value_of(const struct shape *shape, uint64_t number)
{
	bool in_burst = number >= RECORDS / 2 && number < RECORDS / 2 + shape->burst;

	return spw_bytes(filler + number,
			 in_burst ? LONGEST : 1 + random_at(SEED, number) % shape->usual);
}

static int emit_record(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	uint64_t number = (uint64_t)spw_value_int(value);

	return emit_numbered(call, number, value_of(spw_config(call), number));
}

static uint32_t by_range(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	return (uint32_t)(parse_number(key) * partitions / RECORDS);
}

static void save(spw_job *job, const struct shape *shape, const char *path, const char *suffix)
{
	const struct spw_closure closure = { .config = shape, .config_size = sizeof(*shape) };
	const struct spw_shuffle_options ranges = { .partitions = shape->parts,
						    .partition = by_range };
	const struct spw_save_options options = { .parts = shape->parts > 0,
						  .suffix = shape->parts > 0 ? suffix : NULL,
						  .header = spw_bytes(filler, shape->header) };
	spw_dataset *records = spw_flat_map(spw_range(job, 0, RECORDS), emit_record, &closure);

	if (shape->parts > 0)
		records = spw_sort_by_key(records, &ranges);
	assert_ok(job, spw_save_text(records, path, &options));
	finish_job(job);
}

static void write_member(FILE *file, char *text, size_t size)
{
	static uint8_t member[2 * BLOCK];
	z_stream stream = { .next_in = (uint8_t *)text,
			    .avail_in = size,
			    .next_out = member,
			    .avail_out = sizeof(member) };

	assert_int_equal(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_BITS,
				      MEMORY_LEVEL, Z_DEFAULT_STRATEGY),
			 Z_OK);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_int_equal(fwrite(member, 1, stream.total_out, file), stream.total_out);
	assert_int_equal(deflateEnd(&stream), Z_OK);
}

static void write_model(const struct shape *shape, uint64_t part, bool gzip)
{
	uint64_t count = shape->parts > 0 ? RECORDS / shape->parts : RECORDS;
	FILE *file = create_file(EXPECTED);
	size_t size;
	char *text;

	print_to(file, "%.*s", (int)shape->header, filler);
	for (uint64_t number = part * count; number < (part + 1) * count; number++) {
		struct spw_slice value = value_of(shape, number);

		print_to(file, NUMBER_FORMAT "\t%.*s\n", number, (int)value.size,
			 (const char *)value.data);
	}
	close_file(file);
	if (!gzip)
		return;
	text = read_file(EXPECTED, &size);
	file = create_file(EXPECTED);
	for (size_t at = 0; at < size; at += BLOCK)
		write_member(file, text + at, size - at < BLOCK ? size - at : BLOCK);
	close_file(file);
	free(text);
}

static void check_shape(size_t index, const char *memory, const char *workers, const char *suffix)
{
	const struct shape *shape = &shapes[index];
	char output[64];
	char path[128];

	(void)snprintf(output, sizeof(output), "%zu-%s%s", index, workers, suffix);
	save(new_job(memory, workers), shape, output, suffix);
	for (uint64_t part = 0; part == 0 || part < shape->parts; part++) {
		(void)snprintf(path, sizeof(path), "%s/part-%05" PRIu64 "%s", output, part, suffix);
		write_model(shape, part, strcmp(suffix, ".gz") == 0);
		assert_files_equal(shape->parts > 0 ? path : output, EXPECTED);
	}
}

static void gzip_members_are_cut_by_the_text_alone(void **state)
{
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		check_shape(i, "32M", "0", ".gz");
		check_shape(i, "128M", "5", ".gz");
	}
}

static void writers_put_each_stretch_in_its_place(void **state)
{
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		check_shape(i, "128M", "1", ".txt");
		check_shape(i, "1G", "17", ".txt");
	}
}

/* All of a job's processes share it. */
struct tally {
	pid_t coordinator;
	atomic_uint writes; /* into the output, by other processes */
};

static int kill_a_writer(void *argument, enum spw_io_step step, const char *path)
{
	struct tally *tally = argument;

	if (step == SPW_IO_WRITE && strstr(path, ".staged") != NULL &&
	    getpid() != tally->coordinator && ++tally->writes == 3)
		(void)raise(SIGKILL);
	return 0;
}

static void a_writer_that_dies_is_replaced(void **state)
{
	struct tally *tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	spw_job *job = new_job("128M", "2");

	assert_true(tally != MAP_FAILED);
	tally->coordinator = getpid();
	job->env.io.fault = kill_a_writer;
	job->env.io.fault_argument = tally;
	save(job, &shapes[1], OUTPUT, NULL);
	assert_true(was_noticed("retrying"));
	write_model(&shapes[1], 0, false);
	assert_files_equal(OUTPUT, EXPECTED);
	assert_int_equal(munmap(tally, sizeof(*tally)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(gzip_members_are_cut_by_the_text_alone),
		FOLDER_TEST(writers_put_each_stretch_in_its_place),
		FOLDER_TEST(a_writer_that_dies_is_replaced),
	};

	/* Runs of letters, which compress quickly. */
	for (size_t i = 0; i < sizeof(filler); i++)
		filler[i] = (char)('a' + random_at(SEED, i / 100) % 26);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
