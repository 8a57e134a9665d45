/*
 * tests/bench/pagerank_loop.c - classic PageRank as one would write it for a graph that
 * fits in memory and whose nodes are small numbers: the benchmark's peer.
 *
 *     pagerank_loop ITERATIONS EDGES OUTPUT
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define DAMPING 0.85
#define HUGE_PAGE ((size_t)2 << 20)

struct edge {
	uint32_t source, target;
};

struct graph {
	struct edge *edges;
	size_t count, capacity;
	size_t span; /* above every node's number */
};

static void *checked(void *pointer, const char *what)
{
	if (!pointer) {
		perror(what);
		exit(EXIT_FAILURE);
	}
	return pointer;
}

static void add_edge(struct graph *graph, struct edge edge)
{
	if (graph->count == graph->capacity) {
		graph->capacity = 2 * graph->capacity + 1024;
		graph->edges =
			checked(realloc(graph->edges, graph->capacity * sizeof(edge)), "edges");
	}
	graph->edges[graph->count++] = edge;
	if (edge.source >= graph->span)
		graph->span = (size_t)edge.source + 1;
	if (edge.target >= graph->span)
		graph->span = (size_t)edge.target + 1;
}

/* Trusts each line to be a number, one separator and a number. */
static void read_graph(const char *path, struct graph *graph)
{
	static char text[1 << 18];
	FILE *file = checked(fopen(path, "r"), path);
	uint32_t source = 0;
	uint32_t number = 0;
	size_t size;

	while ((size = fread(text, 1, sizeof(text), file)) > 0) {
		for (size_t i = 0; i < size; i++) {
			if (text[i] >= '0') {
				number = number * 10 + (uint32_t)(text[i] - '0');
				continue;
			}
			if (text[i] == '\n')
				add_edge(graph, (struct edge){ source, number });
			source = number;
			number = 0;
		}
	}
	if (ferror(file) || fclose(file) != 0)
		checked(NULL, path);
}

/* In huge pages, as spillway's arrays are: without them the loop waits on the page tables. */
static void *per_node(const struct graph *graph, size_t item_size)
{
	size_t size = (graph->span * item_size / HUGE_PAGE + 1) * HUGE_PAGE;
	void *array = checked(aligned_alloc(HUGE_PAGE, size), "nodes");

	(void)madvise(array, size, MADV_HUGEPAGE);
	return memset(array, 0, size);
}

static void rank(const struct graph *graph, long iterations, FILE *output)
{
	const struct edge *edges = graph->edges;
	uint32_t *degrees = per_node(graph, sizeof(*degrees));
	uint8_t *is_target = per_node(graph, sizeof(*is_target));
	double *ranks = per_node(graph, sizeof(*ranks));
	double *shares = per_node(graph, sizeof(*shares));

	for (size_t i = 0; i < graph->count; i++) {
		degrees[edges[i].source]++;
		is_target[edges[i].target] = 1;
	}
	for (size_t node = 0; node < graph->span; node++)
		ranks[node] = 1;
	for (long iteration = 0; iteration < iterations; iteration++) {
		for (size_t node = 0; node < graph->span; node++) {
			shares[node] = DAMPING * ranks[node] / (degrees[node] + !degrees[node]);
			ranks[node] = 1 - DAMPING;
		}
		for (size_t i = 0; i < graph->count; i++)
			ranks[edges[i].target] += shares[edges[i].source];
	}
	for (size_t node = 0; node < graph->span; node++) {
		if (degrees[node] > 0 || is_target[node])
			fprintf(output, "%zu\t%.10g\n", node, ranks[node]);
	}
	free(degrees);
	free(is_target);
	free(ranks);
	free(shares);
}

int main(int argc, char **argv)
{
	struct graph graph = { 0 };
	FILE *output;

	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("one thread, all in memory, compiled by " __VERSION__) < 0;
	if (argc != 4) {
		fputs("usage: pagerank_loop ITERATIONS EDGES OUTPUT\n", stderr);
		return 2;
	}
	read_graph(argv[2], &graph);
	output = checked(fopen(argv[3], "w"), argv[3]);
	rank(&graph, strtol(argv[1], NULL, 10), output);
	if (ferror(output) || fclose(output) != 0)
		checked(NULL, argv[3]);
	free(graph.edges);
	return EXIT_SUCCESS;
}
