#include "spill/net/s3_writes.h"

#include "spill/net/s3_call.h"
#include "spill/net/xml.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* One request may carry 5 GiB, but all of it is sent again after a failure. */
#define LARGEST_REQUEST (1024 * SPW_MIB)
/* Joining the parts of a large object can take minutes. */
#define PATIENCE_FACTOR_TO_COMPLETE 6

static int take_tag(struct spw_env *env, char tag[SPW_TAG_SIZE])
{
	if (spw_copy_string(tag, SPW_TAG_SIZE, spw_http_header(env, "etag")) && tag[0] != '\0' &&
	    strpbrk(tag, "<&") == NULL)
		return 0;
	return spw_refusal(env, EPROTO, "the server's answer has no proper ETag");
}

/* Uploads */

static int begin_upload(struct spw_env *env, const char *path, uint64_t mark,
			char id[SPW_UPLOAD_ID_SIZE])
{
	struct spw_s3_call call = { .http.method = "POST",
				    .answers_in_xml = true,
				    .query = { { "uploads", "" } },
				    .mark = mark };
	int cause = spw_s3_perform(env, &call, path);

	if (cause == 0 &&
	    !spw_xml_find(spw_http_text(&call.http), "UploadId", id, SPW_UPLOAD_ID_SIZE))
		cause = spw_refusal(env, EPROTO, "the server's answer names no upload");
	spw_http_release(&call.http);
	return cause;
}

static int send_part(struct spw_env *env, const char *path, const char *id, uint32_t number,
		     struct spw_stretch_of_file bytes, char tag[SPW_TAG_SIZE])
{
	char digits[16];
	struct spw_s3_call call = { .http = { .method = "PUT", .source = bytes },
				    .query = { { "partNumber", digits }, { "uploadId", id } } };
	int cause;

	(void)snprintf(digits, sizeof(digits), "%u", number);
	cause = spw_s3_request(env, &call, path);
	return cause != 0 ? cause : take_tag(env, tag);
}

static int complete_upload(struct spw_env *env, const char *path, const char *id,
			   struct spw_slice tags)
{
	struct spw_s3_call call = { .http.method = "POST",
				    .http.slowness = PATIENCE_FACTOR_TO_COMPLETE,
				    .answers_in_xml = true,
				    .query = { { "uploadId", id } } };
	char *list = NULL;
	size_t size = 0;
	FILE *text = open_memstream(&list, &size);
	const char *tag;
	int cause;

	if (text == NULL)
		return ENOMEM;
	(void)fputs("<CompleteMultipartUpload>", text);
	for (unsigned number = 1; (tag = spw_take_string(&tags)) != NULL; number++)
		(void)fprintf(text, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
			      number, tag);
	(void)fputs("</CompleteMultipartUpload>", text);
	cause = ferror(text) != 0 ? ENOMEM : 0;
	if (fclose(text) != 0)
		cause = ENOMEM;
	call.http.body = spw_bytes(list, size);
	if (cause == 0)
		cause = spw_s3_request(env, &call, path);
	free(list);
	return cause;
}

static int check_upload(struct spw_env *env, const char *path, const char *id)
{
	struct spw_s3_call call = { .http.method = "GET",
				    .answers_in_xml = true,
				    .query = { { "max-parts", "1" }, { "uploadId", id } } };

	return spw_s3_request(env, &call, path);
}

static int abort_upload(struct spw_env *env, const char *path, const char *id)
{
	struct spw_s3_call call = { .http.method = "DELETE", .query = { { "uploadId", id } } };
	int cause = spw_s3_request(env, &call, path);

	return cause == ENOENT ? 0 : cause;
}

struct upload_listing {
	struct spw_s3_call call;
	const char *path;
	size_t root_length; /* of "s3://bucket/" */
	spw_upload_fn *visit;
	void *argument;
	int cause;
	bool is_truncated;
	char key[PATH_MAX], id[SPW_UPLOAD_ID_SIZE];
	char next_key[PATH_MAX], next_id[SPW_UPLOAD_ID_SIZE];
};

static void visit_upload(struct upload_listing *listing)
{
	char path[2 * PATH_MAX];

	spw_s3_decode_key(&listing->call, listing->key);
	(void)snprintf(path, sizeof(path), "%.*s%s", (int)listing->root_length, listing->path,
		       listing->key);
	if (spw_starts_with(path, listing->path))
		listing->cause = listing->visit(listing->argument, path, listing->id);
}

static bool take_element(void *argument, const char *name, char *text)
{
	struct upload_listing *listing = argument;

	if (strcmp(name, "Key") == 0) {
		(void)spw_copy_string(listing->key, sizeof(listing->key), text);
	} else if (strcmp(name, "UploadId") == 0) {
		(void)spw_copy_string(listing->id, sizeof(listing->id), text);
	} else if (strcmp(name, "Upload") == 0) {
		visit_upload(listing);
	} else if (strcmp(name, "NextKeyMarker") == 0) {
		spw_s3_decode_key(&listing->call, text);
		(void)spw_copy_string(listing->next_key, sizeof(listing->next_key), text);
	} else if (strcmp(name, "NextUploadIdMarker") == 0) {
		(void)spw_copy_string(listing->next_id, sizeof(listing->next_id), text);
	} else if (strcmp(name, "IsTruncated") == 0) {
		listing->is_truncated = strcmp(text, "true") == 0;
	}
	return listing->cause == 0;
}

/*
 * MinIO takes a prefix only if it is a whole key. So for a directory, all of the bucket's uploads
 * are listed, and visit_upload() picks.
 */
static int list_uploads(struct spw_env *env, const char *path, spw_upload_fn *visit, void *argument)
{
	struct upload_listing listing = { .path = path, .visit = visit, .argument = argument };
	struct spw_url_parts url;
	int cause = spw_url_split(path, &url);

	listing.root_length = (size_t)(url.path - path);
	while (cause == 0) {
		listing.call = (struct spw_s3_call){
			.http.method = "GET",
			.is_for_bucket = true,
			.answers_in_xml = true,
			.query = { { "encoding-type", "url" },
				   { "key-marker", listing.is_truncated ? listing.next_key : NULL },
				   { "prefix", spw_ends_with(path, "/") ? NULL : url.path },
				   { "upload-id-marker",
				     listing.is_truncated ? listing.next_id : NULL },
				   { "uploads", "" } },
		};
		cause = spw_s3_perform(env, &listing.call, path);
		listing.is_truncated = false;
		listing.next_key[0] = '\0';
		if (cause == 0 &&
		    !spw_xml_visit(spw_http_text(&listing.call.http), take_element, &listing))
			cause = ENOMEM;
		if (cause == 0)
			cause = listing.cause;
		spw_http_release(&listing.call.http);
		if (!listing.is_truncated || listing.next_key[0] == '\0')
			break;
	}
	return cause;
}

const struct spw_upload_operations spw_s3_uploads = {
	.begin = begin_upload,
	.send_part = send_part,
	.complete = complete_upload,
	.check = check_upload,
	.abort = abort_upload,
	.list = list_uploads,
};

static int send_in_parts(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
			 uint64_t mark)
{
	char *tags = malloc((bytes.size / LARGEST_REQUEST + 1) * SPW_TAG_SIZE);
	char id[SPW_UPLOAD_ID_SIZE];
	size_t size = 0;
	int cause = tags != NULL ? begin_upload(env, path, mark, id) : ENOMEM;

	for (uint32_t number = 1; cause == 0 && bytes.size > 0; number++) {
		struct spw_stretch_of_file part = { bytes.file, bytes.offset,
						    spw_min(bytes.size, LARGEST_REQUEST) };

		cause = send_part(env, path, id, number, part, tags + size);
		size += cause == 0 ? strlen(tags + size) + 1 : 0;
		bytes.offset += part.size;
		bytes.size -= part.size;
	}
	if (cause == 0)
		cause = complete_upload(env, path, id, spw_bytes(tags, size));
	free(tags);
	return cause;
}

int spw_s3_send(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
		uint64_t mark)
{
	struct spw_s3_call call = { .http = { .method = "PUT", .source = bytes }, .mark = mark };

	if (bytes.size > LARGEST_REQUEST)
		return send_in_parts(env, path, bytes, mark);
	return spw_s3_request(env, &call, path);
}

/* Registers */

static void aim_at_register(struct spw_s3_call *call, const char *method,
			    const struct spw_register *state)
{
	call->http.method = method;
	call->http.is_for_lease = true;
	call->http.patience = state->patience;
	call->http.attempts = state->attempts;
}

static int read_register(struct spw_env *env, struct spw_register *state, void *data,
			 size_t capacity, size_t *size)
{
	struct spw_s3_call call = { 0 };
	int64_t written, now;
	int cause;

	aim_at_register(&call, "GET", state);
	cause = spw_s3_perform(env, &call, state->path);
	*size = cause == 0 ? spw_min(call.http.text_size, capacity) : 0;
	if (*size > 0)
		memcpy(data, call.http.text, *size);
	spw_http_release(&call.http);
	if (cause != 0)
		return cause;
	written = spw_http_date(env, "last-modified");
	now = spw_http_date(env, "date");
	/* Both are rounded to seconds. */
	state->least_age = written > 0 && now > written ? (double)(now - written - 1) : 0;
	return take_tag(env, state->tag);
}

static int write_register(struct spw_env *env, struct spw_register *state, struct spw_slice bytes)
{
	bool is_new = state->tag[0] == '\0';
	struct spw_s3_call call = { .http.body = bytes,
				    .if_match = is_new ? NULL : state->tag,
				    .if_none_match = is_new ? "*" : NULL };
	int cause;

	aim_at_register(&call, "PUT", state);
	cause = spw_s3_request(env, &call, state->path);
	if (cause != 0)
		return cause == ENOENT ? ESTALE : cause;
	return take_tag(env, state->tag);
}

static int remove_register(struct spw_env *env, struct spw_register *state)
{
	struct spw_s3_call call = { .if_match = state->tag };
	int cause;

	aim_at_register(&call, "DELETE", state);
	cause = spw_s3_request(env, &call, state->path);
	/* Not every server knows a condition on a deletion. */
	if (call.http.status == SPW_HTTP_NOT_IMPLEMENTED) {
		call.if_match = NULL;
		cause = spw_s3_request(env, &call, state->path);
	}
	return cause == ENOENT ? 0 : cause;
}

const struct spw_register_operations spw_s3_registers = {
	.read = read_register,
	.write = write_register,
	.remove = remove_register,
};
