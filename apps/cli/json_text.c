#include "apps/cli/json_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

json_t *text_as_json(const char *text)
{
	json_t *string = json_string(text);
	char *spelled;
	size_t size = 0;

	if (string)
		return string;
	spelled = malloc(strlen("\\xNN") * strlen(text) + 1);
	if (!spelled)
		return NULL;
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		size += (size_t)sprintf(spelled + size, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
	string = json_stringn(spelled, size);
	free(spelled);
	return string;
}
