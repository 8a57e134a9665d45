/* tests/bench/generate/generate.h - what the generators of benchmark inputs share. */
#ifndef TESTS_BENCH_GENERATE_H
#define TESTS_BENCH_GENERATE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15)

/* Random numbers */

struct rng {
	uint64_t state;
};

/* SplitMix64's finalizer. */
static inline uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

/* Maps the high bits onto [0, bound) without a division. */
static inline uint32_t reduce(uint64_t bits, uint32_t bound)
{
	return (uint32_t)(((bits >> 32) * bound) >> 32);
}

static inline uint64_t rng_next(struct rng *rng)
{
	rng->state += GOLDEN_RATIO_64;
	return scramble(rng->state);
}

static inline uint32_t rng_below(struct rng *rng, uint32_t bound)
{
	return reduce(rng_next(rng), bound);
}

static inline double rng_fraction(struct rng *rng)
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

static inline struct zipf zipf_over(uint64_t ranks)
{
	/* Starting at 1.5 / e instead of 0.5 gives rank 1 its exact weight. */
	double log_start = log(1.5) - 1;

	return (struct zipf){ log_start, log((double)ranks + 0.5) - log_start };
}

static inline uint64_t zipf_draw(const struct zipf *zipf, struct rng *rng)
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

static inline _Noreturn void fail_to_write(void)
{
	perror("generate: writing standard output");
	exit(EXIT_FAILURE);
}

static inline void output_flush(struct output *out)
{
	if (fwrite(out->bytes, 1, out->used, stdout) != out->used)
		fail_to_write();
	out->used = 0;
}

/* Returns the next `length` bytes of the line, for the caller to fill. */
static inline char *output_extend(struct output *out, size_t length)
{
	char *start = out->bytes + out->used;

	out->used += length;
	return start;
}

static inline void output_char(struct output *out, char character)
{
	*output_extend(out, 1) = character;
}

static inline void output_text(struct output *out, const char *text)
{
	size_t length = strlen(text);

	memcpy(output_extend(out, length), text, length);
}

static inline void output_number(struct output *out, uint64_t number)
{
	size_t length = 1;
	char *digits;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		length++;
	digits = output_extend(out, length);
	for (; length > 0; number /= 10)
		digits[--length] = (char)('0' + number % 10);
}

static inline void output_end_line(struct output *out)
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
static inline size_t word_length(uint64_t rank)
{
	size_t rank_bits = 64 - (size_t)__builtin_clzll(rank);

	return (rank_bits * 3 + 7) / 8 + reduce(scramble(rank), 6);
}

/*
 * Each letter is one digit of the rank, rotated by a hash of the digits before
 * it. That can be undone, so no two ranks share a spelling.
 */
static inline void output_word(struct output *out, uint64_t rank)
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

static inline uint64_t scaled(double count, double scale)
{
	return (uint64_t)fmax(1, round(count * scale));
}

struct kind {
	const char *name;
	void (*generate)(struct output *out, struct rng *rng, double scale);
	const char *summary;
};

#endif
