/*
 * engine/task/pacer.h - telling a task when to stop and commit, however slow its functions are.
 *
 * Reading the clock for every record would cost more than most functions do. Reading it once for
 * each batch is too seldom for a function that takes a second a record. So records go through in
 * *portions*, with a look at the clock after each. A portion starts as one record, and grows to a
 * whole batch for as long as portions are quick.
 */
#ifndef SPW_ENGINE_TASK_PACER_H
#define SPW_ENGINE_TASK_PACER_H

#include <stdbool.h>
#include <stddef.h>

struct spw_pacer {
	size_t portion;
	double started;
	double checked;   /* when the latest portion ended */
	double rereading; /* seconds of reading that the next task would have to repeat */
};

void spw_pacer_start(struct spw_pacer *pacer);

/* Call it after each portion. Sizes the next, and tells whether the task has run long enough. */
bool spw_pacer_step(struct spw_pacer *pacer);

/* Tells whether the task has run long enough, and changes nothing. */
bool spw_pacer_is_due(const struct spw_pacer *pacer, double now);

/* How long a slice of a hot key should take, for a task that has read as much as this one. */
double spw_pacer_slice_seconds(const struct spw_pacer *pacer);

#endif
