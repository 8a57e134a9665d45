/* engine/report/facts.h - a job as one JSON object of bounded size. See docs/monitoring.md. */
#ifndef SPW_ENGINE_REPORT_FACTS_H
#define SPW_ENGINE_REPORT_FACTS_H

#include <jansson.h>
#include <spillway/dataset.h>

/* NULL when out of memory. Its strings are UTF-8 without control characters. */
json_t *spw_facts_gather(const spw_job *job);

/* One entry of its list of stages. */
json_t *spw_facts_of_stage(const spw_dataset *dataset);

#endif
