/* engine/task/groups.h - one or two sorted inputs, as keys with streams of values. */
#ifndef SPW_ENGINE_TASK_GROUPS_H
#define SPW_ENGINE_TASK_GROUPS_H

#include "engine/task/task.h"

struct spw_groups;

/* For a task over a leg of groups. NULL means that the error is set. */
struct spw_groups *spw_groups_new(struct spw_task *task);

/* Calls the leg's first operator for each key. Lowers task->result.end if it stops early. */
int spw_groups_run(struct spw_groups *groups, spw_call *call);

/* Like spw_values_next(), for all the records that are at hand. None is the end. */
size_t spw_values_take(spw_values *values, const struct spw_record **records);

/* Accepts NULL. */
void spw_groups_free(struct spw_groups *groups);

/* The operator of spw_join(). */
spw_cogroup_fn spw_join_group;

#endif
