/* What of spill/net/ can be checked without a request. tests/remote/ has the rest. */
#include "tests/spill/support.h"

#include "spill/net/namenode.h"
#include "spill/net/remote_file.h"
#include "spill/net/s3_call.h"

#include <stdlib.h>

#define NO_BYTES "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define EXAMPLE_TIME "20130524T000000Z"

/* The keys, requests and signatures are the examples in S3's reference for Signature Version 4. */
static void expect_signature(struct spw_signing signing, const char *signature)
{
	struct spw_text text;

	signing.time = EXAMPLE_TIME;
	signing.region = "us-east-1";
	signing.key_id = "AKIAIOSFODNN7EXAMPLE";
	signing.secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
	spw_text_clear(&text);
	spw_sigv4_sign(&signing, &text);
	assert_string_equal(strrchr(text.data, '=') + 1, signature);
}

static void signatures_are_those_that_aws_publishes(void **state)
{
	const char *payload = "44ce7dd67c959e0d3524ffac1771dfbba87d2b6b4b4e99e42034a8b803f8b072";
	const struct spw_field host = { "host", "examplebucket.s3.amazonaws.com" };
	const struct spw_field date = { "x-amz-date", EXAMPLE_TIME };
	const struct spw_field empty = { "x-amz-content-sha256", NO_BYTES };
	const struct spw_field get[] = { host, { "range", "bytes=0-9" }, empty, date };
	const struct spw_field list[] = { host, { "range", NULL }, empty, date };
	const struct spw_field put[] = { { "date", "Fri, 24 May 2013 00:00:00 GMT" },
					 host,
					 { "x-amz-content-sha256", payload },
					 date,
					 { "x-amz-storage-class", "REDUCED_REDUNDANCY" } };

	expect_signature((struct spw_signing){ "GET", "/test.txt", "", get, 4, NO_BYTES },
			 "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
	expect_signature(
		(struct spw_signing){ "GET", "/", "max-keys=2&prefix=J", list, 4, NO_BYTES },
		"34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
	expect_signature((struct spw_signing){ "PUT", "/test%24file.text", "", put, 5, payload },
			 "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
}

static void addresses_follow_the_bucket_and_the_region(void **state)
{
	static const char *const cases[][5] = {
		{ "", "eu-west-1", "logs", "a b+c=d/%ö~",
		  "https://logs.s3.eu-west-1.amazonaws.com/a%20b%2Bc%3Dd/%25%C3%B6~" },
		{ "", "us-east-1", "my.logs", "k", "https://s3.us-east-1.amazonaws.com/my.logs/k" },
		{ "", "cn-north-1", "logs", "", "https://logs.s3.cn-north-1.amazonaws.com.cn/" },
		{ "http://127.0.0.1:9000", "auto", "logs", "k", "http://127.0.0.1:9000/logs/k" },
	};
	struct spw_text url;

	for (size_t i = 0; i < SPW_COUNT(cases); i++) {
		spw_s3_address(&url, cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
		assert_string_equal(url.data, cases[i][4]);
	}
}

static void namenodes_have_their_usual_ports(void **state)
{
	static const char *const cases[][2] = {
		{ "hdfs://namenode:9000/a", "http://namenode:9870" },
		{ "hdfs://[::1]/a", "http://[::1]:9870" },
		{ "webhdfs://namenode:50070/a", "http://namenode:50070" },
		{ "swebhdfs://namenode", "https://namenode:9871" },
	};
	struct spw_namenodes namenodes;
	struct spw_env env;

	spw_env_init(&env, 0);
	assert_int_equal(unsetenv("HADOOP_CONF_DIR"), 0);
	assert_int_equal(spw_session_need(&env), 0);
	for (size_t i = 0; i < SPW_COUNT(cases); i++) {
		assert_int_equal(spw_namenodes_find(&env, cases[i][0], &namenodes), 0);
		assert_string_equal(namenodes.addresses[0], cases[i][1]);
	}
	spw_env_release(&env);
}

static void messages_lose_their_secrets(void **state)
{
	static const char *const cases[][2] = {
		{ "reading https://me:pw@host/a?sig=abc: gone",
		  "reading https://...@host/a?...: gone" },
		{ "'s3://KEY:ab/cd@bucket/x' and http://h/?abcd",
		  "'s3://...@bucket/x' and http://h/?..." },
		{ "s3://bucket/day=?/me@home", "s3://bucket/day=?/me@home" },
		{ "http://host:80/me@home http://2@host/ ://",
		  "http://host:80/me@home http://2@host/ ://" },
		{ "http://host/?", "http://host/?" },
	};
	struct spw_error error;

	for (size_t i = 0; i < SPW_COUNT(cases); i++) {
		spw_error_format(&error, SPW_EIO, "%s", cases[i][0]);
		assert_string_equal(error.message, cases[i][1]);
	}
}

static bool count_name(void *count, const char *name)
{
	++*(int *)count;
	return true;
}

static void a_listed_name_cannot_leave_its_directory(void **state)
{
	static const char *const names[] = { "..", ".", "", "../x", "a/../../x", "..a" };
	struct spw_env env;
	int count = 0;

	spw_env_init(&env, 0);
	for (size_t i = 0; i < SPW_COUNT(names); i++)
		assert_true(spw_remote_visit(&env, "s3://b/d", names[i],
					     (struct spw_path_status){ 0 }, count_name, &count));
	assert_int_equal(count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(signatures_are_those_that_aws_publishes),
		cmocka_unit_test(addresses_follow_the_bucket_and_the_region),
		cmocka_unit_test(namenodes_have_their_usual_ports),
		cmocka_unit_test(messages_lose_their_secrets),
		cmocka_unit_test(a_listed_name_cannot_leave_its_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
