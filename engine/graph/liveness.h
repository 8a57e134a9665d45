/*
 * engine/graph/liveness.h - which datasets may yet be read, so that the others' files can go.
 *
 * A dataset is *needed* while the caller has a hold on it, while it is cached or is the result of
 * an action, or while a child claims it. A needed dataset *claims* its parents, because it may have
 * to be computed from them, unless it is a complete stage.
 *
 * Claims are counted as they change, so an iteration of a loop costs the same however many came
 * before. A dataset that stops being needed is put on a list, from which the garbage collector
 * (engine/schedule/gc.h) takes it after the next stage.
 */
#ifndef SPW_ENGINE_GRAPH_LIVENESS_H
#define SPW_ENGINE_GRAPH_LIVENESS_H

#include "engine/graph/dataset.h"

/* Call it after any change to what makes the dataset needed, or to whether it is complete. */
void spw_liveness_update(spw_dataset *dataset);

/* For a child or an action that takes over the caller's hold. Unlike spw_release(), a cache stays.
 */
void spw_drop_hold(spw_dataset *dataset);

/* Takes a dataset that is no longer needed off the list. NULL if there is none. */
spw_dataset *spw_take_unneeded(spw_job *job);

/* Takes the dataset off that list, if it is there, because it is about to be freed. */
void spw_liveness_forget(spw_dataset *dataset);

#endif
