#include "spill/net/libraries.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_rwlock_t forks = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static struct spw_curl curl;
static struct spw_expat expat;
static const char *missing;

#define FIND_CURL(name) found = found && (curl.name = dlsym(library, "curl_" #name)) != NULL;
#define FIND_EXPAT(name) found = found && (expat.name = dlsym(library, "XML_" #name)) != NULL;

static bool load_curl(void)
{
	void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
	bool found = library != NULL;

	SPW_CURL_FUNCTIONS(FIND_CURL)
	return found && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

static bool load_expat(void)
{
	void *library = dlopen("libexpat.so.1", RTLD_LAZY | RTLD_LOCAL);
	bool found = library != NULL;

	SPW_EXPAT_FUNCTIONS(FIND_EXPAT)
	return found;
}

static void before_fork(void)
{
	(void)pthread_rwlock_wrlock(&forks);
}

/* The threads that waited for the lock do not exist in the child. */
static void in_child(void)
{
	forks = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void load(void)
{
	if (!load_curl())
		missing = "URLs need libcurl 7.85 or later; install the package libcurl4";
	else if (!load_expat())
		missing = "URLs need expat; install the package libexpat1";
	else if (pthread_atfork(before_fork, spw_forks_allow, in_child) != 0)
		missing = "there is no memory for the network's libraries";
}

const char *spw_libraries_load(void)
{
	(void)pthread_once(&once, load);
	return missing;
}

const struct spw_curl *spw_curl(void)
{
	return &curl;
}

const struct spw_expat *spw_expat(void)
{
	return &expat;
}

void spw_forks_hold(void)
{
	(void)pthread_rwlock_rdlock(&forks);
}

void spw_forks_allow(void)
{
	(void)pthread_rwlock_unlock(&forks);
}
