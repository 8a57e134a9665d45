#include "apps/stream/properties.h"

#include "apps/cli/options.h"
#include "apps/stream/problem.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define S3A_PREFIX "fs.s3a."
#define HADOOP_PACKAGE "org.apache.hadoop."

static const struct renaming {
	const char *name;
	const char *old_name;
} renamings[] = {
	{ MAP_COUNT, "mapred.map.tasks" },
	{ REDUCE_COUNT, "mapred.reduce.tasks" },
	{ LEAST_SPLIT, "mapred.min.split.size" },
	{ INPUT_SEPARATOR, "key.value.separator.in.input.line" },
	{ OUTPUT_SEPARATOR, "mapred.textoutputformat.separator" },
	{ KEY_SEPARATOR, "map.output.key.field.separator" },
	{ PARTITIONER_CLASS, "mapred.partitioner.class" },
	{ PARTITIONER_OPTIONS, "mapred.text.key.partitioner.options" },
	{ COMPARATOR_CLASS, "mapred.output.key.comparator.class" },
	{ COMPARATOR_OPTIONS, "mapred.text.key.comparator.options" },
	{ INPUT_FORMAT_CLASS, "mapred.input.format.class" },
	{ OUTPUT_FORMAT_CLASS, "mapred.output.format.class" },
	{ COMPRESS_OUTPUT, "mapred.output.compress" },
	{ OUTPUT_CODEC, "mapred.output.compression.codec" },
	{ MAP_ATTEMPTS, "mapred.map.max.attempts" },
	{ REDUCE_ATTEMPTS, "mapred.reduce.max.attempts" },
	{ TASK_TIMEOUT, "mapred.task.timeout" },
	{ "mapreduce.job.id", "mapred.job.id" },
	{ "mapreduce.job.name", "mapred.job.name" },
	{ "mapreduce.map.input.file", "map.input.file" },
	{ "mapreduce.map.input.start", "map.input.start" },
	{ "mapreduce.map.input.length", "map.input.length" },
	{ "mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir" },
	{ "mapreduce.task.id", "mapred.tip.id" },
	{ "mapreduce.task.attempt.id", "mapred.task.id" },
	{ "mapreduce.task.ismap", "mapred.task.is.map" },
	{ "mapreduce.task.partition", "mapred.task.partition" },
	{ NULL },
};

static bool equals(struct spw_slice text, const char *name)
{
	return text.size == strlen(name) && memcmp(text.data, name, text.size) == 0;
}

static const struct renaming *find_renaming(struct spw_slice name)
{
	for (const struct renaming *renaming = renamings; renaming->name; renaming++) {
		if (equals(name, renaming->name) || equals(name, renaming->old_name))
			return renaming;
	}
	return NULL;
}

/* For a name that is not in `renamings`, which lists every class property that is supported. */
static bool takes_other_class(const char *name, size_t size)
{
	static const char ending[] = ".class";
	size_t ending_size = sizeof(ending) - 1;

	return (strncmp(name, "mapred", strlen("mapred")) == 0 ||
		strncmp(name, "stream.", strlen("stream.")) == 0) &&
	       size > ending_size && memcmp(name + size - ending_size, ending, ending_size) == 0;
}

const char *property_define(struct list *properties, const char *definition)
{
	size_t size = strcspn(definition, "=");
	const struct renaming *renaming = find_renaming(spw_bytes(definition, size));

	if (size == 0 || definition[size] != '=')
		return "expected NAME=VALUE";
	if (renaming)
		return list_assign(properties, "%s%s", renaming->name, definition + size)
			       ? NULL
			       : OUT_OF_MEMORY;
	if (takes_other_class(definition, size))
		return "spillway cannot run this Java class";
	return list_assign(properties, "%s", definition) ? NULL : OUT_OF_MEMORY;
}

static bool export_as(struct list *variables, const char *name, const char *value)
{
	char *variable = strdup(name);
	bool exported;

	if (!variable)
		return false;
	for (char *at = variable; *at; at++) {
		if (!isalnum((unsigned char)*at))
			*at = '_';
	}
	exported = list_assign(variables, "%s=%s", variable, value);
	free(variable);
	return exported;
}

/* Other users can see a command line, and a cluster's nodes get this one. */
static bool is_secret(const char *variable)
{
	size_t size = strcspn(variable, "=");

	return memmem(variable, size, "SECRET", strlen("SECRET")) ||
	       memmem(variable, size, "TOKEN", strlen("TOKEN"));
}

const char *properties_pass_on_s3a(const struct list *properties)
{
	for (size_t i = 0; i < properties->count; i++) {
		char *variable;

		if (strncmp(properties->items[i], S3A_PREFIX, strlen(S3A_PREFIX)) != 0)
			continue;
		/* The environment keeps it. */
		if (asprintf(&variable, "SPILLWAY_%s", properties->items[i]) < 0)
			return OUT_OF_MEMORY;
		for (char *at = variable; *at != '='; at++)
			*at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
		if (is_secret(variable) || putenv(variable) != 0) {
			free(variable);
			return "give S3's keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not with -D";
		}
	}
	return NULL;
}

bool property_export(struct list *variables, const char *name, const char *format, ...)
{
	const struct renaming *renaming = find_renaming(spw_string(name));
	va_list arguments;
	char *value;
	bool exported;

	va_start(arguments, format);
	exported = vasprintf(&value, format, arguments) >= 0;
	va_end(arguments);
	if (!exported)
		return false;
	exported = export_as(variables, name, value) &&
		   (!renaming || export_as(variables, renaming->old_name, value));
	free(value);
	return exported;
}

const char *property_text(struct property_reader *reader, const char *name, const char *usual)
{
	const char *value = list_lookup(reader->properties, name);

	return value ? value : usual;
}

static void refuse(struct property_reader *reader, const char *name, const char *wanted)
{
	if (!reader->problem)
		reader->problem = problem("%s cannot be '%s': expected %s", name,
					  property_text(reader, name, ""), wanted);
}

bool property_switch(struct property_reader *reader, const char *name, bool usual)
{
	const char *value = property_text(reader, name, usual ? "true" : "false");

	if (strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0)
		refuse(reader, name, "true or false");
	return strcasecmp(value, "true") == 0;
}

int64_t property_number(struct property_reader *reader, const char *name, int64_t usual,
			int64_t least)
{
	const char *value = property_text(reader, name, NULL);
	int64_t number = usual;

	if (value && (parse_count(NULL, &number, value) || number < least)) {
		refuse(reader, name, least > 0 ? "a whole number above 0" : "a whole number");
		return usual;
	}
	return number;
}

bool names_class(const char *name, const char *last_name)
{
	if (strncmp(name, HADOOP_PACKAGE, strlen(HADOOP_PACKAGE)) == 0)
		name = strrchr(name, '.') + 1;
	return strcmp(name, last_name) == 0;
}

unsigned property_choice(struct property_reader *reader, const char *name,
			 const char *const *choices)
{
	const char *value = property_text(reader, name, choices[0]);
	char wanted[128] = "";

	for (unsigned i = 0; choices[i]; i++) {
		size_t used = strlen(wanted);

		if (names_class(value, choices[i]))
			return i;
		snprintf(wanted + used, sizeof(wanted) - used, "%s%s", i > 0 ? " or " : "",
			 choices[i]);
	}
	refuse(reader, name, wanted);
	return 0;
}
