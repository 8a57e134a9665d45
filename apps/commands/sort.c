/*
 * apps/commands/sort.c - what `LC_ALL=C sort` writes.
 *
 * The engine knows one order, that of bytes. Any other is an encoding of the line
 * before the shuffle, undone after it.
 */
#include "apps/cli/command.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	EXIT_TROUBLE = 2,
	LEAST_MEMORY_KIB = 32 * 1024,
	COUNT_WIDTH = 7,  /* as in `uniq -c` */
	COUNT_BOUND = 21, /* twenty digits and a space */
};

/* The options that decide what is written. */
struct sort_mode {
	bool reverse;
	bool unique;
	bool count;
};

static struct sort_mode given;
static bool nul_terminated;

/* GNU's sizes are in KiB unless a letter says otherwise, and too small a size is raised. */
static const char *parse_buffer_size(spw_job *job, void *target, const char *value)
{
	static const char units[] = "BKMGTPE";
	char *suffix;
	uint64_t amount = strtoull(value, &suffix, 10);
	const char *unit = strchr(units, *suffix ? toupper((unsigned char)*suffix) : 'K');
	char setting[32];
	uint64_t kib;
	int shift;

	if (strcmp(suffix, "%") == 0)
		return parse_setting(job, target, value);
	if (!isdigit((unsigned char)*value) || !unit || strlen(suffix) > 1)
		return "expected a size such as 512M, 2G or 50%";
	shift = 10 * (int)(unit - units);
	if (amount > (uint64_t)INT64_MAX >> shift)
		return "the size is too large";
	kib = (amount << shift) / 1024;
	if (kib < LEAST_MEMORY_KIB)
		kib = LEAST_MEMORY_KIB;
	snprintf(setting, sizeof(setting), "%" PRIu64 "K", kib);
	return parse_setting(job, target, setting);
}

static const struct command_option options[] = {
	{ "reverse", 'r', NULL, "sort in descending order", parse_switch, &given.reverse },
	{ "unique", 'u', NULL, "write equal lines once", parse_switch, &given.unique },
	{ "zero-terminated", 'z', NULL, "lines end with NUL", parse_switch, &nul_terminated },
	{ "count", 0, NULL, "as if piped to 'uniq -c'", parse_switch, &given.count },
	{ "buffer-size", 'S', "SIZE", "--memory, in GNU sort's notation", parse_buffer_size,
	  "memory" },
	{ "temporary-directory", 'T', "DIR", "the same as --work-dir", parse_setting, "work-dir" },
	{ 0 },
};

static int encode_descending(spw_call *call, const struct spw_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct spw_slice line = records[i].key;
		void *room;
		int result = spw_emit_reserve(call, SPW_KEY_STRING_BOUND(line.size), &room);

		if (result < 0)
			return result;
		spw_emit_commit(call, spw_key_put_string(room, line, SPW_DESCENDING), 0);
	}
	return SPW_OK;
}

/* printf("%7d ") would cost more than sorting the line did. */
static size_t put_count(char *out, uint64_t count)
{
	size_t width = COUNT_WIDTH;

	for (uint64_t excess = count / 10000000; excess > 0; excess /= 10)
		width++;
	memset(out, ' ', COUNT_BOUND);
	for (size_t place = width; count > 0; count /= 10)
		out[--place] = (char)('0' + count % 10);
	return width + 1;
}

/* Turns sorted records into the lines to write. */
static int format_lines(spw_call *call, const struct spw_record *records, size_t count)
{
	const struct sort_mode *mode = spw_config(call);

	for (size_t i = 0; i < count; i++) {
		struct spw_slice key = records[i].key;
		size_t line_size = key.size;
		size_t start = 0;
		void *room;
		int result = spw_emit_reserve(call, COUNT_BOUND + key.size, &room);

		if (result < 0)
			return result;
		if (mode->count) {
			int64_t copies = mode->unique ? 1 : spw_value_int(records[i].value);

			start = put_count(room, (uint64_t)copies);
		}
		if (!mode->reverse)
			memcpy((char *)room + start, key.data, key.size);
		else if (!spw_key_get_string(&key, (char *)room + start, &line_size))
			return spw_fail(call, "a sorted line has lost its encoding");
		spw_emit_commit(call, start + line_size, 0);
	}
	return SPW_OK;
}

static int plan_sort(struct invocation *invocation)
{
	struct spw_shuffle_options shuffle = { .combine = given.unique ? spw_keep_first : NULL };
	struct spw_closure mode = { .config = &given, .config_size = sizeof(given) };
	spw_dataset *lines =
		read_inputs(invocation, nul_terminated ? SPW_NUL_LINES : SPW_RAW_LINES);

	if (given.reverse)
		lines = spw_map_batches(lines, encode_descending, NULL);
	lines = given.count ? spw_count_by_key(lines, NULL) : spw_sort_by_key(lines, &shuffle);
	if (given.reverse || given.count)
		lines = spw_map_batches(lines, format_lines, &mode);
	invocation->save.nul_terminated = nul_terminated;
	return save_output(invocation, lines, SPW_VALUE_OMITTED);
}

const struct command sort_command = {
	.name = "sort",
	.operands = "[INPUT...]",
	.summary = "Sort lines in byte order, as 'LC_ALL=C sort' does",
	.options = options,
	.failure_status = EXIT_TROUBLE,
	.plan = plan_sort,
};
