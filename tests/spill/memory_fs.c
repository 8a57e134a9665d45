#include "tests/spill/memory_fs.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define ROOT "mem://b"

enum { MOST_ENTRIES = 256, PATH_ROOM = 256, LARGEST_TRANSFER = 1000, VOLUME = 77 };

/* Also an open file, which has a copy of the entry to itself. */
struct entry {
	char path[PATH_ROOM]; /* empty if the entry is free */
	struct spw_path_status status;
	char *bytes;
	int flags;
};

static struct entry entries[MOST_ENTRIES];
static uint64_t last_number;

static char *resized(char *bytes, size_t size)
{
	char *grown = realloc(bytes, size + 1);

	assert(grown != NULL);
	grown[size] = '\0';
	return grown;
}

static size_t trimmed_length(const char *path)
{
	return strlen(path) - spw_ends_with(path, "/");
}

static struct entry *find(const char *path)
{
	size_t length = trimmed_length(path);

	for (struct entry *entry = entries; entry < entries + MOST_ENTRIES; entry++) {
		if (strncmp(entry->path, path, length) == 0 && entry->path[length] == '\0')
			return entry;
	}
	return NULL;
}

/* The rest of the entry's path, or NULL if it does not lie below `directory`. */
static const char *below(const struct entry *entry, const char *directory)
{
	size_t length = trimmed_length(directory);

	if (strncmp(entry->path, directory, length) != 0 || entry->path[length] != '/')
		return NULL;
	return entry->path + length + 1;
}

static void forget(struct entry *entry)
{
	free(entry->bytes);
	*entry = (struct entry){ 0 };
}

/* Takes the place of whatever has the path. */
static struct entry *create(const char *path, enum spw_path_kind kind)
{
	struct entry *entry = find(path) != NULL ? find(path) : find("");

	assert(entry != NULL && strlen(path) < PATH_ROOM);
	forget(entry);
	(void)snprintf(entry->path, PATH_ROOM, "%s", path);
	last_number++;
	entry->status = (struct spw_path_status){ .kind = kind,
						  .version = { last_number, last_number },
						  .id = { VOLUME, last_number } };
	return entry;
}

static int memory_status(struct spw_env *env, const char *path, enum spw_links links,
			 struct spw_path_status *status)
{
	const struct entry *entry = find(path);

	if (entry == NULL)
		return ENOENT;
	*status = entry->status;
	return 0;
}

static int memory_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument)
{
	const struct entry *directory = find(path);

	if (directory == NULL || directory->status.kind != SPW_PATH_DIRECTORY)
		return directory == NULL ? ENOENT : ENOTDIR;
	for (size_t i = MOST_ENTRIES; i-- > 0;) {
		const struct entry entry = entries[i];
		const char *name = below(&entry, path);

		if (name != NULL && strchr(name, '/') == NULL && !visit(argument, name))
			break;
	}
	return 0;
}

static int memory_remove(struct spw_env *env, const char *path)
{
	struct entry *entry = find(path);

	if (entry == NULL || memory_fs_count(path) > 0)
		return entry == NULL ? ENOENT : ENOTEMPTY;
	forget(entry);
	return 0;
}

static int memory_open(struct spw_env *env, struct spw_file *file, int flags, mode_t mode)
{
	const struct entry *entry = find(file->path);
	struct entry *opened;

	if (entry == NULL && (flags & O_CREAT) == 0)
		return ENOENT;
	opened = calloc(1, sizeof(*opened));
	assert(opened != NULL);
	opened->flags = flags;
	if ((flags & O_CREAT) == 0) {
		opened->status = entry->status;
		opened->bytes = resized(NULL, entry->status.size);
		memcpy(opened->bytes, entry->bytes, entry->status.size);
	}
	file->handle = opened;
	return 0;
}

static int memory_file_status(struct spw_env *env, struct spw_file *file,
			      struct spw_path_status *status)
{
	*status = ((const struct entry *)file->handle)->status;
	return 0;
}

static int memory_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		       uint64_t offset, size_t *moved)
{
	const struct entry *opened = file->handle;
	size_t start = spw_min(offset, opened->status.size);

	*moved = spw_min(spw_min(size, LARGEST_TRANSFER), opened->status.size - start);
	memcpy(data, opened->bytes + start, *moved);
	return 0;
}

static int memory_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
			uint64_t offset, size_t *moved)
{
	struct entry *opened = file->handle;

	if ((opened->flags & O_CREAT) == 0 || offset != opened->status.size)
		return ESPIPE;
	*moved = spw_min(size, LARGEST_TRANSFER);
	opened->status.size += *moved;
	opened->bytes = resized(opened->bytes, opened->status.size);
	memcpy(opened->bytes + offset, data, *moved);
	return 0;
}

static void memory_abort(struct spw_env *env, struct spw_file *file)
{
	forget(file->handle);
	free(file->handle);
}

static int memory_commit(struct spw_env *env, struct spw_file *file)
{
	const struct entry *opened = file->handle;
	bool is_taken = (opened->flags & O_EXCL) != 0 && find(file->path) != NULL;

	if ((opened->flags & O_CREAT) != 0 && !is_taken)
		memory_fs_put(file->path, spw_bytes(opened->bytes, opened->status.size));
	memory_abort(env, file);
	return is_taken ? EEXIST : 0;
}

static int memory_make_directory(struct spw_env *env, const char *path, mode_t mode)
{
	if (find(path) != NULL)
		return EEXIST;
	create(path, SPW_PATH_DIRECTORY);
	return 0;
}

static int memory_rename(struct spw_env *env, const char *from, const char *to)
{
	struct entry *moved = find(from);
	int cause = moved != NULL ? memory_remove(env, to) : ENOENT;

	if (moved == NULL || cause == ENOTEMPTY)
		return cause;
	for (struct entry *entry = entries; entry < entries + MOST_ENTRIES; entry++) {
		const struct entry old = *entry;

		if (below(&old, from) != NULL)
			(void)snprintf(entry->path, PATH_ROOM, "%s/%s", to, below(&old, from));
	}
	(void)snprintf(moved->path, PATH_ROOM, "%s", to);
	return 0;
}

static struct spw_file_system memory_fs = {
	.scheme = "mem",
	.status = memory_status,
	.list = memory_list,
	.remove = memory_remove,
	.open = memory_open,
	.file_status = memory_file_status,
	.read = memory_read,
	.write = memory_write,
	.commit = memory_commit,
	.abort = memory_abort,
	.make_directory = memory_make_directory,
};

void memory_fs_mount_without_rename(struct spw_env *env)
{
	for (size_t i = 0; i < MOST_ENTRIES; i++)
		forget(&entries[i]);
	create(ROOT, SPW_PATH_DIRECTORY);
	memory_fs.rename = NULL;
	env->io.mounted = &memory_fs;
}

void memory_fs_mount(struct spw_env *env)
{
	memory_fs_mount_without_rename(env);
	memory_fs.rename = memory_rename;
}

void memory_fs_put(const char *path, struct spw_slice bytes)
{
	struct entry *entry = create(path, SPW_PATH_FILE);

	entry->status.size = bytes.size;
	entry->bytes = resized(NULL, bytes.size);
	if (bytes.size > 0)
		memcpy(entry->bytes, bytes.data, bytes.size);
	for (const char *end = path + strlen(ROOT); (end = strchr(end + 1, '/')) != NULL;) {
		char directory[PATH_ROOM];

		(void)snprintf(directory, sizeof(directory), "%.*s", (int)(end - path), path);
		(void)memory_make_directory(NULL, directory, 0);
	}
}

const char *memory_fs_text(const char *path)
{
	const struct entry *entry = find(path);

	return entry != NULL ? entry->bytes : NULL;
}

size_t memory_fs_count(const char *path)
{
	size_t count = 0;

	for (size_t i = 0; i < MOST_ENTRIES; i++)
		count += below(&entries[i], path) != NULL;
	return count;
}
