#include "apps/stream/problem.h"

#include <stdarg.h>
#include <stdio.h>

const char *problem(const char *format, ...)
{
	static char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	return message;
}
