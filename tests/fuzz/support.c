#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_RANGES 12
#define STRETCH_UNIT (5 * SPW_KIB)

struct scratch_block {
	struct scratch_block *older;
	void *memory;
};

static struct scratch_block *newest;

void fail_property(const char *file, int line, const char *property)
{
	(void)fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
	abort();
}

struct spw_slice take_bytes(struct spw_slice *input, size_t size)
{
	struct spw_slice front = spw_bytes(input->data, spw_min(size, input->size));

	*input = spw_bytes((const uint8_t *)input->data + front.size, input->size - front.size);
	return front;
}

uint8_t take_byte(struct spw_slice *input)
{
	return input->size > 0 ? *(const uint8_t *)take_bytes(input, 1).data : 0;
}

struct spw_slice take_piece(struct spw_slice *input)
{
	return take_bytes(input, take_byte(input));
}

struct spw_slice take_line(struct spw_slice *input)
{
	const char *start = input->data;
	const char *end = memchr(start, '\n', input->size);
	struct spw_slice line = take_bytes(input, end ? (size_t)(end - start) : input->size);

	take_byte(input);
	return line;
}

void *scratch(size_t size)
{
	struct scratch_block *block = malloc(sizeof(*block));

	require(block != NULL);
	*block = (struct scratch_block){ newest, calloc(1, size) };
	newest = block;
	require(block->memory != NULL);
	return block->memory;
}

void release_scratch(void)
{
	while (newest != NULL) {
		struct scratch_block *block = newest;

		newest = block->older;
		free(block->memory);
		free(block);
	}
}

struct spw_slice exact_copy(struct spw_slice bytes)
{
	return spw_bytes(memcpy(scratch(bytes.size), bytes.data, bytes.size), bytes.size);
}

struct spw_slice padded_copy(struct spw_slice bytes)
{
	static const char delimiters[] = "\n\",\t \r";
	char *copy = memcpy(scratch(bytes.size + SPW_PADDING), bytes.data, bytes.size);

	for (size_t i = bytes.size; i < bytes.size + SPW_PADDING; i++)
		copy[i] = delimiters[i % sizeof(delimiters)];
	return spw_bytes(copy, bytes.size);
}

const char *string_copy(struct spw_slice bytes)
{
	return memcpy(scratch(bytes.size + 1), bytes.data, bytes.size);
}

bool holds_byte(struct spw_slice bytes, char byte)
{
	return memchr(bytes.data, byte, bytes.size) != NULL;
}

bool lies_within(struct spw_slice part, struct spw_slice whole)
{
	uintptr_t offset = (uintptr_t)part.data - (uintptr_t)whole.data;

	return offset <= whole.size && part.size <= whole.size - offset;
}

void write_file(const char *path, struct spw_slice bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	require(fd >= 0);
	require(write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
	require(close(fd) == 0);
}

struct spw_input input_of(struct spw_env *env, struct spw_slice bytes)
{
	struct spw_input input = { 0 };
	char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), "%s/input", env->directory);
	write_file(path, bytes);
	require(spw_input_add(env, &input, path) == SPW_OK);
	return input;
}

uint64_t choose_split(const struct spw_input *input, uint8_t choice)
{
	return input->size / MOST_RANGES + 1 + choice;
}

/* The filler does not compress, so a stretched record is as long on disk. */
static struct spw_slice stretch(struct spw_slice start, size_t extra)
{
	static uint64_t noise[16 * STRETCH_UNIT / sizeof(uint64_t)];
	uint8_t *bytes = scratch(start.size + extra + SPW_PADDING);

	if (noise[0] == 0) {
		for (size_t i = 0; i < SPW_COUNT(noise); i++)
			noise[i] = spw_hash(&i, sizeof(i), 0);
	}
	memcpy(mempcpy(bytes, start.data, start.size), noise, extra);
	return spw_bytes(bytes, start.size + extra);
}

struct spw_record take_record(struct spw_slice *input)
{
	enum { LONG_KEY = 0xe, LONG_VALUE = 0xf };
	uint8_t choice = take_byte(input);
	size_t extra = (choice & 0xf) * STRETCH_UNIT;
	struct spw_slice key = stretch(take_piece(input), choice >> 4 == LONG_KEY ? extra : 0);
	struct spw_slice value = stretch(take_piece(input), choice >> 4 == LONG_VALUE ? extra : 0);

	return (struct spw_record){ key, value };
}

void digest_records(struct spw_digest *digest, const struct spw_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		spw_digest_add(digest, records[i].key.data, records[i].key.size);
		spw_digest_add(digest, records[i].value.data, records[i].value.size);
	}
}

int drain(struct spw_reader *reader, struct spw_digest *digest)
{
	struct spw_record *records;
	size_t count;
	int rc;

	require(reader != NULL);
	while ((rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		require(count >= 1 && count <= SPW_BATCH);
		digest_records(digest, records, count);
	}
	spw_reader_free(reader);
	return rc;
}
