/* apps/stream/java.h - numbers as Java reads and writes them. */
#ifndef SPILLWAY_STREAM_JAVA_H
#define SPILLWAY_STREAM_JAVA_H

#include <spillway.h>

enum { JAVA_DOUBLE_SIZE = 32 };

bool java_parse_long(struct spw_slice text, int64_t *number);
bool java_parse_double(struct spw_slice text, double *number);

/* The fewest digits that read back the same, as in 3.0, 0.001 and 1.0E7. Returns `out`. */
const char *java_format_double(char out[JAVA_DOUBLE_SIZE], double number);

#endif
