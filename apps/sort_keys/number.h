/* apps/sort_keys/number.h - the numeric orders. Each function returns the end of what it wrote. */
#ifndef SPILLWAY_SORT_KEYS_NUMBER_H
#define SPILLWAY_SORT_KEYS_NUMBER_H

#include <spillway.h>

/* The most room that any of them takes for a text of this size. */
#define KEY_NUMBER_BOUND(size) ((size_t)(size) + 4 * SPW_KEY_NUMBER_BOUND)

/* Blanks, a minus, digits, a point and digits: exact at any length. Anything else is zero. */
uint8_t *key_put_decimal(uint8_t *out, struct spw_slice text);

/* The same, but first by its sign and the unit that follows it, as in 2K and 1G. */
uint8_t *key_put_human(uint8_t *out, struct spw_slice text);

/* What strtold() reads. Text that is no number comes first, then NaNs. */
uint8_t *key_put_general(uint8_t *out, struct spw_slice text);

#endif
