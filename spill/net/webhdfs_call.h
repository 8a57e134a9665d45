/* spill/net/webhdfs_call.h - one operation of WebHDFS, on whichever NameNode is active. */
#ifndef SPW_SPILL_NET_WEBHDFS_CALL_H
#define SPW_SPILL_NET_WEBHDFS_CALL_H

#include "spill/net/http.h"
#include "spill/net/namenode.h"

#include <jansson.h>

struct spw_webhdfs_call {
	struct spw_http_call http;
	const char *path;
	struct spw_text operation; /* the query from "op=" on, escaped */
	json_t *answer;            /* NULL unless the answer was JSON */

	/* For webhdfs_call.c */
	struct spw_namenodes namenodes;
	bool needs_other_namenode;
};

/*
 * Returns 0 or an errno. A redirect that is not followed is a success. The call is to be released
 * afterwards.
 */
int spw_webhdfs_perform(struct spw_env *env, struct spw_webhdfs_call *call);
void spw_webhdfs_release(struct spw_webhdfs_call *call);

/*
 * Asks the NameNode where the bytes are to go, and then sends them to that DataNode, once.
 * ECOMM leaves open how many of them have arrived.
 */
int spw_webhdfs_send(struct spw_env *env, struct spw_webhdfs_call *call,
		     struct spw_stretch_of_file bytes);

#endif
