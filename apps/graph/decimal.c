#include "apps/graph/decimal.h"

#include <string.h>

#define LEAST_OF_TEN_DIGITS 1e9

enum { MOST_PLACES = 24 };

/* Writes digits / 10^places. */
static size_t put_scaled(char *out, uint64_t digits, int places)
{
	char text[DECIMAL_BOUND];
	char *end = text + sizeof(text);
	char *start = end;

	for (; places > 0 && digits % 10 == 0; places--)
		digits /= 10;
	do {
		*--start = (char)('0' + digits % 10);
		digits /= 10;
		if (--places == 0)
			*--start = '.';
	} while (digits > 0 || places >= 0);
	memcpy(out, start, (size_t)(end - start));
	return (size_t)(end - start);
}

size_t decimal_put_whole(char *out, uint64_t number)
{
	return put_scaled(out, number, 0);
}

size_t decimal_put(char *out, double number)
{
	double scale = 1;
	int places = 0;

	for (; number * scale < LEAST_OF_TEN_DIGITS && places < MOST_PLACES; places++)
		scale *= 10;
	return put_scaled(out, (uint64_t)(number * scale + 0.5), places);
}
