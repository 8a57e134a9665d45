#include "formats/parquet/leaf.h"

/* The most entries that are decoded at a time. */
#define STEP ((size_t)512)

static struct spw_env *env_of(const struct spw_leaf *leaf)
{
	return leaf->pages.pool->env;
}

static void forget_page(struct spw_leaf *leaf)
{
	leaf->page.left = 0;
	leaf->ahead.size = leaf->ahead_taken = 0;
	spw_overflow_clear(&leaf->overflow);
}

static void set_resident(struct spw_leaf *leaf, size_t size)
{
	leaf->pages.pool->resident += size - leaf->resident;
	leaf->resident = size;
}

static struct spw_bookmark next_page_mark(const struct spw_leaf *leaf)
{
	return (struct spw_bookmark){ leaf->pages.offset, leaf->pages.left, leaf->rows };
}

int spw_leaf_start(struct spw_leaf *leaf, const struct spw_chunk *chunk)
{
	int rc = spw_pages_start(&leaf->pages, chunk);

	forget_page(leaf);
	leaf->rows = 0;
	leaf->current = next_page_mark(leaf);
	return rc;
}

/*
 * Decodes pages ahead into the overflow. Loading their dictionary is costly, so it goes on until
 * they have twice the dictionary's size.
 */
static int overflow(struct spw_leaf *leaf, struct spw_page_header header)
{
	size_t size = 0;
	int rc;

	for (;;) {
		rc = spw_pages_load(&leaf->pages, &header, &leaf->page);
		if (rc == SPW_OK)
			rc = spw_overflow_write(&leaf->overflow, &leaf->pages, &leaf->page, &size);
		if (rc < 0 || leaf->pages.left == 0 ||
		    size >= 2 * leaf->pages.dictionary.bytes.size)
			break;
		rc = spw_pages_next(&leaf->pages, &header);
		if (rc < 0)
			break;
	}
	spw_pages_unload(&leaf->pages, &leaf->page);
	set_resident(leaf, 0);
	return rc < 0 ? rc : spw_overflow_read(&leaf->overflow, &leaf->pages, &leaf->page);
}

/*
 * Loads the next page that may have a row from `wanted` on. Below a list only its levels can tell.
 * SPW_DONE at the end of the chunk.
 */
static int turn_page(struct spw_leaf *leaf, uint64_t wanted)
{
	const struct spw_page_pool *pool = leaf->pages.pool;
	struct spw_page_header header;
	size_t cost;

	if (!spw_overflow_is_empty(&leaf->overflow))
		return spw_overflow_read(&leaf->overflow, &leaf->pages, &leaf->page);
	for (;; leaf->rows += header.entries) {
		int rc;

		if (leaf->pages.left == 0)
			return SPW_DONE;
		leaf->current = next_page_mark(leaf);
		rc = spw_pages_next(&leaf->pages, &header);
		if (rc < 0)
			return rc;
		if (leaf->pages.leaf->repetition > 0 || leaf->rows + header.entries > wanted)
			break;
	}
	cost = spw_pages_cost(&leaf->pages, &header);
	spw_overflow_clear(&leaf->overflow);
	if (cost > pool->small_page && pool->resident - leaf->resident + cost > pool->most_resident)
		return overflow(leaf, header);
	set_resident(leaf, cost);
	return spw_pages_load(&leaf->pages, &header, &leaf->page);
}

/*
 * Counts the page's next entries that belong to rows before `end`, up to a STEP of them, and gives
 * their repetition levels.
 */
static int count_entries(struct spw_leaf *leaf, uint64_t end, size_t *count, const uint8_t **levels)
{
	struct spw_buffer *ahead = &leaf->ahead;
	size_t at;

	if (leaf->pages.leaf->repetition == 0) {
		*count = spw_min(spw_min(leaf->page.left, STEP), end - leaf->rows);
		leaf->rows += *count;
		return SPW_OK;
	}
	if (leaf->ahead_taken == ahead->size) {
		int rc = spw_buffer_reserve(env_of(leaf), ahead, STEP);

		if (rc < 0)
			return rc;
		ahead->size = spw_min(leaf->page.left, STEP);
		leaf->ahead_taken = 0;
		if (!spw_hybrid_read_bytes(&leaf->page.levels[SPW_REPETITIONS], ahead->data,
					   ahead->size))
			return SPW_DONE;
	}
	for (at = leaf->ahead_taken; at < ahead->size; at++) {
		if (ahead->data[at] == 0 && leaf->rows == end)
			break;
		leaf->rows += ahead->data[at] == 0;
	}
	*levels = ahead->data + leaf->ahead_taken;
	*count = at - leaf->ahead_taken;
	leaf->ahead_taken = at;
	return SPW_OK;
}

/* Adds entries to the leaf's levels and values. */
static int keep_entries(struct spw_leaf *leaf, size_t count, const uint8_t *repetitions)
{
	const struct spw_node *node = leaf->pages.leaf;
	struct spw_buffer *definitions = &leaf->levels[SPW_DEFINITIONS];
	/* A null takes a place in its vector too, and so does each entry in the offsets. */
	size_t cost = count * (node->type.width > 0 ? node->type.width : sizeof(int32_t));
	size_t values;
	int rc = spw_buffer_grow(env_of(leaf), definitions, count);

	if (rc == SPW_OK && repetitions != NULL)
		rc = spw_buffer_append(env_of(leaf), &leaf->levels[SPW_REPETITIONS], repetitions,
				       count);
	if (rc < 0)
		return rc;
	if (!spw_page_read_definitions(&leaf->page, node, definitions->data + definitions->size,
				       count, &values))
		return SPW_DONE;
	cost -= spw_min(cost, values * node->width);
	if (cost > *leaf->values.room)
		return SPW_NO_ROOM;
	*leaf->values.room -= cost;
	definitions->size += node->defined > 0 ? count : 0;
	leaf->entries += count;
	leaf->value_count += values;
	return spw_page_decoder_take(env_of(leaf), &leaf->page.values, values, &leaf->values);
}

static int drop_entries(struct spw_leaf *leaf, size_t count)
{
	uint8_t levels[STEP];
	size_t values;

	if (!spw_page_read_definitions(&leaf->page, leaf->pages.leaf, levels, count, &values))
		return SPW_DONE;
	return spw_page_decoder_take(env_of(leaf), &leaf->page.values, values, NULL);
}

/* Takes all entries of the rows before `end`. */
static int advance(struct spw_leaf *leaf, uint64_t end, bool keeps)
{
	while (leaf->rows < end || leaf->pages.leaf->repetition > 0) {
		const uint8_t *repetitions = NULL;
		size_t count = 0;
		int rc = leaf->page.left > 0 ? SPW_OK : turn_page(leaf, keeps ? 0 : end);

		if (rc == SPW_DONE)
			break;
		if (rc == SPW_OK)
			rc = count_entries(leaf, end, &count, &repetitions);
		if (rc == SPW_OK && count == 0)
			break;
		if (rc == SPW_OK)
			rc = keeps ? keep_entries(leaf, count, repetitions)
				   : drop_entries(leaf, count);
		if (rc != SPW_OK)
			return rc == SPW_DONE
				       ? spw_pages_damage(&leaf->pages, "has a malformed page")
				       : rc;
		leaf->page.left -= count;
	}
	return leaf->rows == end
		       ? SPW_OK
		       : spw_pages_damage(&leaf->pages, "has fewer rows than its row group");
}

int spw_leaf_skip_to(struct spw_leaf *leaf, uint64_t row)
{
	assert(row >= leaf->rows);
	return row > 0 ? advance(leaf, row, false) : SPW_OK;
}

int spw_leaf_read(struct spw_leaf *leaf, size_t rows, size_t *room)
{
	static const int32_t first_offset;
	int rc;

	leaf->saved = leaf->current;
	leaf->entries = leaf->value_count = 0;
	leaf->levels[0].size = leaf->levels[1].size = 0;
	leaf->values.bytes.size = 0;
	leaf->values.room = room;
	rc = spw_buffer_assign(env_of(leaf), &leaf->values.offsets,
			       spw_bytes(&first_offset, sizeof(first_offset)));
	if (rc == SPW_OK)
		rc = advance(leaf, leaf->rows + rows, true);
	leaf->values.room = NULL;
	return rc;
}

void spw_leaf_rewind(struct spw_leaf *leaf)
{
	forget_page(leaf);
	leaf->current = leaf->saved;
	leaf->pages.offset = leaf->saved.offset;
	leaf->pages.left = leaf->saved.left;
	leaf->rows = leaf->saved.rows;
}

int spw_leaf_check_end(const struct spw_leaf *leaf)
{
	if (leaf->page.left == 0 && leaf->pages.left == 0 && spw_overflow_is_empty(&leaf->overflow))
		return SPW_OK;
	return spw_pages_damage(&leaf->pages, "has more rows than its row group");
}

void spw_leaf_release(struct spw_leaf *leaf)
{
	struct spw_buffer *buffers[] = { &leaf->ahead,          &leaf->levels[0],
					 &leaf->levels[1],      &leaf->values.bytes,
					 &leaf->values.offsets, &leaf->pages.witnesses.bytes };

	spw_pages_unload(&leaf->pages, &leaf->page);
	set_resident(leaf, 0);
	for (size_t i = 0; i < SPW_COUNT(buffers); i++)
		spw_buffer_release(env_of(leaf), buffers[i]);
}
