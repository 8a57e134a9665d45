/*
 * spill/net/s3.c - s3:// and s3a://, as a file system.
 *
 * A directory is a prefix of keys that ends in a slash, and exists while some key has it.
 */
#include "spill/net/remote_file.h"
#include "spill/net/s3_call.h"
#include "spill/net/s3_writes.h"
#include "spill/net/xml.h"

#include <errno.h>
#include <stdlib.h>

struct listing {
	struct spw_env *env;
	struct spw_s3_call call;
	char directory[PATH_MAX];
	char prefix[PATH_MAX];
	spw_name_fn *visit; /* NULL asks only whether there is any key */
	void *argument;
	bool has_keys, is_stopped, is_truncated;
	char next_page[PATH_MAX];

	/* Of the entry that is being read. */
	char key[PATH_MAX];
	char tag[SPW_TAG_SIZE];
	uint64_t size;
};

static void visit_entry(struct listing *listing, enum spw_path_kind kind)
{
	char *name = listing->key + strlen(listing->prefix);
	struct spw_path_status status = spw_remote_status(NULL, kind, listing->size, listing->tag);

	listing->has_keys = true;
	spw_s3_decode_key(&listing->call, listing->key);
	if (listing->visit == NULL || !spw_starts_with(listing->key, listing->prefix))
		return;
	if (kind == SPW_PATH_DIRECTORY && spw_ends_with(name, "/"))
		name[strlen(name) - 1] = '\0';
	/* EMR marks a directory with an empty object of such a name. */
	if (listing->size > 0 || !spw_ends_with(name, "_$folder$"))
		listing->is_stopped = !spw_remote_visit(listing->env, listing->directory, name,
							status, listing->visit, listing->argument);
}

static bool take_element(void *argument, const char *name, char *text)
{
	struct listing *listing = argument;

	if (strcmp(name, "Key") == 0 || strcmp(name, "Prefix") == 0) {
		(void)spw_copy_string(listing->key, sizeof(listing->key), text);
	} else if (strcmp(name, "ETag") == 0) {
		(void)spw_copy_string(listing->tag, sizeof(listing->tag), text);
	} else if (strcmp(name, "Size") == 0) {
		listing->size = strtoull(text, NULL, 10);
	} else if (strcmp(name, "Contents") == 0) {
		visit_entry(listing, SPW_PATH_FILE);
	} else if (strcmp(name, "CommonPrefixes") == 0) {
		listing->size = 0;
		visit_entry(listing, SPW_PATH_DIRECTORY);
	} else if (strcmp(name, "IsTruncated") == 0) {
		listing->is_truncated = strcmp(text, "true") == 0;
	} else if (strcmp(name, "NextContinuationToken") == 0) {
		(void)spw_copy_string(listing->next_page, sizeof(listing->next_page), text);
	}
	return !listing->is_stopped;
}

static int list_page(struct listing *listing)
{
	struct spw_s3_call *call = &listing->call;
	int cause;

	*call = (struct spw_s3_call){
		.http.method = "GET",
		.is_for_bucket = true,
		.answers_in_xml = true,
		.query = { { "continuation-token",
			     listing->is_truncated ? listing->next_page : NULL },
			   { "delimiter", "/" },
			   { "encoding-type", "url" },
			   { "list-type", "2" },
			   { "max-keys", listing->visit == NULL ? "1" : NULL },
			   { "prefix", listing->prefix } },
	};
	cause = spw_s3_perform(listing->env, call, listing->directory);
	listing->is_truncated = false;
	listing->next_page[0] = '\0';
	if (cause == 0 && !spw_xml_visit(spw_http_text(&call->http), take_element, listing))
		cause = ENOMEM;
	spw_http_release(&call->http);
	listing->is_stopped |= listing->visit == NULL && listing->has_keys;
	if (cause == 0 && !listing->is_stopped && listing->is_truncated &&
	    listing->next_page[0] == '\0')
		return spw_refusal(listing->env, EPROTO, "the server's listing breaks off");
	return cause;
}

static int s3_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument)
{
	struct listing *listing = calloc(1, sizeof(*listing));
	struct spw_url_parts url;
	int cause = spw_url_split(path, &url);

	if (listing == NULL)
		return ENOMEM;
	listing->env = env;
	listing->visit = visit;
	listing->argument = argument;
	/* The visitor may change the buffer that holds `path`. */
	if (cause == 0)
		cause = spw_path_join(listing->directory, "", path);
	if (cause == 0)
		cause = spw_path_join(listing->prefix, url.path, "");
	while (cause == 0) {
		cause = list_page(listing);
		if (listing->is_stopped || !listing->is_truncated)
			break;
	}
	if (cause == 0 && !listing->has_keys && listing->prefix[0] != '\0')
		cause = spw_refusal(env, ENOENT, "there is no such object or prefix");
	free(listing);
	return cause;
}

static int s3_fetch(struct spw_env *env, struct spw_fetch *fetch)
{
	struct spw_s3_call call = { .http = { .method = "GET", .fetch = fetch },
				    .if_match = fetch->tag[0] != '\0' ? fetch->tag : NULL };
	char range[48];
	int cause;

	if (fetch->file == NULL) {
		spw_http_range(fetch, range);
		call.range = range;
	}
	cause = spw_http_end_fetch(env, &call.http, spw_s3_request(env, &call, fetch->path));
	fetch->version = spw_remote_version(fetch->tag);
	return cause;
}

static int examine_object(struct spw_env *env, const char *path, struct spw_path_status *status)
{
	struct spw_s3_call call = { .http.method = "HEAD" };
	uint8_t byte;
	int cause = spw_s3_request(env, &call, path);

	/* The answer to a HEAD has no text. That to a GET tells why, and may renew credentials. */
	if (cause == EACCES || cause == EREMOTEIO) {
		cause = s3_fetch(env,
				 &(struct spw_fetch){ .path = path, .size = 1, .data = &byte });
		if (cause == 0)
			cause = spw_s3_request(env, &call, path);
	}
	if (cause != 0)
		return cause;
	*status = spw_remote_status(path, SPW_PATH_FILE, 0, spw_http_header(env, "etag"));
	status->size = strtoull(spw_http_header(env, "content-length"), NULL, 10);
	status->mark = strtoull(spw_http_header(env, SPW_S3_MARK_HEADER), NULL, 16);
	return 0;
}

static int s3_status(struct spw_env *env, const char *path, enum spw_links links,
		     struct spw_path_status *status)
{
	struct spw_url_parts url;
	int cause = spw_url_split(path, &url);
	int listed;

	if (cause != 0 || spw_remote_is_listed(env, path, status))
		return cause;
	cause = *url.path == '\0' || spw_ends_with(path, "/") ? ENOENT
							      : examine_object(env, path, status);
	/* Some tools mark a directory with an empty object of its own name. */
	if (cause != ENOENT && (cause != 0 || status->size > 0 || status->mark != 0))
		return cause;
	listed = s3_list(env, path, NULL, NULL);
	if (listed == 0)
		*status = spw_remote_status(path, SPW_PATH_DIRECTORY, 0, "");
	return cause == 0 && (listed == ENOENT || listed == EACCES) ? 0 : listed;
}

/* S3 does not tell whether there was anything to remove. */
static int s3_remove(struct spw_env *env, const char *path)
{
	return spw_s3_request(env, &(struct spw_s3_call){ .http.method = "DELETE" }, path);
}

static const struct spw_remote_operations remote = {
	.fetch = s3_fetch,
	.identify = spw_url_hash,
	.send = spw_s3_send,
	.uploads = &spw_s3_uploads,
	.registers = &spw_s3_registers,
};

const struct spw_file_system spw_s3_file_system = {
	.scheme = "s3",
	.status = s3_status,
	.list = s3_list,
	.remove = s3_remove,
	SPW_REMOTE_FILE_OPERATIONS,
	.remote = &remote,
};
