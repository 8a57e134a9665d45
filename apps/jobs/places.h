/* apps/jobs/places.h - where `status` and `clean` look for jobs. */
#ifndef SPILLWAY_JOBS_PLACES_H
#define SPILLWAY_JOBS_PLACES_H

#include "apps/cli/command.h"

/* A row for a command's table of options. */
/* clang-format off */
#define PLACE_OPTION \
	{ "work-dir", 0, "DIR", "what the job was given as --work-dir", parse_setting, "work-dir" }
/* clang-format on */

/* Returns how many jobs it found at `path` (NULL for the default places), or a failure. */
typedef int place_visitor(spw_job *job, const char *path);

/*
 * Visits the operands or, without any, the places where jobs work by default.
 * Returns the exit status: finding no job is a failure.
 */
int visit_places(const struct invocation *invocation, place_visitor *visit);

#endif
