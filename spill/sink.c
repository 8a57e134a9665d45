#include "spill/sink.h"

void *spw_sink_new_last(struct spw_env *env, const struct spw_sink_ops *ops, size_t size)
{
	struct spw_sink *sink = spw_new(env, size);

	if (sink != NULL)
		*sink = (struct spw_sink){ .ops = ops, .env = env };
	return sink;
}

void *spw_sink_new(struct spw_sink *next, const struct spw_sink_ops *ops, size_t size)
{
	struct spw_sink *sink = next != NULL ? spw_sink_new_last(next->env, ops, size) : NULL;

	if (sink == NULL) {
		spw_sink_free(next);
		return NULL;
	}
	sink->next = next;
	return sink;
}

struct spw_sink *spw_sink_ready(struct spw_sink *sink, int rc)
{
	if (rc >= 0)
		return sink;
	spw_sink_free(sink);
	return NULL;
}

int spw_sink_flush(struct spw_sink *sink)
{
	for (; sink != NULL; sink = sink->next) {
		int rc = sink->ops->flush != NULL ? sink->ops->flush(sink) : SPW_OK;

		if (rc < 0)
			return rc;
	}
	return SPW_OK;
}

void spw_sink_free(struct spw_sink *sink)
{
	while (sink != NULL) {
		struct spw_sink *next = sink->next;

		if (sink->ops->release != NULL)
			sink->ops->release(sink);
		spw_delete(sink->env, sink);
		sink = next;
	}
}
