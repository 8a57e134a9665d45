/* engine/query/functions/urls.c - the parts of a URL, as RFC 3986 divides it. */
#include "engine/query/functions/families.h"
#include "engine/query/functions/reading.h"

enum url_part { PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE_PART, REF, URL_PARTS };

/* A part that is absent keeps its NULL data. */
static void divide_url(struct spw_slice url, struct spw_slice *parts)
{
	struct spw_slice rest = url;
	struct spw_slice first = sql_take_until(&rest, ":/?#");

	if (first.size > 0 && sql_skip(&rest, ":"))
		parts[PROTOCOL] = first;
	else
		rest = url;
	if (sql_skip(&rest, "//")) {
		struct spw_slice host = parts[AUTHORITY] = sql_take_until(&rest, "/?#");

		if (memchr(host.data, '@', host.size) != NULL) {
			parts[USERINFO] = sql_take_until(&host, "@");
			sql_skip(&host, "@");
		}
		parts[HOST] = sql_take_until(&host, sql_starts_with(host, "[") ? "]" : ":");
		parts[HOST].size += sql_skip(&host, "]");
	}
	first = rest;
	parts[FILE_PART] = sql_take_until(&first, "#");
	parts[PATH] = sql_take_until(&rest, "?#");
	if (sql_skip(&rest, "?"))
		parts[QUERY] = sql_take_until(&rest, "#");
	if (sql_skip(&rest, "#"))
		parts[REF] = rest;
}

static enum url_part part_named(struct sql_context *context, struct spw_slice name)
{
	static const char *const names[] = { "PROTOCOL", "AUTHORITY", "USERINFO", "HOST",
					     "PATH",     "QUERY",     "FILE",     "REF" };

	for (enum url_part part = PROTOCOL; part < URL_PARTS; part++) {
		if (spw_compare(name, spw_string(names[part])) == 0)
			return part;
	}
	sql_fail(
		context,
		"a URL's parts are PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE and REF");
}

static union sql_value parse_url(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice parts[URL_PARTS] = { { NULL, 0 } };
	enum url_part wanted = part_named(call->context, args[1].bytes);
	struct spw_slice rest = args[0].bytes;
	struct spw_slice part;

	sql_take_until(&rest, " \t\r\n\"<>\\^`{|}");
	if (rest.size > 0)
		sql_fail(call->context, "'%.*s' is no URL; try_parse_url() gives null instead",
			 SQL_SHOWN(args[0].bytes));
	divide_url(args[0].bytes, parts);
	part = parts[wanted];
	if (sql_arg_count(call) == 2)
		return part.data != NULL ? sql_of_bytes(part) : sql_give_null(call);
	while (part.size > 0 && wanted == QUERY) {
		struct spw_slice pair = sql_take_until(&part, "&");

		if (spw_compare(sql_take_until(&pair, "="), args[2].bytes) == 0 &&
		    sql_skip(&pair, "="))
			return sql_of_bytes(pair);
		sql_skip(&part, "&");
	}
	return sql_give_null(call);
}

const struct sql_function sql_urls[] = {
	{ "parse_url", "string url, string part, string key? -> string",
	  "A part such as `'HOST'`, `'PATH'` or `'QUERY'`, or one key of that.", parse_url },
	{ "try_parse_url", "string url, string part -> string", "The same, or null.",
	  .definition = "`$try`(parse_url($1, $2))" },
	{ "try_parse_url", "string url, string part, string key -> string",
	  .definition = "`$try`(parse_url($1, $2, $3))" },
	{ NULL },
};
