/* A task whose function is slow commits what it has, even in the middle of a batch or key range. */
#include "tests/engine/support/jobs.h"

#include <spillway/host.h>
#include <unistd.h>

#define TALLY "tally"
#define NAPPED "napped"

/* All of them fit in one batch. The function naps at SLOW, and the job is killed at KILL. */
enum { KEYS = 60, COPIES = 3, SLOW = 2, KILL = 50, NAP_MICROSECONDS = 2100000 };

static int handle(spw_call *call, uint64_t number, int64_t value)
{
	if (number == SLOW && first_time(NAPPED))
		(void)usleep(NAP_MICROSECONDS);
	kill_point("handle", number);
	if (number == SLOW)
		tally_add(TALLY);
	return emit_numbered(call, number, spw_int_value(&value));
}

static int handle_record(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return handle(call, parse_number(key), value.size > 0 ? spw_value_int(value) : 1);
}

static int handle_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int64_t count = 0;

	while (spw_values_next(values, &value))
		count++;
	return handle(call, parse_number(key), count);
}

static int handle_block(spw_call *call, struct spw_slice block, struct spw_slice none)
{
	const char *end = (const char *)block.data + block.size;
	int rc = SPW_OK;

	for (const char *line = block.data; line < end && rc == SPW_OK && !spw_pause(call, line);) {
		const char *line_end = memchr(line, '\n', (size_t)(end - line));

		rc = handle(call, parse_number(spw_bytes(line, (size_t)(line_end - line))), 1);
		line = line_end + 1;
	}
	return rc;
}

static int copy(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int rc = SPW_OK;

	for (int64_t i = 0, one = 1; i < COPIES && rc == SPW_OK; i++)
		rc = emit_numbered(call, parse_number(key), spw_int_value(&one));
	return rc;
}

enum input { LINES, BLOCKS, CACHE, SORTED, TOTALS, GROUPS };

static spw_dataset *handled(spw_job *job, enum input input)
{
	spw_dataset *lines = read_units(job, INPUT, input == BLOCKS ? SPW_LINE_BLOCKS : SPW_LINES);

	switch (input) {
	case LINES:
		return spw_flat_map(lines, handle_record, NULL);
	case BLOCKS:
		return spw_flat_map(lines, handle_block, NULL);
	case CACHE:
		return spw_flat_map(spw_cache(lines), handle_record, NULL);
	case SORTED:
		return spw_flat_map(spw_sort_by_key(spw_flat_map(lines, copy, NULL), NULL),
				    handle_record, NULL);
	case TOTALS:
		/* Several map tasks leave several runs, so each key has records to fold. */
		lines = spw_union(spw_retain(lines), spw_union(spw_retain(lines), lines));
		return spw_flat_map(spw_count_by_key(spw_flat_map(lines, copy, NULL), NULL),
				    handle_record, NULL);
	default:
		return spw_group_by_key(spw_flat_map(lines, copy, NULL), handle_group, NULL, NULL);
	}
}

struct row {
	enum input input;
	int lines, value; /* for each key, in the output */
};

static int program(spw_job *job, const void *row)
{
	return save_ints(handled(job, ((const struct row *)row)->input), OUTPUT);
}

static void the_slow_part_is_not_done_again(void **state)
{
	const struct row *row = *state;
	const struct child_job child = {
		.program = program, .argument = row, .memory = "32M", .workers = "0"
	};
	FILE *expected = create_file(EXPECTED);
	spw_job *job;

	for (uint64_t i = 0; i < (uint64_t)KEYS * row->lines; i++)
		print_to(expected, NUMBER_FORMAT "\t%d\n", i / row->lines, row->value);
	close_file(expected);
	write_numbers(INPUT, KEYS);
	run_until_killed(&child, "handle", KILL);
	assert_int_equal(tally_take(TALLY), row->lines);

	job = new_job("48M", "2");
	assert_ok(job, program(job, row));
	assert_int_equal(tally_take(TALLY), 0);
	finish_job(job);
	assert_files_equal(OUTPUT, EXPECTED);
}

int main(void)
{
	const CMUnitTestFunction test = the_slow_part_is_not_done_again;
	const struct CMUnitTest tests[] = {
		folder_case("lines", test, &(struct row){ LINES, 1, 1 }),
		folder_case("blocks of lines", test, &(struct row){ BLOCKS, 1, 1 }),
		folder_case("a cache", test, &(struct row){ CACHE, 1, 1 }),
		folder_case("sorted records", test, &(struct row){ SORTED, COPIES, 1 }),
		folder_case("totals", test, &(struct row){ TOTALS, 1, 3 * COPIES }),
		folder_case("groups", test, &(struct row){ GROUPS, 1, COPIES }),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
