/* Work directories: their names, their lock, what is removed from them, status and clean. */
#include "tests/engine/support/support.h"

#include "engine/checkpoint/workdir.h"
#include "engine/checkpoint/workdir_lock.h"
#include "engine/checkpoint/workdir_names.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define WORK "out" SPW_WORKDIR_SUFFIX

static struct spw_env env;
static struct spw_workdir workdir;
static char *usual_temporary_folder;

/* TMPDIR moves, to keep `clean` away from the jobs of whoever runs the tests. */
static int set_up(void **state)
{
	const char *usual = getenv("TMPDIR");

	usual_temporary_folder = usual != NULL ? strdup(usual) : NULL;
	spw_env_init(&env, SPW_MIB);
	return enter_folder(state) != 0 || mkdir("tmp", 0700) != 0 ||
	       setenv("TMPDIR", "tmp", 1) != 0;
}

static int tear_down(void **state)
{
	int rc = usual_temporary_folder != NULL ? setenv("TMPDIR", usual_temporary_folder, 1)
						: unsetenv("TMPDIR");

	free(usual_temporary_folder);
	spw_workdir_close(&workdir, &env);
	spw_env_release(&env);
	return leave_folder(state) != 0 || rc != 0 || env.budget.used != 0;
}

static void open_job(const char *parent, const char *output)
{
	spw_workdir_close(&workdir, &env);
	if (spw_workdir_open(&workdir, &env, parent, &(struct spw_job_name){ output, 7 }) != SPW_OK)
		fail_msg("%s", env.error.message);
	assert_ptr_equal(env.directory, workdir.path);
}

static void leave_job(const char *parent, const char *output)
{
	open_job(parent, output);
	spw_workdir_close(&workdir, &env);
}

static void check_refused(int code, const char *mention)
{
	struct spw_workdir second;

	assert_int_equal(spw_workdir_open(&second, &env, NULL, &(struct spw_job_name){ "out", 0 }),
			 code);
	assert_non_null(strstr(env.error.message, mention));
	assert_null(second.path);
}

static void make_folder(const char *path)
{
	assert_int_equal(mkdir(path, 0755), 0);
}

static void every_spelling_of_an_output_gets_one_private_directory(void **state)
{
	static const char *const spellings[] = { "out",        "./out",    "out//",
						 "tmp/../out", "here/out", "out/." };
	struct stat directory;

	(void)state;
	make_folder("out");
	assert_int_equal(symlink(".", "here"), 0);
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		leave_job("made/on/demand", spellings[i]);
		open_job(NULL, spellings[i]);
		assert_int_equal(workdir.path[0], '/');
		assert_string_equal(strrchr(workdir.path, '/'), "/" WORK);
	}
	assert_int_equal(count_entries("made/on/demand"), 1);
	leave_job("made/on/demand", "tmp/out");
	assert_int_equal(count_entries("made/on/demand"), 2);
	assert_int_equal(stat(WORK, &directory), 0);
	assert_int_equal(directory.st_mode & 0777, 0700);
}

static void an_output_with_the_longest_name_gets_one_too(void **state)
{
	char name[NAME_MAX + 1] = { 0 };

	(void)state;
	memset(name, 'n', NAME_MAX);
	leave_job(NULL, name);
	assert_int_equal(spw_workdir_clean(&env, NULL, name), 1);
}

static void what_is_not_ours_is_refused(void **state)
{
	(void)state;
	assert_int_equal(symlink("tmp", WORK), 0);
	check_refused(SPW_EIO, "symbolic link");
	assert_int_equal(unlink(WORK), 0);
	write_text(WORK, "mine");
	check_refused(SPW_EIO, "not a directory");
	assert_int_equal(unlink(WORK), 0);

	make_folder(WORK);
	write_text(WORK "/thesis.tex", "mine");
	check_refused(SPW_EIO, "not spillway's");
	assert_int_equal(spw_workdir_clean(&env, NULL, WORK), 0);
	assert_int_equal(spw_workdir_clean(&env, NULL, NULL), 0);
	assert_int_equal(count_entries(WORK), 1);

	/* An empty one is what a kill just after mkdir leaves. */
	assert_int_equal(unlink(WORK "/thesis.tex"), 0);
	leave_job(NULL, "out");
	assert_int_equal(unlink(WORK "/lock"), 0);
	leave_job(NULL, "out");
}

static void another_users_directory_is_refused(void **state)
{
	(void)state;
	leave_job(NULL, "out");
	if (chown(WORK, geteuid() + 1, getegid()) != 0)
		skip();
	check_refused(SPW_EIO, "another user");
	assert_int_equal(spw_workdir_clean(&env, NULL, NULL), 0);
}

/* The process stays root while its files become nobody's, as under NFS's root_squash. */
static void a_directory_is_ours_if_our_files_get_its_owner(void **state)
{
	char home[PATH_MAX];
	int reopened;
	int cleaned;

	(void)state;
	assert_non_null(getcwd(home, sizeof(home)));
	assert_int_equal(chmod(".", 0777), 0);
	(void)setfsuid(NOBODY);
	if (geteuid() != 0 || faccessat(AT_FDCWD, home, W_OK, AT_EACCESS) != 0) {
		(void)setfsuid(geteuid());
		skip();
	}
	leave_job(NULL, "out");
	reopened = spw_workdir_open(&workdir, &env, NULL, &(struct spw_job_name){ "out", 0 });
	spw_workdir_close(&workdir, &env);
	cleaned = spw_workdir_clean(&env, NULL, "out");
	assert_int_equal(setfsuid(0), NOBODY);
	assert_int_equal(reopened, SPW_OK);
	assert_int_equal(cleaned, 1);
	assert_false(file_exists(WORK));
}

static void assert_permissions(const char *path, mode_t mode, gid_t group)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & ALLPERMS, mode);
	assert_int_equal(status.st_gid, group);
}

static void a_group_gets_old_and_new_runs_until_the_next_start(void **state)
{
	const gid_t group = geteuid() == 0 ? NOBODY : getegid();
	const mode_t usual_mask = umask(077);
	char path[PATH_MAX];
	struct spw_file file;

	(void)state;
	open_job(NULL, "out");
	write_text(WORK "/0000000000000001.run", "old");
	assert_int_equal(spw_workdir_share(&workdir, group), SPW_OK);
	assert_int_equal(spw_path_join(path, workdir.path, "0000000000000002.run"), 0);
	assert_int_equal(spw_file_open(&env, &file, path, O_WRONLY | O_CREAT), SPW_OK);
	spw_file_release(&env, &file);
	(void)umask(usual_mask);
	check_refused(SPW_EBUSY, "already running");
	assert_permissions(WORK, 02770, group);
	assert_permissions(WORK "/0000000000000001.run", 0660, group);
	assert_permissions(path, 0660, group);
	open_job(NULL, "out");
	assert_permissions(WORK, 0700, group);
}

static void a_running_job_is_neither_joined_nor_cleaned(void **state)
{
	(void)state;
	leave_job(NULL, "other");
	open_job(NULL, "out");
	check_refused(SPW_EBUSY, "already running");
	assert_int_equal(spw_workdir_clean(&env, NULL, "."), SPW_EBUSY);
	assert_true(spw_workdir_locked(&env, WORK));
	assert_false(file_exists("other" SPW_WORKDIR_SUFFIX));
}

static void copies_without_an_output_get_a_directory_each(void **state)
{
	struct spw_workdir second;

	(void)state;
	leave_job("tmp", NULL);
	open_job("tmp", NULL);
	assert_int_equal(count_entries("tmp"), 1);
	assert_int_equal(spw_workdir_open(&second, &env, "tmp", &(struct spw_job_name){ NULL, 7 }),
			 SPW_OK);
	assert_int_equal(count_entries("tmp"), 2);
	assert_int_equal(spw_workdir_remove(&second, &env), SPW_OK);
	assert_int_equal(count_entries("tmp"), 1);
}

static void the_lock_dies_with_its_last_holder(void **state)
{
	pid_t worker;

	(void)state;
	open_job(NULL, "out");
	worker = fork();
	assert_true(worker >= 0);
	if (worker == 0) {
		alarm(60); /* in case the test fails before it kills this */
		_exit(pause());
	}
	spw_workdir_close(&workdir, &env);
	assert_true(spw_workdir_locked(&env, WORK));
	assert_int_equal(kill(worker, SIGKILL), 0);
	open_job(NULL, "out");
	assert_int_equal(waitpid(worker, NULL, 0), worker);
}

/* False if it fails, or finds itself in company. */
static bool take_turns(void)
{
	for (int turn = 0; turn < 200; turn++) {
		int rc = spw_workdir_open(&workdir, &env, NULL, &(struct spw_job_name){ "out", 0 });

		if (rc == SPW_EBUSY)
			continue;
		if (rc != SPW_OK || !first_time(WORK "/alone" SPW_SCRATCH_SUFFIX) ||
		    spw_workdir_remove(&workdir, &env) != SPW_OK)
			return false;
	}
	return true;
}

static void starting_jobs_race_with_finishing_ones(void **state)
{
	enum { RIVALS = 4 };
	int failures = 0;
	int status;

	(void)state;
	for (int i = 0; i < RIVALS; i++) {
		if (fork() == 0)
			_exit(take_turns() ? 0 : 1);
	}
	for (int i = 0; i < RIVALS; i++) {
		assert_true(wait(&status) > 0);
		failures += status != 0;
	}
	assert_int_equal(failures, 0);
	assert_false(file_exists(WORK));
}

static int refuse_locks(void *argument, enum spw_io_step step, const char *path)
{
	return step == SPW_IO_LOCK ? ENOSYS : 0;
}

static void jobs_keep_apart_on_a_file_system_without_locks(void **state)
{
	env.io.fault = refuse_locks;
	a_running_job_is_neither_joined_nor_cleaned(state);
	assert_int_equal(spw_workdir_remove(&workdir, &env), SPW_OK);
	starting_jobs_race_with_finishing_ones(state);
	the_lock_dies_with_its_last_holder(state);
	spw_workdir_close(&workdir, &env);
	assert_false(spw_workdir_locked(&env, WORK));
}

static bool keep_run_and_staged(void *argument, uint64_t id)
{
	(void)argument;
	return id == 2 || id == UINT64_C(0xf00000000000000a);
}

static void only_our_files_are_removed(void **state)
{
	static const struct {
		const char *path;
		bool kept;
	} files[] = {
		{ WORK "/f00000000000000a.run", true },
		{ WORK "/0000000000000004.run", false },
		{ WORK "/0000000000000002.staged", true },
		{ WORK "/0000000000000003.staged/part-00000", false },
		{ WORK "/input.scratch", false },
		{ WORK "/" SPW_DB_NAME, true },
		{ WORK "/marathon.run", true },
	};

	(void)state;
	open_job(NULL, "out");
	make_folder(WORK "/0000000000000003.staged");
	for (size_t i = 0; i < COUNT_OF(files); i++)
		write_text(files[i].path, "x");
	assert_int_equal(spw_workdir_sweep(&workdir, &env, keep_run_and_staged, NULL), SPW_OK);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_int_equal(file_exists(files[i].path), files[i].kept);

	assert_int_equal(spw_workdir_remove(&workdir, &env), SPW_OK);
	assert_null(env.directory);
	assert_int_equal(count_entries(WORK), 2); /* with the lock */
	assert_int_equal(spw_workdir_status(&env, NULL, "out", NULL, NULL), 0);
	open_job(NULL, "out");
	assert_int_equal(unlink(WORK "/marathon.run"), 0);
	assert_int_equal(spw_workdir_remove(&workdir, &env), SPW_OK);
	assert_false(file_exists(WORK));
}

static struct spw_progress latest_progress;

static void remember(void *argument, const struct spw_status *status)
{
	assert_string_equal(strrchr(status->directory, '/'), "/" WORK);
	assert_string_equal(status->progress->activity,
			    status->progress->stage > 1 ? "merge" : "map");
	*(struct spw_status *)argument = *status;
	latest_progress = *status->progress;
}

static struct spw_status status_of(const char *path)
{
	struct spw_status status = { 0 };

	assert_int_equal(spw_workdir_status(&env, NULL, path, remember, &status), 1);
	return status;
}

static void status_shows_what_was_published(void **state)
{
	static const char *const paths[] = { "out", WORK, WORK "/", "." };
	const struct spw_progress progress = { "merge", 2, 3, 0.25, 4, 12, 1000 };

	(void)state;
	open_job(NULL, "out");
	write_numbers(WORK "/0000000000000001.run", 10000);
	spw_workdir_show_progress(&workdir, &progress);
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct spw_status status = status_of(paths[i]);

		assert_true(status.running);
		assert_int_equal(status.process, getpid());
		assert_in_range(status.disk_bytes, 1, SPW_MIB);
		assert_int_equal(latest_progress.stages, 3);
		assert_int_equal(latest_progress.seconds_left, 12);
	}
	leave_job(NULL, "out");
	assert_false(status_of("out").running);
	assert_int_equal(latest_progress.fraction * 100, 25);
	write_numbers(WORK "/" SPW_STATUS_NAME, 100);
	status_of("out");
	assert_int_equal(latest_progress.fraction * 100, 0);
}

static void staged_parts_count_as_disk_use(void **state)
{
	uint64_t before;

	(void)state;
	leave_job(NULL, "out");
	assert_int_equal(mkdir(WORK "/1.staged", 0700), 0);
	assert_int_equal(mkdir(WORK "/1.staged/parts", 0700), 0);
	before = status_of("out").disk_bytes;
	write_numbers(WORK "/1.staged/parts/part-00000", 10000);
	assert_in_range(status_of("out").disk_bytes, before + 1, UINT64_MAX);
}

static void jobs_are_found_once_wherever_they_are(void **state)
{
	(void)state;
	leave_job(NULL, "out");
	leave_job("chosen", "far");
	leave_job(NULL, NULL);
	assert_int_equal(spw_workdir_status(&env, NULL, NULL, NULL, NULL), 2);
	assert_int_equal(spw_workdir_status(&env, ".", NULL, NULL, NULL), 2);
	assert_int_equal(spw_workdir_status(&env, "chosen", NULL, NULL, NULL), 3);
	assert_int_equal(spw_workdir_status(&env, "chosen", "far", NULL, NULL), 1);
	assert_int_equal(spw_workdir_status(&env, NULL, "chosen", NULL, NULL), 1);
	assert_int_equal(spw_workdir_status(&env, NULL, "no/such/output", NULL, NULL), 0);
	assert_int_equal(spw_workdir_clean(&env, "chosen", NULL), 3);
	assert_int_equal(count_entries("chosen") + count_entries("tmp"), 0);
	assert_false(file_exists(WORK));
}

#define WORKDIR_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORKDIR_TEST(every_spelling_of_an_output_gets_one_private_directory),
		WORKDIR_TEST(an_output_with_the_longest_name_gets_one_too),
		WORKDIR_TEST(what_is_not_ours_is_refused),
		WORKDIR_TEST(another_users_directory_is_refused),
		WORKDIR_TEST(a_directory_is_ours_if_our_files_get_its_owner),
		WORKDIR_TEST(a_group_gets_old_and_new_runs_until_the_next_start),
		WORKDIR_TEST(a_running_job_is_neither_joined_nor_cleaned),
		WORKDIR_TEST(copies_without_an_output_get_a_directory_each),
		WORKDIR_TEST(the_lock_dies_with_its_last_holder),
		WORKDIR_TEST(starting_jobs_race_with_finishing_ones),
		WORKDIR_TEST(jobs_keep_apart_on_a_file_system_without_locks),
		WORKDIR_TEST(only_our_files_are_removed),
		WORKDIR_TEST(status_shows_what_was_published),
		WORKDIR_TEST(staged_parts_count_as_disk_use),
		WORKDIR_TEST(jobs_are_found_once_wherever_they_are),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
