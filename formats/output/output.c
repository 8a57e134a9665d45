#include "formats/output/output.h"

#include "formats/output/kind.h"

#include <errno.h>

int spw_output_open(struct spw_output **output, struct spw_env *env,
		    const struct spw_destination *destination, uint64_t tag, size_t buffer_size)
{
	const struct spw_output base = { .env = env,
					 .destination = destination,
					 .buffer_size = spw_max(buffer_size, SPW_PAGE) };
	struct spw_target target;
	int rc = spw_destination_resolve(env, destination, &target);

	*output = NULL;
	if (rc < 0)
		return rc;
	if (target.stream)
		rc = spw_stream_output_open(output, &base, &target);
	else if (spw_uploads_of(env, target.path) != NULL)
		rc = spw_uploaded_output_open(output, &base, &target, tag);
	else if (destination->is_tree)
		rc = spw_tree_output_open(output, &base, &target, tag);
	else
		rc = spw_staged_output_open(output, &base, &target, tag);
	if (rc < 0) {
		spw_output_free(*output);
		*output = NULL;
	}
	return rc;
}

int spw_output_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	if (part > 0 && !output->destination->parts)
		return SPW_DONE;
	return output->ops->seek(output, part, size);
}

int spw_output_append(struct spw_output *output, struct spw_slice bytes)
{
	int rc = SPW_OK;

	for (size_t done = 0; done < bytes.size && rc == SPW_OK;) {
		size_t step;
		uint8_t *to = output->ops->room(output, &step);

		step = spw_min(step, bytes.size - done);
		memcpy(to, (const uint8_t *)bytes.data + done, step);
		done += step;
		rc = output->ops->advance(output, step);
	}
	return rc;
}

int spw_output_append_file(struct spw_output *output, struct spw_file *from, uint64_t offset,
			   size_t size)
{
	struct spw_env *env = output->env;
	int rc = SPW_OK;

	for (size_t done = 0; done < size && rc == SPW_OK;) {
		size_t room, got;
		uint8_t *to = output->ops->room(output, &room);

		rc = spw_file_read(env, from, to, spw_min(room, size - done), offset + done, &got);
		if (rc < 0)
			return rc;
		if (got == 0)
			return spw_error_system(&env->error, ENODATA, "reading %s", from->path);
		done += got;
		rc = output->ops->advance(output, got);
	}
	return rc;
}

uint64_t spw_output_size(const struct spw_output *output)
{
	return output->ops->size(output);
}

int spw_output_sync(struct spw_output *output)
{
	return output->ops->sync != NULL ? output->ops->sync(output) : SPW_OK;
}

void spw_output_confirm(struct spw_output *output)
{
	if (output->ops->confirm != NULL)
		output->ops->confirm(output);
}

struct spw_slice spw_output_carry(const struct spw_output *output)
{
	return output->ops->carry != NULL ? output->ops->carry(output) : spw_bytes(NULL, 0);
}

int spw_output_next_part(struct spw_output *output)
{
	if (!output->destination->parts)
		return spw_error_set(&output->env->error, SPW_EINVAL, "this output has no parts");
	return output->ops->next_part(output);
}

int spw_output_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	*identity = (struct spw_output_identity){ 0 };
	return output->ops->finish(output, identity);
}

int spw_output_publish(struct spw_output *output)
{
	return output->ops->publish(output);
}

void spw_output_free(struct spw_output *output)
{
	if (output == NULL)
		return;
	output->ops->release(output);
	spw_delete(output->env, output);
}

/* A directory goes by its _SUCCESS, since some file systems touch a directory that they move. */
int spw_output_examine(struct spw_env *env, const char *path, struct spw_output_identity *identity)
{
	struct spw_path_status status;
	char success[PATH_MAX];
	int rc = spw_path_examine(env, path, SPW_FOLLOW_LINKS, &status);

	if (rc == SPW_OK && status.kind == SPW_PATH_DIRECTORY) {
		rc = spw_io_result(env, spw_path_join(success, path, SPW_SUCCESS_NAME), "examining",
				   path);
		if (rc == SPW_OK)
			rc = spw_path_examine(env, success, SPW_FOLLOW_LINKS, &status);
	}
	if (rc < 0)
		return rc;
	*identity = (struct spw_output_identity){ status.id.number, status.size,
						  status.version.contents };
	if (status.mark != 0)
		*identity = (struct spw_output_identity){ 0, status.size, status.mark };
	return status.kind != SPW_PATH_ABSENT ? SPW_OK : SPW_DONE;
}
