/* apps/stream/aggregate.h - Hadoop's aggregate package: "Type:id<TAB>value" to "id<TAB>result". */
#ifndef SPILLWAY_STREAM_AGGREGATE_H
#define SPILLWAY_STREAM_AGGREGATE_H

#include <spillway.h>

/* Takes a pair from the mapper. */
int aggregate_emit(spw_call *call, struct spw_record pair);

spw_dataset *aggregate_reduce(spw_dataset *emitted);

#endif
