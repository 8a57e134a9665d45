/*
 * formats/compression/boundary.h - guessing where an archive can be entered, without decoding it.
 *
 * A *boundary* is a restart point that needs no decoder's state: one between members, or between
 * the blocks of bzip2 or xz. Compressed bytes may look like one by chance, so a guess counts only
 * once the decoding of all that precedes it has ended there.
 */
#ifndef SPW_FORMATS_COMPRESSION_BOUNDARY_H
#define SPW_FORMATS_COMPRESSION_BOUNDARY_H

#include "formats/compression/unpacker.h"

/* The most bytes that it takes to recognise a boundary. */
#define SPW_BOUNDARY_SIZE 64

/* The offset of the first likely boundary of this kind, or else `bytes.size`. */
size_t spw_boundary_guess(enum spw_archive archive, enum spw_point_kind kind,
			  struct spw_slice bytes);

#endif
