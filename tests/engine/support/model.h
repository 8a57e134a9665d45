/*
 * tests/engine/support/model.h - datasets as plain arrays, and the functions that random plans
 * apply.
 *
 * Every function digests what it is given, and makes its output from the digest alone. So a
 * record that is lost, repeated, damaged or misplaced changes all that follows from it.
 */
#ifndef TESTS_ENGINE_SUPPORT_MODEL_H
#define TESTS_ENGINE_SUPPORT_MODEL_H

#include "tests/engine/support/support.h"

enum { LONGEST_KEY = 64, LONGEST_VALUE = 400 };

/* The configuration of every function. */
struct recipe {
	uint64_t seed;
	uint64_t keys;       /* how many there may be */
	uint64_t value_size; /* on average */
};

/* Room for one record that a function makes. */
struct scratch {
	uint8_t key[LONGEST_KEY];
	uint64_t value[LONGEST_VALUE / 8];
};

uint64_t digest_of(uint64_t digest, const struct spw_record *record);

/* Passes the kill point "record" with the digest. */
struct spw_record record_from(const struct recipe *recipe, uint64_t digest,
			      struct scratch *scratch);

/* Composes affine maps, which is associative but not commutative. `out` may be `first`'s. */
struct spw_slice compose(struct spw_slice first, struct spw_slice second, uint64_t out[2]);

uint32_t partition_by_sum(spw_call *call, struct spw_slice key, uint32_t partitions);

/* How a table is divided, if it is known to be sorted. */
struct arrangement {
	uint32_t partitions; /* 0 if it is not */
	bool by_sum;
};

struct row {
	struct spw_record record;
	uint32_t partition;
	uint32_t place; /* while sorting */
};

struct table {
	struct row *rows; /* in order of their partitions */
	size_t count;
	uint32_t partitions;
	struct arrangement order;
};

/* Copies the record. */
void table_add(struct table *table, uint32_t partition, struct spw_record record);
void table_release(struct table *table);

/* A stable sort of a copy. */
struct table table_arranged(const struct table *input, struct arrangement order);

/* The row after the last that has the partition and the key of `like`, from `start` on. */
size_t table_group_end(const struct table *table, size_t start, const struct row *like);

int compare_bytes(struct spw_slice left, struct spw_slice right);
/* By partition, then by key. */
int compare_rows(const struct row *left, const struct row *right);

#endif
