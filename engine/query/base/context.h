/*
 * engine/query/base/context.h - memory and failure, for all the code of a query.
 *
 * A query is trees, and loops over vectors. None of that code owns anything: its memory belongs to
 * the context, and goes all at once. So a failure need not be returned through it. sql_fail() jumps
 * to the nearest sql_try(), which returns the code.
 *
 * Invariant: a jump never crosses the engine. Every call from the engine or from a user starts with
 * sql_try(), and whatever else holds memory is reachable from an owner outside of that.
 */
#ifndef SPW_ENGINE_QUERY_BASE_CONTEXT_H
#define SPW_ENGINE_QUERY_BASE_CONTEXT_H

#include "formats/columns/type.h"

#include <assert.h>
#include <setjmp.h>

/* Memory that is given back in the reverse order of its taking. All zero is empty. */
struct sql_stack {
	struct sql_block *top, *spare;
	size_t used; /* of the top block */
	size_t size; /* of all blocks but the spare ones */
};

struct sql_mark {
	struct sql_block *top;
	size_t used;
};

struct sql_context {
	struct spw_env *env;
	struct spw_arena arena;   /* for what lasts as long as the context */
	struct sql_stack scratch; /* for what lasts as long as a batch */
	struct spw_buffer text;   /* for a library's call that appends to a buffer */
	struct sql_cleanup *cleanups;

	jmp_buf *exit;
	int result;
	const char *place; /* in the query's text: what a failure is blamed on. May be NULL. */
	int64_t column_count;
};

static inline struct sql_context sql_context_of(struct spw_env *env)
{
	return (struct sql_context){ .env = env, .arena.env = env };
}

void sql_context_release(struct sql_context *context);

/* Has `release` called when the context is. `object` lies in the arena. */
void sql_defer(struct sql_context *context, void (*release)(struct spw_env *, void *),
	       void *object);

/* Returns SPW_OK, or the result with which `work` jumped out. */
int sql_try(struct sql_context *context, void (*work)(void *argument), void *argument);

/* The same, but it returns false for a fault in the data, and jumps on for any other failure. */
bool sql_attempt(struct sql_context *context, void (*work)(void *argument), void *argument);

/* `result` is SPW_DONE, or a failure that is already in env->error. */
_Noreturn void sql_jump(struct sql_context *context, int result);

/* sql_fail() is for a fault in the data, and sql_refuse() for one in the query's text. */
_Noreturn void sql_fail(struct sql_context *context, const char *format, ...) SPW_PRINTF(2, 3);
_Noreturn void sql_refuse(struct sql_context *context, const char *format, ...) SPW_PRINTF(2, 3);

static inline int sql_check(struct sql_context *context, int result)
{
	if (SPW_UNLIKELY(result < 0))
		sql_jump(context, result);
	return result;
}

/* For a call that returns NULL when it has set env->error. */
static inline void *sql_need(struct sql_context *context, const void *object)
{
	if (object == NULL)
		sql_jump(context, (int)context->env->error.code);
	return (void *)object;
}

/* The arena. Its memory is zeroed, padded, and aligned for any type. */

void *sql_new(struct sql_context *context, size_t size);
#define SQL_NEW(context, type) ((type *)sql_new(context, sizeof(type)))

/* Copies in the arena, which end with a NUL. */
struct spw_slice sql_copy(struct sql_context *context, struct spw_slice bytes);
const char *sql_format(struct sql_context *context, const char *format, ...) SPW_PRINTF(2, 3);

/* A list of pointers in the arena. All zero is empty. Only one copy of a list may be added to. */
struct sql_list {
	void **items;
	size_t count, room;
};

#define SQL_EMPTY ((struct sql_list){ 0 })

void sql_add(struct sql_context *context, struct sql_list *list, const void *item);
void sql_add_all(struct sql_context *context, struct sql_list *list, struct sql_list more);
struct sql_list sql_list_copy(struct sql_context *context, struct sql_list list);
struct sql_list sql_list_of(struct sql_context *context, const void *const *items, size_t count);

#define SQL_LIST(context, ...)                                                                     \
	sql_list_of(context, (const void *const[]){ __VA_ARGS__ },                                 \
		    sizeof((const void *const[]){ __VA_ARGS__ }) / sizeof(void *))

/* The list itself in the arena, so that it can be an item of another. */
struct sql_list *sql_list_boxed(struct sql_context *context, struct sql_list list);
/* The index of this very pointer, or -1. */
ptrdiff_t sql_index(struct sql_list list, const void *item);

/* Adds an item that is not yet in the list. */
void sql_include(struct sql_context *context, struct sql_list *list, const void *item);

static inline void *sql_at(struct sql_list list, size_t index)
{
	assert(index < list.count && list.items != NULL);
	return list.items[index];
}

/* A view of some items of a list. Adding to it makes a copy. */
static inline struct sql_list sql_slice(struct sql_list list, size_t start, size_t count)
{
	assert(start + count <= list.count);
	return (struct sql_list){ count > 0 ? list.items + start : NULL, count, count };
}

static inline void **sql_list_end(struct sql_list list)
{
	return list.count > 0 ? list.items + list.count : list.items;
}

static inline void *sql_list_item(void **place)
{
	assert(place != NULL);
	return *place;
}

/* Visits the items that the list has at the start. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define SQL_EACH(type, item, list)                                                                 \
	for (type * item, **item##_next = (type **)(list).items,                                   \
			  **item##_end = (type **)sql_list_end(list);                              \
	     item##_next != item##_end && ((item = sql_list_item((void **)item##_next)), true);    \
	     item##_next++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Stacks. Their memory is padded and aligned, but not zeroed. */

void *sql_stack_take(struct sql_context *context, struct sql_stack *stack, size_t size);
void sql_stack_rewind(struct spw_env *env, struct sql_stack *stack, struct sql_mark mark);
void sql_stack_release(struct spw_env *env, struct sql_stack *stack);

static inline struct sql_mark sql_stack_mark(const struct sql_stack *stack)
{
	return (struct sql_mark){ stack->top, stack->used };
}

static inline void *sql_take(struct sql_context *context, size_t size)
{
	return sql_stack_take(context, &context->scratch, size);
}

static inline void *sql_take_zeros(struct sql_context *context, size_t size)
{
	return memset(sql_take(context, size), 0, size);
}

static inline struct spw_slice sql_take_copy(struct sql_context *context, struct spw_slice bytes)
{
	return spw_bytes(memcpy(sql_take(context, bytes.size), bytes.data, bytes.size), bytes.size);
}

static inline void sql_rewind(struct sql_context *context, struct sql_mark mark)
{
	sql_stack_rewind(context->env, &context->scratch, mark);
}

/* Bytes that grow in scratch memory. */
struct sql_text {
	struct sql_context *context;
	char *data;
	size_t size, room;
};

/* Returns the end of the text, with room for so many more bytes. */
char *sql_text_room(struct sql_text *text, size_t more);
void sql_text_add(struct sql_text *text, struct spw_slice bytes);
void sql_text_print(struct sql_text *text, const char *format, ...) SPW_PRINTF(2, 3);

static inline void sql_text_write(struct sql_text *text, const char *string)
{
	sql_text_add(text, spw_string(string));
}

static inline struct spw_slice sql_text_slice(struct sql_text *text)
{
	sql_text_room(text, 0);
	return spw_bytes(text->data, text->size);
}

#endif
