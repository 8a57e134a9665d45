#include "spill/net/text.h"

#include "spill/fs/path.h"
#include "spill/hash.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define UNRESERVED "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"

void spw_text_clear(struct spw_text *text)
{
	text->size = 0;
	text->is_cut = false;
	text->data[0] = '\0';
}

void spw_text_add(struct spw_text *text, const char *format, ...)
{
	size_t room = sizeof(text->data) - text->size;
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	length = (size_t)vsnprintf(text->data + text->size, room, format, arguments);
	va_end(arguments);
	text->is_cut |= length >= room;
	text->size += spw_min(length, room - 1);
}

void spw_text_add_escaped(struct spw_text *text, const char *string, const char *kept)
{
	while (*string != '\0') {
		size_t plain = spw_max(strspn(string, UNRESERVED), strspn(string, kept));

		if (plain > 0)
			spw_text_add(text, "%.*s", (int)plain, string);
		else
			spw_text_add(text, "%%%02X", (unsigned char)*string);
		string += spw_max(plain, 1);
	}
}

void spw_unescape(char *string)
{
	char *to = string;

	for (const char *at = string; *at != '\0'; at++) {
		if (at[0] == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
			const char digits[] = { at[1], at[2], '\0' };

			*to++ = (char)strtoul(digits, NULL, 16);
			at += 2;
		} else {
			*to++ = *at == '+' ? ' ' : *at;
		}
	}
	*to = '\0';
}

char *spw_trim(char *string)
{
	static const char blanks[] = " \t\r\n";
	size_t length;

	string += strspn(string, blanks);
	for (length = strlen(string); length > 0 && strchr(blanks, string[length - 1]) != NULL;)
		string[--length] = '\0';
	return string;
}

bool spw_copy_string(char *to, size_t capacity, const char *from)
{
	size_t length = from != NULL ? strlen(from) : 0;

	to[0] = '\0';
	if (length > 0 && length < capacity)
		memcpy(to, from, length + 1);
	return length < capacity;
}

static const char *after_scheme(const char *url)
{
	return url + spw_scheme_length(url) + strlen("://");
}

int spw_url_split(const char *url, struct spw_url_parts *parts)
{
	const char *authority = after_scheme(url);
	size_t length = strcspn(authority, "/");

	parts->path = authority + length + (authority[length] == '/');
	(void)snprintf(parts->authority, sizeof(parts->authority), "%.*s", (int)length, authority);
	return length < sizeof(parts->authority) ? 0 : ENAMETOOLONG;
}

int spw_host_length(const char *address)
{
	const char *colon = strrchr(address, ':');
	bool has_port = colon != NULL && strchr(colon, ']') == NULL;

	return (int)(has_port ? (size_t)(colon - address) : strlen(address));
}

uint64_t spw_url_hash(const char *url)
{
	const char *rest = after_scheme(url);
	size_t length = strlen(rest);

	while (length > 0 && rest[length - 1] == '/')
		length--;
	return spw_hash(rest, length, 0);
}
