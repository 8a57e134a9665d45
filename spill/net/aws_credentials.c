#include "spill/net/aws_credentials.h"

#include "spill/net/http.h"
#include "spill/net/libraries.h"
#include "spill/net/settings_file.h"
#include "spill/net/xml.h"

#include <arpa/inet.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CONTAINER_HOST "169.254.170.2"
#define INSTANCE_ENDPOINT "http://169.254.169.254"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

/* A provider returns this if it is not set up, so that the next one is asked. */
#define NOT_SET_UP (-1)

struct search {
	struct spw_env *env;
	const struct spw_aws_profile *profile;
	const char *region;
	struct spw_aws_credentials *found;
};

const char *spw_aws_domain(const char *region)
{
	return spw_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

static bool is_true(const char *text)
{
	return text != NULL && (strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0 ||
				strcmp(text, "1") == 0);
}

static bool is_one_line(const char *text)
{
	return strpbrk(text, "\r\n") == NULL;
}

static int take_keys(struct search *search, const char *key_id, const char *secret,
		     const char *token)
{
	struct spw_aws_credentials *found = search->found;

	if (key_id == NULL && secret == NULL)
		return NOT_SET_UP;
	if (key_id == NULL || secret == NULL)
		return spw_refusal(search->env, ENOKEY, "a key's id or its secret is missing");
	if (!spw_copy_string(found->key_id, sizeof(found->key_id), key_id) ||
	    !spw_copy_string(found->secret, sizeof(found->secret), secret) ||
	    !spw_copy_string(found->token, sizeof(found->token), token) ||
	    !is_one_line(found->key_id) || !is_one_line(found->token))
		return spw_refusal(search->env, ENOKEY, "a key is too long, or has a line break");
	return 0;
}

/* Reads a time like 2026-01-31T12:00:00Z. 0 if it is none. */
static int64_t parse_time(const char *text)
{
	struct tm fields = { 0 };
	const char *rest = text != NULL ? strptime(text, "%Y-%m-%dT%H:%M:%S", &fields) : NULL;
	struct tm zone = { 0 };
	int64_t seconds;

	if (rest == NULL)
		return 0;
	(void)strptime(rest + strspn(rest, ".0123456789"), "%z", &zone);
	spw_forks_hold();
	seconds = timegm(&fields);
	spw_forks_allow();
	return seconds - zone.tm_gmtoff;
}

static int take_temporary(struct search *search, const char *key_id, const char *secret,
			  const char *token, const char *expiration)
{
	int cause = take_keys(search, key_id, secret, token);

	search->found->is_renewable = true;
	search->found->expires = parse_time(expiration);
	if (cause == NOT_SET_UP)
		return spw_refusal(search->env, ENOKEY, "the answer holds no keys");
	return cause;
}

static const char *string_in(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

/* Frees the object, which may be NULL. */
static int take_json(struct search *search, json_t *object, const char *token_name)
{
	int cause = take_temporary(search, string_in(object, "AccessKeyId"),
				   string_in(object, "SecretAccessKey"),
				   string_in(object, token_name), string_in(object, "Expiration"));

	json_decref(object);
	return cause;
}

static int ask_for_json(struct search *search, struct spw_http_call *call)
{
	int cause = spw_http_perform(search->env, call);

	if (cause == 0)
		cause = take_json(search, json_loadb(call->text, call->text_size, 0, NULL),
				  "Token");
	spw_http_release(call);
	return cause;
}

/* Reads the first line of a file, for free(). */
static int read_token(struct spw_env *env, const char *path, char **token)
{
	int cause = spw_read_settings(env, path, token);

	if (cause != 0)
		return cause;
	if (*token == NULL)
		return spw_refusal(env, ENOKEY, "there is no file %s", path);
	(*token)[strcspn(*token, "\r\n")] = '\0';
	return 0;
}

/* Providers */

/* Settings that ask for unsigned requests. */
static int from_nowhere(struct search *search)
{
	const char *provider =
		spw_variable(search->env, "SPILLWAY_FS_S3A_AWS_CREDENTIALS_PROVIDER");

	if (provider != NULL && spw_ends_with(provider, "AnonymousAWSCredentialsProvider") &&
	    strchr(provider, ',') == NULL)
		return 0;
	return is_true(spw_variable(search->env, "AWS_NO_SIGN_REQUEST")) ? 0 : NOT_SET_UP;
}

static int from_spark(struct search *search)
{
	return take_keys(search, spw_variable(search->env, "SPILLWAY_FS_S3A_ACCESS_KEY"),
			 spw_variable(search->env, "SPILLWAY_FS_S3A_SECRET_KEY"),
			 spw_variable(search->env, "SPILLWAY_FS_S3A_SESSION_TOKEN"));
}

static int from_variables(struct search *search)
{
	return take_keys(search, spw_variable(search->env, "AWS_ACCESS_KEY_ID"),
			 spw_variable(search->env, "AWS_SECRET_ACCESS_KEY"),
			 spw_variable(search->env, "AWS_SESSION_TOKEN"));
}

static int judge_sts(struct spw_env *env, struct spw_http_call *call, int cause)
{
	char code[64];

	if (cause == 0 || !spw_xml_find(spw_http_text(call), "Code", code, sizeof(code)))
		return cause;
	if (strcmp(code, "Throttling") == 0 || strcmp(code, "IDPCommunicationError") == 0)
		cause = EAGAIN;
	return spw_refusal(env, cause, "STS answered %s (HTTP %ld)", code, call->status);
}

static int take_sts_answer(struct search *search, struct spw_slice answer)
{
	struct spw_aws_credentials given;
	char expiration[64];

	if (!spw_xml_find(answer, "AccessKeyId", given.key_id, sizeof(given.key_id)) ||
	    !spw_xml_find(answer, "SecretAccessKey", given.secret, sizeof(given.secret)) ||
	    !spw_xml_find(answer, "SessionToken", given.token, sizeof(given.token)) ||
	    !spw_xml_find(answer, "Expiration", expiration, sizeof(expiration)))
		return spw_refusal(search->env, ENOKEY, "the answer holds no keys");
	return take_temporary(search, given.key_id, given.secret, given.token, expiration);
}

static int assume_role(struct search *search, const char *role, const char *token_file,
		       const char *session)
{
	struct spw_http_call call = { .method = "POST", .judge = judge_sts, .is_for_lease = true };
	const char *endpoint = spw_variable(search->env, "AWS_ENDPOINT_URL_STS");
	struct spw_text form;
	char *token;
	int cause = read_token(search->env, token_file, &token);

	if (cause != 0)
		return cause;
	if (endpoint == NULL)
		endpoint = spw_variable(search->env, "AWS_ENDPOINT_URL");
	if (endpoint != NULL)
		spw_text_add(&call.url, "%s", endpoint);
	else
		spw_text_add(&call.url, "https://sts.%s.%s/", search->region,
			     spw_aws_domain(search->region));
	spw_text_add(&call.headers, "Content-Type: application/x-www-form-urlencoded\n");
	spw_text_clear(&form);
	spw_text_add(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=");
	spw_text_add_escaped(&form, role, "");
	spw_text_add(&form, "&RoleSessionName=");
	spw_text_add_escaped(&form, session != NULL ? session : "spillway", "");
	spw_text_add(&form, "&WebIdentityToken=");
	spw_text_add_escaped(&form, token, "");
	free(token);
	call.body = spw_bytes(form.data, form.size);
	cause = form.is_cut ? EMSGSIZE : spw_http_perform(search->env, &call);
	if (cause == 0)
		cause = take_sts_answer(search, spw_http_text(&call));
	spw_http_release(&call);
	return cause;
}

static int run_process(struct search *search, const char *command)
{
	FILE *output = popen(command, "re");
	json_t *answer;

	if (output == NULL)
		return errno;
	answer = json_loadf(output, 0, NULL);
	/* Where the program ignores SIGCHLD there is no status, and the answer alone decides. */
	if (pclose(output) <= 0)
		return take_json(search, answer, "SessionToken");
	json_decref(answer);
	return spw_refusal(search->env, ENOKEY, "its credential_process failed");
}

static int from_profile(struct search *search)
{
	const struct spw_aws_profile *profile = search->profile;
	const char *role = spw_aws_profile_get(profile, "role_arn");
	const char *token_file = spw_aws_profile_get(profile, "web_identity_token_file");
	const char *command = spw_aws_profile_get(profile, "credential_process");
	int cause;

	if (role != NULL && token_file != NULL)
		return assume_role(search, role, token_file,
				   spw_aws_profile_get(profile, "role_session_name"));
	if (role != NULL || spw_aws_profile_get(profile, "sso_account_id") != NULL)
		return spw_refusal(search->env, ENOKEY,
				   "it needs SSO or an assumed role; use a profile that has "
				   "\"credential_process = aws configure export-credentials "
				   "--profile %s\"",
				   profile->name);
	cause = take_keys(search, spw_aws_profile_get(profile, "aws_access_key_id"),
			  spw_aws_profile_get(profile, "aws_secret_access_key"),
			  spw_aws_profile_get(profile, "aws_session_token"));
	/* Another program may write new keys into the file. */
	search->found->is_renewable = cause == 0;
	return cause == NOT_SET_UP && command != NULL ? run_process(search, command) : cause;
}

static int from_web_identity(struct search *search)
{
	const char *role = spw_variable(search->env, "AWS_ROLE_ARN");
	const char *token_file = spw_variable(search->env, "AWS_WEB_IDENTITY_TOKEN_FILE");

	if (role == NULL || token_file == NULL)
		return NOT_SET_UP;
	return assume_role(search, role, token_file,
			   spw_variable(search->env, "AWS_ROLE_SESSION_NAME"));
}

/* As in AWS's SDKs, the token goes unencrypted only to this host or to the agent of ECS or EKS. */
static bool may_be_told_token(const char *url)
{
	static const char *const hosts[] = { "localhost", "[::1]", CONTAINER_HOST, "169.254.170.23",
					     "[fd00:ec2::23]" };
	struct spw_url_parts parts;
	struct in_addr address;

	if (!spw_starts_with(url, "http://") || spw_url_split(url, &parts) != 0 ||
	    strchr(parts.authority, '@') != NULL)
		return spw_starts_with(url, "https://");
	parts.authority[spw_host_length(parts.authority)] = '\0';
	for (size_t i = 0; i < SPW_COUNT(hosts); i++) {
		if (strcmp(parts.authority, hosts[i]) == 0)
			return true;
	}
	return inet_pton(AF_INET, parts.authority, &address) == 1 &&
	       ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

static int from_container(struct search *search)
{
	struct spw_http_call call = { .method = "GET", .avoids_proxy = true };
	const char *relative = spw_variable(search->env, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
	const char *full = spw_variable(search->env, "AWS_CONTAINER_CREDENTIALS_FULL_URI");
	const char *token_file =
		spw_variable(search->env, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
	const char *token = spw_variable(search->env, "AWS_CONTAINER_AUTHORIZATION_TOKEN");
	char *stored = NULL;
	int cause;

	if (relative == NULL && full == NULL)
		return NOT_SET_UP;
	if (relative != NULL)
		spw_text_add(&call.url, "http://" CONTAINER_HOST "%s", relative);
	else
		spw_text_add(&call.url, "%s", full);
	if (!may_be_told_token(call.url.data))
		return spw_refusal(search->env, ENOKEY, "its URI must be https, or on this host");
	cause = token_file != NULL ? read_token(search->env, token_file, &stored) : 0;
	if (stored != NULL || token != NULL)
		spw_text_add(&call.headers, "Authorization: %s\n", stored != NULL ? stored : token);
	free(stored);
	return cause != 0 ? cause : ask_for_json(search, &call);
}

static void aim_at_instance(const struct search *search, struct spw_http_call *call,
			    const char *path, const char *name)
{
	const char *endpoint = spw_variable(search->env, "AWS_EC2_METADATA_SERVICE_ENDPOINT");

	if (endpoint == NULL)
		endpoint = INSTANCE_ENDPOINT;
	spw_text_clear(&call->url);
	spw_text_add(&call->url, "%.*s%s%.*s",
		     (int)(strlen(endpoint) - spw_ends_with(endpoint, "/")), endpoint, path,
		     (int)strcspn(name, "\r\n"), name);
}

/* IMDSv2. Outside EC2 nothing answers, so the first request gets little time. */
static int from_instance(struct search *search)
{
	struct spw_http_call call = { .method = "PUT",
				      .avoids_proxy = true,
				      .is_for_lease = true,
				      .attempts = 2,
				      .patience = 1 };
	int cause;

	if (is_true(spw_variable(search->env, "AWS_EC2_METADATA_DISABLED")))
		return NOT_SET_UP;
	aim_at_instance(search, &call, "/latest/api/token", "");
	spw_text_add(&call.headers, "X-aws-ec2-metadata-token-ttl-seconds: 300\n");
	cause = spw_http_perform(search->env, &call);
	if (cause == 0 && call.text != NULL) {
		spw_text_clear(&call.headers);
		spw_text_add(&call.headers, "X-aws-ec2-metadata-token: %s\n", call.text);
		call.method = "GET";
		call.attempts = 0;
		aim_at_instance(search, &call, ROLES_PATH, "");
		cause = spw_http_perform(search->env, &call);
	}
	if (cause != 0 || call.text == NULL) {
		spw_http_release(&call);
		return cause == ECANCELED ? cause : NOT_SET_UP;
	}
	aim_at_instance(search, &call, ROLES_PATH, call.text);
	return ask_for_json(search, &call);
}

int spw_aws_credentials_find(struct spw_env *env, const struct spw_aws_profile *profile,
			     const char *region, struct spw_aws_credentials *credentials)
{
	static const struct {
		int (*find)(struct search *search);
		const char *source;
	} providers[] = {
		{ from_nowhere, "the setting for unsigned requests" },
		{ from_spark, "fs.s3a.access.key" },
		{ from_variables, "AWS_ACCESS_KEY_ID" },
		{ from_profile, "the AWS profile" },
		{ from_web_identity, "the web identity" },
		{ from_container, "the container's role" },
		{ from_instance, "the instance's role" },
	};
	struct search search = { env, profile, region, credentials };

	for (size_t i = 0; i < SPW_COUNT(providers); i++) {
		int cause;

		*credentials = (struct spw_aws_credentials){ .source = providers[i].source };
		cause = providers[i].find(&search);
		if (cause == 0 || cause == ECANCELED)
			return cause;
		/* ENOKEY, so that a provider's 404 is not taken for a missing object. */
		if (cause != NOT_SET_UP)
			return spw_refusal(
				env, ENOKEY, "getting credentials from %s: %s", providers[i].source,
				env->network.reason.cause == cause ? env->network.reason.text
								   : strerror(cause));
	}
	*credentials = (struct spw_aws_credentials){ .source = NULL };
	return 0;
}
