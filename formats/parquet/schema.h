/* formats/parquet/schema.h - a file's columns: their types, and the levels that encode them. */
#ifndef SPW_FORMATS_PARQUET_SCHEMA_H
#define SPW_FORMATS_PARQUET_SCHEMA_H

#include "formats/parquet/element.h"

/*
 * A type in its place in a file. An entry of any leaf below it starts a row of its vector if the
 * entry's repetition level is at most `repetition`, and its definition level at least `reached`.
 */
struct spw_node {
	struct spw_type type; /* first, so that a file's types lead to their nodes */
	uint8_t repetition, reached;
	uint8_t defined; /* from this definition level on, that row is not null */

	/* Of a leaf */
	uint8_t physical;    /* an enum spw_physical */
	bool is_too_precise; /* it is a decimal of more than 38 digits */
	uint32_t width;      /* as spw_element_width() */
	uint32_t leaf;       /* its number in the file */
};

/* For a type of a schema that spw_schema_read() has made. */
static inline const struct spw_node *spw_node_of(const struct spw_type *type)
{
	return (const struct spw_node *)type;
}

struct spw_schema {
	const struct spw_type *columns; /* a struct */
	size_t leaf_count;
};

size_t spw_count_leaves(const struct spw_type *type);

/* Reads a list of so many elements. A failure stays in the reader. */
void spw_schema_read(struct spw_thrift_reader *reader, uint64_t count, struct spw_arena *arena,
		     struct spw_schema *schema);

/* Writes the list. Lists and maps get the three levels that the specification prescribes. */
void spw_schema_write(struct spw_thrift_writer *writer, const struct spw_type *columns);

/* The name of the repeated group that the schema has between a list and its items. */
#define SPW_LIST_GROUP "list"

#endif
