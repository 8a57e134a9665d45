/*
 * tests/engine/faults/faults_test.c - a fault at every step of a job. docs/testing.md has the
 * method.
 *
 *   faults_test                  a seeded share of the steps
 *   faults_test all [PATTERN]    every step, of the sweeps whose names match
 *
 * SPILLWAY_FAULT_SEED, a hexadecimal number, is the seed. `make check` sets it from the commit.
 * SPILLWAY_FAULT_DIR is a folder to work in, in place of /dev/shm.
 */
#include "tests/engine/faults/fault_start.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#define OLD_LINE "an older output\n"
#define RENDERED "rendered.csv"
#define NFS_MAGIC 0x6969
#define REPLACES_LIBC __attribute__((visibility("default")))

enum { USUAL_SEED = 7, TRIALS_IN_SHARE = 3, STEPS_OF_RECOVERY = 8 };

/*
 * These take the place of the C library's, for LMDB too. So the disk hears of the syncs
 * that are really made, and not of those that the engine announces to its hook.
 */

/* The files are in memory, so there is nothing else to do. */
REPLACES_LIBC int fsync(int fd)
{
	int error = start_store_step(fd);

	if (error == 0 && start_is_running())
		disk_note_sync(fd);
	errno = error;
	return error == 0 ? 0 : -1;
}

REPLACES_LIBC int fdatasync(int fildes)
{
	return fsync(fildes);
}

REPLACES_LIBC ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	errno = start_transfer(&nbytes);
	return errno != 0 ? -1 : syscall(SYS_pread64, fd, buf, nbytes, offset);
}

REPLACES_LIBC ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
	bool durable = start_is_running() && (fcntl(fd, F_GETFL) & O_DSYNC) != 0;
	int error = durable ? start_store_step(fd) : 0;
	ssize_t written;

	errno = error != 0 ? error : start_transfer(&nbytes);
	written = errno != 0 ? -1 : syscall(SYS_pwrite64, fd, buf, nbytes, offset);
	if (durable && written > 0)
		disk_note_durable_write(fd, buf, (size_t)written, offset);
	return written;
}

/* The one above is linked as pwrite64. LMDB may have been built to call this. */
REPLACES_LIBC ssize_t plain_pwrite(int fd, const void *buf, size_t nbytes,
				   off_t offset) __asm__("pwrite");

ssize_t plain_pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
	return pwrite(fd, buf, nbytes, offset);
}

REPLACES_LIBC int statfs(const char *file, struct statfs *buf)
{
	long result = syscall(SYS_statfs, file, buf);

	if (result == 0 && start_is_shared())
		buf->f_type = NFS_MAGIC;
	return (int)result;
}

/* Sweeps */

enum aftermath { POWER_STAYS, POWER_DROPS, POWER_GARBLES, ANY_OF_THEM };

static const struct setting alone = { "one process", "0", false };
static const struct setting journaled = { "journal", "0", .journal = true };
static const struct setting shared = { "snapshots", "0", true };
static const struct setting workers = { "two workers", "2", false };
static const struct setting direct = { "two workers, direct", "2", .direct = true };

static const struct method {
	const char *name;
	const struct setting *setting;
	enum fault_kind kind;
	enum aftermath aftermath;
	bool in_resume;   /* the start that is swept follows one that was killed half way */
	bool crash_again; /* the start after it crashes too */
	const struct fault_job *only; /* to save time; NULL is the sort, the join and the loop */
} methods[] = {
	{ "kill", &alone, CRASH, POWER_STAYS },
	{ "power loss, dropped", &alone, CRASH, POWER_DROPS },
	{ "power loss, garbled", &alone, CRASH, POWER_GARBLES },
	{ "two crashes", &alone, CRASH, ANY_OF_THEM, .crash_again = true },
	{ "crash in a resume", &alone, CRASH, ANY_OF_THEM, .in_resume = true },
	{ "kill", &shared, CRASH, POWER_STAYS },
	{ "power loss, dropped", &shared, CRASH, POWER_DROPS },
	{ "power loss, garbled", &shared, CRASH, POWER_GARBLES },
	{ "two crashes", &shared, CRASH, ANY_OF_THEM, .crash_again = true },
	{ "two crashes", &workers, CRASH, ANY_OF_THEM, .crash_again = true },
	{ "ENOSPC", &alone, DISK_FULL },
	{ "EIO", &alone, IO_ERROR },
	{ "EIO in a resume", &shared, IO_ERROR, .in_resume = true },
	{ "ENOSPC", &workers, DISK_FULL, .only = &join_job },
	{ "EINTR", &alone, INTERRUPTED },
	{ "short transfer", &alone, SHORT },
	{ "one allocation", &alone, NO_MEMORY },
	{ "all allocations", &alone, NO_MORE_MEMORY, .only = &join_job },
	{ "one allocation in a resume", &shared, NO_MEMORY, .in_resume = true, .only = &join_job },
	{ "two crashes", &alone, CRASH, ANY_OF_THEM, .crash_again = true, .only = &unpack_job },
	{ "ENOSPC", &alone, DISK_FULL, .only = &unpack_job },
	{ "EIO", &alone, IO_ERROR, .only = &unpack_job },
	{ "one allocation", &alone, NO_MEMORY, .only = &unpack_job },
	{ "two crashes", &workers, CRASH, ANY_OF_THEM, .crash_again = true, .only = &feed_job },
	{ "ENOSPC", &workers, DISK_FULL, .only = &feed_job },
	{ "EIO", &workers, IO_ERROR, .only = &feed_job },
	{ "two crashes", &alone, CRASH, ANY_OF_THEM, .crash_again = true, .only = &pack_job },
	{ "two crashes", &workers, CRASH, ANY_OF_THEM, .crash_again = true, .only = &pack_job },
	{ "EIO", &alone, IO_ERROR, .only = &pack_job },
	{ "one allocation", &alone, NO_MEMORY, .only = &pack_job },
	{ "two crashes", &workers, CRASH, ANY_OF_THEM, .crash_again = true, .only = &copy_job },
	{ "ENOSPC", &workers, DISK_FULL, .only = &copy_job },
	{ "power loss, dropped", &direct, CRASH, POWER_DROPS, .only = &bulk_job },
	{ "two crashes", &direct, CRASH, ANY_OF_THEM, .crash_again = true, .only = &bulk_job },
	{ "EIO", &direct, IO_ERROR, .only = &bulk_job },
	{ "two crashes", &alone, CRASH, ANY_OF_THEM, .crash_again = true, .only = &daily_job },
	{ "two crashes", &journaled, CRASH, ANY_OF_THEM, .crash_again = true, .only = &daily_job },
	{ "ENOSPC", &journaled, DISK_FULL, .only = &daily_job },
	{ "EIO", &alone, IO_ERROR, .only = &daily_job },
	{ "one allocation", &journaled, NO_MEMORY, .only = &daily_job },
	{ "two crashes", &journaled, CRASH, ANY_OF_THEM, .crash_again = true, .only = &query_job },
	{ "two crashes", &workers, CRASH, ANY_OF_THEM, .crash_again = true,
	  .only = &merging_query_job },
	{ "EIO", &alone, IO_ERROR, .only = &query_job },
	{ "two crashes", &alone, CRASH, ANY_OF_THEM, .crash_again = true, .only = &parquet_job },
	{ "ENOSPC", &workers, DISK_FULL, .only = &parquet_job },
	{ "one allocation", &journaled, NO_MEMORY, .only = &query_job },
	{ "one allocation", &journaled, NO_MEMORY, .only = &merging_query_job },
	{ "power loss, garbled", &journaled, CRASH, POWER_GARBLES, .only = &loop_job },
	{ "two crashes", &journaled, CRASH, ANY_OF_THEM, .crash_again = true },
	{ "EIO", &journaled, IO_ERROR, .only = &loop_job },
	{ "EIO in a resume", &journaled, IO_ERROR, .in_resume = true, .only = &loop_job },
};

static const struct fault_job *const jobs[] = { &sort_job,          &join_job,  &loop_job,
						&unpack_job,        &feed_job,  &pack_job,
						&copy_job,          &daily_job, &query_job,
						&merging_query_job, &bulk_job,  &parquet_job };

struct sweep {
	char name[96];
	uint64_t number;
	const struct fault_job *job;
	const struct method *method;
	char *answer;
	uint64_t crash_steps; /* of a whole start */
	uint64_t steps;       /* of the start that is swept */
	uint64_t steps_in_threads;
	uint64_t trials, errors, resumes, failures;
};

struct trial {
	struct sweep *sweep;
	uint64_t step;
	uint64_t random;
	bool saved;      /* by some start, which may then have begun to remove its runs */
	char story[768]; /* the faults so far */
	bool failed;
};

static bool every_step;
static uint64_t seed = USUAL_SEED;

static SPW_PRINTF(3, 4) void expect(struct trial *trial, bool holds, const char *format, ...)
{
	va_list arguments;

	if (holds || trial->failed)
		return;
	trial->failed = true;
	print_error("step %" PRIu64 ": %s", trial->step, trial->story);
	va_start(arguments, format);
	vprint_error(format, arguments);
	va_end(arguments);
	print_error("\n");
}

static void tell(struct trial *trial, const char *event)
{
	size_t used = strlen(trial->story);

	if (*event != '\0')
		(void)snprintf(trial->story + used, sizeof(trial->story) - used, "[%s] ", event);
}

/* The output */

static void write_old_output(const struct fault_job *job)
{
	char path[64];

	if (job->parts == 0) {
		write_text(job->output, OLD_LINE);
		return;
	}
	assert_return_code(mkdir(job->output, 0700), errno);
	(void)snprintf(path, sizeof(path), "%s/part-00000", job->output);
	write_text(path, OLD_LINE);
	(void)snprintf(path, sizeof(path), "%s/_SUCCESS", job->output);
	write_text(path, "");
}

/* Whether the file, unpacked if it is gzip, is the start of `*text`, which it then takes off. */
static bool file_begins(const char *path, const char **text)
{
	gzFile file = gzopen(path, "r");
	size_t room = strlen(*text) + 1;
	char *bytes = malloc(room);
	int size = file != NULL && bytes != NULL ? gzread(file, bytes, room) : -1;
	bool begins = size >= 0 && (size_t)size < room && memcmp(bytes, *text, size) == 0;

	begins &= file != NULL && gzclose(file) == Z_OK;
	*text += begins ? size : 0;
	free(bytes);
	return begins;
}

static bool output_is(const char *output, const char *text, unsigned parts)
{
	char path[64];

	if (parts == 0)
		return file_begins(output, &text) && *text == '\0';
	for (unsigned part = 0; part < parts; part++) {
		(void)snprintf(path, sizeof(path), "%s/part-%05u", output, part);
		if (!file_begins(path, &text))
			return false;
	}
	(void)snprintf(path, sizeof(path), "%s/_SUCCESS", output);
	return *text == '\0' && file_exists(path) && count_entries(output) == parts + 1;
}

static void check_output(struct trial *trial)
{
	const struct fault_job *job = trial->sweep->job;

	if (job->render != NULL
		    ? job->render(RENDERED) && output_is(RENDERED, trial->sweep->answer, 0)
		    : output_is(job->output, trial->sweep->answer, job->parts))
		return;
	expect(trial, !trial->saved, "the job succeeded, but its output is not the answer");
	expect(trial, output_is(job->output, OLD_LINE, job->parts > 0),
	       "the output is neither the old nor the new");
}

/* Starts */

static bool names_its_cause(const struct ending *ending, enum fault_kind kind)
{
	const char *message = ending->error.message;

	if (strchr(message, '\n') != NULL)
		return false;
	/* An action on a plan that could not be built returns SPW_EINVAL. */
	if (kind == NO_MEMORY || kind == NO_MORE_MEMORY)
		return ending->error.code == SPW_EMEMORY && strstr(message, "--memory") != NULL &&
		       (ending->result == SPW_EMEMORY || ending->result == SPW_EINVAL);
	/* Only LMDB gives up after a short write, and it guesses at the cause. */
	if (kind == SHORT)
		return ending->result == SPW_EIO && strstr(message, "checkpoint.mdb") != NULL;
	return kind != CRASH && kind != INTERRUPTED && ending->result == SPW_EIO &&
	       strstr(message, strerror(kind == DISK_FULL ? ENOSPC : EIO)) != NULL &&
	       strchr(message, '/') != NULL;
}

static const struct ending *start_job(struct trial *trial, enum fault_kind kind, uint64_t step)
{
	const struct start start = { trial->sweep->job, trial->sweep->method->setting, kind, step };
	const struct ending *ending = run_start(&start);
	bool struck = ending->steps > step;
	bool killed = WIFSIGNALED(ending->wait_status) && WTERMSIG(ending->wait_status) == SIGKILL;

	tell(trial, ending->fault);
	expect(trial, kind == CRASH && struck ? killed : ending->wait_status == 0,
	       "it ended with wait status %#x", ending->wait_status);
	expect(trial, ending->result == SPW_OK || (struck && names_its_cause(ending, kind)),
	       "it failed with %d: %s", ending->result, ending->error.message);
	/* A repair would hide a missing sync. */
	expect(trial, ending->damage[0] == '\0' || trial->saved, "committed work was lost: %s",
	       ending->damage);
	expect(trial, ending->leaked_bytes == 0, "%" PRId64 " bytes leaked", ending->leaked_bytes);
	expect(trial, ending->leaked_descriptors == 0, "a descriptor leaked");
	expect(trial, !ending->leaked_process, "a process was left behind");
	trial->saved |= ending->saved;
	check_output(trial);
	return ending;
}

static void follow_with(struct trial *trial, enum aftermath aftermath)
{
	if (aftermath == ANY_OF_THEM)
		aftermath = (enum aftermath)(random_next(&trial->random) % ANY_OF_THEM);
	if (aftermath == POWER_STAYS)
		return;
	tell(trial, aftermath == POWER_DROPS ? "dropped" : "garbled");
	disk_cut_power(aftermath == POWER_GARBLES ? &trial->random : NULL);
	check_output(trial);
}

static struct trial begin_trial(struct sweep *sweep, uint64_t step)
{
	disk_format();
	if (sweep->job->earlier != NULL) {
		const struct start start = { sweep->job->earlier, sweep->method->setting, CRASH,
					     NEVER };

		assert_int_equal(run_start(&start)->result, SPW_OK);
	}
	write_old_output(sweep->job);
	disk_settle();
	return (struct trial){ .sweep = sweep, .step = step, .random = random_at(seed, step) };
}

/* Returns how many steps the swept start took. */
static uint64_t run_trial(struct sweep *sweep, uint64_t step)
{
	const struct method *method = sweep->method;
	struct trial trial = begin_trial(sweep, step);
	const struct ending *ending;
	uint64_t steps;

	if (method->in_resume)
		start_job(&trial, CRASH, sweep->crash_steps / 2);
	ending = start_job(&trial, method->kind, step);
	steps = ending->steps;
	sweep->errors += ending->result < 0;
	sweep->steps_in_threads += ending->steps_in_threads;
	follow_with(&trial, method->aftermath);
	if (method->crash_again) {
		uint64_t left = sweep->crash_steps - (step < sweep->crash_steps ? step : 0);

		start_job(&trial, CRASH, random_next(&trial.random) % (left + STEPS_OF_RECOVERY));
		follow_with(&trial, method->aftermath);
	}
	if (method->kind == CRASH || ending->result < 0)
		sweep->resumes += start_job(&trial, CRASH, NEVER)->tasks_reused > 0;
	expect(&trial, count_entries(DISK) == (sweep->job->earlier != NULL ? 2 : 1),
	       "the job left files behind");
	follow_with(&trial, POWER_DROPS);
	sweep->trials++;
	sweep->failures += trial.failed;
	return steps;
}

static void rehearse(struct sweep *sweep)
{
	struct trial trial = begin_trial(sweep, NEVER);
	const struct ending *ending = start_job(&trial, CRASH, NEVER);

	assert_false(trial.failed);
	assert_in_range(ending->runs_written, 8, INT64_MAX);
	if (sweep->job->earlier != NULL)
		assert_in_range(ending->tasks_reused, 2, INT64_MAX);
	if (sweep->job != &query_job && sweep->job != &merging_query_job &&
	    sweep->job != &parquet_job)
		assert_in_range(ending->merge_passes, 1, INT64_MAX);
	if (sweep->job == &copy_job)
		assert_in_range(ending->writes_of_writers, 1, INT64_MAX);
	assert_int_equal(ending->writes_to_journal > 0, sweep->method->setting->journal);
	assert_int_equal(ending->aio_contexts > 0, sweep->method->setting->direct);
	sweep->crash_steps = ending->steps;
	sweep->steps = run_trial(sweep, NEVER);
	assert_in_range(sweep->steps, 1, INT64_MAX);
	if (sweep->job == &unpack_job)
		assert_in_range(sweep->steps_in_threads, 1, INT64_MAX);
	sweep->trials = sweep->resumes = 0;
}

static bool folder_takes_direct_io(void)
{
	int fd = open("probe", O_WRONLY | O_CREAT | O_DIRECT | O_CLOEXEC, 0600);

	return fd >= 0 && close(fd) == 0;
}

static void survives(void **state)
{
	struct sweep *sweep = *state;
	uint64_t random = random_at(seed, sweep->number);
	FILE *answer;

	if (sweep->method->setting->direct && !folder_takes_direct_io())
		skip();
	answer = create_file("answer");
	sweep->job->model(answer);
	close_file(answer);
	sweep->answer = read_file("answer", NULL);
	write_fault_inputs();
	rehearse(sweep);
	if (every_step) {
		for (uint64_t step = 0; step < sweep->steps; step++)
			run_trial(sweep, step);
		print_message("%s: %" PRIu64 " trials, %" PRIu64 " errors, %" PRIu64 " resumes\n",
			      sweep->name, sweep->trials, sweep->errors, sweep->resumes);
	} else {
		/* One from each stretch of the job. */
		for (uint64_t i = 0; i < TRIALS_IN_SHARE; i++)
			run_trial(sweep, (i * sweep->steps + random_next(&random) % sweep->steps) /
						 TRIALS_IN_SHARE);
	}
	/* A few seeded crashes may all come before the first commit, or after the last. */
	if (sweep->method->kind == CRASH && !every_step && sweep->resumes == 0)
		run_trial(sweep, sweep->steps / 2);
	free(sweep->answer);
	assert_int_equal(sweep->failures, 0);
	if (sweep->method->kind == CRASH)
		assert_in_range(sweep->resumes, 1, INT64_MAX);
}

static bool read_seed(void)
{
	const char *text = getenv("SPILLWAY_FAULT_SEED");
	char *end = "";

	if (text != NULL && *text != '\0')
		seed = strtoull(text, &end, 16);
	if (*end != '\0') {
		print_error("SPILLWAY_FAULT_SEED must be a hexadecimal number\n");
		return false;
	}
	print_message("SPILLWAY_FAULT_SEED=%" PRIx64 " repeats these trials\n", seed);
	return true;
}

static bool applies(const struct method *method, const struct fault_job *job)
{
	if (method->only != NULL)
		return method->only == job;
	return job == &sort_job || job == &join_job || job == &loop_job;
}

int main(int count, char **arguments)
{
	static struct sweep sweeps[COUNT_OF(jobs) * COUNT_OF(methods)];
	struct CMUnitTest tests[COUNT_OF(sweeps)];
	const char *folder = getenv("SPILLWAY_FAULT_DIR");
	size_t used = 0;

	every_step = count > 1;
	if (count > 3 || (every_step && strcmp(arguments[1], "all") != 0)) {
		print_error("usage: %s [all [PATTERN]]\n", arguments[0]);
		return EXIT_FAILURE;
	}
	if (!read_seed())
		return EXIT_FAILURE;
	if (count == 3)
		cmocka_set_test_filter(arguments[2]);
	/* Memory is fast, and does not give a removed directory's inode number to the next. */
	if (setenv("TMPDIR", folder != NULL ? folder : "/dev/shm", 1) != 0)
		return EXIT_FAILURE;
	for (size_t i = 0; i < COUNT_OF(sweeps); i++) {
		struct sweep *sweep = &sweeps[i];

		sweep->job = jobs[i % COUNT_OF(jobs)];
		sweep->method = &methods[i / COUNT_OF(jobs)];
		sweep->number = i;
		if (!applies(sweep->method, sweep->job))
			continue;
		(void)snprintf(sweep->name, sizeof(sweep->name), "%s; %s; %s", sweep->method->name,
			       sweep->method->setting->name, sweep->job->name);
		tests[used++] = folder_case(sweep->name, survives, sweep);
	}
	return _cmocka_run_group_tests("faults", tests, used, NULL, NULL);
}
