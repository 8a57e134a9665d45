/* formats/columns/numbers.h - numbers of any type, from memory to text and back. */
#ifndef SPW_FORMATS_COLUMNS_NUMBERS_H
#define SPW_FORMATS_COLUMNS_NUMBERS_H

#include "formats/columns/type.h"

__extension__ typedef __int128 spw_int128;
__extension__ typedef unsigned __int128 spw_uint128;

/* For an exponent up to 38. */
spw_int128 spw_power_of_ten(unsigned exponent);

/* The integer that a value of an exact kind, or a date, time or timestamp, is stored as. */
static inline spw_int128 spw_integer_load(const struct spw_type *type, const void *value)
{
	spw_int128 number;

	if (type->width == sizeof(number)) {
		memcpy(&number, value, sizeof(number));
		return number;
	}
	if (spw_kind_is_unsigned(type->kind) && type->width < sizeof(uint64_t))
		return spw_load64(value) & ((UINT64_C(1) << 8 * type->width) - 1);
	if (spw_kind_is_unsigned(type->kind))
		return spw_load64(value);
	return spw_load_int(spw_bytes(value, type->width));
}

/* False if the type cannot hold it. */
bool spw_integer_store(const struct spw_type *type, spw_int128 number, void *value);

double spw_floating_load(const struct spw_type *type, const void *value);

/* Each of these returns the end of what it wrote. */

/* With at least `least` digits. */
char *spw_put_digits(char *out, uint64_t number, unsigned least);
char *spw_put_scaled(char *out, spw_int128 digits, unsigned scale);

/* The fewest digits that read back as the same value: 0.1, 2.0, 1e+21, NaN or -Infinity. */
char *spw_put_floating(char *out, const struct spw_type *type, const void *value);

/* Stores a number of any kind. False unless it is exact, or a floating type can round to it. */
bool spw_number_parse(const struct spw_type *type, struct spw_slice text, bool decimal_comma,
		      void *value);

/* NaN and the infinities, as programs spell them. */
bool spw_special_number_parse(struct spw_slice text, double *number);

#endif
