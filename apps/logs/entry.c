#include "apps/logs/entry.h"

#include "apps/common/digits.h"

#include <arpa/inet.h>

#define NO_USER " - - "

/* A 9 stands for a digit. A _ stands for the month or the sign, which have checks of their own. */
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

/* January is 1. Returns 0 for a name that is no month. */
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

/* The status at `at` is three digits, or "-" if the server sent none. Returns 0 if it is neither.
 */
static size_t status_size(const char *at, const char *end)
{
	if (at < end && *at == '-')
		return 1;
	return end - at >= STATUS_SIZE && is_digit(at[0]) && is_digit(at[1]) && is_digit(at[2])
		       ? STATUS_SIZE
		       : 0;
}

/* Parses what follows a request's closing quote. */
static bool parse_response(const char *at, const char *end, struct log_entry *entry)
{
	const char *size;

	if (at == end || *at++ != ' ')
		return false;
	entry->status = spw_bytes(at, status_size(at, end));
	at += entry->status.size;
	if (entry->status.size == 0 || end - at < 2 || *at != ' ')
		return false;
	size = at + 1;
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

/* Takes the last word off `*text`. The word is empty if none is left. */
static struct spw_slice take_last_word(struct spw_slice *text)
{
	const char *start = text->data;
	const char *end = start + text->size;
	const char *word;

	while (end > start && end[-1] == ' ')
		end--;
	for (word = end; word > start && word[-1] != ' ';)
		word--;
	*text = between(start, word);
	return between(word, end);
}

static bool ends_with(struct spw_slice word, char byte)
{
	return word.size > 0 && ((const char *)word.data)[word.size - 1] == byte;
}

/* Proxies log a list like "client, proxy, proxy". Takes one off `*text`, and gives its client. */
static struct spw_slice take_client(struct spw_slice *text)
{
	struct spw_slice word = take_last_word(text);
	struct spw_slice earlier;
	const char *start;

	while (ends_with(earlier = take_last_word(text), ','))
		word = earlier;
	start = word.data;
	if (word.size < 2 || *start == ',')
		return word;
	if (*start == '"' && start[1] != '"' && start[1] != ',')
		word = between(start + 1, start + word.size - ends_with(word, '"'));
	return between(word.data, find(word.data, (const char *)word.data + word.size, ','));
}

static bool is_address(struct spw_slice word)
{
	char text[INET6_ADDRSTRLEN] = "";
	struct in6_addr address;

	if (word.size >= sizeof(text))
		return false;
	memcpy(text, word.data, word.size);
	return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1;
}

/*
 * The text before the time ends with the client, its identity and the user. Syslog or a virtual
 * host may have put more in front, so the client is found from the end. The identity is nearly
 * always "-", which tells where a user's name of several words begins.
 */
static struct spw_slice client_of(struct spw_slice text)
{
	const char *start = text.data;
	struct spw_slice first = between(start, find(start, start + text.size, ' '));
	struct spw_slice before_identity;
	struct spw_slice client;
	struct spw_slice word;

	take_last_word(&text);
	word = take_last_word(&text);
	before_identity = text;
	while (word.size > 0 && !(word.size == 1 && ends_with(word, '-')))
		word = take_last_word(&text);
	if (word.size == 0)
		text = before_identity;
	client = take_client(&text);
	if (client.data == start && client.size > 0)
		return client;
	/* Some formats have further fields between the client and the identity. */
	return client.size == 0 || (!is_address(client) && is_address(first)) ? first : client;
}

/* Whether the line starts as most do: one address and no user, as in "192.0.2.1 - - [". */
static bool starts_plainly(const char *start, const char *end, struct spw_slice *client)
{
	const char *at = start;

	/* All bytes of an address or a host's name lie above the space, the quote and the comma. */
	while (at<end && * at> ',')
		at++;
	*client = between(start, at);
	return end - at > (ptrdiff_t)strlen(NO_USER) &&
	       memcmp(at, NO_USER "[", strlen(NO_USER) + 1) == 0;
}

const char *log_entry_parse(struct spw_slice line, struct log_entry *entry)
{
	const char *start = line.data;
	const char *end = start + line.size;
	const char *at;
	const char *request;
	const char *plain_time = NULL;

	/* CRLF that passes through Windows' text mode becomes CR CR LF. */
	while (end > start && end[-1] == '\r')
		end--;
	if (find(start, end, '\r') < end)
		return "a carriage return lies inside the line; end lines with LF or CRLF";
	if (starts_plainly(start, end, &entry->host))
		plain_time = start + entry->host.size + strlen(NO_USER);
	at = plain_time ? plain_time : find(find(start, end, ' '), end, '[');
	/* A user's name may hold spaces and brackets. */
	while (at < end && !parse_time(at, end, entry->hour))
		at = find(at + 1, end, '[');
	if (at == end || *start == ' ')
		return "expected Common Log Format: host - - [10/Oct/2000:13:55:36 -0700] "
		       "\"request\" status bytes";

	if (at != plain_time)
		entry->host = client_of(between(start, at));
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
