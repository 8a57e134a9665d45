/* tests/fuzz/saves.c - files of spw_save(), as written and with any blocks under good checksums. */
#include "formats/saved/format.h"
#include "formats/saved/saved.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_RECORDS 32
#define MOST_BLOCKS 16

static const struct spw_output_style style = { .format = &spw_saved_output };

static struct spw_input framed(struct spw_env *env, struct spw_slice body)
{
	struct spw_buffer file = { 0 };
	struct spw_buffer tail = { 0 };
	struct spw_input input;

	require(spw_output_ends(env, &style, &file, &tail) == SPW_OK);
	require(spw_buffer_append(env, &file, body.data, body.size) == SPW_OK);
	require(spw_buffer_append(env, &file, tail.data, tail.size) == SPW_OK);
	input = input_of(env, spw_buffer_slice(&file));
	spw_buffer_release(env, &file);
	spw_buffer_release(env, &tail);
	return input;
}

/* Returns SPW_DONE or the first failure. */
static int read_split(struct spw_env *env, const struct spw_input *input, uint64_t split,
		      struct spw_digest *digest)
{
	int rc = SPW_DONE;

	for (uint64_t start = 0; start < input->size && rc == SPW_DONE; start += split)
		rc = drain(spw_saved_reader_new(env, input, start, start + split), digest);
	return rc;
}

/* Encodes the input's records, each repeated so that blocks get several batches. */
static struct spw_slice encode(struct spw_env *env, struct spw_slice input,
			       struct spw_digest *digest)
{
	char name[] = "body";
	struct spw_file file = { .path = name, .fd = memfd_create(name, MFD_CLOEXEC) };
	struct spw_body_sum sum;
	struct spw_sink *encoder = spw_encoder_new(env, &style, &file, &sum);
	void *body;

	require(file.fd >= 0 && encoder != NULL);
	for (size_t i = 0; i < MOST_RECORDS && input.size > 0; i++) {
		struct spw_record batch[SPW_BATCH];
		size_t count = 1 + take_byte(&input);
		struct spw_record record = take_record(&input);

		count = spw_clamp(SPW_PAGE / spw_record_weight(&record), 1, count);
		for (size_t j = 0; j < count; j++)
			batch[j] = record;
		digest_records(digest, batch, count);
		require(spw_sink_push(encoder, batch, count) == SPW_OK);
	}
	require(spw_sink_flush(encoder) == SPW_OK);
	spw_sink_free(encoder);
	body = scratch(sum.size);
	require(pread(file.fd, body, sum.size, 0) == (ssize_t)sum.size);
	require(sum.checksum == spw_crc(0, body, sum.size));
	require(close(file.fd) == 0);
	return spw_bytes(body, sum.size);
}

/* What was saved comes back, however the file is divided. */
static void fuzz_saves(struct spw_env *env, struct spw_slice input)
{
	uint8_t choice = take_byte(&input);
	struct spw_digest saved = { 0 };
	struct spw_digest loaded = { 0 };
	struct spw_input file = framed(env, encode(env, input, &saved));

	require(read_split(env, &file, choose_split(&file, choice), &loaded) == SPW_DONE);
	require(spw_digest_equal(loaded, saved));
	spw_input_release(env, &file);
}

const struct target saves_target = {
	"saves",
	fuzz_saves,
	{ SEED("\0"
	       "\xff\0\3key\5value"
	       "\xff\0\0\0"),
	  SEED("\7"
	       "\0\0\x08" SPW_SAVED_MARKER "\0"
	       "\0\xff\1k\0"
	       "\0\xe9\0\1v"
	       "\2\0\1z\0") },
};

/* Takes each block's kind, its bytes, and how much larger they claim to be once unpacked. */
static struct spw_slice forge_blocks(struct spw_slice input)
{
	const size_t header_size = sizeof(struct spw_saved_header);
	uint8_t *body = scratch(MOST_BLOCKS * header_size + input.size + SPW_PADDING);
	size_t size = 0;

	for (size_t i = 0; i < MOST_BLOCKS && input.size > 0; i++) {
		enum spw_saved_kind kind = take_byte(&input) % 8;
		struct spw_slice stored = take_piece(&input);

		memcpy(body + size + header_size, stored.data, stored.size);
		spw_saved_seal(body + size, kind, stored.size + take_byte(&input), stored.size);
		size += header_size + stored.size;
	}
	return spw_bytes(body, size);
}

/* A file is refused both whole and in ranges, or gives the same records both ways. */
static void fuzz_forged_saves(struct spw_env *env, struct spw_slice input)
{
	uint8_t choice = take_byte(&input);
	struct spw_input file = framed(env, forge_blocks(input));
	struct spw_digest whole = { 0 };
	struct spw_digest divided = { 0 };
	int rc = read_split(env, &file, file.size, &whole);
	int divided_rc = read_split(env, &file, choose_split(&file, choice), &divided);

	require(rc == SPW_DONE || rc == SPW_EDATA || rc == SPW_EMEMORY);
	require((rc == SPW_DONE) == (divided_rc == SPW_DONE));
	require(rc != SPW_DONE || spw_digest_equal(whole, divided));
	spw_input_release(env, &file);
}

const struct target forged_saves_target = {
	"forged_saves",
	fuzz_forged_saves,
	{ SEED("\0"
	       "\1\x09\1\1kv\3\0key\0"
	       "\1\2\0\0\0"),
	  SEED("\3"
	       "\2\4\3\4ke\0"
	       "\3\3yva\0"
	       "\3\2lu\0"
	       "\1\3\1\0z\0"),
	  /* A zstd frame of 32 zeros. */
	  SEED("\0"
	       "\1\x0a\x28\xb5\x2f\xfd\x20\x20\3\1\0\0\x16") },
};
