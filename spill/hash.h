/* spill/hash.h - checksums and identities. Stored files depend on them. */
#ifndef SPW_SPILL_HASH_H
#define SPW_SPILL_HASH_H

#include "spill/bytes.h"

#include <spillway/key.h> /* spw_hash() */

/* Equals spw_hash(). For kilobytes it is faster, since it chooses vector code. */
uint64_t spw_hash_block(const void *data, size_t size, uint64_t seed);

/* Equals spw_hash() of the pieces laid end to end. */
uint64_t spw_hash_pieces(const struct spw_slice *pieces, size_t count, uint64_t seed);

/*
 * Continues a CRC-64 (ECMA), which starts as 0. This is for all the bytes of an input or output:
 * it is fast, and its whole state is the value.
 */
uint64_t spw_crc(uint64_t crc, const void *data, size_t size);

struct spw_env;

/* spw_hash() with seed 0 of a stream, however its bytes are divided. */
struct spw_hasher;

/* NULL means that env->error is set. */
struct spw_hasher *spw_hasher_new(struct spw_env *env);
void spw_hasher_add(struct spw_hasher *hasher, const void *data, size_t size);
/* Of the bytes so far. More may follow. */
uint64_t spw_hasher_value(const struct spw_hasher *hasher);
void spw_hasher_reset(struct spw_hasher *hasher);
/* Accepts NULL. */
void spw_hasher_free(struct spw_env *env, struct spw_hasher *hasher);

/* A running hash, wide enough that equal digests mean equal histories. Starts as zero. */
struct spw_digest {
	uint64_t low, high;
};

void spw_digest_add(struct spw_digest *digest, const void *data, size_t size);
void spw_digest_add_number(struct spw_digest *digest, uint64_t number);
void spw_digest_add_string(struct spw_digest *digest, const char *text);

static inline bool spw_digest_equal(struct spw_digest a, struct spw_digest b)
{
	return a.low == b.low && a.high == b.high;
}

#endif
