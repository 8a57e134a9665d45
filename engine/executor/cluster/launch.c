#include "engine/executor/cluster/launch.h"

#include "engine/executor/cluster/frame.h"
#include "engine/os/process.h"
#include "engine/os/self.h"
#include "spill/fs/local.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_NODES 100000

/* The exit statuses by which the scripts below, and the bridge, say what they lack. */
enum lack {
	NO_WORK_DIRECTORY = 91,
	NO_DIRECTORY = 92,
	NO_PROGRAM = 93,
	NO_SRUN = 94,
	NO_PYSPARK = 95,
	NO_RIGHT_TO_WORK_DIRECTORY = 96,
	NO_RIGHT_TO_PARENT = 97,
};

/*
 * Runs on a node. The arguments are the token, the current directory, and the command. A token
 * behind a closed folder looks absent, so the loop finds the deepest folder that can be seen.
 */
#define START_NODE                                                                                 \
	"export " SPW_NODE_VARIABLE "=\"$1\"\n"                                                    \
	"shift 2\n"                                                                                \
	"command -v \"$1\" >/dev/null || exit 93\n"                                                \
	"exec \"$@\" 3<&0 4>&1 </dev/null >&2\n"

static const char node_script[] = "work=${1%/*}\n"
				  "seen=$work\n"
				  "until test -e \"$seen\"; do seen=$(dirname -- \"$seen\"); done\n"
				  "test \"$seen\" = \"$work\" || test -x \"$seen\" || exit 97\n"
				  "test \"$seen\" = \"$work\" || exit 91\n"
				  "test -x \"$work\" || exit 96\n"
				  "test -e \"$1\" || exit 91\n"
				  "test -w \"$work\" || exit 96\n"
				  "cd \"$2\" 2>/dev/null || exit 92\n" START_NODE;

/* The same where the token is a mirror's URL, so that a node may share no folder at all. */
static const char mirrored_node_script[] = "cd \"$2\" 2>/dev/null\n"
					   "test -d \"$TMPDIR\" || unset TMPDIR\n" START_NODE;

/*
 * The arguments are the node's number, from 1, and the command.
 *
 * The step's one task must get all that the job has on the node. But srun takes defaults from
 * variables that describe the user's own tasks: a count of processors for each task overrides
 * --whole, and a binding made for another step can fail this one. A cluster without a task plugin
 * never binds, and there srun would complain of --cpu-bind.
 */
static const char slurm_script[] =
	"command -v srun >/dev/null || exit 94\n"
	"node=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | sed -n \"$1p\")\n"
	"shift\n"
	"unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_CPU_BIND "
	"SLURM_CPU_BIND_LIST SLURM_CPU_BIND_TYPE SLURM_CPU_BIND_VERBOSE\n"
	"bind=--cpu-bind=none\n"
	"scontrol show config 2>/dev/null | grep -Eq '^TaskPlugin *= *(task/none|.null.)$' && bind=\n"
	"exec srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --nodelist=\"$node\" --overlap --whole "
	"$bind --mpi=none --export=ALL --unbuffered --quiet --job-name=spillway \"$@\"\n";

/* The arguments are the bridge's source, then its own. */
static const char spark_script[] = "python=${PYSPARK_DRIVER_PYTHON:-${PYSPARK_PYTHON:-python3}}\n"
				   "command -v \"$python\" >/dev/null || exit 95\n"
				   "exec \"$python\" -c \"$@\"\n";

/* The bridge's source is embedded in the library, so there is no file to install or to find. */
__asm__(".pushsection .rodata\n"
	"spw_spark_bridge:\n"
	".incbin \"engine/executor/cluster/spark_bridge.py\"\n"
	".byte 0\n"
	".popsection\n");
extern const char spw_spark_bridge[] __attribute__((visibility("hidden")));

/* A command's arguments, each ended by a NUL. After a failure, additions do nothing. */
struct words {
	struct spw_env *env;
	struct spw_buffer text;
	int rc;
};

static void add(struct words *words, const char *word)
{
	if (words->rc == SPW_OK)
		words->rc = spw_buffer_append(words->env, &words->text, word, strlen(word) + 1);
}

static void add_script(struct words *words, const char *script)
{
	add(words, "/bin/sh");
	add(words, "-c");
	add(words, script);
	add(words, "spillway");
}

static void add_link_target(struct words *words, const char *link)
{
	char path[PATH_MAX];

	if (words->rc == SPW_OK)
		words->rc = spw_io_result(words->env, spw_local_resolve(words->env, link, path),
					  "following", link);
	if (words->rc == SPW_OK)
		add(words, path);
}

static void add_node_command(struct words *words, const spw_job *job, const char *token)
{
	add_script(words, spw_path_is_local(token) ? node_script : mirrored_node_script);
	add(words, token);
	add_link_target(words, "/proc/self/cwd");
	if (job->settings.node_command[0] != '\0') {
		add_script(words, job->settings.node_command);
	} else {
		add_link_target(words, "/proc/self/exe");
		if (words->rc == SPW_OK)
			words->rc = spw_append_own_arguments(words->env, &words->text);
	}
}

static void add_launcher(struct words *words, const spw_job *job, unsigned number,
			 const char *token)
{
	char text[32];

	if (spw_settings_use_slurm(&job->settings)) {
		(void)snprintf(text, sizeof(text), "%u", number + 1);
		add_script(words, slurm_script);
		add(words, text);
		return;
	}
	(void)snprintf(text, sizeof(text), "%.0f", job->settings.heartbeat * 1000);
	add_script(words, spark_script);
	add(words, spw_spark_bridge);
	add(words, job->settings.cluster);
	add(words, text);
	add(words, token);
}

/* The link gets a process group of its own: a terminal's Ctrl-C is for the coordinator. */
static int start_link(struct spw_env *env, const char *const *arguments, int socket, pid_t *process)
{
	const struct spw_passed_descriptor streams[] = { { socket, STDIN_FILENO },
							 { socket, STDOUT_FILENO } };
	const struct spw_program link = { .arguments = arguments,
					  .descriptors = streams,
					  .descriptor_count = SPW_COUNT(streams),
					  .group = SPW_NEW_GROUP };
	int cause = spw_process_start(&link, process);

	if (cause == 0)
		return SPW_OK;
	spw_error_format_system(&env->error, cause, "starting the cluster's nodes");
	spw_process_advise_on_limit(&env->error);
	return SPW_EIO;
}

int spw_launch(spw_job *job, unsigned number, const char *token, int socket, pid_t *process)
{
	struct spw_env *env = &job->env;
	struct words words = { .env = env };
	struct spw_buffer arguments = { 0 };
	char *word = NULL;
	int rc;

	add_launcher(&words, job, number, token);
	add_node_command(&words, job, token);
	rc = words.rc;
	for (size_t at = 0; at < words.text.size && rc == SPW_OK; at += strlen(word) + 1) {
		word = (char *)words.text.data + at;
		rc = spw_buffer_append(env, &arguments, &word, sizeof(word));
	}
	word = NULL;
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &arguments, &word, sizeof(word));
	if (rc == SPW_OK)
		rc = start_link(env, SPW_ITEMS(arguments, const char *), socket, process);
	spw_buffer_release(env, &arguments);
	spw_buffer_release(env, &words.text);
	return rc;
}

int spw_launch_count(spw_job *job, unsigned *count)
{
	const char *given = getenv("SLURM_JOB_NUM_NODES");
	unsigned long nodes = given != NULL ? strtoul(given, NULL, 10) : 0;

	if (!spw_settings_use_slurm(&job->settings))
		nodes = 1;
	if (nodes == 0 || nodes > MOST_NODES)
		return spw_error_set(&job->env.error, SPW_EINVAL,
				     "there is no Slurm allocation here; run the job inside sbatch "
				     "or salloc");
	*count = (unsigned)nodes;
	return SPW_OK;
}

int spw_launch_diagnose(spw_job *job, int status)
{
	struct spw_error *error = &job->env.error;

	switch (WIFEXITED(status) ? WEXITSTATUS(status) : 0) {
	case NO_WORK_DIRECTORY:
		return spw_error_set(error, SPW_EIO,
				     "a node cannot see the work directory %s; name one on a "
				     "shared file system with --work-dir",
				     job->workdir.path);
	case NO_RIGHT_TO_WORK_DIRECTORY:
		return spw_error_set(error, SPW_EIO,
				     "a node may not write in the work directory %s; if nodes run "
				     "as another user, name a group that you share with that user: "
				     "--work-group GROUP",
				     job->workdir.path);
	case NO_RIGHT_TO_PARENT:
		return spw_error_set(error, SPW_EIO,
				     "a node may not enter a folder above the work directory %s; "
				     "if nodes run as another user, name a --work-dir that is open "
				     "to that user, and share it with --work-group GROUP",
				     job->workdir.path);
	case NO_DIRECTORY:
		return spw_error_set(
			error, SPW_EIO,
			"a node cannot see the current directory, or may not enter it; "
			"start the job from one on a shared file system that is open "
			"to the nodes' user");
	case NO_PROGRAM:
		return spw_error_set(error, SPW_EIO,
				     "a node cannot see this executable; install it at the same "
				     "path on every node, where the nodes' user may run it");
	case NO_SRUN:
		return spw_error_set(error, SPW_EINVAL, "Slurm's srun is not on the PATH");
	case NO_PYSPARK:
		return spw_error_set(error, SPW_EINVAL,
				     "PySpark is missing; set SPARK_HOME, or set PYSPARK_PYTHON to "
				     "a Python that has it");
	default:
		return SPW_OK;
	}
}
