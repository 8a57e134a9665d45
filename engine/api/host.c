/* engine/api/host.c - what an interpreter needs in order to run its functions in tasks. */
#include "engine/checkpoint/counters.h"
#include "engine/schedule/driver.h"
#include "engine/task/call.h"

void spw_job_on_fork(spw_job *job, spw_fork_fn *hook, void *argument)
{
	job->on_fork = hook;
	job->fork_argument = argument;
}

void spw_job_on_message(spw_job *job, spw_notice_fn *receive, void *argument)
{
	job->on_message = receive;
	job->message_argument = argument;
}

int spw_job_open(spw_job *job, const char *name, const char **directory)
{
	/* A work directory is named after the first dataset that needs it. */
	struct spw_record title = { spw_string(name), spw_string("") };
	spw_dataset *namesake = spw_from_records(job, &title, 1);
	int rc = namesake != NULL ? spw_prepare(namesake, NULL, true) : (int)job->env.error.code;

	spw_release(namesake);
	*directory = rc == SPW_OK ? job->workdir.path : NULL;
	return rc;
}

/* As with spw_allocate(), a refusal does not stick to the call. */
int spw_reserve(spw_call *call, size_t size)
{
	int rc = spw_budget_charge(call->sink.env, size);

	if (rc == SPW_OK)
		call->reserved += size;
	return rc == SPW_EMEMORY ? rc : spw_call_note(call, rc);
}

int spw_forbid_reuse(spw_call *call)
{
	return spw_counter_add(call, SPW_UNREUSABLE, 1);
}

int spw_send(spw_call *call, const char *message)
{
	static const char mark = SPW_MESSAGE_MARK;
	struct spw_buffer *notes = &call->task->notes;
	int rc = spw_buffer_append(call->sink.env, notes, &mark, 1);

	if (rc == SPW_OK)
		rc = spw_buffer_append(call->sink.env, notes, message, strlen(message) + 1);
	return spw_call_note(call, rc);
}
