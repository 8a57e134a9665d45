/*
 * What is durable is filed by inode number: "bytes-N" for a file and
 * "names-N" for a directory. A hard link, "inode-N", keeps a removed file ready to come
 * back as itself, and its number from being used again.
 */
#include "tests/engine/faults/power_loss.h"

#include "tests/engine/support/support.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DURABLE "durable"
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))

enum { SECTOR = 512, MOST_ENTRIES = 128 };

struct path {
	char text[512];
};

struct entry {
	char name[64];
	ino_t inode;
	bool is_directory;
};

struct listing {
	size_t count;
	struct entry entries[MOST_ENTRIES];
};

struct contents {
	uint8_t *data;
	size_t size;
};

static _Noreturn void give_up(const char *condition)
{
	perror(condition);
	abort();
}

static SPW_PRINTF(1, 2) struct path path_of(const char *format, ...)
{
	struct path path;
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	MUST(size > 0 && (size_t)size < sizeof(path.text));
	return path;
}

static struct path durable(const char *kind, ino_t inode)
{
	return path_of(DURABLE "/%s-%ju", kind, (uintmax_t)inode);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	MUST(stat(path, &status) == 0);
	return status;
}

/* A file that is not there is empty. */
static struct contents load(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status = { 0 };
	struct contents contents;

	MUST(fd >= 0 ? fstat(fd, &status) == 0 : errno == ENOENT);
	contents = (struct contents){ malloc((size_t)status.st_size + 1), (size_t)status.st_size };
	MUST(contents.data != NULL);
	if (fd >= 0)
		MUST(read(fd, contents.data, contents.size) == status.st_size && close(fd) == 0);
	return contents;
}

static void store(const char *path, int flags, const void *data, size_t size, off_t offset)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);

	MUST(fd >= 0 && lseek(fd, offset, SEEK_SET) == offset);
	MUST(write(fd, data, size) == (ssize_t)size && close(fd) == 0);
}

/* By a rename, since the process may be killed at any moment. */
static void record(const char *kind, ino_t inode, const void *data, size_t size)
{
	store(DURABLE "/next", O_TRUNC, data, size, 0);
	MUST(rename(DURABLE "/next", durable(kind, inode).text) == 0);
}

static void list_live(const char *path, struct listing *listing)
{
	DIR *directory = opendir(path);
	const struct dirent *found;

	MUST(directory != NULL);
	listing->count = 0;
	while ((found = readdir(directory)) != NULL) {
		struct entry entry = { .inode = found->d_ino,
				       .is_directory = found->d_type == DT_DIR };

		if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
			continue;
		MUST(listing->count < MOST_ENTRIES && strlen(found->d_name) < sizeof(entry.name));
		memcpy(entry.name, found->d_name, strlen(found->d_name));
		listing->entries[listing->count++] = entry;
	}
	MUST(closedir(directory) == 0);
}

static void list_durable(ino_t inode, struct listing *listing)
{
	struct contents contents = load(durable("names", inode).text);

	memcpy(listing->entries, contents.data, contents.size);
	listing->count = contents.size / sizeof(struct entry);
	free(contents.data);
}

static const struct entry *find(const struct listing *listing, const char *name)
{
	for (size_t i = 0; i < listing->count; i++) {
		if (strcmp(listing->entries[i].name, name) == 0)
			return &listing->entries[i];
	}
	return NULL;
}

/* False if another process has just removed it. */
static bool hold(const char *path, ino_t inode)
{
	if (linkat(AT_FDCWD, path, AT_FDCWD, durable("inode", inode).text, AT_SYMLINK_FOLLOW) == 0)
		return true;
	MUST(errno == EEXIST || errno == ENOENT);
	return errno == EEXIST;
}

static void record_names(const char *path, ino_t inode)
{
	struct listing listing;
	size_t kept = 0;

	list_live(path, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		struct entry entry = listing.entries[i];

		if (entry.is_directory ||
		    hold(path_of("%s/%s", path, entry.name).text, entry.inode))
			listing.entries[kept++] = entry;
	}
	record("names", inode, listing.entries, kept * sizeof(struct entry));
}

static int make_durable(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	struct contents contents;

	if (S_ISDIR(status->st_mode)) {
		record_names(path, status->st_ino);
	} else if (hold(path, status->st_ino)) {
		contents = load(path);
		record("bytes", status->st_ino, contents.data, contents.size);
		free(contents.data);
	}
	return 0;
}

void disk_settle(void)
{
	MUST(nftw(DISK, make_durable, 8, FTW_PHYS) == 0);
}

void disk_note_sync(int fd)
{
	struct path path = path_of("/proc/self/fd/%d", fd);
	struct stat status = status_of(path.text);
	int lock = open(DURABLE, O_RDONLY | O_CLOEXEC);

	/* Or one worker's older listing could replace another's newer one. */
	MUST(lock >= 0 && flock(lock, LOCK_EX) == 0);
	make_durable(path.text, &status, 0, NULL);
	MUST(close(lock) == 0);
}

void disk_note_durable_write(int fd, const void *data, size_t size, off_t offset)
{
	struct stat status;

	MUST(fstat(fd, &status) == 0);
	store(durable("bytes", status.st_ino).text, 0, data, size, offset);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_tree(const char *path)
{
	MUST(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT);
}

void disk_format(void)
{
	remove_tree(DISK);
	remove_tree(DURABLE);
	MUST(mkdir(DISK, 0700) == 0 && mkdir(DURABLE, 0700) == 0);
}

static bool is_lost(uint64_t *random)
{
	return random == NULL || random_next(random) % 2 == 0;
}

/* Turns `live` into a mixture. A sector is written whole or not at all. */
static void garble(struct contents *live, struct contents old, uint64_t *random)
{
	for (size_t start = 0; start < live->size; start += SECTOR) {
		size_t end = start + SECTOR < live->size ? start + SECTOR : live->size;

		if (!is_lost(random))
			continue;
		for (size_t at = start; at < end; at++)
			live->data[at] =
				at < old.size ? old.data[at] : (uint8_t)random_next(random);
	}
	if (live->size > old.size && is_lost(random))
		live->size = old.size + random_next(random) % (live->size - old.size);
}

static void cut_file(const char *path, uint64_t *random)
{
	struct contents old = load(durable("bytes", status_of(path).st_ino).text);
	struct contents live = load(path);

	if (live.size != old.size || memcmp(live.data, old.data, old.size) != 0) {
		const struct contents *result = &old;

		if (random != NULL && random_next(random) % 4 != 0) {
			garble(&live, old, random);
			result = &live;
		}
		store(path, O_TRUNC, result->data, result->size, 0);
	}
	free(live.data);
	free(old.data);
}

static void cut_directory(const char *path, ino_t inode, uint64_t *random);

static void cut_entry(const char *path, const struct entry *entry, uint64_t *random)
{
	if (entry->is_directory)
		cut_directory(path, entry->inode, random);
	else
		cut_file(path, random);
}

/* A directory that comes back has just its durable entries. */
static void bring_back(const char *path, const struct entry *entry, uint64_t *random)
{
	if (entry->is_directory)
		MUST(mkdir(path, 0700) == 0);
	else
		MUST(link(durable("inode", entry->inode).text, path) == 0);
	cut_entry(path, entry, entry->is_directory ? NULL : random);
}

static void cut_directory(const char *path, ino_t inode, uint64_t *random)
{
	struct listing live;
	struct listing old;

	list_live(path, &live);
	list_durable(inode, &old);
	for (size_t i = 0; i < live.count; i++) {
		const struct entry *entry = &live.entries[i];
		const struct entry *before = find(&old, entry->name);
		struct path child = path_of("%s/%s", path, entry->name);

		if ((before != NULL && before->inode == entry->inode) || !is_lost(random)) {
			cut_entry(child.text, entry, random);
			continue;
		}
		remove_tree(child.text);
		if (before != NULL)
			bring_back(child.text, before, random);
	}
	for (size_t i = 0; i < old.count; i++) {
		const struct entry *entry = &old.entries[i];

		if (find(&live, entry->name) == NULL && is_lost(random))
			bring_back(path_of("%s/%s", path, entry->name).text, entry, random);
	}
}

void disk_cut_power(uint64_t *random)
{
	cut_directory(DISK, status_of(DISK).st_ino, random);
	disk_settle();
}
