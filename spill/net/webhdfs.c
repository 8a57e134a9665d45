/*
 * spill/net/webhdfs.c - hdfs://, webhdfs:// and swebhdfs://, as a file system.
 *
 * WebHDFS has no conditional reads. So a file's status is asked for after each range, and tells
 * whether that came from the version that was listed.
 */
#include "spill/net/remote_file.h"
#include "spill/net/webhdfs_call.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SENDING_ATTEMPTS 8

/* An operation whose answer is of no interest. */
static int request(struct spw_env *env, struct spw_webhdfs_call *call)
{
	int cause = spw_webhdfs_perform(env, call);

	spw_webhdfs_release(call);
	return cause;
}

static uint64_t number_in(const json_t *object, const char *name)
{
	return (uint64_t)json_integer_value(json_object_get(object, name));
}

/* A rename keeps the file's id and its time. */
static struct spw_path_status describe(const char *path, const json_t *facts)
{
	const char *type = json_string_value(json_object_get(facts, "type"));
	bool is_directory = type != NULL && strcmp(type, "DIRECTORY") == 0;
	struct spw_path_status status;
	char tag[64];

	(void)snprintf(tag, sizeof(tag), "%" PRIu64 "-%" PRIu64, number_in(facts, "fileId"),
		       number_in(facts, "modificationTime"));
	status = spw_remote_status(path, is_directory ? SPW_PATH_DIRECTORY : SPW_PATH_FILE,
				   number_in(facts, "length"), tag);
	if (number_in(facts, "fileId") != 0)
		status.id.number = number_in(facts, "fileId");
	return status;
}

static int ask_for_status(struct spw_env *env, const char *path, struct spw_path_status *status)
{
	struct spw_webhdfs_call call = { .http.method = "GET", .path = path };
	const json_t *facts;
	int cause;

	spw_text_add(&call.operation, "GETFILESTATUS");
	cause = spw_webhdfs_perform(env, &call);
	facts = json_object_get(call.answer, "FileStatus");
	if (cause == 0 && facts == NULL)
		cause = spw_refusal(env, EPROTO, "the server's answer is not that of WebHDFS");
	if (cause == 0)
		*status = describe(path, facts);
	spw_webhdfs_release(&call);
	return cause;
}

static int hdfs_status(struct spw_env *env, const char *path, enum spw_links links,
		       struct spw_path_status *status)
{
	return spw_remote_is_listed(env, path, status) ? 0 : ask_for_status(env, path, status);
}

struct listing {
	spw_name_fn *visit;
	void *argument;
	char directory[PATH_MAX];
	char last[PATH_MAX]; /* the name after which the next page starts */
	bool is_unpaged;     /* the server is too old for pages */
	bool has_ended;
};

static int visit_page(struct spw_env *env, struct listing *listing, const json_t *answer)
{
	const json_t *page = json_object_get(answer, "DirectoryListing");
	const json_t *holder = page != NULL ? json_object_get(page, "partialListing") : answer;
	const json_t *entries =
		json_object_get(json_object_get(holder, "FileStatuses"), "FileStatus");

	if (!json_is_array(entries))
		return spw_refusal(env, EPROTO, "the server's answer is not that of WebHDFS");
	listing->has_ended =
		number_in(page, "remainingEntries") == 0 || json_array_size(entries) == 0;
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *facts = json_array_get(entries, i);

		if (!spw_copy_string(listing->last, PATH_MAX,
				     json_string_value(json_object_get(facts, "pathSuffix"))))
			return ENAMETOOLONG;
		/* A file lists itself, under no name. */
		if (listing->last[0] == '\0')
			return ENOTDIR;
		if (!spw_remote_visit(env, listing->directory, listing->last, describe(NULL, facts),
				      listing->visit, listing->argument)) {
			listing->has_ended = true;
			break;
		}
	}
	return 0;
}

static int list_page(struct spw_env *env, struct listing *listing)
{
	struct spw_webhdfs_call call = { .http.method = "GET", .path = listing->directory };
	int cause;

	spw_text_add(&call.operation, listing->is_unpaged ? "LISTSTATUS" : "LISTSTATUS_BATCH");
	if (listing->last[0] != '\0') {
		spw_text_add(&call.operation, "&startAfter=");
		spw_text_add_escaped(&call.operation, listing->last, "");
	}
	cause = spw_webhdfs_perform(env, &call);
	spw_http_release(&call.http);
	if (cause == 0)
		cause = visit_page(env, listing, call.answer);
	spw_webhdfs_release(&call);
	if (call.http.status != SPW_HTTP_BAD_REQUEST || listing->is_unpaged ||
	    listing->last[0] != '\0')
		return cause;
	listing->is_unpaged = true;
	return 0;
}

static int hdfs_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument)
{
	struct listing listing = { visit, argument };
	int cause = spw_path_join(listing.directory, "", path);

	while (cause == 0 && !listing.has_ended)
		cause = list_page(env, &listing);
	return cause;
}

static int hdfs_fetch(struct spw_env *env, struct spw_fetch *fetch)
{
	struct spw_webhdfs_call call = {
		.http = { .method = "GET", .fetch = fetch, .follows_redirects = true },
		.path = fetch->path,
	};
	struct spw_path_status status;
	int opened, cause;

	spw_text_add(&call.operation, "OPEN&offset=%" PRIu64, fetch->offset);
	if (fetch->file == NULL)
		spw_text_add(&call.operation, "&length=%zu", fetch->size);
	opened = request(env, &call);
	if (opened == ENOENT || opened == ECANCELED || opened == ECOMM)
		return opened;
	cause = ask_for_status(env, fetch->path, &status);
	if (cause != 0)
		return cause;
	fetch->total = status.size;
	fetch->version = status.version.contents;
	/* HDFS refuses an offset at the end. */
	if (fetch->offset >= status.size)
		return 0;
	if (opened != 0)
		return opened;
	if (fetch->got !=
	    (fetch->file != NULL ? status.size : spw_min(fetch->size, status.size - fetch->offset)))
		return ESTALE;
	return 0;
}

/* Changes */

static int hdfs_send(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
		     uint64_t mark)
{
	int cause = ECOMM;

	for (int attempt = 0; attempt < SENDING_ATTEMPTS && cause == ECOMM; attempt++) {
		struct spw_webhdfs_call call = { .http.method = "PUT", .path = path };

		spw_text_add(&call.operation, "CREATE&overwrite=true");
		cause = spw_webhdfs_send(env, &call, bytes);
		if (cause == ECOMM && spw_http_back_off(env, attempt) != 0)
			return ECANCELED;
	}
	return cause;
}

/* Some bytes of a failed attempt may have been added, so the file's size tells where to go on. */
static int hdfs_append(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
		       uint64_t size)
{
	struct spw_stretch_of_file rest = bytes;

	for (int attempt = 0; attempt < SENDING_ATTEMPTS; attempt++) {
		struct spw_webhdfs_call call = { .http.method = "POST", .path = path };
		struct spw_path_status status;
		int sent, cause;

		spw_text_add(&call.operation, "APPEND");
		sent = spw_webhdfs_send(env, &call, rest);
		cause = sent == ECOMM ? spw_http_back_off(env, attempt) : sent;
		if (cause == 0)
			cause = ask_for_status(env, path, &status);
		if (cause != 0 || status.size == size + bytes.size)
			return cause;
		if (sent == 0 || status.size < size || status.size > size + bytes.size)
			return spw_refusal(
				env, ESTALE,
				"it has another size than was written; run the job again");
		rest.offset = bytes.offset + (status.size - size);
		rest.size = bytes.size - (status.size - size);
	}
	return spw_refusal(env, ECOMM, "the DataNodes keep failing");
}

static int hdfs_remove(struct spw_env *env, const char *path)
{
	struct spw_webhdfs_call call = { .http.method = "DELETE", .path = path };
	int cause;

	spw_text_add(&call.operation, "DELETE&recursive=false");
	cause = spw_webhdfs_perform(env, &call);
	if (cause == 0 && !json_is_true(json_object_get(call.answer, "boolean")))
		cause = ENOENT;
	spw_webhdfs_release(&call);
	return cause;
}

/* The directory gets the cluster's usual permissions, and its missing parents are made too. */
static int hdfs_make_directory(struct spw_env *env, const char *path, mode_t mode)
{
	struct spw_webhdfs_call call = { .http.method = "PUT", .path = path };

	spw_text_add(&call.operation, "MKDIRS");
	return request(env, &call);
}

static int hdfs_rename(struct spw_env *env, const char *from, const char *to)
{
	struct spw_webhdfs_call call = { .http.method = "PUT", .path = from };
	struct spw_path_status before, after;
	struct spw_url_parts destination;
	int cause = spw_url_split(to, &destination);

	if (cause == 0)
		cause = ask_for_status(env, from, &before);
	if (cause != 0)
		return cause;
	spw_text_add(&call.operation, "RENAME&renameoptions=OVERWRITE&destination=/");
	spw_text_add_escaped(&call.operation, destination.path, "/");
	cause = spw_webhdfs_perform(env, &call);
	/* A gateway that ignores the option answers so if the name is taken. */
	if (cause == 0 && json_is_false(json_object_get(call.answer, "boolean")))
		cause = EEXIST;
	spw_webhdfs_release(&call);
	/* An attempt whose answer was lost may have gone through. */
	if (cause == ENOENT && ask_for_status(env, to, &after) == 0 &&
	    after.version.contents == before.version.contents)
		return 0;
	return cause;
}

static const struct spw_remote_operations remote = {
	.fetch = hdfs_fetch,
	.send = hdfs_send,
	.append = hdfs_append,
};

const struct spw_file_system spw_webhdfs_file_system = {
	.scheme = "hdfs",
	.status = hdfs_status,
	.list = hdfs_list,
	.remove = hdfs_remove,
	SPW_REMOTE_FILE_OPERATIONS,
	.make_directory = hdfs_make_directory,
	.rename = hdfs_rename,
	.remote = &remote,
};
