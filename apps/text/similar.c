/* apps/text/similar.c - each document's nearest neighbours. */
#include "apps/common/digits.h"
#include "apps/text/term_lists.h"

#include <stdlib.h>

/* Each task reads all the vectors, so tasks are few, unless one would take too long. */
enum {
	USUAL_TASKS = 8,
	MOST_TASKS = 1 << 20,
	LEAST_DOCUMENTS_PER_TASK = 256,
	MOST_DOCUMENTS_PER_TASK = 16384,
	MOST_POSTINGS_PER_TASK = 1 << 20,
};

static struct {
	int64_t top;
	int64_t most_documents;
	double greatest_share;
} given = { .top = 10, .most_documents = INT64_MAX, .greatest_share = 1 };

static const char *parse_max_df(spw_job *job, void *target, const char *value)
{
	char *end;
	double share = strtod(value, &end);

	if (!strpbrk(value, ".%"))
		return parse_positive(job, &given.most_documents, value);
	if (*end == '%') {
		share /= 100;
		end++;
	}
	if (*end || !(share > 0 && share <= 1))
		return "expected a number of documents, or a share of them such as 0.1 or 10%";
	given.greatest_share = share;
	return NULL;
}

static const struct command_option options[] = {
	{ "top", 0, "N", "neighbours for each document (10)", parse_positive, &given.top },
	{ "max-df", 0, "LIMIT", "ignore terms in more documents: 500, 0.1, 10%", parse_max_df,
	  NULL },
	DOCUMENT_OPTIONS,
	{ 0 },
};

/* Puts the cosine, descending, between the two names. */
static int key_by_rank(spw_call *call, struct spw_slice names, struct spw_slice score)
{
	int64_t cosine = (int64_t)rounded_cosine((uint64_t)spw_value_int(score));
	struct spw_slice other = names;
	char *to;
	void *room;
	int result;

	if (cosine == 0 || !spw_key_skip(&other))
		return SPW_OK;
	result = spw_emit_reserve(call, names.size + SPW_KEY_NUMBER_BOUND, &room);
	if (result < 0)
		return result;
	to = mempcpy(room, names.data, names.size - other.size);
	to += spw_key_put_int(to, cosine, SPW_DESCENDING);
	to = mempcpy(to, other.data, other.size);
	spw_emit_commit(call, (size_t)(to - (char *)room), 0);
	return SPW_OK;
}

static int emit_row(spw_call *call, struct spw_slice key)
{
	struct scratch *row = spw_state(call);
	int64_t cosine;
	int result;

	row->size = 0;
	result = append_name_cell(call, row, &key);
	if (!spw_key_get_int(&key, &cosine))
		return spw_fail(call, "a pair has lost its cosine");
	if (result == SPW_OK)
		result = append_name_cell(call, row, &key);
	if (result == SPW_OK)
		result = scratch_reserve(call, row, DIGITS_BOUND);
	if (result < 0)
		return result;
	scratch_end_at(row, put_decimal(scratch_end(row), (uint64_t)cosine, COSINE_DECIMALS));
	return spw_emit(call, scratch_bytes(row), spw_string(""));
}

static int emit_nearest(spw_call *call, struct spw_slice name, spw_values *ranked)
{
	const int64_t *top = spw_config(call);
	struct spw_slice none;
	int result = SPW_OK;

	for (int64_t i = 0; i < *top && result == SPW_OK && spw_values_next(ranked, &none); i++)
		result = emit_row(call, spw_values_key(ranked));
	return result;
}

static uint64_t most_frequent(const struct corpus *corpus)
{
	/* In floating point 0.29 * 100 is just below 29, so the product is raised a little. */
	uint64_t share = (uint64_t)(given.greatest_share * (double)corpus->documents * (1 + 1e-12));

	return share < (uint64_t)given.most_documents ? share : (uint64_t)given.most_documents;
}

static uint32_t task_count(const struct corpus *corpus)
{
	uint64_t count = corpus->documents / LEAST_DOCUMENTS_PER_TASK + 1;

	if (count > USUAL_TASKS)
		count = USUAL_TASKS;
	count += corpus->documents / MOST_DOCUMENTS_PER_TASK;
	count += corpus->postings / MOST_POSTINGS_PER_TASK;
	return count < MOST_TASKS ? (uint32_t)count : MOST_TASKS;
}

/* Either every task reads each posting, or every other document with its term is sent it. */
static spw_dataset *find_pairs(const struct corpus *corpus)
{
	struct vector_options shared_terms = { .least_frequent = 2,
					       .most_frequent = most_frequent(corpus) };
	spw_dataset *vectors = document_vectors(corpus, shared_terms);
	uint32_t tasks = task_count(corpus);

	if (shared_terms.most_frequent <= tasks &&
	    shared_terms.most_frequent <= LONGEST_TERM_LIST && corpus->documents < UINT32_MAX)
		return near_pairs_by_terms(vectors, (uint64_t)given.top, tasks);
	return near_pairs(vectors, (uint64_t)given.top, tasks);
}

static int plan_similar(struct invocation *invocation)
{
	struct spw_shuffle_options by_document = { .group_fields = 1 };
	struct spw_closure ranking = {
		.config = &given.top,
		.config_size = sizeof(given.top),
		.state_size = sizeof(struct scratch),
	};
	struct corpus corpus;
	spw_dataset *pairs;
	int result = corpus_read(invocation, &corpus);

	if (result < 0)
		return result;
	pairs = spw_flat_map(find_pairs(&corpus), key_by_rank, NULL);
	pairs = spw_group_by_key(pairs, emit_nearest, &ranking, &by_document);
	return save_output(invocation, pairs, SPW_VALUE_OMITTED);
}

const struct command similar_command = {
	.name = "similar",
	.operands = "[INPUT...]",
	.summary = "Find each document's nearest neighbours",
	.details =
		"Writes 'document other cosine' for the TF-IDF vectors nearest to each\n"
		"document's, nearest first. A term costs the square of the number of documents\n"
		"that have it, so give --max-df for a large collection. By default a document is\n"
		"a file.",
	.options = options,
	.reads_tables = true,
	.check = check_documents,
	.plan = plan_similar,
};
