/* engine/checkpoint/workdir_names.h - where a work directory lies, and what its files are. */
#ifndef SPW_ENGINE_CHECKPOINT_WORKDIR_NAMES_H
#define SPW_ENGINE_CHECKPOINT_WORKDIR_NAMES_H

#include "formats/files/folder.h"

#define SPW_STATUS_NAME "status"
#define SPW_ADDRESS_NAME "address"
#define SPW_HOLDER_NAME "holder" /* of a mirror's lease */
#define SPW_NOTE_SUFFIX ".note"

enum spw_work_file {
	SPW_WORK_FOREIGN, /* not a name that spillway gives */
	SPW_WORK_LOCK,
	SPW_WORK_STATUS,
	SPW_WORK_DB,
	SPW_WORK_RUN,
	SPW_WORK_STAGED,
	SPW_WORK_SCRATCH,
	SPW_WORK_NOTE, /* the host's, the address or the holder: for as long as the directory lasts
			*/
};

enum spw_work_file spw_work_file_of(const char *name);

/* The directory of a job with this output. `parent` is the work-dir setting, or NULL. */
int spw_workdir_locate(struct spw_env *env, char path[PATH_MAX], const char *parent,
		       const char *output);

/* The directory of one copy of a job that has no output. */
int spw_workdir_locate_copy(struct spw_env *env, char path[PATH_MAX], const char *parent,
			    uint64_t job, unsigned copy);

#endif
