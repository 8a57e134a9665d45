/*
 * apps/sort/order.h - an order of lines, as GNU sort's options describe one.
 *
 * The engine knows one order, that of bytes. So a line becomes a record whose key is its
 * encoded sort keys, one after another. The line itself goes where ties need it:
 *
 *   ties fall to the whole line   at the end of the key; the value says where it starts
 *   ties keep their input order   in the value
 */
#ifndef SPILLWAY_SORT_ORDER_H
#define SPILLWAY_SORT_ORDER_H

#include "apps/common/bytes.h"
#include "apps/common/scratch.h"
#include "apps/sort_keys/spec.h"

enum { MOST_SORT_KEYS = 64 };

/* Plain bytes without padding. Without keys, whole lines compare. */
struct line_order {
	struct key_spec keys[MOST_SORT_KEYS];
	uint16_t key_count;
	uint8_t separator;
	bool has_separator;
	bool reverse; /* of whole lines; each key has a direction of its own */
	bool stable;
	bool unique;
	bool count; /* as `uniq -c` does */
};

/* Applies the letters that were given outside any key. Returns what is wrong, or NULL. */
const char *line_order_settle(struct line_order *order, uint32_t flags);

static inline struct spw_closure line_order_closure(const struct line_order *order)
{
	return (struct spw_closure){ .config = order, .config_size = sizeof(*order) };
}

/* Makes each line a record whose key compares as the line should. */
spw_dataset *line_order_encode(spw_dataset *lines, const struct line_order *order);

/* Encodes one line in the same way. The record lies in `scratch` or in the line. */
int line_order_record(spw_call *call, const struct line_order *order, struct spw_slice line,
		      struct scratch *scratch, struct spw_record *record);

/* Emits a key that is `prefix` and then the line of an encoded record. */
int line_order_emit(spw_call *call, const struct line_order *order, struct spw_slice prefix,
		    struct spw_record record);

/* For a caller that wrapped the encoded records for its shuffle: unwraps one, in place. */
typedef void record_restorer(struct spw_record *record);

/*
 * Emits a group's lines, with neighbours dropped or counted as the order asks. The call's
 * configuration is the order, and its state a scratch. `restore` may be NULL.
 */
int line_order_write_group(spw_call *call, struct spw_slice key, spw_values *values,
			   record_restorer *restore);

/* Sorts the lines. `format` tells which part of each resulting record to write. */
spw_dataset *line_order_sort(spw_dataset *lines, const struct line_order *order,
			     enum spw_value_format *format);

#endif
