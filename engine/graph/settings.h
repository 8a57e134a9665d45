/* engine/graph/settings.h - a job's settings: their defaults, and their spelling as text. */
#ifndef SPW_ENGINE_GRAPH_SETTINGS_H
#define SPW_ENGINE_GRAPH_SETTINGS_H

#include "formats/compression/archive.h"
#include "spill/codec.h"
#include "spill/error.h"

#include <limits.h>
#include <sys/types.h>

#define SPW_LEAST_MEMORY (32 * SPW_MIB)
#define SPW_LEAST_MEMORY_FOR_URLS (48 * SPW_MIB)

struct spw_settings {
	size_t memory;
	unsigned workers;                   /* 0: in the caller's process */
	char work_dir[PATH_MAX];            /* empty: none */
	gid_t work_group;                   /* if it is given */
	char report[PATH_MAX];              /* empty: none */
	char encoding[64];                  /* empty: none */
	struct spw_compression compression; /* of the input */
	int compress;                       /* for runs, as in spill/codec.h */
	bool restart;
	bool incremental;
	bool overwrite;
	uint64_t small_stage; /* the most input of a stage that does not wait for the disk; for
				 tests */
	double heartbeat;
	uint64_t skip_bad;
	char cluster[1024];          /* empty: none */
	char node_command[PATH_MAX]; /* empty: this process's own */
	bool memory_given, workers_given, work_group_given;
};

static inline bool spw_settings_use_cluster(const struct spw_settings *settings)
{
	return settings->cluster[0] != '\0';
}

static inline bool spw_settings_use_slurm(const struct spw_settings *settings)
{
	return strcmp(settings->cluster, "slurm") == 0;
}

/* The defaults, for the share of the machine that this process is allowed. */
void spw_settings_init(struct spw_settings *settings);

/* As spw_job_set(). A refused value changes nothing. */
int spw_settings_set(struct spw_settings *settings, const char *name, const char *value,
		     struct spw_error *error);

#endif
