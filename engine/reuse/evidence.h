/*
 * engine/reuse/evidence.h - the witnesses of a source (formats/files/witness.h), in the checkpoint.
 *
 * They belong to the source and not to a stage, because a later stage still depends on the input
 * when the one that read it has been deleted.
 *
 * Invariant: every stored byte that any committed work depends on has a committed witness.
 */
#ifndef SPW_ENGINE_REUSE_EVIDENCE_H
#define SPW_ENGINE_REUSE_EVIDENCE_H

#include "engine/graph/dataset.h"
#include "formats/files/witness.h"

/* Notes the witnesses in a log's bytes, for the next commit. */
void spw_evidence_put(spw_dataset *source, struct spw_slice log);

/* The same for the files that have decoded copies. It may commit too. */
int spw_evidence_put_copies(spw_dataset *source);

/* Before a plan reads the source: marks the files whose witnesses are complete. */
int spw_evidence_mark_witnessed(spw_dataset *source);

/*
 * Reads again what was read of the doubted files. Those that differ get the content id 0, and stay
 * doubted.
 */
int spw_evidence_check(spw_dataset *source);

/*
 * Notes the removal of the witnesses whose files are all gone. The manifest must have dropped those
 * files first. Otherwise a later start would find them listed, with no witness to show a change.
 */
int spw_evidence_prune(spw_dataset *source);

#endif
