/* formats/columns/times.h - dates, times and intervals, to the text of ISO 8601 and back. */
#ifndef SPW_FORMATS_COLUMNS_TIMES_H
#define SPW_FORMATS_COLUMNS_TIMES_H

#include "formats/columns/numbers.h"

#define SPW_NANOSECOND_SCALE 9
#define SPW_JULIAN_DAY_OF_1970 2440588 /* timestamp96 counts Julian days */

struct spw_interval {
	int32_t months, days;
	int64_t nanoseconds;
};

struct spw_date {
	int64_t year;
	unsigned month, day; /* from 1 */
};

/* Days are counted from 1970. */
int64_t spw_days_of(struct spw_date date);
struct spw_date spw_date_of(int64_t days);
bool spw_date_exists(struct spw_date date);

/* What a text like 2024-03-01T12:30:00.5+01:00 says. */
struct spw_moment {
	spw_int128 nanoseconds; /* since 1970, in UTC if it is zoned */
	unsigned decimals;      /* of the seconds, less the zeros that end them */
	bool has_time, zoned;
};

/* Takes a date, perhaps with a time behind a T or a space, and then perhaps a zone. */
bool spw_moment_parse(struct spw_slice text, struct spw_moment *moment);

/* The same for a padded text of exactly the form 2024-03-01, and faster. */
bool spw_date_parse(struct spw_slice text, int32_t *days);

static inline bool spw_kind_is_temporal(unsigned kind)
{
	return kind >= SPW_KIND_DATE && kind <= SPW_KIND_INTERVAL;
}

/* For those kinds. It writes a timestamp as 2024-03-01 12:30:00.5, and +00:00 if it is zoned. */
char *spw_put_temporal(char *out, const struct spw_type *type, const void *value);

/* False unless the type holds the value exactly. A time without a zone is taken for UTC. */
bool spw_temporal_parse(const struct spw_type *type, struct spw_slice text, void *value);

/* For all of them but intervals: since 1970, or since midnight. */
spw_int128 spw_nanoseconds_of(const struct spw_type *type, const void *value);

#endif
