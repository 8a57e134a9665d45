/*
 * apps/commands/dedup.c - one record for each key, in input order.
 *
 * One sort brings equal keys together and keeps one record of each, with its place in the
 * input. A second sorts those by their places. Keys are compared whole, never by a hash.
 *
 * A key of --against joins the first sort as a record without a place, on the side
 * where it wins.
 */
#include "apps/cli/command.h"

/* A partition, and a number within it. */
#define PLACE_BOUND (2 * SPW_KEY_NUMBER_BOUND)

static struct {
	bool keep_last;
	const char *against;
	bool nul_terminated;
} given;

static const char *parse_keep(spw_job *job, void *target, const char *value)
{
	given.keep_last = strcmp(value, "last") == 0;
	return given.keep_last || strcmp(value, "first") == 0 ? NULL : "expected first or last";
}

static const struct command_option options[] = {
	{ "keep", 0, "first|last", "which record of a key stays (first)", parse_keep, NULL },
	{ "against", 0, "FILE", "also drop every key that FILE has", parse_text, &given.against },
	{ "zero-terminated", 'z', NULL, "lines end with NUL", parse_switch, &given.nul_terminated },
	{ 0 },
};

/* Puts each record's place in front of its value. */
static int note_places(spw_call *call, const struct spw_record *records, size_t count)
{
	uint32_t partition = spw_partition(call);
	int64_t *seen = spw_state(call);

	for (size_t i = 0; i < count; i++) {
		struct spw_record record = records[i];
		size_t size;
		char *value;
		void *room;
		int result = spw_emit_reserve(call, record.key.size + PLACE_BOUND + record.value.size,
					      &room);

		if (result < 0)
			return result;
		value = mempcpy(room, record.key.data, record.key.size);
		size = spw_key_put_int(value, partition, SPW_ASCENDING);
		size += spw_key_put_int(value + size, (*seen)++, SPW_ASCENDING);
		memcpy(value + size, record.value.data, record.value.size);
		spw_emit_commit(call, record.key.size, size + record.value.size);
	}
	return SPW_OK;
}

static int keep_last(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		     struct spw_slice value)
{
	return spw_accumulator_set(call, total, value);
}

static int key_by_place(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		if (records[i].value.size > 0)
			result = spw_emit(call, records[i].value, records[i].key);
	}
	return result;
}

static int plan_dedup(struct invocation *invocation)
{
	struct spw_closure counting = { .state_size = sizeof(int64_t), .whole_partitions = true };
	spw_dataset *records = read_exact_lines(invocation, given.nul_terminated);

	records = spw_map_batches(records, note_places, &counting);
	if (given.against) {
		struct invocation other = *invocation;
		spw_dataset *unwanted;

		other.operands = &given.against;
		other.operand_count = 1;
		unwanted = read_exact_lines(&other, given.nul_terminated);
		records = given.keep_last ? spw_union(records, unwanted) : spw_union(unwanted, records);
	}
	records = spw_reduce_by_key(records, given.keep_last ? keep_last : spw_keep_first, NULL);
	records = spw_sort_by_key(spw_map_batches(records, key_by_place, NULL), NULL);
	return save_output(invocation, records, SPW_VALUE_ONLY);
}

const struct command dedup_command = {
	.name = "dedup",
	.operands = "[INPUT...]",
	.summary = "Drop repeated lines, and keep the others in input order",
	.details = "Writes what awk '!seen[$0]++' writes, for input of any size.",
	.options = options,
	.plan = plan_dedup,
};
