/*
 * engine/checkpoint/bundle.h - all that another machine needs to resume a job, apart from its runs.
 *
 * A bundle is one file. It has the database, the host's notes, and for each output that is being
 * uploaded the log and the chunks that are not yet in the object store. See docs/formats.md.
 */
#ifndef SPW_ENGINE_CHECKPOINT_BUNDLE_H
#define SPW_ENGINE_CHECKPOINT_BUNDLE_H

#include "spill/env.h"

/* Bundles `database` and the files of `directory`, into a new file at `path`. */
int spw_bundle_pack(struct spw_env *env, const char *path, const char *directory,
		    struct spw_file *database);

/* SPW_ECORRUPT if it is damaged. Some of its files may have been written by then. */
int spw_bundle_unpack(struct spw_env *env, const char *path, const char *directory);

#endif
