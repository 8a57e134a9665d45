/*
 * engine/checkpoint/lease.h - how one job at a time gets a work prefix in an object store.
 *
 * The prefix has one small object, the *manifest*, which names its holder and the latest snapshot.
 * It is only ever written on the condition that it has not changed. The holder writes it again and
 * again, and another copy of the job may take it over once it has stayed the same for the lease's
 * *term*. No two machines' clocks are compared.
 *
 * A holder that was given up is *fenced* twice over:
 *  - It can commit nothing, since its condition fails.
 *  - It sends no request that changes anything once the term has passed since its last renewal.
 */
#ifndef SPW_ENGINE_CHECKPOINT_LEASE_H
#define SPW_ENGINE_CHECKPOINT_LEASE_H

#include "engine/checkpoint/status.h"
#include "formats/files/folder.h"

#define SPW_RENEWALS_PER_TERM 5

/* As it is stored. */
struct spw_lease_record {
	uint64_t version;
	uint64_t holder;     /* random for each start */
	uint64_t generation; /* rises with each holder */
	uint64_t writes;     /* so that no two versions are equal */
	uint64_t snapshot;   /* its id, or 0 if there is none */
	double term;         /* in seconds; 0 if the holder has let go */
	struct spw_status_file status;
	uint64_t checksum;
};

struct spw_lease;

/*
 * Waits until the lease at `prefix` has run out, takes it, and keeps renewing it. SPW_EBUSY if its
 * holder is alive. If the holder is `dead`, which the caller knows to have ended, there is no wait.
 * `*former` gets the record as it was, or zeros. Each renewal publishes the job's status from the
 * local `directory`. Both strings must outlive the lease.
 */
int spw_lease_take(struct spw_lease **result, struct spw_env *env, const char *prefix,
		   const char *directory, uint64_t dead, struct spw_lease_record *former);

uint64_t spw_lease_holder(const struct spw_lease *lease);
double spw_lease_term(const struct spw_lease *lease);

/* Names this snapshot in the manifest. Returns 0 or an errno. Any thread may call it. */
int spw_lease_commit(struct spw_lease *lease, struct spw_env *env, uint64_t snapshot);

/* Fails if the lease has been lost. It makes no request. */
int spw_lease_check(struct spw_lease *lease, struct spw_env *env);

/*
 * Frees the lease, and tries to mark it as let go, so that the next start need not wait. It accepts
 * NULL.
 */
void spw_lease_release(struct spw_lease *lease, struct spw_env *env);
/* Frees the lease, and deletes the manifest. */
int spw_lease_remove(struct spw_lease *lease, struct spw_env *env);

/* Reads the manifest without taking the lease. SPW_DONE if there is none. */
int spw_lease_look(struct spw_env *env, const char *prefix, struct spw_lease_record *record,
		   bool *is_held);

#endif
