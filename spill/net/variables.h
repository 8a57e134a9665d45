/*
 * spill/net/variables.h - the environment variables that say where URLs lead, and hold their keys.
 *
 * A list of them is NAME=VALUE strings, each ended by a NUL.
 */
#ifndef SPW_SPILL_NET_VARIABLES_H
#define SPW_SPILL_NET_VARIABLES_H

#include "spill/bytes.h"

/* Writes this process's list, if that fits, and returns its size. */
size_t spw_variables_gather(char *list, size_t capacity);

/* Makes a list this process's, in place of the one that it had. False if there is no memory. */
bool spw_variables_adopt(struct spw_slice list);

#endif
