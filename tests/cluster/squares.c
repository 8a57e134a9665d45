/*
 * A user's program on a cluster: squares CLUSTER OUTPUT sums the first 1000 squares
 * by their last digit. It never calls spw_job_serve(), so its first action must.
 */
#include <spillway.h>
#include <stdio.h>

static int emit_square(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int64_t number = spw_value_int(value);
	char digit = (char)('0' + number * number % 10);

	return spw_emit_int(call, spw_bytes(&digit, 1), number * number);
}

int main(int argc, char **argv)
{
	struct spw_mapreduce_options sum = { .map = emit_square, .combine = spw_sum_int };
	struct spw_save_options table = { .format = SPW_VALUE_INT };
	spw_job *job = argc == 3 ? spw_job_new() : NULL;
	bool failed;

	if (job == NULL)
		return 2;
	failed = spw_job_set(job, "cluster", argv[1]) < 0 ||
		 spw_save_text(spw_mapreduce(spw_range(job, 0, 1000), &sum), argv[2], &table) < 0 ||
		 spw_job_finish(job) < 0;
	if (failed)
		fprintf(stderr, "squares: %s\n", spw_job_error(job));
	spw_job_free(job);
	return failed;
}
