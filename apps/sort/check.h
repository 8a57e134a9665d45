/* apps/sort/check.h - whether lines are in order already. */
#ifndef SPILLWAY_SORT_CHECK_H
#define SPILLWAY_SORT_CHECK_H

#include "apps/sort/order.h"

struct disorder {
	uint64_t number;       /* of the line, from 1 */
	struct spw_slice line; /* valid until the job's next action */
};

/* Finds the first line that should not follow the one before it, or returns SPW_DONE. */
int find_disorder(spw_dataset *lines, const struct line_order *order, struct disorder *disorder);

#endif
