/*
 * engine/api/top.c - the first records by key, without sorting the others.
 *
 * Each task keeps the leading bytes of its best keys in a heap, and drops a record
 * that all of those beat. Ties pass, so the sort that follows has the last word.
 */
#include "engine/api/build.h"
#include "engine/task/call.h"
#include "engine/task/rekey.h"
#include "spill/heap.h"

typedef __uint128_t rank;

struct ranking {
	uint64_t count;
	uint64_t order; /* an enum spw_order */
};

struct best {
	rank *heap; /* the worst on top; NULL if the count is too large to be worth it */
	size_t size;
};

SPW_INLINE rank rank_of(struct spw_slice key, enum spw_order order)
{
	const uint8_t *bytes = key.data;
	rank leading = (rank)__builtin_bswap64(spw_load64(bytes)) << 64 |
		       __builtin_bswap64(spw_load64(bytes + 8));

	if (key.size < sizeof(rank))
		leading &= ~(~(rank)0 >> (8 * key.size));
	return order == SPW_DESCENDING ? ~leading : leading;
}

static bool is_worse(const void *a, const void *b)
{
	return *(const rank *)a > *(const rank *)b;
}

static void replace_worst(struct best *best, rank better)
{
	best->heap[0] = better;
	spw_heap_sift_down(best->heap, best->size, sizeof(rank), 0, is_worse);
}

static int candidates_begin(spw_call *call)
{
	const struct ranking *ranking = call->function.parameters.data;
	struct best *best = call->operator_state;
	void *heap;
	int rc;

	best->size = spw_max(ranking->count, 1);
	if (best->size > spw_allowance(call) / 2 / sizeof(rank))
		return SPW_OK;
	rc = spw_allocate(call, best->size * sizeof(rank), &heap);
	if (rc == SPW_OK)
		best->heap = memset(heap, 0xff, best->size * sizeof(rank));
	return rc;
}

static int candidates_push(spw_call *call, struct spw_record *records, size_t count)
{
	const struct ranking *ranking = call->function.parameters.data;
	struct best *best = call->operator_state;
	enum spw_order order = (enum spw_order)ranking->order;
	size_t kept = 0;

	if (best->heap == NULL)
		return spw_call_forward(call, records, count);
	for (size_t i = 0; i < count; i++) {
		rank own = rank_of(records[i].key, order);

		if (SPW_LIKELY(own > best->heap[0]))
			continue;
		replace_worst(best, own);
		records[kept++] = records[i];
	}
	return spw_call_forward(call, records, kept);
}

spw_dataset *spw_top(spw_dataset *input, uint64_t count, enum spw_order order)
{
	static const struct spw_operator candidates = { .name = "candidates",
							.push = candidates_push,
							.begin = candidates_begin,
							.state_size = sizeof(struct best) };
	struct ranking ranking = { count, order };
	struct spw_function function = { .operation = &candidates,
					 .parameters = { &ranking, sizeof(ranking) } };
	spw_dataset *top;

	if ((unsigned)order > SPW_DESCENDING)
		return spw_refuse(spw_job_of(input), "no such order");
	if (order == SPW_ASCENDING && input != NULL && input->order.count == 1)
		return spw_take(input, count);
	top = spw_apply(input, function, NULL, SPW_CHANGES_KEYS);
	if (order == SPW_ASCENDING)
		return spw_take(spw_sort_by_key(top, NULL), count);
	top = spw_apply_builtin(top, &spw_reverse_keys, SPW_CHANGES_KEYS);
	return spw_apply_builtin(spw_take(spw_sort_by_key(top, NULL), count), &spw_restore_keys,
				 SPW_CHANGES_KEYS);
}
