/* tests/bench/generate/graph.c - edge lists. */
#include "tests/bench/generate/generate.h"

enum { EDGES_PER_NUMBER = 16, FULL_LEVELS = 22 };

/* The chances, in 256ths, of the first one, two and three quadrants: 0.57, 0.19, 0.19. */
enum { UPPER_LEFT = 146, UPPER_HALF = 195, ALL_BUT_LOWER_RIGHT = 243 };

/* A permutation of the numbers of `levels` bits, so that a number tells nothing of its degree. */
static uint64_t relabel(uint64_t node, unsigned levels)
{
	uint64_t mask = (UINT64_C(1) << levels) - 1;

	for (int round = 0; round < 3; round++) {
		node = (node * GOLDEN_RATIO_64 + 1) & mask;
		node ^= node >> (levels + 1) / 2;
	}
	return node;
}

/* R-MAT with Graph 500's parameters: an edge picks a quadrant of the matrix at each level. */
static void generate_edges(struct output *out, struct rng *rng, double scale,
			   void (*output_node)(struct output *out, uint64_t node))
{
	unsigned levels = (unsigned)fmax(1, round(FULL_LEVELS + log2(scale)));
	uint64_t edges = scaled(ldexp(EDGES_PER_NUMBER, FULL_LEVELS), scale);

	for (uint64_t i = 0; i < edges; i++) {
		uint64_t source = 0;
		uint64_t target = 0;
		uint64_t bits = 0;

		for (unsigned level = 0; level < levels; level++) {
			unsigned draw;

			bits = level % 8 == 0 ? rng_next(rng) : bits >> 8;
			draw = bits & 0xff;
			source = source << 1 | (draw >= UPPER_HALF);
			target = target << 1 | ((draw >= UPPER_LEFT) ^ (draw >= UPPER_HALF) ^
						(draw >= ALL_BUT_LOWER_RIGHT));
		}
		output_node(out, relabel(source, levels));
		output_char(out, '\t');
		output_node(out, relabel(target, levels));
		output_end_line(out);
	}
}

static void generate_rmat(struct output *out, struct rng *rng, double scale)
{
	generate_edges(out, rng, scale, output_number);
}

static void output_name(struct output *out, uint64_t node)
{
	output_word(out, node + 1);
}

static void generate_named_rmat(struct output *out, struct rng *rng, double scale)
{
	generate_edges(out, rng, scale, output_name);
}

const struct kind graph_kinds[] = {
	{ "rmat", generate_rmat, "67M edges between 2.4M numbered nodes, skewed" },
	{ "named-rmat", generate_named_rmat, "the same, with words for the nodes" },
	{ 0 },
};
