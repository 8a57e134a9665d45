/*
 * apps/tables/lone_key.h - the left part of a joined row that has only a right one.
 *
 * The output leaves out the right table's key, so such a row has it in the left's key columns.
 * Its other left columns are empty.
 */
#ifndef SPILLWAY_TABLES_LONE_KEY_H
#define SPILLWAY_TABLES_LONE_KEY_H

#include "apps/tables/pairing_config.h"

/* The most bytes that put_lone_key() writes. */
size_t lone_key_bound(const struct pairing *pairing, size_t key_size);

/* Writes at `*out` and advances it. `literals` is the right row's. The call's state is a scratch.
 */
int put_lone_key(spw_call *call, struct spw_slice key, uint64_t literals, char **out);

#endif
