#include "apps/sql/script.h"

#include "apps/cli/console.h"
#include "apps/cli/tables.h"
#include "apps/sql/display.h"

#include <unistd.h>

int run_script(struct invocation *invocation, spw_sql *sql, const char *script,
	       const volatile sig_atomic_t *is_cancelled)
{
	struct display display = { invocation->job, is_cancelled };
	struct spw_sql_output to_screen = { .on_row = isatty(STDOUT_FILENO) ? display_row : NULL,
					    .argument = &display };
	struct spw_sql_output to_file = { invocation->output,
					  names_of(&table_settings.partition_by), invocation->parts,
					  invocation->save.suffix };
	int result = SPW_OK;
	size_t offset = 0;
	bool is_open;

	for (size_t left = spw_sql_count(script, &is_open); left > 0 && result >= 0; left--) {
		result = spw_sql_run(sql, script, &offset,
				     left == 1 && invocation->output ? &to_file : &to_screen);
		console_erase();
		display_end(&display, result >= 0 && !(is_cancelled && *is_cancelled));
	}
	if (result < 0 && spw_sql_error_line(sql))
		invocation->failure_detail = strdup(spw_sql_error_line(sql));
	if (result == SPW_OK && invocation->output)
		return spw_job_fail(
			invocation->job, SPW_EINVAL,
			"-o takes the rows of the last statement, and that is no query");
	return result < 0 ? result : SPW_OK;
}
