/* apps/jobs/facts.h - what a job has published about itself, for a terminal. */
#ifndef SPILLWAY_JOBS_FACTS_H
#define SPILLWAY_JOBS_FACTS_H

#include <jansson.h>
#include <spillway.h>

/*
 * Always has a "state", which is "interrupted" where a job died while it ran. Facts that are
 * missing or damaged leave only that. NULL when out of memory.
 */
json_t *facts_load(const struct spw_status *status);

void facts_print(const json_t *facts);

#endif
