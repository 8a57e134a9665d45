/*
 * engine/report/files.h - where the facts go: the work directory, and the job's page.
 *
 * Both are replaced by a rename, so a reader sees a whole one. Neither is synced. They are
 * also written after the job has failed, so the error in `parent` is left as it is.
 */
#ifndef SPW_ENGINE_REPORT_FILES_H
#define SPW_ENGINE_REPORT_FILES_H

#include "spill/env.h"

#include <jansson.h>

/* A failure leaves the older facts. */
void spw_facts_write(const struct spw_env *parent, const char *directory, const json_t *facts);

/* Checks that a page can go there, and gives the absolute path, in PATH_MAX bytes. */
int spw_page_locate(const struct spw_env *parent, char *path, const char *given,
		    struct spw_error *error);

/* Replaces nothing but an HTML page or an empty file. */
int spw_page_write(const struct spw_env *parent, const char *path, const json_t *facts,
		   struct spw_error *error);

#endif
