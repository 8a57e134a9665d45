/*
 * formats/files/copies.h - decoded copies of archives and of text in other encodings.
 *
 * Most such files are decoded as they are read. A copy is made where a plan needs a file's size in
 * advance, or where its decoder does not fit beside the tasks. It lies in env->directory, and is
 * read like any other file. It is never synced: a later start just makes it again.
 */
#ifndef SPW_FORMATS_FILES_COPIES_H
#define SPW_FORMATS_FILES_COPIES_H

#include "formats/files/input.h"

/* How many files are marked SPW_TO_COPY. */
size_t spw_copies_wanted(const struct spw_input *input);

/* The input's size once it is decoded, from the listing alone. Exact for plain files. */
uint64_t spw_copies_guess_size(const struct spw_input *input);

/* Hears what fraction is done, on the caller's thread. A failure ends the work. */
typedef int spw_copies_watcher(void *argument, double fraction);

struct spw_copies_order {
	uint64_t first_id; /* of the copies' files, which take `threads` + 1 ids from here on */
	unsigned threads;
	spw_copies_watcher *watch;
	void *argument;
};

/* Makes all that are wanted, side by side, with all the memory that is left. Lay the input out
 * afterwards. */
int spw_copies_make(struct spw_env *env, struct spw_input *input,
		    const struct spw_copies_order *order);

/* Deletes them, and leaves their files to be streamed. */
void spw_copies_drop(struct spw_env *env, struct spw_input *input);

#endif
