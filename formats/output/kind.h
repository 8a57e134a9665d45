/* formats/output/kind.h - what each kind of output implements of output.h. */
#ifndef SPW_FORMATS_OUTPUT_KIND_H
#define SPW_FORMATS_OUTPUT_KIND_H

#include "formats/output/destination.h"

struct spw_output;

struct spw_output_ops {
	int (*seek)(struct spw_output *output, uint32_t part, uint64_t size);
	/* To append: fill some of the room, which is never empty, then advance. */
	uint8_t *(*room)(struct spw_output *output, size_t *size);
	int (*advance)(struct spw_output *output, size_t size);
	uint64_t (*size)(const struct spw_output *output);
	/* May be NULL. */
	int (*sync)(struct spw_output *output);
	/* May be NULL. */
	void (*confirm)(struct spw_output *output);
	/* May be NULL. */
	struct spw_slice (*carry)(const struct spw_output *output);
	/* Called only for parts. */
	int (*next_part)(struct spw_output *output);
	int (*finish)(struct spw_output *output, struct spw_output_identity *identity);
	int (*publish)(struct spw_output *output);
	/* Frees what it points to. */
	void (*release)(struct spw_output *output);
};

/* The first member of each implementation, which comes from spw_new(). */
struct spw_output {
	const struct spw_output_ops *ops;
	struct spw_env *env;
	const struct spw_destination *destination;
	size_t buffer_size;
};

/* All start from a copy of `base`. After a failure `*output`, if set, is still to be freed. */
int spw_staged_output_open(struct spw_output **output, const struct spw_output *base,
			   const struct spw_target *target, uint64_t tag);
int spw_tree_output_open(struct spw_output **output, const struct spw_output *base,
			 const struct spw_target *target, uint64_t tag);
int spw_uploaded_output_open(struct spw_output **output, const struct spw_output *base,
			     const struct spw_target *target, uint64_t tag);
int spw_stream_output_open(struct spw_output **output, const struct spw_output *base,
			   const struct spw_target *target);

#endif
