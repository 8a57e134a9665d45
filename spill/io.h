/*
 * spill/io.h - files, by libaio and O_DIRECT where the system allows them.
 *
 * Where it refuses either, the same calls do their work with pread and pwrite. A
 * caller that keeps its requests aligned never needs to know which it got.
 *
 * Every operation that can lose or block data first asks the fault hook, which is
 * how tests fill the disk or pull the plug at a chosen step.
 */
#ifndef SPW_SPILL_IO_H
#define SPW_SPILL_IO_H

#include "spill/budget.h"

#include <libaio.h>
#include <sys/stat.h>

enum spw_io_step {
	SPW_IO_OPEN,
	SPW_IO_READ,
	SPW_IO_WRITE,
	SPW_IO_SYNC,
	SPW_IO_RENAME,
	SPW_IO_REMOVE,
	SPW_IO_COMMIT,    /* of a checkpoint */
	SPW_IO_DIRECT,    /* switching O_DIRECT on */
	SPW_IO_AIO_SETUP, /* asking for a libaio context */
};

struct spw_io {
	io_context_t context; /* made on first use: tearing one down takes tens of milliseconds */
	bool context_refused;
	unsigned in_flight;
	/* Returns the errno with which the step is to fail, or 0. */
	int (*fault)(void *argument, enum spw_io_step step, const char *path);
	void *fault_argument;
};

/* All zero is closed. */
struct spw_file {
	char *path;
	int fd;
	bool direct;
};

/* One transfer, which must stay in place from spw_io_start() to spw_io_wait(). */
struct spw_request {
	struct iocb control;
	struct spw_file *file;
	enum spw_io_step step;
	uint8_t *data;
	size_t size;
	uint64_t offset;
	bool in_flight;
	int64_t result; /* bytes moved so far, or a negated errno */
};

int spw_io_fault(struct spw_env *env, enum spw_io_step step, const char *path);
void spw_io_release(struct spw_env *env);

/* `flags` as for open(2). New files get mode 0666, less the umask. */
int spw_file_open(struct spw_env *env, struct spw_file *file, const char *path, int flags);
int spw_file_close(struct spw_env *env, struct spw_file *file);
/* Closes without touching env->error: for files only read, or given up. */
void spw_file_release(struct spw_env *env, struct spw_file *file);

int spw_file_stat(struct spw_env *env, struct spw_file *file, struct stat *status);
void spw_file_set_direct(struct spw_env *env, struct spw_file *file, bool direct);

/* Reads `size` bytes, or fewer only at the end of the file. */
int spw_file_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		  uint64_t offset, size_t *got);
int spw_file_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		   uint64_t offset);
int spw_file_truncate(struct spw_env *env, struct spw_file *file, uint64_t size);
int spw_file_sync(struct spw_env *env, struct spw_file *file);

/* Begins the transfer that `request` describes. Failures surface in spw_io_wait(). */
void spw_io_start(struct spw_env *env, struct spw_request *request);
/* Completes it. Afterwards `result` is its size, or less for a read that met the end. */
int spw_io_wait(struct spw_env *env, struct spw_request *request);
/* Waits only until the kernel has let go of the request's memory. */
void spw_io_abandon(struct spw_env *env, struct spw_request *request);

/* Page-aligned memory that a fork leaves behind, as copy-on-write would race the device. */
int spw_io_buffer_reserve(struct spw_env *env, struct spw_buffer *buffer, size_t capacity);
void spw_io_buffer_release(struct spw_env *env, struct spw_buffer *buffer);

int spw_directory_sync(struct spw_env *env, const char *path);
int spw_path_rename(struct spw_env *env, const char *from, const char *to);
/* Removes a file or an empty directory. SPW_DONE if there was none. */
int spw_path_remove(struct spw_env *env, const char *path);

#endif
