#include "apps/stream/task.h"

#include "apps/stream/environment.h"
#include "apps/stream/problem.h"
#include "apps/stream/shipping.h"

int task_begin(spw_call *call, bool maps)
{
	struct task *task = spw_state(call);

	task->maps = maps;
	if (!environment_build(call, maps, &task->environment))
		return spw_fail(call, OUT_OF_MEMORY);
	return shipping_deliver(call, &streaming.flags.shipped, &task->directory);
}

void task_release(spw_call *call)
{
	list_release(&((struct task *)spw_state(call))->environment);
}
