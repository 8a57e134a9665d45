#include "spill/net/remote_file.h"

#include "spill/fs/local.h"
#include "spill/hash.h"
#include "spill/net/cache.h"
#include "spill/net/session.h"
#include "spill/net/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

/* A smaller request takes no less time. */
#define LEAST_BLOCK (32 * SPW_KIB)
/*
 * A reader that jumps inside a stretch is probably passing from header to header, and needs less.
 */
#define LEAST_AFTER_JUMP SPW_KIB
/* To move by no more than this is no jump: fetching the gap costs less than a round trip. */
#define SLACK (128 * SPW_KIB)
/* A stream is fetched this many times as far ahead as it has been read. */
#define GROWTH 4
/* Where files can be appended to, the scratch file is sent whenever it has this much. */
#define APPENDED_SIZE (64 * SPW_MIB)
/* About the part of a Parquet file that its footer takes. */
#define TAIL_FRACTION 2048
#define MOST_STREAMS 1024

struct stream {
	uint64_t start, end;
	uint64_t next;   /* where the latest read ended */
	uint64_t streak; /* bytes read since the latest jump */
};

struct handle {
	struct spw_object object;
	struct spw_path_status status; /* once it is pinned or examined */

	struct stream stray; /* for reads outside all the others */
	struct stream *streams;
	size_t stream_count;

	struct spw_file scratch;
	uint64_t sent, gathered;
	char scratch_path[];
};

int spw_remote_open(struct spw_env *env, struct spw_file *file, int flags, mode_t mode)
{
	bool writes = (flags & O_ACCMODE) != O_RDONLY;
	struct spw_path_status status;
	struct handle *handle;
	int cause = writes ? spw_session_need(env) : spw_cache_need(env);

	if (cause != 0)
		return cause;
	if (writes && (file->system->remote->send == NULL || (flags & O_CREAT) == 0))
		return EROFS;
	if ((flags & O_EXCL) != 0 &&
	    (cause = file->system->status(env, file->path, SPW_KEEP_LINKS, &status)) != ENOENT)
		return cause != 0 ? cause : EEXIST;
	handle = calloc(1, sizeof(*handle) + (writes ? PATH_MAX : 0));
	if (handle == NULL)
		return ENOMEM;
	handle->object = (struct spw_object){ .path = file->path, .size = SPW_UNKNOWN_SIZE };
	handle->stray.end = UINT64_MAX;
	file->handle = handle;
	if (!writes) {
		/* Unless it is pinned, it may have changed since any earlier read. */
		handle->object.key = ++spw_cache_of(env)->clock;
		return 0;
	}
	cause = spw_local_open_nameless(env, &handle->scratch,
					env->directory != NULL ? env->directory
							       : spw_temporary_folder(),
					handle->scratch_path);
	if (cause != 0)
		free(handle);
	return cause;
}

void spw_remote_pin(struct spw_env *env, struct spw_file *file,
		    const struct spw_path_status *listed)
{
	struct handle *handle = file->handle;

	if (listed != NULL) {
		handle->status = *listed;
		handle->object.size = listed->size;
		handle->object.version = listed->version.contents;
	}
	handle->object.key = spw_hash(file->path, strlen(file->path), handle->object.version);
}

int spw_remote_file_status(struct spw_env *env, struct spw_file *file,
			   struct spw_path_status *status)
{
	struct handle *handle = file->handle;
	int cause = 0;

	if (handle->status.kind == SPW_PATH_ABSENT) {
		cause = file->system->status(env, file->path, SPW_FOLLOW_LINKS, status);
		if (cause == 0 && handle->object.version != 0 &&
		    handle->object.version != status->version.contents)
			cause = ESTALE;
		if (cause == 0)
			spw_remote_pin(env, file, status);
	}
	*status = handle->status;
	return cause;
}

/* Reading */

static struct stream *stream_at(struct handle *handle, uint64_t offset)
{
	for (size_t i = 0; i < handle->stream_count; i++) {
		if (offset >= handle->streams[i].start && offset < handle->streams[i].end)
			return &handle->streams[i];
	}
	return &handle->stray;
}

static void drop_stream(struct spw_env *env, struct handle *handle, size_t index)
{
	handle->streams[index] = handle->streams[--handle->stream_count];
	spw_cache_of(env)->streams--;
}

/* Has the stream fetched from `offset` on: the `size` bytes that are needed, and some to follow. */
static void fetch_along(struct spw_env *env, struct handle *handle, const struct stream *stream,
			uint64_t offset, size_t size)
{
	const struct spw_cache *cache = spw_cache_of(env);
	size_t quota = cache->capacity / spw_max(cache->streams, 1);
	uint64_t ahead = spw_min(quota, GROWTH * stream->streak);
	size_t least = stream != &handle->stray && stream->streak < LEAST_AFTER_JUMP
			       ? LEAST_AFTER_JUMP
			       : LEAST_BLOCK;
	size_t block = spw_min(spw_max(spw_max(ahead / 2, size), least), cache->largest_block);
	uint64_t total = handle->object.size;

	/* A file's end is often read backwards: first a length, and then the footer before it. */
	if (stream == &handle->stray && total != SPW_UNKNOWN_SIZE && offset + LEAST_BLOCK > total &&
	    stream->streak == 0) {
		block = spw_clamp(total / TAIL_FRACTION, LEAST_BLOCK, cache->largest_block);
		offset = total - spw_min(total, block);
	}
	spw_cache_want(env, &handle->object, offset, offset + spw_max(ahead - ahead / 8, 1), block,
		       stream->end);
}

int spw_remote_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		    uint64_t offset, size_t *moved)
{
	struct handle *handle = file->handle;
	struct stream *stream = stream_at(handle, offset);
	int cause;

	*moved = 0;
	if (handle->scratch.path != NULL)
		return EBADF;
	if (offset >= handle->object.size)
		return 0;
	if (offset + SLACK < stream->next || offset > stream->next + SLACK)
		stream->streak = 0;
	else if (offset > stream->next && stream != &handle->stray)
		stream->streak += offset - stream->next;
	fetch_along(env, handle, stream, offset, size);
	cause = spw_cache_read(env, &handle->object, data, size, offset, moved);
	stream->streak += *moved;
	stream->next = offset + *moved;
	return cause;
}

static void fetch_whole(struct spw_env *env, struct handle *handle, uint64_t offset, uint64_t size)
{
	const struct spw_cache *cache = spw_cache_of(env);

	spw_cache_want(env, &handle->object, offset, offset + spw_min(size, cache->capacity),
		       cache->largest_block, offset + size);
}

void spw_remote_expect(struct spw_env *env, struct spw_file *file, uint64_t offset, uint64_t size,
		       enum spw_expectation expectation)
{
	struct handle *handle = file->handle;
	struct stream *streams;

	if (expectation == SPW_EXPECT_NOTHING) {
		while (handle->stream_count > 0)
			drop_stream(env, handle, 0);
		return;
	}
	if (expectation == SPW_EXPECT_NEXT) {
		fetch_whole(env, handle, offset, size);
		return;
	}
	if (expectation == SPW_EXPECT_LATER) {
		/* These blocks must outlast the file's closing, so they belong to no open one. */
		if (size <= spw_cache_of(env)->capacity / (2 * SPW_FILES_AHEAD))
			fetch_whole(env, handle, offset, size);
		handle->object.key = 0;
		return;
	}
	if (size == 0 || handle->stream_count == MOST_STREAMS)
		return;
	streams = realloc(handle->streams, (handle->stream_count + 1) * sizeof(*streams));
	if (streams == NULL)
		return;
	handle->streams = streams;
	streams += handle->stream_count++;
	spw_cache_of(env)->streams++;
	*streams = (struct stream){ offset, offset + size, offset };
	if (expectation == SPW_EXPECT_ALL) {
		streams->streak = size;
		/* Only one small block, since other streams may be about to claim their part. */
		spw_cache_want(
			env, &handle->object, offset, offset + 1,
			spw_max(spw_cache_of(env)->largest_block / spw_cache_of(env)->streams,
				LEAST_BLOCK),
			streams->end);
	}
}

/* Writing */

static int send_gathered(struct spw_env *env, struct spw_file *file)
{
	const struct spw_remote_operations *remote = file->system->remote;
	struct handle *handle = file->handle;
	struct spw_stretch_of_file gathered = { &handle->scratch, 0, handle->gathered };
	int cause = 0;

	if (handle->sent == 0)
		cause = remote->send(env, file->path, gathered, 0);
	else if (gathered.size > 0)
		cause = remote->append(env, file->path, gathered, handle->sent);
	handle->sent += handle->gathered;
	handle->gathered = 0;
	return cause;
}

int spw_remote_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		     uint64_t offset, size_t *moved)
{
	struct handle *handle = file->handle;
	int cause;

	*moved = size;
	if (handle->scratch.path == NULL || offset != handle->sent + handle->gathered)
		return ESPIPE;
	cause = spw_try_write(env, &handle->scratch, data, size, handle->gathered);
	handle->gathered += size;
	if (cause == 0 && file->system->remote->append != NULL && handle->gathered >= APPENDED_SIZE)
		cause = send_gathered(env, file);
	return cause;
}

int spw_remote_commit(struct spw_env *env, struct spw_file *file)
{
	const struct handle *handle = file->handle;
	int cause = handle->scratch.path != NULL ? send_gathered(env, file) : 0;

	spw_remote_abort(env, file);
	return cause;
}

void spw_remote_abort(struct spw_env *env, struct spw_file *file)
{
	struct handle *handle = file->handle;

	if (handle->scratch.path == NULL) {
		spw_remote_expect(env, file, 0, 0, SPW_EXPECT_NOTHING);
		spw_cache_leave(env, &handle->object);
	}
	spw_file_release(env, &handle->scratch);
	free(handle->streams);
	free(handle);
}

/* Statuses */

struct spw_listed_entry {
	char path[PATH_MAX];
	struct spw_path_status status;
};

uint64_t spw_remote_version(const char *tag)
{
	/* A listing and a header may differ in their quotes. */
	const char *bare = tag + (*tag == '"');

	return spw_hash(bare, strlen(bare) - spw_ends_with(bare, "\""), 0) | 1;
}

struct spw_path_status spw_remote_status(const char *path, enum spw_path_kind kind, uint64_t size,
					 const char *tag)
{
	return (struct spw_path_status){ .kind = kind,
					 .size = size,
					 .version.contents = spw_remote_version(tag),
					 .id.number = path != NULL ? spw_url_hash(path) : 0 };
}

bool spw_remote_visit(struct spw_env *env, const char *directory, const char *name,
		      struct spw_path_status status, spw_name_fn *visit, void *argument)
{
	const struct spw_listed_entry *outer = env->network.listed;
	struct spw_listed_entry entry = { .status = status };
	bool goes_on;

	/* Any text can be a key, and such a name would lead out of the directory. */
	if (!spw_is_proper_name(name) || strchr(name, '/') != NULL)
		return true;
	if (spw_path_join(entry.path, directory, name) == 0) {
		if (status.id.number == 0)
			entry.status.id.number = spw_url_hash(entry.path);
		env->network.listed = &entry;
	}
	goes_on = visit(argument, name);
	env->network.listed = outer;
	return goes_on;
}

bool spw_remote_is_listed(const struct spw_env *env, const char *path,
			  struct spw_path_status *status)
{
	const struct spw_listed_entry *entry = env->network.listed;

	if (entry == NULL || strcmp(entry->path, path) != 0)
		return false;
	*status = entry->status;
	return true;
}
