#include "apps/graph/graph.h"

#include "apps/common/digits.h"
#include "apps/graph/names.h"
#include "apps/graph/rows.h"

#define EDGES "edges"
#define NAMED_EDGES "edges_with_names"
#define LEAST_OF_TEN_DIGITS 1e9

enum { MOST_PLACES = 24 };

/* Every number below the span costs in each iteration, so wider gaps are worth closing. */
enum { MOST_NUMBERS_PER_EDGE = 2 };

struct survey {
	struct row_packer packer;
	int64_t edges;
	int64_t named_edges;
};

/* Fills the batch, or returns SPW_DONE with what the block had left. */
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

/* Checks and counts all edges, and packs them in the hope that all names are numbers. */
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

/* From 0 to 2^32, to ten digits or 24 places, with no exponent and no trailing zeroes. */
static unsigned char *put_value(unsigned char *to, double value)
{
	double scale = 1;
	size_t places = 0;
	uint64_t digits;

	for (; value * scale < LEAST_OF_TEN_DIGITS && places < MOST_PLACES; places++)
		scale *= 10;
	digits = (uint64_t)(value * scale + 0.5);
	for (; places > 0 && digits % 10 == 0; places--)
		digits /= 10;
	return put_decimal(to, digits, places);
}

static int label_with_numbers(spw_call *call, struct spw_slice key, struct spw_slice values)
{
	uint32_t first = block_key_get(key) << BLOCK_BITS;

	for (uint32_t place = 0; place < values.size / sizeof(double); place++) {
		double value = double_at(values.data, place);
		unsigned char *text;
		void *room;
		int result;

		if (value == NO_NODE)
			continue;
		result = spw_emit_reserve(call, (size_t)2 * DIGITS_BOUND, &room);
		if (result < 0)
			return result;
		text = put_decimal(room, first + place, 0);
		spw_emit_commit(call, (size_t)(text - (unsigned char *)room),
				(size_t)(put_value(text, value) - text));
	}
	return SPW_OK;
}

static int label_with_names(spw_call *call, struct spw_slice key, spw_values *arrays,
			    spw_values *names)
{
	struct spw_slice values;
	struct spw_slice entry;
	int result = SPW_OK;

	if (!spw_values_next(arrays, &values))
		return spw_fail(call, "a block of nodes has lost its values");
	while (result == SPW_OK && spw_values_next(names, &entry)) {
		unsigned char text[DIGITS_BOUND];
		uint16_t place;
		struct spw_slice name = name_entry_split(entry, &place);
		size_t size = (size_t)(put_value(text, double_at(values.data, place)) - text);

		result = spw_emit(call, name, spw_bytes(text, size));
	}
	return result;
}

spw_dataset *graph_label(const struct graph *graph, spw_dataset *values)
{
	if (!graph->names)
		return spw_flat_map(values, label_with_numbers, NULL);
	return spw_sort_by_key(spw_cogroup(values, graph->names, label_with_names, NULL, NULL),
			       NULL);
}
