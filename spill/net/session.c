#include "spill/net/session.h"

#include "spill/net/libraries.h"
#include "spill/net/text.h"
#include "spill/net/variables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Older lists are kept, since a thread may still point into one. */
struct spw_variable_list {
	struct spw_variable_list *older;
	size_t size;
	char text[];
};

void spw_note_reason(struct spw_env *env, int cause, const char *format, ...)
{
	struct spw_reason reason = { .cause = cause }; /* the arguments may quote the old one */
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(reason.text, sizeof(reason.text), format, arguments);
	va_end(arguments);
	env->network.reason = reason;
}

static void free_session(void *object)
{
	struct spw_session *session = object;

	for (size_t i = 0; i < SPW_SESSION_PARTS; i++)
		free(session->parts[i]);
	for (struct spw_variable_list *list = session->variables, *older; list != NULL;
	     list = older) {
		older = list->older;
		free(list);
	}
	free(session->urls);
	free(session);
}

int spw_session_need(struct spw_env *env)
{
	const char *missing = spw_libraries_load();
	struct spw_session *session;

	if (missing != NULL)
		return spw_refusal(env, ELIBACC, "%s", missing);
	if (spw_session_of(env) != NULL)
		return 0;
	session = malloc(sizeof(*session));
	if (session == NULL)
		return ENOMEM;
	*session = (struct spw_session){ .lock = PTHREAD_MUTEX_INITIALIZER };
	env->network.session = (struct spw_kept){ session, free_session };
	return spw_session_refresh(env);
}

static struct spw_session *lock(struct spw_env *env)
{
	spw_forks_hold();
	(void)pthread_mutex_lock(&spw_session_of(env)->lock);
	return spw_session_of(env);
}

static void unlock(struct spw_session *session)
{
	(void)pthread_mutex_unlock(&session->lock);
	spw_forks_allow();
}

int spw_session_refresh(struct spw_env *env)
{
	struct spw_session *session = spw_session_of(env);
	struct spw_variable_list *list;
	size_t size;

	if (session == NULL)
		return 0;
	size = spw_variables_gather(NULL, 0);
	list = calloc(1, sizeof(*list) + size + 1);
	if (list == NULL)
		return ENOMEM;
	list->older = session->variables;
	list->size = spw_min(spw_variables_gather(list->text, size), size);
	if (spw_compare(spw_bytes(list->text, list->size), spw_variables(env)) == 0) {
		free(list);
		return 0;
	}
	(void)lock(env);
	session->variables = list;
	for (size_t i = 0; i < SPW_SESSION_PARTS; i++) {
		free(session->parts[i]);
		session->parts[i] = NULL;
	}
	unlock(session);
	return 0;
}

struct spw_slice spw_variables(const struct spw_env *env)
{
	const struct spw_variable_list *list = spw_session_of(env)->variables;

	return list != NULL ? spw_bytes(list->text, list->size) : spw_bytes(NULL, 0);
}

const char *spw_variable(const struct spw_env *env, const char *name)
{
	struct spw_slice list = spw_variables(env);
	size_t length = strlen(name);

	for (const char *variable; (variable = spw_take_string(&list)) != NULL;) {
		if (strncmp(variable, name, length) == 0 && variable[length] == '=')
			return variable[length + 1] != '\0' ? variable + length + 1 : NULL;
	}
	return NULL;
}

const char *spw_first_variable(const struct spw_env *env, const char *const *names)
{
	while (*names != NULL && spw_variable(env, *names) == NULL)
		names++;
	return *names != NULL ? spw_variable(env, *names) : NULL;
}

void spw_session_load(struct spw_env *env, enum spw_session_part part, void *data, size_t size)
{
	struct spw_session *session = lock(env);

	if (session->parts[part] != NULL)
		memcpy(data, session->parts[part], size);
	else
		memset(data, 0, size);
	unlock(session);
}

int spw_session_save(struct spw_env *env, enum spw_session_part part, const void *data, size_t size)
{
	struct spw_session *session = lock(env);
	void *saved = session->parts[part] != NULL ? session->parts[part] : malloc(size);

	if (saved != NULL)
		session->parts[part] = memcpy(saved, data, size);
	unlock(session);
	return saved != NULL ? 0 : ENOMEM;
}

/* URLs with secrets */

enum side { NAME, URL };

/* Finds the pair that has `text` on one side, and returns its other side, or NULL. */
static const char *look_up(const struct spw_session *session, enum side side, const char *text)
{
	struct spw_slice pairs = spw_bytes(session->urls, session->urls_size);

	for (const char *name, *url;
	     (name = spw_take_string(&pairs)) != NULL && (url = spw_take_string(&pairs)) != NULL;) {
		if (strcmp(side == NAME ? name : url, text) == 0)
			return side == NAME ? url : name;
	}
	return NULL;
}

static int add_bytes(struct spw_session *session, struct spw_slice bytes)
{
	char *urls = realloc(session->urls, session->urls_size + bytes.size + 1);

	if (urls == NULL)
		return ENOMEM;
	memcpy(urls + session->urls_size, bytes.data, bytes.size);
	session->urls = urls;
	session->urls_size += bytes.size;
	return 0;
}

/* Names start with "1@", "2@" and so on, as URLs may differ only in their secrets, or have none. */
static int add_url(struct spw_session *session, const char *url, char name[PATH_MAX])
{
	int head = (int)(spw_scheme_length(url) + strlen("://"));
	const char *host = url + head + spw_userinfo_length(url + head);
	int length = (int)strcspn(host, "?#");
	unsigned number = 0;
	struct spw_text pair;

	do {
		spw_text_clear(&pair);
		spw_text_add(&pair, "%.*s%u@%.*s", head, url, ++number, length, host);
	} while (!pair.is_cut && look_up(session, NAME, pair.data) != NULL);
	spw_text_add(&pair, "%c%s", '\0', url);
	if (pair.is_cut || !spw_copy_string(name, PATH_MAX, pair.data))
		return ENAMETOOLONG;
	return add_bytes(session, spw_bytes(pair.data, pair.size + 1));
}

int spw_session_name_url(struct spw_env *env, const char *url, char name[PATH_MAX])
{
	const char *rest = url + spw_scheme_length(url) + strlen("://");
	struct spw_session *session;
	const char *known;
	int cause;

	if (!spw_path_is_web(url) ||
	    (spw_userinfo_length(rest) == 0 && strpbrk(rest, "?#") == NULL))
		return spw_path_join(name, "", url);
	cause = spw_session_need(env);
	if (cause != 0)
		return cause;
	session = lock(env);
	known = look_up(session, URL, url);
	if (known != NULL)
		cause = spw_path_join(name, "", known);
	else if (look_up(session, NAME, url) != NULL)
		cause = spw_path_join(name, "", url); /* It is a name already. */
	else
		cause = add_url(session, url, name);
	unlock(session);
	return cause;
}

bool spw_session_find_url(struct spw_env *env, const char *name, char *url, size_t capacity)
{
	struct spw_session *session = lock(env);
	const char *known = look_up(session, NAME, name);
	bool fits = spw_copy_string(url, capacity, known != NULL ? known : name);

	unlock(session);
	return fits;
}

struct spw_slice spw_session_urls(const struct spw_env *env)
{
	const struct spw_session *session = spw_session_of(env);

	return session != NULL ? spw_bytes(session->urls, session->urls_size) : spw_bytes(NULL, 0);
}

int spw_session_set_urls(struct spw_env *env, struct spw_slice urls)
{
	struct spw_session *session;
	int cause = spw_session_need(env);

	if (cause != 0)
		return cause;
	session = lock(env);
	session->urls_size = 0;
	cause = add_bytes(session, urls);
	unlock(session);
	return cause;
}
