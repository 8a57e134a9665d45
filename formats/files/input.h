/*
 * formats/files/input.h - the files behind a list of paths, laid end to end.
 *
 * A position is a place in that concatenation. Each file takes its size plus one,
 * so that even an empty file lies in exactly one range of positions.
 *
 * An archive's size is unknown until it has been read. So it takes far more positions than it can
 * need, and those past its text are empty. The same goes for text in another encoding. Such a
 * layout is *sparse*. It follows from the listing alone, so it is the same in every start, however
 * the files are decoded. To size tasks, a range of it is *weighed*: its bytes of text are
 * estimated.
 *
 * The list is data like any other: a long one lies in the work directory (spill/paged.h).
 */
#ifndef SPW_FORMATS_FILES_INPUT_H
#define SPW_FORMATS_FILES_INPUT_H

#include "formats/compression/archive.h"
#include "spill/env.h"
#include "spill/hash.h"
#include "spill/paged.h"

/* How readers get a file's text. */
enum spw_decoding {
	SPW_AS_STORED,
	SPW_STREAMED, /* each reader decodes it: formats/files/cursor.h */
	SPW_FED,      /* the coordinator decodes it for all of them: formats/files/ring.h */
	SPW_TO_COPY,
	SPW_COPIED, /* formats/files/copies.h */
};

struct spw_copy {
	uint64_t id, offset;
	uint64_t checksum; /* of the stored bytes that it was made from */
};

struct spw_copy_path {
	char text[PATH_MAX + 64];
};

/* The file that holds the copies with this id. */
struct spw_copy_path spw_copy_path(const struct spw_env *env, uint64_t id);

struct spw_input_file {
	size_t path;              /* offsets into the input's `names`: what to open, */
	size_t name;              /* and what users know it by */
	uint64_t position;        /* of its first byte */
	uint64_t skip;            /* bytes before that one: standard input may be read in part */
	uint64_t stored_size;     /* from there on */
	uint64_t size;            /* of its text; while that is unknown, the most that it may be */
	uint64_t sparse_position; /* the same as `position`, unless the input is dense */
	uint64_t weight_before;   /* of all earlier files */
	union {
		struct spw_copy copy; /* if it is copied */
		uint64_t estimate;    /* of its size, if it is fed */
	};
	struct spw_file_id id;
	struct spw_version version;

	/* From engine/reuse/recognize.h */
	uint64_t
		content; /* an id that it keeps for as long as what was read of it stays the same */
	uint64_t rank;   /* rises along the list, and mostly stays when other files come or go */
	uint64_t witnessed; /* how many of its first bytes have committed witnesses */
	bool is_witnessed;  /* reads of it need no more */
	bool is_doubted;    /* its version is not that of the last start */

	enum spw_decoding decoding;
	bool is_ruled_out; /* every reader passes over it, so it is never decoded for them */
	bool unspooled;    /* a pipe or device, whose size is unknown until it is spooled */
	bool spooled;
	bool torn;     /* spooling failed after it had taken some bytes, which are lost */
	bool standard; /* standard input */
};

/* All zero is empty. */
struct spw_input {
	struct spw_paged files;
	struct spw_paged names;
	uint64_t size;        /* the position past the last file */
	const char *encoding; /* NULL takes bytes as they are */
	struct spw_compression compression;
	uint64_t ring_id, ring_reach; /* for the files that are fed */
	uint64_t look_behind;         /* how far before its range a reader usually looks */
	bool is_dense; /* each file takes only the positions of its text, so none may be streamed */
	bool is_sparse;   /* some file takes more */
	bool needs_start; /* rows can be found only from a file's start, so feeding it gains nothing
			   */
	bool must_copy;   /* a decoder did not fit beside the tasks */
	bool read_elsewhere; /* by other hosts, which cannot open standard input */
};

static inline bool spw_input_file_is_sized(const struct spw_input_file *file)
{
	return file->decoding == SPW_AS_STORED || file->decoding == SPW_COPIED;
}

static inline size_t spw_input_count(const struct spw_input *input)
{
	return SPW_LENGTH(input->files.bytes, struct spw_input_file);
}

/* Valid until files are added. */
static inline struct spw_input_file *spw_input_file(const struct spw_input *input, size_t index)
{
	return spw_paged_at(&input->files, index * sizeof(struct spw_input_file),
			    sizeof(struct spw_input_file));
}

static inline size_t spw_input_index(const struct spw_input *input,
				     const struct spw_input_file *file)
{
	return (size_t)(file - SPW_ITEMS(input->files.bytes, struct spw_input_file));
}

/* A file's `path` or `name`, padded. Valid until the input changes. */
static inline const char *spw_input_text(const struct spw_input *input, size_t offset)
{
	/* A name is far shorter than a chunk, so its first byte can stand for it. */
	return spw_paged_at(&input->names, offset, 1);
}

static inline const char *spw_input_name(const struct spw_input *input, size_t index)
{
	return spw_input_text(input, spw_input_file(input, index)->name);
}

/* Has the archives, or with an encoding all files, streamed. `encoding` must outlive the input. */
void spw_input_set_decoding(struct spw_input *input, struct spw_compression compression,
			    const char *encoding);

/* How a file is to be unpacked, if it is read as text. */
enum spw_archive spw_input_archive(const struct spw_input *input,
				   const struct spw_input_file *file);

/* Fails if a file's name says that it holds no text, unless the compression is given. */
int spw_input_check_names(struct spw_env *env, const struct spw_input *input);

/* The index of the file that holds a position below input->size. */
size_t spw_input_find(const struct spw_input *input, uint64_t position);

static inline struct spw_input_file *spw_input_file_at(const struct spw_input *input,
						       uint64_t position)
{
	return spw_input_file(input, spw_input_find(input, position));
}

/* The position at which the next file starts. */
uint64_t spw_input_file_end(const struct spw_input *input, const struct spw_input_file *file);

/* The size of a file's text, as far as the listing alone tells. */
uint64_t spw_input_guess_size(const struct spw_input *input, const struct spw_input_file *file);

/* Estimates the bytes of text before a position. */
uint64_t spw_input_weigh(const struct spw_input *input, uint64_t position);

/*
 * The end of a range that weighs about `weight`, which must be less than all that follows `start`.
 * It lies past `start`, and never inside a streamed file, whose reader would have to decode up to
 * it.
 */
uint64_t spw_input_cut(const struct spw_input *input, uint64_t start, uint64_t weight);

/* Opens a file as it is stored. Remote neighbours that are opened in turn are fetched ahead. */
int spw_input_file_open(struct spw_env *env, const struct spw_input *input,
			const struct spw_input_file *file, struct spw_file *opened);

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

/* True if some file is an archive, or is converted from an encoding. */
bool spw_input_is_decoded(const struct spw_input *input);

/* The first file that is standard input, or NULL. */
struct spw_input_file *spw_input_standard(const struct spw_input *input);

/* Gives `input` the standard input of `owner` in place of its own. Both must have one. */
int spw_input_share_standard(struct spw_env *env, struct spw_input *input,
			     const struct spw_input *owner);

/* Copies each pipe or device into env->directory. Gives up when env->cancelled is set. */
int spw_input_spool(struct spw_env *env, struct spw_input *input);

/*
 * Adds each file's content id and rank to `stamp`. Leaves out the file `except`, or if that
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

/* Drops the files from index `first` on, whose names must be the last. */
void spw_input_truncate(struct spw_input *input, size_t first);

/* Takes the size, id and version from `status`. */
void spw_input_file_note(struct spw_input_file *file, const struct spw_path_status *status);

/* Gives positions to the files from index `first` on. */
void spw_input_lay_out(struct spw_input *input, size_t first);

#endif
