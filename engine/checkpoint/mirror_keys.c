/* engine/checkpoint/mirror_keys.c - taking over what a mirror's prefix holds, and removing it. */
#include "engine/checkpoint/bundle.h"
#include "engine/checkpoint/mirror.h"
#include "engine/checkpoint/mirror_state.h"
#include "engine/checkpoint/workdir_names.h"
#include "formats/output/output.h"
#include "formats/output/upload_log.h"
#include "spill/fs/transfer.h"
#include "spill/ids.h"
#include "spill/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#define THREADS 4

/* What a listing of the prefix has found. */
struct inventory {
	struct spw_mirror *mirror;
	struct spw_buffer runs, snapshots, outputs; /* ids */
	struct spw_buffer scratch;                  /* names */
};

static int mirror_result(const struct spw_mirror *mirror, int cause, const char *doing)
{
	return spw_io_result(mirror->env, cause, doing, mirror->url);
}

/* Opening */

int spw_mirror_open(struct spw_mirror **result, struct spw_env *env, const char *url,
		    const char *directory)
{
	struct spw_mirror *mirror = spw_new(env, sizeof(*mirror));
	struct spw_lease_record former = { 0 };
	char note[PATH_MAX];
	uint64_t holder = 0;
	size_t got;
	int rc;

	*result = mirror;
	if (mirror == NULL)
		return SPW_EMEMORY;
	*mirror = (struct spw_mirror){ env, spw_format(env, "%s", url), directory };
	rc = mirror->url != NULL ? spw_path_format(env, note, "%s/" SPW_HOLDER_NAME, directory)
				 : SPW_EMEMORY;
	if (rc < 0)
		return rc;
	/* We have the directory's lock, so whoever worked here last is dead. */
	(void)spw_try_read_start(env, note, &holder, sizeof(holder), &got);
	rc = spw_lease_take(&mirror->lease, env, mirror->url, directory, holder, &former);
	if (rc < 0)
		return rc;
	mirror->was_here = former.generation > 0 && former.holder == holder;
	mirror->snapshot = former.snapshot;
	holder = spw_lease_holder(mirror->lease);
	mirror->last_id = holder;
	mirror->due_at = spw_now() + spw_lease_term(mirror->lease) / SPW_RENEWALS_PER_TERM;
	rc = spw_path_write(env, note, spw_bytes(&holder, sizeof(holder)), 0);
	return rc < 0 ? rc
		      : mirror_result(mirror, spw_crew_new(&mirror->crew, env, THREADS), "using");
}

/* Restoring */

static int remove_if_upload(struct spw_env *env, const char *path, const char *name, void *unused)
{
	struct spw_path_status status;
	char log[PATH_MAX];

	if (spw_work_file_of(name) != SPW_WORK_STAGED ||
	    spw_path_join(log, path, SPW_UPLOAD_LOG_NAME) != 0 ||
	    spw_try_examine(env, log, SPW_KEEP_LINKS, &status) != 0)
		return SPW_OK;
	return spw_tree_remove(env, path);
}

int spw_mirror_disown_uploads(struct spw_env *env, const char *directory)
{
	struct spw_path_status status;
	char note[PATH_MAX];

	if (spw_path_join(note, directory, SPW_HOLDER_NAME) != 0 ||
	    spw_try_examine(env, note, SPW_KEEP_LINKS, &status) != 0)
		return SPW_OK;
	return spw_entries_visit(env, directory, remove_if_upload, NULL);
}

/* An output that is staged here is good only if no other machine has worked on it since. */
static int remove_if_outdated(struct spw_env *env, const char *path, const char *name,
			      void *argument)
{
	const struct spw_mirror *mirror = argument;
	enum spw_work_file kind = spw_work_file_of(name);

	if (kind == SPW_WORK_DB || spw_ends_with(name, SPW_NOTE_SUFFIX))
		return spw_path_remove(env, path);
	return kind == SPW_WORK_STAGED && !mirror->was_here ? spw_staged_remove(env, path) : SPW_OK;
}

int spw_mirror_restore(struct spw_mirror *mirror)
{
	struct spw_mirror_key key =
		spw_mirror_key(mirror->url, mirror->snapshot, SPW_SNAPSHOT_SUFFIX);
	struct spw_env *env = mirror->env;
	char path[PATH_MAX];
	int rc = spw_mirror_disown_uploads(env, mirror->directory);
	int cause;

	if (rc == SPW_OK)
		rc = spw_entries_visit(env, mirror->directory, remove_if_outdated, mirror);
	if (rc == SPW_OK)
		rc = spw_path_format(env, path, "%s/" SPW_BUNDLE_NAME, mirror->directory);
	if (rc < 0 || mirror->snapshot == 0)
		return rc;
	cause = spw_try_fetch(env, key.text, path);
	if (cause != 0)
		return cause == ENOENT ? SPW_DONE : spw_io_result(env, cause, "reading", key.text);
	rc = spw_bundle_unpack(env, path, mirror->directory);
	return rc == SPW_ECORRUPT ? SPW_DONE : rc;
}

/* Listing */

static int note_key(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct inventory *inventory = argument;
	char *suffix;
	uint64_t id = strtoull(name, &suffix, 16);

	if (spw_work_file_of(name) == SPW_WORK_RUN)
		return spw_buffer_append(env, &inventory->runs, &id, sizeof(id));
	if (strcmp(suffix, SPW_SNAPSHOT_SUFFIX) == 0)
		return spw_buffer_append(env, &inventory->snapshots, &id, sizeof(id));
	if (strcmp(suffix, SPW_OUTPUT_NOTE_SUFFIX) == 0)
		return spw_buffer_append(env, &inventory->outputs, &id, sizeof(id));
	if (spw_work_file_of(name) == SPW_WORK_SCRATCH)
		return spw_buffer_append(env, &inventory->scratch, name, strlen(name) + 1);
	return SPW_OK;
}

/* The commit that follows the listing proves that none of these keys is a successor's. */
static int take_inventory(struct inventory *inventory)
{
	struct spw_mirror *mirror = inventory->mirror;
	int rc = spw_entries_visit(mirror->env, mirror->url, note_key, inventory);

	if (rc < 0)
		return spw_lease_check(mirror->lease, mirror->env) < 0 ? SPW_EIO : rc;
	return mirror_result(mirror, spw_lease_commit(mirror->lease, mirror->env, mirror->snapshot),
			     "using");
}

static void release_inventory(struct inventory *inventory)
{
	struct spw_env *env = inventory->mirror->env;

	spw_buffer_release(env, &inventory->runs);
	spw_buffer_release(env, &inventory->snapshots);
	spw_buffer_release(env, &inventory->outputs);
	spw_buffer_release(env, &inventory->scratch);
}

static int delete_keys(struct spw_mirror *mirror, const struct spw_buffer *ids, const char *suffix)
{
	return mirror_result(mirror, spw_mirror_delete(mirror, mirror->env, ids, suffix),
			     "tidying");
}

static int delete_scratch(const struct inventory *inventory)
{
	struct spw_slice names = spw_buffer_slice(&inventory->scratch);
	struct spw_env *env = inventory->mirror->env;
	int rc = SPW_OK;

	for (const char *name; rc == SPW_OK && (name = spw_take_string(&names)) != NULL;) {
		char url[PATH_MAX];

		rc = spw_path_format(env, url, "%s/%s", inventory->mirror->url, name);
		if (rc == SPW_OK)
			rc = spw_path_remove(env, url);
	}
	return rc;
}

/* Beginning */

/* Moves the ids that are `wanted` from `ids` to `kept`, which may be NULL. */
static int sift(struct spw_env *env, struct spw_buffer *ids, const struct spw_buffer *wanted,
		struct spw_buffer *kept)
{
	uint64_t *items = SPW_ITEMS(*ids, uint64_t);
	size_t count = 0;
	int rc = SPW_OK;

	for (size_t i = 0; i < SPW_LENGTH(*ids, uint64_t) && rc == SPW_OK; i++) {
		if (!spw_ids_hold(wanted, items[i]))
			items[count++] = items[i];
		else if (kept != NULL)
			rc = spw_buffer_append(env, kept, &items[i], sizeof(*items));
	}
	ids->size = count * sizeof(*items);
	return rc;
}

/* A run gets its name only when it is whole. */
static int fetch_run(struct spw_env *env, void *argument, size_t number)
{
	const struct spw_mirror *mirror = argument;
	uint64_t id = SPW_ITEMS(mirror->stored, uint64_t)[number];
	struct spw_mirror_key local = spw_mirror_key(mirror->directory, id, SPW_SEGMENT_SUFFIX);
	struct spw_mirror_key draft = spw_mirror_key(mirror->directory, id, SPW_SCRATCH_SUFFIX);
	struct spw_path_status status;
	int cause;

	if (spw_try_examine(env, local.text, SPW_KEEP_LINKS, &status) == 0)
		return 0;
	if (atomic_load(&mirror->env->cancelled))
		return ECANCELED;
	cause = spw_try_fetch(env, spw_mirror_key(mirror->url, id, SPW_SEGMENT_SUFFIX).text,
			      draft.text);
	return cause != 0 ? cause : spw_try_rename(env, draft.text, local.text);
}

static int sweep(struct inventory *inventory, const struct spw_buffer *needed)
{
	struct spw_mirror *mirror = inventory->mirror;
	const struct spw_buffer snapshot = { (uint8_t *)&mirror->snapshot, sizeof(uint64_t) };
	int rc = sift(mirror->env, &inventory->runs, needed, &mirror->stored);

	spw_ids_sort(&mirror->stored);
	if (rc == SPW_OK)
		rc = sift(mirror->env, &inventory->snapshots, &snapshot, NULL);
	if (rc == SPW_OK)
		rc = delete_keys(mirror, &inventory->runs, SPW_SEGMENT_SUFFIX);
	if (rc == SPW_OK)
		rc = delete_keys(mirror, &inventory->snapshots, SPW_SNAPSHOT_SUFFIX);
	return rc < 0 ? rc : delete_scratch(inventory);
}

int spw_mirror_begin(struct spw_mirror *mirror, const struct spw_mirror_use *use)
{
	struct inventory inventory = { mirror };
	struct spw_buffer needed = { 0 };
	struct spw_env *env = mirror->env;
	int rc = use->list_runs(use->argument, &needed);

	mirror->list_runs = use->list_runs;
	mirror->list_argument = use->argument;
	mirror->has_nodes = use->has_nodes;
	mirror->stored.size = 0;
	if (!use->keeps_snapshot)
		mirror->snapshot = 0;
	env->mirror = use->has_nodes ? mirror->url : NULL;
	if (rc == SPW_OK)
		rc = take_inventory(&inventory);
	if (rc == SPW_OK)
		rc = sweep(&inventory, &needed);
	release_inventory(&inventory);
	spw_buffer_release(env, &needed);
	if (rc < 0 || use->has_nodes)
		return rc;
	return mirror_result(mirror,
			     spw_crew_share(mirror->crew, env, SPW_LENGTH(mirror->stored, uint64_t),
					    fetch_run, mirror),
			     "reading runs from");
}

/* Outputs. A note holds the output's URL, which ends in a slash if it is one of parts. */

int spw_mirror_note_output(struct spw_mirror *mirror, const char *path, bool parts)
{
	char url[PATH_MAX];
	int cause = parts ? spw_path_join(url, path, "") : spw_path_join(url, "", path);

	if (cause != 0)
		return spw_io_result(mirror->env, cause, "writing", path);
	return spw_path_write(
		mirror->env,
		spw_mirror_key(mirror->url, spw_hash(url, strlen(url), 0), SPW_OUTPUT_NOTE_SUFFIX)
			.text,
		spw_string(url), 0);
}

static int abort_uploads(struct spw_mirror *mirror, const char *url)
{
	int cause = spw_uploads_of(mirror->env, url) != NULL
			    ? spw_uploads_abort(mirror->env, url, spw_ends_with(url, "/"))
			    : 0;

	/* Without the right to list uploads they cannot be found, and that is no reason to fail. */
	return spw_io_result(mirror->env, cause == EACCES ? 0 : cause, "aborting the uploads of",
			     url);
}

static int abort_noted_uploads(struct spw_mirror *mirror, uint64_t id)
{
	struct spw_mirror_key key = spw_mirror_key(mirror->url, id, SPW_OUTPUT_NOTE_SUFFIX);
	char url[PATH_MAX] = "";
	size_t got;
	int cause = spw_try_read_start(mirror->env, key.text, url, sizeof(url) - 1, &got);

	return cause != 0 ? spw_io_result(mirror->env, cause, "reading", key.text)
			  : abort_uploads(mirror, url);
}

/* Removing */

/* A run of over a gibibyte is sent as an upload. */
static int abort_own_upload(void *env, const char *path, const char *id)
{
	return spw_uploads_of(env, path)->abort(env, path, id);
}

static int abort_all_uploads(const struct inventory *inventory)
{
	struct spw_mirror *mirror = inventory->mirror;
	struct spw_env *env = mirror->env;
	char prefix[PATH_MAX];
	int rc = spw_path_format(env, prefix, "%s/", mirror->url);
	int cause;

	for (size_t i = 0; i < SPW_LENGTH(inventory->outputs, uint64_t) && rc == SPW_OK; i++)
		rc = abort_noted_uploads(mirror, SPW_ITEMS(inventory->outputs, uint64_t)[i]);
	if (rc < 0)
		return rc;
	cause = spw_uploads_of(env, prefix)->list(env, prefix, abort_own_upload, env);
	return mirror_result(mirror, cause == EACCES ? 0 : cause, "tidying");
}

/* As in a local directory, the runs go first, and the checkpoint only after them. */
static int delete_all(struct inventory *inventory)
{
	struct spw_mirror *mirror = inventory->mirror;
	int rc = abort_all_uploads(inventory);

	if (rc == SPW_OK)
		rc = delete_keys(mirror, &inventory->outputs, SPW_OUTPUT_NOTE_SUFFIX);
	if (rc == SPW_OK)
		rc = delete_keys(mirror, &inventory->runs, SPW_SEGMENT_SUFFIX);
	if (rc == SPW_OK)
		rc = delete_scratch(inventory);
	if (rc == SPW_OK && mirror->snapshot != 0)
		rc = mirror_result(mirror, spw_lease_commit(mirror->lease, mirror->env, 0),
				   "using");
	return rc < 0 ? rc : delete_keys(mirror, &inventory->snapshots, SPW_SNAPSHOT_SUFFIX);
}

/*
 * Waits for the shipment instead of cutting it off. A request that was cut off might still create a
 * key after the listing, which would then never be deleted.
 */
static int let_shipment_end(struct spw_mirror *mirror)
{
	struct spw_mirror_shipment *shipment = &mirror->shipment;
	int cause;

	if (!mirror->is_shipping)
		return SPW_OK;
	atomic_store(&shipment->is_unwanted, true);
	cause = spw_crew_wait(mirror->crew, mirror->env, &shipment->chore);
	if (cause == 0)
		mirror->snapshot = shipment->snapshot;
	return atomic_load(&shipment->chore.is_done) ? SPW_OK
						     : mirror_result(mirror, cause, "removing");
}

int spw_mirror_remove(struct spw_mirror *mirror)
{
	struct inventory inventory = { mirror };
	int rc = let_shipment_end(mirror);

	if (rc == SPW_OK)
		rc = take_inventory(&inventory);
	if (rc == SPW_OK)
		rc = delete_all(&inventory);
	release_inventory(&inventory);
	if (rc == SPW_OK) {
		rc = spw_lease_remove(mirror->lease, mirror->env);
		mirror->lease = NULL;
	}
	spw_mirror_close(mirror);
	return rc;
}
