/*
 * engine/reuse/carry_over.h - keeping the pieces whose files are unchanged, when others are not.
 *
 * A file that comes, goes or changes its size moves the positions of all later files. So a piece
 * that read files also has a *coverage*: its interval as files and offsets, and a hash of all that
 * its task could see. When the stage's input has changed, each piece is sought in the new layout,
 * and moved there if the hash still holds. The stage then resumes as after a crash. Its runs lie in
 * the order of the files, so it gives the records that a fresh start would.
 */
#ifndef SPW_ENGINE_REUSE_CARRY_OVER_H
#define SPW_ENGINE_REUSE_CARRY_OVER_H

#include "engine/plan/planner.h"

/* Notes a piece's coverage, for the next commit. `seen` is as in struct spw_task_result. */
void spw_coverage_put(const struct spw_planner *planner, const struct spw_piece_header *piece,
		      uint64_t seen);

/*
 * For a stage whose pieces were made from other input. Notes their moves and removals, and lists
 * the segments to delete after the commit. SPW_DONE, with nothing noted, if none can stay.
 */
int spw_carry_over(const struct spw_planner *planner, struct spw_buffer *doomed);

#endif
