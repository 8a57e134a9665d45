/* Staged outputs. Each test works in "work" and publishes in "out". */
#include "tests/formats/files.h"

#include "formats/files/input.h"
#include "formats/output/output.h"
#include "spill/fs/local.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#define TAG 0xabcdef
#define STAGED "work/0000000000abcdef.staged"
#define BUFFER (16 * SPW_KIB)
#define NOBODY 65534
#define CRASHED 77

static const struct spw_destination as_file = { .path = "out/result" };
static const struct spw_destination as_parts = { "out/result/", true, "0.txt" };
static const char *home;
static uint8_t noise[100000];

static int set_up(void **state)
{
	struct spw_env *env;

	assert_ok(enter_directory(state));
	env = *state;
	home = env->directory;
	env->directory = "work";
	random_fill(noise, sizeof(noise));
	(void)umask(022);
	return mkdir("work", 0777) != 0 || mkdir("out", 0777) != 0 ? -1 : 0;
}

static int tear_down(void **state)
{
	((struct spw_env *)*state)->directory = home;
	return leave_directory(state);
}

#define output_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

static size_t count_entries(const char *path)
{
	DIR *directory = opendir(path);
	size_t count = 0;

	assert_non_null(directory);
	while (readdir(directory) != NULL)
		count++;
	assert_ok(closedir(directory));
	return count - 2;
}

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_ok(lstat(path, &status));
	return status;
}

static struct spw_output *start(struct spw_env *env, const struct spw_destination *destination)
{
	struct spw_output *output;

	assert_ok(spw_output_open(&output, env, destination, TAG, BUFFER));
	assert_ok(spw_output_seek(output, 0, 0));
	return output;
}

static bool is_published(const char *path, struct spw_output_identity identity)
{
	struct spw_output_identity found;
	struct spw_env env = { 0 };

	return spw_output_examine(&env, path, &found) == SPW_OK &&
	       memcmp(&found, &identity, sizeof(found)) == 0;
}

static void publish(struct spw_output *output, const char *path)
{
	struct spw_output_identity identity;

	assert_ok(spw_output_finish(output, &identity));
	assert_false(is_published(path, identity));
	assert_ok(spw_output_publish(output));
	assert_true(is_published(path, identity));
	spw_output_free(output);
	assert_int_equal(count_entries("work"), 0);
}

static void write_output(struct spw_env *env, struct spw_destination destination, const char *text)
{
	struct spw_output *output = start(env, &destination);

	assert_ok(spw_output_append(output, spw_string(text)));
	publish(output, destination.path);
}

static void a_file_appears_only_when_published(void **state)
{
	struct spw_env *env = *state;
	struct spw_output *output;
	struct spw_file from;

	(void)umask(027);
	output = start(env, &as_file);
	put_file("source", spw_bytes(noise, sizeof(noise)));
	assert_ok(spw_file_open(env, &from, "source", O_RDONLY));
	assert_ok(spw_output_append(output, spw_bytes(noise, 7)));
	assert_ok(spw_output_append_file(output, &from, 7, sizeof(noise) - 7));
	assert_int_equal(spw_output_size(output), sizeof(noise));
	assert_int_equal(spw_output_append_file(output, &from, sizeof(noise), 1), SPW_EIO);
	assert_true(S_ISREG(status_of(STAGED).st_mode));
	assert_int_equal(count_entries("out"), 0);
	publish(output, as_file.path);
	assert_contents(env, as_file.path, spw_bytes(noise, sizeof(noise)));
	assert_int_equal(status_of(as_file.path).st_mode & ALLPERMS, 0640);
	spw_file_release(env, &from);
}

static void links_are_followed_and_mode_and_owner_kept(void **state)
{
	const uid_t owner = geteuid() == 0 ? NOBODY : geteuid();

	assert_ok(symlink("../hop", "out/result"));
	assert_ok(symlink("out/dangling", "hop"));
	write_output(*state, as_file, "first");
	assert_contents(*state, "out/dangling", spw_string("first"));
	assert_ok(chmod("out/dangling", 0662));
	assert_ok(chown("out/dangling", owner, (gid_t)-1));
	write_output(*state, as_file, "second");
	assert_contents(*state, "out/dangling", spw_string("second"));
	assert_true(S_ISLNK(status_of("out/result").st_mode));
	assert_int_equal(status_of("out/dangling").st_mode & ALLPERMS, 0662);
	assert_int_equal(status_of("out/dangling").st_uid, owner);
}

static void a_setgid_folder_gives_its_group(void **state)
{
	if (chown("out", (uid_t)-1, NOBODY) != 0)
		skip();
	assert_ok(chmod("out", S_ISGID | 0775));
	write_output(*state, (struct spw_destination){ .path = "out/file" }, "new");
	write_output(*state, as_parts, "new");
	assert_int_equal(status_of("out/file").st_gid, NOBODY);
	assert_int_equal(status_of("out/result/part-000000.txt").st_gid, NOBODY);
	assert_true(status_of("out/result").st_mode & S_ISGID);
	assert_int_equal(count_entries("out"), 2);
}

static void a_default_acl_counts_only_in_the_outputs_folder(void **state)
{
	assert_ok(spw_local_share(*state, "work", getegid()));
	write_output(*state, (struct spw_destination){ .path = "out/plain" }, "new");
	assert_int_equal(status_of("out/plain").st_mode & ALLPERMS, 0644);
	assert_ok(rename("work", "out/shared"));
	assert_ok(mkdir("work", 0700));
	assert_ok(chmod("out/shared", 0770));
	put_file("out/shared/model", spw_string(""));
	write_output(*state, (struct spw_destination){ .path = "out/shared/file" }, "new");
	assert_int_equal(status_of("out/shared/file").st_mode,
			 status_of("out/shared/model").st_mode);
}

static void attributes_are_kept_and_hard_links_keep_the_old_bytes(void **state)
{
	char value[8] = "";

	put_file(as_file.path, spw_string("old"));
	assert_ok(link(as_file.path, "out/twin"));
	if (setxattr(as_file.path, "user.origin", "census", 6, 0) != 0)
		skip();
	write_output(*state, as_file, "new");
	assert_int_equal(getxattr(as_file.path, "user.origin", value, sizeof(value)), 6);
	assert_string_equal(value, "census");
	assert_contents(*state, as_file.path, spw_string("new"));
	assert_contents(*state, "out/twin", spw_string("old"));
}

/* As between two XFS projects, nothing that lies in "work" can be moved out of it. */
static int confine_to_work(void *argument, enum spw_io_step step, const char *path)
{
	struct stat status;
	bool staged_in_work = lstat(STAGED, &status) == 0 && !S_ISLNK(status.st_mode);

	return step == SPW_IO_RENAME && (staged_in_work || spw_ends_with(path, ".probe")) ? EXDEV
											  : 0;
}

static void an_output_that_could_not_be_moved_is_staged_beside_its_place(void **state)
{
	struct spw_env *env = *state;

	env->io.fault = confine_to_work;
	write_output(env, (struct spw_destination){ .path = "out/file" }, "new");
	write_output(env, as_parts, "new");
	assert_contents(env, "out/file", spw_string("new"));
	assert_int_equal(count_entries("out"), 2);
}

static void assert_refused(struct spw_env *env, struct spw_destination destination,
			   const char *cause)
{
	bool is_stream;

	assert_true(spw_destination_check(env, &destination, &is_stream) < 0);
	assert_message(env, cause);
}

static void hopeless_destinations_are_refused_at_once(void **state)
{
	put_file("file", spw_string(""));
	assert_ok(symlink("loop", "loop"));
	assert_refused(*state, (struct spw_destination){ .path = "absent/x" }, "absent/x");
	assert_refused(*state, (struct spw_destination){ .path = "out" }, "Is a directory");
	assert_refused(*state, (struct spw_destination){ .path = "new/" }, "Is a directory");
	assert_refused(*state, (struct spw_destination){ .path = "file/x" }, "file");
	assert_refused(*state, (struct spw_destination){ .path = "loop" }, "symbolic links");
	assert_refused(*state, (struct spw_destination){ .path = "" }, "name");
	assert_refused(*state, (struct spw_destination){ "file", true, NULL }, "Not a directory");
	assert_refused(*state, (struct spw_destination){ NULL, true, NULL }, "standard output");
	assert_refused(*state, (struct spw_destination){ "out", true, "/x" }, "slash");
	assert_ok(mkdir("out/part-00000", 0777));
	assert_refused(*state, (struct spw_destination){ "out", true, NULL }, "holds part-00000");
}

static void a_file_that_joins_the_old_parts_stops_their_replacement(void **state)
{
	struct spw_output_identity identity;
	struct spw_output *output;

	write_output(*state, as_parts, "old");
	output = start(*state, &as_parts);
	assert_ok(spw_output_finish(output, &identity));
	put_file("out/result/thesis.tex", spw_string("mine"));
	assert_int_equal(spw_output_publish(output), SPW_EIO);
	assert_message(*state, "thesis.tex");
	assert_contents(*state, "out/result/part-000000.txt", spw_string("old"));
	spw_output_free(output);
}

static void seek_drops_what_follows_and_knows_what_is_missing(void **state)
{
	struct spw_output *output = start(*state, &as_parts);

	for (int part = 0; part < 3; part++) {
		assert_ok(spw_output_append(output, spw_string("abcdef")));
		assert_ok(spw_output_next_part(output));
	}
	assert_int_equal(spw_output_seek(output, 5, 0), SPW_DONE);
	assert_int_equal(spw_output_seek(output, 2, 7), SPW_DONE);
	assert_ok(spw_output_seek(output, 1, 2));
	assert_ok(spw_output_append(output, spw_string("!")));
	publish(output, as_parts.path);
	assert_int_equal(count_entries("out/result"), 3);
	assert_contents(*state, "out/result/part-000000.txt", spw_string("abcdef"));
	assert_contents(*state, "out/result/part-000010.txt", spw_string("ab!"));
	assert_contents(*state, "out/result/_SUCCESS", spw_string(""));
}

static void a_read_only_output_can_be_finished_twice(void **state)
{
	const uid_t user = geteuid();
	struct spw_output_identity identity;
	struct spw_output *output;
	int rc;

	assert_ok(chmod(".", 0755) | chmod("work", 0777) | chmod("out", 0777));
	if (user == 0 && seteuid(NOBODY) != 0)
		skip();
	if (faccessat(AT_FDCWD, home, X_OK, AT_EACCESS) != 0 && seteuid(user) == 0)
		skip();
	put_file(as_file.path, spw_string("old"));
	assert_ok(chmod(as_file.path, 0400));
	output = start(*state, &as_file);
	assert_ok(spw_output_append(output, spw_string("new")));
	assert_int_equal(status_of(STAGED).st_mode & ALLPERMS, 0600);
	assert_ok(spw_output_finish(output, &identity));
	rc = spw_output_seek(output, 0, 3);
	assert_ok(seteuid(user));
	assert_ok(rc);
	publish(output, as_file.path);
	assert_int_equal(status_of(as_file.path).st_mode & ALLPERMS, 0400);
}

static void a_full_disk_names_the_directory(void **state)
{
	struct fault full = { .step = SPW_IO_WRITE, .error = ENOSPC };
	struct spw_output *output = start(*state, &as_file);

	inject(*state, &full);
	assert_int_equal(spw_output_append(output, spw_bytes(noise, sizeof(noise))), SPW_EIO);
	assert_message(*state, "work/");
	assert_message(*state, "No space left");
	spw_output_free(output);
}

/* Crashes */

enum { CHUNK = 20001, CHUNKS = 4, CHUNKS_PER_PART = 2 };

/* What the file system lets be done to the directory of old parts. */
enum mobility { EXCHANGED, RENAMED, IMMOVABLE };

/* Shared with the process that crashes, and standing in for the checkpoints. */
struct trial {
	const struct spw_destination *destination;
	enum mobility mobility;
	long steps_left;
	unsigned renames;
	unsigned chunks; /* committed */
	struct spw_output_identity identity;
};

static int crash_in_time(void *argument, enum spw_io_step step, const char *path)
{
	struct trial *trial = argument;

	if (trial->steps_left-- == 0)
		_exit(CRASHED);
	if (step == SPW_IO_AIO_SETUP)
		return ENOSYS; /* a context is slow to tear down */
	if (step != SPW_IO_RENAME || trial->mobility == EXCHANGED)
		return 0;
	if (trial->mobility == IMMOVABLE && spw_ends_with(path, ".old"))
		return EXDEV;
	if (!spw_ends_with(path, "/result") || access(path, F_OK) != 0)
		return 0;
	trial->renames++;
	return trial->mobility == IMMOVABLE ? EXDEV : EINVAL;
}

static int seek_to_committed(struct spw_output *output, const struct trial *trial)
{
	bool parts = trial->destination->parts;
	unsigned part = parts && trial->chunks > 0 ? (trial->chunks - 1) / CHUNKS_PER_PART : 0;

	return spw_output_seek(output, part, (trial->chunks - part * CHUNKS_PER_PART) * CHUNK);
}

static int write_rest(struct spw_output *output, struct trial *trial)
{
	int rc = seek_to_committed(output, trial);

	/* Some of the parts have been moved into place, so all are written again. */
	if (rc == SPW_DONE && trial->mobility == IMMOVABLE) {
		trial->chunks = 0;
		rc = seek_to_committed(output, trial);
	}
	while (rc == SPW_OK && trial->chunks < CHUNKS) {
		if (trial->destination->parts && trial->chunks == CHUNKS_PER_PART)
			rc = spw_output_next_part(output);
		if (rc == SPW_OK)
			rc = spw_output_append(output,
					       spw_bytes(noise + trial->chunks * CHUNK, CHUNK));
		if (rc == SPW_OK)
			rc = spw_output_sync(output);
		trial->chunks += rc == SPW_OK;
	}
	if (rc == SPW_OK)
		rc = spw_output_finish(output, &trial->identity);
	return rc != SPW_OK ? rc : spw_output_publish(output);
}

static bool crashes(struct spw_env *env, struct trial *trial)
{
	struct spw_output *output;
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(spw_output_open(&output, env, trial->destination, TAG, BUFFER) != SPW_OK ||
		      write_rest(output, trial) != SPW_OK);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == CRASHED));
	return status != 0;
}

static void put_old_output(bool parts)
{
	char path[64];

	if (!parts) {
		put_file("out/result", spw_string("old"));
		return;
	}
	/* Long enough that a seek would accept them for the new parts. */
	(void)mkdir("out/result", 0750);
	for (int part = 0; part < 3; part++) {
		(void)snprintf(path, sizeof(path), "out/result/part-%05d0.txt", part);
		put_file(path, spw_bytes(noise + 1, CHUNKS * CHUNK));
	}
}

static void assert_old_or_refused_as_input(struct spw_env *env)
{
	struct spw_input input = { 0 };

	if (spw_input_add(env, &input, "out/result") == SPW_OK) {
		assert_int_equal(spw_input_count(&input), 3);
		assert_contents(env, "out/result/part-000000.txt",
				spw_bytes(noise + 1, CHUNKS * CHUNK));
	} else {
		assert_message(env, "is incomplete");
	}
	spw_input_release(env, &input);
}

static void resume(struct spw_env *env, struct trial *trial)
{
	const bool parts = trial->destination->parts;
	struct spw_output *output;

	assert_ok(spw_output_open(&output, env, trial->destination, TAG, BUFFER));
	if (is_published("out/result", trial->identity)) {
		assert_int_equal(seek_to_committed(output, trial), SPW_DONE);
		assert_ok(spw_staged_remove(env, STAGED));
	} else {
		if (!parts)
			assert_contents(env, "out/result", spw_string("old"));
		else if (trial->mobility == IMMOVABLE)
			assert_old_or_refused_as_input(env);
		else if (trial->mobility == EXCHANGED)
			assert_contents(env, "out/result/part-000000.txt",
					spw_bytes(noise + 1, CHUNKS * CHUNK));
		assert_ok(write_rest(output, trial));
	}
	spw_output_free(output);
}

static void assert_new_output(struct spw_env *env, bool parts)
{
	const size_t size = CHUNKS_PER_PART * CHUNK;

	assert_int_equal(count_entries("work"), 0);
	assert_int_equal(count_entries("out"), 1);
	if (!parts) {
		assert_contents(env, "out/result", spw_bytes(noise, CHUNKS * CHUNK));
		return;
	}
	assert_int_equal(status_of("out/result").st_mode & ACCESSPERMS, 0750);
	assert_int_equal(count_entries("out/result"), 3);
	assert_contents(env, "out/result/part-000000.txt", spw_bytes(noise, size));
	assert_contents(env, "out/result/part-000010.txt", spw_bytes(noise + size, size));
}

static void crash_at_every_step(struct spw_env *env, const struct spw_destination *destination,
				enum mobility mobility)
{
	struct trial *trial = mmap(NULL, sizeof(*trial), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	long steps = 0;

	assert_true(trial != MAP_FAILED);
	env->io.fault = crash_in_time;
	env->io.fault_argument = trial;
	for (bool crashed = true; crashed; steps++) {
		*trial = (struct trial){ .destination = destination,
					 .mobility = mobility,
					 .steps_left = steps };
		put_old_output(destination->parts);
		crashed = crashes(env, trial);
		assert_true(crashed || (trial->renames > 0) == (mobility != EXCHANGED));
		trial->steps_left = -1;
		trial->renames = 0;
		resume(env, trial);
		assert_new_output(env, destination->parts);
	}
	assert_true(steps > 20);
	inject(env, NULL);
	assert_ok(munmap(trial, sizeof(*trial)));
}

static void a_crash_at_any_step_is_resumed(void **state)
{
	crash_at_every_step(*state, &as_file, EXCHANGED);
	assert_ok(unlink("out/result"));
	crash_at_every_step(*state, &as_parts, EXCHANGED);
	crash_at_every_step(*state, &as_parts, RENAMED);
	crash_at_every_step(*state, &as_parts, IMMOVABLE);
}

static int crash_when_absent(void *argument, enum spw_io_step step, const char *path)
{
	if (step == SPW_IO_RENAME && access("out/result", F_OK) != 0)
		_exit(CRASHED);
	return crash_in_time(argument, step, path);
}

static void cleaning_between_two_renames_keeps_the_old_parts(void **state)
{
	struct trial trial = { .destination = &as_parts, .mobility = RENAMED, .steps_left = -1 };
	struct spw_env *env = *state;
	glob_t found;

	put_old_output(true);
	env->io.fault = crash_when_absent;
	env->io.fault_argument = &trial;
	assert_true(crashes(env, &trial));
	inject(env, NULL);
	assert_ok(spw_staged_remove(env, STAGED));
	assert_int_equal(count_entries("work"), 0);
	assert_ok(glob("out/.spillway-*.old/part-*", 0, NULL, &found));
	assert_int_equal(found.gl_pathc, 3);
	globfree(&found);
}

/* The tests that call this come last, as the process stays in its new namespace. */
static bool enter_mount_namespace(void)
{
	return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static void parts_replace_those_in_a_lower_layer(void **state)
{
	static const char layers[] =
		"lowerdir=lower,upperdir=top/upper,workdir=top/work,redirect_dir=off";

	put_old_output(true);
	assert_ok(rename("out", "lower") | mkdir("out", 0777) | mkdir("top", 0777));
	if (!enter_mount_namespace() || mount("none", "top", "tmpfs", 0, NULL) != 0)
		skip();
	assert_ok(mkdir("top/upper", 0777) | mkdir("top/work", 0777));
	if (mount("none", "out", "overlay", 0, layers) != 0 && umount("top") == 0)
		skip();
	write_output(*state, as_parts, "new");
	assert_contents(*state, "out/result/part-000000.txt", spw_string("new"));
	assert_int_equal(count_entries("out/result"), 2);
	assert_int_equal(count_entries("out"), 1);
	assert_ok(umount("out"));
	assert_ok(umount("top"));
}

static void a_bind_mount_is_staged_beside_the_output(void **state)
{
	struct spw_output *output;

	if (!enter_mount_namespace() || mount("out", "out", NULL, MS_BIND, NULL) != 0)
		skip();
	assert_int_equal(status_of("out").st_dev, status_of("work").st_dev);
	assert_refused(*state, (struct spw_destination){ "out", true, NULL }, "mount point");
	output = start(*state, &as_parts);
	spw_output_free(output);
	assert_true(S_ISLNK(status_of(STAGED).st_mode));
	assert_int_equal(count_entries("out"), 1);
	assert_ok(spw_staged_remove(*state, STAGED));
	assert_int_equal(count_entries("out") + count_entries("work"), 0);
	a_crash_at_any_step_is_resumed(state);
	assert_ok(umount("out"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		output_test(a_file_appears_only_when_published),
		output_test(links_are_followed_and_mode_and_owner_kept),
		output_test(a_setgid_folder_gives_its_group),
		output_test(a_default_acl_counts_only_in_the_outputs_folder),
		output_test(attributes_are_kept_and_hard_links_keep_the_old_bytes),
		output_test(an_output_that_could_not_be_moved_is_staged_beside_its_place),
		output_test(hopeless_destinations_are_refused_at_once),
		output_test(a_file_that_joins_the_old_parts_stops_their_replacement),
		output_test(seek_drops_what_follows_and_knows_what_is_missing),
		output_test(a_read_only_output_can_be_finished_twice),
		output_test(a_full_disk_names_the_directory),
		output_test(a_crash_at_any_step_is_resumed),
		output_test(cleaning_between_two_renames_keeps_the_old_parts),
		output_test(parts_replace_those_in_a_lower_layer),
		output_test(a_bind_mount_is_staged_beside_the_output),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
