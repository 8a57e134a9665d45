#include "spill/net/sigv4.h"

#include <sha2.h>
#include <stdio.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DAY_LENGTH 8
#define INNER_PAD 0x36
#define OUTER_PAD 0x5c

struct digest {
	uint8_t bytes[SHA256_DIGEST_LENGTH];
};

static struct digest hash_with_key(const uint8_t key[SHA256_BLOCK_LENGTH], uint8_t pad,
				   struct spw_slice message)
{
	uint8_t padded[SHA256_BLOCK_LENGTH];
	struct digest digest;
	SHA2_CTX state;

	for (size_t i = 0; i < sizeof(padded); i++)
		padded[i] = key[i] ^ pad;
	SHA256Init(&state);
	SHA256Update(&state, padded, sizeof(padded));
	SHA256Update(&state, message.data, message.size);
	SHA256Final(digest.bytes, &state);
	return digest;
}

/* libmd has no HMAC (RFC 2104). */
static struct digest hmac(struct spw_slice key, struct spw_slice message)
{
	uint8_t block[SHA256_BLOCK_LENGTH] = { 0 };
	struct digest inner;
	SHA2_CTX state;

	if (key.size > sizeof(block)) {
		SHA256Init(&state);
		SHA256Update(&state, key.data, key.size);
		SHA256Final(block, &state);
	} else {
		memcpy(block, key.data, key.size);
	}
	inner = hash_with_key(block, INNER_PAD, message);
	return hash_with_key(block, OUTER_PAD, spw_bytes(&inner, sizeof(inner)));
}

static void add_header_names(const struct spw_signing *signing, struct spw_text *text)
{
	const char *separator = "";

	for (size_t i = 0; i < signing->header_count; i++) {
		if (signing->headers[i].value == NULL)
			continue;
		spw_text_add(text, "%s%s", separator, signing->headers[i].name);
		separator = ";";
	}
}

static void write_canonical_request(const struct spw_signing *signing, struct spw_text *text)
{
	spw_text_clear(text);
	spw_text_add(text, "%s\n%s\n%s\n", signing->method, signing->path, signing->query);
	for (size_t i = 0; i < signing->header_count; i++) {
		const struct spw_field *header = &signing->headers[i];

		if (header->value != NULL)
			spw_text_add(text, "%s:%s\n", header->name, header->value);
	}
	spw_text_add(text, "\n");
	add_header_names(signing, text);
	spw_text_add(text, "\n%s", signing->payload_hash);
}

static struct digest derive_key(const struct spw_signing *signing, struct spw_text *scratch)
{
	const char *const steps[] = { signing->region, "s3", "aws4_request" };
	struct digest key;

	spw_text_clear(scratch);
	spw_text_add(scratch, "AWS4%s", signing->secret);
	key = hmac(spw_string(scratch->data), spw_bytes(signing->time, DAY_LENGTH));
	for (size_t i = 0; i < SPW_COUNT(steps); i++)
		key = hmac(spw_bytes(&key, sizeof(key)), spw_string(steps[i]));
	return key;
}

void spw_sigv4_sign(const struct spw_signing *signing, struct spw_text *text)
{
	char request_hash[SHA256_DIGEST_STRING_LENGTH];
	struct spw_text scratch;
	struct digest key = derive_key(signing, &scratch);
	struct digest signature;
	char scope[128];

	(void)snprintf(scope, sizeof(scope), "%.*s/%s/s3/aws4_request", DAY_LENGTH, signing->time,
		       signing->region);
	write_canonical_request(signing, &scratch);
	text->is_cut |= scratch.is_cut;
	(void)SHA256Data((const uint8_t *)scratch.data, scratch.size, request_hash);
	spw_text_clear(&scratch);
	spw_text_add(&scratch, ALGORITHM "\n%s\n%s\n%s", signing->time, scope, request_hash);
	signature = hmac(spw_bytes(&key, sizeof(key)), spw_string(scratch.data));

	spw_text_add(text, ALGORITHM " Credential=%s/%s,SignedHeaders=", signing->key_id, scope);
	add_header_names(signing, text);
	spw_text_add(text, ",Signature=");
	for (size_t i = 0; i < sizeof(signature.bytes); i++)
		spw_text_add(text, "%02x", signature.bytes[i]);
}
