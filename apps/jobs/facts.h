/* apps/jobs/facts.h - what a job has published about itself, for a terminal. */
#ifndef SPILLWAY_JOBS_FACTS_H
#define SPILLWAY_JOBS_FACTS_H

#include <jansson.h>
#include <spillway.h>

/*
 * Returns an object that always has a "state": "interrupted" if the job died while it ran. If the
 * facts are missing or damaged, it has nothing else. Returns NULL when out of memory.
 */
json_t *facts_load(const struct spw_status *status);

void facts_print(const json_t *facts);

#endif
