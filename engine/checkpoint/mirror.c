/* engine/checkpoint/mirror.c - shipping a job's state. mirror_keys.c begins and ends a mirror. */
#include "engine/checkpoint/mirror.h"

#include "engine/checkpoint/bundle.h"
#include "engine/checkpoint/mirror_state.h"
#include "spill/fs/transfer.h"
#include "spill/ids.h"
#include "spill/run.h"

#include <errno.h>
#include <unistd.h>

/*
 * A large bundle is sent less often, so that sending takes at most one part in so many of the time.
 */
#define BUNDLE_FRACTION 4
#define SECONDS_TO_HURRY 1.0
#define MICROSECONDS_PER_NAP 2000

const char *spw_mirror_url(const struct spw_mirror *mirror)
{
	return mirror->url;
}

struct deletion {
	const struct spw_mirror *mirror;
	const struct spw_buffer *ids;
	const char *suffix;
};

static int delete_key(struct spw_env *env, void *argument, size_t number)
{
	const struct deletion *deletion = argument;
	uint64_t id = SPW_ITEMS(*deletion->ids, uint64_t)[number];
	int cause = spw_try_remove(
		env, spw_mirror_key(deletion->mirror->url, id, deletion->suffix).text);

	return cause == ENOENT ? 0 : cause;
}

int spw_mirror_delete(const struct spw_mirror *mirror, struct spw_env *env,
		      const struct spw_buffer *ids, const char *suffix)
{
	return spw_crew_share(mirror->crew, env, SPW_LENGTH(*ids, uint64_t), delete_key,
			      &(struct deletion){ mirror, ids, suffix });
}

/* In the background */

static int send_run(struct spw_env *env, void *argument, size_t number)
{
	const struct spw_mirror_shipment *shipment = argument;
	const struct spw_mirror *mirror = shipment->mirror;
	uint64_t id = SPW_ITEMS(shipment->runs, uint64_t)[number];
	struct spw_mirror_key local = spw_mirror_key(mirror->directory, id, SPW_SEGMENT_SUFFIX);
	struct spw_path_status status;

	if (atomic_load(&shipment->is_unwanted))
		return ECANCELED;
	/* A run that is not here was sent by a node, or else is lost and will be repaired. */
	if (spw_ids_hold(&mirror->stored, id) ||
	    spw_try_examine(env, local.text, SPW_KEEP_LINKS, &status) == ENOENT)
		return 0;
	return spw_try_send(env, local.text,
			    spw_mirror_key(mirror->url, id, SPW_SEGMENT_SUFFIX).text);
}

static int send_bundle(struct spw_env *env, struct spw_mirror_shipment *shipment)
{
	const struct spw_mirror *mirror = shipment->mirror;
	double began = spw_now();
	char path[PATH_MAX];
	int cause = atomic_load(&shipment->is_unwanted)
			    ? ECANCELED
			    : spw_path_join(path, mirror->directory, SPW_BUNDLE_NAME);

	if (cause == 0)
		cause = spw_try_send(
			env, path,
			spw_mirror_key(mirror->url, shipment->snapshot, SPW_SNAPSHOT_SUFFIX).text);
	shipment->seconds_for_bundle = spw_now() - began;
	return cause;
}

static int deliver(struct spw_env *env, struct spw_chore *chore)
{
	struct spw_mirror_shipment *shipment = (struct spw_mirror_shipment *)chore;
	const struct spw_mirror *mirror = shipment->mirror;
	int cause = spw_crew_share(mirror->crew, env, SPW_LENGTH(shipment->runs, uint64_t),
				   send_run, shipment);

	if (cause == 0)
		cause = send_bundle(env, shipment);
	if (cause == 0)
		cause = spw_lease_commit(mirror->lease, env, shipment->snapshot);
	if (cause == 0 && mirror->snapshot != 0)
		cause = spw_try_remove(
			env,
			spw_mirror_key(mirror->url, mirror->snapshot, SPW_SNAPSHOT_SUFFIX).text);
	return cause != 0 ? cause
			  : spw_mirror_delete(mirror, env, &shipment->dropped, SPW_SEGMENT_SUFFIX);
}

/* In the coordinator */

static void swap(struct spw_buffer *a, struct spw_buffer *b)
{
	struct spw_buffer former = *a;

	*a = *b;
	*b = former;
}

static int remove_here(struct spw_mirror *mirror, uint64_t id)
{
	return spw_path_remove(mirror->env,
			       spw_mirror_key(mirror->directory, id, SPW_SEGMENT_SUFFIX).text);
}

/* Takes the result of a shipment that has ended. */
static int end_shipment(struct spw_mirror *mirror)
{
	struct spw_mirror_shipment *shipment = &mirror->shipment;
	struct spw_env *env = mirror->env;
	double pause = (BUNDLE_FRACTION - 1) * shipment->seconds_for_bundle;
	int rc = spw_io_result(env, spw_crew_wait(mirror->crew, env, &shipment->chore),
			       "writing to", mirror->url);

	mirror->is_shipping = false;
	if (rc < 0) {
		mirror->failure = env->error;
		return rc;
	}
	mirror->snapshot = shipment->snapshot;
	swap(&mirror->stored, &shipment->runs);
	if (mirror->due_at < spw_now() + pause)
		mirror->due_at = spw_now() + pause;
	for (size_t i = 0; i < SPW_LENGTH(mirror->deferred, uint64_t) && rc == SPW_OK; i++)
		rc = remove_here(mirror, SPW_ITEMS(mirror->deferred, uint64_t)[i]);
	mirror->deferred.size = 0;
	return rc;
}

int spw_mirror_tend(struct spw_mirror *mirror, bool *is_due)
{
	int rc = spw_lease_check(mirror->lease, mirror->env);

	if (rc == SPW_OK && mirror->failure.code < 0) {
		mirror->env->error = mirror->failure;
		rc = (int)mirror->failure.code;
	}
	if (rc == SPW_OK && mirror->is_shipping && atomic_load(&mirror->shipment.chore.is_done))
		rc = end_shipment(mirror);
	*is_due = rc == SPW_OK && !mirror->is_shipping && spw_now() >= mirror->due_at;
	return rc;
}

void spw_mirror_hurry(struct spw_mirror *mirror, bool hurries)
{
	mirror->give_up_at = hurries ? spw_now() + SECONDS_TO_HURRY : 0;
}

int spw_mirror_await(struct spw_mirror *mirror)
{
	struct spw_env *env = mirror->env;
	bool is_due;
	int rc;

	while ((rc = spw_mirror_tend(mirror, &is_due)) == SPW_OK && mirror->is_shipping) {
		if (mirror->give_up_at != 0 ? spw_now() > mirror->give_up_at
					    : atomic_load(&env->cancelled))
			return spw_error_set(&env->error, SPW_ECANCELLED, "the job was cancelled");
		(void)usleep(MICROSECONDS_PER_NAP);
	}
	return rc;
}

/* Of the dropped runs, keeps those that are in the store. */
static void take_dropped(struct spw_mirror *mirror)
{
	struct spw_buffer *dropped = &mirror->shipment.dropped;
	size_t count = 0;

	swap(dropped, &mirror->dropped);
	mirror->dropped.size = 0;
	for (size_t i = 0; i < SPW_LENGTH(*dropped, uint64_t); i++) {
		uint64_t id = SPW_ITEMS(*dropped, uint64_t)[i];

		if (mirror->has_nodes || spw_ids_hold(&mirror->stored, id))
			SPW_ITEMS(*dropped, uint64_t)[count++] = id;
	}
	dropped->size = count * sizeof(uint64_t);
}

int spw_mirror_ship(struct spw_mirror *mirror, struct spw_file *database)
{
	struct spw_mirror_shipment *shipment = &mirror->shipment;
	char path[PATH_MAX];
	int rc = spw_mirror_await(mirror);

	if (rc < 0)
		return rc;
	shipment->runs.size = 0;
	rc = mirror->list_runs(mirror->list_argument, &shipment->runs);
	if (rc == SPW_OK)
		rc = spw_path_format(mirror->env, path, "%s/" SPW_BUNDLE_NAME, mirror->directory);
	if (rc == SPW_OK)
		rc = spw_bundle_pack(mirror->env, path, mirror->directory, database);
	if (rc < 0)
		return rc;
	take_dropped(mirror);
	shipment->chore.run = deliver;
	shipment->mirror = mirror;
	shipment->snapshot = ++mirror->last_id;
	mirror->is_shipping = true;
	mirror->due_at = spw_now() + spw_lease_term(mirror->lease) / SPW_RENEWALS_PER_TERM;
	spw_crew_add(mirror->crew, &shipment->chore);
	return SPW_OK;
}

int spw_mirror_drop_runs(struct spw_mirror *mirror, struct spw_slice ids)
{
	struct spw_env *env = mirror->env;
	int rc = SPW_OK;

	while (ids.size > 0 && rc == SPW_OK) {
		uint64_t id = spw_load64(spw_take_bytes(&ids, sizeof(id)).data);

		rc = spw_buffer_append(env, &mirror->dropped, &id, sizeof(id));
		if (rc == SPW_OK && mirror->is_shipping)
			rc = spw_buffer_append(env, &mirror->deferred, &id, sizeof(id));
		else if (rc == SPW_OK)
			rc = remove_here(mirror, id);
	}
	return rc;
}

void spw_mirror_close(struct spw_mirror *mirror)
{
	struct spw_env *env;

	if (mirror == NULL)
		return;
	env = mirror->env;
	spw_crew_free(mirror->crew);
	spw_lease_release(mirror->lease, env);
	spw_buffer_release(env, &mirror->stored);
	spw_buffer_release(env, &mirror->dropped);
	spw_buffer_release(env, &mirror->deferred);
	spw_buffer_release(env, &mirror->shipment.runs);
	spw_buffer_release(env, &mirror->shipment.dropped);
	env->mirror = NULL;
	spw_delete(env, mirror->url);
	spw_delete(env, mirror);
}
