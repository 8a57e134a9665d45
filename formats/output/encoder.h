/*
 * formats/output/encoder.h - records as the bytes of an output file.
 *
 * A file is a head, any number of bodies and a tail. Bodies are independent, so
 * workers encode them side by side.
 */
#ifndef SPW_FORMATS_OUTPUT_ENCODER_H
#define SPW_FORMATS_OUTPUT_ENCODER_H

#include "spill/sink.h"

#include <spillway/dataset.h>

struct spw_encoding {
	bool binary; /* the format of spw_save(); the rest is for text */
	enum spw_value_format format;
	char terminator;
	struct spw_slice header;
};

/*
 * Writes a body at the start of `file`, through the page cache, and counts its bytes
 * in `size`. The body is whole after a flush.
 */
struct spw_sink *spw_encoder_new(struct spw_env *env, const struct spw_encoding *encoding,
				 struct spw_file *file, uint64_t *size);

/* Fills two empty buffers. */
int spw_encoding_frame(struct spw_env *env, const struct spw_encoding *encoding,
		       struct spw_buffer *head, struct spw_buffer *tail);

#endif
