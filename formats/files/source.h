/*
 * formats/files/source.h - the interface between the engine and an input format.
 *
 * The engine lists a source once, asks how large it is, and then has tasks
 * open ranges of it. It never asks which format a source has. A position is the format's
 * own unit, such as a byte or a record: the engine only cuts [0, size) into ranges.
 *
 * A source is identified by its parameters and by the bytes that its readers get from its files.
 *
 * To add a format, implement spw_source_format in a folder of its own and give it a line in
 * formats/catalog/catalog.c. A format whose positions are the bytes of its files can take
 * everything but `open` from the end of this header.
 */
#ifndef SPW_FORMATS_FILES_SOURCE_H
#define SPW_FORMATS_FILES_SOURCE_H

#include "formats/files/reader.h"

/* The job's settings, as far as they concern listing. */
struct spw_listing_options {
	const char *encoding; /* NULL takes bytes as they are. The source keeps the pointer. */
	struct spw_compression compression;
	bool read_elsewhere; /* by other machines, which cannot open standard input */
};

/* One use of a format. Workers get a copy of it, so `parameters` may hold no pointers. */
struct spw_source {
	const struct spw_source_format *format;
	struct spw_slice parameters; /* the format's own, aligned for any type */
	struct spw_slice paths;      /* as the user gave them, each ended by a NUL */

	/* Filled by listing. `files` stays empty in a format that reads none. */
	struct spw_input files;
	size_t paths_listed; /* in bytes */
	bool is_sequential;  /* readers need not know where a file ends, so it may still grow */
	bool shows_names;    /* its records hold the files' names */
	bool is_unread; /* and nothing else, so only a file's version tells that it is the same */
};

struct spw_source_format {
	const char *name;  /* unique: it stands for the format in identities and in parcels */
	const char *label; /* on the job's page */
	bool reads_files;
	bool counts_records; /* a position is a record, and not roughly a byte */

	/* Finds the files. After a failure it may be called again. May be NULL. */
	int (*list)(struct spw_env *env, struct spw_source *source,
		    const struct spw_listing_options *options);

	/* How many partitions it has by default. This must follow from the listing alone. */
	uint64_t (*partitions)(const struct spw_source *source);
	/* The position past its last record. */
	uint64_t (*size)(const struct spw_source *source);

	/* Reads the records that start in [start, end). NULL means that env->error is set. */
	struct spw_reader *(*open)(struct spw_env *env, struct spw_source *source, uint64_t start,
				   uint64_t end);

	/* Both write a phrase: what the source is, and for an error message what a range holds. */
	void (*summarize)(const struct spw_source *source, char *text, size_t size);
	void (*describe)(const struct spw_source *source, uint64_t start, uint64_t end, char *text,
			 size_t size);
};

/* The path after `path`, or after NULL the first. NULL at the end. */
const char *spw_source_next_path(const struct spw_source *source, const char *path);

/* For formats whose positions are those of formats/files/input.h */

/* Lists the files, to be read as they are stored. */
int spw_files_list(struct spw_env *env, struct spw_source *source,
		   const struct spw_listing_options *options);
/* The same, but archives are unpacked, and an encoding is converted to UTF-8. */
int spw_files_list_decoded(struct spw_env *env, struct spw_source *source,
			   const struct spw_listing_options *options);
/*
 * Lists and decodes text that is read in order. Refuses a file whose name promises something else.
 */
int spw_files_list_text(struct spw_env *env, struct spw_source *source,
			const struct spw_listing_options *options);

uint64_t spw_files_partitions(const struct spw_source *source);
uint64_t spw_files_size(const struct spw_source *source);
void spw_files_summarize(const struct spw_source *source, char *text, size_t size);
void spw_files_describe(const struct spw_source *source, uint64_t start, uint64_t end, char *text,
			size_t size);

#endif
