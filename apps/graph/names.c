/*
 * apps/graph/names.c - numbering nodes without a dictionary of them all.
 *
 *  1. The edges are cut into chunks, each with as many names as a table in memory holds.
 *     Within its chunk a name has an alias, so an edge becomes two aliases.
 *  2. The names are shuffled, once for each chunk and not for each edge, and numbered.
 *  3. Each chunk gets the numbers of its aliases, and translates its edges.
 */
#include "apps/graph/names.h"

#include "apps/graph/rows.h"

#include <assert.h>

enum {
	/* Step 3 holds a number for each alias, even if it resumes with the smallest budget. */
	MOST_ALIASES = 1 << 19,
	EDGES_PER_PARTITION = 1 << 20,
	MOST_PARTITIONS = 4096,
	EDGES_PER_RECORD = 16 * BUCKETS_BATCH,
	LOOKAHEAD = 16,
	FIRST_SPELLINGS_SIZE = 4096,
	PARCEL_BITS = 11,
	PARCELS = 1 << PARCEL_BITS,
	TRANSLATIONS_PER_PARCEL = 62,
};

/* Steps 1 and 2 each emit two kinds of record, which the first byte of the key tells apart. */
enum tag { BY_NAME, BY_CHUNK, BY_BLOCK };

struct numbering {
	uint64_t edges;
	uint32_t partitions;
	uint32_t unused;
};

struct __attribute__((packed)) mention {
	uint64_t chunk;
	uint32_t alias;
};

struct translation {
	uint32_t alias, number;
};

static int emit_tagged(spw_call *call, enum tag tag, struct spw_slice key, struct spw_slice value)
{
	void *room;
	int result = spw_emit_reserve(call, 1 + key.size + value.size, &room);
	uint8_t *record = room;

	if (result < 0)
		return result;
	record[0] = tag;
	memcpy(record + 1, key.data, key.size);
	memcpy(record + 1 + key.size, value.data, value.size);
	spw_emit_commit(call, 1 + key.size, value.size);
	return SPW_OK;
}

static int keep_tagged(spw_call *call, const struct spw_record *records, size_t count)
{
	const uint8_t *tag = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		const uint8_t *key = records[i].key.data;

		if (*key == *tag)
			result = spw_emit(call, spw_bytes(key + 1, records[i].key.size - 1),
					  records[i].value);
	}
	return result;
}

static spw_dataset *select_tagged(spw_dataset *mixed, uint8_t tag)
{
	struct spw_closure wanted = { .config = &tag, .config_size = sizeof(tag) };

	return spw_map_batches(mixed, keep_tagged, &wanted);
}

/* Step 1 */

struct slot {
	uint32_t check; /* bits of the hash that did not choose the slot */
	uint32_t end;   /* the offset of the name, after its spelling; 0 if the slot is free */
};

/* In `spellings`, this precedes each name. */
struct spelling {
	uint32_t alias, size;
};

struct chunk {
	uint64_t id;
	uint32_t started; /* how many chunks this partition has started */
	uint32_t aliases;
	struct slot *slots; /* at most half full */
	size_t slot_count;
	char *spellings;
	size_t used, capacity;
	size_t edge_count;
	struct numbered_edge edges[EDGES_PER_RECORD];
};

static int begin_chunks(spw_call *call)
{
	const struct numbering *numbering = spw_config(call);
	struct chunk *chunk = spw_state(call);
	size_t most =
		least(spw_allowance(call) / 2 / sizeof(struct slot), 2 * (size_t)MOST_ALIASES);
	int result;

	chunk->slot_count = 8 * (size_t)LOOKAHEAD;
	while (chunk->slot_count < 4 * numbering->edges && 2 * chunk->slot_count <= most)
		chunk->slot_count *= 2;
	chunk->capacity = FIRST_SPELLINGS_SIZE;
	result = spw_allocate(call, chunk->capacity, (void **)&chunk->spellings);
	if (result < 0)
		return result;
	return spw_allocate(call, chunk->slot_count * sizeof(struct slot), (void **)&chunk->slots);
}

static int emit_edges(spw_call *call)
{
	struct chunk *chunk = spw_state(call);
	struct spw_slice edges = { chunk->edges, chunk->edge_count * sizeof(*chunk->edges) };

	chunk->edge_count = 0;
	if (edges.size == 0)
		return SPW_OK;
	return emit_tagged(call, BY_CHUNK, spw_bytes(&chunk->id, sizeof(chunk->id)), edges);
}

/* The id is the partition and a count. A file and offset would repeat if a file is named twice. */
static int start_chunk(spw_call *call, struct chunk *chunk)
{
	int result = emit_edges(call);

	if (result != SPW_OK)
		return result;
	chunk->id = (uint64_t)spw_partition(call) << 32 | chunk->started++;
	if (chunk->aliases > 0)
		memset(chunk->slots, 0, chunk->slot_count * sizeof(struct slot));
	chunk->aliases = 0;
	chunk->used = 0;
	return SPW_OK;
}

/* Makes sure that the chunk can take both names. */
static int admit(spw_call *call, struct chunk *chunk, const struct edge *edge)
{
	size_t size = 2 * sizeof(struct spelling) + edge->source.size + edge->target.size;
	size_t most;
	int result = SPW_OK;

	if (chunk->aliases == 0 || chunk->aliases + 2 > chunk->slot_count / 2)
		result = start_chunk(call, chunk);
	if (result != SPW_OK || chunk->used + size <= chunk->capacity)
		return result;
	most = greatest(least(spw_allowance(call) / 2, INT32_MAX), size);
	if (chunk->used + size > most)
		result = start_chunk(call, chunk);
	if (result != SPW_OK)
		return result;
	chunk->capacity = least(2 * (chunk->capacity + size), most);
	return spw_reallocate(call, chunk->capacity, (void **)&chunk->spellings);
}

static int find_alias(spw_call *call, struct chunk *chunk, struct spw_slice name, uint64_t hash,
		      uint32_t *alias)
{
	size_t mask = chunk->slot_count - 1;
	uint32_t check = (uint32_t)(hash >> 32);
	struct spelling spelling;
	struct mention mention;
	size_t at;

	for (at = hash & mask; chunk->slots[at].end != 0; at = (at + 1) & mask) {
		const char *known = chunk->spellings + chunk->slots[at].end;

		if (chunk->slots[at].check != check)
			continue;
		memcpy(&spelling, known - sizeof(spelling), sizeof(spelling));
		*alias = spelling.alias;
		if (spelling.size == name.size && memcmp(known, name.data, name.size) == 0)
			return SPW_OK;
	}
	assert(chunk->aliases < chunk->slot_count / 2);
	assert(chunk->used + sizeof(spelling) + name.size <= chunk->capacity);
	*alias = chunk->aliases++;
	spelling = (struct spelling){ *alias, (uint32_t)name.size };
	memcpy(chunk->spellings + chunk->used, &spelling, sizeof(spelling));
	chunk->used += sizeof(spelling);
	chunk->slots[at] = (struct slot){ check, (uint32_t)chunk->used };
	memcpy(chunk->spellings + chunk->used, name.data, name.size);
	chunk->used += name.size;
	mention = (struct mention){ chunk->id, *alias };
	return emit_tagged(call, BY_NAME, name, spw_bytes(&mention, sizeof(mention)));
}

/* Fetches all slots, and then all spellings, ahead of their use, so that the misses overlap. */
static int add_edges(spw_call *call, struct chunk *chunk, const struct edge *edges, size_t count)
{
	uint64_t hashes[2 * LOOKAHEAD];
	size_t mask = chunk->slot_count - 1;
	int result = SPW_OK;

	for (size_t i = 0; i < 2 * count; i++) {
		struct spw_slice name = i % 2 ? edges[i / 2].target : edges[i / 2].source;

		hashes[i] = spw_hash(name.data, name.size, 0);
		__builtin_prefetch(&chunk->slots[hashes[i] & mask]);
	}
	for (size_t i = 0; i < 2 * count; i++)
		__builtin_prefetch(chunk->spellings + chunk->slots[hashes[i] & mask].end);
	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct numbered_edge aliases = { 0 };

		result = admit(call, chunk, &edges[i]);
		if (result == SPW_OK)
			result = find_alias(call, chunk, edges[i].source, hashes[2 * i],
					    &aliases.source);
		if (result == SPW_OK)
			result = find_alias(call, chunk, edges[i].target, hashes[2 * i + 1],
					    &aliases.target);
		chunk->edges[chunk->edge_count++] = aliases;
		if (result == SPW_OK && chunk->edge_count == EDGES_PER_RECORD)
			result = emit_edges(call);
	}
	return result;
}

/* Rewrites a block with a tab after each source and each target, and nothing else. */
static int tidy_block(spw_call *call, struct spw_slice block, struct spw_slice unused)
{
	const struct edge_format *format = spw_config(call);
	struct edge_reader reader;
	struct edge edge;
	void *room = NULL;
	char *end;
	int result = edge_reader_open(&reader, call, *format, block);

	if (result == SPW_OK)
		result = spw_emit_reserve(call, block.size + 1, &room);
	for (end = room;
	     result == SPW_OK && (result = edge_reader_next(&reader, &edge)) == SPW_OK;) {
		end = mempcpy(end, edge.source.data, edge.source.size);
		*end++ = '\t';
		end = mempcpy(end, edge.target.data, edge.target.size);
		*end++ = '\t';
	}
	if (result < 0)
		return result;
	spw_emit_commit(call, (size_t)(end - (char *)room), 0);
	return SPW_OK;
}

static struct spw_slice take_name(const char **at, const char *end)
{
	const char *start = *at;
	const char *tab = memchr(start, '\t', (size_t)(end - start));

	assert(tab);
	*at = tab + 1;
	return spw_bytes(start, (size_t)(tab - start));
}

static int alias_block(spw_call *call, struct spw_slice block, struct spw_slice unused)
{
	const char *at = block.data;
	const char *end = at + block.size;
	int result = SPW_OK;

	while (at < end && result == SPW_OK) {
		struct edge edges[LOOKAHEAD];
		size_t count = 0;

		for (; count < LOOKAHEAD && at < end; count++) {
			edges[count].source = take_name(&at, end);
			edges[count].target = take_name(&at, end);
		}
		result = add_edges(call, spw_state(call), edges, count);
	}
	return result;
}

/* Step 2 */

/* Translations on their way to one chunk, which the shuffle moves as one record. */
struct parcel {
	uint64_t chunk;
	size_t count;
	struct translation translations[TRANSLATIONS_PER_PARCEL];
};

struct registry {
	uint64_t names; /* of this partition, so far */
	struct parcel parcels[PARCELS];
};

/* Fibonacci hashing, which spreads both halves of an id. */
static struct parcel *parcel_for(struct registry *registry, uint64_t chunk)
{
	return &registry->parcels[chunk * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PARCEL_BITS)];
}

static int send_parcel(spw_call *call, struct parcel *parcel)
{
	size_t size = parcel->count * sizeof(*parcel->translations);

	parcel->count = 0;
	if (size == 0)
		return SPW_OK;
	return emit_tagged(call, BY_CHUNK, spw_bytes(&parcel->chunk, sizeof(parcel->chunk)),
			   spw_bytes(parcel->translations, size));
}

static int send_parcels(spw_call *call)
{
	struct registry *registry = spw_state(call);
	int result = SPW_OK;

	for (size_t i = 0; i < PARCELS && result == SPW_OK; i++)
		result = send_parcel(call, &registry->parcels[i]);
	return result;
}

static int emit_name(spw_call *call, struct spw_slice name, uint32_t number)
{
	uint16_t place = (uint16_t)number;
	void *room;
	int result = spw_emit_reserve(call, 1 + BLOCK_KEY_SIZE + sizeof(place) + name.size, &room);
	uint8_t *key = room;

	if (result < 0)
		return result;
	key[0] = BY_BLOCK;
	block_key_put(key + 1, number >> BLOCK_BITS);
	memcpy(key + 1 + BLOCK_KEY_SIZE, &place, sizeof(place));
	memcpy(key + 1 + BLOCK_KEY_SIZE + sizeof(place), name.data, name.size);
	spw_emit_commit(call, 1 + BLOCK_KEY_SIZE, sizeof(place) + name.size);
	return SPW_OK;
}

/*
 * Of P partitions, partition p hands out p, p + P, p + 2P and so on. The hash gives each about as
 * many names, so few numbers stay unused.
 */
static int number_name(spw_call *call, struct spw_slice name, spw_values *mentions)
{
	const struct numbering *numbering = spw_config(call);
	struct registry *registry = spw_state(call);
	uint64_t number = registry->names++ * numbering->partitions + spw_partition(call);
	struct spw_slice value;
	int result;

	if (number > UINT32_MAX)
		return spw_fail(call, "the graph has over four billion nodes, which is the limit");
	result = emit_name(call, name, (uint32_t)number);
	while (result == SPW_OK && spw_values_next(mentions, &value)) {
		const struct mention *mention = value.data;
		struct parcel *parcel = parcel_for(registry, mention->chunk);

		if (parcel->chunk != mention->chunk || parcel->count == TRANSLATIONS_PER_PARCEL)
			result = send_parcel(call, parcel);
		parcel->chunk = mention->chunk;
		parcel->translations[parcel->count++] =
			(struct translation){ mention->alias, (uint32_t)number };
	}
	return result;
}

/* Step 3 */

struct translator {
	struct row_packer packer;
	uint32_t *numbers; /* by alias */
};

static int begin_translating(spw_call *call)
{
	const struct numbering *numbering = spw_config(call);
	struct translator *translator = spw_state(call);

	return spw_allocate(call, least(2 * numbering->edges, MOST_ALIASES) * sizeof(uint32_t),
			    (void **)&translator->numbers);
}

static int translate_edges(spw_call *call, struct translator *translator, struct spw_slice aliased)
{
	size_t total = aliased.size / sizeof(struct numbered_edge);
	int result = SPW_OK;

	for (size_t first = 0; first < total && result == SPW_OK; first += BUCKETS_BATCH) {
		struct numbered_edge edges[BUCKETS_BATCH];
		size_t count = least(total - first, BUCKETS_BATCH);

		memcpy(edges, (const char *)aliased.data + first * sizeof(*edges),
		       count * sizeof(*edges));
		for (size_t i = 0; i < count; i++) {
			edges[i].source = translator->numbers[edges[i].source];
			edges[i].target = translator->numbers[edges[i].target];
		}
		result = row_packer_add(call, &translator->packer, edges, count);
	}
	return result;
}

static int translate_chunk(spw_call *call, struct spw_slice chunk, spw_values *translations,
			   spw_values *edges)
{
	struct translator *translator = spw_state(call);
	struct spw_slice value;
	int result = SPW_OK;

	while (spw_values_next(translations, &value)) {
		for (size_t at = 0; at < value.size; at += sizeof(struct translation)) {
			struct translation translation;

			memcpy(&translation, (const char *)value.data + at, sizeof(translation));
			translator->numbers[translation.alias] = translation.number;
		}
	}
	while (result == SPW_OK && spw_values_next(edges, &value))
		result = translate_edges(call, translator, value);
	return result;
}

static int end_translating(spw_call *call)
{
	struct translator *translator = spw_state(call);

	return row_packer_finish(call, &translator->packer);
}

/* The plan */

static spw_dataset *store_for_two(spw_dataset *dataset)
{
	spw_dataset *stored = spw_cache(dataset);

	/* Releasing a cached dataset lets the engine delete it once both readers are done. */
	spw_release(spw_retain(stored));
	return spw_retain(stored);
}

spw_dataset *number_names(spw_dataset *text, struct edge_format format, uint64_t edges,
			  spw_dataset **names)
{
	struct numbering numbering = {
		.edges = edges,
		.partitions = (uint32_t)least(edges / EDGES_PER_PARTITION + 1, MOST_PARTITIONS),
	};
	struct spw_closure aliasing = { .config = &numbering,
					.config_size = sizeof(numbering),
					.state_size = sizeof(struct chunk),
					.begin = begin_chunks,
					.end = emit_edges,
					.whole_partitions = true };
	struct spw_closure counting = { .config = &numbering,
					.config_size = sizeof(numbering),
					.state_size = sizeof(struct registry),
					.end = send_parcels,
					.whole_partitions = true };
	struct spw_closure translating = { .config = &numbering,
					   .config_size = sizeof(numbering),
					   .state_size = sizeof(struct translator),
					   .begin = begin_translating,
					   .end = end_translating };
	struct spw_shuffle_options by_hash = { .partitions = numbering.partitions };
	struct spw_closure tidying = { .config = &format,
				       .config_size = sizeof(format),
				       .promises = SPW_IGNORES_FILE_NAMES };
	spw_dataset *tidied = spw_divide(spw_flat_map(text, tidy_block, &tidying));
	spw_dataset *aliased = store_for_two(spw_flat_map(tidied, alias_block, &aliasing));
	spw_dataset *numbered = store_for_two(spw_group_by_key(select_tagged(aliased, BY_NAME),
							       number_name, &counting, &by_hash));
	spw_dataset *translations = select_tagged(numbered, BY_CHUNK);

	*names = select_tagged(numbered, BY_BLOCK);
	return spw_cogroup(translations, select_tagged(aliased, BY_CHUNK), translate_chunk,
			   &translating, NULL);
}
