#include "formats/output/frames.h"

static void take_header(struct spw_frame_reader *reader, struct spw_slice *bytes)
{
	struct spw_slice part = spw_take_bytes(
		bytes, spw_min(bytes->size, sizeof(reader->frame) - reader->header_size));

	memcpy((char *)&reader->frame + reader->header_size, part.data, part.size);
	reader->header_size = (reader->header_size + part.size) % sizeof(reader->frame);
	reader->left = reader->header_size == 0 ? reader->frame.size : 0;
}

static int take_content(struct spw_frame_reader *reader, struct spw_slice *bytes,
			const struct spw_frame_target *target)
{
	size_t taken = reader->frame.size - reader->left;
	struct spw_slice part = spw_take_bytes(bytes, spw_min(bytes->size, reader->left));

	reader->left -= part.size;
	if (!reader->frame.is_name)
		return target->add_bytes(target->argument, part);
	*(char *)mempcpy(reader->name + taken, part.data, part.size) = '\0';
	reader->has_file = true;
	return reader->left == 0 ? target->begin_file(target->argument, reader->name) : SPW_OK;
}

int spw_frames_read(struct spw_env *env, struct spw_frame_reader *reader, struct spw_slice bytes,
		    const struct spw_frame_target *target)
{
	int rc = SPW_OK;

	while (bytes.size > 0 && rc == SPW_OK) {
		if (reader->left == 0)
			take_header(reader, &bytes);
		else if (reader->frame.is_name ? reader->frame.size < PATH_MAX : reader->has_file)
			rc = take_content(reader, &bytes, target);
		else
			rc = spw_error_set(&env->error, SPW_EIO, "a scratch file for %s is damaged",
					   target->path);
	}
	return rc;
}
