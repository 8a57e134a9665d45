/*
 * spillway/pipe.h - records through other programs.
 *
 * A command is fed and drained at once, so it may read and write in any order. It and
 * all that it starts are killed when its task ends, or its worker or the job dies. Their
 * memory is outside the budget. If a command fails, its task is tried again. The last
 * attempt gives SPW_ECRASHED, with the exit status and the end of standard error.
 */
#ifndef SPILLWAY_PIPE_H
#define SPILLWAY_PIPE_H

#include <spillway/function.h>

/* Takes text that a command wrote. It may emit. */
typedef int spw_text_fn(spw_call *call, struct spw_slice text);

struct spw_command {
	/* Ended by NULL. No shell is involved; the program is sought in the caller's PATH. */
	const char *const *arguments;
	/* All its variables, as "NAME=VALUE" and ended by NULL. NULL passes on the caller's. */
	const char *const *environment;
	/* Where it runs. NULL is the current directory. */
	const char *directory;
	/* It fails after this many seconds in which it neither reads nor writes. 0 is never. */
	double timeout;
	/* Takes any exit status, and death by a signal, for success. */
	bool ignore_status;
	/*
	 * Optional. Gets each line of standard error less its LF, a long one in pieces.
	 * Returns SPW_DONE to keep the line out of a failure's message.
	 */
	spw_text_fn *on_error_line;
	void *reserved[6];
};

/*
 * Starts the command once for each partition and writes each key to it as a line. Each line
 * that it prints is a key of the result, less the LF. If it stops reading, the rest of the
 * partition is dropped. The options are part of the work's identity, but the program's
 * contents and inherited variables are not.
 */
SPW_API spw_dataset *spw_pipe(spw_dataset *input, const struct spw_command *command);

/* The parts of spw_pipe(), for a function that speaks a protocol of its own. */

typedef struct spw_child spw_child;

/*
 * Starts the command. During the calls below, `on_output` gets what it prints: many whole
 * lines at a time with their LFs, which only the last line of all may lack.
 */
SPW_API int spw_child_start(spw_call *call, const struct spw_command *command,
			    spw_text_fn *on_output, spw_child **child);

/* Buffers bytes for its standard input. They are dropped if it has stopped reading. */
SPW_API int spw_child_write(spw_child *child, struct spw_slice bytes);

/* Ends its input, takes the rest of its output and waits for it to exit. */
SPW_API int spw_child_finish(spw_child *child);

/* Kills whatever still runs. Call it in the closure's `release` at the latest. Accepts NULL. */
SPW_API void spw_child_free(spw_child *child);

#endif
