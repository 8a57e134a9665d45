/*
 * apps/text/bag.h - a document's distinct terms in byte order, each with its count.
 *
 * An entry is the term's size, the term, and its count; numbers are varints. Every bag
 * starts with the empty term. So a document without words still has a record, and the
 * number of documents is that term's document frequency.
 */
#ifndef SPILLWAY_TEXT_BAG_H
#define SPILLWAY_TEXT_BAG_H

#include "apps/common/varint.h"
#include "apps/text/words.h"

/* The most that an entry takes besides its term, even with a frequency after it. */
enum { ENTRY_OVERHEAD = 30 };

struct bag_entry {
	struct spw_slice term;
	uint64_t count;
};

static inline unsigned char *bag_put(unsigned char *to, struct bag_entry entry)
{
	to = put_varint(to, entry.term.size);
	return put_varint(mempcpy(to, entry.term.data, entry.term.size), entry.count);
}

/* Takes the first entry off `bag`. Returns false if the bag is empty. */
static inline bool bag_take(struct spw_slice *bag, struct bag_entry *entry)
{
	if (bag->size == 0)
		return false;
	entry->term.size = take_varint(bag);
	entry->term.data = take_bytes(bag, entry->term.size);
	entry->count = take_varint(bag);
	return true;
}

/* Starts zeroed. */
struct bag_maker {
	struct words words;
	struct scratch tokens;
	struct scratch key;
};

/* Emits the text's bag, or several if it is long. The key is `name`, as a string field. */
int emit_bags(spw_call *call, struct bag_maker *maker, enum tokens tokens, struct spw_slice name,
	      struct spw_slice text);

#endif
