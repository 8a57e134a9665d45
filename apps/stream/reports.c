#include "apps/stream/reports.h"

#include "apps/cli/console.h"
#include "apps/stream/task.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { COUNTER_REPORT_SIZE = 512 };

static bool take_prefix(struct spw_slice *text, const char *prefix)
{
	size_t size = strlen(prefix);

	if (text->size < size || memcmp(text->data, prefix, size) != 0)
		return false;
	*text = spw_bytes((const char *)text->data + size, text->size - size);
	return true;
}

/*
 * Turns "GROUP,NAME,AMOUNT" into the string "GROUP.NAME". None of spillway's own counters has a dot
 * in its name, so a program cannot add to one.
 */
static bool parse_counter(char *text, int64_t *amount)
{
	char *first = strchr(text, ',');
	char *second = first ? strchr(first + 1, ',') : NULL;
	char *end;

	if (!second)
		return false;
	*first = '.';
	*second = '\0';
	errno = 0;
	*amount = strtoll(second + 1, &end, 10);
	return errno == 0 && end > second + 1 && end[strspn(end, " \t")] == '\0';
}

static void tell(spw_call *call, const char *label, struct spw_slice text)
{
	const struct task *task = spw_state(call);

	if (!streaming.flags.quiet)
		console_say("%s %" PRIu32 ": %s%.*s", task->maps ? "map" : "reduce",
			    spw_partition(call), label, (int)text.size, (const char *)text.data);
}

static int take_report(spw_call *call, struct spw_slice report)
{
	struct task *task = spw_state(call);
	struct spw_slice rest = report;
	char counter[COUNTER_REPORT_SIZE];
	int64_t amount;

	if (take_prefix(&rest, "status:")) {
		/* Programs set their status very often, so at most one a second is shown. */
		if (time(NULL) != task->status_shown)
			tell(call, "", rest);
		task->status_shown = time(NULL);
		return SPW_OK;
	}
	if (take_prefix(&rest, "counter:") && rest.size < sizeof(counter)) {
		*put_bytes(counter, rest) = '\0';
		if (parse_counter(counter, &amount))
			return task->muted ? SPW_OK : spw_counter_add(call, counter, amount);
	}
	tell(call, "ignored a malformed report: ", report);
	return SPW_OK;
}

int take_error_line(spw_call *call, struct spw_slice text)
{
	struct lines lines = lines_of(text);
	struct spw_slice line;
	int verdict = SPW_DONE;

	while (lines_next(&lines, &line)) {
		if (take_prefix(&line, streaming.reporter_prefix)) {
			int result = take_report(call, line);

			if (result < 0)
				return result;
			continue;
		}
		verdict = SPW_OK;
		if (!streaming.flags.quiet)
			fprintf(stderr, "%.*s\n", (int)line.size, (const char *)line.data);
	}
	return verdict;
}
