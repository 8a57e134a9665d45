#include "apps/cli/stats.h"

#include "apps/cli/console.h"
#include "apps/cli/json_text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATS_START "{\n  \"tasks_run\""

typedef int figure_source(const spw_job *job, size_t index, struct spw_figure *figure);

static bool add_figure(json_t *object, struct spw_figure figure)
{
	json_t *name = text_as_json(figure.name);
	int result =
		json_object_set_new(object, json_string_value(name), json_integer(figure.value));

	json_decref(name);
	return result == 0;
}

static json_t *collect_figures(const spw_job *job, figure_source *figure_at)
{
	json_t *object = json_object();
	struct spw_figure figure;

	for (size_t i = 0; figure_at(job, i, &figure) == SPW_OK; i++) {
		if (!add_figure(object, figure)) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

static bool holds_stats(const char *path)
{
	char start[sizeof(STATS_START)] = "";
	FILE *file = fopen(path, "re");
	bool read = file && fread(start, sizeof(start) - 1, 1, file) == 1;

	if (file)
		(void)fclose(file);
	return read && strcmp(start, STATS_START) == 0;
}

/* In `--stats input.txt` the user forgot a value, and must not lose the input for it. */
bool stats_check_path(const char *path)
{
	struct stat file;

	if (strstr(path, "://")) {
		console_say("--stats needs a local file, and not a URL");
		return false;
	}
	if (strncmp(path, "/dev/std", strlen("/dev/std")) == 0 || stat(path, &file) != 0 ||
	    !S_ISREG(file.st_mode) || file.st_size == 0 || holds_stats(path))
		return true;
	console_say("--stats would replace %s, which holds something else; name another file",
		    path);
	return false;
}

/* Opening /dev/stdout anew would truncate the results that were redirected there. */
static FILE *open_for_writing(const char *path)
{
	if (strcmp(path, "/dev/stdout") == 0)
		return fdopen(dup(STDOUT_FILENO), "w");
	if (strcmp(path, "/dev/stderr") == 0)
		return fdopen(dup(STDERR_FILENO), "w");
	return fopen(path, "we");
}

static bool write_json(const json_t *json, const char *path)
{
	FILE *file = open_for_writing(path);
	bool written;

	if (!file)
		return false;
	written = json_dumpf(json, file, JSON_INDENT(2)) == 0 && putc('\n', file) != EOF;
	return fclose(file) == 0 && written;
}

bool stats_write(const spw_job *job, const char *path)
{
	json_t *stats = collect_figures(job, spw_job_stat_at);
	bool written = false;

	if (json_object_set_new(stats, "counters", collect_figures(job, spw_job_counter_at)) < 0)
		console_say("writing %s: out of memory", path);
	else if (!write_json(stats, path))
		console_say("writing %s: %s; the job's output is complete", path, strerror(errno));
	else
		written = true;
	json_decref(stats);
	return written;
}
