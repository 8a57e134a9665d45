/* apps/graph/reverse_links.c - which nodes link to each node. */
#include "apps/graph/edges.h"

static struct edge_format format;

static const struct command_option options[] = {
	EDGE_OPTIONS(format),
	{ 0 },
};

/* The key is the target as a field, and then the source, which as the tail needs no encoding. */
static int key_by_target(spw_call *call, struct spw_slice block, struct spw_slice unused)
{
	const struct edge_format *given = spw_config(call);
	struct edge_reader reader;
	struct edge edge;
	int result = edge_reader_open(&reader, call, *given, block);

	while (result == SPW_OK && (result = edge_reader_next(&reader, &edge)) == SPW_OK) {
		void *room;
		size_t size;

		result = spw_emit_reserve(
			call, SPW_KEY_STRING_BOUND(edge.target.size) + edge.source.size, &room);
		if (result < 0)
			break;
		size = spw_key_put_string(room, edge.target, SPW_ASCENDING);
		memcpy((char *)room + size, edge.source.data, edge.source.size);
		spw_emit_commit(call, size + edge.source.size, 0);
	}
	return result < 0 ? result : SPW_OK;
}

static int split_links(spw_call *call, const struct spw_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct spw_slice source = records[i].key;
		void *room;
		size_t size;
		int result = spw_emit_reserve(call, source.size, &room);

		if (result < 0)
			return result;
		if (!spw_key_get_string(&source, room, &size))
			return spw_fail(call, "a link has lost its target");
		memcpy((char *)room + size, source.data, source.size);
		spw_emit_commit(call, size, source.size);
	}
	return SPW_OK;
}

static int plan_reverse_links(struct invocation *invocation)
{
	struct spw_closure reading = { .config = &format,
				       .config_size = sizeof(format),
				       .promises = SPW_IGNORES_FILE_NAMES };
	spw_dataset *links = read_inputs(invocation, SPW_LINE_BLOCKS);
	int result;

	links = spw_flat_map(links, key_by_target, &reading);
	links = spw_reduce_by_key(links, spw_keep_first, NULL);
	result = save_output(invocation, spw_map_batches(links, split_links, NULL), SPW_VALUE_TEXT);
	if (result == SPW_OK)
		tell_of_odd_lines(invocation);
	return result;
}

const struct command reverse_links_command = {
	.name = "reverse-links",
	.operands = "[INPUT...]",
	.summary = "List the nodes that link to each node",
	.details =
		EDGE_DETAILS "\n"
			     "Writes a target and a source for each distinct link, in byte order.",
	.options = options,
	.plan = plan_reverse_links,
};
