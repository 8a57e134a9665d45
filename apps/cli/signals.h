/* apps/cli/signals.h - signals stop a job in good order, and then end the process. */
#ifndef SPILLWAY_CLI_SIGNALS_H
#define SPILLWAY_CLI_SIGNALS_H

#include <spillway.h>

#define RESUME_ADVICE "run the same command again to resume"

/* From now on SIGINT, SIGTERM and SIGHUP cancel the job, unless they were ignored. */
void signals_watch(spw_job *job);

/* Lets go of the job, and returns the signal that cancelled it, or 0. */
int signals_unwatch(void);

/* Ends the process by this signal, so that a shell sees why it ended. */
_Noreturn void die_by_signal(int number);

#endif
