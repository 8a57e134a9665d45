#include "engine/task/pacer.h"

#include "spill/sink.h"

/* The most work that a crash loses, where a task can stop. */
#define SECONDS_PER_TASK 2.0
#define SECONDS_PER_PORTION 0.5
#define GROWTH 4

/* A task does not stop while that would add more than a twentieth to its cost. */
#define WORK_PER_REREADING 20

/* The slices of a hot key may cost more, as they run side by side. Short ones keep bodies small. */
#define SECONDS_PER_SLICE 0.25
#define SLICE_PER_REREADING 10

void spw_pacer_start(struct spw_pacer *pacer)
{
	double now = spw_now();

	*pacer = (struct spw_pacer){ .portion = 1, .started = now, .checked = now };
}

bool spw_pacer_is_due(const struct spw_pacer *pacer, double now)
{
	double seconds = now - pacer->started;

	return seconds > SECONDS_PER_TASK && seconds > WORK_PER_REREADING * pacer->rereading;
}

double spw_pacer_slice_seconds(const struct spw_pacer *pacer)
{
	double seconds = SLICE_PER_REREADING * pacer->rereading;

	return seconds > SECONDS_PER_SLICE ? seconds : SECONDS_PER_SLICE;
}

bool spw_pacer_step(struct spw_pacer *pacer)
{
	double now = spw_now();
	double seconds = now - pacer->checked;

	pacer->checked = now;
	if (seconds * GROWTH <= SECONDS_PER_PORTION)
		pacer->portion = spw_min(pacer->portion * GROWTH, SPW_BATCH);
	else if (seconds > SECONDS_PER_PORTION)
		pacer->portion = spw_max(pacer->portion / GROWTH, 1);
	return spw_pacer_is_due(pacer, now);
}
