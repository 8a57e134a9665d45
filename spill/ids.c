#include "spill/ids.h"

#include <stdlib.h>

static int compare_ids(const void *a, const void *b)
{
	return (spw_load64(a) > spw_load64(b)) - (spw_load64(a) < spw_load64(b));
}

void spw_ids_sort(struct spw_buffer *ids)
{
	if (ids->size > 0)
		qsort(ids->data, SPW_LENGTH(*ids, uint64_t), sizeof(uint64_t), compare_ids);
}

bool spw_ids_hold(const struct spw_buffer *ids, uint64_t id)
{
	return ids->size > 0 &&
	       bsearch(&id, ids->data, SPW_LENGTH(*ids, uint64_t), sizeof(id), compare_ids) != NULL;
}
