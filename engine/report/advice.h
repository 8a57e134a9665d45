/* engine/report/advice.h - noticing what slows a job down, and saying what to do about it. */
#ifndef SPW_ENGINE_REPORT_ADVICE_H
#define SPW_ENGINE_REPORT_ADVICE_H

#include "engine/plan/cutter.h"

#define SPW_FINDINGS_KEPT 3 /* of each kind: the first ones, as a loop repeats itself */
#define SPW_ADVICE_SIZE 1024

struct spw_skew {
	uint32_t stage;
	struct spw_heavy_key key;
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

/* Notes nothing unless the key is heavy enough to hold the stage up. */
void spw_advise_of_key(struct spw_advisor *advisor, uint32_t stage, const struct spw_heavy_key *key,
		       unsigned workers);
void spw_advise_of_merge(struct spw_advisor *advisor, uint32_t stage, uint64_t runs,
			 uint64_t weight);

/* Each fills SPW_ADVICE_SIZE bytes at most, with a string. */
void spw_skew_describe(const struct spw_skew *skew, char *text);
void spw_extra_merge_describe(const struct spw_extra_merge *merge, size_t memory, char *text);

#endif
