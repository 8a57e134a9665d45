/*
 * spill/merge.c - a tree of losers over offset-value codes.
 *
 * Sorted keys share long prefixes, and a plain merge compares them again at every
 * level of its tree. Here each contender is one integer that describes it relative
 * to the key it last lost to: the first four-byte column in which they differ, and
 * its own bytes there, and its run. Two codes with the same base order their keys,
 * and the loser's code stays valid against the winner. So a match is a minimum and a
 * maximum; keys are read only on a tie, and only past the tied column.
 *
 * The codes come almost free. A run's next record follows the key that was just
 * output, and its block already says how much the two share. For the same reason no
 * run keeps a whole key: the bytes that a winner's block omits are always those of
 * the last key output.
 *
 * Invariants:
 *  - Every code on the path from the winner's leaf is relative to the last key output.
 *  - Records are copied out, so a block may be replaced while its batch is still lent.
 */
#include "spill/merge.h"

#include "spill/cursor.h"

/*
 * A code, from the top: FAR_COLUMN less the column, plus one; the column's bytes; how many
 * of them exist; the run. A key that equals its base has the run alone. All columns from
 * FAR_COLUMN on have one code, and so always tie.
 */
#define COLUMN ((size_t)4)
#define FAR_COLUMN (SPW_BLOCK_SIZE / COLUMN)
#define FAR_OFFSET (FAR_COLUMN * COLUMN)

#define RUN_MASK ((uint64_t)SPW_MERGE_MOST_RUNS - 1)
#define LENGTH_SHIFT 13
#define BYTES_SHIFT (LENGTH_SHIFT + 3)
#define COLUMN_SHIFT (BYTES_SHIFT + 32)
#define FULL_COLUMN ((uint64_t)COLUMN << LENGTH_SHIFT)
#define CODE_FAR ((uint64_t)1 << COLUMN_SHIFT | FULL_COLUMN)
#define CODE_EXHAUSTED ((uint64_t)1 << 63)

_Static_assert(RUN_MASK >> LENGTH_SHIFT == 0 && (FAR_COLUMN + 1) >> (63 - COLUMN_SHIFT) == 0,
	       "the fields of a code overlap");

#define ARENA_SIZE (32 * SPW_KIB)
#define LEAST_READ (8 * SPW_KIB)
#define GREATEST_READ (512 * SPW_KIB)
#define READS_PER_BLOCK 16

/* A run's current record. */
struct head {
	struct spw_packed_record record;
	const uint8_t *next, *end; /* the rest of its block */
};

struct spw_merge {
	struct spw_env *env;
	size_t count;
	size_t leaves; /* a power of two, so that the length of a climb is no surprise */
	struct spw_cursor *cursors;
	struct head *heads;
	uint64_t *tree; /* the winner, then the loser at each node */
	struct spw_buffer reads;
	struct spw_buffer blocks;
	struct spw_buffer arena;
	size_t largest_record;
	struct spw_slice last; /* the last key output, in the arena */
	struct spw_record batch[SPW_BATCH];
};

SPW_INLINE size_t key_size(const struct spw_packed_record *record)
{
	return record->shared + record->suffix_size;
}

/* Only for offsets in the suffix, or in the three header bytes that precede it. */
SPW_INLINE const uint8_t *key_at(const struct spw_packed_record *record, size_t offset)
{
	return record->suffix + (ptrdiff_t)(offset - record->shared);
}

/* `word` holds the bytes at `start` as they lie in memory; `left` of them are the key's. */
SPW_INLINE uint64_t make_code(size_t start, uint32_t word, size_t left)
{
	uint64_t length = spw_min(left, COLUMN);
	uint64_t bytes = __builtin_bswap32(word) & ~((uint64_t)UINT32_MAX >> (8 * length));

	return (FAR_COLUMN + 1 - start / COLUMN) << COLUMN_SHIFT | bytes << BYTES_SHIFT |
	       length << LENGTH_SHIFT;
}

/* For a record that shares exactly record->shared bytes with `last`, below FAR_OFFSET. */
SPW_INLINE uint64_t code_after(const struct spw_packed_record *record, struct spw_slice last)
{
	size_t start = record->shared & ~(COLUMN - 1);
	uint32_t own = UINT32_MAX << (8 * (record->shared - start));
	uint32_t word = (spw_load32((const uint8_t *)last.data + start) & ~own) |
			(spw_load32(key_at(record, start)) & own);
	bool differs = (record->suffix_size | (record->shared ^ last.size)) != 0;

	return make_code(start, word, key_size(record) - start) & -(uint64_t)differs;
}

/* Moves to the block's next record. False if copying that would leave the block or the arena. */
SPW_INLINE bool advance(const struct spw_merge *merge, struct head *head, struct spw_slice last)
{
	struct spw_packed_record record;

	head->next = spw_unpack(head->next, &record);
	head->record = record;
	return head->next <= head->end && record.shared <= spw_min(last.size, FAR_OFFSET - 1) &&
	       key_size(&record) + record.value_size <= merge->largest_record;
}

/* Moves to a run's next block, whose first key may share more with `last` than it says. */
static int refill(struct spw_merge *merge, size_t run, struct spw_slice last, uint64_t *code)
{
	struct head *head = &merge->heads[run];
	struct spw_packed_record *record = &head->record;
	int rc = spw_cursor_next(&merge->cursors[run], &head->next, &head->end);
	size_t more;

	*code = CODE_EXHAUSTED | run;
	if (rc != SPW_OK)
		return rc < 0 ? rc : SPW_OK;
	if (!advance(merge, head, last))
		return spw_cursor_refuse_block(&merge->cursors[run]);
	more = spw_min(spw_min(last.size, key_size(record)), FAR_OFFSET) - record->shared;
	more = spw_common_prefix((const uint8_t *)last.data + record->shared, record->suffix, more);
	record->shared += more;
	record->suffix += more;
	record->suffix_size -= more;
	*code = (record->shared < FAR_OFFSET ? code_after(record, last) : CODE_FAR) | run;
	return SPW_OK;
}

/*
 * Decides between codes that differ only in their runs. Returns the winner's, and leaves at
 * the node the loser's, now against the winner.
 */
SPW_INLINE uint64_t break_tie(const struct head *heads, uint64_t challenger, uint64_t *node)
{
	size_t earlier = spw_min(challenger, *node) & RUN_MASK;
	size_t later = spw_max(challenger, *node) & RUN_MASK;
	const struct spw_packed_record *a = &heads[earlier].record;
	const struct spw_packed_record *b = &heads[later].record;
	size_t start = spw_min(FAR_COLUMN + 2 - (challenger >> COLUMN_SHIFT), FAR_COLUMN) * COLUMN;
	size_t same = start + spw_common_prefix(key_at(a, start), key_at(b, start),
						spw_min(key_size(a), key_size(b)) - start);
	size_t at = same & ~(COLUMN - 1);
	uint64_t a_code =
		make_code(spw_min(at, FAR_OFFSET), spw_load32(key_at(a, at)), key_size(a) - at);
	uint64_t b_code =
		make_code(spw_min(at, FAR_OFFSET), spw_load32(key_at(b, at)), key_size(b) - at);
	uint64_t lost = spw_max(a_code, b_code) & -(uint64_t)(a_code != b_code);
	size_t swap = (earlier ^ later) & -(size_t)(b_code < a_code);

	*node = (at < FAR_OFFSET ? lost : CODE_FAR) | (later ^ swap);
	return (challenger & ~RUN_MASK) | (earlier ^ swap);
}

/* Plays one match: leaves the loser at the node and returns the winner. */
SPW_INLINE uint64_t play(const struct head *heads, uint64_t challenger, uint64_t *node)
{
	uint64_t difference = *node ^ challenger;
	uint64_t winner = spw_min(*node, challenger);
	uint64_t tied = -(uint64_t)(difference <= RUN_MASK);

	if (SPW_UNLIKELY(tied & challenger & FULL_COLUMN))
		return break_tie(heads, challenger, node);
	/* Keys that tie where they end are equal. That is too common to be worth a branch. */
	*node = (winner ^ difference) & (~tied | CODE_EXHAUSTED | RUN_MASK);
	return winner;
}

/* Each run climbs until it finds a node that no one has reached, and waits there. */
static int build_tree(struct spw_merge *merge, struct spw_slice base)
{
	const uint64_t vacant = UINT64_MAX;
	int rc = spw_buffer_assign(merge->env, &merge->arena, base);

	/* The base may be longer than any key of these runs. */
	if (rc == SPW_OK)
		rc = spw_buffer_grow(merge->env, &merge->arena, ARENA_SIZE + merge->largest_record);
	merge->last = spw_buffer_slice(&merge->arena);
	for (size_t node = 1; node < merge->leaves; node++)
		merge->tree[node] = vacant;
	for (size_t run = 0; run < merge->leaves && rc == SPW_OK; run++) {
		uint64_t climber = CODE_EXHAUSTED | run;
		size_t node = (merge->leaves + run) / 2;

		if (run < merge->count)
			rc = refill(merge, run, merge->last, &climber);
		for (; node > 0 && merge->tree[node] != vacant; node /= 2)
			climber = play(merge->heads, climber, &merge->tree[node]);
		merge->tree[node] = climber;
	}
	return rc;
}

static bool is_too_long(const struct spw_cut *cut, size_t limit)
{
	if (cut == NULL)
		return false;
	return cut->key.size > (cut->run > 0 || cut->position > 0 ? SPW_CUT_KEY_LIMIT : limit);
}

int spw_merge_seek(struct spw_merge *merge, const struct spw_cut *lower,
		   const struct spw_cut *upper)
{
	if (is_too_long(lower, SIZE_MAX) || is_too_long(upper, SPW_INDEX_KEY_LIMIT))
		return spw_error_set(&merge->env->error, SPW_EINVAL,
				     "runs cannot be cut at a key of over %zu bytes",
				     SPW_CUT_KEY_LIMIT);
	for (size_t run = 0; run < merge->count; run++) {
		int rc = spw_cursor_seek_cuts(&merge->cursors[run], lower, upper);

		if (rc < 0)
			return rc;
	}
	return build_tree(merge, lower != NULL ? lower->key : spw_string(""));
}

int spw_merge_seek_positions(struct spw_merge *merge, uint64_t start, uint64_t end, uint64_t *first)
{
	int rc = merge->count > 0 ? spw_cursor_seek_positions(merge->cursors, start, end) : SPW_OK;

	*first = merge->count > 0 ? merge->cursors->first.position : 0;
	return rc < 0 ? rc : build_tree(merge, spw_string(""));
}

/* Like spw_copy(), but `to` may lie right behind the bytes wanted: all are loaded first. */
SPW_INLINE void copy_shared(uint8_t *to, const uint8_t *last, size_t size)
{
	uint8_t bytes[32];

	if (size > sizeof(bytes)) {
		memmove(to, last, size);
		return;
	}
	memcpy(bytes, last, sizeof(bytes));
	memcpy(to, bytes, sizeof(bytes));
}

SPW_HOT static int fill_batch(struct spw_merge *merge, size_t *count)
{
	struct head *heads = merge->heads;
	uint64_t *tree = merge->tree;
	size_t leaves = merge->leaves;
	uint64_t winner = tree[0];
	struct spw_slice last = { memmove(merge->arena.data, merge->last.data, merge->last.size),
				  merge->last.size };
	uint8_t *to = merge->arena.data + last.size;
	const uint8_t *full = to + ARENA_SIZE;
	size_t taken = 0;

	while (winner < CODE_EXHAUSTED && taken < SPW_BATCH && to < full) {
		size_t run = winner & RUN_MASK;
		struct head *head = &heads[run];
		struct spw_packed_record *record = &head->record;
		/* All ones for a new key. One that repeats is not copied again. */
		size_t fresh = -(size_t)(winner > RUN_MASK);
		const uint8_t *key = last.data;

		copy_shared(to, key, record->shared & fresh);
		spw_copy(to + (record->shared & fresh),
			 record->suffix + (record->suffix_size & ~fresh),
			 (record->suffix_size & fresh) + record->value_size);
		last = spw_bytes(key + ((size_t)(to - key) & fresh), key_size(record));
		to += last.size & fresh;
		merge->batch[taken++] = (struct spw_record){ last, { to, record->value_size } };
		to += record->value_size;

		if (SPW_LIKELY(head->next < head->end)) {
			if (SPW_UNLIKELY(!advance(merge, head, last)))
				return spw_cursor_refuse_block(&merge->cursors[run]);
			__builtin_prefetch(head->next + 128);
			winner = code_after(record, last) | run;
		} else {
			uint64_t code;
			int rc = refill(merge, run, last, &code);

			if (rc < 0)
				return rc;
			winner = code;
		}
		for (size_t node = (leaves + run) / 2; node > 0; node /= 2)
			winner = play(heads, winner, &tree[node]);
	}
	tree[0] = winner;
	merge->last = last;
	*count = taken;
	return taken > 0 ? SPW_OK : SPW_DONE;
}

int spw_merge_next(struct spw_merge *merge, struct spw_record **records, size_t *count)
{
	*records = merge->batch;
	return fill_batch(merge, count);
}

static size_t largest_block(struct spw_run run)
{
	return spw_run_totals(run).largest_block;
}

static size_t block_room(size_t block_size)
{
	return spw_round_up(block_size + SPW_PADDING, 64);
}

/* The last key, the batch, and the record that overfills it. */
static size_t arena_size(size_t largest_record)
{
	return 2 * largest_record + ARENA_SIZE + SPW_INDEX_KEY_LIMIT;
}

size_t spw_merge_fixed_cost(size_t largest_record)
{
	return arena_size(largest_record) + SPW_DECOMPRESSOR_BYTES + SPW_BLOCK_SIZE + 64 * SPW_KIB;
}

/* A long record is a block of its own, which would take too many reads of the usual size. */
static size_t least_read(size_t block_size)
{
	if (block_size <= SPW_BLOCK_SIZE / 2)
		return LEAST_READ;
	return spw_clamp(block_size / READS_PER_BLOCK, 2 * LEAST_READ, GREATEST_READ);
}

size_t spw_merge_block_cost(size_t block_size)
{
	return block_room(block_size) + 2 * least_read(block_size) + sizeof(struct spw_cursor) +
	       SPW_KIB;
}

size_t spw_merge_run_cost(struct spw_run run)
{
	return spw_merge_block_cost(largest_block(run));
}

static void lay_out_cursors(struct spw_merge *merge, struct spw_run list, size_t read_size)
{
	uint8_t *staging = merge->blocks.data;
	uint8_t *block = staging + SPW_BLOCK_SIZE;
	struct spw_run run;

	for (; spw_run_take(&list, &run); merge->count++) {
		struct spw_cursor *cursor = &merge->cursors[merge->count];
		size_t room = block_room(largest_block(run));

		*cursor = (struct spw_cursor){ .run = run,
					       .number = merge->count,
					       .block = block,
					       .block_room = room - SPW_PADDING,
					       .staging = staging };
		spw_file_reader_init(&cursor->reader, merge->env,
				     merge->reads.data + 2 * read_size * merge->count, read_size);
		block += room;
	}
}

static int allocate(struct spw_merge *merge, struct spw_run list, size_t memory)
{
	struct spw_env *env = merge->env;
	size_t largest_record = spw_run_totals(list).largest_record;
	size_t least = spw_merge_fixed_cost(largest_record);
	size_t count = spw_max(spw_run_count(list), 1);
	size_t blocks = SPW_BLOCK_SIZE;
	size_t reads = 0;
	size_t read_size;
	struct spw_run run;
	int rc;

	for (struct spw_run rest = list; spw_run_take(&rest, &run);) {
		least += spw_merge_run_cost(run);
		blocks += block_room(largest_block(run));
		reads += least_read(largest_block(run));
	}
	read_size = (reads + (memory - spw_min(least, memory)) / 2) / count;
	read_size = spw_round_down(spw_clamp(read_size, LEAST_READ, GREATEST_READ), SPW_PAGE);

	merge->largest_record = largest_record;
	merge->leaves = 1;
	while (merge->leaves < count)
		merge->leaves *= 2;
	merge->cursors = spw_new(env, count * sizeof(*merge->cursors));
	merge->heads = spw_new(env, count * sizeof(*merge->heads));
	merge->tree = spw_new(env, merge->leaves * sizeof(*merge->tree));
	if (merge->cursors == NULL || merge->heads == NULL || merge->tree == NULL)
		return (int)env->error.code;
	rc = spw_codec_prepare_decompressor(env);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &merge->arena, arena_size(largest_record));
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &merge->blocks, blocks);
	if (rc == SPW_OK)
		rc = spw_io_buffer_reserve(env, &merge->reads, 2 * read_size * count);
	if (rc == SPW_OK)
		lay_out_cursors(merge, list, read_size);
	return rc;
}

int spw_merge_open(struct spw_merge **merge, struct spw_env *env, struct spw_run list,
		   size_t memory)
{
	int rc;

	*merge = NULL;
	if (spw_run_count(list) > SPW_MERGE_MOST_RUNS)
		return spw_error_set(&env->error, SPW_EINVAL, "a merge takes at most %d runs",
				     SPW_MERGE_MOST_RUNS);
	*merge = spw_new(env, sizeof(**merge));
	if (*merge == NULL)
		return (int)env->error.code;
	(*merge)->env = env;
	rc = allocate(*merge, list, memory);
	if (rc < 0) {
		spw_merge_free(*merge);
		*merge = NULL;
	}
	return rc;
}

void spw_merge_free(struct spw_merge *merge)
{
	struct spw_env *env;

	if (merge == NULL)
		return;
	env = merge->env;
	for (size_t run = 0; run < merge->count; run++)
		spw_file_reader_close(&merge->cursors[run].reader);
	spw_io_buffer_release(env, &merge->reads);
	spw_buffer_release(env, &merge->blocks);
	spw_buffer_release(env, &merge->arena);
	spw_delete(env, merge->cursors);
	spw_delete(env, merge->heads);
	spw_delete(env, merge->tree);
	spw_delete(env, merge);
}
