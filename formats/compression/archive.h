/*
 * formats/compression/archive.h - the kinds of compressed file, and of other files that are no
 * text.
 *
 * Only a file's name, or the user, decides how it is unpacked. Its first bytes are looked at only
 * to refuse it, so the same bytes never mean two things.
 */
#ifndef SPW_FORMATS_COMPRESSION_ARCHIVE_H
#define SPW_FORMATS_COMPRESSION_ARCHIVE_H

#include "spill/bytes.h"
#include "spill/error.h"

enum spw_archive { SPW_NO_ARCHIVE, SPW_GZIP, SPW_ZSTD, SPW_BZIP2, SPW_XZ, SPW_DEFLATE, SPW_LZ4 };

/* The "compression" setting. All zero goes by each file's name. */
struct spw_compression {
	bool given;
	enum spw_archive archive; /* of every file, if it is given */
};

/* Takes "auto", "none", or the name or extension of a kind of archive. */
bool spw_compression_parse(const char *text, struct spw_compression *compression);

/* For a path, or just its end. Accepts NULL. */
enum spw_archive spw_archive_of(const char *name);

const char *spw_archive_name(enum spw_archive archive);

/* Both fail if the name promises a format that cannot be read as text, or written. */
int spw_check_input_name(struct spw_error *error, const char *name);
/* `ending` is the whole `path`, or the suffix of the parts in it. Accepts a NULL `ending`. */
int spw_check_output_name(struct spw_error *error, const char *path, const char *ending);

/* Fails if a file that is to be read as text starts like an archive or another binary format. */
int spw_check_text_start(struct spw_error *error, const char *name, struct spw_slice start);

/* What makes zlib read and write its own framing, or gzip's, with the largest window. */
#define SPW_ZLIB_WINDOW_BITS 15
#define SPW_GZIP_WINDOW_BITS (SPW_ZLIB_WINDOW_BITS + 16)

#endif
