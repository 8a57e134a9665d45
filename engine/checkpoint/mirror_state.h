/* engine/checkpoint/mirror_state.h - the inside of a mirror, for mirror.c and mirror_keys.c alone.
 */
#ifndef SPW_ENGINE_CHECKPOINT_MIRROR_STATE_H
#define SPW_ENGINE_CHECKPOINT_MIRROR_STATE_H

#include "engine/checkpoint/lease.h"
#include "spill/net/crew.h"

#include <inttypes.h>
#include <stdio.h>

#define SPW_SNAPSHOT_SUFFIX ".snapshot"
#define SPW_OUTPUT_NOTE_SUFFIX ".output"
#define SPW_BUNDLE_NAME "bundle" SPW_SCRATCH_SUFFIX

/* While a shipment is under way, the coordinator touches nothing in it. Its buffers hold ids. */
struct spw_mirror_shipment {
	struct spw_chore chore;
	struct spw_mirror *mirror;
	uint64_t snapshot;
	struct spw_buffer runs;    /* of the snapshot, sorted */
	struct spw_buffer dropped; /* to be deleted after the commit */
	double seconds_for_bundle;
	atomic_bool is_unwanted;
};

struct spw_mirror {
	struct spw_env *env;
	char *url;
	const char *directory;
	struct spw_lease *lease;
	struct spw_crew *crew;
	bool was_here; /* the last holder worked in this very directory */
	int (*list_runs)(void *argument, struct spw_buffer *ids);
	void *list_argument;
	bool has_nodes;

	uint64_t snapshot;        /* the committed one, or 0 */
	struct spw_buffer stored; /* its runs, sorted */
	uint64_t last_id;         /* of a snapshot */

	bool is_shipping;
	struct spw_mirror_shipment shipment;
	double due_at;
	double give_up_at;          /* 0 unless spw_mirror_hurry() has set it */
	struct spw_error failure;   /* of a shipment; no other follows */
	struct spw_buffer dropped;  /* since the last shipment began */
	struct spw_buffer deferred; /* dropped runs that the shipment may still read here */
};

struct spw_mirror_key {
	char text[PATH_MAX + 32];
};

/* `place` is the mirror's URL, or its directory. */
static inline struct spw_mirror_key spw_mirror_key(const char *place, uint64_t id,
						   const char *suffix)
{
	struct spw_mirror_key key;

	(void)snprintf(key.text, sizeof(key.text), "%s/%016" PRIx64 "%s", place, id, suffix);
	return key;
}

/* Deletes the keys with these ids. It returns 0 or an errno, and any thread may call it. */
int spw_mirror_delete(const struct spw_mirror *mirror, struct spw_env *env,
		      const struct spw_buffer *ids, const char *suffix);

#endif
