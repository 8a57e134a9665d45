#include "engine/checkpoint/journal.h"

#include "spill/run.h"

#include <errno.h>
#include <fcntl.h>

#define GREATEST_CHANGES (128 * SPW_KIB)
#define GREATEST_FILE (16 * SPW_MIB) /* no sound one comes near this */
#define MOST_SEGMENTS 256
#define SECONDS_UNSYNCED 2.0
#define READ_SIZE (32 * SPW_KIB)

struct unsynced {
	uint64_t id, size, checksum;
};

/* Followed by the segments that it adds, the ids of those that it drops, and the changes. */
struct record {
	uint64_t checksum; /* of all that follows it */
	uint32_t added, dropped;
	uint64_t changes_size;
};

static struct unsynced *unsynced_of(const struct spw_journal *journal)
{
	return SPW_ITEMS(journal->unsynced, struct unsynced);
}

static size_t unsynced_count(const struct spw_journal *journal)
{
	return SPW_LENGTH(journal->unsynced, struct unsynced);
}

static uint64_t id_at(struct spw_slice ids, size_t index)
{
	return spw_load64((const uint8_t *)ids.data + index * sizeof(uint64_t));
}

/* False if the segment is not among the unsynced ones. */
static bool forget_segment(struct spw_journal *journal, uint64_t id)
{
	struct unsynced *segments = unsynced_of(journal);

	for (size_t i = 0; i < unsynced_count(journal); i++) {
		if (segments[i].id == id) {
			segments[i] = segments[unsynced_count(journal) - 1];
			journal->unsynced.size -= sizeof(*segments);
			return true;
		}
	}
	return false;
}

bool spw_journal_is_due(const struct spw_journal *journal)
{
	if (spw_journal_is_empty(journal))
		return false;
	return journal->changes.size >= GREATEST_CHANGES ||
	       unsynced_count(journal) >= MOST_SEGMENTS ||
	       spw_now() - journal->begun_at >= SECONDS_UNSYNCED;
}

/* Fills in its size and checksum. Returns 0 or an errno. */
static int measure(struct spw_env *env, struct unsynced *segment)
{
	struct spw_segment_path path = spw_segment_path(env, segment->id);
	uint8_t block[READ_SIZE];
	size_t got = sizeof(block);
	struct spw_file file;
	int cause = spw_try_open(env, &file, path.text, O_RDONLY | O_NONBLOCK, 0);

	if (cause != 0)
		return cause;
	while (got == sizeof(block) &&
	       (cause = spw_try_read(env, &file, block, sizeof(block), segment->size, &got)) == 0) {
		segment->checksum = spw_crc(segment->checksum, block, got);
		segment->size += got;
	}
	spw_file_release(env, &file);
	return cause;
}

int spw_journal_add_segment(struct spw_journal *journal, uint64_t id)
{
	struct spw_env *env = journal->env;
	struct unsynced segment = { .id = id };
	int rc = spw_io_result(env, measure(env, &segment), "reading",
			       spw_segment_path(env, id).text);

	return rc < 0 ? rc : spw_buffer_append(env, &journal->unsynced, &segment, sizeof(segment));
}

bool spw_journal_can_drop(struct spw_journal *journal, struct spw_slice ids)
{
	size_t count = ids.size / sizeof(uint64_t);

	if (SPW_LENGTH(journal->doomed, uint64_t) + count > MOST_SEGMENTS)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct spw_path_status status;

		if (spw_try_examine(journal->env,
				    spw_segment_path(journal->env, id_at(ids, i)).text,
				    SPW_KEEP_LINKS, &status) != 0 ||
		    status.size > 2 * SPW_DIRECT_SEGMENT_SIZE)
			return false;
	}
	return true;
}

static int open_file(struct spw_env *env, struct spw_file *file, int flags)
{
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/" SPW_JOURNAL_NAME, env->directory);

	return rc < 0 ? rc : spw_file_open(env, file, path, flags | O_NOFOLLOW | O_NONBLOCK);
}

static int write_record(struct spw_journal *journal, struct spw_slice changes,
			struct spw_slice dropped)
{
	struct spw_env *env = journal->env;
	struct record record = { .added = unsynced_count(journal) - journal->recorded,
				 .dropped = dropped.size / sizeof(uint64_t),
				 .changes_size = changes.size };
	const struct spw_slice parts[] = {
		spw_bytes(&record, sizeof(record)),
		spw_bytes(record.added > 0 ? unsynced_of(journal) + journal->recorded : NULL,
			  record.added * sizeof(struct unsynced)),
		dropped,
		changes,
	};
	struct spw_buffer bytes = { 0 };
	int rc = journal->file.path == NULL ? open_file(env, &journal->file, O_WRONLY | O_CREAT)
					    : SPW_OK;

	for (size_t i = 0; i < SPW_COUNT(parts) && rc == SPW_OK; i++) {
		if (parts[i].size > 0)
			rc = spw_buffer_append(env, &bytes, parts[i].data, parts[i].size);
	}
	if (rc == SPW_OK) {
		record.checksum = spw_crc(journal->checksum, bytes.data + sizeof(record.checksum),
					  bytes.size - sizeof(record.checksum));
		memcpy(bytes.data, &record, sizeof(record));
		rc = spw_file_write(env, &journal->file, bytes.data, bytes.size, journal->size);
	}
	if (rc == SPW_OK) {
		journal->size += bytes.size;
		journal->checksum = record.checksum;
	}
	spw_buffer_release(env, &bytes);
	return rc;
}

int spw_journal_append(struct spw_journal *journal, uint64_t base, struct spw_slice changes,
		       struct spw_slice dropped)
{
	struct spw_env *env = journal->env;
	/* Nothing may fail once the record is written, so the memory is taken first. */
	int rc = spw_buffer_grow(env, &journal->changes, changes.size);

	if (spw_journal_is_empty(journal)) {
		journal->base = journal->checksum = base;
		journal->size = 0;
		journal->begun_at = spw_now();
	}
	if (rc == SPW_OK)
		rc = spw_buffer_grow(env, &journal->doomed, dropped.size);
	if (rc == SPW_OK)
		rc = write_record(journal, changes, dropped);
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &journal->changes, changes.data, changes.size);
	for (size_t i = 0; i < dropped.size / sizeof(uint64_t) && rc == SPW_OK; i++) {
		uint64_t id = id_at(dropped, i);

		/* A file that stays is swept away with the directory. */
		if (forget_segment(journal, id))
			(void)spw_try_remove(env, spw_segment_path(env, id).text);
		else
			rc = spw_buffer_append(env, &journal->doomed, &id, sizeof(id));
	}
	if (rc == SPW_OK)
		journal->recorded = unsynced_count(journal);
	return rc;
}

int spw_journal_sync_segments(struct spw_journal *journal)
{
	int rc = (int)journal->failure.code;

	if (rc < 0)
		journal->env->error = journal->failure;
	for (size_t i = 0; i < unsynced_count(journal) && rc == SPW_OK; i++) {
		rc = spw_segment_sync(journal->env, unsynced_of(journal)[i].id);
		if (rc < 0)
			journal->failure = journal->env->error;
	}
	if (rc == SPW_OK && unsynced_count(journal) > 0)
		rc = spw_directory_sync(journal->env, journal->env->directory);
	return rc;
}

void spw_journal_clear(struct spw_journal *journal)
{
	struct spw_env *env = journal->env;

	/* A file that stays is swept away with the directory. */
	for (size_t i = 0; i < SPW_LENGTH(journal->doomed, uint64_t); i++)
		(void)spw_try_remove(
			env, spw_segment_path(env, SPW_ITEMS(journal->doomed, uint64_t)[i]).text);
	spw_buffer_release(env, &journal->doomed);
	spw_buffer_release(env, &journal->unsynced);
	spw_buffer_release(env, &journal->changes);
	journal->recorded = 0;
}

/* Recovery */

struct replay {
	struct spw_slice rest;
	uint64_t checksum;
	struct spw_buffer broken; /* the ids of the unsynced segments that are not whole */
};

static int check_added(struct spw_journal *journal, struct replay *replay, struct spw_slice bytes)
{
	struct spw_env *env = journal->env;
	struct unsynced recorded;
	struct unsynced found = { .id = spw_load64(bytes.data) };
	int cause = measure(env, &found);
	int rc = spw_io_result(env, cause == ENOENT ? 0 : cause, "reading",
			       spw_segment_path(env, found.id).text);

	memcpy(&recorded, bytes.data, sizeof(recorded));
	if (rc < 0)
		return rc;
	if (memcmp(&found, &recorded, sizeof(found)) != 0)
		return spw_buffer_append(env, &replay->broken, &found.id, sizeof(found.id));
	return spw_buffer_append(env, &journal->unsynced, &found, sizeof(found));
}

static void forget_broken(struct spw_buffer *broken, uint64_t id)
{
	uint64_t *ids = SPW_ITEMS(*broken, uint64_t);

	for (size_t i = 0; i < SPW_LENGTH(*broken, uint64_t); i++) {
		if (ids[i] == id) {
			broken->size -= sizeof(id);
			ids[i] = ids[SPW_LENGTH(*broken, uint64_t)];
			return;
		}
	}
}

/* SPW_DONE if no whole record follows. */
static int replay_record(struct spw_journal *journal, struct replay *replay)
{
	const uint8_t *start = replay->rest.data;
	struct record record;
	uint64_t size;
	int rc = SPW_OK;

	if (replay->rest.size < sizeof(record))
		return SPW_DONE;
	memcpy(&record, spw_take_bytes(&replay->rest, sizeof(record)).data, sizeof(record));
	size = record.added * sizeof(struct unsynced) + record.dropped * sizeof(uint64_t) +
	       spw_min(record.changes_size, GREATEST_FILE);
	if (size > replay->rest.size || record.changes_size == 0)
		return SPW_DONE;
	replay->checksum = spw_crc(replay->checksum, start + sizeof(record.checksum),
				   sizeof(record) - sizeof(record.checksum) + size);
	if (replay->checksum != record.checksum)
		return SPW_DONE;
	for (uint32_t i = 0; i < record.added && rc == SPW_OK; i++)
		rc = check_added(journal, replay,
				 spw_take_bytes(&replay->rest, sizeof(struct unsynced)));
	for (uint32_t i = 0; i < record.dropped && rc == SPW_OK; i++)
		forget_broken(&replay->broken,
			      id_at(spw_take_bytes(&replay->rest, sizeof(uint64_t)), 0));
	if (rc < 0)
		return rc;
	return spw_buffer_append(journal->env, &journal->changes,
				 spw_take_bytes(&replay->rest, record.changes_size).data,
				 record.changes_size);
}

static int read_file(struct spw_env *env, struct spw_buffer *bytes)
{
	struct spw_file file = { 0 };
	struct spw_path_status status;
	int rc = open_file(env, &file, O_RDONLY);

	if (rc == SPW_EIO && env->error.system_error == ENOENT)
		return SPW_OK;
	if (rc == SPW_OK)
		rc = spw_file_examine(env, &file, &status);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, bytes, spw_min(status.size, GREATEST_FILE));
	if (rc == SPW_OK)
		rc = spw_file_read(env, &file, bytes->data, spw_min(status.size, GREATEST_FILE), 0,
				   &bytes->size);
	spw_file_release(env, &file);
	return rc;
}

int spw_journal_recover(struct spw_journal *journal, uint64_t base)
{
	struct spw_buffer bytes = { 0 };
	int rc = read_file(journal->env, &bytes);
	struct replay replay = { spw_buffer_slice(&bytes), base };
	size_t sound = 0;

	while (rc == SPW_OK && (rc = replay_record(journal, &replay)) == SPW_OK) {
		if (replay.broken.size == 0)
			sound = journal->changes.size;
	}
	journal->base = base;
	journal->changes.size = rc < 0 ? 0 : sound;
	spw_buffer_release(journal->env, &replay.broken);
	spw_buffer_release(journal->env, &bytes);
	return rc < 0 ? rc : SPW_OK;
}

int spw_journal_remove(struct spw_env *env, const char *directory)
{
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/" SPW_JOURNAL_NAME, directory);

	return rc < 0 ? rc : spw_path_remove(env, path);
}

void spw_journal_release(struct spw_journal *journal)
{
	journal->doomed.size = 0;
	spw_journal_clear(journal);
	spw_file_release(journal->env, &journal->file);
}
