#include "engine/reuse/recognize.h"

#include "engine/reuse/evidence.h"
#include "engine/reuse/finder.h"
#include "engine/reuse/manifest.h"

#include <stdio.h>

/* An incremental job leaves room between its ranks, for the files that are yet to come. */
#define FIRST_RANK (UINT64_C(1) << 48)
#define RANK_SPACING (UINT64_C(1) << 32)
/* Files that come in the middle mostly come one after another, so each takes little of the room. */
#define INSERTED_SPACING (UINT64_C(1) << 16)

/* Some files, of which a notice names the first. */
struct tally {
	size_t count;
	const char *fate;
	char first[PATH_MAX];
};

struct recognition {
	spw_dataset *source;
	struct spw_input *input;
	struct spw_manifest old;
	char root[PATH_MAX];
	bool may_have_moved;
	bool was_renamed;
	struct spw_finder finder;
	struct tally changed;
	struct tally touched; /* only the version differs */
};

static void count_file(struct tally *tally, const char *name, const char *fate)
{
	if (tally->count++ > 0)
		return;
	tally->fate = fate;
	(void)snprintf(tally->first, sizeof(tally->first), "%s", name);
}

static struct spw_input_file *find_file(struct recognition *recognition, const char *name)
{
	struct spw_finder *finder = &recognition->finder;
	struct spw_input_file *file = spw_finder_take_next(finder, name);
	size_t root_length = strlen(recognition->old.root);
	char moved[2 * PATH_MAX];

	if (file != NULL || !recognition->may_have_moved || strlen(name) < root_length)
		return file != NULL ? file : spw_finder_take_later(finder, name);
	(void)snprintf(moved, sizeof(moved), "%s%s", recognition->root, name + root_length);
	file = spw_finder_take_next(finder, moved);
	if (file == NULL)
		file = spw_finder_take_later(finder, name);
	return file != NULL ? file : spw_finder_take_later(finder, moved);
}

/* A file that was there before gets its old rank, even if it has changed. */
static int match_entry(void *argument, const struct spw_manifest_entry *entry)
{
	struct recognition *recognition = argument;
	struct spw_input_file *file = find_file(recognition, entry->name);

	if (file == NULL) {
		count_file(&recognition->changed, entry->name, "is gone");
		return SPW_OK;
	}
	file->rank = entry->rank;
	file->is_doubted = spw_manifest_version(file) != entry->version;
	if (file->stored_size == entry->size &&
	    !(file->is_doubted && recognition->source->source.data.is_unread))
		file->content = entry->content;
	recognition->was_renamed |=
		strcmp(spw_input_text(recognition->input, file->name), entry->name) != 0;
	return SPW_OK;
}

static int match_files(struct recognition *recognition)
{
	spw_dataset *source = recognition->source;
	int rc = spw_finder_init(&recognition->finder, &source->job->env, recognition->input);

	spw_manifest_root(recognition->input, recognition->root);
	recognition->may_have_moved = !recognition->old.names_seen &&
				      !source->source.data.shows_names &&
				      strcmp(recognition->root, recognition->old.root) != 0;
	if (rc == SPW_OK)
		rc = spw_manifest_scan(source, &recognition->old, match_entry, recognition);
	spw_finder_release(&recognition->finder, &source->job->env);
	return rc;
}

static bool all_are_sure(const struct recognition *recognition)
{
	for (size_t i = 0; i < spw_input_count(recognition->input); i++) {
		const struct spw_input_file *file = spw_input_file(recognition->input, i);

		if (file->content == 0 || file->is_doubted)
			return false;
	}
	return recognition->changed.count == 0;
}

static void give_fresh_ids(struct recognition *recognition)
{
	uint64_t first = 0;
	uint64_t given = SPW_IDS_AT_A_TIME;

	for (size_t i = 0; i < spw_input_count(recognition->input); i++) {
		struct spw_input_file *file = spw_input_file(recognition->input, i);
		const char *name = spw_input_text(recognition->input, file->name);

		if (file->content != 0 && file->is_doubted)
			count_file(&recognition->touched, name, "");
		if (file->content != 0)
			continue;
		count_file(&recognition->changed, name, file->rank != 0 ? "was edited" : "is new");
		if (given == SPW_IDS_AT_A_TIME) {
			first = spw_job_fresh_id(recognition->source->job);
			given = 0;
		}
		file->content = first + given++;
	}
}

/* Ranks */

static void rank_evenly(struct spw_input *input, size_t first, size_t end, uint64_t rank,
			uint64_t spacing)
{
	for (size_t i = first; i < end; i++)
		spw_input_file(input, i)->rank = rank + (i - first) * spacing;
}

/* Ranks the files that have none, between their neighbours. False if there is no room. */
static bool rank_newcomers(struct spw_input *input, uint64_t usual_spacing)
{
	size_t count = spw_input_count(input);

	for (size_t first = 0, end = 0; first < count; first = ++end) {
		uint64_t low = first > 0 ? spw_input_file(input, first - 1)->rank : 0;
		uint64_t high = INT64_MAX;
		uint64_t spacing = usual_spacing;

		while (end < count && spw_input_file(input, end)->rank == 0)
			end++;
		if (end - first == count)
			return false;
		if (end < count) {
			high = spw_input_file(input, end)->rank;
			spacing = first > 0 ? INSERTED_SPACING : UINT64_MAX;
		}
		spacing = spw_min(spacing, (high - spw_min(low, high)) / (end - first + 1));
		if (spacing == 0)
			return false;
		rank_evenly(input, first, end, low + spacing, spacing);
	}
	return true;
}

/*
 * Only an incremental job needs room between its ranks. Others get small ones, which make short
 * keys.
 */
static void give_ranks(struct spw_input *input, bool is_incremental)
{
	uint64_t spacing = is_incremental ? RANK_SPACING : 1;

	if (!rank_newcomers(input, spacing))
		rank_evenly(input, 0, spw_input_count(input), is_incremental ? FIRST_RANK : 1,
			    spacing);
}

/* Notices */

static void describe(const struct tally *tally, char *text, size_t size)
{
	int length = snprintf(text, size, "%.800s %s", tally->first, tally->fate);

	if (tally->count > 1 && length > 0 && (size_t)length < size)
		(void)snprintf(text + length, size - (size_t)length, ", and %zu more %s",
			       tally->count - 1,
			       tally->count > 2 ? "files differ" : "file differs");
}

static void tell(const struct recognition *recognition)
{
	spw_job *job = recognition->source->job;
	const struct tally *touched = &recognition->touched;

	if (recognition->changed.count > 0 && job->start.change[0] == '\0')
		describe(&recognition->changed, job->start.change, sizeof(job->start.change));
	if (touched->count == 1)
		spw_job_notice(job,
			       "%s was copied or touched; what had been read of it is the same",
			       touched->first);
	if (touched->count > 1)
		spw_job_notice(job,
			       "%s and %zu more were copied or touched; what had been read of them "
			       "is the same",
			       touched->first, touched->count - 1);
}

/* An earlier attempt in this start may have failed half way. */
static void forget_ids(struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = spw_input_file(input, i);

		file->content = file->rank = 0;
		file->is_doubted = false;
	}
}

static int recognize(struct recognition *recognition)
{
	spw_dataset *source = recognition->source;
	const struct spw_manifest *old = &recognition->old;
	int rc = spw_manifest_load(source, &recognition->old);
	bool is_comparable =
		old->exists && old->header.decoding == spw_manifest_decoding(recognition->input);

	if (rc == SPW_OK && is_comparable)
		rc = match_files(recognition);
	if (rc < 0 || (is_comparable && all_are_sure(recognition) && !recognition->was_renamed))
		return rc;
	rc = spw_evidence_check(source);
	if (rc < 0)
		return rc;
	give_fresh_ids(recognition);
	give_ranks(recognition->input, source->job->settings.incremental);
	if (is_comparable)
		tell(recognition);
	rc = spw_manifest_replace(source, old);
	return rc < 0 ? rc : spw_evidence_prune(source);
}

int spw_recognize(spw_dataset *source)
{
	struct recognition recognition = { source, &source->source.data.files };
	int rc;

	forget_ids(recognition.input);
	if (source->identity.streamed) {
		/* No other start can read a pipe again, so there is nothing to remember. */
		give_fresh_ids(&recognition);
		give_ranks(recognition.input, false);
		for (size_t i = 0; i < spw_input_count(recognition.input); i++)
			spw_input_file(recognition.input, i)->is_witnessed = true;
		return SPW_OK;
	}
	/* Another dataset for the same paths may have noted a manifest that is not yet committed.
	 */
	rc = source->identity.has_twin ? spw_db_commit(source->job->db) : SPW_OK;
	return rc < 0 ? rc : recognize(&recognition);
}
