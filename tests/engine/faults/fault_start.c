#include "tests/engine/faults/fault_start.h"

#include "engine/graph/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	/* Leaves a merge about six, which is fewer than the jobs have runs. */
	DESCRIPTORS = 20,
	HANG_SECONDS = 120,
};

static const char *const step_names[] = {
	[SPW_IO_OPEN] = "open",     [SPW_IO_READ] = "read",       [SPW_IO_WRITE] = "write",
	[SPW_IO_SYNC] = "sync",     [SPW_IO_RENAME] = "rename",   [SPW_IO_REMOVE] = "remove",
	[SPW_IO_COMMIT] = "commit", [SPW_IO_EXAMINE] = "examine", [SPW_IO_LIST] = "list",
	[SPW_IO_MAKE] = "make",     [SPW_IO_PERMIT] = "permit",   [SPW_IO_LOCK] = "lock",
};

static struct ending *ending; /* shared with all the processes of a start */

/* Set in the child, whose own children inherit them. */
static const struct start *current;
static pid_t group;
static _Atomic int64_t bytes_held;
static atomic_bool inside_commit; /* until the hook hears of another step */

/* Counts a step, and tells whether the fault falls on it. */
static bool strikes(const char *action, const char *path)
{
	uint64_t step = atomic_fetch_add(&ending->steps, 1);
	bool lasts = current->kind == DISK_FULL || current->kind == NO_MORE_MEMORY;

	if (gettid() != getpid())
		ending->steps_in_threads++;
	if (step == current->step)
		(void)snprintf(ending->fault, sizeof(ending->fault), "%s %s", action, path);
	return step == current->step || (lasts && step > current->step);
}

static bool only_looks(enum spw_io_step step)
{
	return step == SPW_IO_READ || step == SPW_IO_EXAMINE || step == SPW_IO_LIST ||
	       step == SPW_IO_LOCK;
}

static int take_step(enum spw_io_step step, const char *path)
{
	if (current->kind == CRASH && !only_looks(step) && step != SPW_IO_OPEN &&
	    strikes(step_names[step], path) && kill(-group, SIGKILL) != 0)
		abort();
	if (current->kind == DISK_FULL && !only_looks(step) && step != SPW_IO_REMOVE)
		return strikes(step_names[step], path) ? ENOSPC : 0;
	return current->kind == IO_ERROR && strikes(step_names[step], path) ? EIO : 0;
}

static int fault_hook(void *argument, enum spw_io_step step, const char *path)
{
	ending->aio_contexts += step == SPW_IO_AIO_SETUP;
	/* If refused, every transfer is a pread or a pwrite, and no start waits for io_destroy().
	 */
	if (step == SPW_IO_DIRECT || step == SPW_IO_AIO_SETUP)
		return current->setting->direct ? 0 : EINVAL;
	if (step == SPW_IO_WRITE && getpid() != group && strstr(path, ".staged") != NULL)
		ending->writes_of_writers++;
	if (step == SPW_IO_WRITE && strstr(path, "/journal") != NULL)
		ending->writes_to_journal++;
	inside_commit = step == SPW_IO_COMMIT;
	return take_step(step, path);
}

int start_store_step(int fd)
{
	bool is_header = (fcntl(fd, F_GETFL) & O_DSYNC) != 0;

	if (current == NULL || !inside_commit)
		return 0;
	return take_step(is_header ? SPW_IO_WRITE : SPW_IO_SYNC, "inside LMDB");
}

int start_transfer(size_t *size)
{
	if (current == NULL || (current->kind != SHORT && current->kind != INTERRUPTED) ||
	    !strikes("a transfer", "by pread or pwrite"))
		return 0;
	if (current->kind == INTERRUPTED)
		return EINTR;
	*size -= *size / 2;
	return 0;
}

bool start_is_running(void)
{
	return current != NULL;
}

bool start_is_shared(void)
{
	return current != NULL && current->setting->shared;
}

static bool meter(ptrdiff_t change)
{
	bool refuses = current->kind == NO_MEMORY || current->kind == NO_MORE_MEMORY;

	if (change > 0 && refuses && strikes("an allocation", "from the budget"))
		return false;
	bytes_held += change;
	return true;
}

static void note_damage(void *argument, const char *message)
{
	if (strstr(message, "rebuilding") != NULL || strstr(message, "damaged") != NULL ||
	    strstr(message, "retrying") != NULL)
		(void)snprintf(ending->damage, sizeof(ending->damage), "%s", message);
}

static int64_t count_descriptors(void)
{
	int64_t count = 0;

	for (int fd = 0; fd < DESCRIPTORS; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static bool prepare_child(void)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS };
	const struct rlimit limit = { DESCRIPTORS, DESCRIPTORS };

	for (size_t i = 0; i < COUNT_OF(crashes); i++)
		(void)signal(crashes[i], SIG_DFL);
	closefrom(STDERR_FILENO + 1);
	alarm(HANG_SECONDS);
	group = getpid();
	/* Clearing huge pages would take longer than the job. */
	(void)prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	return setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	       setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static int run_job(spw_job *job)
{
	int result = spw_job_set(job, "memory", "48M");

	if (!current->setting->journal)
		job->settings.small_stage = 0;
	job->env.io.fault = fault_hook;
	job->env.budget.meter = meter;
	spw_job_on_notice(job, note_damage, NULL);
	if (result == SPW_OK)
		result = spw_job_set(job, "workers", current->setting->workers);
	if (result == SPW_OK)
		result = current->job->run(job);
	ending->saved = result == SPW_OK;
	return result == SPW_OK ? spw_job_finish(job) : result;
}

static int child_main(const struct start *start)
{
	spw_job *job = prepare_child() ? spw_job_new() : NULL;
	int64_t descriptors = count_descriptors();

	if (job == NULL)
		return EXIT_FAILURE;
	current = start;
	ending->result = run_job(job);
	ending->error = job->env.error;
	ending->runs_written = spw_job_stat(job, "runs_written");
	ending->merge_passes = spw_job_stat(job, "merge_passes");
	ending->tasks_reused = spw_job_stat(job, "tasks_reused");
	spw_job_free(job);
	ending->leaked_bytes = bytes_held;
	ending->leaked_descriptors = count_descriptors() - descriptors;
	ending->leaked_process = waitpid(-1, NULL, WNOHANG) >= 0;
	return EXIT_SUCCESS;
}

const struct ending *run_start(const struct start *start)
{
	pid_t process;

	if (ending == NULL) {
		ending = mmap(NULL, sizeof(*ending), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		assert_true(ending != MAP_FAILED);
		/* Adopts orphaned workers, to know when the last has gone. */
		assert_return_code(prctl(PR_SET_CHILD_SUBREAPER, 1), errno);
	}
	memset(ending, 0, sizeof(*ending));
	assert_return_code(fflush(NULL), errno);
	process = fork();
	assert_return_code(process, errno);
	if (process == 0)
		_exit(child_main(start));
	assert_int_equal(waitpid(process, &ending->wait_status, 0), process);
	while (wait(NULL) > 0)
		continue;
	return ending;
}
