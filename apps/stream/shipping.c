#include "apps/stream/shipping.h"

#include "apps/stream/mentions.h"
#include "apps/stream/paths.h"
#include "apps/stream/problem.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * A small file is identified by its contents, and each task gets a copy. A large one is identified
 * by its size and times, and each task gets a symbolic link.
 */
enum { SMALL_FILE_SIZE = 1 << 20 };

static bool is_small_file(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size <= SMALL_FILE_SIZE;
}

static const char *add_as(struct list *shipped, const char *name, const char *path)
{
	char absolute[PATH_MAX];
	const char *earlier = list_lookup(shipped, name);

	if (!realpath(path, absolute))
		return problem("%s: %s", path, strerror(errno));
	if (!*name || strpbrk(name, "/=") || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return problem("a shipped file cannot be named '%s'; name it with PATH#NAME", name);
	if (earlier && strcmp(earlier, absolute) != 0)
		return problem("%s is already shipped as '%s'; name one of them with PATH#NAME",
			       earlier, name);
	return list_assign(shipped, "%s=%s", name, absolute) ? NULL : OUT_OF_MEMORY;
}

const char *shipping_add(struct list *shipped, const char *entry)
{
	const char *wrong = path_make_local(&entry);
	const char *alias = access(entry, F_OK) != 0 ? strrchr(entry, '#') : NULL;
	size_t size = alias ? (size_t)(alias - entry) : strlen(entry);
	char path[PATH_MAX];

	if (wrong)
		return wrong;
	while (size > 1 && entry[size - 1] == '/')
		size--;
	snprintf(path, sizeof(path), "%.*s", (int)size, entry);
	return add_as(shipped, alias ? alias + 1 : basename(path), path);
}

/* Sets errno if it returns false. */
static bool hash_file(const char *path, const struct stat *status, uint64_t *hash)
{
	const int64_t stamp[] = { status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
				  status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
	char block[BUFSIZ];
	FILE *file;
	bool whole;

	if (!is_small_file(status)) {
		*hash = spw_hash(stamp, sizeof(stamp), *hash);
		return true;
	}
	file = fopen(path, "rbe");
	if (!file)
		return false;
	while (!feof(file) && !ferror(file))
		*hash = spw_hash(block, fread(block, 1, sizeof(block), file), *hash);
	whole = !ferror(file);
	fclose(file);
	return whole;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

const char *hash_contents(const char *path, uint64_t *hash, unsigned *mentions)
{
	char *const roots[] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	const char *wrong = NULL;
	FTSENT *entry;

	if (!tree)
		return problem("%s: %s", path, strerror(errno));
	while (!wrong && (entry = fts_read(tree))) {
		/* A Python mapper writes this folder, which must not change the job's identity. */
		if (strcmp(entry->fts_name, "__pycache__") == 0)
			fts_set(tree, entry, FTS_SKIP);
		if (entry->fts_info == FTS_F) {
			const char *below = entry->fts_path + strnlen(path, entry->fts_pathlen);

			*hash = spw_hash(below, strlen(below), *hash);
			*mentions |= mentions_in_file(entry->fts_path);
		}
		if (entry->fts_info == FTS_F && !hash_file(entry->fts_path, entry->fts_statp, hash))
			wrong = problem("%s: %s", entry->fts_path, strerror(errno));
		else if (entry->fts_errno != 0)
			wrong = problem("%s: %s", entry->fts_path, strerror(entry->fts_errno));
	}
	fts_close(tree);
	return wrong;
}

const char *shipping_hash(const struct list *shipped, uint64_t *hash, unsigned *mentions)
{
	const char *wrong = NULL;

	for (size_t i = 0; i < shipped->count && !wrong; i++) {
		size_t name_size = strcspn(shipped->items[i], "=") + 1;

		*hash = spw_hash(shipped->items[i], name_size, *hash);
		wrong = hash_contents(shipped->items[i] + name_size, hash, mentions);
	}
	return wrong;
}

/* The copy is executable, as any shipped file is in Hadoop. Sets errno if it returns false. */
static bool copy_file(const char *from, const char *to)
{
	int source = open(from, O_RDONLY | O_CLOEXEC);
	int copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU);
	ssize_t sent = copy < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(copy, source, NULL, SMALL_FILE_SIZE);
	if (copy >= 0 && close(copy) != 0)
		sent = -1;
	if (source >= 0)
		close(source);
	return sent == 0;
}

static bool deliver(const char *entry, const char *directory)
{
	const char *path = strchr(entry, '=') + 1;
	char place[PATH_MAX];
	struct stat status;

	errno = ENAMETOOLONG;
	if (snprintf(place, sizeof(place), "%s/%.*s", directory, (int)(path - 1 - entry), entry) >=
		    (int)sizeof(place) ||
	    stat(path, &status) != 0)
		return false;
	return is_small_file(&status) ? copy_file(path, place) : symlink(path, place) == 0;
}

int shipping_deliver(spw_call *call, const struct list *shipped, const char **directory)
{
	int result = SPW_OK;

	*directory = NULL;
	if (shipped->count > 0)
		result = spw_scratch_directory(call, directory);
	for (size_t i = 0; i < shipped->count && result == SPW_OK; i++) {
		if (!deliver(shipped->items[i], *directory))
			result = spw_fail(call, "shipping %s to %s: %s",
					  strchr(shipped->items[i], '=') + 1, *directory,
					  strerror(errno));
	}
	return result;
}
