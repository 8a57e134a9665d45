/* spill/ids.h - a buffer of 64-bit numbers, as a set. */
#ifndef SPW_SPILL_IDS_H
#define SPW_SPILL_IDS_H

#include "spill/budget.h"

void spw_ids_sort(struct spw_buffer *ids);

/* They must be sorted. */
bool spw_ids_hold(const struct spw_buffer *ids, uint64_t id);

#endif
