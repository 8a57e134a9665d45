/* engine/report/advice.h - noticing what slows a job down, and saying what to do about it. */
#ifndef SPW_ENGINE_REPORT_ADVICE_H
#define SPW_ENGINE_REPORT_ADVICE_H

#include "spill/bytes.h"

#define SPW_FINDINGS_KEPT 3 /* of each kind: the first ones, as a loop repeats itself */
#define SPW_KEY_KEPT 96
#define SPW_ADVICE_SIZE 1024

/* Consecutive blocks that start with one key. */
struct spw_streak {
	uint64_t hash;
	uint64_t weight;
	size_t key_size; /* of which SPW_KEY_KEPT bytes at most are here */
	uint8_t key[SPW_KEY_KEPT];
};

/* Finds the heaviest key from the runs' indexes, to within a block of each run. */
struct spw_key_scale {
	struct spw_streak current, heaviest;
};

/* For each block, in the order of their first keys. */
void spw_key_scale_turn_to(struct spw_key_scale *scale, struct spw_slice key);
void spw_key_scale_add(struct spw_key_scale *scale, uint64_t weight);

struct spw_skew {
	uint32_t stage;
	uint64_t total;
	struct spw_streak streak;
};

struct spw_extra_merge {
	uint32_t stage;
	uint64_t runs, weight;
};

struct spw_advisor {
	size_t skew_count, merge_count;
	struct spw_skew skews[SPW_FINDINGS_KEPT];
	struct spw_extra_merge merges[SPW_FINDINGS_KEPT];
};

/* For input that cannot be divided within a key. Notes nothing if no key holds the stage up. */
void spw_advise_of_keys(struct spw_advisor *advisor, uint32_t stage,
			const struct spw_key_scale *scale, uint64_t total, unsigned workers);
void spw_advise_of_merge(struct spw_advisor *advisor, uint32_t stage, uint64_t runs,
			 uint64_t weight);

/* Each fills SPW_ADVICE_SIZE bytes at most, with a string. */
void spw_skew_describe(const struct spw_skew *skew, char *text);
void spw_extra_merge_describe(const struct spw_extra_merge *merge, size_t memory, char *text);

#endif
