#include "engine/reuse/content_map.h"

#include <stdlib.h>

struct range {
	uint64_t content; /* of its first file */
	size_t first, count;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return (a->content > b->content) - (a->content < b->content);
}

static int add_file(struct spw_content_map *map, struct spw_env *env, size_t index)
{
	struct range fresh = { spw_input_file(map->input, index)->content, index, 1 };
	size_t count = SPW_LENGTH(map->ranges, struct range);
	struct range *last = count > 0 ? &SPW_ITEMS(map->ranges, struct range)[count - 1] : NULL;

	if (fresh.content == 0)
		return SPW_OK;
	if (last == NULL || last->first + last->count != index ||
	    last->content + last->count != fresh.content)
		return spw_buffer_append(env, &map->ranges, &fresh, sizeof(fresh));
	last->count++;
	return SPW_OK;
}

int spw_content_map_init(struct spw_content_map *map, struct spw_env *env,
			 const struct spw_input *input)
{
	int rc = SPW_OK;

	*map = (struct spw_content_map){ .input = input };
	for (size_t i = 0; i < spw_input_count(input) && rc == SPW_OK; i++)
		rc = add_file(map, env, i);
	if (map->ranges.size > 0)
		qsort(map->ranges.data, SPW_LENGTH(map->ranges, struct range), sizeof(struct range),
		      compare_ranges);
	return rc;
}

static int place_in_range(const void *content, const void *item)
{
	const struct range *range = item;
	uint64_t sought = *(const uint64_t *)content;

	return sought < range->content ? -1 : sought - range->content >= range->count;
}

struct spw_input_file *spw_content_map_find(const struct spw_content_map *map, uint64_t content)
{
	const struct range *range = NULL;

	if (map->ranges.size > 0)
		range = bsearch(&content, map->ranges.data, SPW_LENGTH(map->ranges, struct range),
				sizeof(struct range), place_in_range);
	return range != NULL ? spw_input_file(map->input, range->first + (content - range->content))
			     : NULL;
}

void spw_content_map_release(struct spw_content_map *map, struct spw_env *env)
{
	spw_buffer_release(env, &map->ranges);
}
