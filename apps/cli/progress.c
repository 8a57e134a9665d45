#include "apps/cli/progress.h"

#include "apps/cli/console.h"

#include <time.h>
#include <unistd.h>

#define FULL_BAR "########################"
#define BAR_WIDTH ((int)sizeof(FULL_BAR) - 1)
#define LONG_JOB_SECONDS 1.0
#define SECONDS_BETWEEN_LOG_LINES 2.0

struct phrase describe_size(double bytes)
{
	const char *unit = "KMGTP";
	double amount = bytes / 1024;
	struct phrase phrase;

	for (; amount >= 1024 && unit[1]; unit++)
		amount /= 1024;
	snprintf(phrase.text, sizeof(phrase.text), "%.1f %ciB", amount, *unit);
	return phrase;
}

struct phrase describe_duration(double seconds)
{
	int whole = seconds < INT32_MAX ? (int)seconds : INT32_MAX;
	int minutes = whole / 60;
	struct phrase phrase;

	if (minutes >= 60)
		snprintf(phrase.text, sizeof(phrase.text), "%dh%02dm", minutes / 60, minutes % 60);
	else if (minutes > 0)
		snprintf(phrase.text, sizeof(phrase.text), "%dm%02ds", minutes, whole % 60);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%ds", whole);
	return phrase;
}

struct phrase describe_position(const struct spw_progress *progress)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "stage %u/%u, %s %d%%", progress->stage,
		 progress->stages, progress->activity, (int)(100 * progress->fraction));
	return phrase;
}

struct phrase describe_pace(const struct spw_progress *progress)
{
	struct phrase phrase = { "" };
	int size = 0;

	if (progress->bytes_per_second > 0)
		size = sprintf(phrase.text, ", %.32s/s",
			       describe_size(progress->bytes_per_second).text);
	if (progress->seconds_left >= 0)
		sprintf(phrase.text + size, ", %.32s left",
			describe_duration(progress->seconds_left).text);
	return phrase;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void draw_bar(void *argument, const struct spw_progress *progress)
{
	const double *due = argument;
	char line[3 * sizeof(struct phrase)];

	if (now() < *due)
		return;
	snprintf(line, sizeof(line), "[%-*.*s] %s%s", BAR_WIDTH,
		 (int)(BAR_WIDTH * progress->fraction), FULL_BAR, describe_position(progress).text,
		 describe_pace(progress).text);
	console_draw(line);
}

static void log_line(void *argument, const struct spw_progress *progress)
{
	double *due = argument;

	if (now() < *due)
		return;
	*due = now() + SECONDS_BETWEEN_LOG_LINES;
	console_say("%s%s", describe_position(progress).text, describe_pace(progress).text);
}

void progress_show(spw_job *job, bool always)
{
	static double due;

	due = always ? 0 : now() + LONG_JOB_SECONDS;
	if (isatty(STDERR_FILENO))
		spw_job_on_progress(job, draw_bar, &due);
	else if (always)
		spw_job_on_progress(job, log_line, &due);
}
