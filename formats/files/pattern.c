/* Braces are expanded first, as text. Each resulting pattern is then matched name by name. */
#include "formats/files/pattern.h"

#include "formats/files/folder.h"

#include <errno.h>
#include <fnmatch.h>

struct search {
	struct spw_env *env;
	spw_match_fn *visit;
	void *argument;
	bool matched;
	char path[PATH_MAX]; /* what has been matched so far */
};

/* One name of a pattern that has a wildcard, and what follows it. */
struct wildcard {
	struct search *search;
	const char *name;
	const char *rest;
};

static int match(struct search *search, const char *pattern);

bool spw_looks_like_pattern(const char *path)
{
	return strpbrk(path, "*?[{") != NULL;
}

/* A backslash and the character that it protects count as one. */
static const char *next_character(const char *at)
{
	return at + (at[0] == '\\' && at[1] != '\0' ? 2 : 1);
}

static int extend_path(struct search *search, const char *text, size_t size)
{
	size_t length = strlen(search->path);

	if (length + size >= PATH_MAX)
		return spw_io_result(search->env, ENAMETOOLONG, "matching", search->path);
	memcpy(search->path + length, text, size);
	search->path[length + size] = '\0';
	return SPW_OK;
}

static int report_if_present(struct search *search)
{
	struct spw_path_status status;
	int rc = spw_path_examine(search->env, search->path, SPW_KEEP_LINKS, &status);

	if (rc < 0 || status.kind == SPW_PATH_ABSENT)
		return rc;
	search->matched = true;
	return search->visit(search->argument, search->path);
}

static int match_entry(void *argument, const char *name)
{
	const struct wildcard *wildcard = argument;
	struct search *search = wildcard->search;
	size_t length = strlen(search->path);
	int rc;

	if (fnmatch(wildcard->name, name, 0) != 0)
		return SPW_OK;
	rc = extend_path(search, name, strlen(name));
	if (rc == SPW_OK)
		rc = match(search, wildcard->rest);
	search->path[length] = '\0';
	return rc;
}

static int match_wildcard(struct search *search, const char *pattern)
{
	size_t size = strcspn(pattern, "/");
	char *name = spw_format(search->env, "%.*s", (int)size, pattern);
	struct wildcard wildcard = { search, name, pattern + size };
	int rc;

	if (name == NULL)
		return SPW_EMEMORY;
	rc = spw_folder_visit(search->env, search->path[0] != '\0' ? search->path : ".",
			      match_entry, &wildcard);
	spw_delete(search->env, name);
	return rc < 0 ? rc : SPW_OK;
}

/* The start of the first name that has a wildcard, or else the end of the pattern. */
static const char *find_wildcard(const char *pattern)
{
	const char *name = pattern;
	const char *at = pattern;

	for (; *at != '\0'; at = next_character(at)) {
		if (*at == '*' || *at == '?' || (*at == '[' && at[strcspn(at, "]/")] == ']'))
			return name;
		if (*at == '/')
			name = at + 1;
	}
	return at;
}

/* Matches a pattern without braces below search->path, which it leaves as it found it. */
static int match(struct search *search, const char *pattern)
{
	const char *wildcard = find_wildcard(pattern);
	size_t length = strlen(search->path);
	int rc = SPW_OK;

	for (const char *at = pattern; rc == SPW_OK && at < wildcard; at = next_character(at))
		rc = extend_path(search, next_character(at) - 1, 1);
	if (rc == SPW_OK)
		rc = *wildcard != '\0' ? match_wildcard(search, wildcard)
				       : report_if_present(search);
	search->path[length] = '\0';
	return rc;
}

/* The first of `wanted` that is neither escaped nor inside a pair of braces, or NULL. */
static const char *find_unnested(const char *at, const char *wanted)
{
	size_t depth = 0;

	for (; *at != '\0'; at = next_character(at)) {
		if (depth == 0 && strchr(wanted, *at) != NULL)
			return at;
		if (*at == '{')
			depth++;
		else if (*at == '}' && depth > 0)
			depth--;
	}
	return NULL;
}

static int expand_braces(struct search *search, const char *pattern)
{
	const char *opening = find_unnested(pattern, "{");
	const char *closing = opening != NULL ? find_unnested(opening + 1, "}") : NULL;
	int rc = SPW_OK;

	if (closing == NULL)
		return match(search, pattern);
	for (const char *choice = opening + 1; rc == SPW_OK && choice <= closing;) {
		const char *end = find_unnested(choice, ",}");
		char *expanded = spw_format(search->env, "%.*s%.*s%s", (int)(opening - pattern),
					    pattern, (int)(end - choice), choice, closing + 1);

		rc = expanded != NULL ? expand_braces(search, expanded) : SPW_EMEMORY;
		spw_delete(search->env, expanded);
		choice = end + 1;
	}
	return rc;
}

int spw_pattern_visit(struct spw_env *env, const char *pattern, spw_match_fn *visit, void *argument)
{
	struct search search = { .env = env, .visit = visit, .argument = argument };
	int rc = expand_braces(&search, pattern);

	return rc < 0 || search.matched ? rc : spw_io_result(env, ENOENT, "matching", pattern);
}
