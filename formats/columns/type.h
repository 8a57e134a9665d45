/*
 * formats/columns/type.h - making, comparing and uniting types.
 *
 * Types are immutable trees that share their parts. They live in an arena, and go with it. Between
 * processes they travel as text, in the notation that users write.
 */
#ifndef SPW_FORMATS_COLUMNS_TYPE_H
#define SPW_FORMATS_COLUMNS_TYPE_H

#include "spill/env.h"

#include <spillway/columns.h>

/* Code recurses over types, so their nesting is limited. */
#define SPW_TYPE_DEPTH_LIMIT 64
#define SPW_SHORT_DECIMAL 18 /* the greatest precision that a word holds */
#define SPW_LONG_DECIMAL 38

/* Memory that is freed all at once. All zero but for `env` is empty. */
struct spw_arena {
	struct spw_env *env;
	struct spw_arena_block *newest;
	size_t free; /* in that block */
};

/* Zeroed, padded and aligned memory. As in all that follows, NULL means that env->error is set. */
void *spw_arena_take(struct spw_arena *arena, size_t size);
const char *spw_arena_string(struct spw_arena *arena, struct spw_slice text);
void spw_arena_release(struct spw_arena *arena);

/* A copy of `model`, with its width worked out. Its name and children must be in the arena. */
struct spw_type *spw_type_new(struct spw_arena *arena, struct spw_type model);

/* The same for a type with children, whose list is copied. Any of them may be NULL. */
struct spw_type *spw_type_nest(struct spw_arena *arena, enum spw_kind kind,
			       const struct spw_type *const *children, size_t count);

/* The same type under another name, which must last as long as the arena. Passes a NULL on. */
struct spw_type *spw_type_named(struct spw_arena *arena, const struct spw_type *type,
				const char *name);

/* Whether vectors of the two are interchangeable. Their own names and `required` do not count. */
bool spw_type_equal(const struct spw_type *a, const struct spw_type *b);

/* The same, but `required` counts in their parts. */
bool spw_type_same(const struct spw_type *a, const struct spw_type *b);

/* How many levels of lists, maps and structs it has: 0 for a scalar. */
size_t spw_type_depth(const struct spw_type *type);

/* A copy that shares nothing with the type. */
struct spw_type *spw_type_copy(struct spw_arena *arena, const struct spw_type *type);

/* The index of the first field with this very name, or -1. It starts to look at `hint`. */
int spw_type_field(const struct spw_type *type, struct spw_slice name, size_t hint);

/* The field at a path like "a.b" below a struct, or NULL. A name may itself hold dots. */
const struct spw_type *spw_type_at(const struct spw_type *type, const char *path);

/* The narrowest type that holds the values of both. Fields are matched by name: unite.c. */
const struct spw_type *spw_type_unite(struct spw_arena *arena, const struct spw_type *a,
				      const struct spw_type *b);

static inline bool spw_kind_has_bytes(unsigned kind)
{
	return kind >= SPW_KIND_BINARY && kind <= SPW_KIND_JSON;
}

static inline bool spw_kind_is_nested(unsigned kind)
{
	return kind >= SPW_KIND_ARRAY;
}

static inline bool spw_kind_has_offsets(unsigned kind)
{
	return kind >= SPW_KIND_BINARY && kind <= SPW_KIND_MAP;
}

static inline bool spw_kind_is_unsigned(unsigned kind)
{
	return kind >= SPW_KIND_UINT8 && kind <= SPW_KIND_UINT64;
}

/* The width of a signed integer that holds these integers. */
static inline size_t spw_type_signed_width(const struct spw_type *type)
{
	return spw_kind_is_unsigned(type->kind) ? 2 * type->width : type->width;
}

static inline bool spw_type_is_moment(const struct spw_type *type)
{
	return type->kind == SPW_KIND_DATE || type->kind == SPW_KIND_TIMESTAMP ||
	       type->kind == SPW_KIND_TIMESTAMP96;
}

/* Integers and decimals. */
static inline bool spw_kind_is_exact(unsigned kind)
{
	return kind >= SPW_KIND_INT8 && kind <= SPW_KIND_DECIMAL;
}

/* The notation, as in "array<struct<id: bigint, price: decimal(9,2)>>": notation.c */

/* Fails with SPW_EINVAL for text that is no type. */
const struct spw_type *spw_type_parse(struct spw_arena *arena, const char *text);

/* Appends the notation and a NUL, which the size does not count. */
int spw_type_print(struct spw_env *env, struct spw_buffer *text, const struct spw_type *type);

#endif
