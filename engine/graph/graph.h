/* engine/graph/graph.h - adding datasets to a job's graph, and removing them. */
#ifndef SPW_ENGINE_GRAPH_GRAPH_H
#define SPW_ENGINE_GRAPH_GRAPH_H

#include "engine/graph/dataset.h"

/*
 * Adds a copy of `model` to the graph, with copies of all the bytes that it and `closure` point
 * to. Only a kind that has a function takes a closure. The new dataset takes over the caller's
 * hold on each parent. Returns NULL if `job` is NULL, or with the job's error set.
 */
spw_dataset *spw_dataset_new(spw_job *job, const spw_dataset *model,
			     const struct spw_closure *closure);

/*
 * Frees the datasets that a successful action made for itself: those newer than `before`, up to
 * and including `last`. So a loop of actions does not fill the budget with them. The result of
 * `last` stays in the checkpoint, for a later start to replay.
 */
void spw_graph_remove(spw_dataset *before, spw_dataset *last);

void spw_graph_free(spw_job *job);

/* Adding a stage after a dataset. All of these pass NULL on. */

/* Keeps the input's partitions. Returns the input itself if it is materialized already. */
spw_dataset *spw_materialize(spw_dataset *input);
/* Makes one partition. */
spw_dataset *spw_materialize_flat(spw_dataset *input);
/* Keeps the order of a sorted input. Returns the input itself if it is a sorted stage. */
spw_dataset *spw_as_sorted_stage(spw_dataset *input);
/* Keeps the input's partitions, and its order if it has one. */
spw_dataset *spw_as_stage(spw_dataset *input);

#endif
