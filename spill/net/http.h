/*
 * spill/net/http.h - one HTTP request, tried until it succeeds or is refused for good.
 *
 * Calls block. Each env keeps its own connections, so requests run side by side only in different
 * threads (crew.h), and no connection crosses a fork. Functions return 0 or an errno.
 */
#ifndef SPW_SPILL_NET_HTTP_H
#define SPW_SPILL_NET_HTTP_H

#include "spill/net/session.h"
#include "spill/net/text.h"

enum spw_http_status {
	SPW_HTTP_OK = 200,
	SPW_HTTP_PARTIAL = 206,
	SPW_HTTP_REDIRECT = 307,
	SPW_HTTP_BAD_REQUEST = 400,
	SPW_HTTP_UNAUTHORIZED = 401,
	SPW_HTTP_FORBIDDEN = 403,
	SPW_HTTP_NOT_FOUND = 404,
	SPW_HTTP_TIMEOUT = 408,
	SPW_HTTP_GONE = 410,
	SPW_HTTP_PRECONDITION = 412,
	SPW_HTTP_BAD_RANGE = 416,
	SPW_HTTP_TOO_MANY = 429,
	SPW_HTTP_SERVER_ERROR = 500,
	SPW_HTTP_NOT_IMPLEMENTED = 501,
};

struct spw_http_call {
	const char *method;
	struct spw_text url;
	struct spw_text headers; /* lines, each ended by "\n" */

	/* What is sent: bytes, or else a stretch of a local file. */
	struct spw_slice body;
	struct spw_stretch_of_file source;

	/* Where a successful answer's body goes. Without it, and for a failure, to `text`. */
	struct spw_fetch *fetch;

	bool follows_redirects;
	bool avoids_proxy;
	bool is_for_lease; /* it is sent even after the lease has run out */
	unsigned attempts; /* 0 is the usual number */
	double patience;   /* the seconds that may pass with no byte moved; 0 is the usual number */
	unsigned slowness; /* multiplies the usual patience, unless it is 0 */

	/* Fills in the URL and the headers before each attempt. May be NULL. */
	int (*prepare)(struct spw_env *env, struct spw_http_call *call);
	/*
	 * Decides what an answer means. It gets the errno for the status, which is EAGAIN if
	 * another attempt may succeed, and returns that or another. May be NULL.
	 */
	int (*judge)(struct spw_env *env, struct spw_http_call *call, int cause);

	/* The answer */
	long status;
	char *text;
	size_t text_size;
};

/* The call is to be released afterwards, whatever this returns. */
int spw_http_perform(struct spw_env *env, struct spw_http_call *call);
void spw_http_release(struct spw_http_call *call);

/* Sleeps, but returns ECANCELED as soon as the env is cancelled. */
int spw_http_sleep(struct spw_env *env, double seconds);
/* Waits before another attempt, the longer the more have failed. */
int spw_http_back_off(struct spw_env *env, unsigned failures);

static inline struct spw_slice spw_http_text(const struct spw_http_call *call)
{
	return spw_bytes(call->text, call->text_size);
}

/* Of the env's latest answer, and valid until the next call here. Empty if it has none. */
const char *spw_http_header(struct spw_env *env, const char *name);
/* The same for a header that holds a date: its seconds since 1970, or -1. */
int64_t spw_http_date(struct spw_env *env, const char *name);

/* Writes the value of the Range header for a fetch into memory. */
void spw_http_range(const struct spw_fetch *fetch, char text[48]);

/* Takes what a fetch's call returned, checks its range, and fills in the object's size and tag. */
int spw_http_end_fetch(struct spw_env *env, const struct spw_http_call *call, int cause);

#endif
