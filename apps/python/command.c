/* apps/python/command.c - submit and shell, which hand over to the Python package. */
#include "apps/cli/console.h"
#include "apps/cli/job.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The build names an interpreter and the folder of the package. If it found none, try these. */
#ifndef PYTHON_PROGRAM
#define PYTHON_PROGRAM "python3"
#define PYTHON_PACKAGES ""
#endif

enum { MOST_OPTIONS_GIVEN = 256, LEADING_WORDS = 4 };

static struct {
	char *words[MOST_OPTIONS_GIVEN];
	size_t count;
} given;

static const char *forward(spw_job *job, void *name, const char *value)
{
	if (given.count == MOST_OPTIONS_GIVEN)
		return "that is more than 256 options";
	if (asprintf(&given.words[given.count], "--%s%s%s", (const char *)name, value ? "=" : "",
		     value ? value : "") < 0)
		return "out of memory";
	given.count++;
	return NULL;
}

static const char *check_and_forward(spw_job *job, void *name, const char *value)
{
	const char *problem = parse_setting(job, name, value);

	return problem ? problem : forward(job, name, value);
}

/* An option of spark-submit that cannot change a result. It only sets its key in SparkConf. */
#define JVM_OPTION(name, value)                                                                    \
	{                                                                                          \
		name, 0, value, "for Spark's JVMs; has no effect", forward, name                   \
	}

static const struct command_option options[] = {
	SETTING_OPTIONS(check_and_forward),
	{ "work-dir", 0, "DIR", "for checkpoints (the temporary folder)", check_and_forward,
	  "work-dir" },
	{ "stats", 0, "FILE", "write the job's figures as JSON", forward, "stats" },
	{ "quiet", 0, NULL, "show no progress and no notices", forward, "quiet" },
	{ "progress", 0, NULL, "show progress even without a terminal", forward, "progress" },
	{ "conf", 0, "KEY=VALUE", "a default for SparkConf; may be repeated", forward, "conf" },
	{ "master", 0, "URL", "local, local[N], local[*], or a Spark master", forward, "master" },
	{ "name", 0, "NAME", "the application's name", forward, "name" },
	{ "driver-memory", 0, "SIZE", "--memory, unless that or the script sets it", forward,
	  "driver-memory" },
	{ "files", 0, "FILE,...", "as with sc.addFile()", forward, "files" },
	{ "py-files", 0, "FILE,...", "as with sc.addPyFile()", forward, "py-files" },
	{ "properties-file", 0, "FILE", "defaults for SparkConf, one on each line", forward,
	  "properties-file" },
	{ "deploy-mode", 0, "MODE", "client, which is the only one", forward, "deploy-mode" },
	JVM_OPTION("driver-cores", "N"),
	JVM_OPTION("driver-java-options", "TEXT"),
	JVM_OPTION("executor-cores", "N"),
	JVM_OPTION("executor-memory", "SIZE"),
	JVM_OPTION("jars", "FILE,..."),
	JVM_OPTION("num-executors", "N"),
	JVM_OPTION("packages", "NAME,..."),
	JVM_OPTION("queue", "NAME"),
	JVM_OPTION("total-executor-cores", "N"),
	{ 0 },
};

/* Whether there is a file of this name in the executable's folder. Its path is then in `path`. */
static bool find_beside_executable(const char *name, char path[PATH_MAX])
{
	size_t name_size = strlen(name) + 1;
	ssize_t size = readlink("/proc/self/exe", path, PATH_MAX - name_size);
	char *slash = size > 0 ? memrchr(path, '/', (size_t)size) : NULL;

	if (slash == NULL)
		return false;
	memcpy(slash + 1, name, name_size);
	return access(path, F_OK) == 0;
}

/* A command that has not been installed has its package beside it. */
static const char *find_packages(char folder[PATH_MAX])
{
	if (!find_beside_executable("python/spillway", folder))
		return PYTHON_PACKAGES;
	*strrchr(folder, '/') = '\0';
	return folder;
}

/* pip puts the command beside the interpreter, whose environment need not be on the PATH. */
static const char *find_python(char path[PATH_MAX])
{
	bool is_bare_name = strchr(PYTHON_PROGRAM, '/') == NULL;

	return is_bare_name && find_beside_executable(PYTHON_PROGRAM, path) ? path : PYTHON_PROGRAM;
}

static bool prepare_environment(bool own_python)
{
	char folder[PATH_MAX];
	const char *packages = own_python ? find_packages(folder) : "";
	const char *others = getenv("PYTHONPATH");
	bool has_others = others && *others;
	char *path;
	bool prepared;

	/* With a fixed seed, a set in the script has the same order at every start. */
	if (setenv("PYTHONHASHSEED", "0", 0) != 0)
		return false;
	if (!*packages)
		return true;
	if (asprintf(&path, "%s%s%s", has_others ? others : "", has_others ? ":" : "", packages) <
	    0)
		return false;
	prepared = setenv("PYTHONPATH", path, 1) == 0;
	free(path);
	return prepared;
}

static int run_python(struct invocation *invocation)
{
	char path[PATH_MAX];
	const char *chosen = getenv("SPILLWAY_PYTHON");
	const char *python = chosen && *chosen ? chosen : find_python(path);
	const char *leading[LEADING_WORDS] = { python, "-m", "spillway",
					       invocation->command->name };
	const char **words =
		calloc(LEADING_WORDS + given.count + invocation->operand_count + 2, sizeof(*words));

	if (words && prepare_environment(python != chosen)) {
		size_t count = 0;

		for (size_t i = 0; i < LEADING_WORDS; i++)
			words[count++] = leading[i];
		for (size_t i = 0; i < given.count; i++)
			words[count++] = given.words[i];
		if (invocation->operand_count > 0)
			words[count++] = "--";
		for (size_t i = 0; i < invocation->operand_count; i++)
			words[count++] = invocation->operands[i];
		execvp(python, (char *const *)words);
	}
	console_say("running %s: %s; name a Python that has the package in SPILLWAY_PYTHON", python,
		    strerror(errno));
	free((void *)words);
	return EXIT_FAILURE;
}

static const char *check_submit(const struct invocation *invocation)
{
	return invocation->operand_count == 0 ? "name a script" : NULL;
}

static const char *check_shell(const struct invocation *invocation)
{
	return invocation->operand_count > 0 ? "the shell takes no operands" : NULL;
}

const struct command submit_command = {
	.name = "submit",
	.operands = "SCRIPT [ARGUMENT...]",
	.summary = "Run a PySpark script, with no JVM",
	.details =
		"The script's `import pyspark` gets the package spillway. Options go before the\n"
		"script. If it is killed or fails, run it again with the same arguments: it\n"
		"skips its finished stages and actions, except those that an edit has changed.",
	.options = options,
	.options_come_first = true,
	.check = check_submit,
	.run = run_python,
};

const struct command shell_command = {
	.name = "shell",
	.operands = "",
	.summary = "Start Python's prompt with spark and sc ready",
	.details =
		"Ctrl-C cancels a job and keeps the prompt. Tab completes names. The history is\n"
		"kept in ~/.spillway_history.",
	.options = options,
	.check = check_shell,
	.run = run_python,
};
