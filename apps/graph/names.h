/* apps/graph/names.h - numbering nodes that have any names, however many there are. */
#ifndef SPILLWAY_GRAPH_NAMES_H
#define SPILLWAY_GRAPH_NAMES_H

#include "apps/graph/edges.h"

/*
 * Numbers the nodes of `text`, which has `edges` edges, and returns the edges packed as in rows.h.
 * The numbers depend on the edges alone. `names` gets a record for each node, whose key is the
 * node's block and whose value is an entry.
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
