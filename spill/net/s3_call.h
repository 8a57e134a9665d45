/* spill/net/s3_call.h - one request to S3: its address, its signature, and what its errors mean. */
#ifndef SPW_SPILL_NET_S3_CALL_H
#define SPW_SPILL_NET_S3_CALL_H

#include "spill/net/http.h"
#include "spill/net/sigv4.h"

#define SPW_S3_MARK_HEADER "x-amz-meta-spillway-mark"
#define SPW_S3_REGION_SIZE 40

struct spw_s3_call {
	struct spw_http_call http;
	bool is_for_bucket;        /* the key in the path is left out */
	bool answers_in_xml;       /* and so may report an error inside a 200 */
	struct spw_field query[6]; /* sorted by name */
	const char *if_match, *if_none_match, *range;
	uint64_t mark; /* for a new object, or 0 */

	/* For s3_call.c */
	struct spw_url_parts url;
	char payload_hash[65];
	char region[SPW_S3_REGION_SIZE];
	bool has_renewed;
};

/* Returns 0 or an errno. Afterwards `call->http` is to be released. */
int spw_s3_perform(struct spw_env *env, struct spw_s3_call *call, const char *path);

/* The same, for a call whose answer's text is of no interest. */
int spw_s3_request(struct spw_env *env, struct spw_s3_call *call, const char *path);

/* Writes the URL of a key. An empty `endpoint` means AWS. */
void spw_s3_address(struct spw_text *url, const char *endpoint, const char *region,
		    const char *bucket, const char *key);

/* Decodes a key of a listing that was asked for with encoding-type=url, if the server obliged. */
void spw_s3_decode_key(const struct spw_s3_call *call, char *key);

#endif
