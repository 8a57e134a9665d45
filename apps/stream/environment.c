#include "apps/stream/environment.h"

#include "apps/stream/paths.h"
#include "apps/stream/properties.h"
#include "apps/stream/streaming.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool export_properties(struct list *environment)
{
	const struct list *properties = &streaming.flags.properties;
	bool exported = true;

	for (size_t i = 0; i < properties->count && exported; i++) {
		const char *value = strchr(properties->items[i], '=') + 1;
		char *name = strndup(properties->items[i], strcspn(properties->items[i], "="));

		exported = name && property_export(environment, name, "%.*s",
						   streaming.longest_property, value);
		free(name);
	}
	return exported &&
	       property_export(environment, REDUCE_COUNT, "%" PRIu32, streaming.order.partitions) &&
	       property_export(environment, "mapreduce.output.fileoutputformat.outputdir", "%s",
			       streaming.flags.output);
}

static bool export_file(struct list *environment, const char *file)
{
	char absolute[PATH_MAX];
	char *folder;
	bool resolved;

	if (path_is_url(file))
		return property_export(environment, "mapreduce.map.input.file", "%s", file);
	folder = strndup(file, (size_t)(basename(file) - file));
	resolved = folder && realpath(*folder ? folder : ".", absolute);
	free(folder);
	return property_export(environment, "mapreduce.map.input.file", "file:%s/%s",
			       resolved && absolute[1] ? absolute : "", basename(file));
}

static bool export_input(struct list *environment, const struct spw_extent *input)
{
	return export_file(environment, input->file) &&
	       property_export(environment, "mapreduce.map.input.start", "%" PRIu64,
			       input->offset) &&
	       (input->size == UINT64_MAX ||
		property_export(environment, "mapreduce.map.input.length", "%" PRIu64,
				input->size));
}

static bool export_task(struct list *environment, bool maps, uint32_t number)
{
	char job[sizeof("local4294967295_0001")];
	char kind = maps ? 'm' : 'r';

	snprintf(job, sizeof(job), "local%" PRIu32 "_0001", (uint32_t)streaming.identity);
	if (!property_export(environment, "mapreduce.job.id", "job_%s", job) ||
	    !property_export(environment, "mapreduce.task.ismap", "%s", maps ? "true" : "false"))
		return false;
	if (maps && !streaming.numbers_maps)
		return true;
	return property_export(environment, "mapreduce.task.id", "task_%s_%c_%06" PRIu32, job, kind,
			       number) &&
	       property_export(environment, "mapreduce.task.attempt.id",
			       "attempt_%s_%c_%06" PRIu32 "_0", job, kind, number) &&
	       property_export(environment, "mapreduce.task.partition", "%" PRIu32, number);
}

bool environment_build(spw_call *call, bool maps, struct list *environment)
{
	const struct list *variables = &streaming.flags.variables;
	struct spw_extent input;
	bool built = true;

	for (char **variable = environ; *variable && built; variable++)
		built = list_add(environment, "%s", *variable);
	built = built && export_properties(environment);
	built = built && export_task(environment, maps, spw_partition(call));
	if (built && spw_partition_extent(call, &input))
		built = export_input(environment, &input);
	for (size_t i = 0; i < variables->count && built; i++)
		built = list_assign(environment, "%s", variables->items[i]);
	return built;
}
