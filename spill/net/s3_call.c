#include "spill/net/s3_call.h"

#include "spill/hash.h"
#include "spill/net/aws_credentials.h"
#include "spill/net/libraries.h"
#include "spill/net/xml.h"

#include <errno.h>
#include <inttypes.h>
#include <sha2.h>
#include <stdio.h>
#include <time.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz0123456789-"
#define BUCKET_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ._"
/* Python and Streaming pass fs.s3a.access.key, say, in the variable SPILLWAY_FS_S3A_ACCESS_KEY. */
#define SPARK_PREFIX "SPILLWAY_FS_S3A_"
#define LONGEST_KEY 1024
/* Credentials are renewed this long before they expire, or else half way there. */
#define RENEWAL_MARGIN 300
#define KNOWN_BUCKETS 8

/* What is known of the user's S3, which is kept as a part of the session. */
struct account {
	bool is_known;
	char endpoint[512];
	char region[SPW_S3_REGION_SIZE];
	struct spw_aws_credentials credentials;
	int64_t renew_at; /* in seconds since 1970, or 0 */
	struct {
		uint64_t hash;
		char region[SPW_S3_REGION_SIZE];
	} buckets[KNOWN_BUCKETS]; /* that lie in other regions, the latest first */
};

/* The account */

static const char *setting(const struct spw_env *env, const char *const *variables,
			   const struct spw_aws_profile *profile, const char *name)
{
	const char *value = spw_first_variable(env, variables);

	return value != NULL ? value : spw_aws_profile_get(profile, name);
}

static bool is_region(const char *text)
{
	return *text != '\0' && text[strspn(text, LOWER_CASE "_")] == '\0' &&
	       strlen(text) < SPW_S3_REGION_SIZE;
}

/* To ignore one of these Spark settings would write unprotected data, or use another account. */
static int refuse_unknown_settings(struct spw_env *env)
{
	static const char *const refused[] = { "BUCKET_", "ENCRYPTION_", "SERVER_SIDE_ENCRYPTION",
					       "ASSUMED_ROLE_", "ACL_" };
	struct spw_slice variables = spw_variables(env);

	for (const char *name; (name = spw_take_string(&variables)) != NULL;) {
		if (!spw_starts_with(name, SPARK_PREFIX))
			continue;
		name += strlen(SPARK_PREFIX);
		for (size_t i = 0; i < SPW_COUNT(refused); i++) {
			if (spw_starts_with(name, refused[i]) &&
			    !spw_starts_with(name, "BUCKET_PROBE"))
				return spw_refusal(env, ENOKEY,
						   "the fs.s3a setting %.*s is not supported",
						   (int)strcspn(name, "="), name);
		}
	}
	return 0;
}

static int choose_place(struct spw_env *env, const struct spw_aws_profile *profile,
			struct account *account)
{
	static const char *const endpoints[] = { "SPILLWAY_FS_S3A_ENDPOINT", "AWS_ENDPOINT_URL_S3",
						 "AWS_ENDPOINT_URL", NULL };
	static const char *const regions[] = { "SPILLWAY_FS_S3A_ENDPOINT_REGION", "AWS_REGION",
					       "AWS_DEFAULT_REGION", NULL };
	const char *secure = spw_variable(env, "SPILLWAY_FS_S3A_CONNECTION_SSL_ENABLED");
	const char *endpoint = setting(env, endpoints, profile, "endpoint_url");
	const char *region = setting(env, regions, profile, "region");
	const char *scheme =
		secure != NULL && strcasecmp(secure, "false") == 0 ? "http://" : "https://";

	if (region != NULL && !is_region(region))
		return spw_refusal(env, ENOKEY, "\"%.60s\" is no region", region);
	(void)spw_copy_string(account->region, sizeof(account->region),
			      region != NULL ? region : "us-east-1");
	/*
	 * Spark's settings often name the default endpoint. Taken as given, it would serve only
	 * us-east-1.
	 */
	if (endpoint == NULL || strcmp(endpoint, "s3.amazonaws.com") == 0)
		return 0;
	if (strpbrk(endpoint, "@?") != NULL || strlen(endpoint) > sizeof(account->endpoint) / 2)
		return spw_refusal(env, ENOKEY, "S3's endpoint must be like https://HOST:PORT");
	(void)snprintf(account->endpoint, sizeof(account->endpoint), "%s%.*s",
		       spw_path_is_local(endpoint) ? scheme : "",
		       (int)(strlen(endpoint) - spw_ends_with(endpoint, "/")), endpoint);
	return 0;
}

static int renew(struct spw_env *env, struct account *account)
{
	struct spw_aws_credentials fresh;
	struct spw_aws_profile profile;
	int64_t now = time(NULL);
	int cause = spw_aws_profile_read(env, &profile);
	int64_t left;

	if (cause == 0)
		cause = refuse_unknown_settings(env);
	if (cause == 0 && !account->is_known)
		cause = choose_place(env, &profile, account);
	if (cause == 0)
		cause = spw_aws_credentials_find(env, &profile, account->region, &fresh);
	/* A provider that is down does no harm while the old credentials last. */
	if (cause == 0 && (fresh.source != NULL || !account->is_known))
		account->credentials = fresh;
	else if (cause != 0 && account->credentials.expires <= now)
		return cause;
	left = account->credentials.expires - now;
	if (account->credentials.expires == 0)
		account->renew_at = 0;
	else
		account->renew_at =
			now + (left > 2 * RENEWAL_MARGIN ? left - RENEWAL_MARGIN : left / 2);
	account->is_known = true;
	return spw_session_save(env, SPW_SESSION_AWS, account, sizeof(*account));
}

/* Two threads may renew at once, which costs only a request. */
static int load_account(struct spw_env *env, struct account *account)
{
	spw_session_load(env, SPW_SESSION_AWS, account, sizeof(*account));
	if (account->is_known && (account->renew_at == 0 || time(NULL) < account->renew_at))
		return 0;
	return renew(env, account);
}

static uint64_t bucket_hash(const struct spw_s3_call *call)
{
	return spw_hash(call->url.authority, strlen(call->url.authority), 0);
}

static const char *region_of(const struct account *account, const struct spw_s3_call *call)
{
	for (size_t i = 0; i < KNOWN_BUCKETS; i++) {
		if (account->buckets[i].hash == bucket_hash(call))
			return account->buckets[i].region;
	}
	return account->region;
}

/* The request */

void spw_s3_address(struct spw_text *url, const char *endpoint, const char *region,
		    const char *bucket, const char *key)
{
	const char *domain = spw_aws_domain(region);

	spw_text_clear(url);
	/* AWS's certificate does not cover a host name whose bucket has a dot. */
	if (*endpoint != '\0')
		spw_text_add(url, "%s/%s/", endpoint, bucket);
	else if (bucket[strspn(bucket, LOWER_CASE)] == '\0')
		spw_text_add(url, "https://%s.s3.%s.%s/", bucket, region, domain);
	else
		spw_text_add(url, "https://s3.%s.%s/%s/", region, domain, bucket);
	spw_text_add_escaped(url, key, "/");
}

static void write_query(const struct spw_s3_call *call, struct spw_text *query)
{
	spw_text_clear(query);
	for (size_t i = 0; i < SPW_COUNT(call->query); i++) {
		if (call->query[i].value == NULL)
			continue;
		spw_text_add(query, "%s%s=", query->size > 0 ? "&" : "", call->query[i].name);
		spw_text_add_escaped(query, call->query[i].value, "");
	}
}

/* TLS guards the bytes of a file already, and hashing them would cost more than sending them. */
static void hash_payload(struct spw_s3_call *call)
{
	const struct spw_http_call *http = &call->http;

	if (http->source.file != NULL)
		(void)spw_copy_string(call->payload_hash, sizeof(call->payload_hash),
				      "UNSIGNED-PAYLOAD");
	else
		(void)SHA256Data(http->body.data, http->body.size, call->payload_hash);
}

static void write_time(char text[32])
{
	time_t now = time(NULL);
	struct tm fields;

	spw_forks_hold();
	(void)strftime(text, 32, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
	spw_forks_allow();
}

/* The URL must not have its query yet. */
static void write_headers(struct spw_s3_call *call, const struct spw_aws_credentials *credentials,
			  const struct spw_url_parts *address, const char *query)
{
	struct spw_text *text = &call->http.headers;
	char now[32], mark[32];
	const struct spw_field headers[] = {
		{ "host", address->authority },
		{ "if-match", call->if_match },
		{ "if-none-match", call->if_none_match },
		{ "range", call->range },
		{ "x-amz-content-sha256", call->payload_hash },
		{ "x-amz-date", now },
		{ SPW_S3_MARK_HEADER, call->mark != 0 ? mark : NULL },
		{ "x-amz-security-token",
		  credentials->token[0] != '\0' ? credentials->token : NULL },
	};
	const struct spw_signing signing = { .method = call->http.method,
					     .path = address->path - 1,
					     .query = query,
					     .headers = headers,
					     .header_count = SPW_COUNT(headers),
					     .payload_hash = call->payload_hash,
					     .time = now,
					     .region = call->region,
					     .key_id = credentials->key_id,
					     .secret = credentials->secret };

	write_time(now);
	(void)snprintf(mark, sizeof(mark), "%016" PRIx64, call->mark);
	spw_text_clear(text);
	for (size_t i = 0; i < SPW_COUNT(headers); i++) {
		if (headers[i].value != NULL)
			spw_text_add(text, "%s: %s\n", headers[i].name, headers[i].value);
	}
	if (credentials->key_id[0] == '\0')
		return;
	spw_text_add(text, "authorization: ");
	spw_sigv4_sign(&signing, text);
	spw_text_add(text, "\n");
}

static int prepare(struct spw_env *env, struct spw_http_call *http)
{
	struct spw_s3_call *call = (struct spw_s3_call *)http;
	struct spw_url_parts address;
	struct account account;
	struct spw_text query;
	int cause = load_account(env, &account);

	if (cause != 0)
		return cause;
	memcpy(call->region, region_of(&account, call), sizeof(call->region));
	spw_s3_address(&http->url, account.endpoint, call->region, call->url.authority,
		       call->is_for_bucket ? "" : call->url.path);
	cause = spw_url_split(http->url.data, &address);
	if (cause != 0)
		return cause;
	hash_payload(call);
	write_query(call, &query);
	write_headers(call, &account.credentials, &address, query.data);
	if (query.size > 0)
		spw_text_add(&http->url, "?%s", query.data);
	return 0;
}

/* The answer */

static bool is_among(const char *code, const char *const *codes)
{
	while (*codes != NULL && strcmp(code, *codes) != 0)
		codes++;
	return *codes != NULL;
}

/* True if the answer names another region for the bucket, which is then used from now on. */
static bool learn_region(struct spw_env *env, const struct spw_s3_call *call,
			 struct account *account)
{
	char region[SPW_S3_REGION_SIZE];

	(void)spw_copy_string(region, sizeof(region), spw_http_header(env, "x-amz-bucket-region"));
	if (region[0] == '\0' && call->http.status == SPW_HTTP_BAD_REQUEST)
		(void)spw_xml_find(spw_http_text(&call->http), "Region", region, sizeof(region));
	if (!is_region(region) || strcmp(region, call->region) == 0)
		return false;
	memmove(&account->buckets[1], &account->buckets[0],
		(KNOWN_BUCKETS - 1) * sizeof(*account->buckets));
	account->buckets[0].hash = bucket_hash(call);
	memcpy(account->buckets[0].region, region, sizeof(region));
	return spw_session_save(env, SPW_SESSION_AWS, account, sizeof(*account)) == 0;
}

/* Only the code and the message are told. The rest of the answer may quote the request's token. */
static int explain(struct spw_env *env, const struct spw_s3_call *call,
		   const struct spw_aws_credentials *credentials, const char *code, int cause)
{
	char message[256];

	(void)spw_xml_find(spw_http_text(&call->http), "Message", message, sizeof(message));
	if (credentials->token[0] != '\0' && strstr(message, credentials->token) != NULL)
		message[0] = '\0';
	if (spw_ends_with(message, "."))
		message[strlen(message) - 1] = '\0';
	spw_note_reason(env, cause, "%s (%s, HTTP %ld)", message, code, call->http.status);
	if (cause == EACCES && credentials->source == NULL)
		spw_note_reason(env, cause, "%s; no AWS credentials were found",
				env->network.reason.text);
	else if (cause == EACCES)
		spw_note_reason(env, cause, "%s; the credentials came from %s",
				env->network.reason.text, credentials->source);
	return cause;
}

static int judge_error(struct spw_env *env, struct spw_s3_call *call, const char *code, int cause)
{
	static const char *const passing[] = { "InternalError",    "SlowDown",
					       "RequestTimeout",   "ServiceUnavailable",
					       "OperationAborted", "ConditionalRequestConflict",
					       "IncompleteBody",   NULL };
	static const char *const expired[] = { "ExpiredToken",       "TokenRefreshRequired",
					       "InvalidToken",       "InvalidTokenId",
					       "InvalidAccessKeyId", NULL };
	long http_status = call->http.status;
	struct account account;

	spw_session_load(env, SPW_SESSION_AWS, &account, sizeof(account));
	if (http_status > SPW_HTTP_PARTIAL && http_status <= SPW_HTTP_BAD_REQUEST &&
	    learn_region(env, call, &account))
		return EAGAIN;
	if (*code == '\0')
		return cause;
	if (is_among(code, passing))
		cause = EAGAIN;
	else if (is_among(code, expired))
		cause = EACCES;
	else if (strcmp(code, "NoSuchBucket") == 0)
		cause = ENODEV;
	else if (strcmp(code, "InvalidPart") == 0)
		cause = ESTALE;
	else if (cause == 0)
		cause = EREMOTEIO;
	if (is_among(code, expired) && account.credentials.is_renewable && !call->has_renewed) {
		call->has_renewed = true;
		account.renew_at = 1;
		if (spw_session_save(env, SPW_SESSION_AWS, &account, sizeof(account)) == 0)
			cause = EAGAIN;
	}
	return explain(env, call, &account.credentials, code, cause);
}

static bool hear_nothing(void *argument, const char *name, char *text)
{
	return false;
}

static int judge(struct spw_env *env, struct spw_http_call *http, int cause)
{
	struct spw_s3_call *call = (struct spw_s3_call *)http;
	char code[64];

	if (cause == 0 && !call->answers_in_xml)
		return 0;
	if (cause == 0 && !spw_xml_visit(spw_http_text(http), hear_nothing, NULL))
		return spw_refusal(env, EAGAIN, "the server's answer is not XML, or is cut short");
	if (cause == 0 && strstr(http->text, "<Error") == NULL)
		return 0;
	(void)spw_xml_find(spw_http_text(http), "Code", code, sizeof(code));
	return judge_error(env, call, code, cause);
}

int spw_s3_perform(struct spw_env *env, struct spw_s3_call *call, const char *path)
{
	const char *bucket = call->url.authority;
	int cause = spw_url_split(path, &call->url);

	if (cause != 0 || strlen(call->url.path) > LONGEST_KEY)
		return ENAMETOOLONG;
	if (strchr(bucket, ':') != NULL)
		return spw_refusal(env, ENODEV,
				   "an S3 path cannot hold keys or a port; set AWS_ACCESS_KEY_ID, "
				   "AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL");
	if (*bucket == '\0' || bucket[strspn(bucket, BUCKET_CHARACTERS)] != '\0')
		return spw_refusal(env, ENODEV, "it does not start with the name of a bucket");
	call->http.prepare = prepare;
	call->http.judge = judge;
	return spw_http_perform(env, &call->http);
}

int spw_s3_request(struct spw_env *env, struct spw_s3_call *call, const char *path)
{
	int cause = spw_s3_perform(env, call, path);

	spw_http_release(&call->http);
	return cause;
}

void spw_s3_decode_key(const struct spw_s3_call *call, char *key)
{
	if (strpbrk(key, "%+") != NULL && strstr(call->http.text, "<EncodingType>url<") != NULL)
		spw_unescape(key);
}
