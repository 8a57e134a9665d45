/*
 * formats/json/marks.h - where the strings of some lines of JSON may end, 64 bytes at a time.
 *
 * A *mark* is the offset of a quote, a backslash or a control character. With the marks in a list,
 * a parser passes a string by reading the next item, and never looks at the bytes in between.
 */
#ifndef SPW_FORMATS_JSON_MARKS_H
#define SPW_FORMATS_JSON_MARKS_H

#include "spill/bytes.h"

#define SPW_JSON_MARKED_TEXT (32 * SPW_KIB)
#define SPW_JSON_MARK_ROOM (SPW_JSON_MARKED_TEXT + SPW_PADDING)

/*
 * For up to SPW_JSON_MARKED_TEXT bytes of padded text, whose last byte is ASCII. Returns false
 * unless the text is UTF-8.
 */
typedef bool spw_json_mark_fn(const uint8_t *text, size_t size, uint16_t *marks);

spw_json_mark_fn spw_json_mark_portable;

/* The fastest that this processor runs. */
spw_json_mark_fn *spw_json_marker(void);

#endif
