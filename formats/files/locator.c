#include "formats/files/locator.h"

#include "formats/scan/scan.h"

#include <inttypes.h>
#include <stdio.h>

/* Goes on from the last answer, so that many rejected lines cost one pass over the file. */
static int count_lines_to(struct spw_env *env, struct spw_locator *locator,
			  struct spw_window *window, uint8_t delimiter, uint64_t offset)
{
	uint8_t text[16 * SPW_KIB + SPW_PADDING] = { 0 }; /* the budget may be what ran out */

	while (locator->counted != offset) {
		bool forward = locator->counted < offset;
		uint64_t distance = forward ? offset - locator->counted : locator->counted - offset;
		size_t size = spw_min(distance, sizeof(text) - SPW_PADDING);
		uint64_t from = forward ? locator->counted : locator->counted - size;
		int rc = spw_window_peek(env, window, text, size, from);
		size_t lines;

		if (rc < 0)
			return rc;
		lines = spw_scanner_best()->count_byte(text, size, delimiter);
		locator->lines_before += forward ? lines : -lines;
		locator->counted = forward ? from + size : from;
	}
	return SPW_OK;
}

void spw_locate(struct spw_env *env, struct spw_locator *locator, struct spw_window *window,
		uint8_t delimiter, uint64_t offset, char *text, size_t size)
{
	struct spw_error reported = env->error;
	int rc = count_lines_to(env, locator, window, delimiter, offset);

	/* A decoder's memory may have cost a spill, whose failure the task must not outlive. */
	if (rc < 0 && !spw_input_file_is_sized(window->source))
		spw_window_fail(env, window);
	if (rc == SPW_OK)
		(void)snprintf(text, size, "%s, line %" PRIu64, window->name,
			       locator->lines_before + 1);
	else
		(void)snprintf(text, size, "%s, offset %" PRIu64, window->name, offset);
	env->error = reported;
}
