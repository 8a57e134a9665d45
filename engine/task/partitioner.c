#include "engine/task/partitioner.h"

#include "engine/task/call.h"

#include <inttypes.h>

#define KEYS_SIZE (32 * SPW_KIB)

/* Both sinks here keep copies of keys. */
struct key_sink {
	struct spw_sink sink;
	struct spw_buffer keys;
	const struct spw_partitioning *order;
	spw_call *call;
};

int spw_refuse_short_key(struct spw_env *env, unsigned fields)
{
	return spw_error_set(&env->error, SPW_EINVAL,
			     "group_fields is %u, but a key is not a tuple of that many fields",
			     fields);
}

static int choose(struct key_sink *partitioner, struct spw_slice key, uint32_t *partition)
{
	const struct spw_partitioning *order = partitioner->order;
	struct spw_env *env = partitioner->sink.env;

	if (!spw_group_key(&key, 0, order->group_fields))
		return spw_refuse_short_key(env, order->group_fields);
	if (order->function == NULL) {
		uint64_t hash = spw_hash(key.data, key.size, 0) >> 32;

		/* Scales the hash to the count, which spares a division. */
		*partition = (hash * order->count) >> 32;
		return SPW_OK;
	}
	*partition = order->function(partitioner->call, key, order->count);
	if (partitioner->call->failure < 0 || *partition < order->count)
		return partitioner->call->failure;
	return spw_error_set(&env->error, SPW_EINVAL,
			     "the partition function returned %" PRIu32 " for %" PRIu32
			     " partitions",
			     *partition, order->count);
}

static int partitioner_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct key_sink *partitioner = (struct key_sink *)sink;
	struct spw_buffer *keys = &partitioner->keys;
	size_t pushed = 0;
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		struct spw_slice key = records[i].key;
		size_t size = sizeof(uint32_t) + key.size;
		uint32_t partition = 0;
		int rc = choose(partitioner, key, &partition);

		if (rc == SPW_OK && used + size > keys->capacity) {
			rc = spw_sink_push(sink->next, records + pushed, i - pushed);
			pushed = i;
			used = 0;
			if (rc == SPW_OK)
				rc = spw_buffer_reserve(sink->env, keys, size);
		}
		if (rc < 0)
			return rc;
		spw_store32(keys->data + used, __builtin_bswap32(partition));
		spw_copy(keys->data + used + sizeof(uint32_t), key.data, key.size);
		records[i].key = spw_bytes(keys->data + used, size);
		used += size;
	}
	return spw_sink_push(sink->next, records + pushed, count - pushed);
}

static void release_keys(struct spw_sink *sink)
{
	spw_buffer_release(sink->env, &((struct key_sink *)sink)->keys);
}

struct spw_sink *spw_partitioner_new(struct spw_sink *next, const struct spw_partitioning *order,
				     spw_call *call)
{
	static const struct spw_sink_ops ops = { partitioner_push, NULL, release_keys };
	struct key_sink *partitioner = spw_sink_new(next, &ops, sizeof(*partitioner));

	if (partitioner == NULL)
		return NULL;
	partitioner->order = order;
	partitioner->call = call;
	return spw_sink_ready(&partitioner->sink,
			      spw_buffer_reserve(next->env, &partitioner->keys, KEYS_SIZE));
}

static int order_check_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct spw_buffer *kept = &((struct key_sink *)sink)->keys;
	struct spw_slice last = spw_buffer_slice(kept);
	int rc;

	for (size_t i = 0; i < count; i++) {
		if (spw_compare(records[i].key, last) < 0)
			return spw_error_set(&sink->env->error, SPW_EINVAL,
					     "a function with keeps_keys emitted another key");
		last = records[i].key;
	}
	rc = spw_buffer_assign(sink->env, kept, last);
	return rc < 0 ? rc : spw_sink_push(sink->next, records, count);
}

struct spw_sink *spw_order_check_new(struct spw_sink *next)
{
	static const struct spw_sink_ops ops = { order_check_push, NULL, release_keys };

	return spw_sink_new(next, &ops, sizeof(struct key_sink));
}
