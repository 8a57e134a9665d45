/* spill/error.h - a failure, as a code and one line that gains context on its way up. */
#ifndef SPW_SPILL_ERROR_H
#define SPW_SPILL_ERROR_H

#include <spillway/record.h>
#include <stdarg.h>

/* Plain bytes, so that a worker can send it to the coordinator. */
struct spw_error {
	int64_t code;
	int64_t system_error;  /* errno, if a system call failed */
	uint64_t segment;      /* the damaged segment, with SPW_ECORRUPT */
	uint64_t record_size;  /* the refused record, with SPW_EMEMORY */
	uint64_t wanted_share; /* that would admit the work, with SPW_EMEMORY */
	uint64_t window_size;  /* of the decoder that did not fit, with SPW_EMEMORY */
	char message[1024];
};

void spw_error_vformat(struct spw_error *error, int code, const char *format, va_list arguments)
	SPW_PRINTF(3, 0);
void spw_error_format(struct spw_error *error, int code, const char *format, ...) SPW_PRINTF(3, 4);
void spw_error_format_system(struct spw_error *error, int number, const char *format, ...)
	SPW_PRINTF(3, 4);

/* These evaluate to the code; as macros, so that analysers see that it is a failure. */
#define spw_error_set(error, code, ...) (spw_error_format(error, code, __VA_ARGS__), (code))
/* "what failed: strerror(number)". */
#define spw_error_system(error, number, ...)                                                       \
	(spw_error_format_system(error, number, __VA_ARGS__), SPW_EIO)

/* The length of "user:password@" at the start of what follows a URL's "://", or 0. */
size_t spw_userinfo_length(const char *text);

/* Takes passwords and queries out of the URLs in a text. Every message passes through this. */
void spw_hide_secrets(char *text);
/* The same with asterisks, so that all other bytes keep their places. */
void spw_cover_secrets(char *text);

/* Puts "context: " in front of the message. */
void spw_error_prefix(struct spw_error *error, const char *format, ...) SPW_PRINTF(2, 3);

/* Puts "; advice" behind it. */
void spw_error_advise(struct spw_error *error, const char *format, ...) SPW_PRINTF(2, 3);

#endif
