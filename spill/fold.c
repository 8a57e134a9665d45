/*
 * spill/fold.c - combining a sorted stream.
 *
 * Batches are folded in place, and a key that occurs once is not copied. Only a
 * batch's last key is held back, since the next batch may continue it.
 */
#include "spill/combiner.h"

/* A value is read a word at a time, so the array of sums needs padding too. */
#define PADDED_BATCH (SPW_BATCH + SPW_PADDING / sizeof(int64_t))

struct fold {
	struct spw_sink sink;
	struct spw_combiner combiner;
	bool holding;
	struct spw_buffer key;
	struct spw_buffer total;
	struct spw_buffer totals; /* those of the batch's other keys */
	int64_t sums[PADDED_BATCH];
};

/* Where the group of records[start] ends, if its key is `key`. */
SPW_INLINE size_t group_end(const struct spw_record *records, size_t start, size_t count,
			    struct spw_slice key)
{
	while (start < count && spw_equal(records[start].key, key))
		start++;
	return start;
}

/* Folds values into fold->total. A sum takes its shortest form, wherever batches end. */
static int absorb(struct fold *fold, const struct spw_record *records, size_t count)
{
	struct spw_buffer *total = &fold->total;
	struct spw_env *env = fold->sink.env;
	int rc = SPW_OK;

	if (fold->combiner.kind == SPW_COMBINE_SUM) {
		uint64_t sum = (uint64_t)spw_load_int(spw_buffer_slice(total));

		for (size_t i = 0; i < count; i++)
			sum += (uint64_t)spw_load_int(records[i].value);
		return spw_buffer_assign(env, total, spw_int_value(&(int64_t){ (int64_t)sum }));
	}
	for (size_t i = 0; fold->combiner.kind == SPW_COMBINE_CALL && i < count && rc >= 0; i++) {
		struct spw_accumulator result = { total->data, total->size };

		rc = fold->combiner.combine(fold->combiner.call, records[i].key, &result,
					    records[i].value);
		if (result.data == total->data)
			total->size = result.size;
		else if (rc >= 0)
			rc = spw_buffer_assign(env, total, spw_bytes(result.data, result.size));
	}
	return rc < 0 ? rc : SPW_OK;
}

static int fold_group(struct fold *fold, const struct spw_record *group, size_t count)
{
	int rc = spw_buffer_assign(fold->sink.env, &fold->total, group[0].value);

	return rc < 0 ? rc : absorb(fold, group + 1, count - 1);
}

static int fold_flush(struct spw_sink *sink)
{
	struct fold *fold = (struct fold *)sink;
	struct spw_record held = { spw_buffer_slice(&fold->key), spw_buffer_slice(&fold->total) };

	if (!fold->holding)
		return SPW_OK;
	fold->holding = false;
	return spw_sink_push(sink->next, &held, 1);
}

/* It has no branch on whether a key repeats, since the processor cannot predict that. */
SPW_HOT static int sum_groups(struct fold *fold, struct spw_record *records, size_t count)
{
	struct spw_slice previous = records[0].key;
	uint64_t sum = 0;
	size_t group = 0;

	for (size_t i = 0; i < count; i++) {
		struct spw_record record = records[i];
		bool repeats = spw_equal_unpredictably(record.key, previous);

		group += !repeats;
		sum = (sum & -(uint64_t)repeats) + (uint64_t)spw_load_int(record.value);
		fold->sums[group] = (int64_t)sum;
		records[group] =
			(struct spw_record){ record.key, spw_int_value(&fold->sums[group]) };
		previous = record.key;
	}
	return spw_sink_push(fold->sink.next, records, group + 1);
}

static int fold_groups(struct fold *fold, struct spw_record *records, size_t count)
{
	struct spw_buffer *totals = &fold->totals;
	size_t kept = 0;
	int rc = SPW_OK;

	totals->size = 0;
	for (size_t start = 0, end; start < count && rc == SPW_OK; start = end) {
		struct spw_record result = records[start];

		end = group_end(records, start + 1, count, result.key);
		if (end - start == 1 || fold->combiner.kind == SPW_COMBINE_FIRST) {
			records[kept++] = result;
			continue;
		}
		rc = fold_group(fold, records + start, end - start);
		if (rc < 0)
			return rc;
		result.value = spw_buffer_slice(&fold->total);
		if (result.value.size <= totals->capacity - totals->size) {
			result.value.data = memcpy(totals->data + totals->size, result.value.data,
						   result.value.size);
			totals->size += result.value.size;
			records[kept++] = result;
		} else {
			records[kept++] = result;
			rc = spw_sink_push(fold->sink.next, records, kept);
			kept = 0;
			totals->size = 0;
		}
	}
	return rc == SPW_OK ? spw_sink_push(fold->sink.next, records, kept) : rc;
}

static int fold_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct fold *fold = (struct fold *)sink;
	size_t start =
		fold->holding ? group_end(records, 0, count, spw_buffer_slice(&fold->key)) : 0;
	size_t last = count - 1;
	int rc = start > 0 ? absorb(fold, records, start) : SPW_OK;

	if (rc < 0 || start == count)
		return rc;
	while (last > start && spw_equal(records[last - 1].key, records[last].key))
		last--;
	rc = fold_flush(sink);
	if (rc == SPW_OK && last > start && fold->combiner.kind == SPW_COMBINE_SUM)
		rc = sum_groups(fold, records + start, last - start);
	else if (rc == SPW_OK && last > start)
		rc = fold_groups(fold, records + start, last - start);
	if (rc == SPW_OK)
		rc = spw_buffer_assign(sink->env, &fold->key, records[last].key);
	if (rc == SPW_OK)
		rc = fold_group(fold, records + last, count - last);
	fold->holding = rc == SPW_OK;
	return rc;
}

static void fold_release(struct spw_sink *sink)
{
	struct fold *fold = (struct fold *)sink;

	spw_buffer_release(sink->env, &fold->key);
	spw_buffer_release(sink->env, &fold->total);
	spw_buffer_release(sink->env, &fold->totals);
}

struct spw_sink *spw_fold_new(struct spw_sink *next, struct spw_combiner combiner)
{
	static const struct spw_sink_ops ops = { fold_push, fold_flush, fold_release };
	struct fold *fold = spw_sink_new(next, &ops, sizeof(*fold));

	if (fold == NULL)
		return NULL;
	fold->combiner = combiner;
	return spw_sink_ready(&fold->sink,
			      spw_buffer_reserve(next->env, &fold->totals, 16 * SPW_KIB));
}
