/*
 * engine/graph/identity.h - the names under which a later start finds a stage's work.
 *
 * A dataset's *shape* is a hash of what it computes and of its parents' shapes. Its *stamp* is a
 * hash of the content ids of the files that it depends on (engine/reuse/recognize.h). Work is found
 * by shape, and reused if the stamp agrees. Neither covers the memory, the workers or any folder,
 * which may all change between starts.
 *
 * A program can make two stages that compute the same thing, or two sources whose paths end alike.
 * They are numbered in the order in which they are made, so that each has a shape, and thus a
 * checkpoint, of its own.
 */
#ifndef SPW_ENGINE_GRAPH_IDENTITY_H
#define SPW_ENGINE_GRAPH_IDENTITY_H

#include "engine/graph/dataset.h"

/* For a new dataset. `config` is the spw_closure_identity() of its closure. */
int spw_shape_assign(spw_dataset *dataset, struct spw_slice config);

/* Whether this start has made a stage or a source with this shape. */
bool spw_shape_is_known(const spw_job *job, struct spw_digest shape);

/* Adds the ids of a source's files, less the file `except` or those in it. That may be NULL. */
int spw_stamp_source(spw_dataset *dataset, const char *except, struct spw_digest *stamp);

#endif
