/*
 * formats/files/ring.h - the stretch of one archive's text that lies between its decoder and the
 * tasks that read it.
 *
 * The text goes into *chunks*: scratch files of 1 MiB, each deleted once all tasks have passed it.
 * They live for a moment and are never synced, so they seldom reach the disk. When the text ends,
 * one more file, the *seal*, tells its size.
 *
 * Writer and readers never talk. The writer knows the *floor*: the lowest offset at which an
 * unfinished task starts. It promises to keep the first chunk, to keep all from the input's
 * `look_behind` below the floor, and to write until it is `ring_reach` above it. No task starts
 * below the floor, so a reader knows from its own start which text is there or will come. For any
 * other text, such as the end of a very long line, it must decode the file itself.
 */
#ifndef SPW_FORMATS_FILES_RING_H
#define SPW_FORMATS_FILES_RING_H

#include "formats/files/cursor.h"

#define SPW_CHUNK_SIZE SPW_MIB

/* The writer's side, for one file. All zero but for the first three members is empty. */
struct spw_ring {
	struct spw_env *env;
	const struct spw_input *input;
	const struct spw_input_file *file;
	uint64_t kept_from; /* the offset below which only the first chunk is wanted */
	uint64_t oldest;    /* the number of the lowest later chunk that may exist, or 0 */
	uint64_t newest;
};

/* Gives up the text that no task from `floor` on will ask for. */
void spw_ring_raise_floor(struct spw_ring *ring, uint64_t floor);

/* Offsets must rise, and skip no text that is wanted. */
int spw_ring_write(struct spw_ring *ring, struct spw_slice text, uint64_t offset);
int spw_ring_seal(struct spw_ring *ring, uint64_t size);

/* Deletes all its files, as far as it can. */
void spw_ring_remove(struct spw_ring *ring);

/* The readers' side */

/* Whether the writer has promised this text to a task that starts at offset `start`. */
bool spw_ring_holds(const struct spw_text_request *request, uint64_t start);

/* Waits for text that has been promised but not yet written. */
int spw_ring_read(struct spw_env *env, struct spw_text_request *request);

#endif
