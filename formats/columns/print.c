#include "formats/columns/print.h"

#include "formats/columns/times.h"
#include "formats/json/json.h"

#include <utf8proc.h>

#define SCALAR_BOUND 64 /* of the text of any kind that has a width of its own */

static const char hex_digits[] = "0123456789abcdef";

static char *put_hex(char *out, uint8_t byte)
{
	*out++ = hex_digits[byte >> 4];
	*out++ = hex_digits[byte & 0xf];
	return out;
}

static char *put_uuid(char *out, const uint8_t *bytes)
{
	for (size_t i = 0; i < 16; i++) {
		if (i >= 4 && i <= 10 && i % 2 == 0)
			*out++ = '-';
		out = put_hex(out, bytes[i]);
	}
	return out;
}

/*
 * Many files keep their strings as binary, so UTF-8 stays as it is. Any other byte becomes \xHH, as
 * do NUL and a backslash that an x follows.
 */
static char *put_binary(char *out, struct spw_slice value)
{
	const uint8_t *bytes = value.data;

	for (size_t at = 0; at < value.size;) {
		int32_t character = bytes[at];
		utf8proc_ssize_t size =
			character < 0x80
				? 1
				: utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(value.size - at),
						   &character);

		if (size < 0 || character == 0 ||
		    (character == '\\' && at + 1 < value.size && bytes[at + 1] == 'x')) {
			out = put_hex(stpcpy(out, "\\x"), bytes[at++]);
			continue;
		}
		for (; size > 0; size--)
			*out++ = (char)bytes[at++];
	}
	return out;
}

static int print_scalar(struct spw_env *env, struct spw_buffer *text,
			const struct spw_vector *vector, size_t row)
{
	const struct spw_type *type = vector->type;
	struct spw_slice value =
		type->kind == SPW_KIND_BOOLEAN ? spw_string("") : spw_vector_bytes(vector, row);
	bool is_binary = type->kind == SPW_KIND_BINARY || type->kind == SPW_KIND_FIXED_BINARY;
	size_t bound = SCALAR_BOUND + (is_binary ? 4 : 1) * value.size;
	int rc = text->size + bound <= text->capacity ? SPW_OK : spw_buffer_grow(env, text, bound);
	char *out;

	if (rc < 0)
		return rc;
	out = (char *)text->data + text->size;
	if (spw_kind_is_exact(type->kind))
		out = spw_put_scaled(out, spw_integer_load(type, value.data), type->scale);
	else if (spw_kind_is_floating(type->kind))
		out = spw_put_floating(out, type, value.data);
	else if (spw_kind_is_temporal(type->kind))
		out = spw_put_temporal(out, type, value.data);
	else if (type->kind == SPW_KIND_BOOLEAN)
		out = stpcpy(out, spw_bit(vector->values, row) ? "true" : "false");
	else if (type->kind == SPW_KIND_UUID)
		out = put_uuid(out, value.data);
	else
		out = is_binary ? put_binary(out, value) : mempcpy(out, value.data, value.size);
	text->size = (size_t)(out - (char *)text->data);
	return SPW_OK;
}

bool spw_value_is_literal(const struct spw_vector *vector, size_t row)
{
	unsigned kind = vector->type->kind;
	struct spw_slice text;

	if (kind != SPW_KIND_JSON)
		return kind <= SPW_KIND_DOUBLE || spw_kind_is_nested(kind);
	text = spw_vector_bytes(vector, row);
	return spw_json_is_value(text) && memchr(text.data, '\n', text.size) == NULL &&
	       memchr(text.data, '\r', text.size) == NULL;
}

/* Puts the end of `json`, from `start` on, in quotes. */
static int quote_end(struct spw_env *env, struct spw_buffer *json, size_t start)
{
	size_t size = json->size - start;
	int rc = spw_buffer_grow(env, json, 6 * size + 2);
	char *copy;
	char *end;

	if (rc < 0)
		return rc;
	copy = (char *)json->data + json->size;
	end = spw_json_quote(copy, spw_bytes(json->data + start, size));
	if (end == NULL)
		return spw_error_set(&env->error, SPW_EDATA,
				     "a string is not UTF-8, so JSON cannot hold it");
	memmove(json->data + start, copy, (size_t)(end - copy));
	json->size = start + (size_t)(end - copy);
	return SPW_OK;
}

int spw_string_print(struct spw_env *env, struct spw_buffer *json, struct spw_slice text)
{
	size_t start = json->size;
	int rc = spw_buffer_append(env, json, text.data, text.size);

	return rc < 0 ? rc : quote_end(env, json, start);
}

static int put(struct spw_env *env, struct spw_buffer *text, const char *bytes)
{
	return spw_buffer_append(env, text, bytes, strlen(bytes));
}

/* The keys of a map are always strings in JSON. */
static int print_json(struct spw_env *env, struct spw_buffer *text, const struct spw_vector *vector,
		      size_t row, bool is_key)
{
	size_t start = text->size;
	bool is_null = spw_vector_is_null(vector, row);
	int rc = is_null ? put(env, text, "null") : spw_value_print(env, text, vector, row);

	if (rc < 0 || (!is_key && (is_null || spw_value_is_literal(vector, row))))
		return rc;
	return quote_end(env, text, start);
}

/* An item of an array, an entry of a map, or a field of a struct's `row`. */
static int print_part(struct spw_env *env, struct spw_buffer *text, const struct spw_vector *vector,
		      size_t row, size_t index)
{
	const struct spw_vector *value = vector->children;
	int rc;

	if (vector->type->kind == SPW_KIND_ARRAY)
		return print_json(env, text, value, index, false);
	if (vector->type->kind == SPW_KIND_MAP) {
		rc = print_json(env, text, &value->children[0], index, true);
		value = &value->children[1];
		row = index;
	} else {
		value += index;
		rc = spw_string_print(env, text, spw_string(vector->type->children[index]->name));
	}
	if (rc == SPW_OK)
		rc = put(env, text, ":");
	return rc < 0 ? rc : print_json(env, text, value, row, false);
}

int spw_value_print(struct spw_env *env, struct spw_buffer *text, const struct spw_vector *vector,
		    size_t row)
{
	unsigned kind = vector->type->kind;
	size_t first, end;
	int rc;

	if (!spw_kind_is_nested(kind))
		return print_scalar(env, text, vector, row);
	first = kind == SPW_KIND_STRUCT ? 0 : (size_t)vector->offsets[row];
	end = kind == SPW_KIND_STRUCT ? vector->type->child_count
				      : (size_t)vector->offsets[row + 1];
	rc = put(env, text, kind == SPW_KIND_ARRAY ? "[" : "{");
	for (size_t i = first; i < end && rc == SPW_OK; i++) {
		rc = put(env, text, i > first ? "," : "");
		if (rc == SPW_OK)
			rc = print_part(env, text, vector, row, i);
	}
	return rc < 0 ? rc : put(env, text, kind == SPW_KIND_ARRAY ? "]" : "}");
}
