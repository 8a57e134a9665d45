/*
 * tests/fuzz/main.c - libFuzzer's entry points, for the target that FUZZ_TARGET names.
 *
 * Without that, it lists the targets. With FUZZ_SEEDS, it first writes the target's seeds
 * into that directory.
 */
#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define MEMORY (16 * SPW_MIB)

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *const targets[] = {
	&runs_target,       &forged_runs_target, &saves_target,   &forged_saves_target,
	&checkpoint_target, &scanners_target,    &text_target,    &tables_target,
	&decimals_target,   &edges_target,       &logs_target,    &sort_keys_target,
	&tuples_target,     &json_target,        &parquet_target, &sql_target,
};

static const struct target *target;
static char directory[PATH_MAX];
/* It outlives the inputs, since making zstd's contexts takes longer than most of them. */
static struct spw_env env;

static void choose_target(const char *name)
{
	for (size_t i = 0; i < SPW_COUNT(targets); i++) {
		if (name == NULL)
			puts(targets[i]->name);
		else if (strcmp(name, targets[i]->name) == 0)
			target = targets[i];
	}
	if (name == NULL)
		exit(EXIT_SUCCESS);
	if (target == NULL) {
		(void)fprintf(stderr, "there is no target %s\n", name);
		exit(EXIT_FAILURE);
	}
}

static void write_seeds(const char *corpus)
{
	for (size_t i = 0; i < MOST_SEEDS && target->seeds[i].size > 0; i++) {
		char path[PATH_MAX];

		(void)snprintf(path, sizeof(path), "%s/seed-%zu", corpus, i);
		write_file(path, target->seeds[i]);
	}
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void clean_up(void)
{
	(void)nftw(directory, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *corpus = getenv("FUZZ_SEEDS");
	const char *parent = getenv("TMPDIR");

	choose_target(getenv("FUZZ_TARGET"));
	if (corpus != NULL)
		write_seeds(corpus);
	(void)snprintf(directory, sizeof(directory), "%s/fuzz-XXXXXX", parent ? parent : "/tmp");
	require(mkdtemp(directory) != NULL);
	require(atexit(clean_up) == 0);

	spw_env_init(&env, MEMORY);
	env.directory = directory;
	require(spw_codec_prepare(&env) == SPW_OK);
	require(spw_codec_prepare_decompressor(&env) == SPW_OK);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t used = env.budget.used;

	target->run(&env, spw_bytes(data, size));
	require(env.budget.used == used);
	release_scratch();
	return 0;
}
