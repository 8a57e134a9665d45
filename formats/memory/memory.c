#include "formats/memory/memory.h"

#include <inttypes.h>
#include <stdio.h>

/* For one number of a range: half for its key field, half for its integer value. */
#define NUMBER_ROOM 32

struct memory_reader {
	struct spw_reader reader;
	uint64_t position, end;
	struct spw_record batch[SPW_BATCH];

	const uint8_t *packed; /* the next record of a list; NULL for a range */
	uint64_t first_number;
	uint8_t numbers[SPW_BATCH][NUMBER_ROOM];
};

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

	reader->packed += spw_record_unpack(reader->packed, &record);
	return record;
}

static struct spw_record make_number(struct memory_reader *reader, size_t index)
{
	int64_t number = (int64_t)(reader->first_number + reader->position + index);
	uint8_t *key = reader->numbers[index];
	uint8_t *value = key + NUMBER_ROOM / 2;

	memcpy(value, &number, sizeof(number));
	return (struct spw_record){ { key, spw_key_put_int(key, number, SPW_ASCENDING) },
				    { value, spw_int_value(&number).size } };
}

static int memory_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct memory_reader *reader = (struct memory_reader *)base;

	*records = reader->batch;
	*count = spw_min(reader->end - reader->position, SPW_BATCH);
	for (size_t i = 0; i < *count; i++) {
		struct spw_record record =
			reader->packed != NULL ? take_record(reader) : make_number(reader, i);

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

static uint64_t memory_tell(struct spw_reader *reader, const struct spw_record *rest, size_t count)
{
	return ((struct memory_reader *)reader)->position - count;
}

static struct memory_reader *new_reader(struct spw_env *env, uint64_t start, uint64_t end)
{
	static const struct spw_reader_ops ops = { .next = memory_next,
						   .stop = memory_stop,
						   .tell = memory_tell };
	struct memory_reader *reader = spw_new(env, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->reader = (struct spw_reader){ &ops, env };
	reader->position = start;
	reader->end = end;
	return reader;
}

static struct spw_reader *records_open(struct spw_env *env, struct spw_source *source,
				       uint64_t start, uint64_t end)
{
	struct memory_reader *reader = new_reader(env, start, end);

	if (reader == NULL)
		return NULL;
	reader->packed = (const uint8_t *)source->parameters.data + sizeof(uint64_t);
	for (uint64_t i = 0; i < start; i++)
		take_record(reader);
	return &reader->reader;
}

static struct spw_reader *range_open(struct spw_env *env, struct spw_source *source, uint64_t start,
				     uint64_t end)
{
	const struct spw_number_range *range = source->parameters.data;
	struct memory_reader *reader = new_reader(env, start, end);

	if (reader == NULL)
		return NULL;
	reader->first_number = (uint64_t)range->first;
	return &reader->reader;
}

static uint64_t one_partition(const struct spw_source *source)
{
	return 1;
}

/* The parameters of both formats start with it. */
static uint64_t record_count(const struct spw_source *source)
{
	return spw_load64(source->parameters.data);
}

static void records_summarize(const struct spw_source *source, char *text, size_t size)
{
	(void)snprintf(text, size, "%" PRIu64 " records", record_count(source));
}

static void range_summarize(const struct spw_source *source, char *text, size_t size)
{
	(void)snprintf(text, size, "%" PRIu64 " numbers", record_count(source));
}

static void describe(const struct spw_source *source, uint64_t start, uint64_t end, char *text,
		     size_t size)
{
	(void)snprintf(text, size, "records %" PRIu64 " to %" PRIu64, start, end);
}

const struct spw_source_format spw_records_source = {
	.name = "records",
	.label = "records",
	.counts_records = true,
	.partitions = one_partition,
	.size = record_count,
	.open = records_open,
	.summarize = records_summarize,
	.describe = describe,
};

const struct spw_source_format spw_range_source = {
	.name = "range",
	.label = "range",
	.counts_records = true,
	.partitions = one_partition,
	.size = record_count,
	.open = range_open,
	.summarize = range_summarize,
	.describe = describe,
};
