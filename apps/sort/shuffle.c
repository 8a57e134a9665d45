/*
 * apps/sort/shuffle.c - the records in random order.
 *
 * Each record's key is a hash of the seed and its number, and a sort does the rest. Numbers
 * cost a pass that counts each partition. Byte offsets would not, but with numbers two files
 * whose lines correspond still correspond after a shuffle with the same seed.
 */
#include "apps/cli/tables.h"

enum { ALL_RECORDS = -1 };

static struct {
	int64_t seed;
	int64_t head;
	bool header;
	bool nul_terminated;
} given = { .head = ALL_RECORDS };

static const struct command_option options[] = {
	{ "seed", 0, "S", "the number that fixes the order (0)", parse_count, &given.seed },
	{ "head", 'n', "N", "only the first N records: a random sample", parse_count, &given.head },
	{ "header", 0, NULL, "the input is a table: keep its header on top", parse_switch,
	  &given.header },
	{ "zero-terminated", 'z', NULL, "lines end with NUL", parse_switch, &given.nul_terminated },
	{ 0 },
};

static int count_records(spw_call *call, const struct spw_record *records, size_t count)
{
	*(uint64_t *)spw_state(call) += count;
	return SPW_OK;
}

static int emit_count(spw_call *call)
{
	return spw_emit(call, spw_string(""), spw_bytes(spw_state(call), sizeof(uint64_t)));
}

static int find_first_number(spw_call *call)
{
	uint64_t *number = spw_state(call);
	struct spw_slice counts;
	int result = spw_side_bytes(call, 0, &counts);

	for (uint32_t i = 0; result == SPW_OK && i < spw_partition(call); i++)
		*number += ((const uint64_t *)counts.data)[i];
	return result;
}

static int draw_keys(spw_call *call, const struct spw_record *records, size_t count)
{
	const uint64_t *seed = spw_config(call);
	uint64_t *number = spw_state(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++, ++*number) {
		uint64_t key = spw_hash(number, sizeof(*number), *seed);

		result = spw_emit(call, spw_bytes(&key, sizeof(key)), records[i].key);
	}
	return result;
}

static spw_dataset *with_random_keys(spw_dataset *records)
{
	/* The hash mixes its seed only weakly, so neighbouring seeds are spread out first. */
	uint64_t seed = spw_hash(&given.seed, sizeof(given.seed), 0);
	struct spw_closure counting = {
		.state_size = sizeof(uint64_t),
		.end = emit_count,
		.whole_partitions = true,
	};
	spw_dataset *counts =
		spw_broadcast(spw_map_batches(spw_retain(records), count_records, &counting));
	struct spw_closure drawing = {
		.config = &seed,
		.config_size = sizeof(seed),
		.state_size = sizeof(uint64_t),
		.begin = find_first_number,
		.sides = &counts,
		.side_count = 1,
		.whole_partitions = true,
	};

	return spw_map_batches(records, draw_keys, &drawing);
}

static bool shuffles_table(const struct invocation *invocation)
{
	return given.header || table_options_given() ||
	       (invocation->operand_count > 0 &&
		is_packed(spw_table_dialect(NULL, *invocation->operands)));
}

static const char *check_usage(const struct invocation *invocation)
{
	if (given.header && table_settings.options.no_header)
		return "--header and --no-header are incompatible";
	return shuffles_table(invocation) && given.nul_terminated
		       ? "-z is for lines, and not for tables"
		       : NULL;
}

/* Rows are stored, so that each is parsed, and a bad one reported, only once. */
static spw_dataset *read_records(struct invocation *invocation)
{
	spw_dataset *rows;
	uint32_t partitions;

	if (!shuffles_table(invocation))
		return spw_divide(read_exact_lines(invocation, given.nul_terminated));
	rows = read_table(invocation, (struct spw_names){ 0 }, true, emit_whole_rows, NULL);
	return spw_partition_count(rows, &partitions) == SPW_OK ? spw_split(rows, partitions)
								: NULL;
}

static int plan_shuffle(struct invocation *invocation)
{
	spw_dataset *records = with_random_keys(read_records(invocation));

	if (given.head == ALL_RECORDS)
		records = spw_sort_by_key(records, NULL);
	else
		records = spw_top(records, (uint64_t)given.head, SPW_ASCENDING);
	return save_table(invocation, records, SPW_VALUE_ONLY, false);
}

const struct command shuffle_command = {
	.name = "shuffle",
	.operands = "[INPUT...]",
	.summary = "Put lines, or a table's rows, in random order",
	.details =
		"Every order is equally likely. The seed and the number of records alone decide\n"
		"which is chosen, so files whose lines correspond stay in step.",
	.options = options,
	.reads_tables = true,
	.writes_tables = true,
	.check = check_usage,
	.plan = plan_shuffle,
};
