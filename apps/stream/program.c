#include "apps/stream/program.h"

#include "apps/stream/mentions.h"
#include "apps/stream/problem.h"
#include "apps/stream/shipping.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t"

/* A program's file. */
struct executable {
	char path[PATH_MAX];
	char name[PATH_MAX]; /* by which the task's directory reaches it */
	char head[256];      /* its first line */
};

/* Hadoop's rules: quotes group, but each also ends a word, and empty words vanish. */
static const char *split_words(struct list *words, const char *text)
{
	for (const char *at = text; *at;) {
		const char quote[] = { *at, '\0' };
		bool quoted = *at == '\'' || *at == '"';
		size_t size = quoted ? strcspn(++at, quote) : strcspn(at, " '\"");

		if (size > 0 && !list_add(words, "%.*s", (int)size, at))
			return OUT_OF_MEMORY;
		at += size;
		if (*at && (quoted || *at == ' '))
			at++;
	}
	return words->count > 0 ? NULL : "a command is empty";
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* A word may be a shipped name, a path within a shipped directory, or a shipped path. */
static bool find_shipped(struct executable *found, const char *word, const struct list *shipped)
{
	const char *name = strncmp(word, "./", 2) == 0 ? word + 2 : word;
	char absolute[PATH_MAX] = "";

	if (!realpath(word, absolute))
		absolute[0] = '\0';
	for (size_t i = 0; i < shipped->count; i++) {
		const char *entry = shipped->items[i];
		int size = (int)strcspn(entry, "=");
		const char *rest = "";

		if (strncmp(name, entry, (size_t)size) == 0 && (!name[size] || name[size] == '/'))
			rest = name + size;
		else if (strcmp(absolute, entry + size + 1) != 0)
			continue;
		snprintf(found->path, sizeof(found->path), "%s%s", entry + size + 1, rest);
		snprintf(found->name, sizeof(found->name), "./%.*s%s", size, entry, rest);
		if (is_file(found->path))
			return true;
	}
	return false;
}

static bool find_on_path(struct executable *found, const char *word)
{
	const char *folders = getenv("PATH");

	for (const char *at = folders ? folders : "/bin:/usr/bin"; *at && !strchr(word, '/');) {
		int size = (int)strcspn(at, ":");

		snprintf(found->path, sizeof(found->path), "%.*s/%s", size, at, word);
		snprintf(found->name, sizeof(found->name), "%s", word);
		if (*at == '/' && is_file(found->path) && access(found->path, X_OK) == 0)
			return true;
		at += size + (at[size] == ':');
	}
	return false;
}

/* Links stay unresolved, as a program may act on the name that it is started by. */
static bool find_here(struct executable *found, const char *word)
{
	char here[PATH_MAX] = "";

	if (!is_file(word) || (*word != '/' && !getcwd(here, sizeof(here))))
		return false;
	if (snprintf(found->path, sizeof(found->path), "%s%s%s", here, *here ? "/" : "", word) >=
	    (int)sizeof(found->path))
		return false;
	memcpy(found->name, found->path, sizeof(found->name));
	return true;
}

static const char *refuse_missing(const char *word)
{
	const char *last_dot = strrchr(word, '.');

	if (last_dot && isupper((unsigned char)last_dot[1]) && last_dot[2] && !strchr(word, '/'))
		return problem("spillway cannot run the Java class %s; give a command instead",
			       word);
	return problem("the program %s is not shipped, on PATH or in the current directory", word);
}

/* A script must be readable to run, so an unreadable program is taken for a binary. */
static void read_head(struct executable *executable)
{
	FILE *file = fopen(executable->path, "re");

	if (!file || !fgets(executable->head, sizeof(executable->head), file))
		snprintf(executable->head, sizeof(executable->head), "%s", file ? "" : ELFMAG);
	if (file)
		fclose(file);
}

static bool is_binary(const struct executable *executable)
{
	return strncmp(executable->head, ELFMAG, SELFMAG) == 0;
}

/*
 * Hadoop makes a script executable. Starting its interpreter, as the kernel would, leaves
 * the user's file alone. It also serves a script with no #! line, or with CRLF.
 */
static bool add_interpreter(struct list *arguments, const char *head)
{
	const char *at = head + strlen("#!");
	int size;

	if (strncmp(head, "#!", strlen("#!")) != 0)
		return list_add(arguments, "/bin/sh");
	at += strspn(at, BLANKS);
	size = (int)strcspn(at, BLANKS "\r\n");
	if (!list_add(arguments, "%.*s", size, at))
		return false;
	at += size + (int)strspn(at + size, BLANKS);
	size = (int)strcspn(at, "\r\n");
	while (size > 0 && isblank((unsigned char)at[size - 1]))
		size--;
	return size == 0 || list_add(arguments, "%.*s", size, at);
}

static const char *replace_word(char **word, const char *replacement)
{
	char *copy = strdup(replacement);

	if (!copy)
		return OUT_OF_MEMORY;
	free(*word);
	*word = copy;
	return NULL;
}

/*
 * An interpreter's script is taken to be the first of its arguments that names a file. It
 * counts in the identity, and must be found from the task's directory too.
 */
static const char *adopt_script(struct program *program, char **words, struct list *shipped)
{
	struct executable script;

	for (char **word = words; *word; word++) {
		const char *wrong;

		if (find_shipped(&script, *word, shipped))
			return strchr(*word, '/') ? replace_word(word, script.name) : NULL;
		if (!find_here(&script, *word))
			continue;
		if (shipped->count > 0 && !strpbrk(*word, "/="))
			return shipping_add(shipped, *word);
		wrong = hash_contents(*word, &program->identity, &program->mentions);
		return wrong || shipped->count == 0 ? wrong : replace_word(word, script.path);
	}
	return NULL;
}

static const char *resolve(struct program *program, const struct list *words, struct list *shipped)
{
	const char *word = words->items[0];
	struct executable found;
	const char *wrong;
	size_t first_word;
	bool added;

	if (!find_shipped(&found, word, shipped) && !find_on_path(&found, word) &&
	    !find_here(&found, word))
		return refuse_missing(word);
	read_head(&found);
	added = (is_binary(&found) || add_interpreter(&program->arguments, found.head)) &&
		list_add(&program->arguments, "%s",
			 is_binary(&found) || strchr(found.name, '/') ? found.name : found.path);
	for (size_t i = 1; i < words->count && added; i++)
		added = list_add(&program->arguments, "%s", words->items[i]);
	if (!added)
		return OUT_OF_MEMORY;
	first_word = program->arguments.count - words->count;
	program->identity = list_hash(words, 0);
	for (size_t i = 0; i < words->count; i++)
		program->mentions |= mentions_in_text(words->items[i]);
	wrong = access(found.path, R_OK) == 0
			? hash_contents(found.path, &program->identity, &program->mentions)
			: NULL;
	/* A script on PATH may be an interpreter's wrapper, such as pyenv's `python`. */
	if (!wrong && (is_binary(&found) || !strchr(found.name, '/')))
		wrong = adopt_script(program, program->arguments.items + first_word + 1, shipped);
	return wrong;
}

const char *program_prepare(struct program *program, const char *text, struct list *shipped)
{
	struct list words = { 0 };
	const char *wrong = split_words(&words, text);

	if (!wrong)
		wrong = resolve(program, &words, shipped);
	list_release(&words);
	return wrong;
}
