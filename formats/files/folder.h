/* formats/files/folder.h - which entries of a folder count as input. */
#ifndef SPW_FORMATS_FILES_FOLDER_H
#define SPW_FORMATS_FILES_FOLDER_H

#include "spill/env.h"

/* A job's work directory has this suffix, and holds at least one of these files. */
#define SPW_WORKDIR_SUFFIX ".spillway"
#define SPW_LOCK_NAME "lock"
#define SPW_DB_NAME "checkpoint.mdb"
#define SPW_MANIFEST_NAME "manifest" /* only in an object store */

/* Marks a folder whose parts are being replaced one by one, so that it may hold a mixture. */
#define SPW_REPLACING_NAME "_REPLACING"

/*
 * Hears one name. It may change the buffer that holds the folder's path, if it puts the path back
 * before it returns.
 */
typedef int spw_folder_fn(void *argument, const char *name);

/*
 * Visits the names that start with neither "." nor "_", in any order, until a visit fails. A work
 * directory counts as empty. Returns SPW_DONE if there is no folder at `path`.
 */
int spw_folder_visit(struct spw_env *env, const char *path, spw_folder_fn *visit, void *argument);

#endif
