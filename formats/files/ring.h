/*
 * formats/files/ring.h - the stretch of one archive's text that lies between its decoder and the
 * tasks that read it.
 *
 * The text goes into *chunks*: scratch files of a few MiB, which are never synced. Once all tasks
 * have passed one, its file serves for a new chunk, which is cheaper than freeing its pages and
 * getting others. One more file, the *table*, gets the offsets of each chunk when that is complete.
 * An empty chunk, the *seal*, ends the text.
 *
 * The writer knows the *floor*: the lowest offset at which an unfinished task starts. It promises
 * to keep the ring's *head*, which is the first MiB, to keep all from the input's `look_behind`
 * below the floor, and to write until it is `ring_reach` above it. No task starts below the floor,
 * so a reader knows from its own start which text is there or will come. For any other text, such
 * as the end of a very long line, it must decode the file itself.
 */
#ifndef SPW_FORMATS_FILES_RING_H
#define SPW_FORMATS_FILES_RING_H

#include "formats/files/cursor.h"

#define SPW_RING_HEAD SPW_MIB

/* As the table has it. */
struct spw_chunk {
	uint64_t start, end;
};

/* The writer's side, for one file. All zero but for the first three members is empty. */
struct spw_ring {
	struct spw_env *env;
	const struct spw_input *input;
	const struct spw_input_file *file;
	uint64_t kept_from;     /* the offset below which only the head is wanted */
	uint64_t count;         /* of the chunks in the table */
	uint64_t head_count;    /* of those that hold the head */
	struct spw_buffer ends; /* of the latest chunks, which still have their files */
	struct spw_file open;   /* the chunk that is being written, */
	struct spw_chunk next;  /* and its offsets */
};

/* Gives up the text that no task from `floor` on will ask for. */
void spw_ring_raise_floor(struct spw_ring *ring, uint64_t floor);

/* Offsets must rise, and skip no text that is wanted. Readers see the text once the chunk ends. */
int spw_ring_write(struct spw_ring *ring, struct spw_slice text, uint64_t offset);
int spw_ring_end_chunk(struct spw_ring *ring);

/* Moves the file of a chunk that is no longer wanted to `path`, if there is one. */
int spw_ring_recycle(struct spw_ring *ring, const char *path);

/* Takes over a scratch file that starts with the text of this chunk. */
int spw_ring_adopt(struct spw_ring *ring, const char *path, struct spw_chunk chunk);

int spw_ring_seal(struct spw_ring *ring, uint64_t size);

/* True if a reader has had to wait since the last call. */
bool spw_ring_is_awaited(const struct spw_ring *ring);

/* Deletes all its files, as far as it can. */
void spw_ring_remove(struct spw_ring *ring);

/* The readers' side */

/* Whether the writer has promised this text to a task that starts at offset `start`. */
bool spw_ring_holds(const struct spw_text_request *request, uint64_t start);

/* Waits for text that has been promised but not yet written. */
int spw_ring_read(struct spw_env *env, struct spw_text_request *request);

#endif
