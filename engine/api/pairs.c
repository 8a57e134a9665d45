/* engine/api/pairs.c - cross, zip and the hash join, which read their right dataset as a side. */
#include "engine/api/build.h"
#include "engine/task/call.h"
#include "engine/task/iterator.h"
#include "formats/memory/memory.h"
#include "spill/lookup.h"

#include <inttypes.h>

struct right_side {
	spw_iterator *iterator;
	uint8_t *copy; /* of all its records, if a cross has room for them */
	size_t copy_size;
};

/* The user's sides keep their numbers, so the right dataset goes last. */
static size_t right_index(const spw_call *call)
{
	return call->step->side_count - 1;
}

static spw_dataset *apply_with_side(spw_dataset *left, spw_dataset *right,
				    const struct spw_operator *operation, spw_pair_fn *pair,
				    struct spw_closure closure)
{
	spw_job *job = spw_job_of_both(left, right);
	spw_dataset **sides =
		job != NULL ? spw_new(&job->env, (closure.side_count + 1) * sizeof(spw_dataset *))
			    : NULL;
	spw_dataset *dataset;

	if (sides == NULL)
		return NULL;
	for (size_t i = 0; i < closure.side_count; i++)
		sides[i] = closure.sides[i];
	sides[closure.side_count++] = right;
	closure.sides = sides;
	dataset = spw_apply_code(left, operation, (spw_code *)pair, &closure, SPW_CHANGES_KEYS);
	spw_delete(&job->env, sides);
	return dataset;
}

static int cross_begin(spw_call *call)
{
	struct right_side *right = call->operator_state;
	struct spw_segment totals = spw_run_totals(spw_call_side(call, right_index(call))->run);
	size_t size = totals.weight + totals.records * sizeof(struct spw_record_sizes);
	struct spw_record record;
	void *copy;
	int rc = spw_side_open(call, right_index(call), SPW_ALL_PARTITIONS, &right->iterator);

	if (rc < 0 || size > spw_allowance(call) / 4)
		return rc;
	rc = spw_allocate(call, size, &copy);
	right->copy = copy;
	while (rc == SPW_OK && (rc = spw_iterator_next(right->iterator, &record)) == SPW_OK)
		right->copy_size += spw_record_pack(right->copy + right->copy_size, record);
	spw_iterator_rewind(right->iterator);
	return rc < 0 ? rc : SPW_OK;
}

static int cross_one(spw_call *call, const struct spw_record *left)
{
	spw_pair_fn *pair = (spw_pair_fn *)call->function.code;
	struct right_side *right = call->operator_state;
	struct spw_record record;
	int rc = SPW_OK;

	if (right->copy != NULL) {
		for (size_t at = 0; at < right->copy_size && rc == SPW_OK;) {
			at += spw_record_unpack(right->copy + at, &record);
			rc = pair(call, left, &record);
		}
		return rc;
	}
	while (rc == SPW_OK && spw_iterator_next(right->iterator, &record) == SPW_OK)
		rc = pair(call, left, &record);
	spw_iterator_rewind(right->iterator);
	return rc;
}

static int cross_push(spw_call *call, struct spw_record *records, size_t count)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < count && (rc | call->failure) == SPW_OK; i++) {
		call->where = records[i].key.data;
		rc = cross_one(call, &records[i]);
	}
	return rc;
}

spw_dataset *spw_cross(spw_dataset *left, spw_dataset *right, spw_pair_fn *pair,
		       const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "cross",
						       .push = cross_push,
						       .begin = cross_begin,
						       .state_size = sizeof(struct right_side) };

	return apply_with_side(left, right, &operation, pair, spw_closure_of(closure));
}

static int zip_begin(spw_call *call)
{
	struct right_side *right = call->operator_state;
	uint32_t count = spw_side_partitions(spw_call_side(call, right_index(call)));

	if (count != call->step->partitions)
		return spw_fail(call,
				"zip: the datasets have %" PRIu32 " and %" PRIu32 " partitions",
				call->step->partitions, count);
	/* The closure's promises are about the user's function, and this is not that. */
	call->task->result.seen |= SPW_SEES_PARTITION_NUMBER;
	return spw_side_open(call, right_index(call), call->partition, &right->iterator);
}

static int zip_push(spw_call *call, struct spw_record *records, size_t count)
{
	spw_pair_fn *pair = (spw_pair_fn *)call->function.code;
	struct right_side *right = call->operator_state;
	int rc = SPW_OK;

	for (size_t i = 0; i < count && (rc | call->failure) == SPW_OK; i++) {
		struct spw_record record;

		call->where = records[i].key.data;
		if (spw_iterator_next(right->iterator, &record) != SPW_OK)
			return spw_fail(call,
					"zip: the right dataset has fewer records in a partition");
		rc = pair(call, &records[i], &record);
	}
	return rc;
}

static int zip_end(spw_call *call)
{
	struct right_side *right = call->operator_state;
	struct spw_record record;

	if (call->stopped || call->satisfied ||
	    spw_iterator_next(right->iterator, &record) != SPW_OK)
		return SPW_OK;
	return spw_fail(call, "zip: the left dataset has fewer records in a partition");
}

spw_dataset *spw_zip(spw_dataset *left, spw_dataset *right, spw_pair_fn *pair,
		     const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "zip",
						       .push = zip_push,
						       .begin = zip_begin,
						       .end = zip_end,
						       .state_size = sizeof(struct right_side) };
	struct spw_closure whole = spw_closure_of(closure);

	whole.whole_partitions = true;
	return apply_with_side(left, right, &operation, pair, whole);
}

/* Matches are found this many at a time. */
#define PROBES 64

static int pair_matches(spw_call *call, const struct spw_record *left, struct spw_slice lookup,
			spw_match match)
{
	spw_pair_fn *pair = (spw_pair_fn *)call->function.code;
	int rc = SPW_OK;

	while (match != 0 && (rc | call->failure) == SPW_OK) {
		struct spw_record right;

		match = spw_lookup_read(lookup, match, &right);
		rc = pair(call, left, &right);
	}
	return rc;
}

static int probe(spw_call *call, struct spw_record *records, size_t count, bool keeps_unmatched)
{
	spw_pair_fn *pair = (spw_pair_fn *)call->function.code;
	struct spw_slice lookup = spw_call_side(call, right_index(call))->bytes;
	spw_match matches[PROBES];
	int rc = SPW_OK;

	for (size_t i = 0; i < count && (rc | call->failure) == SPW_OK; i++) {
		if (i % PROBES == 0)
			spw_lookup_find(lookup, records + i, spw_min(count - i, PROBES), matches);
		call->where = records[i].key.data;
		if (matches[i % PROBES] != 0)
			rc = pair_matches(call, &records[i], lookup, matches[i % PROBES]);
		else if (keeps_unmatched)
			rc = pair(call, &records[i], NULL);
	}
	return rc;
}

static int inner_push(spw_call *call, struct spw_record *records, size_t count)
{
	return probe(call, records, count, false);
}

static int left_push(spw_call *call, struct spw_record *records, size_t count)
{
	return probe(call, records, count, true);
}

spw_dataset *spw_hash_join(spw_dataset *left, spw_dataset *right, enum spw_join_kind kind,
			   spw_pair_fn *pair, const struct spw_closure *closure)
{
	static const struct spw_operator operations[] = {
		[SPW_INNER_JOIN] = { .name = "hash_join", .push = inner_push },
		[SPW_LEFT_JOIN] = { .name = "left_hash_join", .push = left_push },
	};

	if (kind != SPW_INNER_JOIN && kind != SPW_LEFT_JOIN)
		return spw_refuse(spw_job_of(left), "a hash join is inner or left");
	return apply_with_side(left, spw_broadcast_hashed(right), &operations[kind], pair,
			       spw_closure_of(closure));
}
