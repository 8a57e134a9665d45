/* apps/graph/decimal.h - writing numbers by the million, where printf() would take most of the
 * time. */
#ifndef SPILLWAY_GRAPH_DECIMAL_H
#define SPILLWAY_GRAPH_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

#define DECIMAL_BOUND ((size_t)40)

/* Each returns the size of what it wrote, which is not terminated. */

size_t decimal_put_whole(char *out, uint64_t number);

/* A number from 0 to 2^32, to ten digits or 24 places, with no exponent and no trailing zeroes. */
size_t decimal_put(char *out, double number);

#endif
