/* Invariant: a file is durable before the next one starts, and a folder before it is left. */
#include "formats/output/tree.h"

#include "formats/output/kind.h"
#include "formats/output/output.h"
#include "formats/output/publish.h"

#include <errno.h>
#include <fcntl.h>

struct tree {
	struct spw_output output;
	struct spw_staging staging;
	struct spw_buffer room;
	uint64_t size; /* of all files, and one more for each */

	struct spw_frame_reader frames;
	struct spw_file file;
	uint64_t file_size;
	char folder[PATH_MAX]; /* of that file, or the root */
	bool is_root_synced;
};

static struct spw_env *env_of(const struct tree *tree)
{
	return tree->output.env;
}

static int close_file(struct tree *tree)
{
	int rc = tree->file.path != NULL ? spw_file_sync(env_of(tree), &tree->file) : SPW_DONE;

	if (rc == SPW_OK)
		rc = spw_file_close(env_of(tree), &tree->file);
	return rc < 0 ? rc : SPW_OK;
}

/* Syncs and leaves each of the current folders that does not lead to `path`. */
static int leave_folders(struct tree *tree, const char *path)
{
	size_t root = strlen(tree->staging.path);
	int rc = SPW_OK;

	for (size_t size = strlen(tree->folder); size > root && rc == SPW_OK;
	     size = strlen(tree->folder)) {
		if (strncmp(path, tree->folder, size) == 0 && path[size] == '/')
			break;
		rc = spw_directory_sync(env_of(tree), tree->folder);
		*strrchr(tree->folder, '/') = '\0';
	}
	return rc;
}

static int enter_folders(struct tree *tree, const char *path)
{
	for (const char *end = path + strlen(tree->folder); (end = strchr(end + 1, '/')) != NULL;) {
		int cause;

		*(char *)mempcpy(tree->folder, path, (size_t)(end - path)) = '\0';
		cause = spw_try_make_directory(env_of(tree), tree->folder, ACCESSPERMS);
		if (cause != 0 && cause != EEXIST)
			return spw_io_result(env_of(tree), cause, "creating", tree->folder);
	}
	return SPW_OK;
}

static int begin_file(void *argument, const char *name)
{
	struct tree *tree = argument;
	char path[PATH_MAX];
	int rc = close_file(tree);

	if (rc == SPW_OK)
		rc = spw_path_format(env_of(tree), path, "%s/%s", tree->staging.path, name);
	if (rc == SPW_OK)
		rc = leave_folders(tree, path);
	if (rc == SPW_OK)
		rc = enter_folders(tree, path);
	tree->file_size = 0;
	tree->size++;
	return rc < 0 ? rc
		      : spw_file_open(env_of(tree), &tree->file, path,
				      O_WRONLY | O_CREAT | O_TRUNC);
}

static int add_bytes(void *argument, struct spw_slice part)
{
	struct tree *tree = argument;

	tree->size += part.size;
	tree->file_size += part.size;
	return spw_file_write(env_of(tree), &tree->file, part.data, part.size,
			      tree->file_size - part.size);
}

static uint8_t *tree_room(struct spw_output *output, size_t *size)
{
	*size = output->buffer_size;
	return ((struct tree *)output)->room.data;
}

static int tree_advance(struct spw_output *output, size_t size)
{
	struct tree *tree = (struct tree *)output;
	const struct spw_frame_target target = { begin_file, add_bytes, tree,
						 tree->staging.target.path };

	return spw_frames_read(output->env, &tree->frames, spw_bytes(tree->room.data, size),
			       &target);
}

static uint64_t tree_size(const struct spw_output *output)
{
	return ((const struct tree *)output)->size;
}

/* A sync never comes in the middle of a file, so the open one is complete. */
static int tree_sync(struct spw_output *output)
{
	struct tree *tree = (struct tree *)output;
	int rc = close_file(tree);

	tree->frames.has_file = false;
	if (rc == SPW_OK)
		rc = leave_folders(tree, "");
	if (rc == SPW_OK)
		rc = spw_directory_sync(output->env, tree->staging.path);
	if (rc == SPW_OK && !tree->is_root_synced)
		rc = spw_staging_sync(&tree->staging);
	tree->is_root_synced = rc == SPW_OK;
	return rc;
}

static int add_size(struct spw_env *env, const char *path, const char *name, void *size)
{
	struct spw_path_status status;
	int rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);

	if (rc == SPW_OK && status.kind == SPW_PATH_DIRECTORY)
		return spw_entries_visit(env, path, add_size, size);
	*(uint64_t *)size += rc == SPW_OK ? status.size + 1 : 0;
	return rc;
}

static int tree_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	struct tree *tree = (struct tree *)output;
	uint64_t found = 0;
	int rc;

	spw_file_release(output->env, &tree->file);
	tree->size = size;
	tree->frames = (struct spw_frame_reader){ .left = 0 };
	tree->is_root_synced = false;
	rc = size == 0 ? spw_staging_create(&tree->staging) : spw_staging_reopen(&tree->staging);
	memcpy(tree->folder, tree->staging.path, sizeof(tree->folder));
	if (rc == SPW_OK)
		rc = spw_entries_visit(output->env, tree->staging.path, add_size, &found);
	return rc == SPW_OK && found < size ? SPW_DONE : rc;
}

static int tree_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	struct tree *tree = (struct tree *)output;
	int rc = begin_file(tree, SPW_SUCCESS_NAME);

	if (rc == SPW_OK)
		rc = tree_sync(output);
	if (rc == SPW_OK)
		rc = spw_staging_inherit(&tree->staging);
	if (rc == SPW_OK)
		rc = spw_output_examine(output->env, tree->staging.path, identity);
	return rc == SPW_DONE ? spw_io_result(output->env, ENOENT, "examining", tree->staging.path)
			      : rc;
}

static int tree_publish(struct spw_output *output)
{
	return spw_publish(&((struct tree *)output)->staging);
}

static void tree_release(struct spw_output *output)
{
	spw_file_release(output->env, &((struct tree *)output)->file);
	spw_buffer_release(output->env, &((struct tree *)output)->room);
}

int spw_tree_output_open(struct spw_output **output, const struct spw_output *base,
			 const struct spw_target *target, uint64_t tag)
{
	static const struct spw_output_ops ops = {
		.seek = tree_seek,
		.room = tree_room,
		.advance = tree_advance,
		.size = tree_size,
		.sync = tree_sync,
		.finish = tree_finish,
		.publish = tree_publish,
		.release = tree_release,
	};
	struct tree *tree = spw_new(base->env, sizeof(*tree));
	int rc;

	if (tree == NULL)
		return (int)base->env->error.code;
	*output = &tree->output;
	tree->output = *base;
	tree->output.ops = &ops;
	rc = spw_staging_init(&tree->staging, base->env, target, true, tag);
	return rc < 0 ? rc : spw_buffer_reserve(base->env, &tree->room, base->buffer_size);
}

static int no_ends(struct spw_env *env, const struct spw_output_style *style,
		   struct spw_buffer *head, struct spw_buffer *tail)
{
	return SPW_OK;
}

const struct spw_output_format spw_tree_output = {
	.name = "tree",
	.new_encoder = spw_raw_encoder_new,
	.ends = no_ends,
};
