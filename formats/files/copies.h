/*
 * formats/files/copies.h - decoded copies of archives and of text in other encodings.
 *
 * Neither can be entered in the middle, so each is decoded once, into env->directory, and
 * read from there like any other file. Positions are offsets in the decoded text: they are
 * the same in every start, so a copy is never synced and a later start just makes it again.
 *
 * An input's last file may be read while its copy grows. Its size is then unknown, and
 * readers in other processes learn of its end from a second, empty file: the seal.
 */
#ifndef SPW_FORMATS_FILES_COPIES_H
#define SPW_FORMATS_FILES_COPIES_H

#include "formats/files/input.h"

/* Marks the archives, or with an encoding all files, as wanting a copy. `encoding` must outlive the
 * input. */
void spw_copies_want(struct spw_input *input, struct spw_compression compression,
		     const char *encoding);

size_t spw_copies_wanted(const struct spw_input *input);

/* The input's size once it is decoded, from the listing alone. Exact without copies. */
uint64_t spw_copies_guess_size(const struct spw_input *input);
uint64_t spw_copies_guess_file_size(const struct spw_input *input, size_t index);

/* Hears what fraction is done, on the caller's thread. A failure ends the work. */
typedef int spw_copies_watcher(void *argument, double fraction);

struct spw_copies_order {
	uint64_t first_id; /* of the copies' files, which take `threads` + 1 ids from here on */
	unsigned threads;
	spw_copies_watcher *watch;
	void *argument;
};

/* Makes all that are wanted, side by side, with all the memory that is left. */
int spw_copies_make(struct spw_env *env, struct spw_input *input,
		    const struct spw_copies_order *order);

/* Deletes them, so that they are wanted again. */
void spw_copies_drop(struct spw_env *env, struct spw_input *input);

/* For a copy that grows */

void spw_copy_drop(struct spw_env *env, struct spw_input_file *file);
int spw_copy_seal(struct spw_env *env, uint64_t id);
int spw_copy_find_seal(struct spw_env *env, uint64_t id, bool *sealed);

/* Learns the last file's size, if its copy has been sealed since this process was forked. */
int spw_copies_catch_up(struct spw_env *env, struct spw_input *input);

#endif
