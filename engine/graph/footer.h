/* engine/graph/footer.h - the notes of a save's bodies in the checkpoint, and the footer made of
 * them. */
#ifndef SPW_ENGINE_GRAPH_FOOTER_H
#define SPW_ENGINE_GRAPH_FOOTER_H

#include "engine/graph/stage.h"

/* For the next commit, which must hold the body's piece. The notes may be empty. */
void spw_footer_put_notes(spw_dataset *save, const struct spw_piece_header *piece,
			  struct spw_slice notes);

/* Writes a part's footer, if the format has one, from the notes committed under this shape. */
int spw_footer_write(spw_dataset *save, struct spw_digest shape, uint32_t part,
		     struct spw_byte_sink out);

#endif
