/* formats/typed/inference.h - a guess for each column of some packed rows. */
#ifndef SPW_FORMATS_TYPED_INFERENCE_H
#define SPW_FORMATS_TYPED_INFERENCE_H

#include "formats/columns/guess.h"
#include "formats/files/input.h"

/* All zero but for `env` is empty. */
struct spw_inference {
	struct spw_env *env;
	struct spw_guess *guesses;
	const bool *is_wanted; /* for each column */
	size_t count;
	struct spw_buffer room;
};

/* `is_wanted` must outlive it. */
int spw_inference_init(struct spw_inference *inference, const bool *is_wanted, size_t count);
void spw_inference_release(struct spw_inference *inference);

int spw_inference_add(struct spw_inference *inference, struct spw_slice row);

/* Adds rows from places all over a table of text, which a packed request for packed rows reads. */
int spw_inference_sample(struct spw_inference *inference, const struct spw_input *input,
			 const void *packed_request);

/* Sets the error that a packed row has not as many cells as it should. */
int spw_refuse_packed_row(struct spw_env *env, size_t columns);

#endif
