/*
 * formats/parquet/assembly.h - from the levels and values of leaves to the vector of a column.
 *
 * The levels of any one leaf tell the shape of all that lies above it. So each node of the type
 * takes its validity and offsets from its first leaf, and the others are only checked to agree.
 */
#ifndef SPW_FORMATS_PARQUET_ASSEMBLY_H
#define SPW_FORMATS_PARQUET_ASSEMBLY_H

#include "formats/parquet/leaf.h"

struct spw_assembly {
	const struct spw_node *node;
	struct spw_leaf *leaf; /* its first */
	struct spw_buffer validity;
	struct spw_buffer extra; /* the offsets of a list, or a leaf's converted values */
	struct spw_assembly *children;
	struct spw_vector *child_vectors;
};

/*
 * For a type of the pool's file that lies in no list. Readies its leaves at `*leaves`, which are
 * all zero, and advances that. The assembly's arrays go into the file's arena.
 */
int spw_assembly_init(struct spw_assembly *assembly, struct spw_page_pool *pool,
		      const struct spw_type *type, const char *column, struct spw_leaf **leaves);

/* Once the leaves have read so many rows. The vector lasts until they read again. */
int spw_assemble(struct spw_assembly *assembly, size_t rows, struct spw_vector *vector);

/* It leaves the leaves alone. */
void spw_assembly_release(struct spw_env *env, struct spw_assembly *assembly);

#endif
