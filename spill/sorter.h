/* spill/sorter.h - the sort buffer: gathers records, and passes them on as sorted runs. */
#ifndef SPW_SPILL_SORTER_H
#define SPW_SPILL_SORTER_H

#include "spill/sink.h"

/*
 * The sorter is the budget's elastic consumer. At its first record it takes the memory that is
 * left, up to a cap, less `headroom` for the sinks after it. It flushes them after each run.
 */
struct spw_sink *spw_sorter_new(struct spw_sink *next, size_t headroom);

#define SPW_USUAL_RECORD (16 * SPW_KIB)

/* Once the sorter sees a record of over SPW_USUAL_RECORD bytes, it leaves this `headroom`. */
void spw_sorter_allow_for_large(struct spw_sink *sink, size_t headroom);

/* True when stopping now would leave a full run and no small one behind it. */
bool spw_sorter_nearly_full(const struct spw_sink *sorter);

#endif
