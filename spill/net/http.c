#include "spill/net/http.h"

#include "spill/fs/local.h"
#include "spill/net/libraries.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define USUAL_ATTEMPTS 10
#define USUAL_PATIENCE 20.0
#define FIRST_PAUSE 0.05
#define MOST_DOUBLINGS 7
/* A cancellation is noticed within this time. */
#define POLL_MILLISECONDS 20
#define MOST_REDIRECTS 10L
#define RECEIVE_SIZE (64L * 1024)
/* A page of 1,000 of the longest keys, all escaped, is smaller. */
#define LARGEST_TEXT (4 * SPW_MIB)

struct client {
	CURLM *multi; /* holds the connections */
	CURL *easy;
	pid_t process;
	char error[CURL_ERROR_SIZE];
};

struct attempt {
	struct spw_env *env;
	struct spw_http_call *call;
	struct client *client;
	uint64_t sent, received;
	bool has_enough; /* the transfer was stopped on purpose */
	int local_cause;
};

static void free_client(void *object)
{
	struct client *client = object;

	/* In a fork, this would end the parent's TLS sessions. */
	if (client->process == getpid()) {
		spw_forks_hold();
		spw_curl()->easy_cleanup(client->easy);
		(void)spw_curl()->multi_cleanup(client->multi);
		spw_forks_allow();
	}
	free(client);
}

static int need_client(struct spw_env *env)
{
	struct client *client;
	int cause = spw_session_need(env);

	if (cause != 0 || env->network.client.object != NULL)
		return cause;
	client = calloc(1, sizeof(*client));
	if (client == NULL)
		return ENOMEM;
	client->process = getpid();
	spw_forks_hold();
	client->multi = spw_curl()->multi_init();
	client->easy = spw_curl()->easy_init();
	spw_forks_allow();
	if (client->multi == NULL || client->easy == NULL) {
		free_client(client);
		return ENOMEM;
	}
	env->network.client = (struct spw_kept){ client, free_client };
	return 0;
}

/* Moving bytes */

static bool is_success(long status)
{
	return status / 100 == 2;
}

static uint64_t size_to_send(const struct spw_http_call *call)
{
	return call->source.file != NULL ? call->source.size : call->body.size;
}

static size_t send_bytes(char *to, size_t one, size_t room, void *argument)
{
	struct attempt *attempt = argument;
	const struct spw_http_call *call = attempt->call;
	size_t size = spw_min(room, size_to_send(call) - attempt->sent);
	size_t got = size;

	if (call->source.file != NULL)
		attempt->local_cause = spw_try_read(attempt->env, call->source.file, to, size,
						    call->source.offset + attempt->sent, &got);
	else if (size > 0)
		memcpy(to, (const char *)call->body.data + attempt->sent, size);
	if (attempt->local_cause == 0 && got < size)
		attempt->local_cause = ENODATA;
	attempt->sent += size;
	return attempt->local_cause == 0 ? size : CURL_READFUNC_ABORT;
}

static void keep_text(struct attempt *attempt, const char *bytes, size_t size)
{
	struct spw_http_call *call = attempt->call;
	size_t total = call->text_size + size;
	char *text = total <= LARGEST_TEXT ? realloc(call->text, total + 1) : NULL;

	if (text == NULL) {
		attempt->local_cause = EMSGSIZE;
		return;
	}
	memcpy(text + call->text_size, bytes, size);
	text[total] = '\0';
	call->text = text;
	call->text_size = total;
}

static void keep_fetched(struct attempt *attempt, const char *bytes, size_t size)
{
	struct spw_fetch *fetch = attempt->call->fetch;

	if (fetch->file != NULL) {
		attempt->local_cause =
			spw_try_write(attempt->env, fetch->file, bytes, size, fetch->got);
	} else {
		/* A server that knows no ranges sends the whole object. */
		attempt->has_enough = size > fetch->size - fetch->got;
		size = spw_min(size, fetch->size - fetch->got);
		memcpy(fetch->data + fetch->got, bytes, size);
	}
	fetch->got += size;
}

static size_t receive_bytes(char *bytes, size_t one, size_t size, void *argument)
{
	struct attempt *attempt = argument;
	long status = 0;

	(void)spw_curl()->easy_getinfo(attempt->client->easy, CURLINFO_RESPONSE_CODE, &status);
	if (attempt->call->fetch != NULL && is_success(status))
		keep_fetched(attempt, bytes, size);
	else
		keep_text(attempt, bytes, size);
	attempt->received += size;
	return attempt->local_cause == 0 && !attempt->has_enough ? size : 0;
}

/* A command that a task runs must not inherit a connection. */
static curl_socket_t open_socket(void *unused, curlsocktype purpose, struct curl_sockaddr *address)
{
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* Setting up */

#define SET(option, value) (spw_curl()->easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

static bool choose_authorities(const struct spw_env *env, CURL *easy)
{
	static const char *const bundles[] = { "AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE",
					       NULL };
	const char *bundle = spw_first_variable(env, bundles);
	const char *folder = spw_variable(env, "SSL_CERT_DIR");

	if (bundle != NULL)
		return SET(CAINFO, bundle) && SET(CAPATH, folder);
	if (folder == NULL)
		(void)spw_curl()->easy_getinfo(easy, CURLINFO_CAPATH, &folder);
	/* From a folder only the needed certificate is read. A whole bundle takes 1 MiB a thread.
	 */
	return folder == NULL || (SET(CAINFO, NULL) && SET(CAPATH, folder));
}

static bool changes_things(const struct spw_http_call *call)
{
	return strcmp(call->method, "GET") != 0 && strcmp(call->method, "HEAD") != 0;
}

static bool choose_method(CURL *easy, struct attempt *attempt)
{
	const struct spw_http_call *call = attempt->call;

	if (!changes_things(call))
		return SET(NOBODY, (long)(strcmp(call->method, "HEAD") == 0));
	if (strcmp(call->method, "DELETE") == 0)
		return SET(CUSTOMREQUEST, call->method);
	return SET(UPLOAD, 1L) && SET(CUSTOMREQUEST, call->method) &&
	       SET(INFILESIZE_LARGE, (curl_off_t)size_to_send(call)) &&
	       SET(READFUNCTION, send_bytes) && SET(READDATA, attempt);
}

/* The variables are libcurl's own, but it must not read them itself: see spw_session_refresh(). */
static bool choose_proxy(const struct spw_env *env, CURL *easy, bool is_secure, bool avoids_proxy)
{
	static const char *const plain[] = { "http_proxy", "all_proxy", "ALL_PROXY", NULL };
	static const char *const secure[] = { "https_proxy", "HTTPS_PROXY", "all_proxy",
					      "ALL_PROXY", NULL };
	static const char *const exceptions[] = { "no_proxy", "NO_PROXY", NULL };
	const char *proxy =
		avoids_proxy ? NULL : spw_first_variable(env, is_secure ? secure : plain);
	const char *direct = spw_first_variable(env, exceptions);

	return SET(PROXY, proxy != NULL ? proxy : "") && SET(NOPROXY, direct != NULL ? direct : "");
}

/* libcurl itself keeps a URL's password from any other host. */
static bool choose_route(const struct spw_env *env, CURL *easy, const struct spw_http_call *call)
{
	bool is_secure = strncasecmp(call->url.data, "https:", strlen("https:")) == 0;

	return SET(URL, call->url.data) && SET(PATH_AS_IS, 1L) &&
	       SET(PROTOCOLS_STR, "http,https") &&
	       SET(REDIR_PROTOCOLS_STR, is_secure ? "https" : "http,https") &&
	       SET(FOLLOWLOCATION, (long)call->follows_redirects) &&
	       SET(MAXREDIRS, MOST_REDIRECTS) &&
	       choose_proxy(env, easy, is_secure, call->avoids_proxy) &&
	       SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && choose_authorities(env, easy);
}

static bool set_up(struct attempt *attempt, struct curl_slist *headers)
{
	CURL *easy = attempt->client->easy;

	spw_curl()->easy_reset(easy);
	attempt->client->error[0] = '\0';
	return choose_route(attempt->env, easy, attempt->call) && choose_method(easy, attempt) &&
	       SET(HTTPHEADER, headers) && SET(USERAGENT, "spillway") && SET(NOSIGNAL, 1L) &&
	       SET(OPENSOCKETFUNCTION, open_socket) && SET(ERRORBUFFER, attempt->client->error) &&
	       SET(BUFFERSIZE, RECEIVE_SIZE) && SET(WRITEFUNCTION, receive_bytes) &&
	       SET(WRITEDATA, attempt);
}

/* NULL if there is no memory. */
static struct curl_slist *list_headers(struct spw_text *lines)
{
	/* Waiting for "100 Continue" would cost every upload a round trip. */
	struct curl_slist *list = spw_curl()->slist_append(NULL, "Expect:");

	for (char *line = lines->data, *end; list != NULL && (end = strchr(line, '\n')) != NULL;
	     line = end + 1) {
		*end = '\0';
		if (spw_curl()->slist_append(list, line) == NULL) {
			spw_curl()->slist_free_all(list);
			list = NULL;
		}
		*end = '\n';
	}
	return list;
}

/* One attempt */

static double number_in(const struct spw_env *env, const char *variable, double usual)
{
	const char *text = spw_variable(env, variable);
	double number = text != NULL ? strtod(text, NULL) : 0;

	return number > 0 ? number : usual;
}

static double patience_of(const struct spw_env *env, const struct spw_http_call *call)
{
	double usual = number_in(env, "SPILLWAY_NETWORK_TIMEOUT", USUAL_PATIENCE) *
		       (double)spw_max(call->slowness, 1);

	return call->patience > 0 && call->patience < usual ? call->patience : usual;
}

/* Returns 0 when libcurl has ended the transfer, with `*result`. */
static int drive(struct attempt *attempt, CURLcode *result)
{
	const struct spw_curl *curl = spw_curl();
	double patience = patience_of(attempt->env, attempt->call);
	double moved_at = spw_now();
	uint64_t moved = 0;

	while (!atomic_load(&attempt->env->cancelled)) {
		const CURLMsg *message;
		CURLMcode failure;
		int count;

		spw_forks_hold();
		failure = curl->multi_perform(attempt->client->multi, &count);
		message = curl->multi_info_read(attempt->client->multi, &count);
		spw_forks_allow();
		if (failure != CURLM_OK)
			return ENOMEM;
		if (message != NULL) {
			*result = message->data.result;
			return 0;
		}
		if (attempt->sent + attempt->received > moved)
			moved_at = spw_now();
		moved = attempt->sent + attempt->received;
		if (spw_now() - moved_at > patience)
			return spw_refusal(attempt->env, EAGAIN, "the server was silent for %g s",
					   patience);
		(void)curl->multi_poll(attempt->client->multi, NULL, 0, POLL_MILLISECONDS, NULL);
	}
	return ECANCELED;
}

static int judge_transfer(const struct attempt *attempt, CURLcode result)
{
	const char *text = attempt->client->error[0] != '\0' ? attempt->client->error
							     : spw_curl()->easy_strerror(result);

	if (attempt->local_cause != 0)
		return attempt->local_cause;
	if (result == CURLE_OK || attempt->has_enough)
		return 0;
	switch (result) {
	case CURLE_PEER_FAILED_VERIFICATION:
		return spw_refusal(attempt->env, EKEYREJECTED,
				   "the server's certificate is not trusted (%s); if it should be, "
				   "name its authority's file in SSL_CERT_FILE",
				   text);
	case CURLE_SSL_CONNECT_ERROR:
		/* That is how OpenSSL reports an answer in plain text, which no retry will change.
		 */
		return spw_refusal(
			attempt->env,
			strstr(text, "wrong version number") != NULL ? EPROTO : EAGAIN,
			"no secure connection (%s); if the server has no TLS, start its address with http://",
			text);
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_URL_MALFORMAT:
	case CURLE_TOO_MANY_REDIRECTS:
	case CURLE_SSL_CACERT_BADFILE:
		return spw_refusal(attempt->env, EPROTO, "%s", text);
	default:
		return spw_refusal(attempt->env, EAGAIN, "%s", text);
	}
}

static int judge_status(struct spw_env *env, long status)
{
	int cause = EREMOTEIO;

	if (is_success(status))
		return 0;
	if (status == SPW_HTTP_NOT_FOUND || status == SPW_HTTP_GONE)
		cause = ENOENT;
	else if (status == SPW_HTTP_UNAUTHORIZED || status == SPW_HTTP_FORBIDDEN)
		cause = EACCES;
	else if (status == SPW_HTTP_PRECONDITION)
		cause = ESTALE;
	else if (status == SPW_HTTP_TIMEOUT || status == SPW_HTTP_TOO_MANY ||
		 (status >= SPW_HTTP_SERVER_ERROR && status != SPW_HTTP_NOT_IMPLEMENTED))
		cause = EAGAIN;
	if (cause == ENOENT || cause == EACCES)
		return spw_refusal(env, cause, "%s (HTTP %ld)",
				   cause == ENOENT ? "not found" : "access denied", status);
	return spw_refusal(env, cause, "the server answered HTTP %ld", status);
}

static int transfer(struct spw_env *env, struct spw_http_call *call)
{
	const struct spw_curl *curl = spw_curl();
	struct client *client = env->network.client.object;
	struct attempt attempt = { env, call, client };
	struct curl_slist *headers = list_headers(&call->headers);
	CURLcode result = CURLE_OK;
	int cause = 0;

	spw_forks_hold();
	if (headers == NULL || !set_up(&attempt, headers) ||
	    curl->multi_add_handle(client->multi, client->easy) != CURLM_OK)
		cause = spw_refusal(env, ELIBBAD, "libcurl refuses a setting; 7.85 is needed");
	spw_forks_allow();
	if (cause == 0)
		cause = drive(&attempt, &result);
	spw_forks_hold();
	(void)curl->multi_remove_handle(client->multi, client->easy);
	(void)curl->easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &call->status);
	spw_forks_allow();
	curl->slist_free_all(headers);
	return cause != 0 ? cause : judge_transfer(&attempt, result);
}

int spw_http_sleep(struct spw_env *env, double seconds)
{
	for (double end = spw_now() + seconds; spw_now() < end && !atomic_load(&env->cancelled);)
		(void)usleep(POLL_MILLISECONDS * 1000 / 2);
	return atomic_load(&env->cancelled) ? ECANCELED : 0;
}

/*
 * Holds a request back while the lease has run out, as after a long stop of the process, until the
 * thread that renews it has found out whether the job still holds it.
 */
static int await_lease(struct spw_env *env)
{
	int cause = 0;

	while (cause == 0) {
		double end = atomic_load(&spw_session_of(env)->lease_end);

		if (end == SPW_LOST_LEASE)
			return spw_refusal(env, ENOLCK, "%s", spw_session_of(env)->lease_loss.text);
		if (end == SPW_NO_LEASE || spw_now() < end)
			break;
		cause = spw_http_sleep(env, FIRST_PAUSE);
	}
	return cause;
}

static int try_once(struct spw_env *env, struct spw_http_call *call)
{
	int cause = call->prepare != NULL ? call->prepare(env, call) : 0;

	spw_http_release(call);
	call->status = 0;
	if (cause == 0 && (call->url.is_cut || call->headers.is_cut))
		cause = ENAMETOOLONG;
	if (cause == 0 && changes_things(call) && !call->is_for_lease)
		cause = await_lease(env);
	if (cause == 0 && call->fetch != NULL) {
		if (call->fetch->file != NULL && call->fetch->got > 0)
			cause = spw_local_truncate(env, call->fetch->file, 0);
		call->fetch->got = 0;
	}
	if (cause == 0)
		cause = transfer(env, call);
	if (cause != 0)
		return cause;
	cause = judge_status(env, call->status);
	return call->judge != NULL ? call->judge(env, call, cause) : cause;
}

/*
 * The pause is cut by a random part, so that clients that failed together do not return together.
 */
int spw_http_back_off(struct spw_env *env, unsigned failures)
{
	double share = 0.5 + (double)((uint64_t)(spw_now() * 1e9) % 1000) / 2000;

	return spw_http_sleep(env, share * FIRST_PAUSE * (1 << spw_min(failures, MOST_DOUBLINGS)));
}

int spw_http_perform(struct spw_env *env, struct spw_http_call *call)
{
	int cause = need_client(env);
	double most = call->attempts;

	if (cause == 0 && most == 0)
		most = number_in(env, "AWS_MAX_ATTEMPTS", USUAL_ATTEMPTS);
	for (unsigned attempts = 1; cause == 0; attempts++) {
		cause = try_once(env, call);
		if (cause != EAGAIN)
			break;
		if (most == 1)
			return spw_refusal(env, ECOMM, "%s", env->network.reason.text);
		if (attempts >= most)
			return spw_refusal(env, ECOMM, "%s (tried %u times)",
					   env->network.reason.text, attempts);
		cause = spw_http_back_off(env, attempts - 1);
	}
	return cause;
}

void spw_http_release(struct spw_http_call *call)
{
	free(call->text);
	call->text = NULL;
	call->text_size = 0;
}

/* Answers */

const char *spw_http_header(struct spw_env *env, const char *name)
{
	const struct client *client = env->network.client.object;
	struct curl_header *header;

	if (spw_curl()->easy_header(client->easy, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
		return "";
	return header->value;
}

int64_t spw_http_date(struct spw_env *env, const char *name)
{
	return spw_curl()->getdate(spw_http_header(env, name), NULL);
}

void spw_http_range(const struct spw_fetch *fetch, char text[48])
{
	(void)snprintf(text, 48, "bytes=%" PRIu64 "-%" PRIu64, fetch->offset,
		       fetch->offset + fetch->size - 1);
}

int spw_http_end_fetch(struct spw_env *env, const struct spw_http_call *call, int cause)
{
	struct spw_fetch *fetch = call->fetch;
	const char *range;
	const char *total;

	/* The object ends before the range. */
	if (call->status == SPW_HTTP_BAD_RANGE) {
		fetch->total = fetch->offset;
		return 0;
	}
	if (cause != 0)
		return cause;
	(void)spw_copy_string(fetch->tag, sizeof(fetch->tag), spw_http_header(env, "etag"));
	if (fetch->file != NULL) {
		fetch->total = fetch->got;
		return 0;
	}
	if (call->status != SPW_HTTP_PARTIAL) {
		fetch->total = strtoull(spw_http_header(env, "content-length"), NULL, 10);
		if (fetch->offset == 0 && fetch->got == spw_min(fetch->total, fetch->size))
			return 0;
		return spw_refusal(env, ESPIPE, "the server does not send ranges");
	}
	range = spw_http_header(env, "content-range");
	total = strchr(range, '/');
	fetch->total = total != NULL ? strtoull(total + 1, NULL, 10) : 0;
	if (strtoull(range + strcspn(range, " "), NULL, 10) != fetch->offset ||
	    fetch->total <= fetch->offset ||
	    fetch->got != spw_min(fetch->size, fetch->total - fetch->offset))
		return spw_refusal(env, ESPIPE, "the server sent another range than was asked for");
	return 0;
}
