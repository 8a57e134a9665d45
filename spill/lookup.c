#include "spill/lookup.h"

#include "spill/hash.h"

#include <assert.h>

/* A slot has a match in its low bits. The others are of the key's hash, and spare most compares. */
#define MATCH_MASK ((UINT64_C(1) << 48) - 1)

struct header {
	uint64_t slot_count; /* a power of two, of which at least a third stay empty */
	spw_match latest;    /* the entry that was added last */
	uint64_t slots[];
};

/* Followed by the key and the value. Until the lookup is finished, `next` leads backwards. */
struct __attribute__((packed)) entry {
	spw_match next;
	uint32_t key_size, value_size;
};

static struct entry *entry_at(const struct header *header, spw_match match)
{
	return (struct entry *)((uint8_t *)header + match);
}

static struct spw_slice key_of(const struct entry *entry)
{
	return spw_bytes(entry + 1, entry->key_size);
}

/* `key` need not be padded. */
static bool has_key(const struct entry *entry, struct spw_slice key)
{
	return entry->key_size == key.size && memcmp(entry + 1, key.data, key.size) == 0;
}

static uint64_t hash_of(struct spw_slice key)
{
	return spw_hash(key.data, key.size, 0);
}

/* The index of the slot that has this key, or else of the empty one where it would go. */
static size_t find_slot(const struct header *header, struct spw_slice key, uint64_t hash)
{
	size_t mask = header->slot_count - 1;
	size_t index = hash & mask;

	for (; header->slots[index] != 0; index = (index + 1) & mask) {
		uint64_t slot = header->slots[index];

		if ((slot ^ hash) <= MATCH_MASK &&
		    has_key(entry_at(header, slot & MATCH_MASK), key))
			break;
	}
	return index;
}

int spw_lookup_begin(struct spw_env *env, struct spw_buffer *lookup, uint64_t count,
		     uint64_t weight)
{
	uint64_t slot_count = 1;
	size_t size;
	int rc;

	while (slot_count <= count + count / 2)
		slot_count *= 2;
	size = sizeof(struct header) + slot_count * sizeof(uint64_t);
	rc = spw_buffer_reserve(env, lookup, size + count * sizeof(struct entry) + weight);
	if (rc < 0)
		return rc;
	memset(lookup->data, 0, size);
	SPW_ITEMS(*lookup, struct header)->slot_count = slot_count;
	lookup->size = size;
	return SPW_OK;
}

void spw_lookup_add(struct spw_buffer *lookup, struct spw_record record)
{
	struct header *header = SPW_ITEMS(*lookup, struct header);
	struct entry *entry = entry_at(header, lookup->size);
	uint8_t *bytes = (uint8_t *)(entry + 1);

	*entry = (struct entry){ header->latest, record.key.size, record.value.size };
	header->latest = lookup->size;
	lookup->size += sizeof(*entry) + record.key.size + record.value.size;
	assert(lookup->size <= lookup->capacity);
	memcpy(bytes, record.key.data, record.key.size);
	memcpy(bytes + record.key.size, record.value.data, record.value.size);
}

/* Each entry goes to the front of its key's list, so the last one is linked in first. */
void spw_lookup_finish(struct spw_buffer *lookup)
{
	struct header *header = SPW_ITEMS(*lookup, struct header);

	for (spw_match match = header->latest; match != 0;) {
		struct entry *entry = entry_at(header, match);
		spw_match earlier = entry->next;
		uint64_t hash = hash_of(key_of(entry));
		uint64_t *slot = &header->slots[find_slot(header, key_of(entry), hash)];

		entry->next = *slot & MATCH_MASK;
		*slot = (hash & ~MATCH_MASK) | match;
		match = earlier;
	}
}

void spw_lookup_find(struct spw_slice lookup, const struct spw_record *records, size_t count,
		     spw_match *matches)
{
	const struct header *header = lookup.data;
	size_t mask = header->slot_count - 1;
	uint64_t *hashes = matches;

	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(records[i].key);
		__builtin_prefetch(&header->slots[hashes[i] & mask]);
	}
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(entry_at(header, header->slots[hashes[i] & mask] & MATCH_MASK));
	for (size_t i = 0; i < count; i++)
		matches[i] =
			header->slots[find_slot(header, records[i].key, hashes[i])] & MATCH_MASK;
}

spw_match spw_lookup_read(struct spw_slice lookup, spw_match match, struct spw_record *record)
{
	const struct entry *entry = entry_at(lookup.data, match);

	record->key = key_of(entry);
	record->value =
		spw_bytes((const uint8_t *)(entry + 1) + entry->key_size, entry->value_size);
	return entry->next;
}
