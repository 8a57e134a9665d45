/*
 * apps/logs/entry.h - a line of Common Log Format, or of a format that extends it:
 *
 *     host identity user [10/Oct/2000:13:55:36 -0700] "GET /url HTTP/1.0" 200 2326
 */
#ifndef SPILLWAY_LOGS_ENTRY_H
#define SPILLWAY_LOGS_ENTRY_H

#include <spillway.h>

/* The slices point into the line, or at constants. */
struct log_entry {
	struct spw_slice host;                  /* the client */
	struct spw_slice url;                   /* "-" for a request that names none */
	struct spw_slice status;                /* three digits, or "-" */
	char hour[sizeof("2000-10-10T13") - 1]; /* in the line's own time zone */
	int64_t bytes;
};

/* Returns what is wrong with the line, or NULL. */
const char *log_entry_parse(struct spw_slice line, struct log_entry *entry);

#endif
