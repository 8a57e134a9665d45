/* apps/graph/names.h - numbering nodes that have any names, however many there are. */
#ifndef SPILLWAY_GRAPH_NAMES_H
#define SPILLWAY_GRAPH_NAMES_H

#include "apps/graph/edges.h"

/*
 * Returns the `edges` edges of `text` as row packers emit them. The numbers depend on
 * the edges alone. `names` gets a record for each node: its block, and an entry.
 */
spw_dataset *number_names(spw_dataset *text, struct edge_format format, uint64_t edges,
			  spw_dataset **names);

/* An entry is the node's place in its block, and then its name. */
static inline struct spw_slice name_entry_split(struct spw_slice entry, uint16_t *place)
{
	memcpy(place, entry.data, sizeof(*place));
	return spw_bytes((const char *)entry.data + sizeof(*place), entry.size - sizeof(*place));
}

#endif
