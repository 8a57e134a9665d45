/* tests/engine/faults/fault_start.h - one start of a job, in a child process, with a fault planted.
 */
#ifndef TESTS_ENGINE_FAULTS_FAULT_START_H
#define TESTS_ENGINE_FAULTS_FAULT_START_H

#include "spill/error.h"
#include "tests/engine/faults/fault_jobs.h"

#include <stdatomic.h>

/* Each has its own idea of a step, and counts only those. */
enum fault_kind {
	CRASH,          /* SIGKILL for all its processes, before a step that changes the disk */
	DISK_FULL,      /* ENOSPC for a step that may take room, and for all such after it */
	IO_ERROR,       /* EIO for one step of any kind */
	INTERRUPTED,    /* EINTR for one pread or pwrite */
	SHORT,          /* one pread or pwrite moves half of its bytes */
	NO_MEMORY,      /* one allocation is refused */
	NO_MORE_MEMORY, /* and so are all after it */
};

#define NEVER UINT64_MAX

struct setting {
	const char *name;
	const char *workers;
	bool shared;  /* the directory seems to be on NFS, so the store is kept by snapshots */
	bool journal; /* stages count as small; otherwise they commit as large ones do */
	bool direct;  /* runs go by libaio and O_DIRECT */
};

struct start {
	const struct fault_job *job;
	const struct setting *setting;
	enum fault_kind kind;
	uint64_t step; /* from 0, among all its processes */
};

struct ending {
	int wait_status;
	_Atomic uint64_t steps;
	_Atomic uint64_t steps_in_threads;
	_Atomic uint64_t writes_of_writers;
	_Atomic uint64_t writes_to_journal;
	_Atomic uint64_t aio_contexts;
	char fault[256]; /* the step that was hit, or empty */
	bool saved;      /* the job's last action succeeded */
	int result;
	struct spw_error error;
	char damage[256]; /* a notice of a damaged run or store, or empty */
	int64_t leaked_bytes;
	int64_t leaked_descriptors;
	bool leaked_process;
	int64_t runs_written, merge_passes, tasks_reused;
};

/* Returns once all its processes have ended. The result is valid until the next call. */
const struct ending *run_start(const struct start *start);

/* For the system calls that the test program replaces. They do nothing outside a start. */

/* Returns the errno with which a pread or pwrite is to fail, or 0. May lower `size`. */
int start_transfer(size_t *size);
/* The same for LMDB's sync, and the write that commits, which the fault hook cannot see. */
int start_store_step(int fd);
bool start_is_running(void);
bool start_is_shared(void);

#endif
