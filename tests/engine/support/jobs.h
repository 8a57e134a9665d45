/* tests/engine/support/jobs.h - the small functions and plans that many tests are made of. */
#ifndef TESTS_ENGINE_SUPPORT_JOBS_H
#define TESTS_ENGINE_SUPPORT_JOBS_H

#include <inttypes.h>

#include "tests/engine/support/support.h"

#define INPUT "input.txt"
#define OUTPUT "output"
#define EXPECTED "expected.txt"

/* Padded, so that byte order is numeric order. */
#define NUMBER_FORMAT "%08" PRIu64

enum { SEED = 11 };

extern const struct spw_save_options as_parts;

int emit_numbered(spw_call *call, uint64_t number, struct spw_slice value);

/* Emits a key with an empty value, which is saved as a line of just that text. */
int emit_line(spw_call *call, const char *format, ...) SPW_PRINTF(2, 3);

spw_map_fn emit_one;
spw_reduce_fn sum_values;

/* Makes a record of the line "key value", or "key". */
spw_map_fn split_pair;

/* Writes such lines to INPUT, and reads them. */
spw_dataset *read_pairs(spw_job *job, const char *text);

/* Saves the dataset as text, finishes the job and checks the output. */
void finish_with_text(spw_job *job, spw_dataset *dataset, const char *expected);

#endif
