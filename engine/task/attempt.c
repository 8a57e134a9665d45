#include "engine/task/attempt.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static size_t offset_of(const struct spw_task_result *result, enum spw_result_section section)
{
	size_t offset = sizeof(*result);

	for (size_t i = 0; i < (size_t)section; i++)
		offset += result->section_sizes[i];
	return offset;
}

struct spw_slice spw_result_section(const struct spw_task_result *result,
				    enum spw_result_section section)
{
	return spw_bytes((const uint8_t *)result + offset_of(result, section),
			 result->section_sizes[section]);
}

size_t spw_result_size(const struct spw_task_result *result)
{
	return offset_of(result, SPW_RESULT_SECTIONS);
}

struct spw_segment_path spw_body_path(const struct spw_env *env, uint64_t body)
{
	struct spw_segment_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/body-%016" PRIx64 SPW_SCRATCH_SUFFIX,
		       env->directory, body);
	return path;
}

int spw_body_read(struct spw_env *env, struct spw_file *body, uint64_t offset, size_t size,
		  struct spw_buffer *buffer)
{
	size_t got;
	int rc;

	assert(size <= buffer->capacity - buffer->size);
	rc = spw_file_read(env, body, buffer->data + buffer->size, size, offset, &got);
	buffer->size += got;
	if (rc == SPW_OK && got < size)
		return spw_error_system(&env->error, ENODATA, "reading %s", body->path);
	return rc;
}

void spw_attempt_remove(struct spw_env *env, uint64_t attempt)
{
	uint64_t segment = attempt;

	while (spw_try_remove(env, spw_segment_path(env, segment).text) == 0)
		segment++;
}
