/*
 * formats/files/portion.h - decoding a stretch of an archive, without what comes before it.
 *
 * A *portion* runs from one boundary (formats/compression/boundary.h) to a later one. Its decoder
 * guesses the first, and does not know where in the text that lies. So a portion is only an offer:
 * whoever decodes the archive in order takes it on reaching that very boundary.
 */
#ifndef SPW_FORMATS_FILES_PORTION_H
#define SPW_FORMATS_FILES_PORTION_H

#include "formats/files/decoder.h"

/* It starts at the first boundary from `from` on, and ends at the first from `to` on. */
struct spw_portion_order {
	uint64_t from, to;
	uint64_t most_text; /* past which it ends at an earlier boundary */
	struct spw_grain grain;
};

struct spw_portion {
	struct spw_restart_point first; /* with no text and no blocks before it */
	struct spw_restart_point last;  /* counted from the first; all zero if none was reached */
};

/*
 * Writes the text over what `text` holds. Damage and a lack of memory only end the portion early:
 * the decoder that comes in order will tell of them.
 */
int spw_portion_decode(struct spw_decoder *decoder, const struct spw_portion_order *order,
		       struct spw_file *text, struct spw_portion *portion);

/* If the portion starts at this boundary, moves the boundary to the portion's end. */
bool spw_portion_continue(const struct spw_portion *portion, struct spw_restart_point *boundary);

#endif
