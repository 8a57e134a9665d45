/* engine/task/errand.h - a worker's side of an errand. engine/schedule/errands.h has the other. */
#ifndef SPW_ENGINE_TASK_ERRAND_H
#define SPW_ENGINE_TASK_ERRAND_H

#include "engine/task/task.h"

/* Fills in the task's result. An errand leaves its input alone, so it can be tried again. */
void spw_errand_run(struct spw_task *task);

#endif
