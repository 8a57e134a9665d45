/*
 * formats/columns/print.h - the text of a value.
 *
 * Invariant: the text of a value, read as its type (parse.h), is that value again.
 */
#ifndef SPW_FORMATS_COLUMNS_PRINT_H
#define SPW_FORMATS_COLUMNS_PRINT_H

#include "formats/columns/type.h"

/* Appends the text of a value that is not null. That of a nested one is JSON. */
int spw_value_print(struct spw_env *env, struct spw_buffer *text, const struct spw_vector *vector,
		    size_t row);

/* Whether JSON has this value's text without quotes. */
bool spw_value_is_literal(const struct spw_vector *vector, size_t row);

/* Appends text as a string of JSON. Fails with SPW_EDATA unless it is UTF-8. */
int spw_string_print(struct spw_env *env, struct spw_buffer *json, struct spw_slice text);

#endif
