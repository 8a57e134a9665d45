/*
 * formats/files/decoder.h - the text of one input file: unpacked, and converted to UTF-8.
 *
 * It works in short steps, so that a coordinator can decode between its other duties.
 */
#ifndef SPW_FORMATS_FILES_DECODER_H
#define SPW_FORMATS_FILES_DECODER_H

#include "formats/compression/unpacker.h"
#include "formats/files/input.h"

#include <iconv.h>

/* The least room for a step. No character is longer. */
#define SPW_DECODER_LEAST_ROOM 64

/* All zero but for `env` is closed. The buffers are kept from file to file. */
struct spw_decoder {
	struct spw_env *env;
	struct spw_buffer stored;
	struct spw_buffer foreign; /* text that is yet to be converted */

	/* Of the current file */
	const struct spw_input *input;
	const struct spw_input_file *file;
	struct spw_file source;
	struct spw_unpacker *unpacker;
	iconv_t converter;       /* NULL without an encoding */
	struct spw_slice unread; /* of `stored` */
	size_t converted;        /* bytes at the front of `foreign` */
	bool wants_foreign;      /* the rest of `foreign` is less than a character */
	uint64_t consumed;       /* bytes of the source */
	uint64_t offset;         /* in the text */
	uint64_t lines;          /* converted */
	uint64_t stop;           /* a step ends at any boundary from this offset in the source on */
	bool has_skipped;        /* the unpacker is yet to be moved to `boundary` */
	struct spw_restart_point boundary;
};

bool spw_encoding_is_known(const char *name);

/* Goes to the start of a file. Release the decoder even if this fails. */
int spw_decoder_begin(struct spw_decoder *decoder, const struct spw_input *input,
		      const struct spw_input_file *file);

/* Writes up to `room` bytes, perhaps none, and advances `offset` by them. SPW_DONE at the end. */
int spw_decoder_step(struct spw_decoder *decoder, uint8_t *to, size_t room);

/* iconv's state cannot be saved, so converted text has no restart points. */
static inline bool spw_decoder_can_restart(const struct spw_decoder *decoder)
{
	return decoder->unpacker != NULL && decoder->converter == NULL;
}

/* These need spw_decoder_can_restart(). The first two are as in unpacker.h. */

struct spw_slice spw_decoder_save(const struct spw_decoder *decoder,
				  struct spw_restart_point *point);
bool spw_decoder_is_at_boundary(const struct spw_decoder *decoder, struct spw_restart_point *point);

/* Goes to a restart point of the current file. */
int spw_decoder_restart(struct spw_decoder *decoder, const struct spw_restart_point *point,
			struct spw_slice state);
/* The same for a boundary. It costs nothing until the next step. */
void spw_decoder_skip_to(struct spw_decoder *decoder, const struct spw_restart_point *boundary);

/*
 * Moves `*offset` to the next likely boundary before `end`, or returns SPW_DONE. The decoder must
 * skip or restart before its next step.
 */
int spw_decoder_guess_boundary(struct spw_decoder *decoder, enum spw_point_kind kind,
			       uint64_t *offset, uint64_t end);

/* An offset in the source: that of the current boundary, or one that is before any later one. */
uint64_t spw_decoder_place(const struct spw_decoder *decoder);

/* Fails if the text so far is more than an archive of this size may hold. A step does this too. */
int spw_decoder_check_size(struct spw_decoder *decoder);

/* Fails with SPW_EMEMORY, and names a --memory that has room for the current file's window. */
int spw_decoder_refuse_window(struct spw_decoder *decoder);

void spw_decoder_release(struct spw_decoder *decoder);

#endif
