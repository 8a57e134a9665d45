#include "engine/task/iterator.h"

#include "engine/schedule/driver.h"
#include "engine/task/call.h"
#include "engine/task/readers.h"

struct spw_iterator {
	struct spw_env *env;
	spw_dataset *store;
	spw_call *call;
	spw_iterator *next;
	spw_iterator **link; /* what points to it in its owner's list */

	struct spw_buffer segments;         /* a copy: a repair replaces the store's */
	struct spw_fingerprint fingerprint; /* of those segments, if the store has one */
	uint64_t start, end;
	uint64_t position; /* past the batch */
	bool torn;         /* what it has returned is from another version of the store */
	struct spw_reader *reader;
	struct spw_record *records;
	size_t count, taken;
};

static struct spw_run run_of(const spw_iterator *iterator)
{
	return (struct spw_run){ SPW_ITEMS(iterator->segments, struct spw_segment),
				 SPW_LENGTH(iterator->segments, struct spw_segment) };
}

static int copy_segments(spw_iterator *iterator)
{
	iterator->fingerprint = iterator->store->stage->header.history.fingerprint;
	return spw_buffer_assign(iterator->env, &iterator->segments,
				 spw_buffer_slice(&iterator->store->stage->segments));
}

int spw_iterator_open(spw_iterator **result, spw_dataset *store, uint32_t partition, spw_call *call)
{
	struct spw_env *env = call != NULL ? call->sink.env : &store->job->env;
	spw_iterator **list = call != NULL ? &call->iterators : &store->job->iterators;
	const uint64_t *bounds = SPW_ITEMS(store->stage->bounds, uint64_t);
	bool all = partition == SPW_ALL_PARTITIONS;
	spw_iterator *iterator = spw_new(env, sizeof(*iterator));
	int rc;

	*result = NULL;
	if (iterator == NULL)
		return (int)env->error.code;
	*iterator = (spw_iterator){ .env = env, .store = store, .call = call };
	iterator->start = all ? 0 : bounds[partition];
	iterator->end = bounds[all ? store->partitions : partition + 1];
	iterator->position = iterator->start;
	iterator->next = *list;
	iterator->link = list;
	if (*list != NULL)
		(*list)->link = &iterator->next;
	*list = iterator;
	rc = copy_segments(iterator);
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

	if (iterator->position >= iterator->end)
		return SPW_DONE;
	if (reader == NULL)
		reader = spw_stored_reader_new(iterator->env, run_of(iterator), iterator->position,
					       iterator->end);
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

/* Reading can go on from the same position only in a store that came out the same. */
static int rebuild(spw_iterator *iterator)
{
	struct spw_segment before = spw_run_totals(run_of(iterator));
	struct spw_fingerprint fingerprint = iterator->fingerprint;
	struct spw_segment after;
	int rc = spw_recover(iterator->store, SPW_ECORRUPT);

	if (rc == SPW_OK)
		rc = spw_stage_open(iterator->store);
	if (rc == SPW_OK)
		rc = copy_segments(iterator);
	if (rc < 0)
		return rc;
	after = spw_run_totals(run_of(iterator));
	iterator->end = after.weight;
	if (iterator->position == 0 || (after.weight == before.weight &&
					spw_fingerprint_equal(fingerprint, iterator->fingerprint)))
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
	if (iterator->call != NULL)
		return spw_call_note(iterator->call, rc);
	while (rc == SPW_ECORRUPT && (rc = rebuild(iterator)) == SPW_OK)
		rc = read_batch(iterator);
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
	iterator->position = iterator->start;
	iterator->torn = false;
}

int spw_broadcast_load(spw_dataset *store)
{
	struct spw_env *env = &store->job->env;
	struct spw_buffer *bytes = &store->stage->bytes;
	struct spw_segment totals = spw_run_totals(spw_stage_runs(store));
	struct spw_reader *reader;
	struct spw_record *records;
	size_t count;
	int rc;

	if (bytes->data != NULL)
		return SPW_OK;
	reader = spw_stored_reader_new(env, spw_stage_runs(store), 0, totals.weight);
	if (reader == NULL)
		return (int)env->error.code;
	rc = spw_buffer_reserve(env, bytes, 1);
	while (rc == SPW_OK && (rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		for (size_t i = 0; i < count && rc == SPW_OK; i++)
			rc = spw_buffer_append(env, bytes, records[i].value.data,
					       records[i].value.size);
	}
	spw_reader_free(reader);
	if (rc >= 0)
		return SPW_OK;
	if (rc == SPW_EMEMORY)
		spw_error_prefix(&env->error, "loading a broadcast");
	spw_buffer_release(env, bytes);
	return rc;
}
