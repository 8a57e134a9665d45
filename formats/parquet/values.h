/*
 * formats/parquet/values.h - the values of a page, in any encoding, a few at a time.
 *
 * Nothing in a page is trusted. Functions return SPW_DONE if it is malformed.
 */
#ifndef SPW_FORMATS_PARQUET_VALUES_H
#define SPW_FORMATS_PARQUET_VALUES_H

#include "formats/parquet/packing.h"
#include "formats/parquet/schema.h"

/* The result of a read that would take more than the room that its caller has left. */
#define SPW_NO_ROOM 2

/* Values end to end, as a page has them but with a byte for a boolean, and without lengths. */
struct spw_values_out {
	struct spw_buffer bytes;
	struct spw_buffer offsets; /* for PHYSICAL_BYTES: an int32_t 0, and then the end of each */
	size_t *room;              /* the bytes that they may still gain */
};

struct spw_dictionary {
	struct spw_buffer bytes;  /* the page */
	struct spw_buffer starts; /* for PHYSICAL_BYTES: the uint32_t offset of each length */
	size_t count;
};

/* Checks and indexes a dictionary whose `bytes` and `count` are set. */
int spw_dictionary_index(struct spw_env *env, struct spw_dictionary *dictionary,
			 const struct spw_node *leaf);

struct spw_page_decoder {
	uint8_t encoding;
	uint32_t width; /* as in the leaf */
	struct spw_slice rest;
	const struct spw_dictionary *dictionary;
	union {
		struct spw_hybrid hybrid; /* of indexes or booleans */
		struct {
			struct spw_delta numbers; /* or the lengths of what `rest` has */
			struct spw_delta prefixes;
		};
		struct {
			size_t stream_size, taken;
		};
	};
	struct spw_buffer previous; /* the latest value, if the next may share a prefix with it */
};

/* `page` is padded, and the dictionary is loaded if the encoding needs it. */
int spw_page_decoder_open(struct spw_page_decoder *decoder, const struct spw_node *leaf,
			  unsigned encoding, struct spw_slice page,
			  const struct spw_dictionary *dictionary);

/* Appends values to `out`, or passes over them if that is NULL. */
int spw_page_decoder_take(struct spw_env *env, struct spw_page_decoder *decoder, size_t count,
			  struct spw_values_out *out);

#endif
