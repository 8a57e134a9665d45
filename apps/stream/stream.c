/* apps/stream/stream.c - Hadoop Streaming's command line. streaming.h describes the job. */
#include "apps/cli/command.h"
#include "apps/cli/console.h"
#include "apps/stream/paths.h"
#include "apps/stream/problem.h"
#include "apps/stream/properties.h"
#include "apps/stream/shipping.h"
#include "apps/stream/streaming.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
	struct list inputs;
	struct list overrides; /* properties that flags set, which win over -D */
	bool lazy_output;
	bool verbose;
} given;

static const char *parse_inputs(spw_job *job, void *target, const char *value)
{
	return paths_add_inputs(target, value);
}

static const char *parse_property(spw_job *job, void *target, const char *value)
{
	return property_define(target, value);
}

static const char *parse_override(spw_job *job, void *name, const char *value)
{
	return list_assign(&given.overrides, "%s=%s", (char *)name, value) ? NULL : OUT_OF_MEMORY;
}

static const char *parse_io(spw_job *job, void *target, const char *value)
{
	static char *const names[] = { "stream.map.input", "stream.map.output",
				       "stream.reduce.input", "stream.reduce.output" };
	const char *wrong = NULL;

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]) && !wrong; i++)
		wrong = parse_override(job, names[i], value);
	return wrong;
}

static const char *parse_variable(spw_job *job, void *target, const char *value)
{
	if (*value == '=' || !strchr(value, '='))
		return "expected NAME=VALUE";
	return list_assign(target, "%s", value) ? NULL : OUT_OF_MEMORY;
}

static const char *parse_file(spw_job *job, void *target, const char *value)
{
	return shipping_add(target, value);
}

static const char *parse_files(spw_job *job, void *target, const char *value)
{
	char *entries = strdup(value);
	const char *wrong = entries ? NULL : OUT_OF_MEMORY;

	for (char *rest = entries; rest && *rest && !wrong;)
		wrong = shipping_add(target, strsep(&rest, ","));
	free(entries);
	return wrong;
}

static const char *parse_local(spw_job *job, void *target, const char *value)
{
	if (strcmp(value, "local") == 0 || strcmp(value, "file:///") == 0)
		return NULL;
	return "leave this out, and write paths in HDFS as hdfs://HOST/PATH";
}

static const char *parse_refused(spw_job *job, void *advice, const char *value)
{
	return advice;
}

#define UNPACK_ADVICE "archives are not unpacked; unpack it and give -files DIRECTORY#NAME"
#define JAVA_ADVICE "spillway cannot run Java classes"

static const struct command_option options[] = {
	{ "input", 0, "PATH...", "files, directories or globs, with commas", parse_inputs,
	  &given.inputs },
	{ "mapper", 0, "COMMAND", "run once for each split of a file", parse_text,
	  &streaming.flags.mapper },
	{ "combiner", 0, "COMMAND", "run on a mapper's sorted output", parse_text,
	  &streaming.flags.combiner },
	{ "reducer", 0, "COMMAND", "run once for each part; or NONE, aggregate", parse_text,
	  &streaming.flags.reducer },
	{ "numReduceTasks", 0, "N", "parts (1); 0 only maps, auto cuts by keys", parse_override,
	  REDUCE_COUNT },
	{ "file", 0, "PATH...", "put this in each task's directory", parse_file,
	  &streaming.flags.shipped },
	{ "files", 0, "LIST", "the same for PATH#NAME,PATH...", parse_files,
	  &streaming.flags.shipped },
	{ "cacheFile", 0, "PATH#NAME", "the same", parse_file, &streaming.flags.shipped },
	{ "cmdenv", 0, "NAME=VALUE", "set a variable for the commands", parse_variable,
	  &streaming.flags.variables },
	{ "jobconf", 'D', "NAME=VALUE", "set a property of the job", parse_property,
	  &streaming.flags.properties },
	{ "partitioner", 0, "CLASS", "KeyFieldBasedPartitioner or HashPartitioner", parse_override,
	  PARTITIONER_CLASS },
	{ "inputformat", 0, "CLASS", "TextInputFormat or KeyValueTextInputFormat", parse_override,
	  INPUT_FORMAT_CLASS },
	{ "outputformat", 0, "CLASS", "only TextOutputFormat", parse_override,
	  OUTPUT_FORMAT_CLASS },
	{ "io", 0, "KIND", "text or keyonlytext", parse_io, NULL },
	{ "lazyOutput", 0, NULL, "leave out empty parts", parse_switch, &given.lazy_output },
	{ "verbose", 0, NULL, "list the properties and the shipped files", parse_switch,
	  &given.verbose },
	{ "fs", 0, "NAME", "only local", parse_local, NULL },
	{ "jt", 0, "NAME", "only local", parse_local, NULL },
	{ "archives", 0, "LIST", "refused: unpack them and use -files", parse_refused,
	  UNPACK_ADVICE },
	{ "cacheArchive", 0, "PATH", "refused likewise", parse_refused, UNPACK_ADVICE },
	{ "conf", 0, "FILE", "refused: use -D", parse_refused,
	  "configuration files are not read; give each property with -D" },
	{ "libjars", 0, "LIST", "refused: Java does not run", parse_refused, JAVA_ADVICE },
	{ "inputreader", 0, "CLASS", "refused likewise", parse_refused, JAVA_ADVICE },
	{ 0 },
};

static const char *part_suffix(const struct invocation *invocation)
{
	if (streaming.suffix)
		return streaming.suffix;
	return invocation->save.suffix ? invocation->save.suffix : "";
}

static const char *check_stream(const struct invocation *invocation)
{
	struct streaming_flags *flags = &streaming.flags;
	const char *wrong;

	if (invocation->operand_count > 0)
		return problem(
			"'%s' belongs to no option; put a command with its arguments in quotes",
			invocation->operands[0]);
	if (given.inputs.count == 0 || !invocation->output)
		return "stream needs -input PATH and -output DIRECTORY";
	if (invocation->parts > 0)
		return "-numReduceTasks sets the number of parts, and --parts cannot";
	flags->output = invocation->output;
	flags->quiet = invocation->quiet;
	flags->output = path_without_file_scheme(flags->output);
	wrong = properties_pass_on_s3a(&flags->properties);
	for (size_t i = 0; i < given.overrides.count && !wrong; i++)
		wrong = property_define(&flags->properties, given.overrides.items[i]);
	if (!wrong)
		wrong = streaming_configure();
	if (!wrong && streaming.suffix && invocation->save.suffix)
		wrong = "compressed parts take their codec's suffix, so leave --suffix out";
	if (!wrong && given.lazy_output && *part_suffix(invocation))
		wrong = "-lazyOutput works only without compression and --suffix";
	if (!wrong && path_is_url(flags->output) && (given.lazy_output || !streaming.marks_success))
		wrong = "only a local output can leave out its empty parts or its _SUCCESS";
	return wrong;
}

static void list_settings(void)
{
	const struct streaming_flags *flags = &streaming.flags;

	for (size_t i = 0; i < flags->properties.count; i++)
		console_say("property %s", flags->properties.items[i]);
	for (size_t i = 0; i < flags->shipped.count; i++)
		console_say("shipping %s", flags->shipped.items[i]);
}

static void list_counters(const spw_job *job)
{
	struct spw_figure counter;

	for (size_t i = 0; spw_job_counter_at(job, i, &counter) == SPW_OK; i++)
		console_say("counter %s=%" PRId64, counter.name, counter.value);
}

/* Returns whether the output had a file of that name. */
static bool remove_if_empty(struct invocation *invocation, const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", streaming.flags.output, name);
	if (stat(path, &status) != 0)
		return false;
	if (status.st_size == 0 && unlink(path) != 0) {
		console_say("removing %s: %s", path, strerror(errno));
		invocation->exit_status = EXIT_FAILURE;
	}
	return true;
}

static void remove_unwanted_files(struct invocation *invocation)
{
	bool more = given.lazy_output;

	for (uint32_t part = 0; more; part++) {
		char name[sizeof("part-4294967295")];

		snprintf(name, sizeof(name), "part-%05" PRIu32, part);
		more = remove_if_empty(invocation, name);
	}
	if (!streaming.marks_success)
		remove_if_empty(invocation, "_SUCCESS");
}

static int plan_stream(struct invocation *invocation)
{
	struct spw_save_options save = { .format = SPW_VALUE_OMITTED,
					 .parts = true,
					 .suffix = part_suffix(invocation) };
	spw_dataset *lines;
	int result;

	if (given.verbose)
		list_settings();
	invocation->operands = (const char *const *)given.inputs.items;
	invocation->operand_count = given.inputs.count;
	lines = streaming_reduce(streaming_map(read_inputs(invocation, SPW_LINE_BLOCKS)));
	result = spw_save_text(lines, streaming.flags.output, &save);
	if (result < 0)
		return result;
	remove_unwanted_files(invocation);
	if (!invocation->quiet)
		list_counters(invocation->job);
	return result;
}

const struct command stream_command = {
	.name = "stream",
	.operands = "-input PATH -output DIRECTORY",
	.summary = "Run a Hadoop Streaming job",
	.details =
		"Put 'spillway stream' in place of 'mapred streaming' or 'hadoop jar JAR'. Every\n"
		"option may have one dash or two. No shell runs a COMMAND: it is split at\n"
		"spaces, and quotes group words. The output is a directory of part files.",
	.options = options,
	.hadoop_syntax = true,
	.check = check_stream,
	.plan = plan_stream,
};
