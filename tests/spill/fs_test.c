/* Paths, drafts and trees, on local files and on a file system that is mounted for the test. */
#include "tests/spill/support.h"

#include "spill/fs/draft.h"
#include "spill/fs/local.h"
#include "tests/spill/memory_fs.h"

#include <errno.h>
#include <fcntl.h>

static void paths_are_split_at_their_last_name(void **state)
{
	static const char *const cases[][3] = {
		{ "b", ".", "b" },
		{ "a/b//", "a", "b" },
		{ "/a", "/", "a" },
		{ "/", "/", "" },
		{ "s3://bucket/key", "s3://bucket", "key" },
		{ "s3://bucket/", "s3://", "bucket" },
	};
	struct spw_path_parts parts;

	for (size_t i = 0; i < SPW_COUNT(cases); i++) {
		assert_ok(spw_path_split(cases[i][0], &parts));
		assert_string_equal(parts.directory, cases[i][1]);
		assert_string_equal(parts.name, cases[i][2]);
	}
	assert_true(spw_path_is_local("./s3://bucket") && spw_path_is_local("12:30://x"));
}

static void an_unknown_scheme_is_named_without_the_rest(void **state)
{
	struct spw_env *env = *state;
	struct spw_file file;

	assert_int_equal(spw_file_open(env, &file, "ftp://me:secret@host/x", O_RDONLY), SPW_EIO);
	assert_non_null(strstr(env->error.message, "ftp://"));
	assert_non_null(strstr(env->error.message, "not supported"));
	assert_null(strstr(env->error.message, "secret"));
}

static int draft_text(struct spw_env *env, const char *path, const char *text, int outcome)
{
	struct spw_draft draft;

	assert_ok(spw_draft_create(env, &draft, path));
	assert_ok(spw_file_write(env, &draft.file, text, strlen(text), 0));
	return spw_draft_end(env, &draft, outcome);
}

static bool count_name(void *count, const char *name)
{
	++*(size_t *)count;
	return true;
}

static void check_drafts(struct spw_env *env, const char *directory)
{
	char path[PATH_MAX];
	char text[16] = "";
	size_t names = 0;
	size_t got;

	assert_ok(spw_path_join(path, directory, "file"));
	assert_ok(draft_text(env, path, "the first", SPW_OK));
	assert_ok(draft_text(env, path, "second", SPW_OK));
	assert_int_equal(draft_text(env, path, "given up", SPW_EDATA), SPW_EDATA);
	assert_ok(spw_try_read_start(env, path, text, sizeof(text) - 1, &got));
	assert_string_equal(text, "second");
	assert_ok(spw_try_list(env, directory, count_name, &names));
	assert_int_equal(names, 1);
}

static void a_draft_replaces_a_file_whole_or_not_at_all(void **state)
{
	struct spw_env *env = *state;

	check_drafts(env, env->directory);
	memory_fs_mount(env);
	check_drafts(env, "mem://b");
	memory_fs_mount_without_rename(env);
	check_drafts(env, "mem://b");
}

static void what_only_local_files_have_is_refused_elsewhere(void **state)
{
	struct spw_env *env = *state;
	struct spw_file file;

	memory_fs_mount(env);
	memory_fs_put("mem://b/tree/deep/file", spw_string("x"));
	assert_ok(spw_file_open(env, &file, "mem://b/tree/deep/file", O_RDONLY));
	spw_file_set_direct(env, &file, true);
	assert_false(file.direct);
	assert_int_equal(spw_local_lock(env, &file), ENOTSUP);
	spw_file_release(env, &file);
	assert_int_equal(spw_try_rename(env, env->directory, "mem://b/moved"), EXDEV);
	assert_ok(spw_tree_remove(env, "mem://b/tree"));
	assert_int_equal(memory_fs_count("mem://b"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(paths_are_split_at_their_last_name),
		env_test(an_unknown_scheme_is_named_without_the_rest),
		env_test(a_draft_replaces_a_file_whole_or_not_at_all),
		env_test(what_only_local_files_have_is_refused_elsewhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
