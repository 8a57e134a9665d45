#include "spill/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct spw_segment_path spw_segment_path(const struct spw_env *env, uint64_t id)
{
	struct spw_segment_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/%016" PRIx64 SPW_SEGMENT_SUFFIX,
		       env->directory, id);
	return path;
}

int spw_segment_sync(struct spw_env *env, uint64_t id)
{
	struct spw_file file = { 0 };
	int rc = spw_file_open(env, &file, spw_segment_path(env, id).text, O_RDONLY);

	if (rc == SPW_EIO && env->error.system_error == ENOENT)
		return SPW_OK;
	if (rc == SPW_OK)
		rc = spw_file_sync(env, &file);
	spw_file_release(env, &file);
	return rc;
}

int spw_segment_blame(struct spw_env *env, const struct spw_segment *segment, int rc)
{
	bool missing = rc == SPW_EIO && env->error.system_error == ENOENT;

	if (rc != SPW_ECORRUPT && !missing)
		return rc;
	spw_error_format(&env->error, SPW_ECORRUPT, "run %s is damaged: %s",
			 spw_segment_path(env, segment->id).text,
			 missing ? "the file is missing" : env->error.message);
	env->error.segment = segment->id;
	return SPW_ECORRUPT;
}

bool spw_run_take(struct spw_run *list, struct spw_run *run)
{
	if (list->count == 0)
		return false;
	*run = *list;
	run->count = 1;
	while (run->count < list->count && !list->segments[run->count].starts_run)
		run->count++;
	list->segments += run->count;
	list->count -= run->count;
	return true;
}

size_t spw_run_count(struct spw_run list)
{
	struct spw_run run;
	size_t count = 0;

	while (spw_run_take(&list, &run))
		count++;
	return count;
}

struct spw_segment spw_run_totals(struct spw_run run)
{
	struct spw_segment totals = { 0 };

	for (size_t i = 0; i < run.count; i++) {
		const struct spw_segment *segment = &run.segments[i];

		totals.data_size += segment->data_size;
		totals.records += segment->records;
		totals.weight += segment->weight;
		totals.index_pages += segment->index_pages;
		totals.largest_block = spw_max(totals.largest_block, segment->largest_block);
		totals.largest_record = spw_max(totals.largest_record, segment->largest_record);
	}
	return totals;
}
