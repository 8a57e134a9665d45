/*
 * apps/stream/streaming.h - a Hadoop Streaming job.
 *
 * stream.c collects the flags, and configure.c works out from them the `streaming` below. The
 * plan then has two stages: map.c pipes each split of a file through the mapper and the combiner,
 * and reduce.c pipes each sorted partition through the reducer.
 *
 * Invariants:
 *  - `streaming` depends on the command line alone, and never changes once it is configured. So
 *    tasks read it as a global, on a cluster's nodes too.
 *  - The engine cannot see globals. So whatever in `streaming` affects a stage's output is hashed
 *    into that stage's configuration, or a changed job would reuse stale work.
 */
#ifndef SPILLWAY_STREAM_STREAMING_H
#define SPILLWAY_STREAM_STREAMING_H

#include "apps/stream/lines.h"
#include "apps/stream/order.h"
#include "apps/stream/program.h"

/* The command line. A flag that only sets a property, as -partitioner does, is in `properties`. */
struct streaming_flags {
	struct list properties;
	struct list variables; /* of -cmdenv */
	struct list shipped;
	const char *mapper, *combiner, *reducer;
	const char *output;
	bool quiet;
};

/* The lines that a program reads and prints. A combiner uses the reducer's protocol. */
struct protocol {
	bool sends_keys, sends_values;
	struct spw_slice joiner; /* between key and value; empty unless both are sent */
	struct line_format printed;
	struct spw_slice saved_joiner; /* between key and value in a part file */
	uint32_t attempts;
};

enum reduction { NO_REDUCERS, REDUCE_PARTITIONS, REDUCE_KEY_RANGES };

struct streaming {
	struct streaming_flags flags;

	struct spw_file_split split;
	struct line_format input; /* without key fields, a line's key is its offset */
	struct program mapper, combiner, reducer;
	struct protocol map, reduce;
	struct order order;
	enum reduction reduction;
	bool aggregates;

	struct spw_slice output_separator;
	const char *suffix; /* of compressed parts, or NULL */
	bool marks_success;

	int longest_property; /* a longer value is cut short in the environment; -1 for no limit */
	const char *reporter_prefix;
	double timeout;
	bool ignores_status;
	uint64_t identity; /* a hash of the properties, variables and shipped files */
	unsigned mentions; /* in what a map task runs: see mentions.h */
	bool numbers_maps; /* map tasks are told their numbers */
};

extern struct streaming streaming;

/* Fills in `streaming` from its flags. Returns what is wrong, or NULL. */
const char *streaming_configure(void);

/* The stages. The last one's keys are the lines of the part files. */
spw_dataset *streaming_map(spw_dataset *line_blocks);
spw_dataset *streaming_reduce(spw_dataset *pairs);

#endif
