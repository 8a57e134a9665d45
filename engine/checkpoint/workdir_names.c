#include "engine/checkpoint/workdir_names.h"

#include "engine/checkpoint/journal.h"
#include "formats/output/output.h"
#include "spill/fs/local.h"
#include "spill/hash.h"
#include "spill/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ID_DIGITS 16

enum spw_work_file spw_work_file_of(const char *name)
{
	if (strspn(name, "0123456789abcdef") == ID_DIGITS) {
		if (strcmp(name + ID_DIGITS, SPW_SEGMENT_SUFFIX) == 0)
			return SPW_WORK_RUN;
		if (strcmp(name + ID_DIGITS, SPW_STAGED_SUFFIX) == 0)
			return SPW_WORK_STAGED;
	}
	if (strcmp(name, SPW_LOCK_NAME) == 0)
		return SPW_WORK_LOCK;
	if (strcmp(name, SPW_STATUS_NAME) == 0)
		return SPW_WORK_STATUS;
	if (strcmp(name, SPW_DB_NAME) == 0 || strcmp(name, SPW_JOURNAL_NAME) == 0)
		return SPW_WORK_DB;
	if (spw_ends_with(name, SPW_NOTE_SUFFIX) || strcmp(name, SPW_ADDRESS_NAME) == 0 ||
	    strcmp(name, SPW_HOLDER_NAME) == 0)
		return SPW_WORK_NOTE;
	return spw_ends_with(name, SPW_SCRATCH_SUFFIX) ? SPW_WORK_SCRATCH : SPW_WORK_FOREIGN;
}

/* `name` in the real `directory`. Returns 0 or an errno. */
static int resolve_in(struct spw_env *env, char path[PATH_MAX], const char *directory,
		      const char *name)
{
	int cause = spw_local_resolve(env, directory, path);

	return cause != 0 ? cause : spw_path_join(path, path, name);
}

/* The one spelling of an output, which need not exist, and which may be a link. */
static int resolve_output(struct spw_env *env, char path[PATH_MAX], const char *output)
{
	struct spw_path_parts parts;
	int cause = spw_path_split(output, &parts);

	if (cause != 0)
		return cause;
	if (!spw_is_proper_name(parts.name))
		return spw_local_resolve(env, output, path);
	return resolve_in(env, path, parts.directory, parts.name);
}

int spw_workdir_locate(struct spw_env *env, char path[PATH_MAX], const char *parent,
		       const char *output)
{
	struct spw_path_parts parts;
	char real[PATH_MAX];
	char name[NAME_MAX + 1];
	int cause = resolve_output(env, real, output);

	if (cause == 0)
		cause = spw_path_split(real, &parts);
	if (cause != 0)
		return spw_io_result(env, cause, "finding the directory of", output);
	if (parent == NULL && !spw_path_is_local(real))
		parent = spw_temporary_folder();
	/* The hash also serves an output whose name leaves no room for the suffix. */
	if (parent != NULL ||
	    snprintf(name, sizeof(name), "%s" SPW_WORKDIR_SUFFIX, parts.name) > NAME_MAX)
		(void)snprintf(name, sizeof(name), "%016" PRIx64 SPW_WORKDIR_SUFFIX,
			       spw_hash(real, strlen(real), 0));
	if (parent == NULL)
		parent = parts.directory;
	return spw_io_result(env, resolve_in(env, path, parent, name), "finding", parent);
}

int spw_workdir_locate_copy(struct spw_env *env, char path[PATH_MAX], const char *parent,
			    uint64_t job, unsigned copy)
{
	char name[NAME_MAX + 1];

	if (parent == NULL)
		parent = spw_temporary_folder();
	(void)snprintf(name, sizeof(name), "%016" PRIx64 "-%u-%u" SPW_WORKDIR_SUFFIX, job,
		       spw_path_is_local(parent) ? (unsigned)geteuid() : 0, copy);
	return spw_io_result(env, resolve_in(env, path, parent, name),
			     "creating a work directory in", parent);
}
