/*
 * engine/reuse/manifest.h - a source's list of files, as the latest start saw it.
 *
 * A long list is too large for one commit. So it is stored in chunks, in whichever of two *slots*
 * is not in use, and the commit of its header then switches over. A short list costs no commit of
 * its own.
 */
#ifndef SPW_ENGINE_REUSE_MANIFEST_H
#define SPW_ENGINE_REUSE_MANIFEST_H

#include "engine/graph/dataset.h"

/* As it is stored, where the root follows it. */
struct spw_manifest_header {
	uint64_t decoding; /* a hash of the settings that turn stored bytes into text */
	uint32_t slot;
	uint32_t chunks;
};

struct spw_manifest {
	bool exists;
	bool names_seen; /* a function has seen the files' names */
	struct spw_manifest_header header;
	char root[PATH_MAX]; /* see spw_manifest_root() */
};

struct spw_manifest_entry {
	const char *name;
	uint64_t content, rank, size, version;
};

/* A hash of all that the file system tells of a file without reading it. */
uint64_t spw_manifest_version(const struct spw_input_file *file);

uint64_t spw_manifest_decoding(const struct spw_input *input);

/* The longest folder in which all the files lie, with its last slash. It may be empty. */
void spw_manifest_root(const struct spw_input *input, char root[PATH_MAX]);

int spw_manifest_load(spw_dataset *source, struct spw_manifest *manifest);

typedef int spw_manifest_visitor(void *argument, const struct spw_manifest_entry *entry);

/* In the order of the list. */
int spw_manifest_scan(spw_dataset *source, const struct spw_manifest *manifest,
		      spw_manifest_visitor *visit, void *argument);

/* Notes the source's present files in place of `old`, for the next commit. It may commit too. */
int spw_manifest_replace(spw_dataset *source, const struct spw_manifest *old);

/* Only notes the change. */
void spw_manifest_put_names_seen(spw_dataset *source);

/* Notes the removal of all that is stored for sources that this start has not made. */
int spw_manifests_forget_unknown(spw_job *job);

#endif
