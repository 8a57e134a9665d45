#include "apps/sql/display.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { MOST_WAITING = 2000, WIDEST_COLUMN = 60 };

struct display_column {
	size_t width;
	bool is_number;
};

/* Control characters and stray bytes become \xNN, so that no value can steer the terminal. */
static char *shown(struct spw_slice cell)
{
	const uint8_t *at = cell.data;
	char *text = at ? malloc(4 * cell.size + 1) : strdup("NULL");
	char *out = text;

	for (size_t left = cell.size; text && at && left > 0;) {
		int32_t code;
		utf8proc_ssize_t size = utf8proc_iterate(at, (utf8proc_ssize_t)left, &code);
		bool is_plain = size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC;

		size = is_plain ? size : 1;
		out = is_plain ? mempcpy(out, at, (size_t)size)
			       : out + sprintf(out, "\\x%02x", *at);
		at += size;
		left -= (size_t)size;
	}
	if (text && at)
		*out = '\0';
	return text;
}

static size_t width_of(const char *text)
{
	size_t width = 0;
	int32_t code;

	while (*text) {
		text += utf8proc_iterate((const uint8_t *)text, -1, &code);
		width += (size_t)utf8proc_charwidth(code);
	}
	return width;
}

static void print_row(const struct display *display, char *const *cells)
{
	for (size_t i = 0; i < display->columns; i++) {
		struct display_column column = display->layout[i];
		size_t width = width_of(cells[i]);
		int gap = width < column.width ? (int)(column.width - width) : 0;
		bool is_last = i + 1 == display->columns;

		printf("%*s%s%*s%s", column.is_number ? gap : 0, "", cells[i],
		       column.is_number || is_last ? 0 : gap, "", is_last ? "\n" : "  ");
	}
}

static void print_rule(const struct display *display)
{
	for (size_t i = 0; i < display->columns; i++) {
		for (size_t left = display->layout[i].width; left > 0; left--)
			putchar('-');
		(void)fputs(i + 1 == display->columns ? "\n" : "  ", stdout);
	}
}

static void flush(struct display *display, bool prints)
{
	for (size_t at = 0; prints && at < display->waiting; at += display->columns) {
		print_row(display, display->cells + at);
		if (!display->has_started)
			print_rule(display);
		display->has_started = true;
	}
	while (display->waiting > 0)
		free(display->cells[--display->waiting]);
}

int display_row(void *argument, const struct spw_type *columns, const struct spw_slice *cells)
{
	struct display *display = argument;

	if (!cells) {
		display->columns = columns->child_count;
		display->layout = calloc(display->columns, sizeof(*display->layout));
		display->cells = calloc(MOST_WAITING + display->columns, sizeof(*display->cells));
	}
	for (size_t i = 0; i < display->columns; i++) {
		char *text =
			display->layout && display->cells
				? shown(cells ? cells[i] : spw_string(columns->children[i]->name))
				: NULL;

		if (!text)
			return spw_job_fail(display->job, SPW_EMEMORY, "out of memory");
		display->cells[display->waiting++] = text;
		display->layout[i].is_number = spw_kind_is_number(columns->children[i]->kind);
		if (!display->has_started && width_of(text) > display->layout[i].width)
			display->layout[i].width =
				width_of(text) < WIDEST_COLUMN ? width_of(text) : WIDEST_COLUMN;
	}
	display->rows += cells != NULL;
	if (display->has_started || display->waiting >= MOST_WAITING)
		flush(display, true);
	return display->is_cancelled && *display->is_cancelled ? SPW_DONE : SPW_OK;
}

void display_end(struct display *display, bool is_whole)
{
	flush(display, is_whole);
	if (display->has_started && is_whole)
		printf("(%zu row%s)\n", display->rows, display->rows == 1 ? "" : "s");
	(void)fflush(stdout);
	free(display->layout);
	free((void *)display->cells);
	*display = (struct display){ display->job, display->is_cancelled };
}
