/*
 * spill/net/libraries.h - libcurl and expat, which are loaded when the first URL is used.
 *
 * Linking them would cost every local job 6 MiB and some milliseconds. A loaded library belongs to
 * the whole process, so this is the one module that has global state.
 */
#ifndef SPW_SPILL_NET_LIBRARIES_H
#define SPW_SPILL_NET_LIBRARIES_H

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <expat.h>

#define SPW_CURL_FUNCTIONS(X)                                                                      \
	X(global_init)                                                                             \
	X(easy_init)                                                                               \
	X(easy_reset)                                                                              \
	X(easy_setopt)                                                                             \
	X(easy_getinfo)                                                                            \
	X(easy_header)                                                                             \
	X(easy_strerror)                                                                           \
	X(easy_cleanup)                                                                            \
	X(multi_init)                                                                              \
	X(multi_add_handle)                                                                        \
	X(multi_perform)                                                                           \
	X(multi_poll)                                                                              \
	X(multi_info_read)                                                                         \
	X(multi_remove_handle)                                                                     \
	X(multi_cleanup)                                                                           \
	X(slist_append)                                                                            \
	X(slist_free_all)                                                                          \
	X(getdate)

#define SPW_EXPAT_FUNCTIONS(X)                                                                     \
	X(ParserCreate)                                                                            \
	X(SetUserData)                                                                             \
	X(SetElementHandler)                                                                       \
	X(SetCharacterDataHandler)                                                                 \
	X(Parse)                                                                                   \
	X(ParserFree)

#define SPW_CURL_MEMBER(name) __typeof__(curl_##name) *(name);
#define SPW_EXPAT_MEMBER(name) __typeof__(XML_##name) *(name);

struct spw_curl {
	SPW_CURL_FUNCTIONS(SPW_CURL_MEMBER)
};

struct spw_expat {
	SPW_EXPAT_FUNCTIONS(SPW_EXPAT_MEMBER)
};

/* Returns NULL, or else what is missing. */
const char *spw_libraries_load(void);

/* Both need the libraries to be loaded. */
const struct spw_curl *spw_curl(void);
const struct spw_expat *spw_expat(void);

/*
 * The coordinator forks workers while its other threads use the network. A lock that such a thread
 * held, in the TLS library say, would stay locked in the worker for ever. So code that may take one
 * runs between these two calls, and a fork waits for it. They must not be nested.
 */
void spw_forks_hold(void);
void spw_forks_allow(void);

#endif
