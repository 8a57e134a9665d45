/* tests/formats/files/decoder_test.c - restart points, portions, cursors, and input in drops. */
#include "formats/files/cursor.h"
#include "formats/files/portion.h"
#include "tests/formats/reading.h"

#include <bzlib.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#define TEXT_SIZE (1500 * SPW_KIB)
#define MEMBERS 3
#define XZ_BLOCKS 5
#define ROOM (40 * SPW_KIB)

static uint8_t text[TEXT_SIZE];
static uint8_t packed[2 * TEXT_SIZE];
static uint8_t unpacked[TEXT_SIZE + ROOM];

static void make_text(void)
{
	for (size_t i = 0; i < TEXT_SIZE; i++)
		text[i] = (uint8_t) "abcdefg \n"[random_below(9)];
}

/* With every optional field of the header. */
static size_t pack_gzip(uint8_t *to, uint8_t *from, size_t size)
{
	uint8_t name[] = "a name";
	gz_header header = {
		.extra = name, .extra_len = 4, .name = name, .comment = name, .hcrc = 1
	};
	z_stream stream = { .avail_in = size, .avail_out = TEXT_SIZE };

	stream.next_in = from;
	stream.next_out = to;
	assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, SPW_GZIP_WINDOW_BITS, 8, 0), Z_OK);
	assert_int_equal(deflateSetHeader(&stream, &header), Z_OK);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_int_equal(deflateEnd(&stream), Z_OK);
	return stream.total_out;
}

static size_t pack_xz(uint8_t *to, const uint8_t *from, size_t size)
{
	lzma_stream stream = { .next_in = from, .avail_out = TEXT_SIZE };

	stream.next_out = to;
	assert_int_equal(lzma_easy_encoder(&stream, 0, LZMA_CHECK_CRC64), LZMA_OK);
	for (int i = 0; i < XZ_BLOCKS; i++) {
		stream.avail_in = size / XZ_BLOCKS;
		assert_int_equal(lzma_code(&stream, LZMA_FULL_FLUSH), LZMA_STREAM_END);
	}
	assert_int_equal(lzma_code(&stream, LZMA_FINISH), LZMA_STREAM_END);
	lzma_end(&stream);
	return stream.total_out;
}

static size_t pack_member(enum spw_archive archive, uint8_t *to, uint8_t *from, size_t size)
{
	unsigned made = TEXT_SIZE;

	if (archive == SPW_GZIP)
		return pack_gzip(to, from, size);
	if (archive == SPW_XZ)
		return pack_xz(to, from, size);
	if (archive == SPW_ZSTD)
		return ZSTD_compress(to, TEXT_SIZE, from, size, 1);
	assert_int_equal(BZ2_bzBuffToBuffCompress((char *)to, &made, (char *)from, size, 1, 0, 0),
			 BZ_OK);
	return made;
}

static struct spw_slice pack(enum spw_archive archive, size_t text_size)
{
	size_t part = text_size / MEMBERS;
	size_t size = 0;

	make_text();
	for (size_t i = 0; i < MEMBERS; i++)
		size += pack_member(archive, packed + size, text + i * part, part);
	return spw_bytes(packed, size);
}

static struct spw_input archived(struct spw_env *env, enum spw_archive archive)
{
	struct spw_input input;

	put_file("archive", pack(archive, TEXT_SIZE));
	input = listed(env, "archive");
	spw_input_set_decoding(&input, (struct spw_compression){ true, archive }, NULL);
	return input;
}

static int step(struct spw_decoder *decoder)
{
	uint64_t offset = decoder->offset;
	int rc = spw_decoder_step(decoder, unpacked, ROOM);

	assert_true(rc >= 0);
	assert_in_range(decoder->offset, offset, TEXT_SIZE);
	assert_int_equal(memcmp(unpacked, text + offset, decoder->offset - offset), 0);
	return rc;
}

static void finish_from(struct spw_env *env, const struct spw_input *input,
			const struct spw_restart_point *point, struct spw_slice state)
{
	struct spw_decoder decoder = { .env = env };

	assert_ok(spw_decoder_begin(&decoder, input, spw_input_file(input, 0)));
	step(&decoder);
	assert_ok(spw_decoder_restart(&decoder, point, state));
	while (step(&decoder) == SPW_OK)
		continue;
	assert_int_equal(decoder.offset, TEXT_SIZE);
	spw_decoder_release(&decoder);
}

/* Returns how many points there were. */
static size_t restart_at_each_point(struct spw_env *env, enum spw_archive archive)
{
	struct spw_input input = archived(env, archive);
	struct spw_decoder decoder = { .env = env };
	uint64_t latest = 0;
	size_t count = 0;

	assert_ok(spw_decoder_begin(&decoder, &input, spw_input_file(&input, 0)));
	while (step(&decoder) == SPW_OK) {
		struct spw_restart_point point;
		struct spw_slice state = spw_unpacker_save(decoder.unpacker, &point);

		if (point.offset == latest)
			continue;
		finish_from(env, &input, &point, state);
		latest = point.offset;
		count++;
	}
	spw_decoder_release(&decoder);
	spw_input_release(env, &input);
	return count;
}

static void decoding_goes_on_from_each_restart_point(void **state)
{
	assert_in_range(restart_at_each_point(*state, SPW_GZIP), 20, SIZE_MAX);
	assert_in_range(restart_at_each_point(*state, SPW_BZIP2), 14, SIZE_MAX);
	assert_int_equal(restart_at_each_point(*state, SPW_ZSTD), MEMBERS - 1);
	assert_in_range(restart_at_each_point(*state, SPW_XZ), MEMBERS * XZ_BLOCKS, SIZE_MAX);
}

/* Returns the size of the text, which is put in `unpacked`. */
static size_t decode_portion(struct spw_env *env, const struct spw_input *input,
			     const struct spw_portion_order *order, struct spw_portion *portion)
{
	struct spw_decoder decoder = { .env = env };
	struct spw_file file;
	size_t size;

	assert_ok(spw_file_open(env, &file, "portion", O_RDWR | O_CREAT | O_TRUNC));
	assert_ok(spw_decoder_begin(&decoder, input, spw_input_file(input, 0)));
	assert_ok(spw_portion_decode(&decoder, order, &file, portion));
	assert_ok(spw_file_read(env, &file, unpacked, portion->last.text_offset, 0, &size));
	spw_file_release(env, &file);
	spw_decoder_release(&decoder);
	return size;
}

/* At each boundary, a portion must give the same text, and a point from which decoding goes on. */
static size_t take_portions(struct spw_env *env, enum spw_archive archive, enum spw_point_kind kind)
{
	struct spw_input input = archived(env, archive);
	struct spw_decoder decoder = { .env = env };
	size_t count = 0;

	assert_ok(spw_decoder_begin(&decoder, &input, spw_input_file(&input, 0)));
	decoder.stop = 0;
	while (step(&decoder) == SPW_OK) {
		struct spw_portion_order order = { .most_text = TEXT_SIZE };
		struct spw_restart_point point;
		struct spw_portion portion;
		size_t size;

		if (!spw_decoder_is_at_boundary(&decoder, &point) || point.kind != kind)
			continue;
		order.from = point.offset - random_below(20);
		order.to = point.offset + 1 + random_below(TEXT_SIZE / 10);
		order.grain = (struct spw_grain){ 1, kind, point.past.setting };
		size = decode_portion(env, &input, &order, &portion);
		if (!spw_portion_continue(&portion, &point))
			continue;
		assert_int_equal(point.text_offset, decoder.offset + size);
		assert_int_equal(memcmp(unpacked, text + decoder.offset, size), 0);
		finish_from(env, &input, &point, spw_bytes(NULL, 0));
		count++;
	}
	spw_decoder_release(&decoder);
	spw_input_release(env, &input);
	return count;
}

static void portions_continue_from_boundaries(void **state)
{
	assert_int_equal(take_portions(*state, SPW_GZIP, SPW_BEFORE_MEMBER), MEMBERS - 1);
	assert_int_equal(take_portions(*state, SPW_ZSTD, SPW_BEFORE_MEMBER), MEMBERS - 1);
	assert_int_equal(take_portions(*state, SPW_BZIP2, SPW_BEFORE_MEMBER), MEMBERS - 1);
	assert_int_equal(take_portions(*state, SPW_XZ, SPW_BEFORE_MEMBER), MEMBERS - 1);
	assert_int_equal(take_portions(*state, SPW_BZIP2, SPW_AFTER_BLOCK), MEMBERS * 5);
	assert_int_equal(take_portions(*state, SPW_XZ, SPW_AFTER_BLOCK), MEMBERS * (XZ_BLOCKS - 1));
}

static int unpack_in_drops(struct spw_env *env, enum spw_archive archive, struct spw_slice all,
			   size_t drop, struct spw_buffer *plain)
{
	struct spw_unpacker *unpacker = spw_unpacker_new(env, archive);
	struct spw_slice some = spw_bytes(all.data, 0);
	size_t given = 0;
	int rc = SPW_OK;

	assert_non_null(unpacker);
	*plain = (struct spw_buffer){ unpacked, 0, sizeof(unpacked) };
	while (rc == SPW_OK) {
		if (some.size == 0) {
			some.size = spw_min(drop, all.size - given);
			given += some.size;
		}
		rc = spw_unpacker_run(unpacker, &some, plain);
	}
	spw_unpacker_free(unpacker);
	return rc;
}

static void input_may_break_anywhere(void **state)
{
	static const enum spw_archive archives[] = { SPW_GZIP, SPW_BZIP2, SPW_XZ };
	const size_t size = 3000;

	for (size_t i = 0; i < SPW_COUNT(archives); i++) {
		struct spw_slice all = pack(archives[i], size);
		struct spw_buffer plain;

		for (size_t drop = 1; drop < 40; drop++) {
			assert_int_equal(unpack_in_drops(*state, archives[i], all, drop, &plain),
					 SPW_DONE);
			assert_int_equal(plain.size, size);
			assert_memory_equal(unpacked, text, size);
		}
	}
}

/* By liblzma's own decoder of whole files. */
static bool is_sound_xz(struct spw_slice all)
{
	uint64_t limit = UINT64_MAX;
	size_t taken = 0;
	size_t made = 0;

	return lzma_stream_buffer_decode(&limit, LZMA_CONCATENATED, NULL, all.data, &taken,
					 all.size, unpacked, &made, sizeof(unpacked)) == LZMA_OK;
}

static void damage_each_bit(struct spw_env *env, enum spw_archive archive)
{
	const size_t size = 900;
	struct spw_slice all = pack(archive, size);
	struct spw_buffer plain;
	size_t whole = 0;

	for (size_t bit = 0; bit < all.size * 8; bit++) {
		int rc;

		packed[bit / 8] ^= 1 << bit % 8;
		rc = unpack_in_drops(env, archive, all, all.size, &plain);
		assert_true(rc == SPW_EDATA ||
			    (plain.size == size && memcmp(unpacked, text, size) == 0));
		assert_true(rc == SPW_EDATA || archive == SPW_GZIP || is_sound_xz(all));
		packed[bit / 8] ^= 1 << bit % 8;
	}
	for (size_t cut = 0; cut <= all.size; cut++)
		whole += unpack_in_drops(env, archive, spw_bytes(packed, cut), cut, &plain) !=
			 SPW_EDATA;
	assert_int_equal(whole, MEMBERS);
}

static void no_damage_gives_other_text(void **state)
{
	damage_each_bit(*state, SPW_GZIP);
	damage_each_bit(*state, SPW_XZ);
}

static void a_cursor_reads_any_range(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input = archived(env, SPW_GZIP);
	struct spw_cursor *cursor = spw_cursor_new(env);

	assert_non_null(cursor);
	for (int i = 0; i < 300; i++) {
		struct spw_text_request request = { &input, spw_input_file(&input, 0), unpacked };

		request.offset = random_below(i % 4 == 0 ? ROOM : TEXT_SIZE);
		request.size = random_below(i % 7 == 0 ? TEXT_SIZE : ROOM);
		assert_ok(spw_cursor_read(cursor, &request));
		assert_int_equal(request.got, spw_min(request.size, TEXT_SIZE - request.offset));
		assert_int_equal(memcmp(unpacked, text + request.offset, request.got), 0);
	}
	spw_cursor_free(cursor);
	spw_input_release(env, &input);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(decoding_goes_on_from_each_restart_point),
		file_test(portions_continue_from_boundaries),
		file_test(input_may_break_anywhere),
		file_test(no_damage_gives_other_text),
		file_test(a_cursor_reads_any_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
