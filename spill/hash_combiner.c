/*
 * spill/hash_combiner.c - combining in a hash table, ahead of the sort.
 *
 * A batch is hashed first and probed second, so the slots can be prefetched. A short
 * key lives in its slot and compares as two words; a sum is updated in place.
 *
 * A full table is not emptied. The keys that came first are mostly the frequent
 * ones, so it keeps absorbing those and lets the others pass to the sort buffer. It
 * is emptied only when few records find their key. If that does not help, it rests:
 * for a while it lets all records pass.
 *
 * Invariant: a key's values leave in input order. Whatever passes by does so either
 * before the key enters the table, or after its total has left. Only sums are exempt.
 */
#include "spill/combiner.h"
#include "spill/hash.h"

#define INLINE_KEY ((size_t)15)
#define TAG_SHIFT 56
#define LONG_TAG ((uint64_t)0xff << TAG_SHIFT)
#define EVICTED UINT64_MAX

#define FIRST_CAPACITY ((size_t)1024)
#define RECORDS_PER_REVIEW ((size_t)1 << 18)

/*
 * A short key is its bytes, with its size plus one in the top byte of `high`. A long
 * one is its hash in `low`, and LONG_TAG and its cell in `high`. A vacant slot is zero.
 */
struct slot {
	uint64_t low, high;
	uint64_t state; /* a sum, or the cell of a total */
};

/* Bytes in the arena. */
struct cell {
	uint32_t size, capacity;
	uint8_t data[];
};

struct probe {
	uint64_t low, high;
	struct slot *home;
};

/* The records of a batch that pass the table by. */
struct passing {
	size_t count;
	struct spw_record records[SPW_BATCH];
};

struct table {
	struct spw_sink sink;
	struct spw_combiner combiner;
	size_t memory;
	struct spw_buffer slots;
	size_t capacity;
	size_t count;
	struct spw_buffer arena;
	bool full;
	size_t seen, missed; /* since the last review; a miss is a key that was not there */
	size_t reviews;      /* since the table was last empty */
	size_t resting;      /* records yet to pass unseen */
	uint64_t masks[2]
		      [INLINE_KEY + 1]; /* by a key's size: which bits of each word are its own */
	uint64_t tags[INLINE_KEY + 1];
	struct probe probes[SPW_BATCH];
};

SPW_INLINE bool is_sum(enum spw_combiner_kind kind)
{
	return kind == SPW_COMBINE_SUM || kind == SPW_COMBINE_COUNT;
}

SPW_INLINE uint64_t amount_of(const struct spw_record *record, enum spw_combiner_kind kind)
{
	if (kind == SPW_COMBINE_COUNT)
		return 1;
	if (SPW_LIKELY(record->value.size == 1))
		return (uint64_t)(*(const int8_t *)record->value.data);
	return (uint64_t)spw_load_int(record->value);
}

void spw_set_ones(struct spw_record *records, size_t count)
{
	static const uint8_t one[1 + SPW_PADDING] = { 1 };

	for (size_t i = 0; i < count; i++)
		records[i].value = spw_bytes(one, 1);
}

static int pass_by(struct table *table, struct spw_record *records, size_t count)
{
	if (table->combiner.kind == SPW_COMBINE_COUNT)
		spw_set_ones(records, count);
	return spw_sink_push(table->sink.next, records, count);
}

SPW_INLINE size_t home_of(uint64_t low, uint64_t high, size_t capacity)
{
	__uint128_t product = (__uint128_t)(low ^ 0x9e3779b97f4a7c15) * (high ^ 0xd1b54a32d192ed03);
	uint64_t hash = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9e3779b97f4a7c15;

	return ((hash >> 32) * capacity) >> 32;
}

SPW_INLINE struct slot *after(const struct table *table, struct slot *slot)
{
	struct slot *slots = SPW_ITEMS(table->slots, struct slot);

	return slot + 1 == slots + table->capacity ? slots : slot + 1;
}

static struct cell *cell_at(const struct table *table, uint64_t offset)
{
	return (struct cell *)(void *)(table->arena.data + (offset & ~LONG_TAG));
}

static struct spw_slice cell_bytes(const struct table *table, uint64_t offset)
{
	const struct cell *cell = cell_at(table, offset);

	return spw_bytes(cell->data, cell->size);
}

/* Returns SPW_DONE if the table has no room for it. */
static int new_cell(struct table *table, struct spw_slice bytes, size_t capacity, uint64_t *offset)
{
	struct spw_buffer *arena = &table->arena;
	size_t size = sizeof(struct cell) + spw_round_up(capacity, 8);
	struct cell *cell;

	if (arena->size + size > arena->capacity) {
		size_t allowed = table->memory - spw_min(table->memory, table->slots.capacity);
		size_t wanted = spw_min(2 * (arena->size + size), allowed);
		int rc;

		table->full |= arena->size + size > allowed;
		if (table->full)
			return SPW_DONE;
		rc = spw_buffer_reserve(table->sink.env, arena, wanted);
		if (rc < 0)
			return rc;
	}
	*offset = arena->size;
	arena->size += size;
	cell = cell_at(table, *offset);
	cell->size = bytes.size;
	cell->capacity = size - sizeof(*cell);
	memcpy(cell->data, bytes.data, bytes.size);
	return SPW_OK;
}

static int resize(struct table *table, size_t capacity)
{
	struct spw_buffer old = table->slots;
	struct spw_buffer fresh = { .size = 0 };
	int rc = spw_buffer_reserve(table->sink.env, &fresh, capacity * sizeof(struct slot));

	if (rc < 0)
		return rc;
	fresh.size = capacity * sizeof(struct slot);
	memset(fresh.data, 0, fresh.size);
	table->slots = fresh;
	table->capacity = capacity;
	for (size_t i = 0; i < SPW_LENGTH(old, struct slot); i++) {
		const struct slot *moved = &SPW_ITEMS(old, struct slot)[i];
		struct slot *slot;

		if (moved->high == 0)
			continue;
		slot = SPW_ITEMS(fresh, struct slot) +
		       home_of(moved->low, spw_min(moved->high, LONG_TAG), capacity);
		while (slot->high != 0)
			slot = after(table, slot);
		*slot = *moved;
	}
	spw_buffer_release(table->sink.env, &old);
	return SPW_OK;
}

/* Keeps the load under a half for one more batch, leaving the arena its proportion. */
static int make_room(struct table *table)
{
	size_t per_slot = sizeof(struct slot) + table->arena.size / table->capacity;
	size_t most = spw_min(table->memory / (per_slot + 1), UINT32_MAX);
	size_t wanted = 4 * table->capacity;

	if (table->full || table->count + SPW_BATCH <= table->capacity / 2)
		return SPW_OK;
	if (wanted + wanted / 2 > most)
		wanted = most;
	wanted = spw_whole_huge_pages(wanted * sizeof(struct slot)) / sizeof(struct slot);
	table->full = wanted < table->capacity + table->capacity / 2;
	return table->full ? SPW_OK : resize(table, wanted);
}

SPW_HOT static void prepare_probes(struct table *table, const struct spw_record *records,
				   size_t count)
{
	struct slot *slots = SPW_ITEMS(table->slots, struct slot);
	size_t capacity = table->capacity;

	for (size_t i = 0; i < count; i++) {
		const uint8_t *key = records[i].key.data;
		size_t size = records[i].key.size;
		struct probe probe = { .high = LONG_TAG };

		if (SPW_LIKELY(size <= INLINE_KEY)) {
			probe.low = spw_load64(key) & table->masks[0][size];
			probe.high =
				(spw_load64(key + 8) & table->masks[1][size]) | table->tags[size];
		} else {
			probe.low = spw_hash(key, size, 0);
		}
		probe.home = slots + home_of(probe.low, probe.high, capacity);
		/* More fetches can be under way to the second-level cache than to the first. */
		__builtin_prefetch(probe.home, 0, 2);
		__builtin_prefetch(&probe.home->state, 0, 2);
		table->probes[i] = probe;
	}
}

/* Never true of a long key, whose slot names a cell: cell 0 is left unused. */
SPW_INLINE bool is_at_home(const struct probe *probe)
{
	return ((probe->home->low ^ probe->low) | (probe->home->high ^ probe->high)) == 0;
}

/* The key's slot, or the vacant one where it would go. */
SPW_INLINE struct slot *find(const struct table *table, const struct probe *probe,
			     const struct spw_record *record)
{
	for (struct slot *slot = probe->home;; slot = after(table, slot)) {
		if (slot->low == probe->low) {
			if (probe->high != LONG_TAG
				    ? slot->high == probe->high
				    : slot->high >= LONG_TAG &&
					      spw_equal(cell_bytes(table, slot->high), record->key))
				return slot;
		}
		if (slot->high == 0)
			return slot;
	}
}

/* Returns SPW_DONE if the record must pass by. */
static int insert(struct table *table, struct slot *slot, const struct probe *probe,
		  const struct spw_record *record)
{
	uint64_t key_cell = 0;
	uint64_t state = amount_of(record, table->combiner.kind);
	int rc = SPW_OK;

	if (probe->high == LONG_TAG)
		rc = new_cell(table, record->key, record->key.size, &key_cell);
	if (rc == SPW_OK && !is_sum(table->combiner.kind))
		rc = new_cell(table, record->value, record->value.size, &state);
	if (rc != SPW_OK)
		return rc;
	*slot = (struct slot){ probe->low, probe->high | key_cell, state };
	table->count++;
	return SPW_OK;
}

/* Returns SPW_DONE if the record must pass by. */
static int update(struct table *table, struct slot *slot, const struct spw_record *record)
{
	struct spw_accumulator total;
	struct spw_record outgrown;
	struct cell *cell;
	int rc;

	if (slot->state == EVICTED)
		return SPW_DONE;
	cell = cell_at(table, slot->state);
	total = (struct spw_accumulator){ cell->data, cell->size };
	rc = table->combiner.combine(table->combiner.call, record->key, &total, record->value);
	if (rc < 0)
		return rc;
	if (total.size <= cell->capacity) {
		if (total.data != cell->data)
			memmove(cell->data, total.data, total.size);
		cell->size = total.size;
		return SPW_OK;
	}
	outgrown = (struct spw_record){ record->key, { total.data, total.size } };
	rc = new_cell(table, outgrown.value, total.size + total.size / 2, &slot->state);
	if (rc != SPW_DONE)
		return rc;
	slot->state = EVICTED;
	return spw_sink_push(table->sink.next, &outgrown, 1);
}

/*
 * A key's home is the slot that its hash names. This swaps a key with the one that is there, so
 * that frequent keys are found at the first look. All slots between the two are taken, so the other
 * stays within reach.
 */
SPW_INLINE struct slot *bring_home(struct slot *slot, struct slot *home,
				   enum spw_combiner_kind kind)
{
	struct slot found = *slot;

	/* Counts tell which is the more frequent. Otherwise the more recent is a good guess. */
	if (kind == SPW_COMBINE_COUNT && found.state <= home->state)
		return slot;
	*slot = *home;
	*home = found;
	return home;
}

/*
 * Settles the records whose keys are at home, with no branch to mispredict, and lists
 * the others. Those are then added out of order, which does not change a sum.
 */
SPW_INLINE size_t add_at_home(const struct probe *probes, const struct spw_record *records,
			      size_t count, enum spw_combiner_kind kind, uint16_t *pending)
{
	size_t left = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint64_t amount = amount_of(&records[i], kind);
		uint64_t at_home = is_at_home(&probes[i]);

		probes[i].home->state += amount & -at_home;
		pending[left] = (uint16_t)i;
		left += !at_home;
	}
	return left;
}

/*
 * For a full table, where most keys that are not at home are not there at all. Proving that would
 * cost more than it saves, so they get one more look, again with no branch. Only long keys, which
 * no look finds, stay pending. The others that are not found go to `passing`.
 */
SPW_INLINE size_t add_next_door(const struct table *table, const struct spw_record *records,
				enum spw_combiner_kind kind, uint16_t *pending, size_t count,
				struct passing *passing)
{
	size_t left = 0;

	for (size_t at = 0; at < count; at++) {
		uint16_t i = pending[at];
		struct probe probe = table->probes[i];
		bool is_long = probe.high == LONG_TAG;
		uint64_t found;

		probe.home = after(table, probe.home);
		found = is_at_home(&probe);
		probe.home->state += amount_of(&records[i], kind) & -found;
		pending[left] = i;
		left += is_long;
		passing->records[passing->count] = records[i];
		passing->count += !(found | is_long);
	}
	return left;
}

/* Inlined once for each kind, which leaves each loop only its own case. */
SPW_INLINE int combine_batch(struct table *table, struct spw_record *records, size_t count,
			     enum spw_combiner_kind kind)
{
	bool sums = is_sum(kind);
	uint16_t pending[SPW_BATCH];
	size_t left = sums ? add_at_home(table->probes, records, count, kind, pending) : count;
	size_t entered = table->count;
	struct passing passing;

	passing.count = 0;
	if (sums && table->full)
		left = add_next_door(table, records, kind, pending, left, &passing);
	for (size_t at = 0; sums && at < left; at++)
		__builtin_prefetch(table->probes[pending[at]].home + 3, 1);
	for (size_t at = 0; at < left; at++) {
		size_t i = sums ? pending[at] : at;
		const struct probe *probe = &table->probes[i];
		struct slot *slot = probe->home;
		int rc = SPW_OK;

		if (sums || !is_at_home(probe)) {
			slot = find(table, probe, &records[i]);
			if (slot->high != 0)
				slot = bring_home(slot, probe->home, kind);
		}
		if (slot->high == 0)
			rc = table->full ? SPW_DONE : insert(table, slot, probe, &records[i]);
		else if (sums)
			slot->state += amount_of(&records[i], kind);
		else if (kind == SPW_COMBINE_CALL)
			rc = update(table, slot, &records[i]);
		if (rc < 0)
			return rc;
		if (rc == SPW_DONE)
			passing.records[passing.count++] = records[i];
	}
	table->seen += count;
	table->missed += passing.count + table->count - entered;
	return pass_by(table, passing.records, passing.count);
}

static struct spw_record slot_record(const struct table *table, const struct slot *slot)
{
	struct spw_record record = { .key = { slot, (slot->high >> TAG_SHIFT) - 1 } };

	if (slot->high >= LONG_TAG)
		record.key = cell_bytes(table, slot->high);
	if (is_sum(table->combiner.kind))
		record.value = spw_int_value((const int64_t *)&slot->state);
	else
		record.value = cell_bytes(table, slot->state);
	return record;
}

static int pass_totals_on(struct table *table)
{
	const struct slot *slots = SPW_ITEMS(table->slots, struct slot);
	bool sums = is_sum(table->combiner.kind);
	struct spw_record batch[SPW_BATCH];
	int rc = SPW_OK;

	for (size_t at = 0; at < table->capacity && rc == SPW_OK;) {
		const struct slot *occupied[SPW_BATCH];
		size_t count = 0;

		for (; at < table->capacity && count < SPW_BATCH; at++) {
			occupied[count] = &slots[at];
			count += (slots[at].high != 0) & (sums | (slots[at].state != EVICTED));
		}
		for (size_t i = 0; i < count; i++)
			batch[i] = slot_record(table, occupied[i]);
		rc = spw_sink_push(table->sink.next, batch, count);
	}
	return rc;
}

static int table_flush(struct spw_sink *sink)
{
	struct table *table = (struct table *)sink;
	int rc = SPW_OK;

	if (table->count > 0) {
		rc = pass_totals_on(table);
		memset(table->slots.data, 0, table->slots.size);
	}
	table->count = 0;
	table->arena.size = sizeof(struct cell);
	table->full = false;
	table->reviews = 0;
	return rc;
}

/* A hit saves several times what a miss wastes, so a low rate is still worth having. */
static int review(struct table *table)
{
	size_t hits = table->seen - table->missed;
	bool hopeless = hits < table->seen / 16;
	bool stale = table->full && hits < table->seen / 4;
	bool young = table->reviews++ <= table->count / RECORDS_PER_REVIEW + 1;

	table->seen = 0;
	table->missed = 0;
	if (!hopeless && !stale)
		return SPW_OK;
	if (young)
		table->resting = 32 * RECORDS_PER_REVIEW;
	return table_flush(&table->sink);
}

SPW_HOT static int table_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct table *table = (struct table *)sink;
	int rc;

	if (table->resting > 0) {
		table->resting -= spw_min(table->resting, count);
		return pass_by(table, records, count);
	}
	rc = make_room(table);
	if (rc < 0)
		return rc;
	prepare_probes(table, records, count);
	if (table->combiner.kind == SPW_COMBINE_COUNT)
		rc = combine_batch(table, records, count, SPW_COMBINE_COUNT);
	else if (table->combiner.kind == SPW_COMBINE_SUM)
		rc = combine_batch(table, records, count, SPW_COMBINE_SUM);
	else if (table->combiner.kind == SPW_COMBINE_FIRST)
		rc = combine_batch(table, records, count, SPW_COMBINE_FIRST);
	else
		rc = combine_batch(table, records, count, SPW_COMBINE_CALL);
	return rc == SPW_OK && table->seen >= RECORDS_PER_REVIEW ? review(table) : rc;
}

static void table_release(struct spw_sink *sink)
{
	struct table *table = (struct table *)sink;

	spw_buffer_release(sink->env, &table->slots);
	spw_buffer_release(sink->env, &table->arena);
}

struct spw_sink *spw_hash_combiner_new(struct spw_sink *next, struct spw_combiner combiner,
				       size_t memory)
{
	static const struct spw_sink_ops ops = { table_push, table_flush, table_release };
	struct table *table = spw_sink_new(next, &ops, sizeof(*table));
	int rc;

	if (table == NULL)
		return NULL;
	table->combiner = combiner;
	table->memory = memory;
	for (size_t size = 0; size <= INLINE_KEY; size++) {
		memset(&table->masks[0][size], 0xff, spw_min(size, 8));
		memset(&table->masks[1][size], 0xff, size - spw_min(size, 8));
		table->tags[size] = (uint64_t)(size + 1) << TAG_SHIFT;
	}
	rc = spw_buffer_reserve(next->env, &table->arena, SPW_PAGE);
	table->arena.size = sizeof(struct cell);
	return spw_sink_ready(&table->sink, rc < 0 ? rc : resize(table, FIRST_CAPACITY));
}
