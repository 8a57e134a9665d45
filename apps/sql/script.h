/* apps/sql/script.h - running statements, from a script or from the prompt. */
#ifndef SPW_APPS_SQL_SCRIPT_H
#define SPW_APPS_SQL_SCRIPT_H

#include "apps/cli/command.h"

#include <signal.h>

/* The last statement's rows go where the command line says, and all others to standard output. */
int run_script(struct invocation *invocation, spw_sql *sql, const char *script,
	       const volatile sig_atomic_t *is_cancelled);

/* Reads statements from the terminal until its end. */
int run_prompt(struct invocation *invocation, spw_sql *sql);

#endif
