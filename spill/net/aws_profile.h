/* spill/net/aws_profile.h - the profile that AWS_PROFILE names in ~/.aws/config and credentials. */
#ifndef SPW_SPILL_NET_AWS_PROFILE_H
#define SPW_SPILL_NET_AWS_PROFILE_H

#include "spill/net/text.h"

struct spw_env;

struct spw_aws_profile {
	const char *name;
	struct spw_text settings; /* names and values by turns, each ended by a NUL */
};

/* Returns 0 or an errno. Only the default profile may be missing. */
int spw_aws_profile_read(struct spw_env *env, struct spw_aws_profile *profile);

/* NULL if it is not set. */
const char *spw_aws_profile_get(const struct spw_aws_profile *profile, const char *name);

#endif
