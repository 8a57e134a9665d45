/* engine/task/partitioner.h - two sinks: one gives each key its prefix, and one checks the keys'
 * order.
 */
#ifndef SPW_ENGINE_TASK_PARTITIONER_H
#define SPW_ENGINE_TASK_PARTITIONER_H

#include "engine/graph/function.h"
#include "engine/plan/keys.h"

/* The error for a key that spw_group_key() could not shorten. */
int spw_refuse_short_key(struct spw_env *env, unsigned fields);

/* Adds the prefix. `call` is for the order's function. */
struct spw_sink *spw_partitioner_new(struct spw_sink *next, const struct spw_partitioning *order,
				     spw_call *call);

/* Fails if keys arrive out of order, which means that a function broke its promise of `keeps_keys`.
 */
struct spw_sink *spw_order_check_new(struct spw_sink *next);

#endif
