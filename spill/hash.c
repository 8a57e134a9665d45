#include "spill/hash.h"

#include "spill/budget.h"

#include <isa-l/crc64.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define STATE_ALIGNMENT _Alignof(XXH3_state_t)

struct spw_hasher {
	XXH3_state_t *state; /* in `room`, aligned more strictly than the budget's objects are */
	uint8_t room[];
};

uint64_t spw_hash(const void *data, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t spw_hash_pieces(const struct spw_slice *pieces, size_t count, uint64_t seed)
{
	XXH3_state_t state;

	if (count == 1)
		return spw_hash_block(pieces->data, pieces->size, seed);
	XXH3_INITSTATE(&state);
	XXH3_64bits_reset_withSeed(&state, seed);
	for (size_t i = 0; i < count; i++)
		XXH3_64bits_update(&state, pieces[i].data, pieces[i].size);
	return XXH3_64bits_digest(&state);
}

uint64_t spw_crc(uint64_t crc, const void *data, size_t size)
{
	return crc64_ecma_refl(crc, data, size);
}

struct spw_hasher *spw_hasher_new(struct spw_env *env)
{
	struct spw_hasher *hasher =
		spw_new(env, sizeof(*hasher) + STATE_ALIGNMENT + sizeof(XXH3_state_t));

	if (hasher == NULL)
		return NULL;
	hasher->state = (void *)(hasher->room + -(uintptr_t)hasher->room % STATE_ALIGNMENT);
	spw_hasher_reset(hasher);
	return hasher;
}

void spw_hasher_add(struct spw_hasher *hasher, const void *data, size_t size)
{
	XXH3_64bits_update(hasher->state, data, size);
}

uint64_t spw_hasher_value(const struct spw_hasher *hasher)
{
	return XXH3_64bits_digest(hasher->state);
}

void spw_hasher_reset(struct spw_hasher *hasher)
{
	XXH3_64bits_reset(hasher->state);
}

void spw_hasher_free(struct spw_env *env, struct spw_hasher *hasher)
{
	spw_delete(env, hasher);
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
