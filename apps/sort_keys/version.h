/* apps/sort_keys/version.h - the order of version numbers and file names that hold them. */
#ifndef SPILLWAY_SORT_KEYS_VERSION_H
#define SPILLWAY_SORT_KEYS_VERSION_H

#include "apps/sort_keys/number.h"

/* The text is written twice, and two of its bytes take at most three. */
#define KEY_VERSION_BOUND(size) (3 * (size_t)(size) + 2 * KEY_NUMBER_BOUND(0))

/* Returns the end of what it wrote. */
uint8_t *key_put_version(uint8_t *out, struct spw_slice text);

#endif
