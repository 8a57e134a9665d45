/*
 * apps/graph/pagerank.c - the rank of every node in a graph.
 *
 * graph.h reads the edges and numbers the nodes, tiles.h lays the edges out for fast sweeps,
 * ranks.h iterates, and labels.h puts the names back.
 */
#include "apps/graph/labels.h"
#include "apps/graph/ranks.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define DEFAULT_TOLERANCE 1e-6

static struct {
	struct rank_options rank;
	struct edge_format format;
} given = { .rank = { .damping = 0.85, .iterations = UNTIL_SETTLED } };

static const char *parse_model(spw_job *job, void *target, const char *value)
{
	static const char *const names[] = {
		[MODEL_CLASSIC] = "classic",
		[MODEL_SURFER] = "surfer",
		[MODEL_NORMALIZED] = "normalized",
	};

	for (size_t model = 0; model < sizeof(names) / sizeof(names[0]); model++) {
		if (strcmp(value, names[model]) == 0) {
			*(enum rank_model *)target = (enum rank_model)model;
			return NULL;
		}
	}
	return "expected classic, surfer or normalized";
}

static bool parse_unsigned_real(const char *value, double *number)
{
	char *end;

	*number = strtod(value, &end);
	return (isdigit((unsigned char)*value) || *value == '.') && !*end && isfinite(*number);
}

static const char *parse_damping(spw_job *job, void *target, const char *value)
{
	double *damping = target;

	return parse_unsigned_real(value, damping) && *damping <= 1
		       ? NULL
		       : "expected a number from 0 to 1";
}

static const char *parse_tolerance(spw_job *job, void *target, const char *value)
{
	double *tolerance = target;

	return parse_unsigned_real(value, tolerance) && *tolerance > 0
		       ? NULL
		       : "expected a number above 0";
}

static const struct command_option options[] = {
	{ "model", 0, "M", "classic, surfer or normalized (classic)", parse_model,
	  &given.rank.model },
	{ "iterations", 0, "N", "iterate exactly N times", parse_count, &given.rank.iterations },
	{ "tolerance", 0, "E", "until no rank moves by E of the mean (1e-6)", parse_tolerance,
	  &given.rank.tolerance },
	{ "damping", 0, "D", "the part of a rank that follows links (0.85)", parse_damping,
	  &given.rank.damping },
	EDGE_OPTIONS(given.format),
	{ 0 },
};

static const char *check_pagerank(const struct invocation *invocation)
{
	const struct rank_options *rank = &given.rank;
	double passed_on = rank->damping + (rank->model == MODEL_SURFER ? SURFER_KEEPS : 0);

	if (rank->iterations != UNTIL_SETTLED && rank->tolerance > 0)
		return "give --iterations or --tolerance, not both";
	if (passed_on > 1)
		return "--damping may be at most 0.95 for a surfer, who keeps 0.05";
	if (passed_on == 1 && rank->iterations == UNTIL_SETTLED)
		return "with this --damping the ranks may never settle; give --iterations";
	return NULL;
}

static int plan_pagerank(struct invocation *invocation)
{
	struct rank_options rank = given.rank;
	struct tiling tiling;
	struct graph graph;
	spw_dataset *ranks;
	int result = expect_output(invocation);

	if (result == SPW_OK)
		result = graph_read(invocation, given.format, &graph);
	if (result != SPW_OK)
		return result;
	if (graph.edges == 0)
		return save_output(invocation, spw_range(invocation->job, 0, 0), SPW_VALUE_TEXT);

	if (rank.tolerance == 0)
		rank.tolerance = DEFAULT_TOLERANCE;
	result = tile_graph(invocation->job, &graph, &tiling);
	if (result == SPW_OK)
		result = compute_ranks(invocation->job, &tiling, &rank, &ranks);
	if (result != SPW_OK)
		return result;
	return save_output(invocation, graph_label(&graph, ranks), SPW_VALUE_TEXT);
}

const struct command pagerank_command = {
	.name = "pagerank",
	.operands = "[INPUT...]",
	.summary = "Rank the nodes of a graph by the links that lead to them",
	.details = EDGE_DETAILS
	"\n"
	"Writes each node and its rank. Under the classic model, a rank is 1 - D plus D\n"
	"times what links bring, and nodes without links send nothing. A surfer keeps\n"
	"0.05 of a rank, and nodes without links share theirs among all others.\n"
	"Normalized ranks sum to 1, as in networkx.",
	.options = options,
	.check = check_pagerank,
	.plan = plan_pagerank,
};
