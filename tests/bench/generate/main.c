/*
 * tests/bench/generate/main.c - write a benchmark input to standard output.
 *
 *     generate KIND SCALE SEED > file
 *
 * The same arguments give the same bytes. SCALE multiplies the size that the
 * speed targets assume.
 */
#include "tests/bench/generate/generate.h"

#include <errno.h>

#define MAX_SCALE 1e6

enum { EXIT_USAGE = 2 };

/* Each list ends with a kind that has no name. */
extern const struct kind basic_kinds[];
extern const struct kind text_kinds[];
extern const struct kind graph_kinds[];
extern const struct kind line_kinds[];
extern const struct kind table_kinds[];
extern const struct kind shape_kinds[];

static const struct kind *const topics[] = {
	basic_kinds, text_kinds, graph_kinds, line_kinds, table_kinds, shape_kinds,
};

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(topics); i++) {
		for (const struct kind *kind = topics[i]; kind->name; kind++) {
			if (strcmp(kind->name, name) == 0)
				return kind;
		}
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
	for (size_t i = 0; i < COUNT_OF(topics); i++) {
		for (const struct kind *kind = topics[i]; kind->name; kind++)
			fprintf(stderr, "  %-14s%s\n", kind->name, kind->summary);
	}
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
