#include "engine/task/iterator.h"

#include "engine/task/call.h"
#include "engine/task/run_readers.h"

#include <assert.h>

struct spw_iterator {
	struct spw_iterator_owner owner;
	struct spw_env *env;
	spw_iterator *next;
	spw_iterator **link; /* what points to it in its owner's list */

	struct spw_stored stored;
	struct spw_buffer
		segments;  /* those of `stored`: a copy, as a repair replaces the stage's */
	uint64_t position; /* past the batch */
	bool torn;         /* what it has returned is from another version of the run */
	struct spw_reader *reader;
	struct spw_record *records;
	size_t count, taken;
};

struct spw_stored spw_side_partition(const struct spw_side *side, uint32_t partition)
{
	const uint64_t *bounds = side->bounds.data;
	uint32_t count = spw_side_partitions(side);

	if (partition == SPW_ALL_PARTITIONS)
		return (struct spw_stored){ .run = side->run, .end = bounds[count] };
	assert(partition < count);
	return (struct spw_stored){ .run = side->run,
				    .start = bounds[partition],
				    .end = bounds[partition + 1] };
}

static int adopt(spw_iterator *iterator, const struct spw_stored *stored)
{
	struct spw_run run = stored->run;
	int rc = spw_buffer_assign(iterator->env, &iterator->segments,
				   spw_bytes(run.segments, run.count * sizeof(*run.segments)));

	if (rc < 0)
		return rc;
	iterator->stored = *stored;
	iterator->stored.run.segments = SPW_ITEMS(iterator->segments, struct spw_segment);
	return SPW_OK;
}

int spw_iterator_open(spw_iterator **result, const struct spw_iterator_owner *owner,
		      const struct spw_stored *stored)
{
	spw_iterator **list = owner->list;
	spw_iterator *iterator = spw_new(owner->env, sizeof(*iterator));
	int rc;

	*result = NULL;
	if (iterator == NULL)
		return (int)owner->env->error.code;
	*iterator = (spw_iterator){ .owner = *owner, .env = owner->env, .position = stored->start };
	iterator->next = *list;
	iterator->link = list;
	if (*list != NULL)
		(*list)->link = &iterator->next;
	*list = iterator;
	rc = adopt(iterator, stored);
	if (rc < 0)
		spw_iterator_free(iterator);
	else
		*result = iterator;
	return rc;
}

static void close_reader(spw_iterator *iterator)
{
	spw_reader_free(iterator->reader);
	iterator->reader = NULL;
	iterator->count = 0;
	iterator->taken = 0;
}

void spw_iterator_free(spw_iterator *iterator)
{
	if (iterator == NULL)
		return;
	*iterator->link = iterator->next;
	if (iterator->next != NULL)
		iterator->next->link = iterator->link;
	close_reader(iterator);
	spw_buffer_release(iterator->env, &iterator->segments);
	spw_delete(iterator->env, iterator);
}

static int read_batch(spw_iterator *iterator)
{
	struct spw_reader *reader = iterator->reader;
	int rc;

	if (iterator->position >= iterator->stored.end)
		return SPW_DONE;
	if (reader == NULL)
		reader = spw_stored_reader_new(iterator->env, iterator->stored.run,
					       iterator->position, iterator->stored.end);
	iterator->reader = reader;
	if (reader == NULL)
		return (int)iterator->env->error.code;
	rc = reader->ops->next(reader, &iterator->records, &iterator->count);
	iterator->taken = 0;
	if (rc == SPW_OK)
		return reader->ops->stop(reader, &iterator->position);
	close_reader(iterator);
	return rc;
}

static int refuse_torn(const spw_iterator *iterator)
{
	return spw_error_set(&iterator->env->error, SPW_ECORRUPT,
			     "a damaged run was rebuilt with other records while it was "
			     "being read; run the job again");
}

/* Reading can go on from the same position only in a run that came out the same. */
static int rebuild(spw_iterator *iterator)
{
	struct spw_stored before = iterator->stored;
	struct spw_stored after;
	int rc = iterator->owner.rebuild(iterator->owner.argument, &after);

	if (rc == SPW_OK)
		rc = adopt(iterator, &after);
	if (rc < 0 || iterator->position == 0)
		return rc;
	if (after.end == before.end && spw_fingerprint_equal(after.fingerprint, before.fingerprint))
		return SPW_OK;
	iterator->torn = true;
	return refuse_torn(iterator);
}

static int refill(spw_iterator *iterator)
{
	int rc;

	if (iterator->torn)
		return refuse_torn(iterator);
	rc = read_batch(iterator);
	if (iterator->owner.call != NULL)
		return spw_call_note(iterator->owner.call, rc);
	while (rc == SPW_ECORRUPT && iterator->owner.rebuild != NULL) {
		rc = rebuild(iterator);
		if (rc < 0)
			return rc;
		rc = read_batch(iterator);
	}
	return rc;
}

int spw_iterator_next(spw_iterator *iterator, struct spw_record *record)
{
	int rc = iterator->taken < iterator->count ? SPW_OK : refill(iterator);

	if (rc == SPW_OK)
		*record = iterator->records[iterator->taken++];
	return rc;
}

void spw_iterator_rewind(spw_iterator *iterator)
{
	close_reader(iterator);
	iterator->position = iterator->stored.start;
	iterator->torn = false;
}
