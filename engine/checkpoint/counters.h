/*
 * engine/checkpoint/counters.h - named sums, kept as the very bytes that are sent and stored.
 *
 * A task's list holds the engine's own counters beside the user's, as both must commit with the
 * task. The engine's names start with a mark. A user's name that starts with the mark gets a second
 * one, so no counter of a user's can mean anything to the engine.
 */
#ifndef SPW_ENGINE_CHECKPOINT_COUNTERS_H
#define SPW_ENGINE_CHECKPOINT_COUNTERS_H

#include "spill/env.h"

#include <spillway/job.h>

#define SPW_COUNTER_MARK "\1"
/* The records that spw_reject() has skipped. */
#define SPW_COUNTER_REJECTED SPW_COUNTER_MARK "rejected"
/* The calls of spw_forbid_reuse(). */
#define SPW_COUNTER_UNREUSABLE SPW_COUNTER_MARK "unreusable"

/* Takes the first counter off a list, which need not be aligned. False if none is left. */
bool spw_counters_take(struct spw_slice *list, struct spw_figure *counter);

int64_t spw_counters_get(struct spw_slice list, const char *name);
int spw_counters_add(struct spw_env *env, struct spw_buffer *list, const char *name,
		     int64_t amount);
int spw_counters_add_all(struct spw_env *env, struct spw_buffer *list, struct spw_slice others);

/* Adds to a user's counter, in a list that may hold the engine's too. */
int spw_counters_add_public(struct spw_env *env, struct spw_buffer *list, const char *name,
			    int64_t amount);

/* Takes the next of the user's counters off such a list, under the name that the user gave. */
bool spw_counters_take_public(struct spw_slice *list, struct spw_figure *counter);

#endif
