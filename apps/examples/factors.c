/*
 * Classic MapReduce. Each line is a key, a tab and a number. Map emits the number's
 * factors above 1 and reduce sums them, so "WR 10" becomes "WR 17".
 *
 *     cc factors.c -o factors $(pkg-config --cflags --libs spillway)
 */
#include <spillway.h>
#include <stdio.h>

enum { MOST_DIGITS = 12 };

static bool parse_number(const char *digit, const char *end, int64_t *number)
{
	if (digit == end || end - digit > MOST_DIGITS)
		return false;
	for (*number = 0; digit < end && *digit >= '0' && *digit <= '9'; digit++)
		*number = *number * 10 + (*digit - '0');
	return digit == end;
}

static int emit_factors(spw_call *call, struct spw_slice line, struct spw_slice value)
{
	const char *start = line.data;
	const char *tab = memchr(start, '\t', line.size);
	int64_t number;
	int result = SPW_OK;

	if (!tab || !parse_number(tab + 1, start + line.size, &number))
		return spw_reject(call, start, "expected a key, a tab and up to %d digits",
				  MOST_DIGITS);

	struct spw_slice key = spw_bytes(start, (size_t)(tab - start));

	/* Factors come in pairs, one on each side of the square root. */
	for (int64_t factor = 1; factor * factor <= number && result == SPW_OK; factor++) {
		if (number % factor != 0)
			continue;
		if (factor > 1)
			result = spw_emit_int(call, key, factor);
		if (result == SPW_OK && number / factor != factor)
			result = spw_emit_int(call, key, number / factor);
	}
	return result;
}

static int sum_factors(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice factor;
	int64_t sum = 0;

	while (spw_values_next(values, &factor)) {
		if (__builtin_add_overflow(sum, spw_value_int(factor), &sum))
			return spw_fail(call, "a sum does not fit in 64 bits");
	}
	return spw_emit_int(call, key, sum);
}

int main(int argc, const char **argv)
{
	struct spw_mapreduce_options factors = { .map = emit_factors, .reduce = sum_factors };
	struct spw_save_options table = { .format = SPW_VALUE_INT };
	spw_job *job = argc == 3 ? spw_job_new() : NULL;

	if (!job) {
		fputs(argc == 3 ? "out of memory\n" : "usage: factors INPUT OUTPUT\n", stderr);
		return 2;
	}
	spw_dataset *sums = spw_mapreduce(spw_read_text(job, &argv[1], 1, NULL), &factors);
	bool failed = spw_save_text(sums, argv[2], &table) < 0 || spw_job_finish(job) < 0;

	if (failed)
		fprintf(stderr, "factors: %s\n", spw_job_error(job));
	spw_job_free(job);
	return failed;
}
