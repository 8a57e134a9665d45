/*
 * engine/query/functions/zones.c - time zones, from the system's files in the format of RFC 8536.
 *
 * The C library knows one zone for a whole process. So binding reads the zone's file itself, and
 * makes its changes of offset a constant of the call. That also puts them into the identity of the
 * work, and spares a cluster's nodes the need for the same files.
 */
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"
#include "formats/columns/times.h"
#include "spill/ascii.h"
#include "spill/fs/directory.h"

#include <fcntl.h>
#include <stdlib.h>

#define ZONE_FOLDER "/usr/share/zoneinfo/"
#define LARGEST_FILE (64 * SPW_KIB)
#define HEADER_SIZE 44
/* A file ends with a rule for all later years. The calendar repeats after 400. */
#define LAST_LISTED_YEAR 2500
#define CYCLE_SECONDS (INT64_C(146097) * 86400)

struct change {
	int64_t time, offset; /* in seconds */
};

static void add_change(struct sql_text *changes, int64_t time, int64_t offset)
{
	sql_text_add(changes, spw_bytes(&(struct change){ time, offset }, sizeof(struct change)));
}

/* A POSIX rule, such as CET-1CEST,M3.5.0,M10.5.0/3 */

static const char *pass_name(const char *at)
{
	if (*at != '<')
		return at + strcspn(at, "+-,0123456789\n");
	at += strcspn(at, ">");
	return *at == '>' ? at + 1 : at;
}

static int64_t take_clock(const char **at)
{
	int64_t sign = **at == '-' ? -1 : 1;
	int64_t seconds = 0;
	char *end;

	*at += **at == '-' || **at == '+';
	for (int64_t unit = 3600; unit > 0; unit /= 60) {
		seconds += unit * (strtol(*at, &end, 10) % 1000);
		*at = end + (*end == ':');
		if (*end != ':')
			break;
	}
	return sign * seconds;
}

/* The local time that a text like ,M3.5.0/2 stands for in a year. */
static int64_t take_switch(const char **at, int64_t year)
{
	unsigned numbers[3]; /* the month, the week in it, and the day from 0 on Sunday */
	struct spw_date date;
	int64_t first;

	*at += strspn(*at, ",M");
	for (size_t i = 0; i < SPW_COUNT(numbers); i++) {
		char *end;

		numbers[i] = (unsigned)strtoul(*at, &end, 10) % 13;
		*at = end + (*end == '.');
	}
	date = (struct spw_date){ year, spw_max(numbers[0], 1), 1 };
	first = spw_days_of(date);
	date.day += (unsigned)((numbers[2] + 3 - first % 7 + 7) % 7) +
		    7 * (spw_clamp(numbers[1], 1, 5) - 1);
	date.day -= spw_date_exists(date) ? 0 : 7;
	if (**at != '/')
		return spw_days_of(date) * 86400 + 2 * INT64_C(3600);
	++*at;
	return spw_days_of(date) * 86400 + take_clock(at);
}

static void follow_rule(struct sql_text *changes, const char *rule, int64_t after)
{
	const char *at = pass_name(rule);
	int64_t winter = -take_clock(&at);
	int64_t summer = winter + 3600;

	if (strstr(rule, ",M") == NULL)
		return;
	at = pass_name(at);
	if (*at != ',')
		summer = -take_clock(&at);
	for (int64_t year = 1970; year < LAST_LISTED_YEAR; year++) {
		const char *next = at;
		struct change pair[2] = { { take_switch(&next, year) - winter, summer } };

		pair[1] = (struct change){ take_switch(&next, year) - summer, winter };
		for (size_t i = 0; i < 2; i++) {
			struct change change = pair[i ^ (pair[1].time < pair[0].time)];

			if (change.time > after)
				add_change(changes, change.time, change.offset);
		}
	}
}

/* The file */

/* The numbers in a header, of the items in the block that follows it. */
enum count { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, CHANGES, KINDS, NAME_BYTES };

static size_t count_at(const uint8_t *header, enum count which)
{
	return __builtin_bswap32(spw_load32(header + 20 + 4 * (size_t)which));
}

static size_t block_size(const uint8_t *header, size_t time_size)
{
	return HEADER_SIZE + count_at(header, UT_FLAGS) + count_at(header, STANDARD_FLAGS) +
	       count_at(header, LEAP_SECONDS) * (time_size + 4) +
	       count_at(header, CHANGES) * (time_size + 1) + count_at(header, KINDS) * 6 +
	       count_at(header, NAME_BYTES);
}

static bool list_changes(struct sql_text *changes, struct spw_slice file)
{
	const uint8_t *header = file.data;
	const uint8_t *kinds;
	int64_t time = INT64_MIN;
	size_t count;

	/* The first block has times of 32 bits, and the second the same in 64. */
	if (file.size < HEADER_SIZE || memcmp(header, "TZif", 4) != 0 ||
	    block_size(header, 4) + HEADER_SIZE > file.size)
		return false;
	spw_take_bytes(&file, block_size(header, 4));
	header = file.data;
	if (block_size(header, 8) >= file.size)
		return false;
	count = count_at(header, CHANGES);
	kinds = header + HEADER_SIZE + 9 * count;
	for (size_t i = 0; i <= count; i++) {
		size_t kind = i > 0 ? header[HEADER_SIZE + 8 * count + i - 1] : 0;

		if (kind >= count_at(header, KINDS))
			return false;
		if (i > 0)
			time = (int64_t)__builtin_bswap64(
				spw_load64(header + HEADER_SIZE + 8 * (i - 1)));
		add_change(changes, time, (int32_t)__builtin_bswap32(spw_load32(kinds + 6 * kind)));
	}
	follow_rule(changes, (const char *)header + block_size(header, 8) + 1, time);
	return true;
}

/* Empty if there is no such zone. It ends with a NUL. */
static struct spw_slice read_zone(struct sql_context *context, const char *name)
{
	const char *path = sql_format(context, ZONE_FOLDER "%s", name);
	void *bytes = sql_take_zeros(context, LARGEST_FILE + 1);
	struct spw_path_status status;
	struct spw_file file;
	int rc;

	if (strstr(name, "..") != NULL ||
	    spw_try_examine(context->env, path, SPW_FOLLOW_LINKS, &status) != 0 ||
	    status.kind != SPW_PATH_FILE || status.size > LARGEST_FILE)
		return sql_no_bytes();
	sql_check(context, spw_file_open(context->env, &file, path, O_RDONLY));
	rc = spw_file_read(context->env, &file, bytes, status.size, 0, &status.size);
	spw_file_release(context->env, &file);
	sql_check(context, rc);
	return spw_bytes(bytes, status.size);
}

/* Spark takes these abbreviations, as Java does. */
static const char *full_name(const char *name)
{
	static const char *const names[][2] = {
		{ "PST", "America/Los_Angeles" },
		{ "CST", "America/Chicago" },
		{ "AST", "America/Anchorage" },
		{ "JST", "Asia/Tokyo" },
		{ "IST", "Asia/Kolkata" },
		{ "CTT", "Asia/Shanghai" },
		{ "AET", "Australia/Sydney" },
		{ "ECT", "Europe/Paris" },
		{ "Z", "UTC" },
	};

	for (size_t i = 0; i < SPW_COUNT(names); i++) {
		if (strcmp(name, names[i][0]) == 0)
			return names[i][1];
	}
	return name;
}

/* For a zone such as +2, -02:30 or +0230. */
static bool read_offset(const char *name, int64_t *offset)
{
	const char *at = name + 1;
	int64_t seconds = 0;

	if (*name != '+' && *name != '-')
		return false;
	for (int64_t unit = 3600; unit > 0; unit /= 60) {
		int64_t number;

		if (!spw_is_digit(*at))
			return false;
		number = *at++ - '0';
		if (spw_is_digit(*at))
			number = 10 * number + (*at++ - '0');
		else if (spw_is_digit(at[-2]))
			return false; /* Without a colon, each part has two digits. */
		seconds += unit * number;
		*offset = *name == '-' ? -seconds : seconds;
		if (number > 59 || *at == '\0')
			return number <= 59 && seconds <= 18 * INT64_C(3600);
		at += *at == ':';
	}
	return false;
}

static struct sql_expr *bind_zone(struct sql_context *context, struct sql_expr *call)
{
	const char *name = full_name(sql_constant_argument(context, call, 1).bytes.data);
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct sql_text changes = { context };
	int64_t offset;

	if (read_offset(name, &offset))
		add_change(&changes, INT64_MIN, offset);
	else if (!list_changes(&changes, read_zone(context, name)))
		sql_refuse(context,
			   "there is no time zone '%.60s' in " ZONE_FOLDER
			   "; give one like 'Europe/Paris' or '+02:00'",
			   name);
	call->args.items[1] = sql_constant(context, &sql_binary,
					   (struct sql_item){ sql_of_text(&changes), false });
	sql_rewind(context, mark);
	return call;
}

/*
 * The variant tells whether the time is local. One that a change skips or repeats has the offset
 * from before the change, as in Java.
 */
static union sql_value shift(struct sql_call *call, const union sql_value *args)
{
	const struct change *changes = args[1].bytes.data;
	int64_t time = sql_floor_divide(args[0].integer, SQL_SECOND);
	int64_t limit = spw_days_of((struct spw_date){ LAST_LISTED_YEAR - 1, 1, 1 }) * 86400;
	size_t low = 0;
	size_t high = args[1].bytes.size / sizeof(*changes);
	int64_t offset;

	if (time > limit)
		time -= ((time - limit) / CYCLE_SECONDS + 1) * CYCLE_SECONDS;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		int64_t before = changes[middle - 1].offset;
		int64_t greater = before > changes[middle].offset ? before : changes[middle].offset;

		if (changes[middle].time <= time - (sql_variant(call) ? greater : 0))
			low = middle;
		else
			high = middle;
	}
	offset = changes[low].offset * (sql_variant(call) ? -SQL_SECOND : SQL_SECOND);
	return sql_of_exact(sql_exact_checked(call->context, call->expr->type,
					      (spw_int128)args[0].integer + offset, true));
}

const struct sql_function sql_zones[] = {
	{ "from_utc_timestamp", "timestamp when, string zone -> timestamp",
	  "What the clocks of a zone showed then.", shift, .bind = bind_zone },
	{ "to_utc_timestamp", "timestamp when, string zone -> timestamp",
	  "When the clocks of a zone showed that.", shift, .bind = bind_zone, .variant = true },
	{ "convert_timezone", "string from, string to, timestamp when -> timestamp_ntz",
	  "From the clocks of one zone to those of another.",
	  .definition = "from_utc_timestamp(to_utc_timestamp($3, $1), $2)::timestamp_ntz" },
	{ "current_timezone", "-> string", "`'UTC'`.", .definition = "'UTC'" },
	{ NULL },
};
