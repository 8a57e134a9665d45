#include "engine/schedule/writers.h"

#include "engine/executor/executor.h"
#include "engine/graph/job.h"

/* With only one, the disk would rest while it reads a body. */
#define LEAST_WRITERS 2
#define WORKERS_PER_FURTHER_WRITER 16

#define MEMORY_FRACTION 32 /* for all of them, at most */
#define BUFFER_FRACTION 128
#define GREATEST_BUFFER (2 * SPW_MIB)
#define OVERHEAD SPW_MIB /* of a process, which no budget sees */

/* A plan that holds over half of the memory leaves less for writers too. */
static struct spw_writers affordable_writers(const spw_job *job)
{
	size_t memory = spw_min(job->settings.memory, 2 * spw_budget_available(&job->env));
	size_t buffer_size = spw_min(memory / BUFFER_FRACTION, GREATEST_BUFFER);
	unsigned wanted = LEAST_WRITERS + job->settings.workers / WORKERS_PER_FURTHER_WRITER;

	return (struct spw_writers){
		.count = spw_min(wanted, memory / MEMORY_FRACTION / (buffer_size + OVERHEAD)),
		.buffer_size = spw_round_down(buffer_size, SPW_STRETCH_ALIGNMENT),
	};
}

int spw_writers_choose(struct spw_planner *planner, size_t *charged)
{
	spw_dataset *dataset = planner->dataset;
	spw_job *job = dataset->job;
	struct spw_writers writers = affordable_writers(job);
	size_t memory = writers.count * (writers.buffer_size + OVERHEAD);
	int rc;

	if (dataset->kind != SPW_DATASET_SAVE || !job->backend->forks_writers ||
	    writers.count < LEAST_WRITERS)
		return SPW_OK;
	rc = spw_output_share(dataset->save.output, &writers.files);
	if (rc == SPW_OK)
		rc = spw_budget_charge(&job->env, memory);
	if (rc != SPW_OK)
		return rc < 0 ? rc : SPW_OK;
	planner->plan.writers = writers;
	*charged += memory;
	return SPW_OK;
}
