#include "engine/task/errand.h"

#include "formats/output/compressor.h"

#include <assert.h>
#include <fcntl.h>

struct compression {
	struct spw_task *task;
	struct spw_file *text;
	struct spw_compressor *compressor;
	struct spw_buffer block;
};

/* Fills the rest of the block from `*offset` on, and adds its member to the task's body. */
static int compress_block(struct compression *compression, uint64_t *offset)
{
	struct spw_task *task = compression->task;
	struct spw_buffer *block = &compression->block;
	size_t missing = SPW_MEMBER_TEXT - block->size;
	struct spw_slice member;
	int rc = spw_body_read(task->env, compression->text, *offset, missing, block);

	if (rc == SPW_OK)
		rc = spw_compressor_run(compression->compressor, spw_buffer_slice(block), &member);
	if (rc != SPW_OK)
		return rc;
	rc = spw_file_write(task->env, &task->body, member.data, member.size,
			    task->result.body_size);
	task->result.body_size += member.size;
	*offset += missing;
	block->size = 0;
	return rc < 0 ? rc : spw_task_check_cancel(task);
}

static int compress_stretch(struct spw_task *task, struct spw_file *text)
{
	const struct spw_errand *errand = &task->assignment.errand;
	struct spw_env *env = task->env;
	struct compression compression = { .task = task, .text = text };
	int rc = spw_compressor_new(&compression.compressor, env, errand->archive);

	assert((errand->seam_size + errand->to - errand->from) % SPW_MEMBER_TEXT == 0);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &compression.block, SPW_MEMBER_TEXT);
	if (rc == SPW_OK)
		rc = spw_body_read(env, text, errand->seam_offset, errand->seam_size,
				   &compression.block);
	if (rc == SPW_OK)
		rc = spw_file_open(env, &task->body, spw_body_path(env, task->assignment.body).text,
				   O_WRONLY | O_CREAT);
	for (uint64_t offset = errand->from; rc == SPW_OK && offset < errand->to;)
		rc = compress_block(&compression, &offset);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &task->body);
	spw_file_release(env, &task->body);
	spw_buffer_release(env, &compression.block);
	spw_compressor_free(compression.compressor);
	return rc;
}

void spw_errand_run(struct spw_task *task)
{
	const struct spw_errand *errand = &task->assignment.errand;
	struct spw_env *env = task->env;
	struct spw_file text = { 0 };
	int rc = spw_file_open(env, &text, spw_body_path(env, errand->body).text, O_RDONLY);

	if (rc == SPW_OK)
		rc = compress_stretch(task, &text);
	spw_file_release(env, &text);
	task->result.error = env->error;
	task->result.error.code = rc;
}
