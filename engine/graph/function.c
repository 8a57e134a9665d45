#include "engine/graph/function.h"

int spw_check_reserved(struct spw_error *error, const void *reserved, size_t size)
{
	const uint8_t *bytes = reserved;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != 0)
			return spw_error_set(error, SPW_EINVAL,
					     "a reserved field is not zero: this is spillway %s",
					     PACKAGE_VERSION);
	}
	return SPW_OK;
}
