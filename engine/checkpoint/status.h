/*
 * engine/checkpoint/status.h - the two files in which a running job shows itself to onlookers.
 *
 * The status file has its progress, and the facts file has the rest as JSON. No job depends on
 * either. So neither is synced, and nothing here fails or touches env->error.
 */
#ifndef SPW_ENGINE_CHECKPOINT_STATUS_H
#define SPW_ENGINE_CHECKPOINT_STATUS_H

#include "spill/env.h"

#include <spillway/job.h>

/* As a scratch file, it goes when the job starts again. engine/report/files.c writes it. */
#define SPW_FACTS_NAME "facts" SPW_SCRATCH_SUFFIX

/* As it is stored. It is overwritten in place: the checksum tells a reader that it met a write. */
struct spw_status_file {
	uint64_t version;
	int64_t process; /* that wrote it, or 0 */
	int64_t updated;
	char activity[16];
	uint32_t stage;
	uint32_t stages;
	double fraction;
	double seconds;
	double seconds_left;
	double bytes_per_second;
	uint64_t checksum;
};

/* A NULL `progress` keeps that of the last start. */
void spw_status_write(struct spw_env *env, const char *directory,
		      const struct spw_progress *progress);

/* A job that has written nothing readable is shown as just begun. */
struct spw_status_file spw_status_read(struct spw_env *env, const char *directory);

/* Reads the facts into `text`, as a string. False if there are none. */
bool spw_facts_read(struct spw_env *env, const char *directory, char *text, size_t capacity);

#endif
