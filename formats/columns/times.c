/*
 * The calendar is the Gregorian one, also before 1582. Its arithmetic counts years from March, so
 * that a leap day comes last, and in cycles of 400 years, after which all repeats.
 */
#include "formats/columns/times.h"
#include "spill/ascii.h"

#define SECOND INT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

enum { DAYS_PER_CYCLE = 146097, YEARS_PER_CYCLE = 400, MARCH_OF_YEAR_0 = -719468 };
enum { DATE_SIZE = sizeof("2024-03-01") - 1 };

/* Moves any year that text can have above 0, by whole cycles. */
#define CYCLE_BIAS INT64_C(10000000)

int64_t spw_days_of(struct spw_date date)
{
	uint64_t year = (uint64_t)(date.year - (date.month < 3) + CYCLE_BIAS * YEARS_PER_CYCLE);
	unsigned from_march = date.month < 3 ? date.month + 9 : date.month - 3;
	/* Any five months from March on have 153 days. */
	uint64_t days =
		365 * year + year / 4 - year / 100 + year / 400 + (153 * from_march + 2) / 5;

	return (int64_t)(days + date.day - 1) - CYCLE_BIAS * DAYS_PER_CYCLE + MARCH_OF_YEAR_0;
}

struct spw_date spw_date_of(int64_t days)
{
	uint64_t quarters =
		4 * (uint64_t)(days - MARCH_OF_YEAR_0 + CYCLE_BIAS * DAYS_PER_CYCLE) + 3;
	uint64_t century = quarters / DAYS_PER_CYCLE;
	unsigned in_century = (unsigned)(quarters % DAYS_PER_CYCLE) | 3;
	unsigned in_year = in_century % (4 * 365 + 1) / 4;
	unsigned from_march = (5 * in_year + 2) / 153;
	struct spw_date date = { .year = (int64_t)(100 * century + in_century / (4 * 365 + 1)),
				 .month = from_march < 10 ? from_march + 3 : from_march - 9,
				 .day = in_year - (153 * from_march + 2) / 5 + 1 };

	date.year += (date.month < 3) - CYCLE_BIAS * YEARS_PER_CYCLE;
	return date;
}

bool spw_date_exists(struct spw_date date)
{
	static const uint8_t lengths[] = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	if (date.month - 1 >= SPW_COUNT(lengths) || date.day - 1 >= lengths[date.month - 1])
		return false;
	return date.month != 2 || date.day < 29 ||
	       (date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0));
}

static int64_t unit_of(const struct spw_type *type)
{
	return type->kind == SPW_KIND_DATE
		       ? DAY
		       : (int64_t)spw_power_of_ten(SPW_NANOSECOND_SCALE - type->scale);
}

spw_int128 spw_nanoseconds_of(const struct spw_type *type, const void *value)
{
	int64_t day;

	if (type->kind != SPW_KIND_TIMESTAMP96)
		return spw_integer_load(type, value) * unit_of(type);
	day = (int32_t)spw_load32((const char *)value + sizeof(int64_t));
	return (spw_int128)(day - SPW_JULIAN_DAY_OF_1970) * DAY + (int64_t)spw_load64(value);
}

/* Returns the day, and leaves the time of that day. */
static int64_t take_day(spw_int128 *nanoseconds)
{
	int64_t day = (int64_t)(*nanoseconds / DAY);

	day -= (spw_int128)day * DAY > *nanoseconds;
	*nanoseconds -= (spw_int128)day * DAY;
	return day;
}

/* To text */

static char *put_date(char *out, int64_t days)
{
	struct spw_date date = spw_date_of(days);

	if (date.year < 0 || date.year > 9999)
		*out++ = date.year < 0 ? '-' : '+';
	out = spw_put_digits(out, (uint64_t)(date.year < 0 ? -date.year : date.year), 4);
	*out = '-';
	out = spw_put_digits(out + 1, date.month, 2);
	*out = '-';
	return spw_put_digits(out + 1, date.day, 2);
}

static char *put_seconds(char *out, uint64_t nanoseconds, unsigned least_digits)
{
	out = spw_put_digits(out, nanoseconds / SECOND, least_digits);
	if (nanoseconds % SECOND == 0)
		return out;
	*out = '.';
	out = spw_put_digits(out + 1, nanoseconds % SECOND, SPW_NANOSECOND_SCALE);
	while (out[-1] == '0')
		out--;
	return out;
}

static char *put_time(char *out, uint64_t nanoseconds)
{
	out = spw_put_digits(out, nanoseconds / HOUR, 2);
	*out = ':';
	out = spw_put_digits(out + 1, nanoseconds % HOUR / MINUTE, 2);
	*out = ':';
	return put_seconds(out + 1, nanoseconds % MINUTE, 2);
}

/* As in P14M3DT7200.5S. Each part has its own sign, as in P1M-3DT-0.5S. */
static char *put_interval(char *out, const void *value)
{
	struct spw_interval interval;
	uint64_t magnitude;

	memcpy(&interval, value, sizeof(interval));
	magnitude = (uint64_t)interval.nanoseconds;
	out = spw_put_scaled(stpcpy(out, "P"), interval.months, 0);
	out = spw_put_scaled(stpcpy(out, "M"), interval.days, 0);
	out = stpcpy(out, "DT");
	if (interval.nanoseconds < 0) {
		*out++ = '-';
		magnitude = -magnitude;
	}
	return stpcpy(put_seconds(out, magnitude, 1), "S");
}

char *spw_put_temporal(char *out, const struct spw_type *type, const void *value)
{
	spw_int128 nanoseconds;

	if (type->kind == SPW_KIND_DATE)
		return put_date(out, (int32_t)spw_load32(value));
	if (type->kind == SPW_KIND_INTERVAL)
		return put_interval(out, value);
	nanoseconds = spw_nanoseconds_of(type, value);
	if (type->kind == SPW_KIND_TIME)
		return put_time(out, (uint64_t)nanoseconds);
	out = stpcpy(put_date(out, take_day(&nanoseconds)), " ");
	return stpcpy(put_time(out, (uint64_t)nanoseconds), type->zoned ? "+00:00" : "");
}

/* From text. Each take_ function moves on in the text, and fails without undoing that. */

struct text {
	const char *at, *end;
};

static bool take(struct text *text, char letter)
{
	if (text->at == text->end || *text->at != letter)
		return false;
	text->at++;
	return true;
}

static bool take_digits(struct text *text, unsigned least, unsigned most, int64_t *number)
{
	unsigned count = 0;

	*number = 0;
	for (; count < most && text->at < text->end && spw_is_digit(*text->at); count++)
		*number = 10 * *number + (*text->at++ - '0');
	return count >= least;
}

static bool take_date(struct text *text, int64_t *days)
{
	bool is_negative = take(text, '-');
	bool has_sign = is_negative || take(text, '+');
	int64_t year, month, day;
	struct spw_date date;

	if (!take_digits(text, 4, has_sign ? 9 : 4, &year) || !take(text, '-') ||
	    !take_digits(text, 2, 2, &month) || !take(text, '-') || !take_digits(text, 2, 2, &day))
		return false;
	date = (struct spw_date){ is_negative ? -year : year, (unsigned)month, (unsigned)day };
	*days = spw_days_of(date);
	return spw_date_exists(date);
}

/* Adds the decimals of a second, if there are any. */
static bool take_fraction(struct text *text, struct spw_moment *moment)
{
	const char *start = text->at + 1;
	int64_t fraction;

	if (!take(text, '.'))
		return true;
	if (!take_digits(text, 1, SPW_NANOSECOND_SCALE, &fraction))
		return false;
	moment->decimals = (unsigned)(text->at - start);
	moment->nanoseconds += fraction * spw_power_of_ten(SPW_NANOSECOND_SCALE - moment->decimals);
	while (moment->decimals > 0 && start[moment->decimals - 1] == '0')
		moment->decimals--;
	return true;
}

static bool take_time(struct text *text, int64_t last_hour, struct spw_moment *moment)
{
	int64_t hour, minute;
	int64_t second = 0;

	if (!take_digits(text, 2, 2, &hour) || !take(text, ':') ||
	    !take_digits(text, 2, 2, &minute))
		return false;
	if (take(text, ':') && !(take_digits(text, 2, 2, &second) && take_fraction(text, moment)))
		return false;
	moment->nanoseconds += hour * HOUR + minute * MINUTE + second * SECOND;
	moment->has_time = true;
	return hour <= last_hour && minute < 60 && second < 60;
}

/* Z, +01, +0100 or +01:00. */
static bool take_zone(struct text *text, struct spw_moment *moment)
{
	bool is_west = take(text, '-');
	int64_t hours;
	int64_t minutes = 0;

	moment->zoned = true;
	if (!is_west && !take(text, '+'))
		return take(text, 'Z');
	if (!take_digits(text, 2, 2, &hours) ||
	    ((take(text, ':') || text->at < text->end) && !take_digits(text, 2, 2, &minutes)))
		return false;
	moment->nanoseconds += (spw_int128)(is_west ? 1 : -1) * (hours * HOUR + minutes * MINUTE);
	return hours < 24 && minutes < 60;
}

static struct text text_of(struct spw_slice slice)
{
	return (struct text){ slice.data, (const char *)slice.data + slice.size };
}

bool spw_moment_parse(struct spw_slice slice, struct spw_moment *moment)
{
	struct text text = text_of(slice);
	int64_t days;

	if (!take_date(&text, &days))
		return false;
	*moment = (struct spw_moment){ .nanoseconds = (spw_int128)days * DAY };
	if ((take(&text, 'T') || take(&text, ' ')) &&
	    !(take_time(&text, 23, moment) && (text.at == text.end || take_zone(&text, moment))))
		return false;
	return text.at == text.end;
}

bool spw_date_parse(struct spw_slice text, int32_t *days)
{
	const uint64_t tops = UINT64_C(0x8080808080808080);
	/* Added to each byte of "2024-03-", less its "0" or "-", these overflow for any other. */
	const uint64_t margins = UINT64_C(0x7f76767f76767676);
	const uint8_t *bytes = text.data;
	uint64_t head = spw_load64(bytes) ^ spw_load64("0000-00-");
	uint64_t pairs = head * 10 + (head >> 8);
	unsigned tens = bytes[8] - '0';
	unsigned ones = bytes[9] - '0';
	struct spw_date date = { (int64_t)((pairs & 0xff) * 100 + (pairs >> 16 & 0xff)),
				 (unsigned)(pairs >> 40 & 0xff), 10 * tens + ones };

	if (text.size != DATE_SIZE || (((head + margins) | head) & tops) != 0 || tens > 9 ||
	    ones > 9 || !spw_date_exists(date))
		return false;
	*days = (int32_t)spw_days_of(date);
	return true;
}

static bool take_int32(struct text *text, int32_t *number)
{
	bool is_negative = take(text, '-');
	int64_t wide;

	if (!take_digits(text, 1, 10, &wide))
		return false;
	wide = is_negative ? -wide : wide;
	*number = (int32_t)wide;
	return *number == wide;
}

static bool parse_interval(struct text text, void *value)
{
	struct spw_moment fraction = { 0 };
	struct spw_interval interval;
	int64_t seconds, nanoseconds;
	bool is_negative;

	if (!take(&text, 'P') || !take_int32(&text, &interval.months) || !take(&text, 'M') ||
	    !take_int32(&text, &interval.days) || !take(&text, 'D') || !take(&text, 'T'))
		return false;
	is_negative = take(&text, '-');
	if (!take_digits(&text, 1, 7, &seconds) || !take_fraction(&text, &fraction) ||
	    !take(&text, 'S'))
		return false;
	nanoseconds = seconds * SECOND + (int64_t)fraction.nanoseconds;
	interval.nanoseconds = is_negative ? -nanoseconds : nanoseconds;
	memcpy(value, &interval, sizeof(interval));
	/* Parquet counts the last part in milliseconds, in 32 bits. */
	return text.at == text.end && fraction.decimals <= 3 &&
	       nanoseconds / (SECOND / 1000) <= UINT32_MAX;
}

static bool store_int96(spw_int128 nanoseconds, void *value)
{
	int64_t day = take_day(&nanoseconds) + SPW_JULIAN_DAY_OF_1970;

	memcpy(value, &nanoseconds, sizeof(int64_t));
	spw_store32((char *)value + sizeof(int64_t), (uint32_t)day);
	return day == (int32_t)day;
}

bool spw_temporal_parse(const struct spw_type *type, struct spw_slice slice, void *value)
{
	struct text text = text_of(slice);
	struct spw_moment moment = { 0 };
	spw_int128 units;

	if (type->kind == SPW_KIND_INTERVAL)
		return parse_interval(text, value);
	if (type->kind == SPW_KIND_TIME) {
		if (!take_time(&text, 24, &moment) || text.at < text.end ||
		    moment.nanoseconds > DAY)
			return false;
	} else if (!spw_moment_parse(slice, &moment)) {
		return false;
	}
	if (type->kind == SPW_KIND_TIMESTAMP96)
		return store_int96(moment.nanoseconds, value);
	/* Dividing a word is many times faster, and serves five centuries. */
	if (moment.nanoseconds == (int64_t)moment.nanoseconds)
		units = (int64_t)moment.nanoseconds / unit_of(type);
	else
		units = moment.nanoseconds / unit_of(type);
	return units * unit_of(type) == moment.nanoseconds && (type->zoned || !moment.zoned) &&
	       spw_integer_store(type, units, value);
}
