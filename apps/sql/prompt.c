/* apps/sql/prompt.c - statements from a terminal, with editing and history. */
#include "apps/cli/console.h"
#include "apps/sql/script.h"

#include <histedit.h>
#include <locale.h>
#include <stdlib.h>

enum { HISTORY_SIZE = 1000 };

static spw_job *_Atomic running_job;
static volatile sig_atomic_t is_interrupted;
static char *statement; /* so far */

static void interrupt(int number)
{
	is_interrupted = true;
	if (running_job)
		spw_job_cancel(running_job);
}

static const char *prompt(EditLine *editor)
{
	return statement ? "  -> " : "sql> ";
}

static void forget_statement(void)
{
	free(statement);
	statement = NULL;
}

static void run_statement(struct invocation *invocation, spw_sql *sql)
{
	int result;

	running_job = invocation->job;
	result = run_script(invocation, sql, statement, &is_interrupted);
	running_job = NULL;
	if (result < 0)
		console_say("%s", result == SPW_ECANCELLED ? "cancelled"
							   : spw_job_error(invocation->job));
	if (invocation->failure_detail)
		(void)fprintf(stderr, "%s\n", invocation->failure_detail);
	free(invocation->failure_detail);
	invocation->failure_detail = NULL;
	/* A cancel that came after the last action would hit the next statement. This takes it. */
	if (is_interrupted && result != SPW_ECANCELLED)
		(void)spw_count(spw_range(invocation->job, 0, 1), &(uint64_t){ 0 });
}

/* False at the end of the input. */
static bool take_line(EditLine *editor)
{
	char *longer;
	int size;
	const char *line;

	/* libedit prompts before it takes over the terminal. A Ctrl-D in between would be lost. */
	el_set(editor, EL_PREP_TERM, 1);
	line = el_gets(editor, &size);
	if (!line && is_interrupted) {
		forget_statement();
		el_reset(editor);
		(void)fputc('\n', stderr);
		return true;
	}
	if (!line || asprintf(&longer, "%s%s", statement ? statement : "", line) < 0)
		return false;
	free(statement);
	statement = longer;
	return true;
}

static void converse(struct invocation *invocation, spw_sql *sql, EditLine *editor, History *past)
{
	HistEvent event;
	bool is_open;

	for (is_interrupted = false; take_line(editor); is_interrupted = false) {
		size_t count = statement ? spw_sql_count(statement, &is_open) : 0;

		if (count > 0 && is_open)
			continue;
		if (count > 0) {
			/* Without its newline, so that it can be edited when it is recalled. */
			statement[strlen(statement) - 1] = '\0';
			history(past, &event, H_ENTER, statement);
			run_statement(invocation, sql);
		}
		forget_statement();
	}
	forget_statement();
}

int run_prompt(struct invocation *invocation, spw_sql *sql)
{
	struct sigaction action = { .sa_handler = interrupt };
	History *past = history_init();
	EditLine *editor;
	char *path = NULL;
	HistEvent event;

	(void)setlocale(LC_CTYPE, "");
	editor = past ? el_init("spillway", stdin, stderr, stderr) : NULL;
	if (!editor)
		return spw_job_fail(invocation->job, SPW_EMEMORY, "out of memory");
	if (!getenv("HOME") || asprintf(&path, "%s/.spillway_history", getenv("HOME")) < 0)
		path = NULL;
	history(past, &event, H_SETSIZE, HISTORY_SIZE);
	if (path)
		history(past, &event, H_LOAD, path);
	el_set(editor, EL_EDITOR, "emacs");
	el_set(editor, EL_PROMPT, prompt);
	el_set(editor, EL_HIST, history, past);
	sigaction(SIGINT, &action, NULL);
	(void)fputs("End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.\n",
		    stderr);
	converse(invocation, sql, editor, past);
	(void)fputc('\n', stderr);
	if (path)
		history(past, &event, H_SAVE, path);
	free(path);
	el_end(editor);
	history_end(past);
	return SPW_OK;
}
