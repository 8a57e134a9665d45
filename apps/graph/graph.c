#include "apps/graph/graph.h"

#include "apps/graph/names.h"
#include "apps/graph/rows.h"

#define EDGES "edges"
#define NAMED_EDGES "edges_with_names"

/* Each iteration spends time on every number below the span, so a sparser graph is renumbered. */
enum { MOST_NUMBERS_PER_EDGE = 2 };

struct survey {
	struct row_packer packer;
	int64_t edges;
	int64_t named_edges;
};

/* Reads up to BUCKETS_BATCH edges between numbers. Returns SPW_DONE with the block's last ones. */
static int read_numbers(struct survey *survey, struct edge_reader *reader,
			struct numbered_edge *edges, size_t *count)
{
	for (*count = 0;;) {
		struct edge edge;
		int result;

		*count += edge_reader_take_numbers(reader, edges + *count, BUCKETS_BATCH - *count);
		if (*count == BUCKETS_BATCH)
			return SPW_OK;
		result = edge_reader_next(reader, &edge);
		if (result != SPW_OK)
			return result;
		if (name_as_number(edge.source, &edges[*count].source) &&
		    name_as_number(edge.target, &edges[*count].target))
			++*count;
		else
			survey->named_edges++;
	}
}

/* Checks and counts the edges. It packs them too, until it meets a name that is not a number. */
static int survey_block(spw_call *call, struct spw_slice block, struct spw_slice unused)
{
	const struct edge_format *format = spw_config(call);
	struct survey *survey = spw_state(call);
	struct numbered_edge edges[BUCKETS_BATCH];
	struct edge_reader reader;
	int result = edge_reader_open(&reader, call, *format, block);

	while (result == SPW_OK) {
		size_t count;
		int packed = SPW_OK;

		result = read_numbers(survey, &reader, edges, &count);
		survey->edges += (int64_t)count;
		if (result >= 0 && survey->named_edges == 0)
			packed = row_packer_add(call, &survey->packer, edges, count);
		if (packed < 0)
			return packed;
	}
	return result < 0 ? result : SPW_OK;
}

static int end_survey(spw_call *call)
{
	struct survey *survey = spw_state(call);
	int result = spw_counter_add(call, EDGES, survey->edges + survey->named_edges);

	if (result < 0)
		return result;
	if (survey->named_edges > 0)
		return spw_counter_add(call, NAMED_EDGES, survey->named_edges);
	return row_packer_finish(call, &survey->packer);
}

int graph_read(const struct invocation *invocation, struct edge_format format, struct graph *graph)
{
	struct spw_closure surveying = {
		.config = &format,
		.config_size = sizeof(format),
		.state_size = sizeof(struct survey),
		.end = end_survey,
		.promises = SPW_IGNORES_FILE_NAMES,
	};
	spw_dataset *text = read_inputs(invocation, SPW_LINE_BLOCKS);
	spw_dataset *packed = spw_flat_map(spw_retain(text), survey_block, &surveying);
	int result = rows_gather(packed, &graph->rows, &graph->span);

	graph->names = NULL;
	graph->edges = (uint64_t)spw_job_counter(invocation->job, EDGES);
	if (result < 0)
		return result;
	tell_of_odd_lines(invocation);
	if (spw_job_counter(invocation->job, NAMED_EDGES) == 0 &&
	    graph->span <= graph->edges * MOST_NUMBERS_PER_EDGE + BLOCK_NODES)
		return SPW_OK;

	spw_release(graph->rows);
	format.reread = true;
	packed = number_names(text, format, graph->edges, &graph->names);
	return rows_gather(packed, &graph->rows, &graph->span);
}
