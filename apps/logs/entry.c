#include "apps/logs/entry.h"

/* A 9 stands for a digit, and a _ for what is checked apart. */
static const char time_pattern[] = "[99/___/9999:99:99:99 _9999] \"";

enum { DAY_AT = 1, MONTH_AT = 4, YEAR_AT = 8, HOUR_AT = 13, SIGN_AT = 22 };
enum { TIME_SIZE = sizeof(time_pattern) - 1, STATUS_SIZE = 3, MOST_DIGITS = 18 };

static const char *find(const char *at, const char *end, char wanted)
{
	const char *found = memchr(at, wanted, (size_t)(end - at));

	return found ? found : end;
}

static struct spw_slice between(const char *start, const char *end)
{
	return spw_bytes(start, (size_t)(end - start));
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

/* From 1, or 0 for none. */
static size_t month_of(const char *name)
{
	static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

	for (size_t month = 0; month < 12; month++) {
		if (memcmp(name, names + 3 * month, 3) == 0)
			return month + 1;
	}
	return 0;
}

static bool parse_time(const char *time, const char *end, char *hour)
{
	size_t month;

	if (end - time < TIME_SIZE)
		return false;
	for (size_t i = 0; i < TIME_SIZE; i++) {
		char wanted = time_pattern[i];

		if (wanted == '9' ? !is_digit(time[i]) : wanted != '_' && time[i] != wanted)
			return false;
	}
	month = month_of(time + MONTH_AT);
	memcpy(hour, time + YEAR_AT, 4);
	hour[4] = '-';
	hour[5] = (char)('0' + month / 10);
	hour[6] = (char)('0' + month % 10);
	hour[7] = '-';
	memcpy(hour + 8, time + DAY_AT, 2);
	hour[10] = 'T';
	memcpy(hour + 11, time + HOUR_AT, 2);
	return month > 0 && (time[SIGN_AT] == '+' || time[SIGN_AT] == '-');
}

/* Parses what follows a request's closing quote. */
static bool parse_response(const char *at, const char *end, struct log_entry *entry)
{
	const char *size = at + 1 + STATUS_SIZE + 1;

	if (end - at <= STATUS_SIZE + 2 || at[0] != ' ' || !is_digit(at[1]) || !is_digit(at[2]) ||
	    !is_digit(at[3]) || at[4] != ' ')
		return false;
	entry->status = spw_bytes(at + 1, STATUS_SIZE);
	entry->bytes = 0;
	for (at = size; at < end && at - size < MOST_DIGITS && is_digit(*at); at++)
		entry->bytes = entry->bytes * 10 + (*at - '0');
	if (*size == '-')
		at++;
	return at > size && (at == end || *at == ' ' || *at == '\t');
}

static bool is_escaped(const char *start, const char *at)
{
	bool escaped = false;

	for (; at > start && at[-1] == '\\'; at--)
		escaped = !escaped;
	return escaped;
}

/* What lies between the method and the protocol. Old clients send no protocol. */
static struct spw_slice url_of(const char *request, const char *end)
{
	static const char protocol[] = " HTTP/";
	const char *start = find(request, end, ' ');
	const char *last_space = memrchr(request, ' ', (size_t)(end - request));

	if (last_space && (size_t)(end - last_space) >= strlen(protocol) &&
	    memcmp(last_space, protocol, strlen(protocol)) == 0)
		end = last_space;
	while (start < end && *start == ' ')
		start++;
	while (start < end && end[-1] == ' ')
		end--;
	return start < end ? between(start, end) : spw_string("-");
}

const char *log_entry_parse(struct spw_slice line, struct log_entry *entry)
{
	const char *start = line.data;
	const char *end = start + line.size;
	const char *at = find(start, end, ' ');
	const char *request;

	if (find(start, end, '\r') < end)
		return "a carriage return lies inside the line; end lines with LF or CRLF";
	entry->host = between(start, at);
	/* A user's name may hold spaces and brackets. */
	at = find(at, end, '[');
	while (at < end && !parse_time(at, end, entry->hour))
		at = find(at + 1, end, '[');
	if (entry->host.size == 0 || at == end)
		return "expected Common Log Format: host - - [10/Oct/2000:13:55:36 -0700] "
		       "\"request\" status bytes";

	/* Some servers leave a request's quotes unescaped; the one that ends it has a status. */
	request = at + TIME_SIZE;
	at = find(request, end, '"');
	while (at < end && (is_escaped(request, at) || !parse_response(at + 1, end, entry)))
		at = find(at + 1, end, '"');
	if (at == end)
		return "expected a status and a size in bytes after the quoted request";
	entry->url = url_of(request, at);
	return NULL;
}
