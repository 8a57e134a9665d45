/* tests/spill/support.h - an environment for each test, and a plain array of records as a model. */
#ifndef TESTS_SPILL_SUPPORT_H
#define TESTS_SPILL_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "spill/run.h"
#include "spill/sink.h"

#define assert_ok(call) assert_int_equal(call, SPW_OK)

/*
 * The state is a struct spw_env with a temporary directory. The test fails if it
 * leaves any memory charged or any request in flight.
 */
#define env_test(function) cmocka_unit_test_setup_teardown(function, env_set_up, env_tear_down)
int env_set_up(void **state);
int env_tear_down(void **state);

/* Fails each `step` with `error`, once `grace` of them have succeeded. */
struct fault {
	enum spw_io_step step;
	int error;
	size_t grace;
	size_t fired;
};

/* NULL ends the faults. */
void inject(struct spw_env *env, struct fault *fault);

/* Each test starts from the same seed. */
uint64_t random_below(uint64_t bound);
void random_fill(void *bytes, size_t size);

/* Owns padded copies of its records. All zero is empty. */
struct records {
	struct spw_record *items;
	size_t count;
	size_t capacity;
};

void records_add(struct records *records, struct spw_slice key, struct spw_slice value);
void records_add_all(struct records *records, const struct spw_record *items, size_t count);
/* With noise for a value, whose size is `value_size`. */
void records_add_noise(struct records *records, struct spw_slice key, size_t value_size);
/* By key, and stably. */
void records_sort(struct records *records);
void records_release(struct records *records);

/* Borrows the records [start, end). */
struct records records_part(struct records records, size_t start, size_t end);

void assert_records_equal(struct records actual, struct records expected);

enum key_shape {
	KEYS_RANDOM,
	KEYS_ASCENDING,
	KEYS_DESCENDING,
	KEYS_EQUAL,
	KEYS_NESTED,      /* 7, 77, 770, 78 and their like */
	KEYS_NESTED_DEEP, /* the same after 40 shared bytes */
	KEYS_EXTREME,     /* only NUL and 0xFF, and sometimes empty */
	KEYS_PATHS,       /* tie for long stretches, again and again */
	KEYS_LONG,        /* differ only near the limit of an index's keys */
	KEY_SHAPES,
};

/* Adds records whose values all differ, so that a lapse in stability shows. */
void records_generate(struct records *records, enum key_shape shape, size_t count);

/* Pushes in batches of random sizes, up to the first result that is not SPW_OK. */
int push_all(struct spw_sink *sink, struct records records);

/* Ends a chain. Adds all that it is given to `records`. */
struct spw_sink *collector_new(struct spw_env *env, struct records *records);

/* Adds a run to the list in `segments`. */
void write_run(struct spw_env *env, struct spw_buffer *segments, struct records records);
struct spw_run list_of(struct spw_buffer segments);

struct spw_merge;

/* Adds the rest of a merge to `records`. Returns SPW_DONE or the failure. */
int drain(struct spw_merge *merge, struct records *records);

/* The same for a whole list, with the least memory. */
int merge_all(struct spw_env *env, struct spw_run list, struct records *records);
void assert_merges_to(struct spw_env *env, struct spw_run list, struct records expected);

#endif
