#include "spill/env.h"

#include <time.h>

/* Offsets in the sort buffer are 32 bits wide. */
#define LARGEST_RECORD_EVER (1024 * SPW_MIB)

void spw_env_init(struct spw_env *env, size_t memory)
{
	*env = (struct spw_env){
		.budget.limit = memory,
		.codec.setting = SPW_COMPRESS_AUTO,
		.largest_record = spw_min(memory / 8, LARGEST_RECORD_EVER),
	};
}

void spw_env_init_child(struct spw_env *env, const struct spw_env *parent, size_t memory)
{
	spw_env_init(env, memory);
	env->directory = parent->directory;
	env->mirror = parent->mirror;
	env->network.session.object = parent->network.session.object;
	env->budget.meter = parent->budget.meter;
	env->io.fault = parent->io.fault;
	env->io.fault_argument = parent->io.fault_argument;
	env->io.mounted = parent->io.mounted;
}

int spw_env_need_directory(struct spw_env *env)
{
	if (env->directory != NULL || env->open_directory == NULL)
		return SPW_OK;
	return env->open_directory(env->directory_argument);
}

static void drop(struct spw_kept *kept)
{
	if (kept->object != NULL && kept->free != NULL)
		kept->free(kept->object);
	kept->object = NULL;
}

void spw_env_drop_kept(struct spw_env *env)
{
	drop(&env->kept);
}

void spw_env_trim(struct spw_env *env)
{
	spw_env_drop_kept(env);
	spw_codec_release(env);
	spw_io_release(env);
	spw_budget_trim(env);
}

void spw_env_release(struct spw_env *env)
{
	spw_env_trim(env);
	drop(&env->network.cache);
	drop(&env->network.client);
	drop(&env->network.session);
}

static int refuse_record(struct spw_env *env, size_t size, const char *qualifier)
{
	if (size > LARGEST_RECORD_EVER)
		return spw_error_set(&env->error, SPW_EMEMORY,
				     "a record of %s%zu bytes is over the limit of 1 GiB",
				     qualifier, size);
	spw_error_format(&env->error, SPW_EMEMORY,
			 "a record of %s%zu bytes is over this budget's limit of %zu", qualifier,
			 size, env->largest_record);
	env->error.record_size = size;
	return SPW_EMEMORY;
}

int spw_refuse_record(struct spw_env *env, size_t size)
{
	return refuse_record(env, size, "");
}

int spw_refuse_record_start(struct spw_env *env, size_t size)
{
	return refuse_record(env, size, "at least ");
}

double spw_now(void)
{
	struct timespec now = { 0 };

	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
