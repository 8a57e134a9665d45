/* formats/compression/archive.h - the kinds of compressed file, which are told by their names
 * alone. */
#ifndef SPW_FORMATS_COMPRESSION_ARCHIVE_H
#define SPW_FORMATS_COMPRESSION_ARCHIVE_H

enum spw_archive { SPW_NO_ARCHIVE, SPW_GZIP, SPW_ZSTD, SPW_BZIP2, SPW_XZ };

/* For a path, or just its end. Accepts NULL. */
enum spw_archive spw_archive_of(const char *name);

const char *spw_archive_name(enum spw_archive archive);

/* What makes zlib read and write gzip's framing, with the largest window. */
#define SPW_GZIP_WINDOW_BITS (15 + 16)

#endif
