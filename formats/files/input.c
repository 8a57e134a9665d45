#include "formats/files/input.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define USUAL_EXPANSION 4
/* The positions of a file that is decoded: 64 GiB, and sixteen times what gzip can expand to. */
#define LEAST_ROOM (UINT64_C(1) << 36)
#define GREATEST_EXPANSION 16384
#define GREATEST_ROOM (UINT64_C(1) << 58)

void spw_input_file_note(struct spw_input_file *file, const struct spw_path_status *status)
{
	assert(file->skip <= status->size);
	file->stored_size = status->size - file->skip;
	file->size = file->stored_size;
	file->id = status->id;
	file->version = status->version;
}

static void pin(struct spw_env *env, const struct spw_input_file *file, struct spw_file *opened)
{
	const struct spw_path_status listed = { .kind = SPW_PATH_FILE,
						.size = file->skip + file->stored_size,
						.version = file->version,
						.id = file->id };

	spw_file_pin(env, opened, &listed);
}

/*
 * Small objects would each cost a round trip. Files with consecutive content ids were first seen
 * together, so this stops before one that an incremental job has no need to read.
 */
static void announce_neighbours(struct spw_env *env, const struct spw_input *input,
				const struct spw_input_file *file)
{
	struct spw_network *network = &env->network;
	size_t index = spw_input_index(input, file);
	size_t ahead;

	if (network->last_input == file)
		return;
	network->inputs_in_a_row =
		index > 0 && network->last_input == file - 1 ? network->inputs_in_a_row + 1 : 0;
	network->last_input = file;
	ahead = spw_min(spw_min(2 * (size_t)network->inputs_in_a_row, SPW_FILES_AHEAD),
			spw_input_count(input) - index - 1);
	for (size_t i = 1; i <= ahead; i++) {
		const struct spw_input_file *next = spw_input_file(input, index + i);
		const char *path = spw_input_text(input, next->path);
		struct spw_file opened;

		if (next->content != file->content + i || next->is_ruled_out ||
		    spw_path_is_local(path) || spw_try_open(env, &opened, path, O_RDONLY, 0) != 0)
			return;
		pin(env, next, &opened);
		spw_file_expect(env, &opened, 0, next->stored_size, SPW_EXPECT_LATER);
		spw_file_release(env, &opened);
	}
}

int spw_input_file_open(struct spw_env *env, const struct spw_input *input,
			const struct spw_input_file *file, struct spw_file *opened)
{
	const char *path = spw_input_text(input, file->path);
	/* Without blocking, in case a named pipe has taken the file's place. */
	int rc = spw_file_open(env, opened, path, O_RDONLY | O_NONBLOCK);

	if (rc < 0 || spw_path_is_local(path))
		return rc;
	pin(env, file, opened);
	announce_neighbours(env, input, file);
	return SPW_OK;
}

static bool matches(const struct spw_input_file *file, const struct spw_path_status *status)
{
	/* The volume is left out, as another host knows a shared one by another number. */
	if (file->skip + file->stored_size != status->size ||
	    file->id.number != status->id.number ||
	    file->version.contents != status->version.contents)
		return false;
	/* Whoever redirected a file to us may remove it, which changes its entry. */
	return file->standard || file->version.entry == status->version.entry;
}

int spw_input_file_verify(struct spw_env *env, const struct spw_input_file *file,
			  struct spw_file *opened, const char *name)
{
	struct spw_path_status status;
	int rc = spw_file_examine(env, opened, &status);

	return rc < 0 || matches(file, &status) ? rc : spw_input_changed(env, name);
}

int spw_input_changed(struct spw_env *env, const char *name)
{
	return spw_error_set(&env->error, SPW_EDATA,
			     "%s changed while it was read; run the job again", name);
}

int spw_input_keep_text(struct spw_env *env, struct spw_input *input, const char *text,
			size_t *offset)
{
	*offset = input->names.bytes.size;
	return spw_paged_append(env, &input->names, text, strlen(text) + 1);
}

void spw_input_truncate(struct spw_input *input, size_t first)
{
	for (size_t i = first; i < spw_input_count(input); i++)
		input->names.bytes.size =
			spw_min(input->names.bytes.size, spw_input_file(input, i)->path);
	input->files.bytes.size = first * sizeof(struct spw_input_file);
}

uint64_t spw_input_guess_size(const struct spw_input *input, const struct spw_input_file *file)
{
	bool expands =
		file->decoding != SPW_AS_STORED && spw_input_archive(input, file) != SPW_NO_ARCHIVE;

	return file->stored_size * (expands ? USUAL_EXPANSION : 1);
}

/* The most text that a file may have in a sparse layout. */
static uint64_t room_of(const struct spw_input_file *file)
{
	if (file->decoding == SPW_AS_STORED)
		return file->size;
	return LEAST_ROOM +
	       spw_min(file->stored_size, GREATEST_ROOM / GREATEST_EXPANSION) * GREATEST_EXPANSION;
}

static uint64_t weight_of(const struct spw_input *input, const struct spw_input_file *file)
{
	if (spw_input_file_is_sized(file))
		return file->size;
	return file->decoding == SPW_FED ? file->estimate : spw_input_guess_size(input, file);
}

uint64_t spw_input_file_end(const struct spw_input *input, const struct spw_input_file *file)
{
	return file->position + (input->is_dense ? file->size : room_of(file)) + 1;
}

static void place_after(const struct spw_input *input, struct spw_input_file *file,
			const struct spw_input_file *previous)
{
	file->position = spw_input_file_end(input, previous);
	file->sparse_position = previous->sparse_position + room_of(previous) + 1;
	file->weight_before = previous->weight_before + weight_of(input, previous) + 1;
}

void spw_input_lay_out(struct spw_input *input, size_t first)
{
	size_t count = spw_input_count(input);

	if (first == 0)
		input->is_sparse = false;
	for (size_t i = first; i < count; i++) {
		struct spw_input_file *file = spw_input_file(input, i);

		if (!spw_input_file_is_sized(file))
			file->size = room_of(file);
		input->is_sparse |= file->decoding != SPW_AS_STORED && !input->is_dense;
		if (i > 0)
			place_after(input, file, file - 1);
		else
			file->position = file->sparse_position = file->weight_before = 0;
	}
	input->size = count > 0 ? spw_input_file_end(input, spw_input_file(input, count - 1)) : 0;
}

uint64_t spw_input_weigh(const struct spw_input *input, uint64_t position)
{
	const struct spw_input_file *file = spw_input_file_at(input, position);

	return file->weight_before + spw_min(position - file->position, weight_of(input, file)) +
	       (position >= input->size);
}

static const struct spw_input_file *find_by_weight(const struct spw_input *input, uint64_t weight)
{
	size_t low = 0;
	size_t high = spw_input_count(input);

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (spw_input_file(input, middle)->weight_before <= weight)
			low = middle;
		else
			high = middle;
	}
	return spw_input_file(input, low);
}

uint64_t spw_input_cut(const struct spw_input *input, uint64_t start, uint64_t weight)
{
	uint64_t goal = spw_input_weigh(input, start) + spw_max(weight, 1);
	const struct spw_input_file *file = find_by_weight(input, goal);
	uint64_t offset = goal - file->weight_before;

	if (file->decoding != SPW_STREAMED)
		return file->position + offset;
	if (file->position > start && offset <= weight_of(input, file) / 2)
		return file->position;
	return spw_input_file_end(input, file);
}

void spw_input_set_decoding(struct spw_input *input, struct spw_compression compression,
			    const char *encoding)
{
	input->compression = compression;
	input->encoding = encoding;
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = spw_input_file(input, i);

		if (encoding != NULL || spw_input_archive(input, file) != SPW_NO_ARCHIVE)
			file->decoding = SPW_STREAMED;
	}
	spw_input_lay_out(input, 0);
}

void spw_input_release(struct spw_env *env, struct spw_input *input)
{
	spw_paged_release(env, &input->files);
	spw_paged_release(env, &input->names);
	input->size = 0;
}

enum spw_archive spw_input_archive(const struct spw_input *input, const struct spw_input_file *file)
{
	if (input->compression.given)
		return input->compression.archive;
	return spw_archive_of(spw_input_text(input, file->name));
}

int spw_input_check_names(struct spw_env *env, const struct spw_input *input)
{
	int rc = SPW_OK;

	if (input->compression.given)
		return SPW_OK;
	for (size_t i = 0; rc == SPW_OK && i < spw_input_count(input); i++)
		rc = spw_check_input_name(&env->error, spw_input_name(input, i));
	return rc;
}

size_t spw_input_find(const struct spw_input *input, uint64_t position)
{
	size_t low = 0;
	size_t high = spw_input_count(input);

	assert(high > 0);
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (spw_input_file(input, middle)->position <= position)
			low = middle;
		else
			high = middle;
	}
	return low;
}

bool spw_input_has_stream(const struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->unspooled || spw_input_file(input, i)->spooled)
			return true;
	}
	return false;
}

bool spw_input_is_decoded(const struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->decoding != SPW_AS_STORED)
			return true;
	}
	return false;
}

struct spw_input_file *spw_input_standard(const struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->standard)
			return spw_input_file(input, i);
	}
	return NULL;
}

int spw_input_share_standard(struct spw_env *env, struct spw_input *input,
			     const struct spw_input *owner)
{
	struct spw_input_file *file = spw_input_standard(input);
	struct spw_input_file shared = *spw_input_standard(owner);
	int rc = spw_input_keep_text(env, input, spw_input_text(owner, shared.path), &shared.path);

	if (rc < 0)
		return rc;
	shared.name = file->name;
	shared.size = shared.stored_size;
	shared.decoding = file->decoding;
	shared.copy = file->copy;
	*file = shared;
	spw_input_lay_out(input, 0);
	return SPW_OK;
}

/* The folder that was examined last. Neighbours in a list mostly share theirs. */
struct known_folder {
	char path[PATH_MAX];
	struct spw_file_id id;
};

static int identify_folder(struct spw_env *env, const char *file, struct known_folder *folder)
{
	const struct spw_remote_operations *remote = spw_remote_of(env, file);
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	struct spw_path_parts parts;
	int rc = spw_io_result(env, spw_path_split(file, &parts), "examining", file);

	if (rc < 0 || strcmp(parts.directory, folder->path) == 0)
		return rc;
	if (remote != NULL && remote->identify != NULL)
		status.id.number = remote->identify(parts.directory);
	else
		rc = spw_path_examine(env, parts.directory, SPW_FOLLOW_LINKS, &status);
	memcpy(folder->path, parts.directory, sizeof(folder->path));
	folder->id = status.id;
	return rc;
}

int spw_input_stamp(struct spw_env *env, const struct spw_input *input,
		    const struct spw_path_status *except, struct spw_digest *stamp)
{
	enum spw_path_kind kind = except != NULL ? except->kind : SPW_PATH_ABSENT;
	struct known_folder folder = { .path = "" };

	for (size_t i = 0; i < spw_input_count(input); i++) {
		const struct spw_input_file *file = spw_input_file(input, i);
		int rc = kind == SPW_PATH_DIRECTORY
				 ? identify_folder(env, spw_input_text(input, file->path), &folder)
				 : SPW_OK;

		if (rc < 0)
			return rc;
		if (kind != SPW_PATH_ABSENT &&
		    spw_same_file(kind == SPW_PATH_DIRECTORY ? folder.id : file->id, except->id))
			continue;
		spw_digest_add_number(stamp, file->content);
		spw_digest_add_number(stamp, file->rank);
	}
	return SPW_OK;
}

void spw_input_describe(const struct spw_input *input, uint64_t start, uint64_t end, char *text,
			size_t size)
{
	const struct spw_input_file *first;
	const struct spw_input_file *last;
	uint64_t from;
	uint64_t to;

	if (start >= spw_min(end, input->size)) {
		(void)snprintf(text, size, "no input");
		return;
	}
	first = spw_input_file_at(input, start);
	last = spw_input_file_at(input, end - 1);
	from = start - first->position;
	to = spw_min(end - last->position, last->size);
	if (to == last->size && !spw_input_file_is_sized(last))
		(void)snprintf(text, size, "%s, offset %" PRIu64 ", to the end of %s",
			       spw_input_text(input, first->name), from,
			       first == last ? "it" : spw_input_text(input, last->name));
	else if (first == last)
		(void)snprintf(text, size, "%s, offsets %" PRIu64 " to %" PRIu64,
			       spw_input_text(input, first->name), from, to);
	else
		(void)snprintf(text, size, "%s, offset %" PRIu64 ", to %s, offset %" PRIu64,
			       spw_input_text(input, first->name), from,
			       spw_input_text(input, last->name), to);
}

struct spw_copy_path spw_copy_path(const struct spw_env *env, uint64_t id)
{
	struct spw_copy_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/decoded-%016" PRIx64 SPW_SCRATCH_SUFFIX,
		       env->directory, id);
	return path;
}
