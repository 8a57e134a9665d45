#include "engine/checkpoint/published.h"

/* The first byte of a key. engine/graph/stage.c has the others. */
#define ENTRY_OUTPUT 'o'

struct __attribute__((packed)) entry_key {
	uint8_t kind;
	struct spw_output_identity output;
};

void spw_publication_put(struct spw_db *db, const struct spw_output_identity *output,
			 struct spw_publication publication)
{
	struct entry_key key = { ENTRY_OUTPUT, *output };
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
	struct entry_key key = { ENTRY_OUTPUT, *output };

	*publication = (struct spw_publication){ 0 };
	return spw_db_scan(db, spw_bytes(&key, sizeof(key)), copy_publication, publication);
}
