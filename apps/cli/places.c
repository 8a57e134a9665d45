#include "apps/cli/places.h"

#include "apps/cli/console.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char *work_dir;

static const char *parse_work_dir(spw_job *job, void *target, const char *value)
{
	work_dir = value;
	return parse_setting(job, target, value);
}

const struct command_option place_options[] = {
	{ "work-dir", 0, "DIR", "what the job was given as --work-dir", parse_work_dir,
	  "work-dir" },
	{ 0 },
};

static bool is_current_directory(const char *path)
{
	struct stat here;
	struct stat there;

	return stat(".", &here) == 0 && stat(path, &there) == 0 && here.st_dev == there.st_dev &&
	       here.st_ino == there.st_ino;
}

/* Fails unless all the paths together hold a job. */
static bool visit_all(spw_job *job, const char *const *paths, size_t count, place_visitor *visit)
{
	bool failed = false;
	bool found = false;

	for (size_t i = 0; i < count; i++) {
		int jobs = visit(job, paths[i]);

		if (jobs < 0)
			console_say("%s", spw_job_error(job));
		failed |= jobs < 0;
		found |= jobs > 0;
	}
	if (!found && !failed)
		console_say("no job at %s%s%s; name its output or its work directory", paths[0],
			    count > 1 ? " or " : "", count > 1 ? paths[1] : "");
	return found && !failed;
}

static bool visit_defaults(spw_job *job, place_visitor *visit)
{
	const char *temporary = getenv("TMPDIR");
	const char *paths[] = { ".", temporary && *temporary ? temporary : "/var/tmp" };

	if (work_dir)
		return visit_all(job, &work_dir, 1, visit);
	return visit_all(job, paths, is_current_directory(paths[1]) ? 1 : 2, visit);
}

int visit_places(const struct invocation *invocation, place_visitor *visit)
{
	bool succeeded = true;

	if (invocation->operand_count == 0)
		succeeded = visit_defaults(invocation->job, visit);
	for (size_t i = 0; i < invocation->operand_count; i++)
		succeeded &= visit_all(invocation->job, &invocation->operands[i], 1, visit);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
