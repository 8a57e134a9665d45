#include "engine/task/run_readers.h"

#include "engine/plan/keys.h"

/* Many runs get more than a merge's usual memory, as small reads cost more than their bytes. */
#define AMPLE_PER_RUN (64 * SPW_KIB)

struct run_reader {
	struct spw_reader reader;
	struct spw_merge *merge;
	uint64_t position; /* of the merge's next record */
	uint64_t start, end;
	size_t prefix;
};

static struct spw_reader *ready(struct spw_reader *reader, int rc)
{
	if (rc >= 0)
		return reader;
	spw_reader_free(reader);
	return NULL;
}

static int stored_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct run_reader *reader = (struct run_reader *)base;

	while (reader->position < reader->end) {
		struct spw_record *batch;
		size_t first = 0;
		size_t size;
		size_t end;
		int rc = spw_merge_next(reader->merge, &batch, &size);

		if (rc != SPW_OK)
			return rc;
		for (; first < size && reader->position < reader->start; first++)
			reader->position += spw_record_weight(&batch[first]);
		for (end = first; end < size && reader->position < reader->end; end++)
			reader->position += spw_record_weight(&batch[end]);
		*records = batch + first;
		*count = end - first;
		if (*count > 0)
			return SPW_OK;
	}
	return SPW_DONE;
}

static int stored_stop(struct spw_reader *reader, uint64_t *position)
{
	*position = ((struct run_reader *)reader)->position;
	return SPW_OK;
}

static uint64_t stored_tell(struct spw_reader *reader, const struct spw_record *rest, size_t count)
{
	uint64_t position = ((struct run_reader *)reader)->position;

	for (size_t i = 0; i < count; i++)
		position -= spw_record_weight(&rest[i]);
	return position;
}

static void release_merge(struct spw_reader *reader)
{
	spw_merge_free(((struct run_reader *)reader)->merge);
}

struct spw_reader *spw_stored_reader_new(struct spw_env *env, struct spw_run run, uint64_t start,
					 uint64_t end)
{
	static const struct spw_reader_ops ops = { .next = stored_next,
						   .stop = stored_stop,
						   .tell = stored_tell,
						   .release = release_merge };
	struct run_reader *reader = spw_new(env, sizeof(*reader));
	int rc;

	if (reader == NULL)
		return NULL;
	*reader = (struct run_reader){ .reader = { &ops, env }, .start = start, .end = end };
	if (start >= end) {
		reader->position = end;
		return &reader->reader;
	}
	rc = spw_merge_open(&reader->merge, env, run, spw_merge_memory(env) / 4);
	if (rc == SPW_OK)
		rc = spw_merge_seek_positions(reader->merge, start, end, &reader->position);
	return ready(&reader->reader, rc);
}

static int sorted_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct run_reader *reader = (struct run_reader *)base;
	int rc = spw_merge_next(reader->merge, records, count);

	for (size_t i = 0; rc == SPW_OK && reader->prefix > 0 && i < *count; i++)
		(*records)[i].key = spw_skip((*records)[i].key, reader->prefix);
	return rc;
}

struct spw_reader *spw_sorted_reader_new(struct spw_env *env, struct spw_run runs,
					 struct spw_key_range range, size_t prefix,
					 size_t most_memory)
{
	static const struct spw_reader_ops ops = { .next = sorted_next, .release = release_merge };
	size_t memory =
		spw_clamp(spw_run_count(runs) * AMPLE_PER_RUN, spw_merge_memory(env), most_memory);
	struct run_reader *reader = spw_new(env, sizeof(*reader));
	int rc;

	if (reader == NULL)
		return NULL;
	*reader = (struct run_reader){ .reader = { &ops, env }, .prefix = prefix };
	rc = spw_merge_open(&reader->merge, env, runs, memory);
	if (rc == SPW_OK)
		rc = spw_merge_seek(reader->merge, range.lower, range.upper);
	return ready(&reader->reader, rc);
}
