/* formats/text/encoder.c - records as lines of text. */
#include "formats/text/text.h"

#define BUFFER_SIZE (256 * SPW_KIB)
#define DECIMAL_BOUND 20 /* -9223372036854775808 */
#define LINE_OVERHEAD (1 + DECIMAL_BOUND + 1)
#define EIGHT_DIGITS UINT64_C(100000000)
#define ASCII_ZEROS UINT64_C(0x3030303030303030)

struct text_encoder {
	struct spw_sink sink;
	enum spw_value_format format;
	uint8_t terminator;
	struct spw_file *file;
	struct spw_body_sum *sum;
	struct spw_buffer buffer;
};

/*
 * The digits of a number below 10^8, a byte each, the first lowest. Each step halves all
 * the lanes of the word at once, dividing by 100 and then by 10 through a reciprocal.
 */
SPW_INLINE uint64_t spread_digits(uint64_t number)
{
	uint64_t fours = number / 10000 | number % 10000 << 32;
	uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);

	return tens | (twos - 10 * tens) << 8;
}

/* Stores a whole word, whatever the count. */
SPW_INLINE uint8_t *put_digits(uint8_t *to, uint64_t digits, unsigned count)
{
	digits |= ASCII_ZEROS;
	memcpy(to, &digits, sizeof(digits));
	return to + count;
}

/* For a number below 10^8. */
SPW_INLINE uint8_t *put_short(uint8_t *to, uint64_t number)
{
	uint64_t digits = spread_digits(number);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	return put_digits(to, digits >> 8 * zeros, 8 - zeros);
}

static uint8_t *put_long(uint8_t *to, uint64_t number)
{
	uint64_t high = number / EIGHT_DIGITS;

	if (high < EIGHT_DIGITS) {
		to = put_short(to, high);
	} else {
		to = put_short(to, high / EIGHT_DIGITS);
		to = put_digits(to, spread_digits(high % EIGHT_DIGITS), 8);
	}
	return put_digits(to, spread_digits(number % EIGHT_DIGITS), 8);
}

SPW_INLINE uint8_t *put_decimal(uint8_t *to, int64_t number)
{
	uint64_t magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;

	*to = '-';
	to += number < 0;
	return SPW_LIKELY(magnitude < EIGHT_DIGITS) ? put_short(to, magnitude)
						    : put_long(to, magnitude);
}

SPW_INLINE bool shows_key(enum spw_value_format format)
{
	return format != SPW_VALUE_ONLY;
}

SPW_INLINE bool shows_value_bytes(enum spw_value_format format)
{
	return format == SPW_VALUE_TEXT || format == SPW_VALUE_ONLY;
}

/* Writes what follows the key, up to the value's bytes. */
SPW_INLINE uint8_t *put_middle(uint8_t *to, enum spw_value_format format, struct spw_slice value)
{
	if (format == SPW_VALUE_ONLY || format == SPW_VALUE_OMITTED)
		return to;
	*to = '\t';
	if (format == SPW_VALUE_INT)
		return put_decimal(to + 1, spw_load_int(value));
	return to + (value.size > 0);
}

/* Packs lines into the buffer until one might not fit. Returns how many did. */
SPW_INLINE size_t pack_as(struct text_encoder *encoder, enum spw_value_format format,
			  const struct spw_record *records, size_t count)
{
	uint8_t *to = encoder->buffer.data + encoder->buffer.size;
	const uint8_t *end = encoder->buffer.data + BUFFER_SIZE;
	const uint8_t terminator = encoder->terminator;
	size_t packed = 0;

	for (; packed < count; packed++) {
		struct spw_record record = records[packed];
		size_t key_size = shows_key(format) ? record.key.size : 0;
		size_t value_size = shows_value_bytes(format) ? record.value.size : 0;

		if (SPW_UNLIKELY(key_size + value_size + LINE_OVERHEAD > (size_t)(end - to)))
			break;
		if (shows_key(format))
			spw_copy(to, record.key.data, key_size);
		to = put_middle(to + key_size, format, record.value);
		if (value_size > 0)
			spw_copy(to, record.value.data, value_size);
		to += value_size;
		*to++ = terminator;
	}
	encoder->buffer.size = (size_t)(to - encoder->buffer.data);
	return packed;
}

/* A loop of its own for each format. */
static size_t pack(struct text_encoder *encoder, const struct spw_record *records, size_t count)
{
	switch (encoder->format) {
	case SPW_VALUE_INT:
		return pack_as(encoder, SPW_VALUE_INT, records, count);
	case SPW_VALUE_ONLY:
		return pack_as(encoder, SPW_VALUE_ONLY, records, count);
	case SPW_VALUE_OMITTED:
		return pack_as(encoder, SPW_VALUE_OMITTED, records, count);
	default:
		return pack_as(encoder, SPW_VALUE_TEXT, records, count);
	}
}

static int drain(struct text_encoder *encoder)
{
	struct spw_slice bytes = spw_buffer_slice(&encoder->buffer);

	encoder->buffer.size = 0;
	return spw_body_append(encoder->sink.env, encoder->file, encoder->sum, bytes);
}

static int pour(struct text_encoder *encoder, struct spw_slice bytes)
{
	struct spw_buffer *buffer = &encoder->buffer;
	int rc = SPW_OK;

	for (size_t done = 0; done < bytes.size && rc == SPW_OK;) {
		size_t step = spw_min(bytes.size - done, BUFFER_SIZE - buffer->size);

		memcpy(buffer->data + buffer->size, (const uint8_t *)bytes.data + done, step);
		buffer->size += step;
		done += step;
		if (buffer->size == BUFFER_SIZE)
			rc = drain(encoder);
	}
	return rc;
}

/* For a line of any length. The buffer is written only when full, and so in whole pages. */
static int pour_line(struct text_encoder *encoder, const struct spw_record *record)
{
	uint8_t middle[LINE_OVERHEAD + sizeof(uint64_t)];
	const uint8_t *middle_end = put_middle(middle, encoder->format, record->value);
	const struct spw_slice pieces[] = {
		{ record->key.data, shows_key(encoder->format) ? record->key.size : 0 },
		{ middle, (size_t)(middle_end - middle) },
		{ record->value.data, shows_value_bytes(encoder->format) ? record->value.size : 0 },
		{ &encoder->terminator, 1 },
	};
	int rc = SPW_OK;

	for (size_t i = 0; i < SPW_COUNT(pieces) && rc == SPW_OK; i++)
		rc = pour(encoder, pieces[i]);
	return rc;
}

static int text_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct text_encoder *encoder = (struct text_encoder *)sink;
	int rc = SPW_OK;

	for (size_t done = 0; done < count && rc == SPW_OK;) {
		done += pack(encoder, records + done, count - done);
		if (done < count)
			rc = pour_line(encoder, &records[done++]);
	}
	return rc;
}

static int text_flush(struct spw_sink *sink)
{
	struct text_encoder *encoder = (struct text_encoder *)sink;

	return encoder->buffer.size > 0 ? drain(encoder) : SPW_OK;
}

static void text_release(struct spw_sink *sink)
{
	spw_buffer_release(sink->env, &((struct text_encoder *)sink)->buffer);
}

static struct spw_sink *new_encoder(struct spw_env *env, const struct spw_output_style *style,
				    struct spw_file *file, struct spw_body_sum *sum)
{
	static const struct spw_sink_ops ops = { text_push, text_flush, text_release };
	struct text_encoder *encoder = spw_sink_new_last(env, &ops, sizeof(*encoder));

	if (encoder == NULL)
		return NULL;
	encoder->format = style->values;
	encoder->terminator = (uint8_t)style->terminator;
	encoder->file = file;
	encoder->sum = sum;
	return spw_sink_ready(&encoder->sink,
			      spw_buffer_reserve(env, &encoder->buffer, BUFFER_SIZE));
}

static int ends(struct spw_env *env, const struct spw_output_style *style, struct spw_buffer *head,
		struct spw_buffer *tail)
{
	return spw_buffer_assign(env, head, style->header);
}

const struct spw_output_format spw_text_output = {
	.name = "text",
	.may_be_archived = true,
	.new_encoder = new_encoder,
	.ends = ends,
};
