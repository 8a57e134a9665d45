/*
 * tests/engine/support/support.h - what the tests of the public API share.
 *
 * Helpers fail the current test when something goes wrong, so they belong in the
 * test's own process. Only those marked "for user functions" may run in a worker
 * or a child, where a failed assertion would go on to run the remaining tests.
 */
#ifndef TESTS_ENGINE_SUPPORT_SUPPORT_H
#define TESTS_ENGINE_SUPPORT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>
#include <spillway.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MEBIBYTES(count) ((int64_t)(count) << 20)

/* Initializes a slice with a string literal, which may hold NUL bytes. */
/* clang-format off */
#define LITERAL(text) { (text), sizeof(text) - 1 }
/* clang-format on */

/* A seeded generator: SplitMix64 */

static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits;

	*state += UINT64_C(0x9e3779b97f4a7c15);
	bits = *state;
	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

/* Has no state, so a mapper and its model agree however the input is cut. */
static inline uint64_t random_at(uint64_t seed, uint64_t index)
{
	uint64_t state = random_next(&seed) + index;

	return random_next(&state);
}

/* Of either sign and any width, as uniform bits would nearly always fill eight bytes. */
static inline int64_t random_int(uint64_t *state)
{
	uint64_t shape = random_next(state);
	int64_t magnitude = (int64_t)(random_next(state) >> (1 + shape % 63));

	return shape >> 63 ? ~magnitude : magnitude;
}

/* A temporary folder, which is the current directory during one test */

int enter_folder(void **state);
int leave_folder(void **state);

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

/* One row of a table of cases. The test finds `row` in its state. */
struct CMUnitTest folder_case(const char *name, CMUnitTestFunction test, const void *row);

/* Files */

FILE *create_file(const char *path);
void print_to(FILE *file, const char *format, ...) SPW_PRINTF(2, 3);
void close_file(FILE *file);

void write_bytes(const char *path, struct spw_slice bytes);
void write_text(const char *path, const char *text);
/* Writes the lines "0", "1"... for mappers to expand into records. */
void write_numbers(const char *path, uint64_t count);

/* Adds a NUL that `size`, which may be NULL, leaves out. The caller frees the result. */
char *read_file(const char *path, size_t *size);
char *read_part(const char *directory, unsigned partition);
bool file_exists(const char *path);
size_t count_entries(const char *directory);

/* Each prints the difference, if there is one. The macros add the caller's line. */
bool file_has_bytes(const char *path, struct spw_slice expected);
bool files_are_equal(const char *path, const char *expected_path);

#define assert_file_bytes(path, bytes) assert_true(file_has_bytes(path, bytes))
#define assert_file_text(path, text) assert_true(file_has_bytes(path, spw_string(text)))
#define assert_files_equal(path, expected_path) assert_true(files_are_equal(path, expected_path))

/* Jobs */

spw_job *new_job(const char *memory, const char *workers);
/* Finishes and frees the job. */
void finish_job(spw_job *job);
/* Whether a notice of the latest new_job() contains `text`. */
bool was_noticed(const char *text);

/* These three never assert, so a child can use them. */
spw_dataset *read_units(spw_job *job, const char *path, enum spw_text_unit unit);
spw_dataset *read_lines(spw_job *job, const char *path);
int save_ints(spw_dataset *dataset, const char *path);

/* Prints the job's error unless `result` is `expected` and the error contains `text`. */
bool result_is(const spw_job *job, int result, int expected, const char *text);

#define assert_ok(job, result) assert_true(result_is(job, result, SPW_OK, NULL))
#define assert_fails(job, result, code, text) assert_true(result_is(job, result, code, text))
#define assert_stat_at_least(job, name, least)                                                     \
	assert_in_range(spw_job_stat(job, name), least, INT64_MAX)
#define assert_spilled(job) assert_stat_at_least(job, "runs_written", 2)

/* Takes a job's "peak_memory_bytes". Checks nothing under AddressSanitizer. */
void assert_within_budget(int64_t peak_bytes, int64_t budget_bytes);

/* Jobs in a child process */

/* Builds a plan and returns the result of its action. It must not assert. */
typedef int job_program(spw_job *job, const void *argument);

struct child_job {
	job_program *program;
	const void *argument;
	const char *memory;
	const char *workers;
	unsigned open_file_limit; /* hard, so that the engine cannot raise it; 0 for none */
};

struct child_figures {
	int64_t runs_written;
	int64_t merge_passes;
	int64_t peak_memory_bytes;
};

/* Runs the job to its end, which must be a success. */
struct child_figures run_in_child(const struct child_job *child);

/*
 * Runs the job until a user function calls kill_point(place, number), which must
 * happen. Returns once its workers have died too.
 */
void run_until_killed(const struct child_job *child, const char *place, uint64_t number);

/* For user functions */

/*
 * Sends SIGKILL to the coordinator if run_until_killed() chose this point. The
 * choice is no part of the job's identity, so the next start can reuse the work.
 */
void kill_point(const char *place, uint64_t number);

/* True for one caller among all processes and starts: the one that creates `marker`. */
bool first_time(const char *marker);

/* Counts in a file, so unlike a counter it includes attempts that never commit. */
void tally_add(const char *path);

/* The decimal number that `text` starts with. */
uint64_t parse_number(struct spw_slice text);

/* For the test: returns a tally and sets it back to zero. */
size_t tally_take(const char *path);

/*
 * The sample job: it turns the lines of write_numbers() into more incompressible
 * bytes than fit in 32M, and reduces each key to a digest that any lost, repeated,
 * damaged or misplaced value changes.
 */

enum { SAMPLE_RECORDS = 200000, SAMPLE_KEYS = 5000, SAMPLE_VALUE_WORDS = 25 };

/* The configuration of both functions. */
struct sample {
	uint64_t seed;
	uint64_t keys;
	uint64_t values_read; /* of each key, by the reducer; 0 is all */
};

extern const struct sample default_sample;

/* Counts "mapped" and passes the kill point "map" with the line's number. */
spw_map_fn sample_map;
/* Counts "reduced" and passes the kill point "reduce" with the key's number. */
spw_reduce_fn sample_reduce;

/* Their parts, for variants. */
int sample_emit(spw_call *call, const struct sample *sample, uint64_t number);
uint64_t sample_digest(uint64_t digest, struct spw_slice value);
uint64_t sample_digest_values(spw_values *values, uint64_t values_read);

/* The model: writes what save_ints() should make of the job on this input. */
void write_sample_answer(const char *path, const char *input_path, const struct sample *sample);

#endif
