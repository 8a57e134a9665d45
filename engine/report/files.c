#include "engine/report/files.h"

#include "engine/checkpoint/status.h"
#include "spill/fs/draft.h"
#include "spill/fs/local.h"

#include <assert.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#define PAGE_START "<!DOCTYPE html"
#define FACTS_MARK "@FACTS@"

__asm__(".pushsection .rodata\n"
	"spw_page_template:\n"
	".incbin \"engine/report/page.html\"\n"
	".byte 0\n"
	".popsection\n");
extern const char spw_page_template[] __attribute__((visibility("hidden")));

/* It takes nothing from the budget, as the page must also show a job that ran out of memory. */
struct printer {
	struct spw_env *env;
	struct spw_draft draft;
	int rc; /* the first failure */
	uint64_t offset;
	size_t filled;
	char buffer[16 * SPW_KIB];
};

static void flush(struct printer *printer)
{
	if (printer->rc == SPW_OK)
		printer->rc = spw_file_write(printer->env, &printer->draft.file, printer->buffer,
					     printer->filled, printer->offset);
	printer->offset += printer->filled;
	printer->filled = 0;
}

static void put_text(struct printer *printer, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (printer->filled == sizeof(printer->buffer))
			flush(printer);
		printer->buffer[printer->filled++] = text[i];
	}
}

/* Only a string can hold a '<', and with none left nothing can end a script element. */
static int put_json(const char *text, size_t size, void *printer)
{
	static const char escape[] = "\\u003c";

	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			put_text(printer, escape, strlen(escape));
		else
			put_text(printer, &text[i], 1);
	}
	return 0;
}

/* Replaces the file by `form`, with the facts in place of its mark. */
static int replace(struct spw_env *env, const char *path, const char *form, const json_t *facts)
{
	const char *mark = strstr(form, FACTS_MARK);
	struct printer printer = { .env = env };
	int rc = spw_draft_create(env, &printer.draft, path);

	assert(mark != NULL);
	if (rc < 0)
		return rc;
	put_text(&printer, form, (size_t)(mark - form));
	if (json_dump_callback(facts, put_json, &printer, JSON_COMPACT) != 0)
		printer.rc = spw_io_result(env, ENOMEM, "writing", path);
	mark += strlen(FACTS_MARK);
	put_text(&printer, mark, strlen(mark));
	flush(&printer);
	return spw_draft_end(env, &printer.draft, printer.rc);
}

void spw_facts_write(const struct spw_env *parent, const char *directory, const json_t *facts)
{
	struct spw_env env;
	char path[PATH_MAX];

	spw_env_init_child(&env, parent, 0);
	if (spw_path_join(path, directory, SPW_FACTS_NAME) == 0)
		(void)replace(&env, path, FACTS_MARK "\n", facts);
}

static int page_result(struct spw_env *env, int cause, const char *path)
{
	return spw_io_result(env, cause, "writing the report", path);
}

/* A user who forgets the value of --report gives it the name of an input, which must survive. */
static int check_replaceable(struct spw_env *env, const char *path)
{
	char start[sizeof(PAGE_START)] = "";
	struct spw_path_status old;
	size_t got = 0;
	int cause = spw_try_examine(env, path, SPW_KEEP_LINKS, &old);

	if (cause == 0 && old.kind == SPW_PATH_FILE)
		cause = spw_try_read_start(env, path, start, strlen(PAGE_START), &got);
	if (cause != 0)
		return page_result(env, cause == ENOENT ? 0 : cause, path);
	if (old.kind == SPW_PATH_FILE && (got == 0 || strcasecmp(start, PAGE_START) == 0))
		return SPW_OK;
	return spw_error_set(&env->error, SPW_EINVAL,
			     "the report would replace %s, which is no HTML file; name another",
			     path);
}

static int locate(struct spw_env *env, char path[PATH_MAX], const char *given)
{
	struct spw_path_parts parts;
	char folder[PATH_MAX];
	int rc = check_replaceable(env, given);
	int cause;

	if (rc < 0)
		return rc;
	cause = spw_ends_with(given, "/") ? EISDIR : spw_path_split(given, &parts);
	if (cause == 0)
		cause = spw_local_resolve(env, parts.directory, folder);
	if (cause == 0)
		cause = spw_local_check_access(env, folder, W_OK | X_OK);
	if (cause == 0)
		cause = spw_path_join(path, folder, parts.name);
	return page_result(env, cause, given);
}

int spw_page_locate(const struct spw_env *parent, char *path, const char *given,
		    struct spw_error *error)
{
	struct spw_env env;
	int rc;

	spw_env_init_child(&env, parent, 0);
	rc = locate(&env, path, given);
	if (rc < 0)
		*error = env.error;
	spw_env_release(&env);
	return rc;
}

int spw_page_write(const struct spw_env *parent, const char *path, const json_t *facts,
		   struct spw_error *error)
{
	struct spw_env env;
	int rc;

	spw_env_init_child(&env, parent, 0);
	rc = check_replaceable(&env, path);
	if (rc == SPW_OK && replace(&env, path, spw_page_template, facts) < 0)
		rc = page_result(&env, (int)env.error.system_error, path);
	if (rc < 0)
		*error = env.error;
	spw_env_release(&env);
	return rc;
}
