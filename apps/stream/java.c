#include "apps/stream/java.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_DOUBLE = 400, LEAST_PLAIN_EXPONENT = -3, MOST_PLAIN_EXPONENT = 6 };

bool java_parse_long(struct spw_slice text, int64_t *number)
{
	const char *at = text.data;
	const char *end = at + text.size;
	int sign = text.size > 0 && *at == '-' ? -1 : 1;

	at += text.size > 1 && (*at == '-' || *at == '+');
	for (*number = 0; at < end; at++) {
		if (*at < '0' || *at > '9' || __builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, sign * (*at - '0'), number))
			return false;
	}
	return text.size > 0;
}

bool java_parse_double(struct spw_slice text, double *number)
{
	char copy[LONGEST_DOUBLE];
	char *end;

	if (text.size >= sizeof(copy))
		return false;
	memcpy(copy, text.data, text.size);
	copy[text.size] = '\0';
	*number = strtod(copy, &end);
	return end > copy && end + strspn(end, " \t") == copy + text.size;
}

const char *java_format_double(char out[JAVA_DOUBLE_SIZE], double number)
{
	int decimals = 0;
	int exponent;
	char *letter;

	if (!isfinite(number)) {
		snprintf(out, JAVA_DOUBLE_SIZE, "%s%s", number < 0 ? "-" : "",
			 isnan(number) ? "NaN" : "Infinity");
		return out;
	}
	do
		snprintf(out, JAVA_DOUBLE_SIZE, "%.*e", ++decimals, number);
	while (decimals < DBL_DECIMAL_DIG - 1 && strtod(out, NULL) != number);
	letter = strchr(out, 'e');
	exponent = (int)strtol(letter + 1, NULL, 10);
	if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT) {
		snprintf(letter, JAVA_DOUBLE_SIZE - (size_t)(letter - out), "E%d", exponent);
		return out;
	}
	decimals -= exponent + (letter[-1] == '0');
	snprintf(out, JAVA_DOUBLE_SIZE, "%.*f", decimals > 1 ? decimals : 1, number);
	return out;
}
