#include "engine/os/footprint.h"

#include "spill/bytes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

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
