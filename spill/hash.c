#include "spill/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t spw_hash(const void *data, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t spw_hash_pieces(const struct spw_slice *pieces, size_t count, uint64_t seed)
{
	XXH3_state_t state;

	XXH3_INITSTATE(&state);
	XXH3_64bits_reset_withSeed(&state, seed);
	for (size_t i = 0; i < count; i++)
		XXH3_64bits_update(&state, pieces[i].data, pieces[i].size);
	return XXH3_64bits_digest(&state);
}

void spw_digest_add(struct spw_digest *digest, const void *data, size_t size)
{
	XXH128_hash_t item = XXH3_128bits(size > 0 ? data : "", size);
	uint64_t chain[] = { digest->low, digest->high, item.low64, item.high64 };
	XXH128_hash_t result = XXH3_128bits(chain, sizeof(chain));

	digest->low = result.low64;
	digest->high = result.high64;
}

void spw_digest_add_number(struct spw_digest *digest, uint64_t number)
{
	spw_digest_add(digest, &number, sizeof(number));
}

void spw_digest_add_string(struct spw_digest *digest, const char *text)
{
	spw_digest_add(digest, text, strlen(text));
}
