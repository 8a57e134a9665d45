/*
 * tests/fuzz/fuzz.h - what the fuzz targets share. docs/fuzzing.md describes them.
 *
 * A target takes its choices off the front of the input, and the rest is its data.
 * Every input is therefore valid, and a broken property aborts.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "formats/files/reader.h"

#define MOST_SEEDS 6

struct target {
	const char *name;
	/* Must give back all that it takes from the budget. */
	void (*run)(struct spw_env *env, struct spw_slice input);
	struct spw_slice seeds[MOST_SEEDS];
};

#define SEED(literal)                                                                              \
	{                                                                                          \
		literal, sizeof(literal) - 1                                                       \
	}

extern const struct target checkpoint_target, decimals_target, edges_target, forged_runs_target,
	forged_saves_target, json_target, logs_target, parquet_target, runs_target, saves_target,
	scanners_target, sort_keys_target, sql_target, tables_target, text_target, tuples_target;

_Noreturn void fail_property(const char *file, int line, const char *property);
#define require(property) ((property) ? (void)0 : fail_property(__FILE__, __LINE__, #property))

/* Taking the input apart. An input that has run out gives zeros and empty slices. */

struct spw_slice take_bytes(struct spw_slice *input, size_t size);
uint8_t take_byte(struct spw_slice *input);
/* As many bytes as the first one says. */
struct spw_slice take_piece(struct spw_slice *input);
/* Up to a newline, which is dropped. */
struct spw_slice take_line(struct spw_slice *input);

/* Zeroed memory that lasts for this input. Each is a block of its own, so ASan guards its ends. */

void *scratch(size_t size);
struct spw_slice exact_copy(struct spw_slice bytes);
/* The padding is full of delimiters, for a reader that wrongly heeds it. */
struct spw_slice padded_copy(struct spw_slice bytes);
const char *string_copy(struct spw_slice bytes);
void release_scratch(void);

static inline int sign_of(int number)
{
	return (number > 0) - (number < 0);
}

static inline bool same_bytes(struct spw_slice a, struct spw_slice b)
{
	return spw_compare(a, b) == 0;
}

bool holds_byte(struct spw_slice bytes, char byte);
bool lies_within(struct spw_slice part, struct spw_slice whole);

/* Files and their records */

void write_file(const char *path, struct spw_slice bytes);

/* Writes a file in env->directory, and lists it. */
struct spw_input input_of(struct spw_env *env, struct spw_slice bytes);

/* A size of ranges that divides the input into a few, so that every input stays quick. */
uint64_t choose_split(const struct spw_input *input, uint8_t choice);

/* Takes a key and a value, either of which may be stretched to span blocks. Padded. */
struct spw_record take_record(struct spw_slice *input);

void digest_records(struct spw_digest *digest, const struct spw_record *records, size_t count);

/* Digests all that the reader lends, and frees it. Returns SPW_DONE or the failure. */
int drain(struct spw_reader *reader, struct spw_digest *digest);

#endif
