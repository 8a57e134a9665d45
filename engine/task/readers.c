#include "engine/task/readers.h"

#include "engine/task/partitioner.h"

/* A range's key field and integer value. */
#define NUMBER_ROOM 32

struct memory_reader {
	struct spw_reader reader;
	const spw_dataset *source;
	uint64_t position, end;
	const uint8_t *next; /* of a records node */
	struct spw_record batch[SPW_BATCH];
	uint8_t numbers[SPW_BATCH][NUMBER_ROOM];
};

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

size_t spw_record_pack(uint8_t *to, struct spw_record record)
{
	struct spw_record_sizes sizes = { record.key.size, record.value.size };

	memcpy(to, &sizes, sizeof(sizes));
	if (sizes.key > 0)
		memcpy(to + sizeof(sizes), record.key.data, sizes.key);
	if (sizes.value > 0)
		memcpy(to + sizeof(sizes) + sizes.key, record.value.data, sizes.value);
	return sizeof(sizes) + sizes.key + sizes.value;
}

size_t spw_record_unpack(const uint8_t *from, struct spw_record *record)
{
	struct spw_record_sizes sizes;
	const uint8_t *key = from + sizeof(sizes);

	memcpy(&sizes, from, sizeof(sizes));
	*record = (struct spw_record){ { key, sizes.key }, { key + sizes.key, sizes.value } };
	return sizeof(sizes) + sizes.key + sizes.value;
}

static struct spw_record take_record(struct memory_reader *reader)
{
	struct spw_record record;

	reader->next += spw_record_unpack(reader->next, &record);
	return record;
}

static struct spw_record make_number(uint8_t *room, int64_t number)
{
	uint8_t *value = room + NUMBER_ROOM / 2;

	memcpy(value, &number, sizeof(number));
	return (struct spw_record){ { room, spw_key_put_int(room, number, SPW_ASCENDING) },
				    { value, spw_int_value(&number).size } };
}

static int memory_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct memory_reader *reader = (struct memory_reader *)base;
	uint64_t first = reader->source->numbers[1] + reader->position;

	*records = reader->batch;
	*count = spw_min(reader->end - reader->position, SPW_BATCH);
	for (size_t i = 0; i < *count; i++) {
		struct spw_record record =
			reader->source->kind == SPW_NODE_RANGE
				? make_number(reader->numbers[i], (int64_t)(first + i))
				: take_record(reader);

		if (record.key.size + record.value.size > base->env->largest_record)
			return spw_refuse_record(base->env, record.key.size + record.value.size);
		reader->batch[i] = record;
	}
	reader->position += *count;
	return *count > 0 ? SPW_OK : SPW_DONE;
}

static int memory_stop(struct spw_reader *reader, uint64_t *position)
{
	*position = ((struct memory_reader *)reader)->position;
	return SPW_OK;
}

struct spw_reader *spw_memory_reader_new(struct spw_env *env, const spw_dataset *source,
					 uint64_t start, uint64_t end)
{
	static const struct spw_reader_ops ops = { .next = memory_next, .stop = memory_stop };
	struct memory_reader *reader = spw_new(env, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->reader = (struct spw_reader){ &ops, env };
	reader->source = source;
	reader->position = start;
	reader->end = end;
	reader->next = source->data.data;
	for (uint64_t i = 0; source->kind == SPW_NODE_RECORDS && i < start; i++)
		take_record(reader);
	return &reader->reader;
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

static void release_merge(struct spw_reader *reader)
{
	spw_merge_free(((struct run_reader *)reader)->merge);
}

struct spw_reader *spw_stored_reader_new(struct spw_env *env, struct spw_run run, uint64_t start,
					 uint64_t end)
{
	static const struct spw_reader_ops ops = { .next = stored_next,
						   .stop = stored_stop,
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
					 struct spw_key_range range, size_t prefix)
{
	static const struct spw_reader_ops ops = { .next = sorted_next, .release = release_merge };
	struct run_reader *reader = spw_new(env, sizeof(*reader));
	int rc;

	if (reader == NULL)
		return NULL;
	*reader = (struct run_reader){ .reader = { &ops, env }, .prefix = prefix };
	rc = spw_merge_open(&reader->merge, env, runs, spw_merge_memory(env));
	if (rc == SPW_OK)
		rc = spw_merge_seek(reader->merge, range.lower, range.upper);
	return ready(&reader->reader, rc);
}
