/*
 * engine/checkpoint/fingerprint.h - telling whether a stage was made from the same records twice.
 *
 * A fingerprint is a polynomial over the hashes of the records that reach a stage. It
 * depends on their order, but not on where tasks end, nor on how runs are sorted,
 * combined and merged afterwards.
 */
#ifndef SPW_ENGINE_CHECKPOINT_FINGERPRINT_H
#define SPW_ENGINE_CHECKPOINT_FINGERPRINT_H

#include "spill/sink.h"

/* Starts as zero. */
struct spw_fingerprint {
	uint64_t hash;
	uint64_t records;
};

/* Adds the records that pass through it, which belong to this partition. */
struct spw_sink *spw_fingerprinter_new(struct spw_sink *next, struct spw_fingerprint *fingerprint,
				       uint32_t partition);

void spw_fingerprint_append(struct spw_fingerprint *fingerprint, struct spw_fingerprint later);

static inline bool spw_fingerprint_equal(struct spw_fingerprint a, struct spw_fingerprint b)
{
	return a.hash == b.hash && a.records == b.records;
}

#endif
