#include "engine/checkpoint/fingerprint.h"

#include "spill/hash.h"

#define BASE UINT64_C(0x9e3779b97f4a7c15)

struct fingerprinter {
	struct spw_sink sink;
	struct spw_fingerprint *fingerprint;
	uint32_t partition;
};

static int fingerprinter_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	const struct fingerprinter *fingerprinter = (struct fingerprinter *)sink;
	uint64_t hash = fingerprinter->fingerprint->hash;

	for (size_t i = 0; i < count; i++) {
		struct spw_record record = records[i];
		uint64_t key = spw_hash(record.key.data, record.key.size, fingerprinter->partition);

		hash = (hash * BASE + key) * BASE +
		       spw_hash(record.value.data, record.value.size, 0);
	}
	fingerprinter->fingerprint->hash = hash;
	fingerprinter->fingerprint->records += count;
	return spw_sink_push(sink->next, records, count);
}

struct spw_sink *spw_fingerprinter_new(struct spw_sink *next, struct spw_fingerprint *fingerprint,
				       uint32_t partition)
{
	static const struct spw_sink_ops ops = { .push = fingerprinter_push };
	struct fingerprinter *fingerprinter = spw_sink_new(next, &ops, sizeof(*fingerprinter));

	if (fingerprinter == NULL)
		return NULL;
	fingerprinter->fingerprint = fingerprint;
	fingerprinter->partition = partition;
	return &fingerprinter->sink;
}

void spw_fingerprint_append(struct spw_fingerprint *fingerprint, struct spw_fingerprint later)
{
	/* Each record is two terms. */
	uint64_t power = BASE * BASE;

	for (uint64_t left = later.records; left > 0; left /= 2) {
		if (left % 2 == 1)
			fingerprint->hash *= power;
		power *= power;
	}
	fingerprint->hash += later.hash;
	fingerprint->records += later.records;
}
