/*
 * A small page is a header, a byte for each level, and plain values with a byte for a boolean. A
 * header without entries sends the reader on to another extent. Extents double, so the file takes a
 * few times the largest page of each leaf, however many pages pass through it.
 */
#include "formats/parquet/overflow.h"

#include "spill/scratch.h"

#define FIRST_EXTENT (256 * SPW_KIB)
/* Only so few values of unknown length are added before the page's size is checked again. */
#define BYTES_STEP 4

struct small_header {
	uint64_t entries;
	uint64_t size; /* of the whole page; without entries, the offset to go on at */
};

static int append(struct spw_overflow *overflow, struct spw_page_pool *pool, struct spw_slice page)
{
	struct small_header jump = { 0, pool->scratch_size };
	int rc = pool->scratch.path != NULL ? SPW_OK
					    : spw_scratch_open(pool->env, &pool->scratch, "pages");

	if (rc == SPW_OK && overflow->written + page.size + sizeof(jump) > overflow->end) {
		uint64_t size = spw_max(2 * (overflow->end - overflow->start), FIRST_EXTENT);

		if (spw_overflow_is_empty(overflow))
			overflow->read = pool->scratch_size;
		else
			rc = spw_file_write(pool->env, &pool->scratch, &jump, sizeof(jump),
					    overflow->written);
		overflow->start = overflow->written = pool->scratch_size;
		pool->scratch_size += spw_max(size, page.size + sizeof(jump));
		overflow->end = pool->scratch_size;
	}
	if (rc == SPW_OK)
		rc = spw_file_write(pool->env, &pool->scratch, page.data, page.size,
				    overflow->written);
	overflow->written += page.size;
	return rc;
}

/* Adds entries of the page to the pool's levels and values. */
static int decode(struct spw_page_pool *pool, const struct spw_node *leaf, struct spw_page *page,
		  size_t count)
{
	uint8_t *levels[2];
	size_t values;

	for (size_t kind = 0; kind < SPW_COUNT(levels); kind++) {
		int rc = spw_buffer_grow(pool->env, &pool->levels[kind], count);

		if (rc < 0)
			return rc;
		levels[kind] = pool->levels[kind].data + pool->levels[kind].size;
		pool->levels[kind].size += spw_greatest_level(leaf, kind) > 0 ? count : 0;
	}
	if ((leaf->repetition > 0 && !spw_hybrid_read_bytes(&page->levels[SPW_REPETITIONS],
							    levels[SPW_REPETITIONS], count)) ||
	    !spw_page_read_definitions(page, leaf, levels[SPW_DEFINITIONS], count, &values))
		return SPW_DONE;
	page->left -= count;
	return spw_page_decoder_take(pool->env, &page->values, values, &pool->values);
}

static size_t decoded_size(const struct spw_page_pool *pool)
{
	return sizeof(struct small_header) + pool->levels[0].size + pool->levels[1].size +
	       pool->values.bytes.size + pool->values.offsets.size;
}

/* Appends the pool's decoded levels and values to pool->staged, as one small page. */
static int stage(struct spw_page_pool *pool, size_t entries)
{
	const struct spw_values_out *values = &pool->values;
	struct small_header header = { entries, decoded_size(pool) };
	int rc = spw_buffer_grow(pool->env, &pool->staged, header.size);
	int32_t start = 0;
	uint8_t *out;

	if (rc < 0)
		return rc;
	out = mempcpy(pool->staged.data + pool->staged.size, &header, sizeof(header));
	out = mempcpy(out, pool->levels[0].data, pool->levels[0].size);
	out = mempcpy(out, pool->levels[1].data, pool->levels[1].size);
	if (values->offsets.size == 0 && values->bytes.size > 0)
		memcpy(out, values->bytes.data, values->bytes.size);
	for (size_t i = 0; i < SPW_LENGTH(values->offsets, int32_t); i++) {
		uint32_t size = (uint32_t)(SPW_ITEMS(values->offsets, int32_t)[i] - start);

		out = mempcpy(mempcpy(out, &size, sizeof(size)), values->bytes.data + start, size);
		start += (int32_t)size;
	}
	pool->staged.size += header.size;
	return SPW_OK;
}

static int stage_small_page(struct spw_page_pool *pool, const struct spw_node *leaf,
			    struct spw_page *page)
{
	size_t step = leaf->width > 0 ? pool->small_page / (leaf->width + 2) + 1 : BYTES_STEP;
	size_t entries = page->left;
	size_t room = INT32_MAX;
	int rc;

	pool->levels[0].size = pool->levels[1].size = 0;
	pool->values.bytes.size = pool->values.offsets.size = 0;
	pool->values.room = &room;
	do
		rc = decode(pool, leaf, page, spw_min(step, page->left));
	while (rc == SPW_OK && leaf->width == 0 && page->left > 0 &&
	       decoded_size(pool) < pool->small_page);
	pool->values.room = NULL;
	return rc == SPW_OK ? stage(pool, entries - page->left) : rc;
}

int spw_overflow_write(struct spw_overflow *overflow, const struct spw_pages *pages,
		       struct spw_page *page, size_t *size)
{
	struct spw_page_pool *pool = pages->pool;
	int rc = SPW_OK;

	while (rc == SPW_OK && page->left > 0) {
		pool->staged.size = 0;
		while (rc == SPW_OK && page->left > 0 && pool->staged.size < FIRST_EXTENT / 4)
			rc = stage_small_page(pool, pages->leaf, page);
		if (rc == SPW_OK)
			rc = append(overflow, pool, spw_buffer_slice(&pool->staged));
		*size += pool->staged.size;
	}
	return rc > 0 ? spw_pages_damage(pages, "has a malformed page") : rc;
}

/* Makes `bytes` hold at least `least` bytes from the offset on, and up to `most`. */
static int fetch(struct spw_page_pool *pool, struct spw_buffer *bytes, uint64_t offset,
		 size_t least, size_t most)
{
	size_t got = 0;
	int rc = spw_buffer_reserve(pool->env, bytes, most);

	if (rc == SPW_OK)
		rc = spw_file_read(pool->env, &pool->scratch, bytes->data, most, offset, &got);
	if (rc == SPW_OK && got < least)
		return spw_error_set(&pool->env->error, SPW_EIO, "%s is cut short",
				     pool->scratch.path);
	bytes->size = got;
	return rc;
}

int spw_overflow_read(struct spw_overflow *overflow, const struct spw_pages *pages,
		      struct spw_page *page)
{
	struct spw_page_pool *pool = pages->pool;
	size_t usual = pool->small_page + pool->small_page / 4;
	struct small_header header;
	struct spw_slice rest;
	int rc;

	assert(!spw_overflow_is_empty(overflow));
	if (page->bytes.capacity > 2 * usual)
		spw_buffer_release(pool->env, &page->bytes);
	for (;; overflow->read = header.size) {
		rc = fetch(pool, &page->bytes, overflow->read, sizeof(header), usual);
		if (rc < 0)
			return rc;
		memcpy(&header, page->bytes.data, sizeof(header));
		if (header.entries > 0)
			break;
	}
	if (header.size > page->bytes.size &&
	    (rc = fetch(pool, &page->bytes, overflow->read, header.size, header.size)) < 0)
		return rc;
	overflow->read += header.size;
	rest = spw_bytes(page->bytes.data + sizeof(header), header.size - sizeof(header));
	for (size_t kind = 0; kind < SPW_COUNT(page->levels); kind++) {
		size_t count = spw_greatest_level(pages->leaf, kind) > 0 ? header.entries : 0;

		page->levels[kind] =
			spw_hybrid_of_bits(spw_take_bytes(&rest, count).data, count, 8);
	}
	page->values.encoding = ENCODING_PLAIN;
	page->values.rest = rest;
	page->left = header.entries;
	return SPW_OK;
}
