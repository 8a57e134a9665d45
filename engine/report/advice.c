#include "engine/report/advice.h"

#include <inttypes.h>
#include <spillway/key.h>
#include <stdio.h>

/* A smaller key is over too soon to matter. */
#define LEAST_SKEW (4 * SPW_MIB)
/* A key is heavy if it has more than one worker's part of a stage, or more than a quarter. */
#define HEAVY_FRACTION 4

struct key_text {
	char text[4 * SPW_KEY_KEPT + 16];
	size_t size;
};

void spw_advise_of_key(struct spw_advisor *advisor, uint32_t stage, const struct spw_heavy_key *key,
		       unsigned workers)
{
	bool is_heavy = key->weight >= LEAST_SKEW &&
			key->weight > key->leg_weight / spw_max(workers, HEAVY_FRACTION);

	if (is_heavy && advisor->skew_count < SPW_FINDINGS_KEPT)
		advisor->skews[advisor->skew_count++] = (struct spw_skew){ stage, *key };
}

void spw_advise_of_merge(struct spw_advisor *advisor, uint32_t stage, uint64_t runs,
			 uint64_t weight)
{
	size_t at = 0;

	while (at < advisor->merge_count && advisor->merges[at].stage != stage)
		at++;
	if (at == SPW_FINDINGS_KEPT)
		return;
	advisor->merge_count = spw_max(advisor->merge_count, at + 1);
	advisor->merges[at].stage = stage;
	advisor->merges[at].runs += runs;
	advisor->merges[at].weight += weight;
}

/* Bytes that are not UTF-8 are escaped later, with all other text. */
static void put_bytes(struct key_text *out, struct spw_slice bytes)
{
	const uint8_t *byte = bytes.data;

	for (size_t i = 0; i < bytes.size && out->size + sizeof("\\x00") <= sizeof(out->text); i++)
		out->size += (size_t)snprintf(out->text + out->size, sizeof("\\x00"),
					      byte[i] < ' ' ? "\\x%02x" : "%c", byte[i]);
}

/* Takes a field of spillway/key.h off the key, if it starts with one. */
static bool put_field(struct key_text *out, struct spw_slice *key)
{
	char field[SPW_KEY_KEPT];
	int64_t integer;
	double real;
	size_t size;

	if (spw_key_get_int(key, &integer))
		size = (size_t)snprintf(field, sizeof(field), "%" PRId64, integer);
	else if (spw_key_get_float(key, &real))
		size = (size_t)snprintf(field, sizeof(field), "%g", real);
	else if (spw_key_get_null(key))
		size = (size_t)snprintf(field, sizeof(field), "null");
	else if (!spw_key_get_string(key, field, &size))
		return false;
	put_bytes(out, spw_bytes(field, size));
	put_bytes(out, spw_string(key->size > 0 ? ", " : ""));
	return true;
}

static bool has_control_bytes(struct spw_slice key)
{
	for (size_t i = 0; i < key.size; i++) {
		if (((const uint8_t *)key.data)[i] < ' ')
			return true;
	}
	return false;
}

/*
 * Nothing says how a key is encoded, and most text also reads as a tuple of small numbers.
 * So only a key that cannot be text is shown as a tuple; one that is a number too, as both.
 */
static struct key_text describe_key(const struct spw_heavy_key *heavy)
{
	struct spw_slice key = spw_bytes(heavy->bytes, spw_min(heavy->size, SPW_KEY_KEPT));
	struct spw_slice rest = key;
	struct key_text out = { .size = 0 };
	bool may_be_text = !has_control_bytes(key);
	int64_t number;

	put_bytes(&out, spw_string("\""));
	while (!may_be_text && rest.size > 0 && put_field(&out, &rest))
		continue;
	if (rest.size > 0) {
		out.size = strlen("\"");
		put_bytes(&out, key);
	}
	put_bytes(&out, spw_string(heavy->size > SPW_KEY_KEPT ? "...\"" : "\""));
	if (may_be_text && spw_key_get_int(&key, &number) && key.size == 0)
		(void)snprintf(out.text + out.size, sizeof(out.text) - out.size,
			       " (as a number, %" PRId64 ")", number);
	return out;
}

static uint64_t mebibytes(uint64_t bytes)
{
	return (bytes + SPW_MIB - 1) / SPW_MIB;
}

void spw_skew_describe(const struct spw_skew *skew, char *text)
{
	(void)snprintf(text, SPW_ADVICE_SIZE,
		       "The key %s has about %.0f%% of the input of stage %" PRIu32 " (%" PRIu64
		       " MiB), and one task must read it all. If it stands for a missing value, "
		       "filter it out first. Otherwise combine its values before the shuffle, "
		       "or spread it over several keys with a suffix.",
		       describe_key(&skew->key).text,
		       100 * (double)skew->key.weight / (double)skew->key.leg_weight, skew->stage,
		       mebibytes(skew->key.weight));
}

void spw_extra_merge_describe(const struct spw_extra_merge *merge, size_t memory, char *text)
{
	(void)snprintf(text, SPW_ADVICE_SIZE,
		       "Stage %" PRIu32 " had more runs than a worker can read at once, so %" PRIu64
		       " of them (%" PRIu64
		       " MiB) were merged in an extra pass. Try --memory %" PRIu64
		       "M or fewer --workers, and raise the limit on open files (ulimit -n) if it "
		       "is low.",
		       merge->stage, merge->runs, mebibytes(merge->weight), 2 * mebibytes(memory));
}
