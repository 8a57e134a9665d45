#include "engine/os/self.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Descriptors are handed out lowest first, so none is expected after a gap this long. */
#define LONGEST_GAP 64

uint64_t spw_process_memory(void)
{
	static const char label[] = "\nPss:";
	char text[512] = { 0 };
	int fd = open("/proc/self/smaps_rollup", O_RDONLY | O_CLOEXEC);
	const char *line;

	if (fd < 0)
		return 0;
	line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, label) : NULL;
	(void)close(fd);
	return line != NULL ? strtoull(line + strlen(label), NULL, 10) * SPW_KIB : 0;
}

size_t spw_count_open_descriptors(size_t limit)
{
	size_t count = 0;

	for (size_t fd = 0, gap = 0; fd < limit && gap < LONGEST_GAP; fd++) {
		bool is_open = fcntl((int)fd, F_GETFD) >= 0;

		count += is_open;
		gap = is_open ? 0 : gap + 1;
	}
	return count;
}

int spw_append_own_arguments(struct spw_env *env, struct spw_buffer *words)
{
	static const char path[] = "/proc/self/cmdline";
	FILE *file = fopen(path, "re");
	char *word = NULL;
	size_t capacity = 0;
	int rc = SPW_OK;

	if (file == NULL)
		return spw_error_system(&env->error, errno, "opening %s", path);
	for (size_t i = 0; rc == SPW_OK && getdelim(&word, &capacity, '\0', file) > 0; i++) {
		if (i > 0)
			rc = spw_buffer_append(env, words, word, strlen(word) + 1);
	}
	if (rc == SPW_OK && !feof(file))
		rc = spw_error_system(&env->error, errno, "reading %s", path);
	free(word);
	(void)fclose(file);
	return rc;
}
