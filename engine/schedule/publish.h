/*
 * engine/schedule/publish.h - running a save, so that its output appears once and whole.
 *
 * The output is staged in the work directory and published by a rename. The staged file's identity
 * is committed just before that rename. So a later start can tell that the rename happened, and
 * does not run the save again. That matters most when the output is also an input, as in
 * `sort -o f f g`: a second run would merge g into f twice.
 */
#ifndef SPW_ENGINE_SCHEDULE_PUBLISH_H
#define SPW_ENGINE_SCHEDULE_PUBLISH_H

#include "engine/graph/dataset.h"

/* Refuses at once an output that could not be published in the end. Sets save->is_stream. */
int spw_save_check(spw_job *job, struct spw_save *save);

/* The middle of a save's action: between spw_action_begin() and spw_action_end(). */
int spw_save_run(spw_dataset *dataset);

#endif
