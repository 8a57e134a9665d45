/*
 * formats/output/encoder.h - the interface between the engine and an output format.
 *
 * A file is a head, any number of bodies and a tail. Each task encodes one body, which depends
 * on no other, so workers encode side by side. The coordinator joins the bodies in order
 * through output.h, and adds the head and the tail, which cannot depend on the bodies. A format may
 * also have a *footer*, which can: tasks leave *notes* about their bodies for that.
 *
 * To add a format, implement spw_output_format and give it a line in formats/catalog/catalog.c.
 */
#ifndef SPW_FORMATS_OUTPUT_ENCODER_H
#define SPW_FORMATS_OUTPUT_ENCODER_H

#include "spill/hash.h"
#include "spill/sink.h"

#include <spillway/dataset.h>

/* What has been written of a body. */
struct spw_body_sum {
	uint64_t size;
	uint64_t checksum; /* spw_crc() */
};

/* Every byte of a body leaves through here. */
static inline int spw_body_append(struct spw_env *env, struct spw_file *file,
				  struct spw_body_sum *sum, struct spw_slice bytes)
{
	uint64_t offset = sum->size;

	sum->size += bytes.size;
	sum->checksum = spw_crc(sum->checksum, bytes.data, bytes.size);
	return spw_file_write(env, file, bytes.data, bytes.size, offset);
}

/* One use of a format. A format ignores the options that it has no use for. */
struct spw_output_style {
	const struct spw_output_format *format;
	enum spw_value_format values;
	char terminator;
	struct spw_slice header;
	struct spw_buffer *notes; /* where the encoder of a task leaves its notes */
};

/* Takes padded bytes. */
struct spw_byte_sink {
	int (*write)(void *target, struct spw_slice bytes);
	void *target;
};

/* `offset` is the place in the file at which the note was left. The note is not aligned. */
typedef int spw_note_fn(void *argument, uint64_t offset, struct spw_slice note);

/* These two make and read a list of notes. `base` is added to their offsets. */
int spw_note_add(struct spw_env *env, struct spw_buffer *notes, uint64_t offset,
		 struct spw_slice note);
int spw_notes_visit(struct spw_slice notes, uint64_t base, spw_note_fn *visit, void *argument);

/* The notes of one file, which can be visited in order any number of times. */
struct spw_notes {
	int (*scan)(void *source, spw_note_fn *visit, void *argument);
	void *source;
};

struct spw_output_format {
	const char *name;     /* unique: it stands for the format in identities and in parcels */
	bool may_be_archived; /* a name that ends in .gz or .zst asks for that compression */

	/*
	 * Returns a sink that writes a body into `file`, through spw_body_append().
	 * It may not keep `style`. The body is whole after a flush. NULL means that env->error is
	 * set.
	 */
	struct spw_sink *(*new_encoder)(struct spw_env *env, const struct spw_output_style *style,
					struct spw_file *file, struct spw_body_sum *sum);

	/* Fills two empty buffers with what precedes and what follows the bodies of a file. */
	int (*ends)(struct spw_env *env, const struct spw_output_style *style,
		    struct spw_buffer *head, struct spw_buffer *tail);

	/* Writes what follows the tail. Passes on any result of `out` but SPW_OK. May be NULL. */
	int (*footer)(struct spw_env *env, const struct spw_output_style *style,
		      struct spw_notes notes, struct spw_byte_sink out);
};

/* An encoder that writes the records' values as they are. One with a key is a note. */
struct spw_sink *spw_raw_encoder_new(struct spw_env *env, const struct spw_output_style *style,
				     struct spw_file *file, struct spw_body_sum *sum);

static inline struct spw_sink *spw_encoder_new(struct spw_env *env,
					       const struct spw_output_style *style,
					       struct spw_file *file, struct spw_body_sum *sum)
{
	*sum = (struct spw_body_sum){ 0 };
	return style->format->new_encoder(env, style, file, sum);
}

static inline int spw_output_ends(struct spw_env *env, const struct spw_output_style *style,
				  struct spw_buffer *head, struct spw_buffer *tail)
{
	return style->format->ends(env, style, head, tail);
}

#endif
