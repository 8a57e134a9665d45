#include "engine/report/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* As scratch files, they go when the job starts again or is removed. */
#define FACTS_NAME "facts" SPW_SCRATCH_SUFFIX
#define DRAFT_SUFFIX ".new" SPW_SCRATCH_SUFFIX
#define FACTS_LIMIT SPW_MIB

#define PAGE_START "<!DOCTYPE html"
#define FACTS_MARK "@FACTS@"

__asm__(".pushsection .rodata\n"
	"spw_page_template:\n"
	".incbin \"engine/report/page.html\"\n"
	".byte 0\n"
	".popsection\n");
extern const char spw_page_template[] __attribute__((visibility("hidden")));

/* Only a string can hold a '<', and with none left nothing can end a script element. */
static int put_json(const char *text, size_t size, void *file)
{
	for (size_t i = 0; i < size; i++) {
		if ((text[i] == '<' ? fputs("\\u003c", file) : putc_unlocked(text[i], file)) == EOF)
			return -1;
	}
	return 0;
}

/* Writes `form` with the facts in place of its mark, and closes the descriptor. */
static bool fill(int fd, const char *form, const json_t *facts)
{
	const char *mark = strstr(form, FACTS_MARK);
	size_t head = (size_t)(mark - form);
	FILE *file = fdopen(fd, "w");
	bool written;

	if (file == NULL) {
		(void)close(fd);
		return false;
	}
	written = fwrite(form, 1, head, file) == head &&
		  json_dump_callback(facts, put_json, file, JSON_COMPACT) == 0 &&
		  fputs(mark + strlen(FACTS_MARK), file) != EOF;
	return fclose(file) == 0 && written;
}

/* False, with errno set, on failure. A draft that a killed job left is taken over. */
static bool replace(const char *path, const char *form, const json_t *facts)
{
	char draft[PATH_MAX];
	int cause;
	int fd;

	errno = ENAMETOOLONG;
	if (snprintf(draft, sizeof(draft), "%s" DRAFT_SUFFIX, path) >= PATH_MAX)
		return false;
	fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
	if (fd < 0)
		return false;
	if (fill(fd, form, facts) && rename(draft, path) == 0)
		return true;
	cause = errno;
	(void)unlink(draft);
	errno = cause;
	return false;
}

static bool find_facts(char *path, const char *directory)
{
	return snprintf(path, PATH_MAX, "%s/" FACTS_NAME, directory) < PATH_MAX;
}

void spw_facts_write(const char *directory, const json_t *facts)
{
	char path[PATH_MAX];

	if (find_facts(path, directory))
		(void)replace(path, FACTS_MARK "\n", facts);
}

/* The start of a file, as a string. */
static bool read_start(const char *path, char *text, size_t capacity)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, text, capacity - 1);
	(void)close(fd);
	text[size > 0 ? size : 0] = '\0';
	return size >= 0;
}

char *spw_facts_read(struct spw_env *env, const char *directory)
{
	char path[PATH_MAX];
	char *text = spw_new(env, FACTS_LIMIT);

	if (text != NULL && find_facts(path, directory) && read_start(path, text, FACTS_LIMIT))
		return text;
	spw_delete(env, text);
	return NULL;
}

/* With its value forgotten, the option would take the name of an input. */
static int check_replaceable(const char *path, struct spw_error *error)
{
	char start[sizeof(PAGE_START)];
	struct stat file;

	if (lstat(path, &file) != 0)
		return SPW_OK;
	if (S_ISREG(file.st_mode) && read_start(path, start, sizeof(start)) &&
	    (file.st_size == 0 || strcasecmp(start, PAGE_START) == 0))
		return SPW_OK;
	return spw_error_set(error, SPW_EINVAL,
			     "the report would replace %s, which is no HTML file; name another",
			     path);
}

int spw_page_locate(char *path, const char *given, struct spw_error *error)
{
	const char *slash = strrchr(given, '/');
	const char *name = slash != NULL ? slash + 1 : given;
	char copy[PATH_MAX];
	char folder[PATH_MAX];
	int rc = check_replaceable(given, error);

	if (rc < 0)
		return rc;
	if (*name == '\0')
		return spw_error_system(error, EISDIR, "writing the report %s", given);
	(void)snprintf(copy, sizeof(copy), "%s", given);
	if (realpath(dirname(copy), folder) == NULL || access(folder, W_OK | X_OK) != 0)
		return spw_error_system(error, errno, "writing the report %s", given);
	if (snprintf(copy, sizeof(copy), "%s/%s", folder, name) >= PATH_MAX)
		return spw_error_system(error, ENAMETOOLONG, "writing the report %.200s", given);
	memcpy(path, copy, strlen(copy) + 1);
	return SPW_OK;
}

int spw_page_write(const char *path, const json_t *facts, struct spw_error *error)
{
	int rc = check_replaceable(path, error);

	if (rc == SPW_OK && !replace(path, spw_page_template, facts))
		return spw_error_system(error, errno, "writing the report %s", path);
	return rc;
}
