/*
 * spill/io.h - open files, on whichever file system their paths name.
 *
 * Local files go by libaio and O_DIRECT where the system allows them. Where it refuses
 * either, the same calls do their work with plain reads and writes. A caller that keeps its
 * requests aligned never needs to know which it got.
 *
 * Every operation here and in spill/fs/ first asks the fault hook, which is how tests fill the
 * disk or pull the plug at a chosen step. So the library touches files in no other way;
 * scripts/check-file-access.sh holds it to that.
 *
 * A call named spw_try_* returns 0 or an errno and leaves env->error alone.
 */
#ifndef SPW_SPILL_IO_H
#define SPW_SPILL_IO_H

#include "spill/budget.h"
#include "spill/fs/directory.h"

#include <libaio.h>
#include <sys/stat.h>

enum spw_io_step {
	SPW_IO_OPEN,
	SPW_IO_READ,
	SPW_IO_WRITE,
	SPW_IO_SYNC,
	SPW_IO_RENAME,
	SPW_IO_REMOVE,
	SPW_IO_EXAMINE,   /* a path or an open file, changing nothing */
	SPW_IO_LIST,      /* a directory */
	SPW_IO_MAKE,      /* a directory or a link */
	SPW_IO_PERMIT,    /* setting a mode, an owner or extended attributes */
	SPW_IO_LOCK,      /* taking or testing one */
	SPW_IO_COMMIT,    /* of a checkpoint */
	SPW_IO_DIRECT,    /* switching O_DIRECT on */
	SPW_IO_AIO_SETUP, /* asking for a libaio context */
};

struct spw_io {
	io_context_t context; /* made on first use: tearing one down takes tens of milliseconds */
	bool context_refused;
	unsigned in_flight;
	/* For tests: returns the errno with which the step is to fail, or 0. Threads share it. */
	int (*fault)(void *argument, enum spw_io_step step, const char *path);
	void *fault_argument;
	/* For tests: serves one more scheme. */
	const struct spw_file_system *mounted;
};

/* All zero is closed. A local descriptor needs only a `path`, for messages, to become one. */
struct spw_file {
	const char *path;
	char *path_copy;                      /* `path`, if the file owns it */
	const struct spw_file_system *system; /* NULL is local too */
	union {
		int fd;       /* of a local file */
		void *handle; /* of any other, for its file system's own use */
	};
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

/* Sets the error "DOING PATH: CAUSE", with advice where there is some. */
void spw_io_fail(struct spw_env *env, int cause, const char *doing, const char *path);

/* Turns what a spw_try_* call returned into SPW_OK, or into SPW_EIO with that error. */
static inline int spw_io_result(struct spw_env *env, int cause, const char *doing, const char *path)
{
	if (cause == 0)
		return SPW_OK;
	spw_io_fail(env, cause, doing, path);
	return SPW_EIO;
}

/*
 * `flags` as for open(2). New files get mode 0666, less the umask. A file to be read that is
 * missing from env->directory is read from env->mirror.
 */
int spw_file_open(struct spw_env *env, struct spw_file *file, const char *path, int flags);
/* Takes no memory, so `path` must outlive the file. */
int spw_try_open(struct spw_env *env, struct spw_file *file, const char *path, int flags,
		 mode_t mode);

/* Gives the URL under which env->mirror has a file of env->directory. False if there is none. */
bool spw_mirrored_path(const struct spw_env *env, const char *path, char url[PATH_MAX]);

/*
 * Has every read of a remote file fail unless it is still as it was `listed`, which also spares
 * examining it. NULL says that the file never changes. A local file is left as it is.
 */
void spw_file_pin(struct spw_env *env, struct spw_file *file, const struct spw_path_status *listed);

/* Lets a remote file be fetched ahead, in large requests that stay inside the stretch. */
void spw_file_expect(struct spw_env *env, struct spw_file *file, uint64_t offset, uint64_t size,
		     enum spw_expectation expectation);

/* Commits what was written. The file is closed even if that fails. */
int spw_file_close(struct spw_env *env, struct spw_file *file);
int spw_try_close(struct spw_env *env, struct spw_file *file);
/* Closes without touching env->error: for files only read, or given up. */
void spw_file_release(struct spw_env *env, struct spw_file *file);

int spw_file_examine(struct spw_env *env, struct spw_file *file, struct spw_path_status *status);
int spw_try_examine_file(struct spw_env *env, struct spw_file *file,
			 struct spw_path_status *status);

/* Reads `size` bytes, or fewer only at the end of the file. */
int spw_file_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		  uint64_t offset, size_t *got);
int spw_try_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		 uint64_t offset, size_t *got);
/* Opens a file, reads up to `size` bytes from its start, and closes it. Follows no last link. */
int spw_try_read_start(struct spw_env *env, const char *path, void *data, size_t size, size_t *got);

/* Only a local file can be written anywhere but at its end. */
int spw_file_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		   uint64_t offset);
int spw_try_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		  uint64_t offset);
/* Opens a file, which is made if need be, writes to it and closes it. Follows no last link. */
int spw_path_write(struct spw_env *env, const char *path, struct spw_slice bytes, uint64_t offset);
/* For local files only. */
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

#endif
