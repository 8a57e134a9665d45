/*
 * spill/net/sigv4.h - AWS's Signature Version 4, for S3.
 *
 * libcurl has its own, but before version 8 that is wrong for "?uploads" and for "=" in a key.
 */
#ifndef SPW_SPILL_NET_SIGV4_H
#define SPW_SPILL_NET_SIGV4_H

#include "spill/net/text.h"

struct spw_field {
	const char *name;
	const char *value; /* a field whose value is NULL is left out */
};

struct spw_signing {
	const char *method;
	const char *path;                /* escaped */
	const char *query;               /* escaped and sorted, with "=" after each name */
	const struct spw_field *headers; /* sorted, with names in lower case */
	size_t header_count;
	const char *payload_hash;
	const char *time; /* like 20130524T000000Z */
	const char *region;
	const char *key_id, *secret;
};

/* Adds the value of the Authorization header. */
void spw_sigv4_sign(const struct spw_signing *signing, struct spw_text *text);

#endif
