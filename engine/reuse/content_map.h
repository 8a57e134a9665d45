/* engine/reuse/content_map.h - finding a file of an input by its content id. */
#ifndef SPW_ENGINE_REUSE_CONTENT_MAP_H
#define SPW_ENGINE_REUSE_CONTENT_MAP_H

#include "formats/files/input.h"

/* Neighbours mostly have consecutive ids, so the map holds only a few ranges. */
struct spw_content_map {
	const struct spw_input *input;
	struct spw_buffer ranges;
};

/* Leaves out the files whose id is 0. Release the map even after a failure. */
int spw_content_map_init(struct spw_content_map *map, struct spw_env *env,
			 const struct spw_input *input);

/* NULL if no file has this id. */
struct spw_input_file *spw_content_map_find(const struct spw_content_map *map, uint64_t content);

void spw_content_map_release(struct spw_content_map *map, struct spw_env *env);

#endif
