#include "spill/net/webhdfs_call.h"

#include "spill/net/libraries.h"

#include <errno.h>
#include <pwd.h>
#include <unistd.h>

/* As for Hadoop's own client without Kerberos. */
static void add_user(const struct spw_env *env, struct spw_text *url)
{
	const char *name = spw_variable(env, "HADOOP_USER_NAME");
	struct passwd entry, *found = NULL;
	char strings[4096];

	if (name == NULL) {
		spw_forks_hold();
		(void)getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &found);
		spw_forks_allow();
		name = found != NULL ? found->pw_name : NULL;
	}
	if (name == NULL)
		return;
	spw_text_add(url, "&user.name=");
	spw_text_add_escaped(url, name, "");
}

static int prepare(struct spw_env *env, struct spw_http_call *http)
{
	struct spw_webhdfs_call *call = (struct spw_webhdfs_call *)http;
	struct spw_namenodes *namenodes = &call->namenodes;
	struct spw_url_parts url;
	int cause = spw_url_split(call->path, &url);

	if (cause == 0 && call->needs_other_namenode)
		spw_namenodes_fail_over(env, namenodes);
	else if (cause == 0)
		cause = spw_namenodes_find(env, call->path, namenodes);
	if (cause != 0)
		return cause;
	/* This stays so unless an answer shows that the NameNode is up and active. */
	call->needs_other_namenode = true;
	spw_text_clear(&http->url);
	spw_text_add(&http->url, "%s/webhdfs/v1/", namenodes->addresses[namenodes->active]);
	spw_text_add_escaped(&http->url, url.path, "/");
	spw_text_add(&http->url, "?op=%s", call->operation.data);
	add_user(env, &http->url);
	return 0;
}

static int cause_of_exception(const char *name, int cause)
{
	static const struct {
		const char *name;
		int cause;
	} exceptions[] = {
		{ "FileNotFoundException", ENOENT },
		{ "FileAlreadyExistsException", EEXIST },
		{ "ParentNotDirectoryException", ENOTDIR },
		{ "PathIsNotEmptyDirectoryException", ENOTEMPTY },
		{ "InvalidPathException", EINVAL },
		{ "IllegalArgumentException", EINVAL },
		{ "DSQuotaExceededException", EDQUOT },
		{ "NSQuotaExceededException", EDQUOT },
		{ "StandbyException", EAGAIN },
		{ "RetriableException", EAGAIN },
		{ "SafeModeException", EAGAIN },
		{ "RecoveryInProgressException", EAGAIN },
		{ "AlreadyBeingCreatedException", EAGAIN },
	};

	for (size_t i = 0; i < SPW_COUNT(exceptions); i++) {
		if (strcmp(name, exceptions[i].name) == 0)
			return exceptions[i].cause;
	}
	return cause;
}

static int judge(struct spw_env *env, struct spw_http_call *http, int cause)
{
	struct spw_webhdfs_call *call = (struct spw_webhdfs_call *)http;
	const char *name, *message = "";

	json_decref(call->answer);
	call->answer = http->text != NULL ? json_loadb(http->text, http->text_size, 0, NULL) : NULL;
	call->needs_other_namenode = false;
	if (http->status == SPW_HTTP_REDIRECT)
		return 0;
	if (cause == 0 && http->text != NULL && call->answer == NULL)
		return spw_refusal(env, EPROTO, "the server's answer is not that of WebHDFS");
	if (http->status == SPW_HTTP_UNAUTHORIZED && call->answer == NULL)
		return spw_refusal(env, EACCES,
				   "the NameNode asks for Kerberos, which spillway does not speak");
	if (json_unpack(call->answer, "{s{ss s?s}}", "RemoteException", "exception", &name,
			"message", &message) != 0)
		return cause;
	call->needs_other_namenode = strcmp(name, "StandbyException") == 0;
	cause = cause_of_exception(name, cause != 0 ? cause : EREMOTEIO);
	return spw_refusal(env, cause, "%.*s (%s)", (int)strcspn(message, "\n"), message, name);
}

int spw_webhdfs_perform(struct spw_env *env, struct spw_webhdfs_call *call)
{
	call->http.prepare = prepare;
	call->http.judge = judge;
	/* A cluster may insist on this header, whatever its value. */
	spw_text_add(&call->http.headers, "X-XSRF-HEADER: spillway\n");
	return call->operation.is_cut ? ENAMETOOLONG : spw_http_perform(env, &call->http);
}

void spw_webhdfs_release(struct spw_webhdfs_call *call)
{
	spw_http_release(&call->http);
	json_decref(call->answer);
	call->answer = NULL;
}

int spw_webhdfs_send(struct spw_env *env, struct spw_webhdfs_call *call,
		     struct spw_stretch_of_file bytes)
{
	struct spw_http_call *http = &call->http;
	int cause = spw_webhdfs_perform(env, call);
	bool is_secure = spw_starts_with(http->url.data, "https:");

	if (cause == 0) {
		spw_text_clear(&http->url);
		spw_text_add(&http->url, "%s", spw_http_header(env, "location"));
		if (!spw_starts_with(http->url.data, is_secure ? "https:" : "http"))
			cause = spw_refusal(env, EPROTO, "the NameNode names no fitting DataNode");
	}
	if (cause == 0) {
		spw_text_add(&http->headers, "Content-Type: application/octet-stream\n");
		http->prepare = NULL;
		http->attempts = 1;
		http->source = bytes;
		cause = spw_http_perform(env, http);
	}
	spw_webhdfs_release(call);
	return cause;
}
