#include "engine/schedule/messages.h"

#include "engine/plan/keys.h"

#define MOST_HELD (256 * SPW_KIB)

static void deliver(const spw_job *job, struct spw_slice messages)
{
	struct spw_listener listener = job->callbacks.messages;
	const char *message;

	while (listener.receive != NULL && (message = spw_take_string(&messages)) != NULL)
		listener.receive(listener.argument, message);
}

int spw_messages_hold(spw_dataset *dataset, struct spw_slice messages)
{
	struct spw_stage *stage = dataset->stage;

	/* A repair repeats tasks whose messages were delivered the first time. */
	if (messages.size == 0 || stage->header.history.damaged)
		return SPW_OK;
	if (stage->messages.size + messages.size <= MOST_HELD)
		return spw_buffer_append(&dataset->job->env, &stage->messages, messages.data,
					 messages.size);
	spw_messages_deliver(dataset);
	deliver(dataset->job, messages);
	return SPW_OK;
}

void spw_messages_drop(spw_dataset *dataset)
{
	spw_buffer_release(&dataset->job->env, &dataset->stage->messages);
}

void spw_messages_deliver(spw_dataset *dataset)
{
	deliver(dataset->job, spw_buffer_slice(&dataset->stage->messages));
	spw_messages_drop(dataset);
}

void spw_messages_deliver_all(spw_job *job)
{
	for (spw_dataset *dataset = job->graph.oldest; dataset != NULL; dataset = dataset->newer) {
		if (dataset->stage != NULL)
			spw_messages_deliver(dataset);
	}
}
