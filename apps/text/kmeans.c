/* apps/text/kmeans.c - groups documents by topic. */
#include "apps/text/seeding.h"

static struct {
	int64_t clusters;
	int64_t seed;
	int64_t iterations;
} given = { .iterations = 50 };

static const struct command_option options[] = {
	{ "clusters", 'k', "N", "how many clusters to make", parse_positive, &given.clusters },
	{ "seed", 0, "S", "chooses where the search starts (0)", parse_count, &given.seed },
	{ "iterations", 0, "N", "stop after N even if documents still move (50)", parse_count,
	  &given.iterations },
	DOCUMENT_OPTIONS,
	{ 0 },
};

static int emit_hash(spw_call *call, struct spw_slice cluster, struct spw_slice vector)
{
	uint64_t hash = spw_hash(vector.data, vector.size, spw_hash(cluster.data, cluster.size, 0));

	return spw_emit_int(call, cluster, (int64_t)hash);
}

/*
 * Hashes the centroids, to tell when they stop moving. A resumed job replays the recorded hash, and
 * so needs no centroids of earlier iterations.
 */
static int fingerprint(spw_dataset *centroids, int64_t *hash)
{
	struct spw_slice total = { 0 };
	int result =
		spw_reduce(spw_flat_map(centroids, emit_hash, NULL), spw_sum_int, NULL, &total);

	*hash = spw_value_int(total);
	return result;
}

static int format_row(spw_call *call, struct spw_record *record)
{
	struct scratch *cell = spw_state(call);
	int result;

	cell->size = 0;
	result = append_name_cell(call, cell, &record->key);
	/* Saving puts a tab of its own before the value. */
	record->key = spw_bytes(cell->data, result < 0 ? 0 : cell->size - 1);
	return result;
}

static int plan_kmeans(struct invocation *invocation)
{
	struct vector_options whole = { .most_frequent = UINT64_MAX, .shortens = true };
	struct spw_closure formatting = { .state_size = sizeof(struct scratch) };
	struct corpus corpus;
	spw_dataset *vectors;
	spw_dataset *centroids;
	spw_dataset *labels;
	int64_t hash = 0;
	int result = corpus_read(invocation, &corpus);

	if (result < 0)
		return result;
	vectors = divide_vectors(document_vectors(&corpus, whole), corpus.postings);
	centroids = first_centroids(spw_retain(vectors), &corpus, (uint64_t)given.clusters,
				    (uint64_t)given.seed);
	for (int64_t iteration = 0; iteration < given.iterations; iteration++) {
		spw_dataset *sums = cluster_sums(spw_retain(vectors), centroids);
		int64_t earlier = hash;

		if (iteration > 0)
			spw_release(centroids);
		centroids = spw_cache(centroids_of(sums));
		result = fingerprint(spw_retain(centroids), &hash);
		if (result < 0)
			return result;
		if (hash == earlier)
			break;
	}
	labels = spw_map(cluster_labels(vectors, centroids), format_row, &formatting);
	return save_output(invocation, labels, SPW_VALUE_INT);
}

static const char *check_kmeans(const struct invocation *invocation)
{
	return given.clusters == 0 ? "-k N is required" : check_documents(invocation);
}

const struct command kmeans_command = {
	.name = "kmeans",
	.operands = "-k N [INPUT...]",
	.summary = "Cluster documents by the cosine of their TF-IDF vectors",
	.details =
		"Writes 'document cluster', with clusters numbered from 0. It iterates until no\n"
		"document moves. The input and the seed alone decide the result. By default a\n"
		"document is a file.",
	.options = options,
	.reads_tables = true,
	.check = check_kmeans,
	.plan = plan_kmeans,
};
