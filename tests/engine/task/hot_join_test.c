/* The pairs of one key are divided among tasks, which run side by side and commit. */
#include "tests/engine/support/jobs.h"

#include <unistd.h>

#define TALLY "tally"

/*
 * Keys below HOT and above it have a few records on one side or on both. Each left record of HOT
 * naps once, and together they nap for two seconds. They fill several batches of the merge.
 */
enum { KEYS = 40, HOT = 21, HOT_LEFTS = 2000, KILL = 1800, NAP_MICROSECONDS = 1000 };

struct row {
	enum spw_join_kind kind;
	int64_t hot_rights;
	size_t padding; /* of each right value: enough of it makes a rewind seek in the runs */
	uint32_t partitions;
	bool is_counted; /* a fold behind the join needs each key whole */
};

static int64_t count_of(const struct row *row, bool is_left, uint64_t key)
{
	if (key == HOT)
		return is_left ? HOT_LEFTS : row->hot_rights;
	return (int64_t)(is_left ? key % 3 : key % 4);
}

static int emit_side(spw_call *call, uint64_t key, bool is_left)
{
	static int64_t words[1 << 14];
	const struct row *row = spw_config(call);
	struct spw_slice value = { words, sizeof(*words) + (is_left ? 0 : row->padding) };
	int rc = SPW_OK;

	for (words[0] = 0; words[0] < count_of(row, is_left, key) && rc == SPW_OK; words[0]++)
		rc = emit_numbered(call, key, value);
	return rc;
}

static int emit_lefts(spw_call *call, struct spw_slice line, struct spw_slice none)
{
	return emit_side(call, parse_number(line), true);
}

static int emit_rights(spw_call *call, struct spw_slice line, struct spw_slice none)
{
	return emit_side(call, parse_number(line), false);
}

/* Either number is -1 for a record that is missing. */
static int64_t pair_number(int64_t left, int64_t right)
{
	return (left + 1) * 10 + right + 1;
}

static const char *worker_marker(char *text, size_t size)
{
	(void)snprintf(text, size, "worker-%d", getpid());
	return text;
}

static int nap_and_pair(spw_call *call, const struct spw_record *left,
			const struct spw_record *right)
{
	struct spw_slice key = left != NULL ? left->key : right->key;
	int64_t first = left != NULL ? spw_value_int(left->value) : -1;
	int64_t second = right != NULL ? spw_value_int(right->value) : -1;
	char marker[32];

	if (parse_number(key) == HOT && second <= 0) {
		(void)usleep(NAP_MICROSECONDS);
		kill_point("pair", (uint64_t)first);
		if (first == 0)
			tally_add(TALLY);
		if (first_time(worker_marker(marker, sizeof(marker))))
			(void)spw_counter_add(call, "workers", 1);
	}
	return spw_emit_int(call, key, pair_number(first, second));
}

static int program(spw_job *job, const void *argument)
{
	const struct row *row = argument;
	const struct spw_closure closure = { .config = row, .config_size = sizeof(*row) };
	const struct spw_closure same_keys = { .keeps_keys = true };
	const struct spw_shuffle_options options = { .partitions = row->partitions };
	spw_dataset *left = spw_flat_map(read_lines(job, INPUT), emit_lefts, &closure);
	spw_dataset *right = spw_flat_map(read_lines(job, INPUT), emit_rights, &closure);
	spw_dataset *pairs = spw_join(left, right, row->kind, nap_and_pair, &same_keys, &options);

	if (row->is_counted)
		pairs = spw_count_by_key(pairs, NULL);
	if (row->partitions > 1)
		pairs = spw_sort_by_key(pairs, NULL);
	return save_ints(pairs, OUTPUT);
}

static void print_pairs(FILE *file, const struct row *row, uint64_t key)
{
	int64_t lefts = count_of(row, true, key);
	int64_t rights = count_of(row, false, key);
	bool keeps_left = row->kind == SPW_LEFT_JOIN || row->kind == SPW_FULL_JOIN;
	bool keeps_right = row->kind == SPW_RIGHT_JOIN || row->kind == SPW_FULL_JOIN;
	int64_t first_left = lefts == 0 && rights > 0 && keeps_right ? -1 : 0;
	int64_t first_right = rights == 0 && keeps_left ? -1 : 0;
	int64_t count = (lefts - first_left) * (rights - first_right);

	if (row->kind == SPW_SEMI_JOIN || row->kind == SPW_ANTI_JOIN) {
		first_right = (rights > 0) == (row->kind == SPW_SEMI_JOIN) ? -1 : 0;
		rights = 0;
	}
	if (row->is_counted && count > 0)
		print_to(file, NUMBER_FORMAT "\t%" PRId64 "\n", key, count);
	for (int64_t left = first_left; left < lefts && !row->is_counted; left++) {
		for (int64_t right = first_right; right < rights; right++)
			print_to(file, NUMBER_FORMAT "\t%" PRId64 "\n", key,
				 pair_number(left, right));
	}
}

static void write_input_and_answer(const struct row *row)
{
	FILE *expected = create_file(EXPECTED);

	for (uint64_t key = 0; key < KEYS; key++)
		print_pairs(expected, row, key);
	close_file(expected);
	write_numbers(INPUT, KEYS);
}

static void workers_share_the_key(void **state)
{
	const struct row *row = *state;
	spw_job *job = new_job("64M", "3");

	write_input_and_answer(row);
	assert_ok(job, program(job, row));
	if (row->is_counted)
		assert_int_equal(spw_job_counter(job, "workers"), 1);
	else
		assert_in_range(spw_job_counter(job, "workers"), 2, 3);
	finish_job(job);
	assert_files_equal(OUTPUT, EXPECTED);
}

static void a_kill_inside_the_key_keeps_its_first_pairs(void **state)
{
	const struct row *row = *state;
	const struct child_job child = {
		.program = program, .argument = row, .memory = "32M", .workers = "0"
	};
	spw_job *job;

	write_input_and_answer(row);
	run_until_killed(&child, "pair", KILL);
	assert_int_equal(tally_take(TALLY), 1);

	job = new_job("48M", "2");
	assert_ok(job, program(job, row));
	assert_int_equal(tally_take(TALLY), 0);
	finish_job(job);
	assert_files_equal(OUTPUT, EXPECTED);
}

int main(void)
{
	static const struct row inner = { SPW_INNER_JOIN, 3 };
	static const struct row unmatched = { SPW_FULL_JOIN, 0 };
	static const struct row semi = { SPW_SEMI_JOIN, 3 };
	static const struct row anti = { SPW_ANTI_JOIN, 0 };
	static const struct row wide = { SPW_RIGHT_JOIN, 4, .padding = 100000 };
	static const struct row partitioned = { SPW_LEFT_JOIN, 2, .partitions = 50 };
	static const struct row counted = { SPW_INNER_JOIN, 2, .is_counted = true };
	const struct CMUnitTest tests[] = {
		folder_case("an inner join", workers_share_the_key, &inner),
		folder_case("unmatched records", workers_share_the_key, &unmatched),
		folder_case("a semi join", workers_share_the_key, &semi),
		folder_case("an anti join", workers_share_the_key, &anti),
		folder_case("wide right records", workers_share_the_key, &wide),
		folder_case("many partitions", workers_share_the_key, &partitioned),
		folder_case("a fold keeps the key whole", workers_share_the_key, &counted),
		folder_case("a kill", a_kill_inside_the_key_keeps_its_first_pairs, &inner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
