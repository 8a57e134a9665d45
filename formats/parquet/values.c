#include "formats/parquet/values.h"

/* So many values are decoded at a time, into arrays on the stack. */
#define STEP ((size_t)256)
#define LENGTH_SIZE sizeof(uint32_t)

static bool take_plain(struct spw_slice *rest, struct spw_slice *value)
{
	if (rest->size < LENGTH_SIZE || spw_load32(rest->data) > rest->size - LENGTH_SIZE)
		return false;
	*value = spw_take_bytes(rest, spw_load32(spw_take_bytes(rest, LENGTH_SIZE).data));
	return true;
}

int spw_dictionary_index(struct spw_env *env, struct spw_dictionary *dictionary,
			 const struct spw_node *leaf)
{
	struct spw_slice rest = spw_buffer_slice(&dictionary->bytes);
	struct spw_slice value;
	int rc;

	if (leaf->physical == PHYSICAL_BOOLEAN ||
	    dictionary->count > rest.size / (leaf->width > 0 ? leaf->width : LENGTH_SIZE))
		return SPW_DONE;
	if (leaf->width > 0)
		return SPW_OK;
	rc = spw_buffer_reserve(env, &dictionary->starts, dictionary->count * sizeof(uint32_t));
	for (size_t i = 0; i < dictionary->count && rc == SPW_OK; i++) {
		SPW_ITEMS(dictionary->starts, uint32_t)
		[i] = (uint32_t)(dictionary->bytes.size - rest.size);
		rc = take_plain(&rest, &value) ? SPW_OK : SPW_DONE;
	}
	return rc;
}

static bool open_booleans(struct spw_page_decoder *decoder)
{
	struct spw_slice runs;

	decoder->hybrid = spw_hybrid_of_bits(decoder->rest.data, 8 * decoder->rest.size, 1);
	if (decoder->encoding == ENCODING_PLAIN) {
		decoder->encoding = ENCODING_RLE;
		return true;
	}
	if (decoder->encoding != ENCODING_RLE || !take_plain(&decoder->rest, &runs))
		return false;
	decoder->hybrid = spw_hybrid_of(runs, 1);
	return true;
}

static bool open_deltas(struct spw_delta *delta, struct spw_slice *rest)
{
	return spw_delta_open(delta, *rest) && spw_delta_end(*delta, rest);
}

static bool open_encoding(struct spw_page_decoder *decoder, unsigned physical)
{
	struct spw_slice *rest = &decoder->rest;
	unsigned width;

	switch (decoder->encoding) {
	case ENCODING_PLAIN:
		return true;
	case ENCODING_DICTIONARY:
		width = *(const uint8_t *)spw_take_bytes(rest, 1).data;
		decoder->hybrid = spw_hybrid_of(*rest, width);
		return width <= 32;
	case ENCODING_DELTA:
		return (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) &&
		       spw_delta_open(&decoder->numbers, *rest);
	case ENCODING_DELTA_LENGTH:
		return physical == PHYSICAL_BYTES && open_deltas(&decoder->numbers, rest);
	case ENCODING_DELTA_BYTES:
		return physical >= PHYSICAL_BYTES && open_deltas(&decoder->prefixes, rest) &&
		       open_deltas(&decoder->numbers, rest);
	case ENCODING_BYTE_STREAMS:
		decoder->stream_size = rest->size / spw_max(decoder->width, 1);
		decoder->taken = 0;
		return decoder->width > 0 && rest->size % decoder->width == 0;
	default:
		return false;
	}
}

int spw_page_decoder_open(struct spw_page_decoder *decoder, const struct spw_node *leaf,
			  unsigned encoding, struct spw_slice page,
			  const struct spw_dictionary *dictionary)
{
	/* A page of nulls may have no bytes for its values, not even those of a header. */
	decoder->encoding = page.size > 0 ? (uint8_t)encoding : ENCODING_PLAIN;
	decoder->width = leaf->width;
	decoder->rest = page;
	decoder->dictionary = dictionary;
	decoder->previous.size = 0;
	if (leaf->physical == PHYSICAL_BOOLEAN)
		return open_booleans(decoder) ? SPW_OK : SPW_DONE;
	return open_encoding(decoder, leaf->physical) ? SPW_OK : SPW_DONE;
}

static int make_room(struct spw_env *env, struct spw_values_out *out, size_t size)
{
	if (size > *out->room)
		return SPW_NO_ROOM;
	*out->room -= size;
	return spw_buffer_grow(env, &out->bytes, size);
}

SPW_HOT static bool read_indexes(struct spw_page_decoder *decoder, uint32_t *indexes, size_t count)
{
	uint32_t greatest = 0;

	if (!spw_hybrid_read(&decoder->hybrid, indexes, count))
		return false;
	for (size_t i = 0; i < count; i++)
		greatest = indexes[i] > greatest ? indexes[i] : greatest;
	return greatest < decoder->dictionary->count;
}

/* Values of one width. `to` is NULL to pass over them. */

SPW_INLINE void gather(uint8_t *to, const uint8_t *values, const uint32_t *indexes, size_t count,
		       size_t width)
{
	for (size_t i = 0; i < count; i++)
		memcpy(to + i * width, values + indexes[i] * width, width);
}

static bool look_up(struct spw_page_decoder *decoder, uint8_t *to, size_t count)
{
	const uint8_t *values = decoder->dictionary->bytes.data;
	uint32_t indexes[STEP];

	if (!read_indexes(decoder, indexes, count))
		return false;
	if (to != NULL && decoder->width == sizeof(uint32_t))
		gather(to, values, indexes, count, sizeof(uint32_t));
	else if (to != NULL && decoder->width == sizeof(uint64_t))
		gather(to, values, indexes, count, sizeof(uint64_t));
	else if (to != NULL)
		gather(to, values, indexes, count, decoder->width);
	return true;
}

static bool add_deltas(struct spw_page_decoder *decoder, uint8_t *to, size_t count)
{
	uint64_t numbers[STEP];

	if (!spw_delta_read(&decoder->numbers, numbers, count))
		return false;
	/* For a width of 4, each store's upper half is overwritten, or lies in the padding. */
	for (size_t i = 0; to != NULL && i < count; i++)
		memcpy(to + i * decoder->width, &numbers[i], sizeof(*numbers));
	return true;
}

static bool join_streams(struct spw_page_decoder *decoder, uint8_t *to, size_t count)
{
	const uint8_t *stream = (const uint8_t *)decoder->rest.data + decoder->taken;
	size_t width = decoder->width;

	if (count > decoder->stream_size - decoder->taken)
		return false;
	for (size_t byte = 0; to != NULL && byte < width; byte++) {
		for (size_t i = 0; i < count; i++)
			to[i * width + byte] = stream[byte * decoder->stream_size + i];
	}
	decoder->taken += count;
	return true;
}

static bool decode_fixed(struct spw_page_decoder *decoder, uint8_t *to, size_t count)
{
	size_t size = count * decoder->width;
	uint8_t ignored[STEP];

	switch (decoder->encoding) {
	case ENCODING_RLE:
		return spw_hybrid_read_bytes(&decoder->hybrid, to != NULL ? to : ignored, count);
	case ENCODING_DICTIONARY:
		return look_up(decoder, to, count);
	case ENCODING_DELTA:
		return add_deltas(decoder, to, count);
	case ENCODING_BYTE_STREAMS:
		return join_streams(decoder, to, count);
	default:
		if (size > decoder->rest.size)
			return false;
		if (to != NULL)
			memcpy(to, decoder->rest.data, size);
		spw_take_bytes(&decoder->rest, size);
		return true;
	}
}

static int take_fixed(struct spw_env *env, struct spw_page_decoder *decoder, size_t count,
		      struct spw_values_out *out)
{
	int rc = out != NULL ? make_room(env, out, count * decoder->width) : SPW_OK;

	if (rc != SPW_OK)
		return rc;
	if (!decode_fixed(decoder, out != NULL ? out->bytes.data + out->bytes.size : NULL, count))
		return SPW_DONE;
	if (out != NULL)
		out->bytes.size += count * decoder->width;
	return SPW_OK;
}

/* Values of any length */

SPW_HOT static int append_all(struct spw_env *env, struct spw_values_out *out,
			      const struct spw_slice *values, size_t count, bool has_offsets)
{
	size_t size = 0;
	int32_t *ends;
	uint8_t *bytes;
	int rc;

	for (size_t i = 0; i < count; i++)
		size += values[i].size;
	rc = make_room(env, out, size);
	if (rc == SPW_OK)
		rc = spw_buffer_grow(env, &out->offsets, count * sizeof(*ends));
	if (rc != SPW_OK)
		return rc;
	ends = SPW_ITEMS(out->offsets, int32_t) + SPW_LENGTH(out->offsets, int32_t);
	bytes = out->bytes.data;
	size = out->bytes.size;
	for (size_t i = 0; i < count; i++) {
		spw_copy(bytes + size, values[i].data, values[i].size);
		size += values[i].size;
		ends[i] = (int32_t)size;
	}
	out->bytes.size = size;
	out->offsets.size += has_offsets ? count * sizeof(*ends) : 0;
	return SPW_OK;
}

static bool find_in_dictionary(struct spw_page_decoder *decoder, struct spw_slice *values,
			       size_t count)
{
	const struct spw_dictionary *dictionary = decoder->dictionary;
	uint32_t indexes[STEP];

	if (!read_indexes(decoder, indexes, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *start = dictionary->bytes.data +
				       SPW_ITEMS(dictionary->starts, uint32_t)[indexes[i]];

		values[i] = spw_bytes(start + LENGTH_SIZE, spw_load32(start));
	}
	return true;
}

static bool find_by_lengths(struct spw_page_decoder *decoder, struct spw_slice *values,
			    size_t count)
{
	uint64_t lengths[STEP];

	if (!spw_delta_read(&decoder->numbers, lengths, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		if ((uint32_t)lengths[i] > decoder->rest.size)
			return false;
		values[i] = spw_take_bytes(&decoder->rest, (uint32_t)lengths[i]);
	}
	return true;
}

static bool find_values(struct spw_page_decoder *decoder, struct spw_slice *values, size_t count)
{
	if (decoder->encoding == ENCODING_DICTIONARY)
		return find_in_dictionary(decoder, values, count);
	if (decoder->encoding != ENCODING_PLAIN)
		return find_by_lengths(decoder, values, count);
	for (size_t i = 0; i < count; i++) {
		if (!take_plain(&decoder->rest, &values[i]))
			return false;
	}
	return true;
}

/* Each value is a prefix of the one before, and then a suffix of its own. */
static int join_suffixes(struct spw_env *env, struct spw_page_decoder *decoder,
			 const struct spw_slice *suffixes, size_t count, struct spw_values_out *out)
{
	struct spw_buffer *value = &decoder->previous;
	uint64_t prefixes[STEP];
	int rc = spw_delta_read(&decoder->prefixes, prefixes, count) ? SPW_OK : SPW_DONE;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		struct spw_slice whole;

		if ((uint32_t)prefixes[i] > value->size)
			return SPW_DONE;
		value->size = (uint32_t)prefixes[i];
		rc = spw_buffer_append(env, value, suffixes[i].data, suffixes[i].size);
		whole = spw_buffer_slice(value);
		if (rc == SPW_OK && decoder->width > 0 && whole.size != decoder->width)
			return SPW_DONE;
		if (rc == SPW_OK && out != NULL)
			rc = append_all(env, out, &whole, 1, decoder->width == 0);
	}
	return rc;
}

static int take_bytes(struct spw_env *env, struct spw_page_decoder *decoder, size_t count,
		      struct spw_values_out *out)
{
	struct spw_slice values[STEP];

	if (!find_values(decoder, values, count))
		return SPW_DONE;
	if (decoder->encoding == ENCODING_DELTA_BYTES)
		return join_suffixes(env, decoder, values, count, out);
	return out != NULL ? append_all(env, out, values, count, true) : SPW_OK;
}

int spw_page_decoder_take(struct spw_env *env, struct spw_page_decoder *decoder, size_t count,
			  struct spw_values_out *out)
{
	bool is_fixed = decoder->width > 0 && decoder->encoding != ENCODING_DELTA_BYTES;
	int rc = SPW_OK;

	for (size_t done = 0; done < count && rc == SPW_OK; done += STEP) {
		size_t step = spw_min(count - done, STEP);

		rc = is_fixed ? take_fixed(env, decoder, step, out)
			      : take_bytes(env, decoder, step, out);
	}
	return rc;
}
