/*
 * engine/os/sigchld.h - true exit statuses in a program that ignores SIGCHLD.
 *
 * While SIGCHLD is ignored, the kernel reaps each child as it ends and discards its status. So
 * code that needs a status takes a *hold* before it starts the child, and releases the hold once
 * it has waited. The program's own disposition comes back with the last release. Holds may overlap
 * in any order and in any thread. They change nothing in a program that does not ignore SIGCHLD.
 */
#ifndef SPW_ENGINE_OS_SIGCHLD_H
#define SPW_ENGINE_OS_SIGCHLD_H

#include <stdbool.h>

/* All zero is not held. */
struct spw_sigchld_hold {
	bool counted;
};

void spw_sigchld_hold(struct spw_sigchld_hold *hold);

/* Does nothing if it is not held. */
void spw_sigchld_release(struct spw_sigchld_hold *hold);

#endif
