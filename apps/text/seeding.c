/*
 * apps/text/seeding.c - clusters a sample too finely, then merges the clusters.
 *
 * Texts are nearly all equally far apart. So even k-means++ often puts two starting centroids in
 * one topic and none in another, and iterating does not mend that. With eight times as many
 * *starts* as clusters, no topic is missed. After a few rounds their centroids, unlike single
 * texts, show clearly which belong together, and the closest are merged until k remain.
 */
#include "apps/text/seeding.h"

#include <assert.h>

enum {
	STARTS_PER_CLUSTER = 8,
	MOST_MERGED = 512, /* the most starts to merge: a table holds the product of each pair */
	DOCUMENTS_PER_START = 256,
	SAMPLE_ROUNDS = 4,
};

struct seeding {
	uint64_t seed;
	uint64_t clusters;
	uint64_t starts;
	uint64_t sample_stride; /* one document in so many is taken */
};

/* The starts */

static int is_sampled(spw_call *call, struct spw_slice name, struct spw_slice vector)
{
	const struct seeding *seeding = spw_config(call);

	return component_count(vector) > 0 &&
	       spw_hash(name.data, name.size, seeding->seed) % seeding->sample_stride == 0;
}

/* Equal vectors get the same key, so that only one of them can be a start. */
static int key_at_random(spw_call *call, struct spw_slice name, struct spw_slice vector)
{
	const struct seeding *seeding = spw_config(call);
	uint64_t hash = spw_hash(vector.data, vector.size, seeding->seed);

	return spw_emit(call, spw_bytes(&hash, sizeof(hash)), vector);
}

static int number_start(spw_call *call, struct spw_slice hash, struct spw_slice vector)
{
	unsigned char key[SPW_KEY_NUMBER_BOUND];
	int64_t *numbered = spw_state(call);

	return spw_emit(call, spw_bytes(key, spw_key_put_int(key, (*numbered)++, SPW_ASCENDING)),
			vector);
}

static spw_dataset *draw_starts(spw_dataset *sample, const struct spw_closure *closure)
{
	const struct seeding *seeding = closure->config;
	struct spw_closure numbering = { .state_size = sizeof(int64_t) };
	spw_dataset *drawn = spw_flat_map(sample, key_at_random, closure);

	drawn = spw_take(spw_reduce_by_key(drawn, spw_keep_first, NULL), seeding->starts);
	return spw_map_partitions(drawn, number_start, &numbering);
}

/* Merging */

struct merger {
	/* Dot products of the clusters' sums: see product(). A merged cluster's own is 0. */
	double products[MOST_MERGED][MOST_MERGED];
	int64_t merged_into[MOST_MERGED];
	struct sum holders[MOST_MERGED]; /* the clusters that have the current term */
};

static int key_by_term(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct sum sum = sum_read(key, value);

	return spw_emit(call, spw_bytes(&sum.term, sizeof(sum.term)), spw_bytes(&sum, sizeof(sum)));
}

/* A term's sums come in the order of their clusters. */
static int add_products(spw_call *call, struct spw_slice term, spw_values *sums)
{
	struct merger *merger = spw_state(call);
	struct sum *holders = merger->holders;
	struct spw_slice value;

	for (size_t last = 0; spw_values_next(sums, &value); last++) {
		assert(last < MOST_MERGED);
		memcpy(&holders[last], value.data, sizeof(*holders));
		for (size_t i = 0; i <= last; i++)
			merger->products[holders[last].cluster][holders[i].cluster] +=
				(double)holders[last].weight * (double)holders[i].weight;
	}
	return SPW_OK;
}

static double *product(struct merger *merger, size_t a, size_t b)
{
	return a > b ? &merger->products[a][b] : &merger->products[b][a];
}

/*
 * k-means maximises the total of the cosines between documents and their centroids. For one cluster
 * that total is the length of its sum. So this is how much merging two clusters would lose.
 */
static double merging_loss(struct merger *merger, size_t a, size_t b)
{
	double first = *product(merger, a, a);
	double second = *product(merger, b, b);

	return sqrt(first) + sqrt(second) - sqrt(first + second + 2 * *product(merger, a, b));
}

static void merge_cheapest_pair(struct merger *merger, size_t starts)
{
	double least = INFINITY;
	size_t kept = 0;
	size_t gone = 0;

	for (size_t a = 0; a < starts; a++) {
		if (*product(merger, a, a) <= 0)
			continue;
		for (size_t b = 0; b < a; b++) {
			if (*product(merger, b, b) > 0 && merging_loss(merger, a, b) < least) {
				least = merging_loss(merger, a, b);
				gone = a;
				kept = b;
			}
		}
	}
	assert(kept < gone);
	*product(merger, kept, kept) +=
		*product(merger, gone, gone) + 2 * *product(merger, kept, gone);
	*product(merger, gone, gone) = 0;
	for (size_t other = 0; other < starts; other++) {
		if (other != kept && other != gone)
			*product(merger, kept, other) += *product(merger, gone, other);
	}
	merger->merged_into[gone] = (int64_t)kept;
}

/* Emits one record: the final number of each cluster. */
static int merge_clusters(spw_call *call)
{
	const struct seeding *seeding = spw_config(call);
	struct merger *merger = spw_state(call);
	int64_t *numbers = merger->merged_into;
	uint64_t left = 0;
	int64_t numbered = 0;

	for (size_t i = 0; i < seeding->starts; i++)
		left += *product(merger, i, i) > 0;
	for (; left > seeding->clusters; left--)
		merge_cheapest_pair(merger, seeding->starts);
	/* A cluster is always merged into a lower one, which this loop has numbered already. */
	for (size_t i = 0; i < seeding->starts; i++)
		numbers[i] = *product(merger, i, i) > 0 ? numbered++ : numbers[numbers[i]];
	return spw_emit(call, spw_string(""), spw_bytes(numbers, sizeof(merger->merged_into)));
}

static int renumber(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct sum sum = sum_read(key, value);
	struct spw_slice numbers;
	int result = spw_side_bytes(call, 0, &numbers);

	if (result < 0)
		return result;
	sum.cluster = ((const int64_t *)numbers.data)[sum.cluster];
	return sum_emit(call, sum);
}

/* One task adds up the products, in one order, so they may be floating point. */
static spw_dataset *merge_sums(spw_dataset *sums, struct spw_closure merging)
{
	spw_dataset *numbers = spw_flat_map(spw_retain(sums), key_by_term, NULL);
	struct spw_closure renumbering = { .sides = &numbers, .side_count = 1 };

	merging.state_size = sizeof(struct merger);
	merging.end = merge_clusters;
	merging.whole_partitions = true;
	numbers = spw_broadcast(spw_group_by_key(numbers, add_products, &merging, NULL));
	return spw_reduce_by_key(spw_flat_map(sums, renumber, &renumbering), spw_sum_int, NULL);
}

spw_dataset *first_centroids(spw_dataset *vectors, const struct corpus *corpus, uint64_t clusters,
			     uint64_t seed)
{
	struct seeding seeding = { .seed = seed, .clusters = clusters, .starts = clusters };
	struct spw_closure closure = { .config = &seeding, .config_size = sizeof(seeding) };
	spw_dataset *sample;
	spw_dataset *centroids;

	if (clusters < MOST_MERGED / STARTS_PER_CLUSTER)
		seeding.starts = (clusters + 1) * STARTS_PER_CLUSTER;
	else if (clusters < MOST_MERGED)
		seeding.starts = MOST_MERGED;
	seeding.sample_stride = corpus->documents / DOCUMENTS_PER_START / seeding.starts + 1;
	sample = spw_filter(vectors, is_sampled, &closure);
	sample = divide_vectors(sample, corpus->postings / seeding.sample_stride);
	centroids = draw_starts(spw_retain(sample), &closure);
	for (int round = 1; round <= SAMPLE_ROUNDS && seeding.starts > clusters; round++) {
		spw_dataset *sums = cluster_sums(spw_retain(sample), centroids);

		centroids = centroids_of(round < SAMPLE_ROUNDS ? sums : merge_sums(sums, closure));
	}
	spw_release(sample);
	return centroids;
}
