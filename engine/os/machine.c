#include "engine/os/machine.h"

#include "spill/bytes.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_PROCESSORS 8192 /* that Linux can be built for */

/* Here and below, 0 stands for a limit that is absent, unreadable, "max" or -1. */
static uint64_t parse_limit(const char *text)
{
	return text != NULL && *text >= '0' && *text <= '9' ? strtoull(text, NULL, 10) : 0;
}

static void tighten(uint64_t *allowed, uint64_t limit)
{
	if (limit > 0)
		*allowed = spw_min(*allowed, limit);
}

static FILE *open_in(const char *directory, const char *name)
{
	char path[PATH_MAX];
	int size = snprintf(path, sizeof(path), "%s/%s", directory, name);

	return size > 0 && size < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The first or, with `second`, the second number in a file. */
static uint64_t read_limit(const char *group, const char *name, bool second)
{
	char line[64];
	FILE *file = open_in(group, name);
	const char *text;

	if (file == NULL)
		return 0;
	text = fgets(line, sizeof(line), file);
	(void)fclose(file);
	if (text != NULL && second) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return parse_limit(text);
}

static void apply_quota(struct spw_machine *machine, uint64_t quota, uint64_t period)
{
	if (period > 0)
		tighten(&machine->processors, spw_round_up(quota, period) / period);
}

typedef void group_reader(struct spw_machine *machine, const char *group);

static void read_v2(struct spw_machine *machine, const char *group)
{
	tighten(&machine->memory, read_limit(group, "memory.max", false));
	tighten(&machine->memory, read_limit(group, "memory.high", false));
	tighten(&machine->processes, read_limit(group, "pids.max", false));
	apply_quota(machine, read_limit(group, "cpu.max", false),
		    read_limit(group, "cpu.max", true));
}

static void read_v1_memory(struct spw_machine *machine, const char *group)
{
	tighten(&machine->memory, read_limit(group, "memory.limit_in_bytes", false));
}

static void read_v1_cpu(struct spw_machine *machine, const char *group)
{
	apply_quota(machine, read_limit(group, "cpu.cfs_quota_us", false),
		    read_limit(group, "cpu.cfs_period_us", false));
}

static void read_v1_pids(struct spw_machine *machine, const char *group)
{
	tighten(&machine->processes, read_limit(group, "pids.max", false));
}

/*
 * Reads the group and each group that encloses it, up to the mount point. A container sees its
 * own group at the mount point, whatever path /proc gives.
 */
static void read_hierarchy(struct spw_machine *machine, const char *root, const char *mount,
			   const char *group, group_reader *read_group)
{
	char path[PATH_MAX];
	int size = snprintf(path, sizeof(path), "%s/sys/fs/cgroup%s%s", root, mount,
			    strcmp(group, "/") == 0 ? "" : group);
	char *below_mount;

	if (size < 0 || size >= PATH_MAX)
		return;
	below_mount = path + strlen(root) + strlen("/sys/fs/cgroup") + strlen(mount);
	for (char *end = path + size; end != NULL; end = strrchr(below_mount, '/')) {
		*end = '\0';
		read_group(machine, path);
	}
}

/* Each line is "id:controller,controller:/group". Version 2 names no controllers. */
static void apply_cgroups(struct spw_machine *machine, const char *root)
{
	char line[PATH_MAX];
	FILE *file = open_in(root, "proc/self/cgroup");

	if (file == NULL)
		return;
	while (fgets(line, sizeof(line), file) != NULL) {
		char *group = line;
		char *controllers;

		line[strcspn(line, "\n")] = '\0';
		(void)strsep(&group, ":");
		controllers = strsep(&group, ":");
		while (group != NULL && controllers != NULL) {
			const char *controller = strsep(&controllers, ",");

			if (*controller == '\0')
				read_hierarchy(machine, root, "", group, read_v2);
			else if (strcmp(controller, "memory") == 0)
				read_hierarchy(machine, root, "/memory", group, read_v1_memory);
			else if (strcmp(controller, "cpu") == 0)
				read_hierarchy(machine, root, "/cpu", group, read_v1_cpu);
			else if (strcmp(controller, "pids") == 0)
				read_hierarchy(machine, root, "/pids", group, read_v1_pids);
		}
	}
	(void)fclose(file);
}

/* The number in a variable, capped so that memory times processors cannot overflow. */
static uint64_t slurm_limit(const char *name, uint64_t most)
{
	return spw_min(parse_limit(getenv(name)), most);
}

static void apply_slurm(struct spw_machine *machine)
{
	uint64_t granted = slurm_limit("SLURM_CPUS_PER_TASK", MOST_PROCESSORS);
	uint64_t per_processor = slurm_limit("SLURM_MEM_PER_CPU", INT_MAX) * SPW_MIB;

	tighten(&machine->memory, slurm_limit("SLURM_MEM_PER_NODE", INT_MAX) * SPW_MIB);
	tighten(&machine->memory, per_processor * (granted > 0 ? granted : machine->processors));
	tighten(&machine->processors, granted);
}

static uint64_t allowed_processors(void)
{
	cpu_set_t mask[MOST_PROCESSORS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(mask), mask) != 0)
		return 1;
	return (uint64_t)CPU_COUNT_S(sizeof(mask), mask);
}

struct spw_machine spw_machine_measure(const char *root)
{
	long pages = sysconf(_SC_PHYS_PAGES);
	struct spw_machine machine = {
		.memory = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0,
		.processors = allowed_processors(),
		.processes = UINT64_MAX,
	};

	apply_slurm(&machine);
	apply_cgroups(&machine, root);
	return machine;
}

/* The least count in a list of Slurm's, such as "72(x2),36". Returns 0 for no list. */
static uint64_t fewest_processors(const char *list)
{
	uint64_t fewest = 0;

	for (const char *item = list; item != NULL; item = strchr(item, ',')) {
		uint64_t count;

		item += *item == ',';
		count = spw_min(strtoull(item, NULL, 10), MOST_PROCESSORS);
		fewest = fewest == 0 ? count : spw_min(fewest, count);
	}
	return fewest;
}

struct spw_machine spw_machine_of_allocation(void)
{
	struct spw_machine machine = spw_machine_measure("");
	uint64_t processors = fewest_processors(getenv("SLURM_JOB_CPUS_PER_NODE"));
	uint64_t per_node = slurm_limit("SLURM_MEM_PER_NODE", INT_MAX);
	uint64_t per_processor = slurm_limit("SLURM_MEM_PER_CPU", INT_MAX);

	if (processors > 0)
		machine.processors = processors;
	if (per_node > 0)
		machine.memory = per_node * SPW_MIB;
	else if (per_processor > 0)
		machine.memory = per_processor * SPW_MIB * machine.processors;
	return machine;
}
