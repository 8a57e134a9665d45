/* apps/stream/process.h - a running mapper, combiner or reducer, and how pairs are sent to it. */
#ifndef SPILLWAY_STREAM_PROCESS_H
#define SPILLWAY_STREAM_PROCESS_H

#include "apps/stream/task.h"

/* A process that is all zero is not running. */
struct process {
	spw_child *child;
	const struct protocol *protocol;
	size_t pending_size;
	char pending[16 << 10]; /* gathers short lines, so that one call writes many */
};

/* Starts the program for the call's task. `on_output` receives the lines that it prints. */
int process_start(spw_call *call, struct process *process, const struct program *program,
		  const struct protocol *protocol, spw_text_fn *on_output);

/* Sends bytes as they are. */
int process_write(struct process *process, struct spw_slice bytes);

/* Sends a pair as a line. */
int process_send(struct process *process, struct spw_record pair);

/* Takes the rest of the output and checks the exit status. The process may then start again. */
int process_finish(struct process *process);

/* Ends the program if it is still running. */
void process_release(struct process *process);

#endif
