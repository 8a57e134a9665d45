/* formats/output/uploaded.c - a file, parts or a tree in an object store, which cannot rename. */
#include "formats/output/frames.h"
#include "formats/output/kind.h"
#include "formats/output/upload_publish.h"

struct uploaded {
	struct spw_output output;
	struct spw_destination files; /* with the path as it was resolved */
	struct spw_buffer room;
	struct spw_frame_reader frames; /* of a tree */
	struct spw_uploader uploader;
};

static struct uploaded *uploaded_of(const struct spw_output *output)
{
	return (struct uploaded *)output;
}

static int begin_part(struct uploaded *uploaded)
{
	char path[PATH_MAX];
	int rc = spw_part_path(uploaded->output.env, &uploaded->files,
			       (uint32_t)uploaded->uploader.position.part, path);

	return rc < 0 ? rc : spw_uploader_begin_file(&uploaded->uploader, path, 0);
}

/* As in a local tree, each file counts one byte more, so that an empty one counts too. */
static int begin_leaf(void *argument, const char *name)
{
	struct uploaded *uploaded = argument;
	char path[PATH_MAX];
	int rc = spw_path_format(uploaded->output.env, path, "%s/%s", uploaded->files.path, name);

	if (rc == SPW_OK)
		rc = spw_uploader_end_file(&uploaded->uploader);
	return rc < 0 ? rc : spw_uploader_begin_file(&uploaded->uploader, path, 1);
}

static int add_bytes(void *uploaded, struct spw_slice bytes)
{
	return spw_uploader_write(&((struct uploaded *)uploaded)->uploader, bytes);
}

static int uploaded_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	struct uploaded *uploaded = uploaded_of(output);
	bool is_tree = uploaded->files.is_tree;
	int rc = spw_uploader_seek(&uploaded->uploader, (struct spw_output_position){ part, size },
				   !is_tree && size > 0);

	uploaded->frames = (struct spw_frame_reader){ .left = 0 };
	return rc == SPW_OK && !is_tree && size == 0 ? begin_part(uploaded) : rc;
}

static uint8_t *uploaded_room(struct spw_output *output, size_t *size)
{
	*size = output->buffer_size;
	return uploaded_of(output)->room.data;
}

static int uploaded_advance(struct spw_output *output, size_t size)
{
	struct uploaded *uploaded = uploaded_of(output);
	const struct spw_frame_target target = { begin_leaf, add_bytes, uploaded,
						 uploaded->files.path };
	struct spw_slice bytes = spw_bytes(uploaded->room.data, size);

	if (!uploaded->files.is_tree)
		return add_bytes(uploaded, bytes);
	return spw_frames_read(output->env, &uploaded->frames, bytes, &target);
}

static uint64_t uploaded_size(const struct spw_output *output)
{
	return uploaded_of(output)->uploader.position.size;
}

/* It comes between bodies, and so between the files of a tree. */
static int uploaded_sync(struct spw_output *output)
{
	struct uploaded *uploaded = uploaded_of(output);
	int rc = uploaded->files.is_tree ? spw_uploader_end_file(&uploaded->uploader) : SPW_OK;

	uploaded->frames.has_file = false;
	return rc < 0 ? rc : spw_uploader_sync(&uploaded->uploader);
}

static void uploaded_confirm(struct spw_output *output)
{
	struct spw_uploader *uploader = &uploaded_of(output)->uploader;

	if (uploader->synced != UINT64_MAX)
		uploader->confirmed = uploader->synced;
}

static int uploaded_next_part(struct spw_output *output)
{
	struct uploaded *uploaded = uploaded_of(output);
	struct spw_output_position *position = &uploaded->uploader.position;
	int rc = spw_uploader_end_file(&uploaded->uploader);

	*position = (struct spw_output_position){ position->part + 1, 0 };
	return rc < 0 ? rc : begin_part(uploaded);
}

/* An object's version is unknown until it appears, so its mark stands for it. */
static int uploaded_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	struct uploaded *uploaded = uploaded_of(output);

	identity->size = uploaded->files.parts ? 0 : uploaded_size(output);
	identity->version = uploaded->uploader.head.facts.mark;
	return spw_uploader_finish(&uploaded->uploader);
}

static int uploaded_publish(struct spw_output *output)
{
	return spw_uploads_publish(&uploaded_of(output)->uploader);
}

static void uploaded_release(struct spw_output *output)
{
	spw_uploader_release(&uploaded_of(output)->uploader);
	spw_buffer_release(output->env, &uploaded_of(output)->room);
}

int spw_uploaded_output_open(struct spw_output **output, const struct spw_output *base,
			     const struct spw_target *target, uint64_t tag)
{
	static const struct spw_output_ops ops = {
		.seek = uploaded_seek,
		.room = uploaded_room,
		.advance = uploaded_advance,
		.size = uploaded_size,
		.sync = uploaded_sync,
		.confirm = uploaded_confirm,
		.next_part = uploaded_next_part,
		.finish = uploaded_finish,
		.publish = uploaded_publish,
		.release = uploaded_release,
	};
	struct uploaded *uploaded = spw_new(base->env, sizeof(*uploaded));
	int rc;

	if (uploaded == NULL)
		return (int)base->env->error.code;
	*output = &uploaded->output;
	uploaded->output = *base;
	uploaded->output.ops = &ops;
	uploaded->files = *base->destination;
	uploaded->files.path = uploaded->uploader.head.path;
	rc = spw_uploader_init(&uploaded->uploader, base->env, target->path, uploaded->files.parts,
			       tag);
	return rc < 0 ? rc : spw_buffer_reserve(base->env, &uploaded->room, base->buffer_size);
}
