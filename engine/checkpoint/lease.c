#include "engine/checkpoint/lease.h"

#include "spill/hash.h"
#include "spill/net/crew.h"
#include "spill/net/http.h"
#include "spill/net/session.h"
#include "spill/net/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define RECORD_VERSION 1
#define USUAL_TERM 10.0
#define SHORTEST_TERM 0.5
#define LONGEST_TERM 3600.0
/* A renewal that takes longer is better tried again. */
#define LEAST_PATIENCE 2.0
/* A job that cannot reach the store for so long gives up. */
#define LONGEST_OUTAGE 60.0
/* A conditional write also fails if an earlier one of ours went through but its answer was lost. */
#define MOST_LOST_ANSWERS 8

struct spw_lease {
	struct spw_chore keeper;
	struct spw_crew *crew;
	struct spw_session *session;
	const struct spw_register_operations *registers;
	const char *prefix, *directory;
	char path[PATH_MAX];
	uint64_t holder;
	double term;
	pid_t process;

	pthread_mutex_t lock; /* guards the fields below */
	struct spw_register state;
	struct spw_lease_record record;
	double renewed_at;
};

static uint64_t checksum_of(const struct spw_lease_record *record)
{
	return spw_hash(record, offsetof(struct spw_lease_record, checksum), 0);
}

/* An absent manifest reads as zeros, with no tag. */
static int read_record(struct spw_env *env, struct spw_register *state,
		       struct spw_lease_record *record)
{
	const struct spw_register_operations *registers =
		spw_remote_of(env, state->path)->registers;
	size_t size = 0;
	int cause;

	*record = (struct spw_lease_record){ 0 };
	cause = registers->read(env, state, record, sizeof(*record), &size);
	if (cause == ENOENT)
		state->tag[0] = '\0';
	if (cause != 0)
		return cause == ENOENT ? 0 : cause;
	if (size == sizeof(*record) && record->version == RECORD_VERSION &&
	    record->checksum == checksum_of(record))
		return 0;
	return spw_refusal(env, EPROTO,
			   "its manifest is damaged, or from a later spillway; finish the job with "
			   "that, or delete the prefix");
}

/* From here on, the lock is held or no other thread exists. */

static void lose(struct spw_lease *lease, const struct spw_reason *reason)
{
	if (atomic_load(&lease->session->lease_end) == SPW_LOST_LEASE)
		return;
	lease->session->lease_loss = *reason;
	atomic_store(&lease->session->lease_end, SPW_LOST_LEASE);
}

/* Takes the manifest's tag if the job still holds it, and otherwise loses the lease. */
static int recheck(struct spw_lease *lease, struct spw_env *env)
{
	struct spw_register seen = lease->state;
	struct spw_lease_record record;
	int cause = read_record(env, &seen, &record);

	if (cause != 0)
		return cause;
	if (record.holder == lease->holder) {
		lease->state = seen;
		return 0;
	}
	spw_note_reason(env, ENOLCK, "another copy of the job has taken over");
	lose(lease, &env->network.reason);
	return ENOLCK;
}

static int write_once(struct spw_lease *lease, struct spw_env *env)
{
	struct spw_lease_record *record = &lease->record;
	double began = spw_now();
	int cause;

	record->writes++;
	record->status = spw_status_read(env, lease->directory);
	record->checksum = checksum_of(record);
	cause = lease->registers->write(env, &lease->state, spw_bytes(record, sizeof(*record)));
	if (cause == 0) {
		lease->renewed_at = began;
		atomic_store(&lease->session->lease_end, began + lease->term);
	}
	return cause;
}

static int write_record(struct spw_lease *lease, struct spw_env *env)
{
	int cause = 0;

	if (atomic_load(&lease->session->lease_end) == SPW_LOST_LEASE) {
		env->network.reason = lease->session->lease_loss;
		return env->network.reason.cause;
	}
	/*
	 * After the term, a successor may have taken over, finished and deleted the manifest. MinIO
	 * lets any condition pass on an absent key, so the manifest is read first.
	 */
	if (spw_now() - lease->renewed_at > lease->term)
		cause = recheck(lease, env);
	for (int lost = 0; cause == 0 && lost < MOST_LOST_ANSWERS; lost++) {
		cause = write_once(lease, env);
		if (cause != ESTALE)
			return cause;
		cause = recheck(lease, env);
	}
	return cause != 0 ? cause : ESTALE;
}

int spw_lease_commit(struct spw_lease *lease, struct spw_env *env, uint64_t snapshot)
{
	int cause;

	(void)pthread_mutex_lock(&lease->lock);
	lease->record.snapshot = snapshot;
	cause = write_record(lease, env);
	(void)pthread_mutex_unlock(&lease->lock);
	return cause;
}

/* The chore that renews the lease, until it is cancelled. */
static int keep(struct spw_env *env, struct spw_chore *chore)
{
	struct spw_lease *lease = (struct spw_lease *)chore;
	double pause = lease->term / SPW_RENEWALS_PER_TERM;
	double failing_since = 0;

	while (spw_http_sleep(env, pause) == 0) {
		int cause;

		(void)pthread_mutex_lock(&lease->lock);
		cause = spw_now() - lease->renewed_at >= pause ? write_record(lease, env) : 0;
		if (cause == 0)
			failing_since = 0;
		else if (failing_since == 0)
			failing_since = spw_now();
		if (cause != 0 && cause != ECANCELED &&
		    (cause != ECOMM || spw_now() - failing_since > LONGEST_OUTAGE)) {
			if (env->network.reason.cause != cause)
				spw_note_reason(env, cause, "%s", strerror(cause));
			lose(lease, &env->network.reason);
		}
		(void)pthread_mutex_unlock(&lease->lock);
	}
	return 0;
}

/* Taking it */

static double chosen_term(const struct spw_env *env)
{
	const char *text = spw_variable(env, "SPILLWAY_LEASE_SECONDS");
	double term = text != NULL ? strtod(text, NULL) : USUAL_TERM;

	return term >= SHORTEST_TERM && term <= LONGEST_TERM ? term : USUAL_TERM;
}

/* Leaves the manifest's latest version in lease->state. EBUSY if its holder renews it. */
static int await_end(struct spw_lease *lease, struct spw_env *env, uint64_t dead,
		     struct spw_lease_record *former)
{
	int cause = read_record(env, &lease->state, former);
	const struct spw_lease_record first = *former;
	double end = spw_now() + first.term - lease->state.least_age;

	while (cause == 0 && former->term > 0 && former->holder != dead) {
		double left = end - spw_now();
		double step = first.term / (2 * SPW_RENEWALS_PER_TERM);

		if (former->checksum != first.checksum)
			return EBUSY;
		if (left <= 0)
			break;
		cause = spw_http_sleep(env, left < step ? left : step);
		if (cause == 0)
			cause = read_record(env, &lease->state, former);
	}
	return cause;
}

/* A server that ignores conditions would let two copies of the job hold the lease. */
static int test_conditions(struct spw_lease *lease, struct spw_env *env)
{
	struct spw_register stale = lease->state;
	int cause;

	(void)spw_copy_string(stale.tag, sizeof(stale.tag), "\"00000000000000000000000000000000\"");
	cause = lease->registers->write(env, &stale,
					spw_bytes(&lease->record, sizeof(lease->record)));
	if (cause != 0)
		return cause == ESTALE ? 0 : cause;
	(void)lease->registers->remove(env, &stale);
	return spw_refusal(env, ENOTSUP, "the server ignores If-Match, which a work-dir needs");
}

static int acquire(struct spw_lease *lease, struct spw_env *env, uint64_t dead,
		   struct spw_lease_record *former)
{
	int cause = await_end(lease, env, dead, former);

	if (cause != 0)
		return cause;
	lease->record = (struct spw_lease_record){ .version = RECORD_VERSION,
						   .holder = lease->holder,
						   .generation = former->generation + 1,
						   .snapshot = former->snapshot,
						   .term = lease->term };
	lease->renewed_at = spw_now();
	cause = write_record(lease, env);
	if (cause == 0 && former->generation == 0)
		cause = test_conditions(lease, env);
	if (cause == 0)
		cause = spw_crew_new(&lease->crew, env, 1);
	if (cause != 0)
		return cause == ENOLCK ? EBUSY : cause;
	lease->keeper.run = keep;
	spw_crew_add(lease->crew, &lease->keeper);
	return atomic_load(&lease->keeper.is_done) ? lease->keeper.cause : 0;
}

static void free_lease(struct spw_lease *lease, struct spw_env *env)
{
	spw_crew_free(lease->crew);
	if (lease->session != NULL)
		atomic_store(&lease->session->lease_end, SPW_NO_LEASE);
	spw_delete(env, lease);
}

int spw_lease_take(struct spw_lease **result, struct spw_env *env, const char *prefix,
		   const char *directory, uint64_t dead, struct spw_lease_record *former)
{
	struct spw_lease *lease = spw_new(env, sizeof(*lease));
	int cause = spw_session_need(env);

	*result = NULL;
	if (lease == NULL)
		return SPW_EMEMORY;
	*lease = (struct spw_lease){ .session = spw_session_of(env),
				     .registers = spw_remote_of(env, prefix)->registers,
				     .prefix = prefix,
				     .directory = directory,
				     .term = cause == 0 ? chosen_term(env) : USUAL_TERM,
				     .process = getpid(),
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .state = { .path = lease->path, .patience = LEAST_PATIENCE } };
	if (lease->term / SPW_RENEWALS_PER_TERM > LEAST_PATIENCE)
		lease->state.patience = lease->term / SPW_RENEWALS_PER_TERM;
	if (cause == 0 && getrandom(&lease->holder, sizeof(lease->holder), 0) < 0)
		cause = errno;
	if (cause == 0)
		cause = spw_path_join(lease->path, prefix, SPW_MANIFEST_NAME);
	if (cause == 0)
		cause = acquire(lease, env, dead, former);
	if (cause == 0) {
		*result = lease;
		return SPW_OK;
	}
	free_lease(lease, env);
	if (cause == EBUSY)
		return spw_error_set(
			&env->error, SPW_EBUSY,
			"another copy of the job is running, and holds %s; stop it first", prefix);
	return spw_io_result(env, cause, "using", prefix);
}

uint64_t spw_lease_holder(const struct spw_lease *lease)
{
	return lease->holder;
}

double spw_lease_term(const struct spw_lease *lease)
{
	return lease->term;
}

int spw_lease_check(struct spw_lease *lease, struct spw_env *env)
{
	if (atomic_load(&lease->session->lease_end) != SPW_LOST_LEASE)
		return SPW_OK;
	env->network.reason = lease->session->lease_loss;
	return spw_io_result(env, env->network.reason.cause, "using", lease->prefix);
}

/* Ending it */

static void stop_keeper(struct spw_lease *lease)
{
	spw_crew_free(lease->crew);
	lease->crew = NULL;
}

/* If this fails, the next start waits for the term to pass. */
void spw_lease_release(struct spw_lease *lease, struct spw_env *env)
{
	bool was_cancelled = atomic_exchange(&env->cancelled, false);

	if (lease != NULL && lease->process == getpid()) {
		stop_keeper(lease);
		lease->state.attempts = 2;
		lease->state.patience = 0.5;
		lease->record.term = 0;
		(void)write_record(lease, env);
	}
	if (lease != NULL)
		free_lease(lease, env);
	if (was_cancelled)
		atomic_store(&env->cancelled, true);
}

int spw_lease_remove(struct spw_lease *lease, struct spw_env *env)
{
	int cause, rc;

	stop_keeper(lease);
	cause = recheck(lease, env);
	if (cause == 0)
		cause = lease->registers->remove(env, &lease->state);
	rc = spw_io_result(env, cause, "removing", lease->prefix);
	free_lease(lease, env);
	return rc;
}

int spw_lease_look(struct spw_env *env, const char *prefix, struct spw_lease_record *record,
		   bool *is_held)
{
	char path[PATH_MAX];
	struct spw_register state = { .path = path };
	int cause = spw_path_join(path, prefix, SPW_MANIFEST_NAME);

	if (cause == 0)
		cause = read_record(env, &state, record);
	if (cause != 0)
		return spw_io_result(env, cause, "examining", prefix);
	*is_held = state.least_age < record->term;
	return record->version != 0 ? SPW_OK : SPW_DONE;
}
