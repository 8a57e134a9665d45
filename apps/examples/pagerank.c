/*
 * PageRank as the textbooks write it for Spark: join the links with the ranks, send each
 * target its share, sum the shares and damp the sum. Each line is a source, a blank and a
 * target. `spillway pagerank --iterations 10` gives the same ranks, much faster.
 *
 *     cc pagerank.c -o pagerank $(pkg-config --cflags --libs spillway)
 */
#include <spillway.h>
#include <stdio.h>

#define DAMPING 0.85

enum { ITERATIONS = 10, TEXT_SIZE = 32 };

static double number_in(struct spw_slice value)
{
	double number;

	memcpy(&number, value.data, sizeof(number));
	return number;
}

static int emit_number(spw_call *call, struct spw_slice key, double number)
{
	return spw_emit(call, key, spw_bytes(&number, sizeof(number)));
}

static int parse_link(spw_call *call, struct spw_slice line, struct spw_slice unused)
{
	const char *text = line.data;
	size_t size = 0;

	while (size < line.size && text[size] != ' ' && text[size] != '\t')
		size++;
	if (size == 0 || size + 1 >= line.size)
		return spw_reject(call, text, "expected a source, a blank and a target");
	return spw_emit(call, spw_bytes(text, size),
			spw_bytes(text + size + 1, line.size - size - 1));
}

/* Gives every page a share of nothing, so that it stays even if no link leads to it. */
static int name_pages(spw_call *call, struct spw_slice source, struct spw_slice target)
{
	int result = emit_number(call, source, 0);

	return result == SPW_OK ? emit_number(call, target, 0) : result;
}

/* Emits the record with a number in front of its value. */
static int prepend(spw_call *call, const struct spw_record *left, double number)
{
	size_t value_size = sizeof(number) + left->value.size;
	void *room;
	int result = spw_emit_reserve(call, left->key.size + value_size, &room);

	if (result < 0)
		return result;
	char *value = (char *)room + left->key.size;

	memcpy(room, left->key.data, left->key.size);
	memcpy(value, &number, sizeof(number));
	memcpy(value + sizeof(number), left->value.data, left->value.size);
	spw_emit_commit(call, left->key.size, value_size);
	return SPW_OK;
}

static int with_degree(spw_call *call, const struct spw_record *link,
		       const struct spw_record *degree)
{
	return prepend(call, link, (double)spw_value_int(degree->value));
}

static int with_rank(spw_call *call, const struct spw_record *link, const struct spw_record *rank)
{
	return prepend(call, link, number_in(rank->value));
}

/* The value is the source's rank, its number of links, and a target. */
static int send_share(spw_call *call, struct spw_slice source, struct spw_slice value)
{
	double numbers[2];

	memcpy(numbers, value.data, sizeof(numbers));
	value = spw_bytes((const char *)value.data + sizeof(numbers), value.size - sizeof(numbers));
	return emit_number(call, value, numbers[0] / numbers[1]);
}

static int add(spw_call *call, struct spw_slice page, struct spw_accumulator *total,
	       struct spw_slice share)
{
	*(double *)total->data += number_in(share);
	return SPW_OK;
}

static int start_at_one(spw_call *call, struct spw_record *page)
{
	static const double one = 1;

	page->value = spw_bytes(&one, sizeof(one));
	return SPW_OK;
}

static int damp(spw_call *call, struct spw_record *page)
{
	double *rank = spw_state(call);

	*rank = 1 - DAMPING + DAMPING * number_in(page->value);
	page->value = spw_bytes(rank, sizeof(*rank));
	return SPW_OK;
}

static int format_rank(spw_call *call, struct spw_record *page)
{
	char *text = spw_state(call);

	snprintf(text, TEXT_SIZE, "%.10g", number_in(page->value));
	page->value = spw_string(text);
	return SPW_OK;
}

static spw_dataset *plan_ranks(spw_dataset *lines)
{
	struct spw_closure same_keys = { .keeps_keys = true };
	struct spw_closure with_room = { .state_size = TEXT_SIZE };

	/* Sorted once, the links join with each iteration's ranks without another shuffle. */
	spw_dataset *links = spw_sort_by_key(spw_flat_map(lines, parse_link, NULL), NULL);
	spw_dataset *degrees = spw_count_by_key(spw_retain(links), NULL);
	spw_dataset *pages = spw_flat_map(spw_retain(links), name_pages, NULL);

	pages = spw_cache(spw_reduce_by_key(pages, spw_keep_first, NULL));
	links = spw_cache(spw_join(links, degrees, SPW_INNER_JOIN, with_degree, &same_keys, NULL));

	spw_dataset *ranks = spw_map_values(spw_retain(pages), start_at_one, NULL);

	for (int i = 0; i < ITERATIONS; i++) {
		spw_dataset *joined =
			spw_join(spw_retain(links), ranks, SPW_INNER_JOIN, with_rank, NULL, NULL);
		spw_dataset *shares = spw_flat_map(joined, send_share, NULL);
		spw_dataset *sums =
			spw_reduce_by_key(spw_union(spw_retain(pages), shares), add, NULL);

		ranks = spw_map_values(sums, damp, &with_room);
	}
	return spw_map_values(ranks, format_rank, &with_room);
}

int main(int argc, const char **argv)
{
	spw_job *job = argc == 3 ? spw_job_new() : NULL;

	if (!job) {
		fputs(argc == 3 ? "out of memory\n" : "usage: pagerank INPUT OUTPUT\n", stderr);
		return 2;
	}
	spw_dataset *ranks = plan_ranks(spw_read_text(job, &argv[1], 1, NULL));
	bool failed = spw_save_text(ranks, argv[2], NULL) < 0 || spw_job_finish(job) < 0;

	if (failed)
		fprintf(stderr, "pagerank: %s\n", spw_job_error(job));
	spw_job_free(job);
	return failed;
}
