/*
 * engine/checkpoint/published.h - the outputs that an unfinished job has put in place.
 *
 * The record outlasts the stage that made the output, and any change to the program. So the job
 * can tell its own output from a stranger's file, and from the input that it replaced.
 */
#ifndef SPW_ENGINE_CHECKPOINT_PUBLISHED_H
#define SPW_ENGINE_CHECKPOINT_PUBLISHED_H

#include "engine/checkpoint/db.h"
#include "formats/output/output.h"

struct spw_publication {
	uint64_t start;  /* the first id of the start that published it */
	uint64_t action; /* from 1; 0 if this job did not publish it */
};

/* Only notes the change, for the next commit. */
void spw_publication_put(struct spw_db *db, const struct spw_output_identity *output,
			 struct spw_publication publication);

int spw_publication_find(struct spw_db *db, const struct spw_output_identity *output,
			 struct spw_publication *publication);

/* Notes the removal of the records of all other starts. */
int spw_publications_forget_older(struct spw_db *db, uint64_t start);

#endif
