#include "formats/parquet/chunk.h"

#include "formats/parquet/packing.h"

#define ZSTD_STATIC_LINKING_ONLY /* for a context in our memory */
#include <isa-l/crc.h>
#include <zstd.h>

/* A page ends with the first row that reaches either. Readers hold a page of each column. */
#define PAGE_ENTRIES ((size_t)32768)
#define PAGE_SIZE (PAGE_ENTRIES * sizeof(uint64_t))

#define ZSTD_LEVEL 1
#define GREATEST_STEP (INT64_C(1) << 30) /* between integers that are written as differences */

enum destination {
	TO_OUTPUT,
	TO_HOLD,    /* its dictionary must go first, and is not complete yet */
	TO_NOWHERE, /* too many are held, so all will be encoded again */
};

/* One pass over the entries of a leaf. */
struct pass {
	struct spw_env *env;
	struct spw_chunk_writer *writer;
	const struct spw_stashed_leaf *leaf;
	size_t leaf_number;
	size_t next_piece, pieces;
	struct spw_stashed_piece rest; /* of the current piece */
	size_t entries, values;        /* of the current page */
	enum destination destination;
	struct spw_chunk_note note;
	struct spw_statistics statistics;
};

/* Cutting pages */

static size_t count_values(const uint8_t *definitions, size_t count, uint8_t greatest)
{
	uint32_t values = 0;

	if (count == 0 || greatest == 0 ||
	    (*definitions == greatest && memcmp(definitions, definitions + 1, count - 1) == 0))
		return count;
	for (size_t i = 0; i < count; i++)
		values += definitions[i] == greatest;
	return values;
}

/* Tells how many of the piece's entries the page takes, and the size of their values. */
static size_t measure(struct pass *pass, size_t *size)
{
	const struct spw_stashed_leaf *leaf = pass->leaf;
	const uint8_t *repetitions = pass->rest.streams[SPW_REPETITIONS].data;
	const uint8_t *definitions = pass->rest.streams[SPW_DEFINITIONS].data;
	const uint8_t *values = pass->rest.streams[SPW_VALUES].data;
	size_t entry_room = PAGE_ENTRIES - spw_min(pass->entries, PAGE_ENTRIES);
	size_t size_room = PAGE_SIZE - spw_min(pass->writer->page[SPW_VALUES].size, PAGE_SIZE);
	uint8_t greatest = leaf->greatest[SPW_DEFINITIONS];
	bool is_flat = leaf->greatest[SPW_REPETITIONS] == 0;
	size_t count = 0;
	size_t found = 0;
	size_t bytes = 0;

	if (is_flat && leaf->width > 0 && leaf->width <= sizeof(uint64_t)) {
		count = spw_min(pass->rest.entries, entry_room);
		found = count_values(definitions, count, greatest);
		bytes = found * leaf->width;
	}
	for (; count < pass->rest.entries; count++) {
		if ((count >= entry_room || bytes >= size_room) &&
		    (is_flat || repetitions[count] == 0))
			break;
		if (greatest > 0 && definitions[count] < greatest)
			continue;
		bytes += leaf->width > 0 ? leaf->width
					 : sizeof(uint32_t) + spw_load32(values + bytes);
		found++;
	}
	pass->values += found;
	*size = bytes;
	return count;
}

/* Fills the writer's page. SPW_DONE if no entries are left. */
static int gather(struct pass *pass)
{
	struct spw_buffer *page = pass->writer->page;
	int rc = SPW_OK;

	pass->entries = pass->values = 0;
	for (size_t stream = 0; stream < SPW_STREAMS; stream++)
		page[stream].size = 0;
	while (rc == SPW_OK && (pass->rest.entries > 0 || pass->next_piece < pass->pieces)) {
		size_t count, size;

		if (pass->rest.entries == 0) {
			rc = spw_stash_piece(pass->writer->stash, pass->leaf_number,
					     pass->next_piece++, &pass->rest);
			continue;
		}
		count = measure(pass, &size);
		if (count == 0)
			break;
		pass->entries += count;
		pass->rest.entries -= count;
		for (size_t stream = 0; stream < SPW_STREAMS && rc == SPW_OK; stream++) {
			struct spw_slice *rest = &pass->rest.streams[stream];
			size_t step = spw_min(stream == SPW_VALUES ? size : count, rest->size);

			rc = spw_buffer_append(pass->env, &page[stream],
					       step > 0 ? spw_take_bytes(rest, step).data : "",
					       step);
		}
	}
	return rc == SPW_OK && pass->entries == 0 ? SPW_DONE : rc;
}

/* Encoding a page */

static uint8_t *put_levels(const struct pass *pass, size_t kind, uint8_t *out)
{
	const uint8_t *levels = pass->writer->page[kind].data;
	uint32_t *numbers = SPW_ITEMS(pass->writer->numbers, uint32_t);
	uint8_t *start = out + sizeof(uint32_t);
	size_t count = pass->entries;

	if (pass->leaf->greatest[kind] == 0)
		return out;
	if (memcmp(levels, levels + 1, count - 1) == 0) {
		out = spw_varint_put(start, 2 * count);
		*out++ = *levels;
	} else {
		for (size_t i = 0; i < count; i++)
			numbers[i] = levels[i];
		memset(numbers + count, 0, 8 * sizeof(*numbers));
		out = spw_hybrid_put(start, numbers, count,
				     spw_bit_width(pass->leaf->greatest[kind]));
	}
	spw_store32(start - sizeof(uint32_t), (uint32_t)(out - start));
	return out;
}

/* Writes the page's levels, and gives room for its values at `*out`. */
static int begin_page(const struct pass *pass, uint8_t **out)
{
	struct spw_chunk_writer *writer = pass->writer;
	/* No level takes more than a byte, and the headers of runs take less than that again. */
	size_t bound = 4 * pass->entries +
		       spw_max(writer->page[SPW_VALUES].size, spw_packing_bound(pass->values)) +
		       SPW_KIB;
	int rc = spw_buffer_reserve(pass->env, &writer->encoded, bound);

	if (rc == SPW_OK)
		rc = spw_buffer_reserve(pass->env, &writer->numbers,
					(pass->entries + 8) * sizeof(uint32_t));
	if (rc == SPW_OK)
		*out = put_levels(pass, SPW_DEFINITIONS,
				  put_levels(pass, SPW_REPETITIONS, writer->encoded.data));
	return rc;
}

static int compress(struct spw_env *env, struct spw_chunk_writer *writer, struct spw_slice bytes,
		    struct spw_slice *stored)
{
	size_t bound = ZSTD_compressBound(bytes.size);
	size_t size = ZSTD_estimateCCtxSize(ZSTD_LEVEL);
	int rc = spw_buffer_reserve(env, &writer->compressed, bound);

	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &writer->compressor_room, size);
	if (rc < 0)
		return rc;
	if (writer->compressor == NULL)
		writer->compressor = ZSTD_initStaticCCtx(writer->compressor_room.data, size);
	assert(writer->compressor != NULL);
	size = ZSTD_compressCCtx(writer->compressor, writer->compressed.data, bound, bytes.data,
				 bytes.size, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		return spw_error_set(&env->error, SPW_EMEMORY, "compressing a page failed: %s",
				     ZSTD_getErrorName(size));
	*stored = spw_bytes(writer->compressed.data, size);
	return SPW_OK;
}

static int deliver(struct pass *pass, struct spw_slice bytes)
{
	struct spw_chunk_writer *writer = pass->writer;

	pass->note.stored_size += bytes.size;
	if (pass->destination == TO_OUTPUT)
		return writer->out.write(writer->out.target, bytes);
	if (writer->held.size + bytes.size > writer->most_held)
		pass->destination = TO_NOWHERE;
	if (pass->destination == TO_NOWHERE)
		return SPW_OK;
	return spw_buffer_append(pass->env, &writer->held, bytes.data, bytes.size);
}

static int write_page(struct pass *pass, enum spw_page_kind kind, enum spw_encoding encoding,
		      size_t entries, struct spw_slice bytes)
{
	struct spw_buffer *header = &pass->writer->header;
	struct spw_thrift_writer thrift = { pass->env, header };
	struct spw_slice stored;
	int rc = compress(pass->env, pass->writer, bytes, &stored);

	if (rc < 0)
		return rc;
	header->size = 0;
	spw_thrift_begin(&thrift, SPW_THRIFT_ITEM);
	spw_thrift_put_integer(&thrift, HEADER_KIND, THRIFT_I32, kind);
	spw_thrift_put_integer(&thrift, HEADER_SIZE, THRIFT_I32, (int64_t)bytes.size);
	spw_thrift_put_integer(&thrift, HEADER_STORED_SIZE, THRIFT_I32, (int64_t)stored.size);
	spw_thrift_put_integer(&thrift, HEADER_CHECKSUM, THRIFT_I32,
			       (int32_t)crc32_gzip_refl(0, stored.data, stored.size));
	spw_thrift_begin(&thrift, kind == PAGE_DATA ? HEADER_DATA : HEADER_DICTIONARY);
	spw_thrift_put_integer(&thrift, DATA_ENTRIES, THRIFT_I32, (int64_t)entries);
	spw_thrift_put_integer(&thrift, DATA_ENCODING, THRIFT_I32, encoding);
	if (kind == PAGE_DATA) {
		spw_thrift_put_integer(&thrift, DATA_DEFINITION_ENCODING, THRIFT_I32, ENCODING_RLE);
		spw_thrift_put_integer(&thrift, DATA_REPETITION_ENCODING, THRIFT_I32, ENCODING_RLE);
	}
	spw_thrift_end(&thrift);
	spw_thrift_end(&thrift);
	pass->note.size += header->size + bytes.size;
	pass->note.encodings |= 1 << encoding | 1 << ENCODING_RLE;
	rc = thrift.rc < 0 ? thrift.rc : deliver(pass, spw_buffer_slice(header));
	return rc < 0 ? rc : deliver(pass, stored);
}

static int end_page(struct pass *pass, enum spw_encoding encoding, const uint8_t *end)
{
	const uint8_t *start = pass->writer->encoded.data;

	pass->note.entries += pass->entries;
	pass->note.nulls += pass->entries - pass->values;
	if (pass->destination == TO_NOWHERE)
		return SPW_OK;
	return write_page(pass, PAGE_DATA, encoding, pass->entries,
			  spw_bytes(start, (size_t)(end - start)));
}

/* Without a dictionary */

SPW_INLINE bool has_small_steps(const uint8_t *values, size_t count, size_t width)
{
	for (size_t i = 1; i < count; i++) {
		int64_t step;

		if (__builtin_sub_overflow(spw_load_int(spw_bytes(values + i * width, width)),
					   spw_load_int(spw_bytes(values + (i - 1) * width, width)),
					   &step) ||
		    step <= -GREATEST_STEP || step >= GREATEST_STEP)
			return false;
	}
	return count > 1;
}

static bool suits_deltas(const struct pass *pass, const uint8_t *values)
{
	if (pass->leaf->physical == PHYSICAL_INT32)
		return has_small_steps(values, pass->values, sizeof(int32_t));
	return pass->leaf->physical == PHYSICAL_INT64 &&
	       has_small_steps(values, pass->values, sizeof(int64_t));
}

static uint8_t *put_booleans(uint8_t *out, const uint8_t *values, size_t count)
{
	memset(out, 0, (count + 7) / 8);
	for (size_t i = 0; i < count; i++)
		out[i / 8] |= (uint8_t)(values[i] << i % 8);
	return out + (count + 7) / 8;
}

static int write_direct_page(struct pass *pass)
{
	const struct spw_buffer *values = &pass->writer->page[SPW_VALUES];
	uint8_t *out;
	int rc = begin_page(pass, &out);

	if (rc != SPW_OK)
		return rc;
	spw_statistics_add(&pass->statistics, pass->leaf, values->data, pass->values);
	if (pass->leaf->physical == PHYSICAL_BOOLEAN)
		return end_page(pass, ENCODING_PLAIN,
				put_booleans(out, values->data, pass->values));
	if (suits_deltas(pass, values->data))
		return end_page(pass, ENCODING_DELTA,
				spw_delta_put(out, values->data, pass->values, pass->leaf->width));
	return end_page(pass, ENCODING_PLAIN, mempcpy(out, values->data, values->size));
}

/* With a dictionary. These return SPW_DONE if the chunk is better off without one. */

SPW_HOT static uint32_t unite_bits(const uint32_t *numbers, size_t count)
{
	uint32_t all = 1;

	for (size_t i = 0; i < count; i++)
		all |= numbers[i];
	return all;
}

static int write_indexed_page(struct pass *pass)
{
	struct spw_chunk_writer *writer = pass->writer;
	uint32_t *indexes;
	uint8_t *out;
	int rc = begin_page(pass, &out);

	indexes = SPW_ITEMS(writer->numbers, uint32_t);
	if (rc == SPW_OK)
		rc = spw_distinct_index(pass->env, &writer->dictionary,
					writer->page[SPW_VALUES].data, pass->values,
					pass->leaf->width, indexes);
	if (rc != SPW_OK)
		return rc;
	/* So few repeats in a full page mean far more values than the dictionary may have. */
	if (pass->note.entries == 0 && pass->destination != TO_OUTPUT &&
	    pass->values >= PAGE_ENTRIES / 2 && writer->dictionary.count > pass->values / 8 * 7)
		return SPW_DONE;
	memset(indexes + pass->values, 0, 8 * sizeof(*indexes));
	*out = (uint8_t)spw_bit_width(unite_bits(indexes, pass->values));
	return end_page(pass, ENCODING_DICTIONARY,
			spw_hybrid_put(out + 1, indexes, pass->values, *out));
}

static int run_pass(struct pass *pass, enum destination destination,
		    int (*write_one)(struct pass *))
{
	pass->next_piece = 0;
	pass->rest.entries = 0;
	pass->destination = destination;
	pass->note = (struct spw_chunk_note){ 0 };
	for (;;) {
		int rc = gather(pass);

		if (rc != SPW_OK)
			return rc < 0 ? rc : SPW_OK;
		rc = write_one(pass);
		if (rc != SPW_OK)
			return rc;
	}
}

static int write_with_dictionary(struct pass *pass)
{
	struct spw_chunk_writer *writer = pass->writer;
	const struct spw_distinct_values *dictionary = &writer->dictionary;
	struct pass front = *pass;
	int rc;

	spw_distinct_clear(&writer->dictionary);
	writer->held.size = 0;
	rc = run_pass(pass, TO_HOLD, write_indexed_page);
	if (rc != SPW_OK || 2 * dictionary->count >= pass->note.entries - pass->note.nulls)
		return rc < 0 ? rc : SPW_DONE;
	rc = write_page(&front, PAGE_DICTIONARY, ENCODING_PLAIN, dictionary->count,
			spw_buffer_slice(&dictionary->values));
	if (rc == SPW_OK)
		rc = pass->destination == TO_HOLD
			     ? writer->out.write(writer->out.target,
						 spw_buffer_slice(&writer->held))
			     : run_pass(pass, TO_OUTPUT, write_indexed_page);
	spw_statistics_add(&pass->statistics, pass->leaf, dictionary->values.data,
			   dictionary->count);
	pass->note.dictionary_size = (uint32_t)front.note.stored_size;
	pass->note.stored_size += front.note.stored_size;
	pass->note.size += front.note.size;
	pass->note.encodings |= front.note.encodings;
	return rc;
}

int spw_chunk_write(struct spw_chunk_writer *writer, size_t leaf, size_t pieces,
		    struct spw_buffer *notes, uint64_t *stored_size)
{
	struct spw_env *env = writer->stash->env;
	struct pass pass = { env, writer, &writer->stash->leaves[leaf], leaf, .pieces = pieces };
	int rc = pass.leaf->physical == PHYSICAL_BOOLEAN ? SPW_DONE : write_with_dictionary(&pass);

	if (rc == SPW_DONE)
		rc = run_pass(&pass, TO_OUTPUT, write_direct_page);
	*stored_size += pass.note.stored_size;
	pass.note.has_bounds = spw_statistics_are_known(&pass.statistics);
	if (pass.note.has_bounds)
		memcpy(pass.note.bound_sizes, pass.statistics.sizes, sizeof(pass.note.bound_sizes));
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, notes, &pass.note, sizeof(pass.note));
	for (size_t i = 0; i < 2 && rc == SPW_OK; i++)
		rc = spw_buffer_append(env, notes, pass.statistics.bounds[i],
				       pass.note.bound_sizes[i]);
	return rc;
}

void spw_chunk_writer_release(struct spw_env *env, struct spw_chunk_writer *writer)
{
	struct spw_buffer *buffers[] = { &writer->page[0],        &writer->page[1],
					 &writer->page[2],        &writer->numbers,
					 &writer->encoded,        &writer->compressed,
					 &writer->header,         &writer->held,
					 &writer->compressor_room };

	for (size_t i = 0; i < SPW_COUNT(buffers); i++)
		spw_buffer_release(env, buffers[i]);
	spw_distinct_release(env, &writer->dictionary);
}
