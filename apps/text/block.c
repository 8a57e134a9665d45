#include "apps/text/block.h"

#include <assert.h>

/* Past this, more members cost more in cache misses than they save in passes over the side. */
#define AMPLE_SIZE ((size_t)256 << 20)

enum { PREFETCH_DISTANCE = 8 };

struct place {
	size_t offset; /* in the records */
	uint32_t key_size;
	uint32_t vector_size;
};

/* A term of a member. The term's high bits choose among as many buckets as there are postings. */
struct posting {
	uint64_t term;
	uint32_t member;
	uint32_t weight;
};

int block_add(spw_call *call, struct block *block, struct spw_slice key, struct spw_slice vector)
{
	struct place place = { block->records.size, (uint32_t)key.size, (uint32_t)vector.size };
	int result = scratch_append(call, &block->places, spw_bytes(&place, sizeof(place)));

	if (result == SPW_OK)
		result = scratch_append(call, &block->records, key);
	if (result == SPW_OK)
		result = scratch_append(call, &block->records, vector);
	block->count++;
	block->components += component_count(vector);
	return result;
}

bool block_is_full(const spw_call *call, const struct block *block, size_t bytes_per_member)
{
	size_t each = sizeof(struct place) + sizeof(uint64_t) + sizeof(uint32_t) + bytes_per_member;
	size_t size = block->records.size + block->count * each +
		      block->components * (sizeof(struct posting) + sizeof(uint32_t));

	return size > AMPLE_SIZE || size > spw_allowance(call) / 8 * 5;
}

struct spw_record block_member(const struct block *block, size_t member)
{
	const struct place *place = (const struct place *)block->places.data + member;
	const char *key = (const char *)block->records.data + place->offset;

	assert(member < block->count);
	return (struct spw_record){ { key, place->key_size },
				    { key + place->key_size, place->vector_size } };
}

void block_clear(struct block *block)
{
	block->count = 0;
	block->components = 0;
	block->records.size = 0;
	block->places.size = 0;
}

static size_t bucket_of(const struct block *block, uint64_t term)
{
	return (size_t)((term >> 32) * block->components >> 32);
}

/* A counting sort. Afterwards bucket b lies between ends[b] and ends[b + 1]. */
static void fill_buckets(struct block *block, uint32_t *ends, struct posting *postings)
{
	for (size_t member = 0; member < block->count; member++) {
		struct spw_slice value = block_member(block, member).value;
		const struct vector *vector = value.data;

		for (size_t i = 0; i < component_count(value); i++)
			ends[bucket_of(block, vector->components[i].term) + 2]++;
	}
	for (size_t bucket = 0; bucket < block->components; bucket++)
		ends[bucket + 2] += ends[bucket + 1];
	for (uint32_t member = 0; member < block->count; member++) {
		struct spw_slice value = block_member(block, member).value;
		const struct vector *vector = value.data;

		for (size_t i = 0; i < component_count(value); i++) {
			struct component component = vector->components[i];

			postings[ends[bucket_of(block, component.term) + 1]++] =
				(struct posting){ component.term, member, component.weight };
		}
	}
}

static int index_members(spw_call *call, struct block *block)
{
	int result = scratch_zero(call, &block->scores, block->count * sizeof(uint64_t));

	if (result == SPW_OK)
		result =
			scratch_reset(call, &block->matched, (block->count + 1) * sizeof(uint32_t));
	if (result == SPW_OK)
		result = scratch_zero(call, &block->bucket_ends,
				      (block->components + 2) * sizeof(uint32_t));
	if (result == SPW_OK)
		result = scratch_reset(call, &block->postings,
				       block->components * sizeof(struct posting));
	if (result == SPW_OK)
		fill_buckets(block, block->bucket_ends.data, block->postings.data);
	return result;
}

/*
 * Adds the dot product of `value` and each member to that member's score. A member's first score
 * appends it to `matched`, whose new length is returned.
 */
static size_t multiply(struct block *block, struct spw_slice value, size_t matched_count)
{
	const struct component *components = ((const struct vector *)value.data)->components;
	const struct posting *postings = block->postings.data;
	const uint32_t *ends = block->bucket_ends.data;
	uint32_t *matched = block->matched.data;
	uint64_t *scores = block->scores.data;
	size_t count = component_count(value);

	for (size_t i = 0; i < count; i++) {
		struct component factor = components[i];
		size_t bucket = bucket_of(block, factor.term);
		const struct posting *end = postings + ends[bucket + 1];

		if (i + PREFETCH_DISTANCE < count) {
			const struct component *later = &components[i + PREFETCH_DISTANCE];
			const struct component *soon = &components[i + PREFETCH_DISTANCE / 2];

			__builtin_prefetch(&ends[bucket_of(block, later->term)]);
			__builtin_prefetch(&postings[ends[bucket_of(block, soon->term)]]);
		}
		for (const struct posting *posting = postings + ends[bucket]; posting < end;
		     posting++) {
			uint32_t member = posting->member;
			uint64_t score = scores[member];

			if (posting->term != factor.term)
				continue;
			matched[matched_count] = member;
			matched_count += score == 0;
			scores[member] = score + (uint64_t)posting->weight * factor.weight;
		}
	}
	assert(matched_count <= block->count);
	return matched_count;
}

int block_match(spw_call *call, struct block *block, matches_fn *visit)
{
	spw_iterator *side = NULL;
	struct spw_record record;
	size_t count = 0;
	int result;

	if (block->components == 0)
		return SPW_OK;
	result = index_members(call, block);
	if (result == SPW_OK)
		result = spw_side_open(call, 0, SPW_ALL_PARTITIONS, &side);
	while (result == SPW_OK && (result = spw_iterator_next(side, &record)) == SPW_OK) {
		const struct vector *vector = record.value.data;
		const uint32_t *matched = block->matched.data;
		uint64_t *scores = block->scores.data;

		count = multiply(block, record.value, count);
		if (!vector->ends)
			continue;
		result = visit(call, &(struct matches){ record.key, matched, count, scores });
		while (count > 0)
			scores[matched[--count]] = 0;
	}
	spw_iterator_free(side);
	return result < 0 ? result : SPW_OK;
}
