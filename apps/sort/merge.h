/* apps/sort/merge.h - `sort -m`: repeatedly takes the least of the files' next lines. */
#ifndef SPILLWAY_SORT_MERGE_H
#define SPILLWAY_SORT_MERGE_H

#include "apps/sort/order.h"

/* `lines` come straight from text. The result's keys are the lines to write. */
spw_dataset *merge_files(spw_dataset *lines, const struct line_order *order);

#endif
