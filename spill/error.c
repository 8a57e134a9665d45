#include "spill/error.h"

#include <stdio.h>
#include <strings.h>

#define ENDS_OF_URL " \t\n\"'`<>"
#define DIGITS "0123456789"

/* File names and users' text must not break the line or steer a terminal. */
static void mask_control_characters(char *message)
{
	for (; *message != '\0'; message++) {
		if ((unsigned char)*message < ' ' || *message == 0x7f)
			*message = '?';
	}
}

size_t spw_userinfo_length(const char *text)
{
	size_t authority = strcspn(text, "/?#" ENDS_OF_URL);
	const char *at = memrchr(text, '@', authority);
	const char *colon = memchr(text, ':', authority);

	/* What follows the colon is no port, so it may be a secret key that has a slash. */
	if (at == NULL && colon != NULL && *text != '[' &&
	    colon + 1 + strspn(colon + 1, DIGITS) < text + authority)
		at = memchr(text, '@', strcspn(text, ENDS_OF_URL));
	return at != NULL ? (size_t)(at + 1 - text) : 0;
}

/* Puts up to three dots in place of some bytes. */
static void elide(char *start, size_t size)
{
	size_t dots = size < 3 ? size : 3;

	memset(start, '.', dots);
	memmove(start + dots, start + size, strlen(start + size) + 1);
}

static bool follows(const char *text, const char *at, const char *word)
{
	return (size_t)(at - text) >= strlen(word) &&
	       strncasecmp(at - strlen(word), word, strlen(word)) == 0;
}

static void cover(char *start, size_t size)
{
	memset(start, '*', size);
}

static void visit_secrets(char *text, void (*visit)(char *start, size_t size))
{
	for (char *at = text; (at = strstr(at, "://")) != NULL;) {
		bool is_web = follows(text, at, "http") || follows(text, at, "https");
		size_t size;
		char *query;

		at += strlen("://");
		size = spw_userinfo_length(at);
		/* A mere number tells apart two URLs whose secrets are gone. */
		if (size > strspn(at, DIGITS) + 1)
			visit(at, size - 1);
		query = is_web ? memchr(at, '?', strcspn(at, ENDS_OF_URL)) : NULL;
		if (query == NULL)
			continue;
		size = strcspn(query + 1, ENDS_OF_URL);
		visit(query + 1, size - (strchr(":;,)", query[size]) != NULL));
	}
}

void spw_hide_secrets(char *text)
{
	visit_secrets(text, elide);
}

void spw_cover_secrets(char *text)
{
	visit_secrets(text, cover);
}

SPW_PRINTF(2, 0) static void vappend(struct spw_error *error, const char *format, va_list arguments)
{
	size_t used = strlen(error->message);

	(void)vsnprintf(error->message + used, sizeof(error->message) - used, format, arguments);
	spw_hide_secrets(error->message + used);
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
