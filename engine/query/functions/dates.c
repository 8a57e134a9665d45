/* engine/query/functions/dates.c - the calendar. A timestamp is in microseconds, and its clock is
 * UTC. */
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"
#include "formats/columns/times.h"

#include <math.h>
#include <strings.h>
#include <time.h>

#define MINUTE (60 * SQL_SECOND)
#define HOUR (60 * MINUTE)

enum part {
	YEAR,
	QUARTER,
	MONTH,
	WEEK,
	DAY,
	HOURS,
	MINUTES,
	SECONDS,
	MILLISECONDS,
	MICROSECONDS,
	DAY_OF_WEEK,
	DAY_OF_YEAR,
	WEEKDAY
};

/* The size of each unit, in months or in microseconds. */
static const int64_t sizes[] = {
	12, 3, 1, 7 * SQL_DAY, SQL_DAY, HOUR, MINUTE, SQL_SECOND, 1000, 1
};

/* From 0 on Monday. 1970 began on a Thursday. */
static int64_t weekday_of(int64_t days)
{
	return sql_floor_rest(days + 3, 7);
}

static int64_t day_of_year(int64_t days)
{
	return days - spw_days_of((struct spw_date){ spw_date_of(days).year, 1, 1 }) + 1;
}

SPW_INLINE int64_t part_of(int64_t value, enum part part)
{
	switch (part) {
	case YEAR:
		return spw_date_of(value).year;
	case QUARTER:
		return (spw_date_of(value).month + 2) / 3;
	case MONTH:
		return spw_date_of(value).month;
	case WEEK:
		/* A week belongs to the year of its Thursday. */
		return (day_of_year(value - weekday_of(value) + 3) + 6) / 7;
	case DAY:
		return spw_date_of(value).day;
	case DAY_OF_WEEK:
		return (weekday_of(value) + 1) % 7 + 1;
	case DAY_OF_YEAR:
		return day_of_year(value);
	case WEEKDAY:
		return weekday_of(value);
	default:
		return sql_floor_rest(value, sizes[part - 1]) / sizes[part];
	}
}

static void take_part(struct sql_call *call)
{
	enum part part = sql_variant(call);

	for (size_t i = 0; i < call->count; i++)
		call->result.integers[i] = part_of(call->args[0].integers[i], part);
}

static enum part part_named(struct sql_context *context, const struct sql_expr *call, size_t index,
			    enum part last)
{
	static const char *const spellings[] = {
		" year years y yr yrs yyyy yy ",
		" quarter qtr ",
		" month months mon mons mm ",
		" week weeks w ",
		" day days d dd ",
		" hour hours h hr hrs ",
		" minute minutes m min mins ",
		" second seconds s sec secs ",
		" millisecond ",
		" microsecond ",
		" dayofweek dow ",
		" doy dayofyear ",
		" dayofweek_iso dow_iso ",
	};
	const char *name = sql_constant_argument(context, call, index).bytes.data;

	for (enum part part = YEAR; part <= last && strchr(name, ' ') == NULL; part++) {
		if (strcasestr(spellings[part], sql_format(context, " %s ", name)) != NULL)
			return part;
	}
	sql_refuse(context, "'%.40s' is no unit that fits here, such as 'year' or 'day'", name);
}

static struct sql_expr *bind_date_part(struct sql_context *context, struct sql_expr *call)
{
	static const char *const functions[] = {
		"year",       "quarter",       "month",
		"weekofyear", "day",           "hour",
		"minute",     "$exact_second", [DAY_OF_WEEK] = "dayofweek",
		"dayofyear",  "weekday"
	};
	enum part part = part_named(context, call, 0, WEEKDAY);
	struct sql_expr *value;

	if (functions[part] == NULL)
		sql_refuse(context, "the part 'second' holds the fraction of a second");
	value = SQL_INVOKE(context, functions[part], sql_arg(call, 1));
	return part == WEEKDAY ? SQL_INVOKE(context, "+", value, sql_integer(context, &sql_int, 1))
			       : value;
}

static union sql_value exact_second(struct sql_call *call, const union sql_value *args)
{
	return sql_of_integer(sql_floor_rest(args[0].integer, MINUTE));
}

static struct sql_expr *bind_exact_second(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_decimal(context, 8, 6);
	return call;
}

static union sql_value checked(struct sql_call *call, spw_int128 value)
{
	return sql_of_exact(sql_exact_checked(call->context, call->expr->type, value, true));
}

static unsigned last_day_of(struct spw_date date)
{
	for (date.day = 31; !spw_date_exists(date);)
		date.day--;
	return date.day;
}

/* A day that the month lacks becomes its last. */
static int64_t add_months(int64_t days, int64_t months)
{
	struct spw_date date = spw_date_of(days);

	months += 12 * date.year + date.month - 1;
	date.year = sql_floor_divide(months, 12);
	date.month = (unsigned)sql_floor_rest(months, 12) + 1;
	date.day = spw_min(date.day, last_day_of(date));
	return spw_days_of(date);
}

static spw_int128 add_interval(int64_t time, int64_t months, spw_int128 microseconds)
{
	int64_t days = sql_floor_divide(time, SQL_DAY);

	return time + (spw_int128)(months != 0 ? add_months(days, months) - days : 0) * SQL_DAY +
	       microseconds;
}

static union sql_value move_time(struct sql_call *call, const union sql_value *args)
{
	return checked(call, add_interval(args[0].integer, sql_months_of(args[1].wide),
					  sql_nanoseconds_of(args[1].wide) / 1000));
}

/* The variant is 1 or -1 for days later or earlier, and 0 for months. */
static union sql_value move_date(struct sql_call *call, const union sql_value *args)
{
	if (sql_variant(call) == 0)
		return checked(call, add_months(args[0].integer, args[1].integer));
	return checked(call, args[0].integer + sql_variant(call) * args[1].integer);
}

static union sql_value time_between(struct sql_call *call, const union sql_value *args)
{
	return sql_of_exact(((spw_int128)args[0].integer - args[1].integer) * 1000);
}

/* The variant tells whether it divides. Months and microseconds are rounded each by themselves. */
static union sql_value scale_interval(struct sql_call *call, const union sql_value *args)
{
	spw_int128 microseconds = sql_nanoseconds_of(args[0].wide) / 1000;
	long double parts[] = { (long double)sql_months_of(args[0].wide),
				(long double)microseconds };

	for (size_t i = 0; i < 2; i++)
		parts[i] = roundl(sql_variant(call) ? parts[i] / args[1].real
						    : parts[i] * args[1].real);
	if (!(fabsl(parts[0]) < INT32_MAX && fabsl(parts[1]) < (long double)INT64_MAX))
		sql_overflow(call->context, &sql_interval);
	return sql_of_exact((int64_t)parts[0] * SQL_MONTH + (spw_int128)parts[1] * 1000);
}

static union sql_value truncate_time(struct sql_call *call, const union sql_value *args)
{
	enum part unit = (enum part)call->expr->number;
	int64_t days = sql_floor_divide(args[1].integer, SQL_DAY);
	struct spw_date date = spw_date_of(days);

	if (unit > WEEK)
		return checked(call, (spw_int128)args[1].integer -
					     sql_floor_rest(args[1].integer, sizes[unit]));
	date.month -= (date.month - 1) % sizes[unit];
	date.day = 1;
	return checked(call,
		       (spw_int128)(unit == WEEK ? days - weekday_of(days) : spw_days_of(date)) *
			       SQL_DAY);
}

static union sql_value add_units(struct sql_call *call, const union sql_value *args)
{
	enum part unit = (enum part)call->expr->number;
	spw_int128 amount = (spw_int128)args[1].integer * sizes[unit];

	if (unit > MONTH)
		return checked(call, args[2].integer + amount);
	return checked(
		call,
		add_interval(args[2].integer,
			     (int64_t)sql_exact_checked(call->context, &sql_int, amount, true), 0));
}

static int64_t month_number(int64_t time)
{
	struct spw_date date = spw_date_of(sql_floor_divide(time, SQL_DAY));

	return 12 * date.year + date.month;
}

static int64_t time_in_month(int64_t time)
{
	return (spw_date_of(sql_floor_divide(time, SQL_DAY)).day - 1) * SQL_DAY +
	       sql_floor_rest(time, SQL_DAY);
}

static union sql_value count_units(struct sql_call *call, const union sql_value *args)
{
	enum part unit = (enum part)call->expr->number;
	int64_t months = month_number(args[2].integer) - month_number(args[1].integer);
	int64_t rest = time_in_month(args[2].integer) - time_in_month(args[1].integer);

	if (unit > MONTH)
		return checked(call, ((spw_int128)args[2].integer - args[1].integer) / sizes[unit]);
	/* The last month counts only if it is complete. */
	if (months > 0 && rest < 0)
		months--;
	else if (months < 0 && rest > 0)
		months++;
	return sql_of_integer(months / sizes[unit]);
}

static struct sql_expr *bind_unit(struct sql_context *context, struct sql_expr *call)
{
	call->number = part_named(context, call, 0, MICROSECONDS);
	if (call->function->row == add_units)
		call->type = sql_arg(call, 2)->type;
	return call;
}

static union sql_value months_between(struct sql_call *call, const union sql_value *args)
{
	struct spw_date a = spw_date_of(sql_floor_divide(args[0].integer, SQL_DAY));
	struct spw_date b = spw_date_of(sql_floor_divide(args[1].integer, SQL_DAY));
	double months = (double)(month_number(args[0].integer) - month_number(args[1].integer));
	int64_t seconds =
		(time_in_month(args[0].integer) - time_in_month(args[1].integer)) / SQL_SECOND;

	if (a.day == b.day || (a.day == last_day_of(a) && b.day == last_day_of(b)))
		return sql_of_real(months);
	months += (double)seconds / (31 * 86400);
	return sql_of_real(sql_arg_count(call) > 2 && !args[2].integer ? months
								       : round(months * 1e8) / 1e8);
}

static union sql_value weekday_named(struct sql_call *call, const union sql_value *args)
{
	static const char *const names[] = { "monday", "tuesday",  "wednesday", "thursday",
					     "friday", "saturday", "sunday" };
	struct spw_slice name = args[0].bytes;

	for (size_t day = 0; day < SPW_COUNT(names); day++) {
		if ((name.size == 2 || name.size == 3 || name.size == strlen(names[day])) &&
		    strncasecmp(names[day], name.data, name.size) == 0)
			return sql_of_integer((int64_t)day);
	}
	sql_fail(call->context, "'%.*s' is no day of the week", SQL_SHOWN(name));
}

static union sql_value make_date(struct sql_call *call, const union sql_value *args)
{
	struct spw_date date = { args[0].integer, (unsigned)args[1].integer,
				 (unsigned)args[2].integer };

	if (!spw_date_exists(date))
		sql_fail(call->context, "there is no day %d in month %d of %d", (int)date.day,
			 (int)date.month, (int)date.year);
	return checked(call, spw_days_of(date));
}

static union sql_value read_clock(struct sql_call *call, const union sql_value *args)
{
	struct timespec now;

	if (clock_gettime(CLOCK_REALTIME, &now) != 0)
		sql_fail(call->context, "cannot read the clock");
	return sql_of_integer(now.tv_sec * SQL_SECOND + now.tv_nsec / 1000);
}

#define PART(names, type, part, summary)                                                           \
	{                                                                                          \
		names, #type " when -> int", summary, .kernel = take_part, .variant = (part)       \
	}

const struct sql_function sql_dates[] = {
	{ "now current_timestamp", "-> timestamp", "When the statement was first started.",
	  .definition = "`$now`()" },
	{ "current_date curdate", "-> date", "The day of `now()`.", .definition = "date(now())" },
	PART("year", date, YEAR, "The year."),
	PART("quarter", date, QUARTER, "From 1 to 4."),
	PART("month", date, MONTH, "From 1 to 12."),
	PART("weekofyear", date, WEEK, "The week, as in ISO 8601."),
	PART("day dayofmonth", date, DAY, "From 1 to 31."),
	PART("dayofweek", date, DAY_OF_WEEK, "From 1 on Sunday."),
	PART("weekday", date, WEEKDAY, "From 0 on Monday."),
	PART("dayofyear", date, DAY_OF_YEAR, "From 1 to 366."),
	PART("hour", timestamp, HOURS, "From 0 to 23."),
	PART("minute", timestamp, MINUTES, "From 0 to 59."),
	PART("second", timestamp, SECONDS, "From 0 to 59."),
	{ "date_part datepart", "string unit, timestamp when -> int",
	  "The same as `extract(unit FROM when)`.", .bind = bind_date_part },
	{ "date_trunc", "string unit, timestamp when -> timestamp",
	  "The start of the year, quarter, month, week, day, hour, minute or second.",
	  truncate_time, .bind = bind_unit },
	{ "trunc", "date when, string unit -> date", "The same for a date.",
	  .definition = "date(date_trunc($2, $1))" },
	{ "date_add dateadd", "date when, int days -> date", "So many days later.", move_date,
	  .variant = 1 },
	{ "date_sub", "date when, int days -> date", "So many days earlier.", move_date,
	  .variant = -1 },
	{ "add_months", "date when, int months -> date", "So many months later.", move_date },
	{ "last_day", "date when -> date", "The end of the month.",
	  .definition = "add_months(trunc($1, 'month'), 1) - 1" },
	{ "next_day", "date when, string weekday -> date",
	  "The first later day that is a `'Mon'` or the like.",
	  .definition = "$1 + 1 + pmod(`$weekday_named`($2) - weekday($1 + 1), 7)" },
	{ "datediff date_diff", "date end, date start -> int", "The days between.",
	  .definition = "unix_date($1) - unix_date($2)" },
	{ "months_between", "timestamp end, timestamp start, boolean rounds? -> double",
	  "The months between, of 31 days each for the fraction.", months_between },
	{ "timestampadd", "string unit, bigint count, timestamp when -> timestamp",
	  "So many units later. The unit has no quotes.", add_units, .bind = bind_unit },
	{ "timestampdiff", "string unit, timestamp start, timestamp end -> bigint",
	  "The whole units between.", count_units, .bind = bind_unit },
	{ "make_date", "int year, int month, int day -> date", "A date.", make_date },
	{ "make_timestamp",
	  "int year, int month, int day, int hour, int minute, double second -> timestamp",
	  "A timestamp.",
	  .definition = "if($4 BETWEEN 0 AND 23 AND $5 BETWEEN 0 AND 59 AND $6 BETWEEN 0 AND 60 "
			"OR $4 + $5 + $6 IS NULL, "
			"make_date($1, $2, $3) + INTERVAL 1 SECOND * (($4 * 60 + $5) * 60 + $6), "
			"raise_error('there is no such time of day'))" },
	{ "make_timestamp_ntz",
	  "int year, int month, int day, int hour, int minute, double second -> timestamp_ntz",
	  "The same without a zone.",
	  .definition = "make_timestamp($1, $2, $3, $4, $5, $6)::timestamp_ntz" },
	{ "unix_date", "date when -> int", "The days since 1970.", .kernel = sql_reinterpret },
	{ "date_from_unix_date", "int days -> date", "The reverse.", .kernel = sql_reinterpret },
	{ "unix_seconds unix_timestamp to_unix_timestamp", "timestamp when -> bigint",
	  "The seconds since 1970.", .definition = "bigint($1)" },
	{ "unix_millis", "timestamp when -> bigint", "The milliseconds.",
	  .definition = "unix_micros(date_trunc('millisecond', $1)) div 1000" },
	{ "unix_micros", "timestamp when -> bigint", "The microseconds.",
	  .kernel = sql_reinterpret },
	{ "timestamp_seconds", "number seconds -> timestamp", "The reverse of `unix_seconds`.",
	  .definition = "timestamp($1)" },
	{ "timestamp_millis", "bigint milliseconds -> timestamp", "The reverse of `unix_millis`.",
	  .definition = "timestamp_micros($1 * 1000)" },
	{ "timestamp_micros", "bigint microseconds -> timestamp", "The reverse of `unix_micros`.",
	  .kernel = sql_reinterpret },
	{ "$exact_second", "timestamp when -> decimal", NULL, exact_second,
	  .bind = bind_exact_second },
	{ "$weekday_named", "string name -> int", NULL, weekday_named },
	{ "$add_interval", "timestamp when, interval step -> same", NULL, move_time },
	{ "$time_between", "timestamp end, timestamp start -> interval", NULL, time_between },
	{ "$multiply_interval", "interval step, double factor -> interval", NULL, scale_interval },
	{ "$divide_interval", "interval step, double divisor -> interval", NULL, scale_interval,
	  .variant = true },
	{ "$clock", "bigint statement -> timestamp", NULL, read_clock, .flags = SQL_VARIES },
	{ NULL },
};
