#include "formats/json/trie.h"

#define FIRST_NAMED (SPW_JSON_ROOT + 1)
#define MOST_DOTS 16 /* a path's edges grow with the square of its dots */
#define SLOTS_PER_EDGE 3

static size_t count_dots(const char *path)
{
	size_t count = 0;

	for (; *path != '\0'; path++)
		count += *path == '.';
	return count;
}

static uint32_t node_of(const struct spw_json_trie *trie, const char *path, size_t size)
{
	return FIRST_NAMED + (uint32_t)spw_name_list_index(&trie->nodes, spw_bytes(path, size));
}

static int add_nodes(struct spw_env *env, struct spw_json_trie *trie, const char *path,
		     bool may_nest)
{
	size_t size = strlen(path);
	uint32_t end;
	int rc = SPW_OK;

	for (size_t at = 0; at <= size && rc == SPW_OK; at++) {
		if (at == size || (may_nest && path[at] == '.'))
			rc = spw_name_list_include(env, &trie->nodes, spw_bytes(path, at));
	}
	if (rc < 0)
		return rc;
	end = node_of(trie, path, size);
	return spw_buffer_append(env, &trie->ends, &end, sizeof(end));
}

static void add_edge(struct spw_json_trie *trie, uint32_t from, const char *name, uint32_t to)
{
	struct spw_slice bytes = spw_string(name);

	*spw_json_trie_slot(trie, from, bytes) =
		(struct spw_json_edge){ spw_json_name_start(bytes), bytes, from, to };
	SPW_ITEMS(trie->sizes, uint64_t)[from] |= UINT64_C(1) << bytes.size % 64;
}

static void add_edges(struct spw_json_trie *trie, bool may_nest)
{
	struct spw_names nodes = spw_name_list_view(&trie->nodes);

	for (uint32_t i = 0; i < nodes.count; i++) {
		const char *path = nodes.items[i];

		add_edge(trie, SPW_JSON_ROOT, path, FIRST_NAMED + i);
		for (const char *dot = strchr(path, '.'); may_nest && dot != NULL;
		     dot = strchr(dot + 1, '.'))
			add_edge(trie, node_of(trie, path, (size_t)(dot - path)), dot + 1,
				 FIRST_NAMED + i);
	}
}

static int make_zeros(struct spw_env *env, struct spw_buffer *buffer, size_t size)
{
	int rc = spw_buffer_reserve(env, buffer, size);

	if (rc == SPW_OK) {
		memset(buffer->data, 0, size);
		buffer->size = size;
	}
	return rc;
}

static int make_tables(struct spw_env *env, struct spw_json_trie *trie)
{
	struct spw_names nodes = spw_name_list_view(&trie->nodes);
	size_t edges = nodes.count + 1;
	unsigned bits;
	int rc;

	for (size_t i = 0; i < nodes.count; i++)
		edges += count_dots(nodes.items[i]);
	bits = 64 - (unsigned)__builtin_clzll(edges * SLOTS_PER_EDGE / 2);
	trie->shift = 64 - bits;
	rc = make_zeros(env, &trie->edges, sizeof(struct spw_json_edge) << bits);
	return rc < 0 ? rc
		      : make_zeros(env, &trie->sizes,
				   (FIRST_NAMED + nodes.count) * sizeof(uint64_t));
}

int spw_json_trie_build(struct spw_env *env, struct spw_json_trie *trie, struct spw_names paths,
			size_t nested)
{
	bool nests = false;
	int rc = SPW_OK;

	for (size_t i = 0; i < paths.count && rc == SPW_OK; i++) {
		size_t dots = count_dots(paths.items[i]);

		nests |= i < nested && dots > 0;
		if (i < nested ? dots > MOST_DOTS : nests && dots > 0)
			return SPW_DONE;
		rc = add_nodes(env, trie, paths.items[i], i < nested);
	}
	if (rc == SPW_OK)
		rc = make_tables(env, trie);
	if (rc == SPW_OK)
		add_edges(trie, nests);
	return rc;
}

void spw_json_trie_release(struct spw_env *env, struct spw_json_trie *trie)
{
	spw_name_list_release(env, &trie->nodes);
	spw_buffer_release(env, &trie->sizes);
	spw_buffer_release(env, &trie->edges);
	spw_buffer_release(env, &trie->ends);
}
