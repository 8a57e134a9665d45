/*
 * formats/files/input.h - the files behind a list of paths, laid end to end.
 *
 * A position is a place in that concatenation. Each file takes its size plus one,
 * so that even an empty file lies in exactly one range of positions.
 */
#ifndef SPW_FORMATS_FILES_INPUT_H
#define SPW_FORMATS_FILES_INPUT_H

#include "formats/compression/archive.h"
#include "spill/env.h"
#include "spill/hash.h"

/* The size of a file that is still being decoded. No file is larger, yet sums do not overflow. */
#define SPW_UNKNOWN_SIZE (UINT64_C(1) << 60)

enum spw_copy_state { SPW_COPY_NONE, SPW_COPY_WANTED, SPW_COPY_GROWING, SPW_COPY_MADE };

/* Where a file's decoded text is. See formats/files/copies.h. */
struct spw_copy {
	enum spw_copy_state state;
	uint64_t id, offset;
};

struct spw_copy_path {
	char text[PATH_MAX + 64];
};

/* The file that holds the copies with this id, and the file that says that it has stopped growing.
 */
struct spw_copy_path spw_copy_path(const struct spw_env *env, uint64_t id);
struct spw_copy_path spw_seal_path(const struct spw_env *env, uint64_t id);

struct spw_input_file {
	size_t path;          /* offsets into the input's `names`: what to open, */
	size_t name;          /* and what users know it by */
	uint64_t position;    /* of its first byte */
	uint64_t skip;        /* bytes before that one: standard input may be read in part */
	uint64_t stored_size; /* from there on */
	uint64_t size;        /* what readers get: the same, unless there is a copy */
	struct spw_copy copy;
	struct spw_file_id id;
	struct spw_version version;
	bool unspooled; /* a pipe or device, whose size is unknown until it is spooled */
	bool spooled;
	bool torn;     /* spooling failed after it had taken some bytes, which are lost */
	bool standard; /* standard input */
};

/* All zero is empty. */
struct spw_input {
	struct spw_buffer files;
	struct spw_buffer names;
	uint64_t size;        /* the position past the last file */
	const char *encoding; /* NULL takes bytes as they are */
	struct spw_compression compression;
	bool decode_first;   /* no copy is to be read while it grows */
	bool read_elsewhere; /* by other hosts, which cannot open standard input */
};

static inline bool spw_input_file_has_copy(const struct spw_input_file *file)
{
	return file->copy.state == SPW_COPY_GROWING || file->copy.state == SPW_COPY_MADE;
}

static inline struct spw_input_file *spw_input_files(const struct spw_input *input)
{
	return SPW_ITEMS(input->files, struct spw_input_file);
}

static inline size_t spw_input_count(const struct spw_input *input)
{
	return SPW_LENGTH(input->files, struct spw_input_file);
}

/* A file's `path` or `name`, padded. Valid until the input changes. */
static inline const char *spw_input_text(const struct spw_input *input, size_t offset)
{
	return (const char *)input->names.data + offset;
}

/* How a file is to be unpacked, if it is read as text. */
enum spw_archive spw_input_archive(const struct spw_input *input,
				   const struct spw_input_file *file);

/* Fails if a file's name says that it holds no text, unless the compression is given. */
int spw_input_check_names(struct spw_env *env, const struct spw_input *input);

/* The index of the file that holds a position below input->size. */
size_t spw_input_find(const struct spw_input *input, uint64_t position);

/* Fails with SPW_EDATA if `opened`, which users know as `name`, is no longer as it was listed. */
int spw_input_file_verify(struct spw_env *env, const struct spw_input_file *file,
			  struct spw_file *opened, const char *name);

/* Fails with the error that the file changed while it was read. */
int spw_input_changed(struct spw_env *env, const char *name);

/* Adds the files at `path`, as spw_read_text() describes. Fails for one that cannot be read. */
int spw_input_add(struct spw_env *env, struct spw_input *input, const char *path);
void spw_input_release(struct spw_env *env, struct spw_input *input);

/* True if some file is a pipe or device, spooled or not: what it gave cannot be had again. */
bool spw_input_has_stream(const struct spw_input *input);

/* The first file that is standard input, or NULL. */
struct spw_input_file *spw_input_standard(const struct spw_input *input);

/* Gives `input` the standard input of `owner` in place of its own. Both must have one. */
int spw_input_share_standard(struct spw_env *env, struct spw_input *input,
			     const struct spw_input *owner);

/* Copies each pipe or device into env->directory. Gives up when env->cancelled is set. */
int spw_input_spool(struct spw_env *env, struct spw_input *input);

/*
 * Adds each file's name, size and version to `stamp`. Leaves out the file `except`, or if that
 * is a directory the files directly in it. `except` may be NULL, or absent.
 */
int spw_input_stamp(struct spw_env *env, const struct spw_input *input,
		    const struct spw_path_status *except, struct spw_digest *stamp);

/* Writes "FILE, offsets A to B", or the like for a range over several files. */
void spw_input_describe(const struct spw_input *input, uint64_t start, uint64_t end, char *text,
			size_t size);

/* For the code that lists and spools */

/* Stores a path or name, and tells its offset. */
int spw_input_keep_text(struct spw_env *env, struct spw_input *input, const char *text,
			size_t *offset);

/* Takes the size, id and version from `status`. */
void spw_input_file_note(struct spw_input_file *file, const struct spw_path_status *status);

/* Gives positions to the files from index `first` on. */
void spw_input_lay_out(struct spw_input *input, size_t first);

#endif
