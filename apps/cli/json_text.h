/* apps/cli/json_text.h - names from outside, which may hold any bytes, as JSON strings. */
#ifndef SPILLWAY_CLI_JSON_TEXT_H
#define SPILLWAY_CLI_JSON_TEXT_H

#include <jansson.h>

/*
 * JSON cannot hold text that is not UTF-8, so in such text each byte above 127 becomes \xNN.
 * Returns NULL when out of memory.
 */
json_t *text_as_json(const char *text);

#endif
