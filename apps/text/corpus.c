/*
 * apps/text/corpus.c - joins bags with the vocabulary.
 *
 * If the vocabulary fits in memory, it is broadcast as a hash table and the bags stay
 * where they are. The table leaves out terms that occur in just one document, as most terms of
 * real text do. If it does not fit, the postings are shuffled to their terms and back.
 */
#include "apps/text/corpus.h"

#include <assert.h>

enum {
	SLOTS_PER_TERM = 2,
	OFFSET_BITS = 40, /* a slot's low bits locate its entry; the rest are from the hash */
	BROADCAST_PIECE = 32 * 1024,
	LOOKUP_BATCH = 32,
};

#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)

struct census {
	uint64_t documents;
	uint64_t postings;
	/* The table is its slots, followed by a bag whose counts are the frequencies. */
	uint64_t slots;
	uint64_t table_size;
};

/* The vocabulary */

static int emit_terms(spw_call *call, struct spw_slice name, struct spw_slice bag)
{
	struct bag_entry entry;
	int result = SPW_OK;

	while (result == SPW_OK && bag_take(&bag, &entry))
		result = spw_emit(call, entry.term, spw_string("\1"));
	return result;
}

static int tally_terms(spw_call *call, const struct spw_record *records, size_t count)
{
	struct census census = { 0 };

	for (size_t i = 0; i < count; i++) {
		uint64_t frequency = (uint64_t)spw_value_int(records[i].value);
		unsigned char numbers[ENTRY_OVERHEAD];
		unsigned char *end =
			put_varint(put_varint(numbers, records[i].key.size), frequency);

		if (records[i].key.size == 0)
			census.documents = frequency;
		census.postings += frequency;
		if (frequency > 1) {
			census.slots += SLOTS_PER_TERM;
			census.table_size += records[i].key.size + (size_t)(end - numbers);
		}
	}
	return spw_emit(call, spw_string(""), spw_bytes(&census, sizeof(census)));
}

static int add_tallies(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		       struct spw_slice value)
{
	struct census *sum = total->data;
	struct census part;

	memcpy(&part, value.data, sizeof(part));
	sum->documents += part.documents;
	sum->postings += part.postings;
	sum->slots += part.slots;
	sum->table_size += part.table_size;
	return SPW_OK;
}

/* `census` starts zeroed. */
static int take_census(spw_dataset *vocabulary, struct census *census)
{
	struct spw_slice total;
	int result = spw_reduce(spw_map_batches(vocabulary, tally_terms, NULL), add_tallies, NULL,
				&total);

	if (result == SPW_OK)
		memcpy(census, total.data, sizeof(*census));
	/* Even a table without terms needs an empty slot, to end a search. */
	census->slots++;
	census->table_size += census->slots * sizeof(uint64_t);
	return result < 0 ? result : SPW_OK;
}

/* The join in memory */

static size_t home_slot(uint64_t hash, const struct census *census)
{
	return (size_t)((__uint128_t)hash * census->slots >> 64);
}

static size_t next_slot(size_t slot, const struct census *census)
{
	return slot + 1 < census->slots ? slot + 1 : 0;
}

static int begin_table(spw_call *call)
{
	const struct census *census = spw_config(call);
	struct scratch *table = spw_state(call);
	int result = scratch_reset(call, table, census->table_size);

	table->size = census->slots * sizeof(uint64_t);
	return result;
}

static int add_to_table(spw_call *call, struct spw_slice term, struct spw_slice frequency)
{
	const struct census *census = spw_config(call);
	struct bag_entry entry = { term, (uint64_t)spw_value_int(frequency) };
	struct scratch *table = spw_state(call);
	uint64_t *slots = table->data;
	uint64_t hash;
	size_t slot;

	if (entry.count == 1)
		return SPW_OK;
	hash = spw_hash(term.data, term.size, 0);
	for (slot = home_slot(hash, census); slots[slot] != 0;)
		slot = next_slot(slot, census);
	slots[slot] = hash << OFFSET_BITS | table->size;
	scratch_end_at(table, bag_put(scratch_end(table), entry));
	assert(table->size <= census->table_size);
	return SPW_OK;
}

static int emit_table(spw_call *call)
{
	struct spw_slice rest = scratch_bytes(spw_state(call));
	int result = SPW_OK;

	while (result == SPW_OK && rest.size > 0) {
		size_t size = rest.size < BROADCAST_PIECE ? rest.size : BROADCAST_PIECE;

		result = spw_emit(call, spw_string(""), spw_bytes(take_bytes(&rest, size), size));
	}
	return result;
}

/* Returns the term's document frequency, which is 1 for a term that the table leaves out. */
static uint64_t look_up(struct spw_slice table, const struct census *census, struct spw_slice term,
			uint64_t hash)
{
	const uint64_t *slots = table.data;

	for (size_t at = home_slot(hash, census); slots[at] != 0; at = next_slot(at, census)) {
		struct spw_slice rest = table;
		struct bag_entry entry;

		if ((slots[at] & ~OFFSET_MASK) != hash << OFFSET_BITS)
			continue;
		take_bytes(&rest, slots[at] & OFFSET_MASK);
		if (bag_take(&rest, &entry) && entry.term.size == term.size &&
		    memcmp(entry.term.data, term.data, term.size) == 0)
			return entry.count;
	}
	return 1;
}

/* Takes a few entries off `bag` at a time, so that their cache misses overlap. */
static int look_up_some(spw_call *call, struct spw_slice table, struct spw_slice *bag)
{
	const struct census *census = spw_config(call);
	const uint64_t *slots = table.data;
	struct scratch *joined = spw_state(call);
	struct bag_entry entries[LOOKUP_BATCH];
	uint64_t hashes[LOOKUP_BATCH];
	size_t size_before = bag->size;
	size_t count = 0;
	unsigned char *to;
	int result;

	for (; count < LOOKUP_BATCH && bag_take(bag, &entries[count]); count++) {
		hashes[count] = spw_hash(entries[count].term.data, entries[count].term.size, 0);
		__builtin_prefetch(&slots[home_slot(hashes[count], census)]);
	}
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch((const char *)table.data +
				   (slots[home_slot(hashes[i], census)] & OFFSET_MASK));
	result = scratch_reserve(call, joined, size_before - bag->size + count * ENTRY_OVERHEAD);
	if (result < 0)
		return result;
	to = scratch_end(joined);
	for (size_t i = 0; i < count; i++)
		to = put_varint(bag_put(to, entries[i]),
				look_up(table, census, entries[i].term, hashes[i]));
	scratch_end_at(joined, to);
	return SPW_OK;
}

static int look_up_bag(spw_call *call, struct spw_record *record)
{
	struct scratch *joined = spw_state(call);
	struct spw_slice table;
	int result = spw_side_bytes(call, 0, &table);

	joined->size = 0;
	while (result == SPW_OK && record->value.size > 0)
		result = look_up_some(call, table, &record->value);
	record->value = scratch_bytes(joined);
	return result;
}

static spw_dataset *join_in_memory(spw_dataset *bags, spw_dataset *vocabulary,
				   const struct census *census)
{
	struct spw_closure building = {
		.config = census,
		.config_size = sizeof(*census),
		.state_size = sizeof(struct scratch),
	};
	struct spw_closure looking_up = building;
	spw_dataset *table;

	building.begin = begin_table;
	building.end = emit_table;
	table = spw_broadcast(spw_map_partitions(vocabulary, add_to_table, &building));
	looking_up.sides = &table;
	looking_up.side_count = 1;
	return spw_map_values(bags, look_up_bag, &looking_up);
}

/* The join on disk */

/* The value is the count and then the name. */
static int key_by_term(spw_call *call, struct spw_slice name, struct spw_slice bag)
{
	struct bag_entry entry;

	while (bag_take(&bag, &entry)) {
		unsigned char *value;
		unsigned char *end;
		void *room;
		int result =
			spw_emit_reserve(call, entry.term.size + ENTRY_OVERHEAD + name.size, &room);

		if (result < 0)
			return result;
		value = mempcpy(room, entry.term.data, entry.term.size);
		end = mempcpy(put_varint(value, entry.count), name.data, name.size);
		spw_emit_commit(call, entry.term.size, (size_t)(end - value));
	}
	return SPW_OK;
}

static int key_by_name(spw_call *call, const struct spw_record *term,
		       const struct spw_record *posting)
{
	struct spw_slice name = posting->value;
	struct bag_entry entry = { term->key, take_varint(&name) };
	unsigned char *value;
	unsigned char *end;
	void *room;
	int result = spw_emit_reserve(call, name.size + entry.term.size + ENTRY_OVERHEAD, &room);

	if (result < 0)
		return result;
	value = mempcpy(room, name.data, name.size);
	end = put_varint(bag_put(value, entry), (uint64_t)spw_value_int(term->value));
	spw_emit_commit(call, name.size, (size_t)(end - value));
	return SPW_OK;
}

/* The last sort is stable, so a document's terms stay in order. */
static spw_dataset *join_on_disk(spw_dataset *bags, spw_dataset *vocabulary)
{
	spw_dataset *postings = spw_flat_map(bags, key_by_term, NULL);

	postings = spw_join(vocabulary, postings, SPW_INNER_JOIN, key_by_name, NULL, NULL);
	return spw_sort_by_key(postings, NULL);
}

int corpus_read(struct invocation *invocation, struct corpus *corpus)
{
	spw_dataset *bags = read_documents(invocation);
	spw_dataset *terms = spw_flat_map(spw_retain(bags), emit_terms, NULL);
	spw_dataset *vocabulary = spw_reduce_by_key(terms, spw_sum_int, NULL);
	struct census census = { 0 };
	int result = bags ? expect_output(invocation) : SPW_EINVAL;

	if (result == SPW_OK)
		result = take_census(spw_retain(vocabulary), &census);
	if (result < 0)
		return result;
	corpus->documents = census.documents;
	corpus->postings = census.postings;
	if (census.table_size <= spw_job_allowance(invocation->job) / 3 * 2)
		corpus->bags = join_in_memory(bags, vocabulary, &census);
	else
		corpus->bags = join_on_disk(bags, vocabulary);
	return SPW_OK;
}
