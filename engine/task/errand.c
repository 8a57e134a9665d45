#include "engine/task/errand.h"

#include "engine/os/self.h"
#include "formats/files/witness.h"
#include "formats/output/compressor.h"
#include "spill/fs/local.h"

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
			    task->result.body.size);
	task->result.body.size += member.size;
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

/* It uses no libaio, which would slow down the end of a process that holds the job's lock. */
static int copy_stretch(struct spw_task *task, struct spw_file *text)
{
	const struct spw_errand *errand = &task->assignment.errand;
	const struct spw_writers *writers = &task->plan->writers;
	struct spw_env *env = task->env;
	struct spw_buffer buffer = { 0 };
	struct spw_file output = { 0 };
	char path[PATH_MAX];
	int rc = spw_part_path(env, &writers->files, errand->part, path);

	if (rc == SPW_OK)
		rc = spw_io_buffer_reserve(env, &buffer, writers->buffer_size);
	if (rc == SPW_OK)
		rc = spw_file_open(env, &output, path, O_WRONLY);
	if (rc == SPW_OK)
		spw_file_set_direct(env, &output, true);
	for (uint64_t at = errand->from; rc == SPW_OK && at < errand->to; at += buffer.size) {
		buffer.size = 0;
		rc = spw_body_read(env, text, at, spw_min(errand->to - at, writers->buffer_size),
				   &buffer);
		if (rc == SPW_OK)
			rc = spw_file_write(env, &output, buffer.data, buffer.size,
					    errand->place + at);
	}
	if (rc == SPW_OK)
		rc = spw_file_close(env, &output);
	spw_file_release(env, &output);
	/* Every errand takes the same memory, so the first one speaks for all. */
	if (task->workplace->copies++ == 0)
		task->result.memory = spw_process_memory();
	spw_io_buffer_release(env, &buffer);
	return rc;
}

static int handle_body(struct spw_task *task)
{
	const struct spw_errand *errand = &task->assignment.errand;
	struct spw_env *env = task->env;
	struct spw_file text = { 0 };
	int rc = spw_file_open(env, &text, spw_body_path(env, errand->body).text, O_RDONLY);

	if (rc == SPW_OK)
		rc = errand->kind == SPW_ERRAND_COPY ? copy_stretch(task, &text)
						     : compress_stretch(task, &text);
	spw_file_release(env, &text);
	return rc;
}

static int decode_portion(struct spw_task *task)
{
	const struct spw_input *input = &task->leg->source->files;
	struct spw_env *env = task->env;
	struct spw_witness_log witnesses = { .file = NULL };
	struct spw_decoder decoder = { .env = env };
	int rc = spw_decoder_begin(&decoder, input, spw_input_file_at(input, spw_task_from(task)));

	env->witnesses = &witnesses;
	if (rc == SPW_OK)
		rc = spw_file_open(env, &task->body, spw_body_path(env, task->assignment.body).text,
				   O_WRONLY | O_CREAT);
	if (rc == SPW_OK)
		rc = spw_portion_decode(&decoder, &task->assignment.errand.portion, &task->body,
					&task->result.portion);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &task->body);
	spw_file_release(env, &task->body);
	spw_decoder_release(&decoder);
	env->witnesses = NULL;
	task->sections[SPW_RESULT_WITNESSES] = witnesses.bytes;
	return rc;
}

void spw_errand_run(struct spw_task *task)
{
	bool decodes = task->assignment.errand.kind == SPW_ERRAND_DECODE;
	int rc = decodes ? decode_portion(task) : handle_body(task);

	task->result.error = task->env->error;
	task->result.error.code = rc;
}
