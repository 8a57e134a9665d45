/* tests/bench/generate/text.c - documents, a line each. */
#include "tests/bench/generate/generate.h"

/* The names come in no order, and the vocabulary grows as a root of the text, as a real one. */
static void generate_documents(struct output *out, struct rng *rng, double scale)
{
	enum { MIN_WORDS = 20, MAX_WORDS = 180 };
	struct zipf ranks = zipf_over(scaled(1e6, sqrt(scale)));
	uint64_t documents = scaled(300e3, scale);

	for (uint64_t number = 1; number <= documents; number++) {
		uint32_t words = MIN_WORDS + rng_below(rng, MAX_WORDS - MIN_WORDS + 1);

		output_word(out, number);
		for (uint32_t i = 0; i < words; i++) {
			output_char(out, i == 0 ? '\t' : ' ');
			output_word(out, zipf_draw(&ranks, rng));
		}
		output_end_line(out);
	}
}

const struct kind text_kinds[] = {
	{ "documents", generate_documents, "300k documents of 100 words, Zipf over 1M; 0.2 GB" },
	{ NULL },
};
