/*
 * engine/schedule/messages.h - delivering what tasks pass to spw_send(), at most once each.
 *
 * A task's commit does not make its work final: if the stage's input turns out to be damaged, the
 * stage may start over. So a committed task's messages are held until its phase ends, and are
 * dropped if the stage starts over first. Only when they grow large are they delivered sooner.
 */
#ifndef SPW_ENGINE_SCHEDULE_MESSAGES_H
#define SPW_ENGINE_SCHEDULE_MESSAGES_H

#include "engine/graph/stage.h"

/* Takes the messages of a task that has just committed: strings, end to end. */
int spw_messages_hold(spw_dataset *dataset, struct spw_slice messages);

void spw_messages_drop(spw_dataset *dataset);
void spw_messages_deliver(spw_dataset *dataset);

/* When an action fails. Its committed tasks stand, and will send nothing when they are reused. */
void spw_messages_deliver_all(spw_job *job);

#endif
