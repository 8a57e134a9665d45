/*
 * tests/formats/json/agreement.h - the picker, the exact scanner and jansson on one line.
 *
 * The unit test and the fuzzer both use it, so it returns a fault and does not assert.
 */
#ifndef TESTS_FORMATS_JSON_AGREEMENT_H
#define TESTS_FORMATS_JSON_AGREEMENT_H

#include "formats/json/paths.h"
#include "formats/json/picker.h"

#include <jansson.h>
#include <stdlib.h>

static const char *const wanted_paths[] = { "a", "b.a", "b.b.long_member_name",
					    "long_member_name" };
enum { WANTED = SPW_COUNT(wanted_paths) };

struct agreement {
	const char *fault; /* or NULL */
	bool is_valid, was_picked;
};

static inline json_t *value_at(json_t *object, const char *path)
{
	const char *dot = strchr(path, '.');

	if (dot == NULL)
		return json_object_get(object, path);
	return value_at(json_object_getn(object, path, (size_t)(dot - path)), dot + 1);
}

static inline json_t *load(struct spw_slice text, json_error_t *error)
{
	return json_loadb(text.data, text.size,
			  JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, error);
}

static inline bool is_value(struct spw_slice written, json_t *expected)
{
	json_t *value = written.size > 0 ? load(written, NULL) : NULL;
	bool is_same = value == expected || json_equal(value, expected);
	char *memory = malloc(written.size + SPW_PADDING);
	char *room = memory;

	if (is_same && json_is_string(value))
		is_same = spw_compare(spw_json_unquote_padded(written, &room),
				      spw_bytes(json_string_value(value),
						json_string_length(value))) == 0;
	free(memory);
	json_decref(value);
	return is_same;
}

static inline bool holds(struct spw_slice line, const char *text)
{
	return memmem(line.data, line.size, text, strlen(text)) != NULL;
}

/* The scanner is more lenient on purpose about numbers and escapes. */
static inline bool may_be_lenient(struct spw_slice line, const json_error_t *error)
{
	return holds(line, "NaN") || holds(line, "Infinity") || strstr(error->text, "Unicode") ||
	       json_error_code(error) == json_error_numeric_overflow ||
	       json_error_code(error) == json_error_null_byte_in_key;
}

static inline const char *ask_jansson(struct spw_slice line, bool is_valid,
				      const struct spw_slice *values)
{
	json_error_t error;
	json_t *object = load(line, &error);
	/* A name may hold a dot, and jansson passes over some NUL bytes. */
	bool has_plain_paths = !holds(line, "b.") && !holds(line, "\\u002");
	bool has_nul = memchr(line.data, 0, line.size) != NULL;
	const char *fault = NULL;

	if (json_is_object(object) != is_valid && !(has_nul && !is_valid) &&
	    (object != NULL || !may_be_lenient(line, &error)))
		fault = "jansson differs on whether the line is valid";
	for (size_t i = 0; i < WANTED && object != NULL && is_valid && has_plain_paths; i++) {
		if (!is_value(values[i], value_at(object, wanted_paths[i])))
			fault = "jansson finds another value";
	}
	json_decref(object);
	return fault;
}

static inline void ask_picker(struct spw_env *env, spw_json_mark_fn *mark, struct spw_slice line,
			      const struct spw_slice *expected, struct agreement *agreement)
{
	struct spw_json_picker picker = { 0 };
	struct spw_slice taken, values[WANTED];
	struct spw_json_picks picks = { &taken, values, WANTED, 0, 1 };

	if (spw_json_picker_init(env, &picker, (struct spw_names){ wanted_paths, WANTED }, WANTED) <
	    0)
		abort();
	picker.mark = mark;
	spw_json_picker_start(&picker, line.data, '\n');
	spw_json_pick(&picker, 0, line.size + 1, &picks);
	agreement->was_picked = picks.count > 0;
	if (agreement->was_picked && !agreement->is_valid)
		agreement->fault = "the picker takes an invalid line";
	for (size_t i = 0; i < WANTED && agreement->was_picked && agreement->is_valid; i++) {
		if (spw_compare(values[i], expected[i]) != 0)
			agreement->fault = "the picker finds another value";
	}
	spw_json_picker_release(env, &picker);
}

/* The line holds no newline. One follows it, and then padding. */
static inline struct agreement compare_readers(struct spw_env *env, struct spw_slice line)
{
	struct spw_json_scanner scanner = spw_json_scan(line);
	struct spw_json_paths paths = { 0 };
	struct spw_slice values[WANTED];
	struct agreement agreement;
	bool was_picked;

	if (spw_json_paths_add(env, &paths, (struct spw_names){ wanted_paths, WANTED }, true) < 0 ||
	    spw_json_paths_find(env, &paths, &scanner, values) < 0)
		abort();
	agreement.is_valid = scanner.fault == NULL;
	agreement.fault = ask_jansson(line, agreement.is_valid, values);
	ask_picker(env, spw_json_mark_portable, line, values, &agreement);
	was_picked = agreement.was_picked;
	ask_picker(env, spw_json_marker(), line, values, &agreement);
	if (was_picked != agreement.was_picked)
		agreement.fault = "the vector code and its portable twin differ";
	spw_json_paths_release(env, &paths);
	return agreement;
}

#endif
