/* formats/json/array.h - where the items of a large array end, without parsing them. */
#ifndef SPW_FORMATS_JSON_ARRAY_H
#define SPW_FORMATS_JSON_ARRAY_H

#include "spill/bytes.h"

/* Whether the start of a file, less its white space, is that of one array of objects. */
bool spw_json_starts_array(struct spw_slice text);

/* All zero is the start of an item. */
struct spw_json_walk {
	uint64_t depth;
	bool in_string, is_escaped;
};

/*
 * Goes on through more of an item. Returns the index of the comma or of the array's closing bracket
 * that ends it, or else `size`.
 */
size_t spw_json_item_end(struct spw_json_walk *walk, const uint8_t *text, size_t size);

/* Copies valid JSON without the white space between its tokens, and returns the end of the copy. */
uint8_t *spw_json_compact(uint8_t *out, struct spw_slice text);

#endif
