#include "apps/stream/mentions.h"

#include <stdio.h>
#include <string.h>

enum { BLOCK_SIZE = 64 << 10, MOST_BLOCKS = 256, LONGEST_NAME = 32 };

static const struct {
	const char *name;
	enum mention mention;
} names[] = {
	{ "map_input_file", MENTIONS_FILE },    { "map_input_start", MENTIONS_RANGE },
	{ "map_input_length", MENTIONS_RANGE }, { "mapreduce_task_", MENTIONS_TASK },
	{ "mapred_task_", MENTIONS_TASK },      { "mapred_tip_", MENTIONS_TASK },
};

/* A script may hold a property's own name, and put in the underscores itself. */
static size_t matching_length(const char *text, size_t size, const char *name)
{
	size_t length = 0;

	while (length < size && name[length] != '\0' &&
	       (text[length] == '.' ? '_' : text[length]) == name[length])
		length++;
	return length;
}

static unsigned mentions_in(const char *text, size_t size)
{
	const char *end = text + size;
	unsigned mentions = 0;

	for (const char *at = text; (at = memmem(at, (size_t)(end - at), "map", 3)); at++) {
		for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
			if (names[i].name[matching_length(at, (size_t)(end - at), names[i].name)] ==
			    '\0')
				mentions |= names[i].mention;
		}
	}
	return mentions;
}

unsigned mentions_in_text(const char *text)
{
	return mentions_in(text, strlen(text));
}

unsigned mentions_in_file(const char *path)
{
	char block[LONGEST_NAME + BLOCK_SIZE] = "";
	FILE *file = fopen(path, "rbe");
	unsigned mentions = 0;

	if (!file)
		return MENTIONS_FILE | MENTIONS_RANGE | MENTIONS_TASK;
	for (int i = 0; i < MOST_BLOCKS && !feof(file) && !ferror(file); i++) {
		size_t size = fread(block + LONGEST_NAME, 1, BLOCK_SIZE, file);

		mentions |= mentions_in(block, LONGEST_NAME + size);
		memmove(block, block + size, LONGEST_NAME);
	}
	if (ferror(file))
		mentions = MENTIONS_FILE | MENTIONS_RANGE | MENTIONS_TASK;
	fclose(file);
	return mentions;
}
