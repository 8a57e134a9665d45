/* spill/hash_block.c - xxHash once more, compiled for AVX2. It chooses its code by macros. */
#include "spill/hash.h"

#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC target("avx2")
#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t hash_with_avx2(const void *data, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, size, seed);
}
#pragma GCC pop_options
#define HAS_AVX2_VERSION
#endif

uint64_t spw_hash_block(const void *data, size_t size, uint64_t seed)
{
#ifdef HAS_AVX2_VERSION
	if (__builtin_cpu_supports("avx2"))
		return hash_with_avx2(data, size, seed);
#endif
	return spw_hash(data, size, seed);
}
