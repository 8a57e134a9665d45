/*
 * apps/stream/mentions.h - which of Hadoop's variables a job's commands and files spell out.
 *
 * A mapper is told its file's absolute path and its task's number. If it used either, its work
 * would not survive a move, or a new file earlier in the list. Few mappers do, and those that do
 * name the variable.
 */
#ifndef SPILLWAY_STREAM_MENTIONS_H
#define SPILLWAY_STREAM_MENTIONS_H

enum mention { MENTIONS_FILE = 1, MENTIONS_RANGE = 2, MENTIONS_TASK = 4 };

/* Both return any of enum mention. */
unsigned mentions_in_text(const char *text);
/* Of its first 16 MiB. A file that cannot be read mentions everything. */
unsigned mentions_in_file(const char *path);

#endif
