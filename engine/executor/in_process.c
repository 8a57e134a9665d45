#include "engine/executor/in_process.h"

#include "engine/graph/job.h"
#include "engine/task/execute.h"

#include <assert.h>

struct in_process {
	struct spw_executor executor;
	struct spw_env *env;
	struct spw_workplace workplace;
	struct spw_buffer answer; /* a result and its sections */
	bool has_answer;
};

static int submit(struct spw_executor *executor, unsigned worker,
		  const struct spw_assignment *assignment)
{
	struct in_process *self = (struct in_process *)executor;
	struct spw_task task;
	int rc;

	assert(worker == 0 && !self->has_answer);
	spw_task_run(&task, &self->workplace, assignment);
	rc = spw_buffer_assign(self->env, &self->answer,
			       spw_bytes(&task.result, sizeof(task.result)));
	for (size_t i = 0; i < SPW_RESULT_SECTIONS && rc == SPW_OK; i++)
		rc = spw_buffer_append(self->env, &self->answer, task.sections[i].data,
				       task.sections[i].size);
	spw_task_release(&task);
	self->has_answer = rc == SPW_OK;
	return rc;
}

static int next(struct spw_executor *executor, bool wait, struct spw_outcome *outcome)
{
	struct in_process *self = (struct in_process *)executor;

	if (self->has_answer) {
		outcome->kind = SPW_OUTCOME_RESULT;
		outcome->result = SPW_ITEMS(self->answer, struct spw_task_result);
	}
	self->has_answer = false;
	return SPW_OK;
}

static void free_executor(struct spw_executor *executor)
{
	struct in_process *self = (struct in_process *)executor;

	spw_env_release(&self->workplace.env);
	spw_buffer_release(self->env, &self->answer);
	spw_delete(self->env, self);
}

int spw_in_process_open(spw_job *job, const struct spw_plan *plan, struct spw_executor **executor)
{
	static const struct spw_executor_ops ops = { submit, next, free_executor };
	struct spw_env *env = &job->env;
	struct in_process *self = spw_new(env, sizeof(*self));

	*executor = (struct spw_executor *)self;
	if (self == NULL)
		return SPW_EMEMORY;
	self->executor.ops = &ops;
	self->env = env;
	spw_workplace_init(&self->workplace, plan, env);
	return SPW_OK;
}

static int open_executor(struct spw_backend *backend, const struct spw_plan *plan,
			 struct spw_executor **executor)
{
	return spw_in_process_open(backend->job, plan, executor);
}

static void free_backend(struct spw_backend *backend)
{
	spw_delete(&backend->job->env, backend);
}

struct spw_backend *spw_in_process_backend_new(spw_job *job)
{
	static const struct spw_backend_ops ops = { .open = open_executor, .free = free_backend };
	struct spw_backend *backend = spw_new(&job->env, sizeof(*backend));

	if (backend != NULL)
		*backend = (struct spw_backend){ .ops = &ops, .job = job };
	return backend;
}
