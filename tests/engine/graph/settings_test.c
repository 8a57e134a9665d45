/* Settings, the limits behind their defaults, and the identity of code. */
#include "tests/engine/support/support.h"

#include "engine/graph/settings.h"
#include "engine/os/code.h"
#include "engine/os/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct spw_settings with(const char *name, const char *value)
{
	struct spw_settings settings;
	struct spw_error error;

	spw_settings_init(&settings);
	if (spw_settings_set(&settings, name, value, &error) != SPW_OK)
		fail_msg("%s", error.message);
	return settings;
}

static void values_are_read(void **state)
{
	(void)state;
	assert_int_equal(with("memory", "33554433").memory, MEBIBYTES(32) + 1);
	assert_int_equal(with("memory", "32768K").memory, MEBIBYTES(32));
	assert_int_equal(with("memory", "256m").memory, MEBIBYTES(256));
	assert_int_equal(with("memory", "1.5GiB").memory, MEBIBYTES(1536));
	assert_int_equal(with("memory", "2TB").memory, MEBIBYTES(2 << 20));
	assert_int_equal(with("memory", "50%").memory, spw_machine_measure("").memory / 2);
	assert_int_equal(with("workers", "0").workers, 0);
	assert_int_equal(with("workers", "64").workers, 64);
	assert_int_equal(with("compress", "-5").compress, -5);
	assert_int_equal(with("compress", "off").compress, SPW_COMPRESS_OFF);
	assert_int_equal(with("compress", "auto").compress, SPW_COMPRESS_AUTO);
	assert_int_equal(with("skip-bad", "5000000000").skip_bad, 5000000000);
	assert_int_equal(with("heartbeat", "0.0625").heartbeat * 16, 1);
	assert_int_equal(with("work-group", "4321").work_group, 4321);
	assert_true(with("work-group", "root").work_group_given);
	assert_int_equal(with("compression", "GZ").compression.archive, SPW_GZIP);
	assert_true(with("compression", "none").compression.given);
	assert_false(with("compression", "auto").compression.given);
	assert_true(with("restart", "yes").restart);
	assert_false(with("restart", "no").restart);
	assert_int_equal(strcmp(with("work-dir", "a b").work_dir, "a b"), 0);
}

static void junk_is_refused_by_name_and_changes_nothing(void **state)
{
	static char long_path[PATH_MAX + 1];
	static const char *const cases[][12] = {
		{ "memory", "", "G", "31M", " 64M", "+64M", "64MM", "1e9", "64.M", "101%", "0%" },
		{ "memory", "18446744073709551616", "17179869185G", "0x4000000", "nan" },
		{ "workers", "", "-1", "1.5", "2 ", "4294967298" },
		{ "compress", "", "-", "23", "--1", "4294967297", "2147483647", "-2147483648" },
		{ "restart", "", "perhaps" },
		{ "skip-bad", "-1", "18446744073709551617" },
		{ "heartbeat", "0", "-1", "inf", "1s", "1,5", "9999999" },
		{ "work-dir", "", long_path },
		{ "work-group", "", "-1", "4294967295", "no such group" },
		{ "compression", "", "rar", "snappy" },
		{ "colour", "blue" },
	};
	struct spw_settings settings;
	uint8_t before[sizeof(settings)];
	struct spw_error error;

	(void)state;
	memset(long_path, 'p', PATH_MAX);
	spw_settings_init(&settings);
	memcpy(before, &settings, sizeof(settings));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		for (const char *const *value = &cases[i][1]; *value != NULL; value++) {
			if (spw_settings_set(&settings, cases[i][0], *value, &error) != SPW_EINVAL)
				fail_msg("%s took \"%s\"", cases[i][0], *value);
			assert_non_null(strstr(error.message, cases[i][0]));
			assert_memory_equal(&settings, before, sizeof(settings));
		}
	}
}

static void write_nested(const char *path, const char *text)
{
	char folder[PATH_MAX];

	for (const char *end = strchr(path, '/'); end != NULL; end = strchr(end + 1, '/')) {
		(void)snprintf(folder, sizeof(folder), "%.*s", (int)(end - path), path);
		assert_true(file_exists(folder) || mkdir(folder, 0700) == 0);
	}
	write_text(path, text);
}

static void check_machine(int64_t memory, uint64_t processors)
{
	assert_int_equal(spw_machine_measure(".").memory, memory);
	assert_int_equal(spw_machine_measure(".").processors, processors);
}

static void the_tightest_version_2_group_counts(void **state)
{
	struct spw_machine bare = spw_machine_measure(".");

	(void)state;
	write_nested("proc/self/cgroup", "0::/outer/inner\n");
	write_nested("sys/fs/cgroup/outer/inner/memory.max", "max\n");
	write_nested("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
	check_machine((int64_t)bare.memory, bare.processors);
	write_nested("sys/fs/cgroup/memory.max", "209715200\n");
	write_nested("sys/fs/cgroup/outer/memory.max", "104857600\n");
	write_nested("sys/fs/cgroup/outer/cpu.max", "150000 100000\n");
	check_machine(MEBIBYTES(100), spw_min(bare.processors, 2));
	write_nested("sys/fs/cgroup/outer/inner/cpu.max", "5000 100000\n");
	check_machine(MEBIBYTES(100), 1);
}

static void a_container_sees_its_version_1_group_at_the_top(void **state)
{
	uint64_t processors = spw_machine_measure(".").processors;

	(void)state;
	write_nested("proc/self/cgroup", "junk\n4:memory:/box/1\n2:cpuacct,cpu:/box/1\n0::/\n");
	write_nested("sys/fs/cgroup/memory/memory.limit_in_bytes", "104857600\n");
	write_nested("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
	write_nested("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
	check_machine(MEBIBYTES(100), processors);
	write_nested("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
	check_machine(MEBIBYTES(100), 1);
}

static int leave_slurm(void **state)
{
	(void)state;
	return unsetenv("SLURM_MEM_PER_NODE") | unsetenv("SLURM_MEM_PER_CPU") |
	       unsetenv("SLURM_CPUS_PER_TASK");
}

static void defaults_follow_slurm(void **state)
{
	(void)state;
	assert_int_equal(setenv("SLURM_MEM_PER_NODE", "0", 1), 0); /* the whole node */
	assert_int_equal(setenv("SLURM_MEM_PER_CPU", "80", 1), 0);
	assert_int_equal(setenv("SLURM_CPUS_PER_TASK", "3", 1), 0);
	assert_int_equal(with("restart", "no").memory, MEBIBYTES(60));
	assert_int_equal(setenv("SLURM_MEM_PER_NODE", "160", 1), 0);
	assert_int_equal(with("restart", "no").memory, MEBIBYTES(40));
	assert_int_equal(setenv("SLURM_CPUS_PER_TASK", "1", 1), 0);
	assert_int_equal(with("restart", "no").memory, SPW_LEAST_MEMORY);
	assert_int_equal(with("restart", "no").workers, 1);
}

static uint64_t identity(void (*function)(void))
{
	struct spw_digest digest = { 0 };

	spw_digest_add_code(&digest, function);
	return digest.low;
}

static uint64_t own_identity(void)
{
	return identity((void (*)(void))identity);
}

static void code_keeps_its_identity_in_another_process(void **state)
{
	char expected[24];
	int status;

	(void)state;
	assert_int_not_equal(own_identity(), identity((void (*)(void))with));
	assert_int_not_equal(own_identity(), identity(abort));
	assert_int_not_equal(own_identity(), identity(NULL));
	assert_int_not_equal(identity(NULL), 0);
	(void)snprintf(expected, sizeof(expected), "%" PRIu64, own_identity());
	if (fork() == 0)
		_exit(execl("/proc/self/exe", "settings_test", "--identity", expected, NULL));
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_read),
		cmocka_unit_test(junk_is_refused_by_name_and_changes_nothing),
		FOLDER_TEST(the_tightest_version_2_group_counts),
		FOLDER_TEST(a_container_sees_its_version_1_group_at_the_top),
		cmocka_unit_test_teardown(defaults_follow_slurm, leave_slurm),
		cmocka_unit_test(code_keeps_its_identity_in_another_process),
	};

	if (count == 3 && strcmp(arguments[1], "--identity") == 0)
		return parse_number(spw_string(arguments[2])) != own_identity();
	return cmocka_run_group_tests(tests, leave_slurm, NULL);
}
