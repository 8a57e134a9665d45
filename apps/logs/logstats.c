/* apps/logs/logstats.c - requests and bytes in a web server's log, by one field. */
#include "apps/cli/command.h"
#include "apps/common/bytes.h"
#include "apps/logs/entry.h"

#include <inttypes.h>
#include <stdio.h>

enum field { BY_URL, BY_HOST, BY_STATUS, BY_HOUR };

/* Two numbers and a tab. */
enum { FIGURES_BOUND = 48 };

struct traffic {
	int64_t requests;
	int64_t bytes;
};

static enum field by;

static const char *parse_field(spw_job *job, void *target, const char *value)
{
	static const char *const names[] = {
		[BY_URL] = "url", [BY_HOST] = "host", [BY_STATUS] = "status", [BY_HOUR] = "hour"
	};

	for (size_t field = 0; field < sizeof(names) / sizeof(names[0]); field++) {
		if (strcmp(value, names[field]) == 0) {
			*(enum field *)target = (enum field)field;
			return NULL;
		}
	}
	return "expected url, host, status or hour";
}

static const struct command_option options[] = {
	{ "by", 0, "FIELD", "url, host, status or hour (url)", parse_field, &by },
	{ "skip-bad", 0, "N", "pass over N malformed lines (0)", parse_setting, "skip-bad" },
	{ 0 },
};

static struct spw_slice field_of(const struct log_entry *entry, enum field field)
{
	switch (field) {
	case BY_URL:
		return entry->url;
	case BY_HOST:
		return entry->host;
	case BY_STATUS:
		return entry->status;
	default:
		return spw_bytes(entry->hour, sizeof(entry->hour));
	}
}

/* Writes a tab as servers do, so that it cannot break a row. */
static size_t put_escaped(char *out, struct spw_slice text)
{
	const char *bytes = text.data;
	size_t size = 0;

	for (size_t i = 0; i < text.size; i++) {
		char byte = bytes[i];

		if (byte == '\t') {
			out[size++] = '\\';
			byte = 't';
		}
		out[size++] = byte;
	}
	return size;
}

static int emit_traffic(spw_call *call, struct spw_slice value, int64_t bytes)
{
	struct traffic traffic = { 1, bytes };
	void *room;
	size_t size;
	int result = spw_emit_reserve(call, 2 * value.size + sizeof(traffic), &room);

	if (result < 0)
		return result;
	size = put_escaped(room, value);
	memcpy((char *)room + size, &traffic, sizeof(traffic));
	spw_emit_commit(call, size, sizeof(traffic));
	return SPW_OK;
}

static int read_requests(spw_call *call, const struct spw_record *lines, size_t count)
{
	const enum field *field = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct log_entry entry;
		const char *problem;

		if (is_blank_line(lines[i].key))
			continue;
		problem = log_entry_parse(lines[i].key, &entry);
		result = problem ? spw_reject(call, lines[i].key.data, "%s", problem)
				 : emit_traffic(call, field_of(&entry, *field), entry.bytes);
	}
	return result;
}

static int add_traffic(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		       struct spw_slice value)
{
	struct traffic *sum = total->data;
	struct traffic more;

	memcpy(&more, value.data, sizeof(more));
	sum->requests += more.requests;
	if (__builtin_add_overflow(sum->bytes, more.bytes, &sum->bytes))
		return spw_fail(call, "a sum of bytes does not fit in 64 bits; check the sizes");
	return SPW_OK;
}

/* The key becomes the requests, descending, and then the value; the figures become text. */
static int key_by_requests(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct traffic traffic;
	void *room;
	size_t size;
	int figures_size;
	int result = spw_emit_reserve(call, SPW_KEY_NUMBER_BOUND + key.size + FIGURES_BOUND, &room);

	if (result < 0)
		return result;
	memcpy(&traffic, value.data, sizeof(traffic));
	size = spw_key_put_int(room, traffic.requests, SPW_DESCENDING);
	memcpy((char *)room + size, key.data, key.size);
	size += key.size;
	figures_size = snprintf((char *)room + size, FIGURES_BOUND, "%" PRId64 "\t%" PRId64,
				traffic.requests, traffic.bytes);
	spw_emit_commit(call, size, (size_t)figures_size);
	return SPW_OK;
}

static int drop_requests(spw_call *call, struct spw_record *record)
{
	return spw_key_skip(&record->key) ? SPW_OK : spw_fail(call, "a value has lost its count");
}

static int plan_logstats(struct invocation *invocation)
{
	struct spw_closure reading = { .config = &by, .config_size = sizeof(by) };
	spw_dataset *traffic = read_inputs(invocation, SPW_LINES);

	traffic = spw_map_batches(traffic, read_requests, &reading);
	traffic = spw_reduce_by_key(traffic, add_traffic, NULL);
	traffic = spw_sort_by_key(spw_flat_map(traffic, key_by_requests, NULL), NULL);
	return save_output(invocation, spw_map(traffic, drop_requests, NULL), SPW_VALUE_TEXT);
}

const struct command logstats_command = {
	.name = "logstats",
	.operands = "[INPUT...]",
	.summary = "Sum the requests and bytes in a web server's logs",
	.details =
		"Reads Common or Combined Log Format, as Apache and nginx write it. Writes each\n"
		"value of the field with its requests and bytes, the most requested first.",
	.options = options,
	.plan = plan_logstats,
};
