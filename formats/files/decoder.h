/*
 * formats/files/decoder.h - input files, unpacked and converted to UTF-8, into one scratch file.
 *
 * It works in short steps, so that a coordinator can decode between its other duties.
 */
#ifndef SPW_FORMATS_FILES_DECODER_H
#define SPW_FORMATS_FILES_DECODER_H

#include "formats/compression/unpacker.h"
#include "formats/files/input.h"

#include <iconv.h>

/* All zero is closed. */
struct spw_decoder {
	struct spw_env *env;
	const struct spw_input *input;
	uint64_t copy_id;
	struct spw_file copy;
	uint64_t copy_size;
	struct spw_buffer stored, plain, converted;

	/* Of the current file */
	const struct spw_input_file *file;
	struct spw_file source;
	struct spw_unpacker *unpacker;
	iconv_t converter;       /* NULL without an encoding */
	struct spw_slice unread; /* of `stored` */
	uint64_t consumed;       /* bytes of the source */
	uint64_t start;          /* in the copy */
	uint64_t lines;          /* converted */
};

bool spw_encoding_is_known(const char *name);

/* Creates the copy. Release the decoder even if this fails. */
int spw_decoder_open(struct spw_decoder *decoder, struct spw_env *env,
		     const struct spw_input *input, uint64_t copy_id);

int spw_decoder_begin(struct spw_decoder *decoder, const struct spw_input_file *file);

/* Adds up to a few hundred KiB to the copy. SPW_DONE once the whole file is there. */
int spw_decoder_step(struct spw_decoder *decoder);

/* Of the current file, so far. */
static inline uint64_t spw_decoder_size(const struct spw_decoder *decoder)
{
	return decoder->copy_size - decoder->start;
}

/* Points the current file's readers at the copy. The input needs a new layout afterwards. */
void spw_decoder_note(const struct spw_decoder *decoder, struct spw_input_file *file,
		      enum spw_copy_state state);

/* Keeps the copy. */
void spw_decoder_release(struct spw_decoder *decoder);

#endif
