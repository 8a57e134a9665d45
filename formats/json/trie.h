/*
 * formats/json/trie.h - the paths of a query, arranged so that one pass over a line finds them all.
 *
 * There is a node for each path, and for each part of one that ends before a dot. An edge is the
 * name of a member. Since a name may hold dots, "a.b.c" can be reached from the root, from "a" and
 * from "a.b".
 */
#ifndef SPW_FORMATS_JSON_TRIE_H
#define SPW_FORMATS_JSON_TRIE_H

#include "formats/keys/names.h"

/* No path leads through the first node. The second stands for the line's object. */
enum { SPW_JSON_UNWANTED, SPW_JSON_ROOT };

struct spw_json_edge {
	uint64_t start; /* the first eight bytes of the name */
	struct spw_slice name;
	uint32_t from, to; /* `to` is 0 in a free slot */
};

struct spw_json_trie {
	struct spw_name_list nodes; /* their paths, from the third node on */
	struct spw_buffer sizes;    /* uint64_t for each node: bit n % 64 for an edge of n bytes */
	struct spw_buffer edges;    /* a hash table */
	unsigned shift;             /* from a hash to a slot */
	struct spw_buffer ends;     /* uint32_t: the node of each path */
};

/*
 * `trie` is all zero. In the first `nested` paths a dot may lead into an object. In the others it
 * is a letter. SPW_DONE if paths of both kinds have dots, or one has very many.
 */
int spw_json_trie_build(struct spw_env *env, struct spw_json_trie *trie, struct spw_names paths,
			size_t nested);
void spw_json_trie_release(struct spw_env *env, struct spw_json_trie *trie);

static inline size_t spw_json_trie_size(const struct spw_json_trie *trie)
{
	return SPW_LENGTH(trie->sizes, uint64_t);
}

/* For a padded name. */
SPW_INLINE uint64_t spw_json_name_start(struct spw_slice name)
{
	uint64_t word = spw_load64(name.data);

	return name.size < 8 ? word & ((UINT64_C(1) << 8 * name.size) - 1) : word;
}

/* The edge with this padded name, or else the free slot where it belongs. */
SPW_INLINE struct spw_json_edge *spw_json_trie_slot(const struct spw_json_trie *trie, uint32_t from,
						    struct spw_slice name)
{
	const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
	struct spw_json_edge *edges = SPW_ITEMS(trie->edges, struct spw_json_edge);
	uint64_t start = spw_json_name_start(name);
	uint64_t end = name.size > 8 ? spw_load64((const char *)name.data + name.size - 8) : 0;
	uint64_t slot = (start + (end >> 7 | end << 57) + from) * multiplier >> trie->shift;

	for (;; slot = (slot + 1) & (UINT64_MAX >> trie->shift)) {
		struct spw_json_edge *edge = &edges[slot];

		if (edge->start == start && edge->from == from && edge->name.size == name.size &&
		    (name.size <= 8 || spw_equal(edge->name, name)))
			return edge;
		if (edge->to == SPW_JSON_UNWANTED)
			return edge;
	}
}

#endif
