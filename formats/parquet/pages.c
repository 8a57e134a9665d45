#include "formats/parquet/pages.h"

#include "formats/parquet/codecs.h"

#include <isa-l/crc.h>

#define HEADER_STEP 256
#define MALFORMED_PAGE "has a malformed page"

void spw_page_pool_release(struct spw_page_pool *pool)
{
	struct spw_buffer *buffers[] = { &pool->header,        &pool->stored, &pool->levels[0],
					 &pool->levels[1],     &pool->staged, &pool->values.bytes,
					 &pool->values.offsets };

	for (size_t i = 0; i < SPW_COUNT(buffers); i++)
		spw_buffer_release(pool->env, buffers[i]);
	spw_file_release(pool->env, &pool->scratch);
}

int spw_pages_damage(const struct spw_pages *pages, const char *fault)
{
	return spw_error_set(&pages->pool->env->error, SPW_EDATA, "%s is damaged: column '%s' %s",
			     pages->pool->file->window.name, pages->column, fault);
}

int spw_pages_start(struct spw_pages *pages, const struct spw_chunk *chunk)
{
	const struct spw_parquet_file *file = pages->pool->file;
	uint64_t rows = file->end_row - file->first_row;

	if (chunk->physical != pages->leaf->physical ||
	    (pages->leaf->repetition > 0 ? chunk->entries < rows : chunk->entries != rows))
		return spw_pages_damage(pages, "does not match its row group");
	if (!spw_page_codec_is_known(chunk->codec))
		return spw_error_set(&pages->pool->env->error, SPW_EDATA,
				     "%s is compressed with %s; write it again with snappy or zstd",
				     file->window.name,
				     chunk->codec == CODEC_LZO ? "LZO" : "an unknown codec");
	pages->codec = chunk->codec;
	pages->offset = chunk->offset;
	pages->left = chunk->entries;
	pages->dictionary_header.body = 0;
	pages->dictionary.bytes.size = 0;
	return SPW_OK;
}

/* Has reads noted in the leaf's own log. Returns the log to go back to. */
static struct spw_witness_log *use_own_log(struct spw_pages *pages)
{
	struct spw_env *env = pages->pool->env;
	struct spw_witness_log *usual = env->witnesses;

	if (usual != NULL)
		env->witnesses = &pages->witnesses;
	return usual;
}

/* Headers */

static uint8_t read_encoding(struct spw_thrift_reader *reader, struct spw_thrift_field field)
{
	uint8_t encoding = spw_thrift_count(reader, field, UINT8_MAX);

	return encoding == ENCODING_PLAIN_DICTIONARY ? ENCODING_DICTIONARY : encoding;
}

static void read_details(struct spw_thrift_reader *reader, struct spw_thrift_field field,
			 struct spw_page_header *header)
{
	bool has_levels = field.id == HEADER_DATA;

	for (field = spw_thrift_struct(reader, field); spw_thrift_next(reader, &field);) {
		if (field.id == DATA_ENTRIES)
			header->entries = spw_thrift_count(reader, field, INT32_MAX);
		else if (field.id == DATA_ENCODING)
			header->encoding = read_encoding(reader, field);
		else if (has_levels && field.id == DATA_DEFINITION_ENCODING)
			header->level_encodings[SPW_DEFINITIONS] = read_encoding(reader, field);
		else if (has_levels && field.id == DATA_REPETITION_ENCODING)
			header->level_encodings[SPW_REPETITIONS] = read_encoding(reader, field);
		else
			spw_thrift_skip(reader, field);
	}
}

static void read_details_v2(struct spw_thrift_reader *reader, struct spw_thrift_field field,
			    struct spw_page_header *header)
{
	for (field = spw_thrift_struct(reader, field); spw_thrift_next(reader, &field);) {
		if (field.id == V2_ENTRIES)
			header->entries = spw_thrift_count(reader, field, INT32_MAX);
		else if (field.id == V2_ENCODING)
			header->encoding = read_encoding(reader, field);
		else if (field.id == V2_DEFINITION_SIZE)
			header->level_sizes[SPW_DEFINITIONS] =
				spw_thrift_count(reader, field, INT32_MAX);
		else if (field.id == V2_REPETITION_SIZE)
			header->level_sizes[SPW_REPETITIONS] =
				spw_thrift_count(reader, field, INT32_MAX);
		else if (field.id == V2_IS_COMPRESSED)
			header->is_compressed = spw_thrift_integer(reader, field) != 0;
		else
			spw_thrift_skip(reader, field);
	}
}

static size_t levels_size(const struct spw_page_header *header)
{
	return (size_t)header->level_sizes[SPW_REPETITIONS] + header->level_sizes[SPW_DEFINITIONS];
}

static int read_header(struct spw_pages *pages, struct spw_page_header *header)
{
	struct spw_page_pool *pool = pages->pool;
	struct spw_thrift_reader reader = { pool->env, &pool->file->window, &pool->header,
					    HEADER_STEP, .end = pool->file->footer };
	struct spw_witness_log *usual = use_own_log(pages);
	struct spw_thrift_field field = { 0 };

	*header = (struct spw_page_header){ .kind = UINT8_MAX, .is_compressed = true };
	spw_thrift_seek(&reader, pages->offset);
	while (spw_thrift_next(&reader, &field)) {
		header->has_checksum |= field.id == HEADER_CHECKSUM;
		if (field.id == HEADER_KIND)
			header->kind = spw_thrift_count(&reader, field, INT8_MAX);
		else if (field.id == HEADER_SIZE)
			header->size = spw_thrift_count(&reader, field, INT32_MAX);
		else if (field.id == HEADER_STORED_SIZE)
			header->stored_size = spw_thrift_count(&reader, field, INT32_MAX);
		else if (field.id == HEADER_CHECKSUM)
			header->checksum = (uint32_t)spw_thrift_integer(&reader, field);
		else if (field.id == HEADER_DATA || field.id == HEADER_DICTIONARY)
			read_details(&reader, field, header);
		else if (field.id == HEADER_DATA_V2)
			read_details_v2(&reader, field, header);
		else
			spw_thrift_skip(&reader, field);
	}
	pool->env->witnesses = usual;
	header->body = spw_thrift_offset(&reader);
	header->is_compressed &= pages->codec != CODEC_NONE;
	if (!header->is_compressed)
		header->size = header->stored_size;
	if (reader.rc == SPW_OK &&
	    (header->kind == UINT8_MAX || header->stored_size > reader.end - header->body ||
	     levels_size(header) > spw_min(header->size, header->stored_size)))
		return spw_pages_damage(pages, "has a page with a malformed header");
	return reader.rc;
}

int spw_pages_next(struct spw_pages *pages, struct spw_page_header *header)
{
	assert(pages->left > 0);
	do {
		int rc = read_header(pages, header);

		if (rc < 0)
			return rc;
		pages->offset = header->body + header->stored_size;
		if (header->kind != PAGE_DICTIONARY)
			continue;
		/* After a step back, the reader may meet the same one again. */
		if (pages->dictionary_header.body != 0 &&
		    pages->dictionary_header.body != header->body)
			return spw_pages_damage(pages, "has two dictionaries");
		pages->dictionary_header = *header;
	} while ((header->kind != PAGE_DATA && header->kind != PAGE_DATA_V2) ||
		 header->entries == 0);
	if (header->entries > pages->left)
		return spw_pages_damage(pages, "has more values than its footer says");
	pages->left -= header->entries;
	return SPW_OK;
}

/* Bodies */

static bool needs_dictionary(const struct spw_pages *pages, const struct spw_page_header *header)
{
	return header->encoding == ENCODING_DICTIONARY && pages->dictionary_header.body != 0;
}

size_t spw_pages_cost(const struct spw_pages *pages, const struct spw_page_header *header)
{
	const struct spw_page_header *dictionary = &pages->dictionary_header;
	size_t index = pages->leaf->width == 0 ? dictionary->entries * sizeof(uint32_t) : 0;

	return header->size + (needs_dictionary(pages, header) ? dictionary->size + index : 0);
}

/* A buffer that once held a much larger page would keep memory that nobody counts as resident. */
static int fit(struct spw_env *env, struct spw_buffer *buffer, size_t size)
{
	if (buffer->capacity > size + size / 2 + SPW_PAGE || buffer->capacity < size)
		spw_buffer_release(env, buffer);
	buffer->size = 0;
	return spw_buffer_reserve(env, buffer, size);
}

static int read_body(struct spw_pages *pages, const struct spw_page_header *header,
		     struct spw_buffer *bytes)
{
	struct spw_page_pool *pool = pages->pool;
	struct spw_buffer *stored = header->is_compressed ? &pool->stored : bytes;
	size_t levels = levels_size(header);
	struct spw_witness_log *usual;
	int rc = fit(pool->env, bytes, header->size);

	if (rc == SPW_OK)
		rc = spw_buffer_reserve(pool->env, stored, header->stored_size);
	if (rc < 0)
		return rc;
	usual = use_own_log(pages);
	rc = spw_window_peek(pool->env, &pool->file->window, stored->data, header->stored_size,
			     header->body);
	pool->env->witnesses = usual;
	if (rc == SPW_OK && header->has_checksum &&
	    crc32_gzip_refl(0, stored->data, header->stored_size) != header->checksum)
		return spw_pages_damage(pages, "has a page with a wrong checksum");
	if (rc == SPW_OK && header->is_compressed) {
		memcpy(bytes->data, stored->data, levels);
		rc = spw_page_decompress(
			pool->env, pages->codec,
			spw_bytes(stored->data + levels, header->stored_size - levels),
			bytes->data + levels, header->size - levels);
	}
	if (pool->stored.capacity > pool->most_resident / 4)
		spw_buffer_release(pool->env, &pool->stored);
	bytes->size = rc == SPW_OK ? header->size : 0;
	return rc == SPW_DONE ? spw_pages_damage(pages, "has a page that does not decompress") : rc;
}

static void drop_dictionary(struct spw_pages *pages)
{
	spw_buffer_release(pages->pool->env, &pages->dictionary.bytes);
	spw_buffer_release(pages->pool->env, &pages->dictionary.starts);
	pages->dictionary.count = 0;
}

static int provide_dictionary(struct spw_pages *pages, const struct spw_page_header *header)
{
	struct spw_dictionary *dictionary = &pages->dictionary;
	int rc;

	if (!needs_dictionary(pages, header))
		drop_dictionary(pages);
	if (!needs_dictionary(pages, header) || dictionary->bytes.size > 0)
		return SPW_OK;
	rc = read_body(pages, &pages->dictionary_header, &dictionary->bytes);
	dictionary->count = pages->dictionary_header.entries;
	return rc < 0 ? rc : spw_dictionary_index(pages->pool->env, dictionary, pages->leaf);
}

/* Takes the levels of one kind off the front of a page. */
static bool open_levels(const struct spw_page_header *header, size_t kind, unsigned greatest,
			struct spw_slice *page, struct spw_hybrid *levels)
{
	unsigned width = spw_bit_width(greatest);
	unsigned encoding = header->level_encodings[kind];
	size_t size = header->level_sizes[kind];

	if (header->kind == PAGE_DATA && greatest > 0) {
		if (encoding == ENCODING_RLE && page->size >= sizeof(uint32_t))
			size = spw_load32(spw_take_bytes(page, sizeof(uint32_t)).data);
		else if (encoding == ENCODING_BIT_PACKED)
			size = ((size_t)header->entries * width + 7) / 8;
		else
			return false;
	}
	if (size > page->size)
		return false;
	*levels = spw_hybrid_of(spw_take_bytes(page, size), width);
	if (header->kind == PAGE_DATA && greatest > 0 && encoding == ENCODING_BIT_PACKED) {
		*levels = spw_hybrid_of_bits(levels->rest.data, header->entries, width);
		levels->is_reversed = true;
	}
	return true;
}

static int refuse_size(const struct spw_pages *pages, const struct spw_page_header *header)
{
	struct spw_error *error = &pages->pool->env->error;
	size_t size = spw_pages_cost(pages, header);
	size_t stored = spw_max(header->stored_size, pages->dictionary_header.stored_size);
	/* Brotli has a window besides, of up to twice the page. */
	size_t peak = size + stored + (pages->codec == CODEC_BROTLI ? 2 * size : 0);

	spw_error_format(error, SPW_EMEMORY,
			 "%s: a page of column '%s' takes %.1f MiB, which does not fit",
			 pages->pool->file->window.name, pages->column,
			 (double)(size + stored) / (double)SPW_MIB);
	error->wanted_share = 3 * peak + 4 * SPW_MIB;
	return SPW_EMEMORY;
}

int spw_pages_load(struct spw_pages *pages, const struct spw_page_header *header,
		   struct spw_page *page)
{
	struct spw_slice rest;
	int rc;

	page->left = 0;
	if (header->encoding > ENCODING_BYTE_STREAMS)
		return spw_error_set(&pages->pool->env->error, SPW_EDATA,
				     "%s: column '%s' has the unknown encoding %u",
				     pages->pool->file->window.name, pages->column,
				     header->encoding);
	rc = provide_dictionary(pages, header);
	if (rc == SPW_OK)
		rc = read_body(pages, header, &page->bytes);
	rest = spw_buffer_slice(&page->bytes);
	for (size_t kind = 0; kind < SPW_COUNT(page->levels) && rc == SPW_OK; kind++) {
		if (!open_levels(header, kind, spw_greatest_level(pages->leaf, kind), &rest,
				 &page->levels[kind]))
			rc = SPW_DONE;
	}
	if (rc == SPW_OK)
		rc = spw_page_decoder_open(&page->values, pages->leaf, header->encoding, rest,
					   &pages->dictionary);
	if (rc == SPW_OK)
		page->left = header->entries;
	if (rc == SPW_EMEMORY)
		return refuse_size(pages, header);
	return rc == SPW_DONE ? spw_pages_damage(pages, MALFORMED_PAGE) : rc;
}

void spw_pages_unload(struct spw_pages *pages, struct spw_page *page)
{
	drop_dictionary(pages);
	spw_buffer_release(pages->pool->env, &page->bytes);
	spw_buffer_release(pages->pool->env, &page->values.previous);
	page->left = 0;
}

bool spw_page_read_definitions(struct spw_page *page, const struct spw_node *leaf, uint8_t *levels,
			       size_t count, size_t *value_count)
{
	struct spw_hybrid *hybrid = &page->levels[SPW_DEFINITIONS];
	uint8_t greatest = leaf->defined;
	bool is_one_run =
		hybrid->bits == NULL && hybrid->left >= count && hybrid->value == greatest;
	size_t values = 0;
	bool is_beyond = false;

	*value_count = count;
	if (greatest == 0)
		return true;
	if (!spw_hybrid_read_bytes(hybrid, levels, count))
		return false;
	if (is_one_run)
		return true;
	for (size_t i = 0; i < count; i++) {
		values += levels[i] == greatest;
		is_beyond |= levels[i] > greatest;
	}
	*value_count = values;
	return !is_beyond;
}
