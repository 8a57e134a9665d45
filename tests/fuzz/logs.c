/* tests/fuzz/logs.c - lines of a web server's log. */
#include "apps/logs/entry.h"
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <stdio.h>

#define LINE_BOUND 128 /* less the host and the URL */

static struct spw_slice write_entry(const struct log_entry *entry)
{
	static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
	const char *hour = entry->hour;
	size_t month = (size_t)(10 * (hour[5] - '0') + hour[6] - '0');
	char *line = scratch(entry->host.size + entry->url.size + LINE_BOUND);
	char *to = mempcpy(line, entry->host.data, entry->host.size);

	require(month >= 1 && month <= 12);
	to += sprintf(to, " - - [%.2s/%.3s/%.4s:%.2s:00:00 +0000] \"GET ", hour + 8,
		      months + 3 * (month - 1), hour, hour + 11);
	to = mempcpy(to, entry->url.data, entry->url.size);
	to += sprintf(to, " HTTP/1.1\" %.*s %" PRId64, (int)entry->status.size,
		      (const char *)entry->status.data, entry->bytes);
	return exact_copy(spw_bytes(line, (size_t)(to - line)));
}

/* An entry's fields come from its line, and it survives being written out and read again. */
static void fuzz_logs(struct spw_env *env, struct spw_slice input)
{
	struct spw_slice line = exact_copy(take_line(&input));
	struct log_entry entry;
	struct log_entry again;

	if (log_entry_parse(line, &entry) != NULL)
		return;
	require(entry.host.size > 0 && lies_within(entry.host, line));
	require((entry.status.size == 3 || entry.status.size == 1) &&
		lies_within(entry.status, line));
	require(entry.url.size > 0 && entry.bytes >= 0);
	require(lies_within(entry.url, line) || same_bytes(entry.url, spw_string("-")));
	/* In another line, a bare quote may end the request, and a host may read as a list. */
	if (holds_byte(entry.url, '"') || holds_byte(entry.host, '"') ||
	    holds_byte(entry.host, ','))
		return;
	require(log_entry_parse(write_entry(&entry), &again) == NULL);
	require(same_bytes(again.host, entry.host) && same_bytes(again.url, entry.url));
	require(same_bytes(again.status, entry.status) && again.bytes == entry.bytes);
	require(memcmp(again.hour, entry.hour, sizeof(entry.hour)) == 0);
}

const struct target logs_target = {
	"logs",
	fuzz_logs,
	{ SEED("10.0.0.1 - ann [03/Feb/2021:04:05:06 -0700] \"GET /a?b=c HTTP/1.0\" 200 512"),
	  SEED("::1 - [x] [31/Dec/1999:23:59:59 +0100] \"GET /\\\"q\\\\\" 404 - \"-\" \"agent\"") },
};
