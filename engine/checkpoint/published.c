#include "engine/checkpoint/published.h"

#include "engine/checkpoint/entries.h"

struct __attribute__((packed)) entry_key {
	uint8_t kind;
	struct spw_output_identity output;
};

void spw_publication_put(struct spw_db *db, const struct spw_output_identity *output,
			 struct spw_publication publication)
{
	struct entry_key key = { SPW_ENTRY_OUTPUT, *output };
	struct spw_slice value = spw_bytes(&publication, sizeof(publication));

	spw_db_put(db, spw_bytes(&key, sizeof(key)), &value, 1);
}

static int copy_publication(void *publication, struct spw_slice key, struct spw_slice value)
{
	if (value.size == sizeof(struct spw_publication))
		memcpy(publication, value.data, value.size);
	return SPW_OK;
}

int spw_publication_find(struct spw_db *db, const struct spw_output_identity *output,
			 struct spw_publication *publication)
{
	struct entry_key key = { SPW_ENTRY_OUTPUT, *output };

	*publication = (struct spw_publication){ 0 };
	return spw_db_scan(db, spw_bytes(&key, sizeof(key)), copy_publication, publication);
}

struct culling {
	struct spw_db *db;
	uint64_t start;
};

static int forget_if_older(void *argument, struct spw_slice key, struct spw_slice value)
{
	const struct culling *culling = argument;
	struct spw_publication publication = { 0 };
	int rc = copy_publication(&publication, key, value);

	if (publication.start != culling->start)
		spw_db_remove_prefix(culling->db, key);
	return rc;
}

int spw_publications_forget_older(struct spw_db *db, uint64_t start)
{
	struct culling culling = { db, start };
	uint8_t kind = SPW_ENTRY_OUTPUT;

	return spw_db_scan(db, spw_bytes(&kind, 1), forget_if_older, &culling);
}
