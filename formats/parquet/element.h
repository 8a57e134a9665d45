/* formats/parquet/element.h - one element of a schema as a footer has it, and the type that it
 * means. */
#ifndef SPW_FORMATS_PARQUET_ELEMENT_H
#define SPW_FORMATS_PARQUET_ELEMENT_H

#include "formats/columns/type.h"
#include "formats/parquet/format.h"
#include "formats/parquet/thrift.h"

/* What the logical type says, or else the converted type that older writers give. */
struct spw_annotation {
	uint8_t logical; /* an enum spw_logical */
	uint32_t first;  /* a decimal's scale, an integer's bits, or whether a time is zoned */
	uint32_t
		second; /* a decimal's precision, whether an integer is signed, or a time's scale */
};

struct spw_element {
	const char *name;
	uint8_t physical; /* an enum spw_physical */
	uint8_t repetition;
	uint32_t length; /* of PHYSICAL_FIXED_BYTES */
	uint32_t children;
	struct spw_annotation annotation;
};

/* Its name goes into the arena. */
void spw_element_read(struct spw_thrift_reader *reader, struct spw_arena *arena,
		      struct spw_buffer *scratch, struct spw_element *element);
void spw_element_write(struct spw_thrift_writer *writer, const struct spw_element *element,
		       bool is_root);

/* The type of a leaf. An annotation that is unknown, or does not fit, leaves the physical type. */
struct spw_type spw_element_type(const struct spw_element *element);

/* How a type that is not nested is stored. */
struct spw_element spw_element_of(const struct spw_type *type);

/* The bytes of a value in a page, with a boolean as one. 0 for PHYSICAL_BYTES. */
uint32_t spw_element_width(const struct spw_element *element);

#endif
