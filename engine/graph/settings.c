#include "engine/graph/settings.h"

#include "engine/os/machine.h"
#include "formats/files/decoder.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <strings.h>

#define SMALL_STAGE (8 * SPW_MIB)
#define DEFAULT_HEARTBEAT 5.0
#define LONGEST_HEARTBEAT 86400.0
#define MOST_WORKERS 65536
#define MOST_MEMORY 0x1p60

/* Numbers are read by hand: the C library's readers take signs, blanks and the host's locale. */
static bool take_digits(const char **text, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; **text >= '0' && **text <= '9'; (*text)++) {
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, **text - '0', number))
			return false;
	}
	return *text > start;
}

static bool take_decimal(const char **text, double *number)
{
	uint64_t whole;
	uint64_t decimals = 0;
	double scale = 1;

	if (!take_digits(text, &whole))
		return false;
	if (**text == '.') {
		const char *digit = ++*text;

		if (!take_digits(text, &decimals))
			return false;
		for (; digit < *text; digit++)
			scale *= 10;
	}
	*number = (double)whole + (double)decimals / scale;
	return true;
}

static bool parse_count(const char *text, uint64_t most, uint64_t *count)
{
	return take_digits(&text, count) && *text == '\0' && *count <= most;
}

/* In bytes; 0 if it is no unit. */
static double unit_size(const char *unit)
{
	static const char *const spellings[][3] = {
		{ "", "B", "B" },     { "K", "KB", "KiB" }, { "M", "MB", "MiB" },
		{ "G", "GB", "GiB" }, { "T", "TB", "TiB" },
	};

	for (size_t power = 0; power < SPW_COUNT(spellings); power++) {
		for (size_t i = 0; i < SPW_COUNT(spellings[power]); i++) {
			if (strcasecmp(unit, spellings[power][i]) == 0)
				return (double)((uint64_t)1 << (10 * power));
		}
	}
	return 0;
}

static bool set_memory(struct spw_settings *settings, const char *value)
{
	double size;

	if (!take_decimal(&value, &size))
		return false;
	if (strcmp(value, "%") == 0 && size <= 100)
		size = size / 100 * (double)spw_machine_measure("").memory;
	else
		size *= unit_size(value);
	if (size < (double)SPW_LEAST_MEMORY || size > MOST_MEMORY)
		return false;
	settings->memory = (size_t)size;
	settings->memory_given = true;
	return true;
}

static bool set_workers(struct spw_settings *settings, const char *value)
{
	uint64_t count;

	if (!parse_count(value, MOST_WORKERS, &count))
		return false;
	settings->workers = (unsigned)count;
	settings->workers_given = true;
	return true;
}

static bool keep_text(char *to, size_t capacity, const char *value)
{
	size_t size = strlen(value);

	if (size == 0 || size >= capacity)
		return false;
	memmove(to, value, size + 1);
	return true;
}

static bool set_work_dir(struct spw_settings *settings, const char *value)
{
	return keep_text(settings->work_dir, sizeof(settings->work_dir), value);
}

/* The C library wants room for the names of all the members, however many there are. */
static bool find_group(const char *name, uint64_t *id)
{
	struct group entry;
	struct group *found = NULL;
	int cause = ERANGE;

	for (size_t size = 16 * SPW_KIB; cause == ERANGE; size *= 2) {
		char *room = malloc(size);

		cause = room != NULL ? getgrnam_r(name, &entry, room, size, &found) : ENOMEM;
		free(room);
	}
	if (found != NULL)
		*id = entry.gr_gid;
	return found != NULL;
}

static bool set_work_group(struct spw_settings *settings, const char *value)
{
	uint64_t id;

	/* To chown(2), the largest number means no group. */
	if (!find_group(value, &id) && !parse_count(value, (gid_t)-1 - 1, &id))
		return false;
	settings->work_group = (gid_t)id;
	settings->work_group_given = true;
	return true;
}

static bool set_report(struct spw_settings *settings, const char *value)
{
	return keep_text(settings->report, sizeof(settings->report), value);
}

static bool set_encoding(struct spw_settings *settings, const char *value)
{
	return spw_encoding_is_known(value) &&
	       keep_text(settings->encoding, sizeof(settings->encoding), value);
}

static bool set_compression(struct spw_settings *settings, const char *value)
{
	return spw_compression_parse(value, &settings->compression);
}

static void set_defaults(struct spw_settings *settings, struct spw_machine machine)
{
	if (!settings->memory_given)
		settings->memory = spw_max(machine.memory / 4, SPW_LEAST_MEMORY);
	if (!settings->workers_given)
		settings->workers = (unsigned)machine.processors;
}

static bool set_cluster(struct spw_settings *settings, const char *value)
{
	static const char *const starts[] = { "slurm",    "yarn",   "local",
					      "spark://", "k8s://", "mesos://" };
	bool plausible = false;

	for (size_t i = 0; i < SPW_COUNT(starts); i++)
		plausible |= strncmp(value, starts[i], strlen(starts[i])) == 0;
	if (!plausible || !keep_text(settings->cluster, sizeof(settings->cluster), value))
		return false;
	if (spw_settings_use_slurm(settings))
		set_defaults(settings, spw_machine_of_allocation());
	return true;
}

static bool set_node_command(struct spw_settings *settings, const char *value)
{
	return keep_text(settings->node_command, sizeof(settings->node_command), value);
}

static bool set_level(struct spw_settings *settings, const char *value)
{
	bool negative = *value == '-';
	uint64_t magnitude;
	int level;

	if (!parse_count(negative ? value + 1 : value, INT_MAX, &magnitude))
		return false;
	level = negative ? -(int)magnitude : (int)magnitude;
	if (!spw_codec_level_valid(level))
		return false;
	settings->compress = level;
	return true;
}

static bool set_compress(struct spw_settings *settings, const char *value)
{
	if (strcmp(value, "auto") == 0)
		settings->compress = SPW_COMPRESS_AUTO;
	else if (strcmp(value, "off") == 0)
		settings->compress = SPW_COMPRESS_OFF;
	else
		return set_level(settings, value);
	return true;
}

static bool parse_yes_or_no(const char *value, bool *answer)
{
	bool yes = strcmp(value, "yes") == 0;

	if (!yes && strcmp(value, "no") != 0)
		return false;
	*answer = yes;
	return true;
}

static bool set_restart(struct spw_settings *settings, const char *value)
{
	return parse_yes_or_no(value, &settings->restart);
}

static bool set_incremental(struct spw_settings *settings, const char *value)
{
	return parse_yes_or_no(value, &settings->incremental);
}

static bool set_overwrite(struct spw_settings *settings, const char *value)
{
	return parse_yes_or_no(value, &settings->overwrite);
}

static bool set_skip_bad(struct spw_settings *settings, const char *value)
{
	uint64_t count;

	if (!parse_count(value, INT64_MAX, &count))
		return false;
	settings->skip_bad = count;
	return true;
}

static bool set_heartbeat(struct spw_settings *settings, const char *value)
{
	double seconds;

	if (!take_decimal(&value, &seconds) || *value != '\0' || seconds <= 0 ||
	    seconds > LONGEST_HEARTBEAT)
		return false;
	settings->heartbeat = seconds;
	return true;
}

static const struct setting {
	const char *name;
	bool (*set)(struct spw_settings *settings, const char *value);
	const char *wanted;
} known[] = {
	{ "memory", set_memory, "a size of at least 32M, such as 256M, 4G or 50%" },
	{ "workers", set_workers, "a whole number from 0 to 65536" },
	{ "work-dir", set_work_dir, "the path of a directory" },
	{ "work-group", set_work_group, "the name or number of a group" },
	{ "report", set_report, "the path of a file" },
	{ "compress", set_compress, "auto, off, or a zstd level up to 22" },
	{ "encoding", set_encoding, "a name that iconv --list shows, such as UTF-16 or latin1" },
	{ "compression", set_compression, "gzip, zstd, bzip2, xz, lz4, deflate, none or auto" },
	{ "restart", set_restart, "yes or no" },
	{ "incremental", set_incremental, "yes or no" },
	{ "overwrite", set_overwrite, "yes or no" },
	{ "skip-bad", set_skip_bad, "a whole number of records" },
	{ "heartbeat", set_heartbeat, "a number of seconds above 0, up to a day" },
	{ "cluster", set_cluster, "slurm, or a Spark master such as spark://HOST:PORT or yarn" },
	{ "node-command", set_node_command, "a shell command" },
};

void spw_settings_init(struct spw_settings *settings)
{
	*settings = (struct spw_settings){
		.compress = SPW_COMPRESS_AUTO,
		.overwrite = true,
		.small_stage = SMALL_STAGE,
		.heartbeat = DEFAULT_HEARTBEAT,
	};
	set_defaults(settings, spw_machine_measure(""));
}

int spw_settings_set(struct spw_settings *settings, const char *name, const char *value,
		     struct spw_error *error)
{
	if (name == NULL || value == NULL)
		return spw_error_set(error, SPW_EINVAL, "a setting needs a name and a value");
	for (size_t i = 0; i < SPW_COUNT(known); i++) {
		if (strcmp(name, known[i].name) != 0)
			continue;
		if (known[i].set(settings, value))
			return SPW_OK;
		return spw_error_set(error, SPW_EINVAL, "%s cannot be \"%.80s\"; give %s", name,
				     value, known[i].wanted);
	}
	return spw_error_set(error, SPW_EINVAL, "there is no setting \"%.80s\"", name);
}
