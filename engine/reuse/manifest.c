#include "engine/reuse/manifest.h"

#include "engine/checkpoint/entries.h"
#include "engine/graph/identity.h"

#include <stdio.h>

#define CHUNK_SIZE (8 * SPW_KIB)
/* The chunks whose numbers differ only in the last byte go in one commit. */
#define CHUNKS_PER_COMMIT 256
#define ENTRY_BOUND (NUMBERS * SPW_KEY_NUMBER_BOUND + PATH_MAX)

/* An entry is these, as key fields, and then the rest of its name. */
enum number { CONTENT_STEP, RANK_STEP, SIZE, FILE_VERSION, SHARED_LENGTH, REST_LENGTH, NUMBERS };

struct __attribute__((packed)) chunk_key {
	struct spw_entry_key entry;
	uint8_t slot;
	uint32_t number; /* big-endian */
};

static struct chunk_key chunk_key_of(const spw_dataset *source, uint32_t slot, uint32_t number)
{
	return (struct chunk_key){ { SPW_ENTRY_FILES, source->identity.shape },
				   (uint8_t)slot,
				   __builtin_bswap32(number) };
}

uint64_t spw_manifest_version(const struct spw_input_file *file)
{
	/* The volume is left out, as another host knows a shared one by another number. */
	const uint64_t facts[] = { file->id.number, file->version.contents, file->version.entry,
				   file->skip };

	return spw_hash(facts, sizeof(facts), 0);
}

uint64_t spw_manifest_decoding(const struct spw_input *input)
{
	const char *encoding = input->encoding != NULL ? input->encoding : "";

	return spw_hash(encoding, strlen(encoding),
			input->compression.given ? 1 + (uint64_t)input->compression.archive : 0);
}

void spw_manifest_root(const struct spw_input *input, char root[PATH_MAX])
{
	size_t length = 0;

	root[0] = '\0';
	for (size_t i = 0; i < spw_input_count(input); i++) {
		const char *name = spw_input_name(input, i);

		if (i == 0)
			length = (size_t)snprintf(root, PATH_MAX, "%.*s", PATH_MAX - 1, name);
		while (length > 0 && (root[length - 1] != '/' || strncmp(root, name, length) != 0))
			length--;
	}
	root[length] = '\0';
}

/* Reading */

static int load_header(void *argument, struct spw_slice key, struct spw_slice value)
{
	struct spw_manifest *manifest = argument;
	size_t fixed = sizeof(manifest->header);

	if (value.size < fixed || value.size - fixed >= sizeof(manifest->root))
		return SPW_OK;
	memcpy(&manifest->header, value.data, fixed);
	memcpy(manifest->root, (const char *)value.data + fixed, value.size - fixed);
	manifest->exists = true;
	return SPW_OK;
}

static int note_presence(void *present, struct spw_slice key, struct spw_slice value)
{
	*(bool *)present = true;
	return SPW_OK;
}

int spw_manifest_load(spw_dataset *source, struct spw_manifest *manifest)
{
	struct spw_entry_key key = { SPW_ENTRY_MANIFEST, source->identity.shape };
	int rc;

	*manifest = (struct spw_manifest){ .exists = false };
	rc = spw_db_scan(source->job->db, spw_bytes(&key, sizeof(key)), load_header, manifest);
	key.kind = SPW_ENTRY_NAMES_SEEN;
	return rc < 0 ? rc
		      : spw_db_scan(source->job->db, spw_bytes(&key, sizeof(key)), note_presence,
				    &manifest->names_seen);
}

struct scan {
	spw_job *job;
	spw_manifest_visitor *visit;
	void *argument;
	char name[PATH_MAX];
};

static int scan_chunk(void *argument, struct spw_slice key, struct spw_slice chunk)
{
	struct scan *scan = argument;
	struct spw_manifest_entry entry = { .name = scan->name };
	int rc = SPW_OK;

	while (chunk.size > 0 && rc == SPW_OK) {
		uint64_t numbers[NUMBERS];
		size_t rest;

		for (size_t i = 0; i < NUMBERS; i++) {
			if (!spw_key_get_int(&chunk, (int64_t *)&numbers[i]))
				return spw_job_refuse_checkpoint(scan->job);
		}
		rest = numbers[REST_LENGTH];
		if (rest > spw_min(chunk.size, PATH_MAX) ||
		    numbers[SHARED_LENGTH] >= PATH_MAX - rest)
			return spw_job_refuse_checkpoint(scan->job);
		*(char *)mempcpy(scan->name + numbers[SHARED_LENGTH], chunk.data, rest) = '\0';
		chunk = spw_bytes((const char *)chunk.data + rest, chunk.size - rest);
		entry.content += numbers[CONTENT_STEP];
		entry.rank += numbers[RANK_STEP];
		entry.size = numbers[SIZE];
		entry.version = numbers[FILE_VERSION];
		rc = scan->visit(scan->argument, &entry);
	}
	return rc;
}

int spw_manifest_scan(spw_dataset *source, const struct spw_manifest *manifest,
		      spw_manifest_visitor *visit, void *argument)
{
	struct chunk_key key = chunk_key_of(source, manifest->header.slot, 0);
	struct scan scan = { source->job, visit, argument };

	return spw_db_scan(source->job->db, spw_bytes(&key, offsetof(struct chunk_key, number)),
			   scan_chunk, &scan);
}

/* Writing */

static uint8_t *put_entry(uint8_t *to, const struct spw_manifest_entry *entry,
			  const struct spw_manifest_entry *last)
{
	size_t length = strnlen(entry->name, PATH_MAX - 1);
	uint64_t numbers[NUMBERS] = { [CONTENT_STEP] = entry->content - last->content,
				      [RANK_STEP] = entry->rank - last->rank,
				      [SIZE] = entry->size,
				      [FILE_VERSION] = entry->version };
	size_t shared = 0;

	while (shared < length && entry->name[shared] == last->name[shared])
		shared++;
	numbers[SHARED_LENGTH] = shared;
	numbers[REST_LENGTH] = length - shared;
	for (size_t i = 0; i < NUMBERS; i++)
		to += spw_key_put_int(to, (int64_t)numbers[i], SPW_ASCENDING);
	return mempcpy(to, entry->name + shared, length - shared);
}

/* Takes files from `*index` on until the chunk is full. */
static void put_chunk(spw_dataset *source, const struct spw_manifest_header *header, size_t *index)
{
	const struct spw_input *input = &source->source.data.files;
	struct chunk_key key = chunk_key_of(source, header->slot, header->chunks);
	struct spw_manifest_entry last = { .name = "" };
	uint8_t chunk[CHUNK_SIZE + ENTRY_BOUND];
	struct spw_slice value = { chunk, 0 };

	while (*index < spw_input_count(input) && value.size < CHUNK_SIZE) {
		const struct spw_input_file *file = spw_input_file(input, (*index)++);
		struct spw_manifest_entry entry = { spw_input_text(input, file->name),
						    file->content, file->rank, file->stored_size,
						    spw_manifest_version(file) };

		value.size = (size_t)(put_entry(chunk + value.size, &entry, &last) - chunk);
		last = entry;
	}
	spw_db_put(source->job->db, spw_bytes(&key, sizeof(key)), &value, 1);
}

static int remove_chunks(spw_dataset *source, const struct spw_manifest_header *header)
{
	int rc = SPW_OK;

	for (uint32_t first = 0; first < header->chunks && rc == SPW_OK;
	     first += CHUNKS_PER_COMMIT) {
		struct chunk_key key = chunk_key_of(source, header->slot, first);

		spw_db_remove_prefix(source->job->db, spw_bytes(&key, sizeof(key) - 1));
		if (header->chunks > CHUNKS_PER_COMMIT)
			rc = spw_db_commit(source->job->db);
	}
	return rc;
}

int spw_manifest_replace(spw_dataset *source, const struct spw_manifest *old)
{
	const struct spw_input *input = &source->source.data.files;
	struct spw_db *db = source->job->db;
	struct spw_manifest_header header = { spw_manifest_decoding(input), !old->header.slot };
	struct spw_entry_key key = { SPW_ENTRY_MANIFEST, source->identity.shape };
	struct chunk_key slot = chunk_key_of(source, header.slot, 0);
	char root[PATH_MAX];
	struct spw_slice value[] = { spw_bytes(&header, sizeof(header)), { root, 0 } };
	int rc = SPW_OK;

	/* A start that was killed may have left some chunks there. */
	spw_db_remove_prefix(db, spw_bytes(&slot, offsetof(struct chunk_key, number)));
	for (size_t index = 0; index < spw_input_count(input) && rc == SPW_OK;) {
		put_chunk(source, &header, &index);
		if (++header.chunks % CHUNKS_PER_COMMIT == 0)
			rc = spw_db_commit(db);
	}
	if (rc < 0)
		return rc;
	spw_manifest_root(input, root);
	value[1].size = strlen(root);
	spw_db_put(db, spw_bytes(&key, sizeof(key)), value, SPW_COUNT(value));
	return remove_chunks(source, &old->header);
}

void spw_manifest_put_names_seen(spw_dataset *source)
{
	struct spw_entry_key key = { SPW_ENTRY_NAMES_SEEN, source->identity.shape };

	spw_db_put(source->job->db, spw_bytes(&key, sizeof(key)), NULL, 0);
}

static int forget_if_unknown(void *argument, struct spw_slice stored, struct spw_slice value)
{
	static const uint8_t kinds[] = { SPW_ENTRY_MANIFEST, SPW_ENTRY_FILES, SPW_ENTRY_NAMES_SEEN,
					 SPW_ENTRY_WITNESS };
	spw_job *job = argument;
	struct spw_entry_key key;

	if (stored.size != sizeof(key))
		return spw_job_refuse_checkpoint(job);
	memcpy(&key, stored.data, sizeof(key));
	for (size_t i = 0; i < sizeof(kinds) && !spw_shape_is_known(job, key.shape); i++) {
		key.kind = kinds[i];
		spw_db_remove_prefix(job->db, spw_bytes(&key, sizeof(key)));
	}
	return SPW_OK;
}

int spw_manifests_forget_unknown(spw_job *job)
{
	uint8_t kind = SPW_ENTRY_MANIFEST;

	return spw_db_scan(job->db, spw_bytes(&kind, 1), forget_if_unknown, job);
}
