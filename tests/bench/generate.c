/*
 * tests/bench/generate.c - write a benchmark input to standard output.
 *
 *     generate KIND SCALE SEED > file
 *
 * The same arguments give the same bytes. SCALE multiplies the size that the
 * speed targets assume. To add a kind, write its function and list it in `kinds`.
 */
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15)
#define MAX_SCALE 1e6

enum { EXIT_USAGE = 2 };

/* Random numbers */

struct rng {
	uint64_t state;
};

/* SplitMix64's finalizer. */
static uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

/* Maps the high bits onto [0, bound) without a division. */
static uint32_t reduce(uint64_t bits, uint32_t bound)
{
	return (uint32_t)(((bits >> 32) * bound) >> 32);
}

static uint64_t rng_next(struct rng *rng)
{
	rng->state += GOLDEN_RATIO_64;
	return scramble(rng->state);
}

static uint32_t rng_below(struct rng *rng, uint32_t bound)
{
	return reduce(rng_next(rng), bound);
}

static double rng_fraction(struct rng *rng)
{
	return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

/*
 * Zipf's law with exponent 1, drawn by rounding a sample of the density 1/x, so
 * that 50M ranks need no table. Rank 2 comes up 2% too often; the others are closer.
 */
struct zipf {
	double log_start;
	double log_span;
};

static struct zipf zipf_over(uint64_t ranks)
{
	/* Starting at 1.5 / e instead of 0.5 gives rank 1 its exact weight. */
	double log_start = log(1.5) - 1;

	return (struct zipf){ log_start, log((double)ranks + 0.5) - log_start };
}

static uint64_t zipf_draw(const struct zipf *zipf, struct rng *rng)
{
	double position = exp(zipf->log_start + zipf->log_span * rng_fraction(rng));

	return (uint64_t)(position + 0.5);
}

/* Output */

enum { FLUSH_BYTES = 1 << 20, MAX_LINE_BYTES = 4096 };

/* Only ending a line checks for room, so no line may exceed MAX_LINE_BYTES. */
struct output {
	size_t used;
	char bytes[FLUSH_BYTES + MAX_LINE_BYTES];
};

static _Noreturn void fail_to_write(void)
{
	perror("generate: writing standard output");
	exit(EXIT_FAILURE);
}

static void output_flush(struct output *out)
{
	if (fwrite(out->bytes, 1, out->used, stdout) != out->used)
		fail_to_write();
	out->used = 0;
}

/* Returns the next `length` bytes of the line, for the caller to fill. */
static char *output_extend(struct output *out, size_t length)
{
	char *start = out->bytes + out->used;

	out->used += length;
	return start;
}

static void output_char(struct output *out, char character)
{
	*output_extend(out, 1) = character;
}

static void output_text(struct output *out, const char *text)
{
	size_t length = strlen(text);

	memcpy(output_extend(out, length), text, length);
}

static void output_end_line(struct output *out)
{
	output_char(out, '\n');
	if (out->used >= FLUSH_BYTES)
		output_flush(out);
}

/* Words */

enum { ALPHABET_SIZE = 26 };

/*
 * Rarer words are longer, as in real text. The length always has room for the
 * rank's digits in base 26, which output_word() relies on.
 */
static size_t word_length(uint64_t rank)
{
	size_t rank_bits = 64 - (size_t)__builtin_clzll(rank);

	return (rank_bits * 3 + 7) / 8 + reduce(scramble(rank), 6);
}

/*
 * Each letter is one digit of the rank, rotated by a hash of the digits before
 * it. That can be undone, so no two ranks share a spelling.
 */
static void output_word(struct output *out, uint64_t rank)
{
	size_t length = word_length(rank);
	char *letters = output_extend(out, length);
	uint64_t history = length * GOLDEN_RATIO_64;

	for (size_t i = 0; i < length; i++) {
		uint32_t digit = (uint32_t)(rank % ALPHABET_SIZE);
		uint32_t rotated = digit + reduce(history, ALPHABET_SIZE);

		letters[i] = (char)('a' + rotated % ALPHABET_SIZE);
		history = (history + digit + 1) * GOLDEN_RATIO_64;
		rank /= ALPHABET_SIZE;
	}
}

/* Kinds of input */

static uint64_t scaled(double count, double scale)
{
	return (uint64_t)fmax(1, round(count * scale));
}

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

static const struct kind {
	const char *name;
	void (*generate)(struct output *out, struct rng *rng, double scale);
	const char *summary;
} kinds[] = {
	{ "records", generate_records, "20M lines of 100 bytes with random keys; 2.0 GB" },
	{ "urls", generate_urls, "20M URLs with Zipf hosts and paths; 1.0 GB" },
	{ "few-words", generate_few_words, "240M words, Zipf over 100k; 1.7 GB" },
	{ "many-words", generate_many_words, "240M words, Zipf over 50M, 25M distinct; 2.1 GB" },
};

/* The command line */

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcmp(kinds[i].name, name) == 0)
			return &kinds[i];
	}
	return NULL;
}

static bool parse_scale(const char *text, double *scale)
{
	char *end;

	*scale = strtod(text, &end);
	return *end == '\0' && *scale > 0 && *scale <= MAX_SCALE;
}

static bool parse_seed(const char *text, uint64_t *seed)
{
	char *end;

	/* strtoull() would accept a minus sign. */
	if (text[0] < '0' || text[0] > '9')
		return false;
	errno = 0;
	*seed = strtoull(text, &end, 10);
	return errno == 0 && *end == '\0';
}

static int usage(const char *problem)
{
	fprintf(stderr, "generate: %s\n", problem);
	fprintf(stderr, "usage: generate KIND SCALE SEED > file\nkinds, at scale 1:\n");
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		fprintf(stderr, "  %-12s%s\n", kinds[i].name, kinds[i].summary);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	static struct output out;
	const struct kind *kind;
	struct rng rng;
	double scale;
	uint64_t seed;

	if (argc != 4)
		return usage("expected three arguments");
	kind = find_kind(argv[1]);
	if (!kind)
		return usage("unknown KIND");
	if (!parse_scale(argv[2], &scale))
		return usage("SCALE must be above 0 and at most a million");
	if (!parse_seed(argv[3], &seed))
		return usage("SEED must be an unsigned 64-bit integer");

	rng.state = scramble(seed);
	kind->generate(&out, &rng, scale);
	output_flush(&out);
	if (fclose(stdout) != 0)
		fail_to_write();
	return EXIT_SUCCESS;
}
