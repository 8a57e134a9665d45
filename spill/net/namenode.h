/* spill/net/namenode.h - from the authority in an HDFS path to the HTTP addresses that serve it. */
#ifndef SPW_SPILL_NET_NAMENODE_H
#define SPW_SPILL_NET_NAMENODE_H

#include "spill/env.h"

#define SPW_MOST_NAMENODES 5

struct spw_namenodes {
	uint64_t key; /* of the scheme and the authority */
	unsigned count;
	unsigned active;                         /* as far as is known */
	char addresses[SPW_MOST_NAMENODES][320]; /* like "http://host:9870" */
};

/* Reads Hadoop's settings, unless the session has these already. Returns 0 or an errno. */
int spw_namenodes_find(struct spw_env *env, const char *path, struct spw_namenodes *namenodes);

/* Makes the next one the active one, for the whole session. */
void spw_namenodes_fail_over(struct spw_env *env, struct spw_namenodes *namenodes);

#endif
