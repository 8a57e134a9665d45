#include "formats/compression/archive.h"

#include "spill/bytes.h"

#include <strings.h>

enum spw_archive spw_archive_of(const char *name)
{
	static const struct {
		const char *extension;
		enum spw_archive archive;
	} known[] = {
		{ ".gz", SPW_GZIP },   { ".zst", SPW_ZSTD }, { ".zstd", SPW_ZSTD },
		{ ".bz2", SPW_BZIP2 }, { ".xz", SPW_XZ },
	};
	const char *extension = name != NULL ? strrchr(name, '.') : NULL;

	for (size_t i = 0; extension != NULL && i < SPW_COUNT(known); i++) {
		if (strcasecmp(extension, known[i].extension) == 0)
			return known[i].archive;
	}
	return SPW_NO_ARCHIVE;
}

const char *spw_archive_name(enum spw_archive archive)
{
	static const char *const names[] = { "plain", "gzip", "zstd", "bzip2", "xz" };

	return names[archive];
}
