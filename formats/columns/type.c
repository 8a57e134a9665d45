#include "formats/columns/type.h"

#define BLOCK_SIZE (4 * SPW_KIB)

struct spw_arena_block {
	struct spw_arena_block *older;
	uint64_t room[];
};

void *spw_arena_take(struct spw_arena *arena, size_t size)
{
	size = spw_round_up(size, sizeof(uint64_t));
	if (arena->newest == NULL || size > arena->free) {
		size_t room = spw_max(size, BLOCK_SIZE);
		struct spw_arena_block *block = spw_new(arena->env, sizeof(*block) + room);

		if (block == NULL)
			return NULL;
		block->older = arena->newest;
		arena->newest = block;
		arena->free = room;
	}
	arena->free -= size;
	return (char *)arena->newest->room + arena->free;
}

const char *spw_arena_string(struct spw_arena *arena, struct spw_slice text)
{
	char *copy = spw_arena_take(arena, text.size + 1);

	if (copy != NULL && text.size > 0)
		memcpy(copy, text.data, text.size);
	return copy;
}

void spw_arena_release(struct spw_arena *arena)
{
	while (arena->newest != NULL) {
		struct spw_arena_block *block = arena->newest;

		arena->newest = block->older;
		spw_delete(arena->env, block);
	}
}

static uint32_t width_of(const struct spw_type *type)
{
	static const uint8_t widths[SPW_KIND_STRUCT + 1] = {
		[SPW_KIND_INT8] = 1,         [SPW_KIND_INT16] = 2,     [SPW_KIND_INT32] = 4,
		[SPW_KIND_INT64] = 8,        [SPW_KIND_UINT8] = 1,     [SPW_KIND_UINT16] = 2,
		[SPW_KIND_UINT32] = 4,       [SPW_KIND_UINT64] = 8,    [SPW_KIND_FLOAT16] = 2,
		[SPW_KIND_FLOAT] = 4,        [SPW_KIND_DOUBLE] = 8,    [SPW_KIND_DATE] = 4,
		[SPW_KIND_TIMESTAMP] = 8,    [SPW_KIND_INTERVAL] = 16, [SPW_KIND_UUID] = 16,
		[SPW_KIND_TIMESTAMP96] = 12,
	};

	if (type->kind == SPW_KIND_DECIMAL)
		return type->precision <= SPW_SHORT_DECIMAL ? 8 : 16;
	if (type->kind == SPW_KIND_TIME)
		return type->scale == 3 ? 4 : 8;
	return type->kind == SPW_KIND_FIXED_BINARY ? type->width : widths[type->kind];
}

struct spw_type *spw_type_new(struct spw_arena *arena, struct spw_type model)
{
	struct spw_type *type = spw_arena_take(arena, sizeof(*type));

	if (type == NULL)
		return NULL;
	*type = model;
	type->width = width_of(type);
	if (type->name == NULL)
		type->name = "";
	return type;
}

struct spw_type *spw_type_nest(struct spw_arena *arena, enum spw_kind kind,
			       const struct spw_type *const *children, size_t count)
{
	const struct spw_type **copy;

	for (size_t i = 0; i < count; i++) {
		if (children[i] == NULL)
			return NULL;
	}
	copy = spw_arena_take(arena, count * sizeof(void *));
	if (copy == NULL)
		return NULL;
	for (size_t i = 0; i < count; i++)
		copy[i] = children[i];
	return spw_type_new(
		arena, (struct spw_type){ .kind = kind, .child_count = count, .children = copy });
}

struct spw_type *spw_type_named(struct spw_arena *arena, const struct spw_type *type,
				const char *name)
{
	struct spw_type *copy = type != NULL && name != NULL ? spw_type_new(arena, *type) : NULL;

	if (copy != NULL)
		copy->name = name;
	return copy;
}

size_t spw_type_depth(const struct spw_type *type)
{
	size_t depth = 0;

	for (size_t i = 0; i < type->child_count; i++)
		depth = spw_max(depth, 1 + spw_type_depth(type->children[i]));
	return depth;
}

struct spw_type *spw_type_copy(struct spw_arena *arena, const struct spw_type *type)
{
	struct spw_type *copy =
		spw_type_named(arena, type, spw_arena_string(arena, spw_string(type->name)));
	const struct spw_type **children =
		spw_arena_take(arena, type->child_count * sizeof(void *));

	if (copy == NULL || children == NULL)
		return NULL;
	for (size_t i = 0; i < type->child_count; i++) {
		children[i] = spw_type_copy(arena, type->children[i]);
		if (children[i] == NULL)
			return NULL;
	}
	copy->children = children;
	return copy;
}

static bool match(const struct spw_type *a, const struct spw_type *b, bool in_nulls)
{
	if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
	    a->zoned != b->zoned || a->width != b->width || a->child_count != b->child_count)
		return false;
	for (size_t i = 0; i < a->child_count; i++) {
		if (!match(a->children[i], b->children[i], in_nulls) ||
		    (in_nulls && a->children[i]->required != b->children[i]->required) ||
		    strcmp(a->children[i]->name, b->children[i]->name) != 0)
			return false;
	}
	return true;
}

bool spw_type_equal(const struct spw_type *a, const struct spw_type *b)
{
	return match(a, b, false);
}

bool spw_type_same(const struct spw_type *a, const struct spw_type *b)
{
	return match(a, b, true);
}

int spw_type_field(const struct spw_type *type, struct spw_slice name, size_t hint)
{
	for (size_t tried = 0; tried < type->child_count; tried++, hint++) {
		if (hint >= type->child_count)
			hint = 0;
		if (spw_compare(spw_string(type->children[hint]->name), name) == 0)
			return (int)hint;
	}
	return -1;
}

const struct spw_type *spw_type_at(const struct spw_type *type, const char *path)
{
	int whole = spw_type_field(type, spw_string(path), 0);

	if (type->kind != SPW_KIND_STRUCT)
		return NULL;
	if (whole >= 0)
		return type->children[whole];
	for (const char *dot = strchr(path, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
		int outer = spw_type_field(type, spw_bytes(path, (size_t)(dot - path)), 0);
		const struct spw_type *found =
			outer >= 0 ? spw_type_at(type->children[outer], dot + 1) : NULL;

		if (found != NULL)
			return found;
	}
	return NULL;
}
