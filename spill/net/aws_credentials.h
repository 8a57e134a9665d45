/*
 * spill/net/aws_credentials.h - finding credentials where AWS's own tools look for them.
 *
 * The first of these that is set up decides: Spark's fs.s3a.* keys, the variables with keys, the
 * profile, a web identity, a container's role, and the instance's role.
 */
#ifndef SPW_SPILL_NET_AWS_CREDENTIALS_H
#define SPW_SPILL_NET_AWS_CREDENTIALS_H

#include "spill/net/aws_profile.h"

struct spw_aws_credentials {
	char key_id[160]; /* empty if there are none, so that requests go unsigned */
	char secret[256];
	char token[8192];
	const char *source; /* a phrase for messages */
	bool is_renewable;
	int64_t expires; /* in seconds since 1970, or 0 */
};

/* Returns 0 or an errno. `region` is where a web identity is traded for keys. */
int spw_aws_credentials_find(struct spw_env *env, const struct spw_aws_profile *profile,
			     const char *region, struct spw_aws_credentials *credentials);

/* The end of the names of AWS's hosts in a region. */
const char *spw_aws_domain(const char *region);

#endif
