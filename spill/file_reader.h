/* spill/file_reader.h - reading a range of a file in order, one buffer ahead of the consumer. */
#ifndef SPW_SPILL_FILE_READER_H
#define SPW_SPILL_FILE_READER_H

#include "spill/env.h"

struct spw_file_reader {
	struct spw_env *env;
	struct spw_file file;
	uint8_t *memory; /* borrowed: two aligned buffers, end to end */
	size_t buffer_size;
	struct spw_request requests[2];
	size_t current;
	const uint8_t *next; /* the unread bytes of the current buffer */
	size_t available;
	uint64_t position;  /* of `next` in the file */
	uint64_t requested; /* where the next request will start */
	uint64_t end;
};

void spw_file_reader_init(struct spw_file_reader *reader, struct spw_env *env, uint8_t *memory,
			  size_t buffer_size);

/* Starts reading ahead, and returns without waiting. */
int spw_file_reader_open(struct spw_file_reader *reader, const char *path, uint64_t start,
			 uint64_t end, bool direct);
void spw_file_reader_close(struct spw_file_reader *reader);

/* Copies out the next bytes. SPW_ECORRUPT if the range or the file ends first. */
int spw_file_reader_copy(struct spw_file_reader *reader, void *to, size_t size);

/* Lends them until the next call: in place if they lie in one buffer, else in `spare`. */
int spw_file_reader_borrow(struct spw_file_reader *reader, size_t size, uint8_t *spare,
			   const uint8_t **bytes);

#endif
