#include "apps/jobs/places.h"

#include "apps/cli/console.h"

#include <stdlib.h>

static bool visit_place(spw_job *job, const char *path, place_visitor *visit)
{
	int found = visit(job, path);

	if (found < 0)
		console_say("%s", spw_job_error(job));
	else if (found == 0)
		console_say("no job at %s; name its output or its work directory",
			    path ? path : "the current or the temporary directory");
	return found > 0;
}

int visit_places(const struct invocation *invocation, place_visitor *visit)
{
	bool succeeded = invocation->operand_count > 0 || visit_place(invocation->job, NULL, visit);

	for (size_t i = 0; i < invocation->operand_count; i++)
		succeeded &= visit_place(invocation->job, invocation->operands[i], visit);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
