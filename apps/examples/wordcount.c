/*
 * Counts words, in an input of any size. If it is killed, run it again to resume.
 *
 *     cc wordcount.c -o wordcount $(pkg-config --cflags --libs spillway)
 */
#include <spillway.h>
#include <stdio.h>

static int emit_one(spw_call *call, struct spw_slice word, struct spw_slice value)
{
	return spw_emit_int(call, word, 1);
}

int main(int argc, const char **argv)
{
	struct spw_text_options words = { .unit = SPW_WORDS };
	struct spw_mapreduce_options count = { .map = emit_one, .combine = spw_sum_int };
	struct spw_save_options table = { .format = SPW_VALUE_INT };
	spw_job *job = argc == 3 ? spw_job_new() : NULL;

	if (!job) {
		fputs(argc == 3 ? "out of memory\n" : "usage: wordcount INPUT OUTPUT\n", stderr);
		return 2;
	}
	spw_dataset *counts = spw_mapreduce(spw_read_text(job, &argv[1], 1, &words), &count);
	bool failed = spw_save_text(counts, argv[2], &table) < 0 || spw_job_finish(job) < 0;

	if (failed)
		fprintf(stderr, "wordcount: %s\n", spw_job_error(job));
	spw_job_free(job);
	return failed;
}
