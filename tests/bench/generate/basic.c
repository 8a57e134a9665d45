/* tests/bench/generate/basic.c - inputs for sorting and counting. */
#include "tests/bench/generate/generate.h"

static const char hex_digits[] = "0123456789ABCDEF";

static void output_hex(struct output *out, uint64_t value, size_t width)
{
	char *digits = output_extend(out, width);

	for (size_t i = width; i > 0; i--) {
		digits[i - 1] = hex_digits[value % 16];
		value /= 16;
	}
}

/* After gensort's ASCII records: a random key, the record's number, and runs of filler. */
static void generate_records(struct output *out, struct rng *rng, double scale)
{
	enum { KEY_BYTES = 10, NUMBER_BYTES = 32, FILLER_RUNS = 13, RUN_BYTES = 4 };
	enum { PRINTABLE_CHARACTERS = '~' - ' ' + 1 };
	uint64_t records = scaled(20e6, scale);

	for (uint64_t number = 0; number < records; number++) {
		for (int i = 0; i < KEY_BYTES; i++)
			output_char(out, (char)(' ' + rng_below(rng, PRINTABLE_CHARACTERS)));
		output_text(out, "  ");
		output_hex(out, number, NUMBER_BYTES);
		output_text(out, "  ");
		for (int i = 0; i < FILLER_RUNS; i++)
			memset(output_extend(out, RUN_BYTES), hex_digits[rng_below(rng, 16)],
			       RUN_BYTES);
		/* gensort has a carriage return here, which a peer's CSV reader would drop. */
		output_char(out, '.');
		output_end_line(out);
	}
}

/* A few hosts and sections hold most pages, so neighbours in sorted order differ late. */
static void generate_urls(struct output *out, struct rng *rng, double scale)
{
	static const char *const domains[] = { ".com/", ".org/", ".net/", ".co.uk/" };
	struct zipf hosts = zipf_over(100000);
	struct zipf sections = zipf_over(100);
	struct zipf topics = zipf_over(10000);
	struct zipf pages = zipf_over(10000000);
	uint64_t urls = scaled(20e6, scale);

	for (uint64_t i = 0; i < urls; i++) {
		uint64_t host = zipf_draw(&hosts, rng);

		output_text(out, "https://www.");
		output_word(out, host);
		output_text(out, domains[host % COUNT_OF(domains)]);
		output_word(out, zipf_draw(&sections, rng));
		output_char(out, '/');
		output_word(out, zipf_draw(&topics, rng));
		output_char(out, '/');
		output_word(out, zipf_draw(&pages, rng));
		output_text(out, ".html");
		output_end_line(out);
	}
}

static void generate_text(struct output *out, struct rng *rng, uint64_t words, uint64_t vocabulary)
{
	enum { MIN_LINE_WORDS = 6, MAX_LINE_WORDS = 18 };
	struct zipf ranks = zipf_over(vocabulary);

	while (words > 0) {
		uint64_t line_words = MIN_LINE_WORDS;

		line_words += rng_below(rng, MAX_LINE_WORDS - MIN_LINE_WORDS + 1);
		if (line_words > words)
			line_words = words;
		for (uint64_t i = 0; i < line_words; i++) {
			if (i > 0)
				output_char(out, ' ');
			output_word(out, zipf_draw(&ranks, rng));
		}
		output_end_line(out);
		words -= line_words;
	}
}

static void generate_few_words(struct output *out, struct rng *rng, double scale)
{
	generate_text(out, rng, scaled(240e6, scale), 100000);
}

/* The vocabulary scales too, so that about a tenth of the words stay distinct. */
static void generate_many_words(struct output *out, struct rng *rng, double scale)
{
	generate_text(out, rng, scaled(240e6, scale), scaled(50e6, scale));
}

const struct kind basic_kinds[] = {
	{ "records", generate_records, "20M lines of 100 bytes with random keys; 2.0 GB" },
	{ "urls", generate_urls, "20M URLs with Zipf hosts and paths; 1.0 GB" },
	{ "few-words", generate_few_words, "240M words, Zipf over 100k; 1.7 GB" },
	{ "many-words", generate_many_words, "240M words, Zipf over 50M, 25M distinct; 2.1 GB" },
	{ NULL },
};
