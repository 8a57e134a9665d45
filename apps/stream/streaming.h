/*
 * apps/stream/streaming.h - a Hadoop Streaming job.
 *
 * The command line alone fixes it, so tasks read it as a global. What they depend on is
 * hashed into their configuration, and so into the identity of their work.
 */
#ifndef SPILLWAY_STREAM_STREAMING_H
#define SPILLWAY_STREAM_STREAMING_H

#include "apps/stream/lines.h"
#include "apps/stream/order.h"
#include "apps/stream/program.h"

/* The flags. Those that only set a property are among the properties. */
struct streaming_flags {
	struct list properties;
	struct list variables; /* of -cmdenv */
	struct list shipped;
	const char *mapper, *combiner, *reducer;
	const char *output;
	bool quiet;
};

/* How the mapper or the reducer is spoken to. A combiner is spoken to as a reducer. */
struct protocol {
	bool sends_keys, sends_values;
	struct spw_slice joiner; /* between them; empty unless both are sent */
	struct line_format printed;
	struct spw_slice saved_joiner; /* for what it prints, in a part file */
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
	uint64_t identity; /* of all but the programs */
};

extern struct streaming streaming;

/* Works out the rest from the flags. Returns what is wrong, or NULL. */
const char *streaming_configure(void);

/* The stages. The last one's keys are the lines of the part files. */
spw_dataset *streaming_map(spw_dataset *line_blocks);
spw_dataset *streaming_reduce(spw_dataset *pairs);

#endif
