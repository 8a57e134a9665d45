#include "spill/error.h"

#include <stdio.h>

/* File names and users' text must not break the line or steer a terminal. */
static void mask_control_characters(char *message)
{
	for (; *message != '\0'; message++) {
		if ((unsigned char)*message < ' ' || *message == 0x7f)
			*message = '?';
	}
}

SPW_PRINTF(2, 0) static void vappend(struct spw_error *error, const char *format, va_list arguments)
{
	size_t used = strlen(error->message);

	(void)vsnprintf(error->message + used, sizeof(error->message) - used, format, arguments);
	mask_control_characters(error->message + used);
}

SPW_PRINTF(2, 3) static void append(struct spw_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vappend(error, format, arguments);
	va_end(arguments);
}

void spw_error_vformat(struct spw_error *error, int code, const char *format, va_list arguments)
{
	struct spw_error fresh = { .code = code }; /* the arguments may quote the old message */

	vappend(&fresh, format, arguments);
	*error = fresh;
}

void spw_error_format(struct spw_error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(error, code, format, arguments);
	va_end(arguments);
}

void spw_error_format_system(struct spw_error *error, int number, const char *format, ...)
{
	char cause[128];
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(error, SPW_EIO, format, arguments);
	va_end(arguments);
	append(error, ": %s", strerror_r(number, cause, sizeof(cause)));
	error->system_error = number;
}

void spw_error_prefix(struct spw_error *error, const char *format, ...)
{
	struct spw_error cause = *error;
	va_list arguments;

	error->message[0] = '\0';
	va_start(arguments, format);
	vappend(error, format, arguments);
	va_end(arguments);
	append(error, ": %s", cause.message);
}

void spw_error_advise(struct spw_error *error, const char *format, ...)
{
	va_list arguments;

	append(error, "; ");
	va_start(arguments, format);
	vappend(error, format, arguments);
	va_end(arguments);
}
