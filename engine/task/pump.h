/* engine/task/pump.h - moving records from a task's reader into its chain, and stopping in time. */
#ifndef SPW_ENGINE_TASK_PUMP_H
#define SPW_ENGINE_TASK_PUMP_H

#include "engine/task/task.h"

/* Returns SPW_OK, SPW_DONE or a failure. Lowers task->result.end if it stops early. */
int spw_pump(struct spw_task *task);

#endif
