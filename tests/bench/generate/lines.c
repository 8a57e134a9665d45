/* tests/bench/generate/lines.c - inputs for sorting by a key, dropping repeats and shuffling. */
#include "tests/bench/generate/generate.h"

static void output_digits(struct output *out, uint64_t value, int least_width)
{
	char text[24];

	snprintf(text, sizeof(text), "%0*llu", least_width, (unsigned long long)value);
	output_text(out, text);
}

/* A number, a customer, an amount with cents, a product and a day. One in fifty is a refund. */
static void generate_payments(struct output *out, struct rng *rng, double scale)
{
	struct zipf customers = zipf_over(1000000);
	struct zipf products = zipf_over(10000);
	uint64_t payments = scaled(20e6, scale);

	for (uint64_t number = 1; number <= payments; number++) {
		output_digits(out, number, 1);
		output_char(out, ',');
		output_word(out, zipf_draw(&customers, rng));
		output_text(out, rng_below(rng, 50) == 0 ? ",-" : ",");
		output_digits(out, rng_below(rng, 100000), 1);
		output_char(out, '.');
		output_digits(out, rng_below(rng, 100), 2);
		output_char(out, ',');
		output_word(out, zipf_draw(&products, rng));
		output_text(out, ",2024-");
		output_digits(out, 1 + rng_below(rng, 12), 2);
		output_char(out, '-');
		output_digits(out, 1 + rng_below(rng, 28), 2);
		output_end_line(out);
	}
}

/* Each line is drawn from as many sentences as there are lines, so 37% are repeats. */
static void generate_sentences(struct output *out, struct rng *rng, double scale)
{
	enum { LEAST_WORDS = 4, MOST_WORDS = 16 };
	struct zipf ranks = zipf_over(100000);
	uint64_t lines = scaled(20e6, scale);
	uint64_t salt = rng_next(rng);

	for (uint64_t i = 0; i < lines; i++) {
		struct rng sentence = { scramble(salt + rng_next(rng) % lines) };
		uint32_t words = LEAST_WORDS + rng_below(&sentence, MOST_WORDS - LEAST_WORDS + 1);

		for (uint32_t word = 0; word < words; word++) {
			output_word(out, zipf_draw(&ranks, &sentence));
			output_char(out, word + 1 < words ? ' ' : '.');
		}
		output_end_line(out);
	}
}

const struct kind line_kinds[] = {
	{ "payments", generate_payments, "20M lines of five fields, the third a number; 0.9 GB" },
	{ "sentences", generate_sentences, "20M lines of words, 13M distinct; 1.4 GB" },
	{ NULL },
};
