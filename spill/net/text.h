/* spill/net/text.h - building and taking apart the text of URLs and headers. */
#ifndef SPW_SPILL_NET_TEXT_H
#define SPW_SPILL_NET_TEXT_H

#include "spill/bytes.h"

/* Room for a path of PATH_MAX bytes that are all escaped, or for a session's token. */
#define SPW_TEXT_SIZE (16 * SPW_KIB)

/* A string that grows up to a limit. Only spw_text_clear() makes it ready. */
struct spw_text {
	size_t size;
	bool is_cut;
	char data[SPW_TEXT_SIZE];
};

void spw_text_clear(struct spw_text *text);
void spw_text_add(struct spw_text *text, const char *format, ...) SPW_PRINTF(2, 3);

/* Adds a string with %XX for each byte but letters, digits, "-._~" and those in `kept`. */
void spw_text_add_escaped(struct spw_text *text, const char *string, const char *kept);

/* Undoes %XX, and reads "+" as a space. */
void spw_unescape(char *string);

/* Cuts the blanks off the end of a string, and returns where it starts without those in front. */
char *spw_trim(char *string);
/* Copies a string. False, with an empty one, if it does not fit. NULL counts as empty. */
bool spw_copy_string(char *to, size_t capacity, const char *from);

/* Of "scheme://authority/path". */
struct spw_url_parts {
	char authority[272];
	const char *path; /* without its first slash */
};

/* Returns 0 or ENAMETOOLONG. */
int spw_url_split(const char *url, struct spw_url_parts *parts);

/* The length of "host:port" without any port. The host may be an IPv6 address in brackets. */
int spw_host_length(const char *address);
/* A hash that all spellings of one path share. */
uint64_t spw_url_hash(const char *url);

#endif
