#include "apps/cli/console.h"

#include <ctype.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END "\033[K"

enum { USUAL_COLUMNS = 80 };

static bool drawn;

void console_draw(const char *line)
{
	struct winsize window;
	int columns = USUAL_COLUMNS;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
		columns = window.ws_col;
	/* A line that wrapped could not be drawn over. */
	fprintf(stderr, "\r%.*s" ERASE_TO_END, columns - 1, line);
	fflush(stderr);
	drawn = true;
}

void console_erase(void)
{
	if (drawn)
		console_draw("");
	drawn = false;
}

void print_escaped(FILE *stream, const char *text)
{
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
		if (iscntrl(*byte))
			fprintf(stream, "\\x%02x", *byte);
		else
			putc(*byte, stream);
	}
}

void console_say(const char *format, ...)
{
	char message[8192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	console_erase();
	fputs(MESSAGE_PREFIX, stderr);
	print_escaped(stderr, message);
	putc('\n', stderr);
}
