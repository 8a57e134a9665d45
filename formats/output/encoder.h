/*
 * formats/output/encoder.h - the interface between the engine and an output format.
 *
 * A file is a head, any number of bodies and a tail. Each task encodes one body, which depends
 * on no other, so workers encode side by side. The coordinator joins the bodies in order
 * through output.h, and adds the head and the tail, which cannot depend on the bodies.
 *
 * To add a format, implement spw_output_format and give it a line in formats/catalog/catalog.c.
 */
#ifndef SPW_FORMATS_OUTPUT_ENCODER_H
#define SPW_FORMATS_OUTPUT_ENCODER_H

#include "spill/sink.h"

#include <spillway/dataset.h>

/* One use of a format. A format ignores the options that it has no use for. */
struct spw_output_style {
	const struct spw_output_format *format;
	enum spw_value_format values;
	char terminator;
	struct spw_slice header;
};

struct spw_output_format {
	const char *name;     /* unique: it stands for the format in identities and in parcels */
	bool may_be_archived; /* a name that ends in .gz or .zst asks for that compression */

	/*
	 * Returns a sink that writes a body at the start of `file`, and adds its bytes to `*size`.
	 * The body is whole after a flush. NULL means that env->error is set.
	 */
	struct spw_sink *(*new_encoder)(struct spw_env *env, const struct spw_output_style *style,
					struct spw_file *file, uint64_t *size);

	/* Fills two empty buffers with what precedes and what follows the bodies of a file. */
	int (*ends)(struct spw_env *env, const struct spw_output_style *style,
		    struct spw_buffer *head, struct spw_buffer *tail);
};

static inline struct spw_sink *spw_encoder_new(struct spw_env *env,
					       const struct spw_output_style *style,
					       struct spw_file *file, uint64_t *size)
{
	*size = 0;
	return style->format->new_encoder(env, style, file, size);
}

static inline int spw_output_ends(struct spw_env *env, const struct spw_output_style *style,
				  struct spw_buffer *head, struct spw_buffer *tail)
{
	return style->format->ends(env, style, head, tail);
}

#endif
