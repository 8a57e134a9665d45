#include "engine/checkpoint/scratch.h"

int spw_scratch_remove(struct spw_env *env, const char *path)
{
	return spw_tree_remove(env, path);
}
