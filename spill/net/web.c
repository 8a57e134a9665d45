/*
 * spill/net/web.c - http:// and https://, as a file system that has no folders and cannot be
 * written.
 *
 * A URL is a file if its server sends ranges and tells when it changes. Any other is like a pipe:
 * it can be read only from its start, and only once.
 */
#include "spill/hash.h"
#include "spill/net/http.h"
#include "spill/net/remote_file.h"

#include <errno.h>

/* Whatever a user has escaped already stays as it is. */
#define URL_PUNCTUATION "%:/?#[]@!$&'()*+,;="

static int get(struct spw_env *env, struct spw_fetch *fetch, uint64_t *query_hash)
{
	struct spw_http_call call = { .method = "GET", .fetch = fetch, .follows_redirects = true };
	char url[SPW_TEXT_SIZE];
	char range[48];
	int cause = spw_session_need(env);

	if (cause != 0)
		return cause;
	if (!spw_session_find_url(env, fetch->path, url, sizeof(url)))
		return ENAMETOOLONG;
	*query_hash = spw_hash(strchrnul(url, '?'), strlen(strchrnul(url, '?')), 0);
	spw_text_add_escaped(&call.url, url, URL_PUNCTUATION);
	if (fetch->file == NULL) {
		spw_http_range(fetch, range);
		spw_text_add(&call.headers, "Range: %s\n", range);
	}
	/* A weak tag, which starts with W/, never matches. */
	if (fetch->tag[0] == '"')
		spw_text_add(&call.headers, "If-Match: %s\n", fetch->tag);
	cause = spw_http_end_fetch(env, &call, spw_http_perform(env, &call));
	spw_http_release(&call);
	if (cause != 0)
		return cause;
	if (fetch->file == NULL && call.status == SPW_HTTP_OK)
		return spw_refusal(env, ESPIPE, "the server does not send ranges");
	if (fetch->tag[0] != '\0')
		fetch->version = spw_remote_version(fetch->tag);
	else if (*spw_http_header(env, "last-modified") != '\0')
		fetch->version = spw_remote_version(spw_http_header(env, "last-modified"));
	return 0;
}

static int web_fetch(struct spw_env *env, struct spw_fetch *fetch)
{
	uint64_t unused;

	return get(env, fetch, &unused);
}

/* It asks for a byte, because a signed URL is good for GET alone. */
static int web_status(struct spw_env *env, const char *path, enum spw_links links,
		      struct spw_path_status *status)
{
	uint8_t byte;
	struct spw_fetch fetch = { .path = path, .size = 1, .data = &byte };
	uint64_t query_hash = 0;
	int cause = get(env, &fetch, &query_hash);

	if (cause != 0 && cause != ESPIPE)
		return cause;
	*status = spw_remote_status(path, fetch.version != 0 ? SPW_PATH_FILE : SPW_PATH_PIPE,
				    fetch.total, "");
	/* Another query may ask for other bytes, or only have a new signature. */
	status->version = (struct spw_version){ fetch.version, query_hash };
	return 0;
}

static int web_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument)
{
	return ENOTDIR;
}

static int web_remove(struct spw_env *env, const char *path)
{
	return EROFS;
}

static const struct spw_remote_operations remote = { .fetch = web_fetch, .identify = spw_url_hash };

const struct spw_file_system spw_web_file_system = {
	.scheme = "http",
	.status = web_status,
	.list = web_list,
	.remove = web_remove,
	SPW_REMOTE_FILE_OPERATIONS,
	.remote = &remote,
};
