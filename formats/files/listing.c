/* formats/files/listing.c - from a path, directory, glob or "-" to the files of an input. */
#include "formats/files/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The directories that are being listed, innermost first. */
struct ancestor {
	const struct stat *status;
	const struct ancestor *parent;
};

static int add_path(struct spw_env *env, struct spw_input *input, const char *path,
		    const struct ancestor *parent);

static int unreadable(struct spw_env *env, int number, const char *path)
{
	return spw_error_system(&env->error, number, "reading %s", path);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The kernel makes up some regular files as they are read, and their sizes mean nothing. */
static bool has_known_size(const char *path, const struct stat *status)
{
	struct statfs system;

	if (!S_ISREG(status->st_mode))
		return false;
	if (status->st_blocks > 0 || statfs(path, &system) != 0)
		return true;
	return system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
	       system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC;
}

static int append_file(struct spw_env *env, struct spw_input *input, struct spw_input_file *file,
		       const char *path)
{
	int rc = spw_input_keep_text(env, input, path, &file->path);

	file->name = file->path;
	if (rc == SPW_OK && file->standard)
		rc = spw_input_keep_text(env, input, "standard input", &file->name);
	return rc < 0 ? rc : spw_buffer_append(env, &input->files, file, sizeof(*file));
}

static int add_file(struct spw_env *env, struct spw_input *input, const char *path,
		    const struct stat *status)
{
	struct spw_input_file file = { .unspooled = !has_known_size(path, status) };

	/* Not by opening it: the writer of a named pipe would take that for its reader. */
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
		return unreadable(env, errno, path);
	if (!file.unspooled)
		spw_input_file_note(&file, status);
	return append_file(env, input, &file, path);
}

/* A process may hold a descriptor for a file that its children have no right to open. */
static bool workers_can_open(const char *path, const struct stat *status)
{
	struct stat found;

	return prctl(PR_GET_DUMPABLE) == 1 && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 &&
	       stat(path, &found) == 0 && same_file(&found, status);
}

static int add_standard_input(struct spw_env *env, struct spw_input *input)
{
	struct spw_input_file file = { .standard = true };
	struct stat status;
	char path[32];

	if (fstat(STDIN_FILENO, &status) != 0)
		return unreadable(env, errno, "standard input");
	/* By this process's id, so that it holds whatever a worker does with its descriptors. */
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/0", (int)getpid());
	file.unspooled = input->read_elsewhere || !has_known_size(path, &status) ||
			 !workers_can_open(path, &status);
	if (!file.unspooled) {
		off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);

		/* Leaves it used up, as reading would. */
		if (offset < 0 || lseek(STDIN_FILENO, 0, SEEK_END) < 0)
			return unreadable(env, errno, "standard input");
		file.skip = spw_min((uint64_t)offset, (uint64_t)status.st_size);
		spw_input_file_note(&file, &status);
	}
	return append_file(env, input, &file, path);
}

static bool holds(const char *directory, const char *name)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/%s", directory, name);

	return (size_t)length < sizeof(path) && access(path, F_OK) == 0;
}

static bool is_work_directory(const char *path)
{
	static const char suffix[] = ".spillway";
	size_t suffix_size = sizeof(suffix) - 1;
	size_t size = strlen(path);

	while (size > 0 && path[size - 1] == '/')
		size--;
	if (size < suffix_size || memcmp(path + size - suffix_size, suffix, suffix_size) != 0)
		return false;
	return holds(path, "lock") || holds(path, "checkpoint.mdb");
}

/* readdir() less the hidden names. At the end errno is 0. */
static struct dirent *next_visible(void *directory)
{
	struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(directory);
	} while (entry != NULL && (entry->d_name[0] == '.' || entry->d_name[0] == '_'));
	return entry;
}

static int add_entries(struct spw_env *env, struct spw_input *input, const char *path,
		       DIR *directory, const struct ancestor *self)
{
	const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
	const struct dirent *entry;

	while ((entry = next_visible(directory)) != NULL) {
		char *child = spw_format(env, "%s%s%s", path, slash, entry->d_name);
		int rc = child != NULL ? add_path(env, input, child, self) : (int)env->error.code;

		spw_delete(env, child);
		if (rc < 0)
			return rc;
	}
	return errno == 0 ? SPW_OK : unreadable(env, errno, path);
}

static int add_directory(struct spw_env *env, struct spw_input *input, const char *path,
			 const struct ancestor *self)
{
	DIR *directory;
	int rc;

	/* A link back to an ancestor leads only to files that are listed anyway. */
	for (const struct ancestor *above = self->parent; above != NULL; above = above->parent) {
		if (same_file(above->status, self->status))
			return SPW_OK;
	}
	if (is_work_directory(path))
		return SPW_OK;
	directory = opendir(path);
	if (directory == NULL)
		return unreadable(env, errno, path);
	rc = add_entries(env, input, path, directory, self);
	(void)closedir(directory);
	return rc;
}

static int add_path(struct spw_env *env, struct spw_input *input, const char *path,
		    const struct ancestor *parent)
{
	struct stat status;

	if (atomic_load(&env->cancelled))
		return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while listing %s",
				     path);
	if (stat(path, &status) != 0)
		return unreadable(env, errno, path);
	if (S_ISDIR(status.st_mode))
		return add_directory(env, input, path, &(struct ancestor){ &status, parent });
	/* A pipe, socket or device that merely lies in a directory might never end. */
	if (parent != NULL && !S_ISREG(status.st_mode))
		return SPW_OK;
	return add_file(env, input, path, &status);
}

static void *open_for_glob(const char *path)
{
	if (!is_work_directory(path))
		return opendir(path);
	errno = ENOENT;
	return NULL;
}

static void close_for_glob(void *directory)
{
	(void)closedir(directory);
}

static int ends_glob(const char *path, int number)
{
	(void)path;
	return number != ENOENT && number != ENOTDIR;
}

static int add_matches(struct spw_env *env, struct spw_input *input, const char *pattern)
{
	/* Only wildcards read directories, so a hidden name that is spelled out still matches. */
	glob_t matches = {
		.gl_opendir = open_for_glob,
		.gl_readdir = next_visible,
		.gl_closedir = close_for_glob,
		.gl_stat = stat,
		.gl_lstat = lstat,
	};
	int outcome =
		glob(pattern, GLOB_ALTDIRFUNC | GLOB_BRACE | GLOB_NOSORT, ends_glob, &matches);
	int rc = SPW_OK;

	if (outcome == GLOB_NOMATCH)
		rc = spw_error_system(&env->error, ENOENT, "matching %s", pattern);
	else if (outcome != 0)
		rc = spw_error_system(&env->error, errno, "matching %s", pattern);
	for (size_t i = 0; rc == SPW_OK && i < matches.gl_pathc; i++)
		rc = add_path(env, input, matches.gl_pathv[i], NULL);
	globfree(&matches);
	return rc;
}

static bool is_glob(const char *path)
{
	struct stat status;

	return strpbrk(path, "*?[{") != NULL && lstat(path, &status) != 0;
}

static int compare_names(const void *left, const void *right, void *input)
{
	const struct spw_input_file *a = left;
	const struct spw_input_file *b = right;

	return strcmp(spw_input_text(input, a->name), spw_input_text(input, b->name));
}

int spw_input_add(struct spw_env *env, struct spw_input *input, const char *path)
{
	size_t first = spw_input_count(input);
	int rc;

	if (strcmp(path, "-") == 0)
		rc = add_standard_input(env, input);
	else if (is_glob(path))
		rc = add_matches(env, input, path);
	else
		rc = add_path(env, input, path, NULL);
	if (rc < 0) {
		input->files.size = first * sizeof(struct spw_input_file);
		return rc;
	}
	if (spw_input_count(input) > first)
		qsort_r(spw_input_files(input) + first, spw_input_count(input) - first,
			sizeof(struct spw_input_file), compare_names, input);
	spw_input_lay_out(input, first);
	return SPW_OK;
}
