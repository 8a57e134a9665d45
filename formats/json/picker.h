/*
 * formats/json/picker.h - the quick way from lines of JSON to the fields that a query uses.
 *
 * Vector code first marks where strings may end (marks.h). One pass over a line then validates it,
 * and follows the query's trie (trie.h) to note the values that are wanted. It builds nothing else.
 *
 * The picker is a short cut, and json.h is the authority. The picker *declines* every line that is
 * invalid, and valid ones that are unusual: those with tabs, very deep nesting, a wanted name that
 * occurs twice, or an escape in a name that may be wanted.
 *
 * Invariant: for a line that it takes, it gives just what paths.h would.
 */
#ifndef SPW_FORMATS_JSON_PICKER_H
#define SPW_FORMATS_JSON_PICKER_H

#include "formats/json/marks.h"
#include "formats/json/trie.h"

/* All zero declines every line. */
struct spw_json_picker {
	spw_json_mark_fn *mark;
	struct spw_json_trie trie;
	bool wants_all; /* it declines a line whose object has a member in which no path starts */
	struct spw_buffer found; /* the value of each node in the current line */
	struct spw_buffer marks;

	const uint8_t *text;
	uint8_t newline;
	size_t from, to;           /* the stretch of whole lines that the marks are of */
	const uint16_t *next_mark; /* NULL if the stretch has none, and so is declined */
};

/* `picker` is all zero. `paths` and `nested` are as for spw_json_trie_build(). */
int spw_json_picker_init(struct spw_env *env, struct spw_json_picker *picker,
			 struct spw_names paths, size_t nested);
void spw_json_picker_release(struct spw_env *env, struct spw_json_picker *picker);

/* Where the lines that the picker takes go. */
struct spw_json_picks {
	struct spw_slice *lines;  /* less the white space around them */
	struct spw_slice *values; /* one for each path and line, empty if it is absent */
	size_t stride;            /* of a line in `values` */
	size_t count, most;       /* of lines */
};

/* Starts on other text, which is padded and begins with a line. */
void spw_json_picker_start(struct spw_json_picker *picker, const uint8_t *text, uint8_t newline);

/*
 * Takes lines from offset `at` on, until it declines one or the picks are full, and returns the
 * offset reached. `at` is the start of a line, and never less than the last call returned.
 */
size_t spw_json_pick(struct spw_json_picker *picker, size_t at, size_t size,
		     struct spw_json_picks *picks);

#endif
