#include "engine/checkpoint/bundle.h"

#include "engine/checkpoint/workdir_names.h"
#include "formats/output/upload_log.h"
#include "spill/hash.h"

#include <errno.h>
#include <fcntl.h>

#define COPY_SIZE (256 * SPW_KIB)

/* Followed by the file's name below the directory, and its bytes. An empty name ends the bundle. */
struct entry {
	uint64_t checksum; /* spw_crc() of both */
	uint64_t size;
	uint64_t name_size;
};

struct bundle {
	struct spw_env *env;
	const char *directory;
	struct spw_file file;
	uint64_t offset;
	struct spw_buffer piece;
};

struct place {
	struct spw_file *file;
	uint64_t offset;
};

static int refuse(const struct bundle *bundle)
{
	return spw_error_set(&bundle->env->error, SPW_ECORRUPT, "%s is damaged", bundle->file.path);
}

static int copy(struct bundle *bundle, struct place from, struct place to, uint64_t size,
		uint64_t *checksum)
{
	struct spw_env *env = bundle->env;
	int rc = spw_buffer_reserve(env, &bundle->piece, COPY_SIZE);
	size_t got = 0;

	for (uint64_t done = 0; rc == SPW_OK && done < size; done += got) {
		rc = spw_file_read(env, from.file, bundle->piece.data,
				   spw_min(COPY_SIZE, size - done), from.offset + done, &got);
		if (rc < 0 || got == 0)
			return rc < 0 ? rc : refuse(bundle);
		*checksum = spw_crc(*checksum, bundle->piece.data, got);
		rc = spw_file_write(env, to.file, bundle->piece.data, got, to.offset + done);
	}
	return rc;
}

/* Packing */

static int add_open_file(struct bundle *bundle, const char *name, struct spw_file *file)
{
	struct spw_env *env = bundle->env;
	struct entry entry = { .name_size = strlen(name) };
	uint64_t start = bundle->offset + sizeof(entry) + entry.name_size;
	struct spw_path_status status;
	int rc = spw_file_examine(env, file, &status);

	if (rc < 0)
		return rc;
	entry.size = status.size;
	entry.checksum = spw_crc(0, name, entry.name_size);
	rc = copy(bundle, (struct place){ file, 0 }, (struct place){ &bundle->file, start },
		  entry.size, &entry.checksum);
	if (rc == SPW_OK)
		rc = spw_file_write(env, &bundle->file, &entry, sizeof(entry), bundle->offset);
	if (rc == SPW_OK)
		rc = spw_file_write(env, &bundle->file, name, entry.name_size,
				    start - entry.name_size);
	bundle->offset = start + entry.size;
	return rc;
}

static int add_file(struct bundle *bundle, const char *path)
{
	struct spw_file file = { 0 };
	int rc = spw_file_open(bundle->env, &file, path, O_RDONLY | O_NOFOLLOW);

	if (rc == SPW_OK)
		rc = add_open_file(bundle, path + strlen(bundle->directory) + 1, &file);
	spw_file_release(bundle->env, &file);
	return rc;
}

static bool belongs_to_upload(const char *name)
{
	return strcmp(name, SPW_UPLOAD_LOG_NAME) == 0 || spw_ends_with(name, SPW_CHUNK_SUFFIX);
}

static int add_if_of_upload(struct spw_env *env, const char *path, const char *name, void *bundle)
{
	return belongs_to_upload(name) ? add_file(bundle, path) : SPW_OK;
}

static int add_if_needed(struct spw_env *env, const char *path, const char *name, void *bundle)
{
	struct spw_path_status status;
	int rc;

	if (spw_ends_with(name, SPW_NOTE_SUFFIX))
		return add_file(bundle, path);
	if (spw_work_file_of(name) != SPW_WORK_STAGED)
		return SPW_OK;
	rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);
	if (rc < 0 || status.kind != SPW_PATH_DIRECTORY)
		return rc;
	return spw_entries_visit(env, path, add_if_of_upload, bundle);
}

int spw_bundle_pack(struct spw_env *env, const char *path, const char *directory,
		    struct spw_file *database)
{
	static const struct entry end;
	struct bundle bundle = { env, directory };
	int rc = spw_file_open(env, &bundle.file, path, O_WRONLY | O_CREAT | O_TRUNC);

	if (rc == SPW_OK)
		rc = spw_entries_visit(env, directory, add_if_needed, &bundle);
	/* It comes last, so a damaged bundle gives no database that lacks its notes. */
	if (rc == SPW_OK)
		rc = add_open_file(&bundle, SPW_DB_NAME, database);
	if (rc == SPW_OK)
		rc = spw_file_write(env, &bundle.file, &end, sizeof(end), bundle.offset);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &bundle.file);
	spw_file_release(env, &bundle.file);
	spw_buffer_release(env, &bundle.piece);
	return rc;
}

/* Unpacking */

/* Takes only the names that packing gives, so none leads out of the directory. */
static int make_path(struct bundle *bundle, char *name, char path[PATH_MAX])
{
	char *inner = strchr(name, '/');
	int cause, rc;

	if (inner == NULL && strcmp(name, SPW_DB_NAME) != 0 &&
	    !spw_ends_with(name, SPW_NOTE_SUFFIX))
		return refuse(bundle);
	if (inner != NULL)
		*inner++ = '\0';
	rc = spw_path_format(bundle->env, path, "%s/%s", bundle->directory, name);
	if (rc < 0 || inner == NULL)
		return rc;
	if (spw_work_file_of(name) != SPW_WORK_STAGED || strchr(inner, '/') != NULL ||
	    !belongs_to_upload(inner))
		return refuse(bundle);
	cause = spw_try_make_directory(bundle->env, path, S_IRWXU);
	if (cause == 0 || cause == EEXIST)
		cause = spw_path_join(path, path, inner);
	return spw_io_result(bundle->env, cause, "creating", path);
}

static int take(struct bundle *bundle, void *data, size_t size)
{
	size_t got;
	int rc = spw_file_read(bundle->env, &bundle->file, data, size, bundle->offset, &got);

	bundle->offset += size;
	return rc == SPW_OK && got < size ? refuse(bundle) : rc;
}

static int unpack_file(struct bundle *bundle, const struct entry *entry)
{
	struct spw_env *env = bundle->env;
	char name[2 * NAME_MAX] = "";
	struct spw_file file = { 0 };
	char path[PATH_MAX];
	uint64_t checksum;
	int rc = entry->name_size < sizeof(name) ? take(bundle, name, entry->name_size)
						 : refuse(bundle);

	if (rc < 0)
		return rc;
	checksum = spw_crc(0, name, entry->name_size);
	rc = make_path(bundle, name, path);
	if (rc < 0)
		return rc;
	rc = spw_file_open(env, &file, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
	if (rc == SPW_OK)
		rc = copy(bundle, (struct place){ &bundle->file, bundle->offset },
			  (struct place){ &file, 0 }, entry->size, &checksum);
	bundle->offset += entry->size;
	if (rc == SPW_OK)
		rc = checksum == entry->checksum ? spw_file_close(env, &file) : refuse(bundle);
	spw_file_release(env, &file);
	if (rc < 0)
		(void)spw_try_remove(env, path);
	return rc;
}

int spw_bundle_unpack(struct spw_env *env, const char *path, const char *directory)
{
	struct bundle bundle = { env, directory };
	struct entry entry;
	int rc = spw_file_open(env, &bundle.file, path, O_RDONLY);

	while (rc == SPW_OK && (rc = take(&bundle, &entry, sizeof(entry))) == SPW_OK &&
	       entry.name_size > 0)
		rc = unpack_file(&bundle, &entry);
	spw_file_release(env, &bundle.file);
	spw_buffer_release(env, &bundle.piece);
	return rc;
}
