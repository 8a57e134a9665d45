/*
 * spill/net/session.h - what all of a job's threads and forked workers know of the network.
 *
 * Secrets are kept here and nowhere else, and a session is never stored.
 *
 * The network's memory is not taken from a budget. The engine sets it aside for each process, and
 * tells the amount in env->network.memory.
 */
#ifndef SPW_SPILL_NET_SESSION_H
#define SPW_SPILL_NET_SESSION_H

#include "spill/env.h"

#include <pthread.h>

enum spw_session_part { SPW_SESSION_AWS, SPW_SESSION_HADOOP, SPW_SESSION_PARTS };

#define SPW_NO_LEASE 0.0
#define SPW_LOST_LEASE (-1.0)

struct spw_session {
	pthread_mutex_t lock;
	void *parts[SPW_SESSION_PARTS];
	struct spw_variable_list *_Atomic variables;
	char *urls; /* pairs of strings: a name, and the URL with secrets that it stands for */
	size_t urls_size;

	/* No request may change anything after this time, as another copy of the job may be at
	 * work. */
	_Atomic double lease_end;
	struct spw_reason lease_loss; /* set before that becomes SPW_LOST_LEASE */
};

/* Makes the env's session, unless it has one. Returns 0 or an errno. */
int spw_session_need(struct spw_env *env);

static inline struct spw_session *spw_session_of(const struct spw_env *env)
{
	return env->network.session.object;
}

/*
 * A session has a copy of the variables that variables.h lists, because getenv() is unsafe in one
 * thread while the program sets a variable in another. This renews the copy. If any has changed,
 * the parts are forgotten, since they were worked out from the variables.
 *
 * Only the program's own thread may call it. It does nothing without a session, and returns 0 or an
 * errno.
 */
int spw_session_refresh(struct spw_env *env);

/* Both are valid while the session is. A variable that is unset or empty is NULL. */
struct spw_slice spw_variables(const struct spw_env *env);
const char *spw_variable(const struct spw_env *env, const char *name);
/* The first that is set. The names end with NULL. */
const char *spw_first_variable(const struct spw_env *env, const char *const *names);

/* A module keeps a part, which is plain bytes. Loading gives zeros until one is saved. */
void spw_session_load(struct spw_env *env, enum spw_session_part part, void *data, size_t size);
int spw_session_save(struct spw_env *env, enum spw_session_part part, const void *data,
		     size_t size);

/*
 * Gives the name by which a job may show and store an http or https URL: one without its password
 * and its query. Any other path is its own name. Returns 0 or an errno.
 */
int spw_session_name_url(struct spw_env *env, const char *url, char name[PATH_MAX]);

/* Copies the URL that a name stands for. False if it does not fit. */
bool spw_session_find_url(struct spw_env *env, const char *name, char *url, size_t capacity);

/* These carry the URLs to a process that is no fork of this one. */
struct spw_slice spw_session_urls(const struct spw_env *env);
int spw_session_set_urls(struct spw_env *env, struct spw_slice urls);

/* Notes why an operation fails, for spw_io_fail(), and evaluates to `cause`. */
#define spw_refusal(env, cause, ...) (spw_note_reason(env, cause, __VA_ARGS__), (cause))
void spw_note_reason(struct spw_env *env, int cause, const char *format, ...) SPW_PRINTF(3, 4);

#endif
