/* apps/stream/task.h - running a job's programs: their directory, variables and reports. */
#ifndef SPILLWAY_STREAM_TASK_H
#define SPILLWAY_STREAM_TASK_H

#include "apps/stream/streaming.h"

#include <time.h>

/* The first member of the state of any function that runs a program. */
struct task {
	bool maps;
	bool muted; /* its counters are thrown away */
	const char *directory;
	struct list environment;
	time_t status_shown;
};

/* One program at work. All zero is none. */
struct process {
	spw_child *child;
	const struct protocol *protocol;
	size_t pending_size;
	char pending[16 << 10]; /* gathers short lines, to spare calls */
};

int task_begin(spw_call *call, bool maps);
void task_release(spw_call *call);

int process_start(spw_call *call, struct process *process, const struct program *program,
		  const struct protocol *protocol, spw_text_fn *on_output);

/* Sends bytes as they are. */
int process_write(struct process *process, struct spw_slice bytes);

/* Sends a pair as a line. */
int process_send(struct process *process, struct spw_record pair);

/* Takes the rest of its output and judges its exit. Then it may be started again. */
int process_finish(struct process *process);
void process_release(struct process *process);

#endif
