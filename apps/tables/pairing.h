/* apps/tables/pairing.h - the plan of join: from the rows of two tables to rows of both. */
#ifndef SPILLWAY_TABLES_PAIRING_H
#define SPILLWAY_TABLES_PAIRING_H

#include "apps/tables/pairing_config.h"

/* The cells of each query are its side's key. The keys of the result are the rows to write. */
spw_dataset *pair_rows(spw_table *const tables[2], const struct spw_query queries[2],
		       const struct pairing *pairing);

#endif
