/*
 * engine/reuse/recognize.h - telling which of a source's files are those of the last start.
 *
 * Each file gets a *content id*. It keeps that of the last start if it has the same name and size,
 * and either the same version or the same bytes wherever it was read. Any other file gets a fresh
 * id. Stamps are made of these ids, so they hold no path, time or inode, and work survives a move.
 *
 * Names are compared as they are, and else below the folder that all the files share. The second
 * is what finds a moved input, and is not tried once a function has seen the names.
 *
 * Invariant: no id is ever given to other bytes, as far as any work has depended on them.
 */
#ifndef SPW_ENGINE_REUSE_RECOGNIZE_H
#define SPW_ENGINE_REUSE_RECOGNIZE_H

#include "engine/graph/dataset.h"

/* Gives each file its content id and its rank. A notice of redone work will name any change. */
int spw_recognize(spw_dataset *source);

#endif
