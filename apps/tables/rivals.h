/*
 * apps/tables/rivals.h - the names that matter when tables with countless fields are joined.
 *
 * A right column is renamed by adding "_right", so only names with the same stem can get in each
 * other's way. A name's stem is what is left of it without such suffixes, and its rivals are the
 * other table's names with that stem. A shuffle finds the names that have a rival, so the
 * others are never held in memory.
 */
#ifndef SPILLWAY_TABLES_RIVALS_H
#define SPILLWAY_TABLES_RIVALS_H

#include "apps/tables/pairing_config.h"

#define RIGHT_SUFFIX "_right"
#define RIGHT_SUFFIX_SIZE (sizeof(RIGHT_SUFFIX) - 1)

/* The size of the name's stem. */
size_t stem_size(struct spw_slice name);

/* One table's names that have a rival. All zero is empty. */
struct rivals {
	char **names;
	size_t count, capacity;
};

/* Reads both tables. Fails if the names that it finds are too many for the job's memory. */
int rivals_find(spw_job *job, spw_table *const tables[2], struct rivals rivals[2]);

void rivals_release(struct rivals *rivals);

#endif
