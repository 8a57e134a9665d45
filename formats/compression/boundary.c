#include "formats/compression/boundary.h"

#include "formats/compression/bzip2_primer.h"
#include "formats/compression/xz.h"

#include <assert.h>

/* A member of deflate has no mark that is long enough to search for. */
static const char *const member_marks[] = {
	[SPW_GZIP] = "\x1f\x8b\x08", [SPW_ZSTD] = "\x28\xb5\x2f\xfd", [SPW_BZIP2] = "BZh",
	[SPW_XZ] = "\xfd\x37zXZ",    [SPW_LZ4] = "\x04\x22\x4d\x18",
};

static size_t find_member(enum spw_archive archive, struct spw_slice bytes)
{
	const char *mark = member_marks[archive];
	const char *found;

	assert(mark != NULL);
	found = memmem(bytes.data, bytes.size, mark, strlen(mark));
	return found != NULL ? (size_t)(found - (const char *)bytes.data) : bytes.size;
}

static bool is_before_block(enum spw_archive archive, struct spw_slice bytes)
{
	if (archive == SPW_XZ)
		return spw_xz_is_block(bytes);
	return bytes.size >= SPW_BZIP2_SEAM_SIZE && spw_bzip2_is_seam(bytes.data);
}

size_t spw_boundary_guess(enum spw_archive archive, enum spw_point_kind kind,
			  struct spw_slice bytes)
{
	if (kind == SPW_BEFORE_MEMBER)
		return find_member(archive, bytes);
	for (size_t at = 0; at < bytes.size; at++) {
		size_t size = spw_min(bytes.size - at, SPW_BOUNDARY_SIZE);

		if (is_before_block(archive, spw_bytes((const uint8_t *)bytes.data + at, size)))
			return at;
	}
	return bytes.size;
}
