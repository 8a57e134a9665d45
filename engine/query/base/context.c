#include "engine/query/base/context.h"

#include <stdarg.h>
#include <stdio.h>

#define BLOCK_SIZE (128 * SPW_KIB)
#define ALIGNMENT 16

struct sql_block {
	struct sql_block *below;
	size_t size;
	uint8_t *room;
};

struct sql_cleanup {
	struct sql_cleanup *older;
	void (*release)(struct spw_env *, void *);
	void *object;
};

void sql_context_release(struct sql_context *context)
{
	for (struct sql_cleanup *cleanup = context->cleanups; cleanup != NULL;
	     cleanup = cleanup->older)
		cleanup->release(context->env, cleanup->object);
	context->cleanups = NULL;
	sql_stack_release(context->env, &context->scratch);
	spw_buffer_release(context->env, &context->text);
	spw_arena_release(&context->arena);
}

void sql_defer(struct sql_context *context, void (*release)(struct spw_env *, void *), void *object)
{
	struct sql_cleanup *cleanup = SQL_NEW(context, struct sql_cleanup);

	*cleanup = (struct sql_cleanup){ context->cleanups, release, object };
	context->cleanups = cleanup;
}

/* Failure */

int sql_try(struct sql_context *context, void (*work)(void *argument), void *argument)
{
	jmp_buf *outer = context->exit;
	jmp_buf exit;

	context->exit = &exit;
	if (setjmp(exit) == 0) {
		work(argument);
		context->result = SPW_OK;
	}
	context->exit = outer;
	return context->result;
}

bool sql_attempt(struct sql_context *context, void (*work)(void *argument), void *argument)
{
	int rc = sql_try(context, work, argument);

	return rc != SPW_EDATA && sql_check(context, rc) == SPW_OK;
}

void sql_jump(struct sql_context *context, int result)
{
	assert(context->exit != NULL && result != SPW_OK);
	context->result = result;
	longjmp(*context->exit, 1);
}

void sql_fail(struct sql_context *context, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(&context->env->error, SPW_EDATA, format, arguments);
	va_end(arguments);
	sql_jump(context, SPW_EDATA);
}

void sql_refuse(struct sql_context *context, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(&context->env->error, SPW_EINVAL, format, arguments);
	va_end(arguments);
	sql_jump(context, SPW_EINVAL);
}

/* The arena */

static void *aligned(void *memory)
{
	return (char *)memory + (-(uintptr_t)memory & (ALIGNMENT - 1));
}

void *sql_new(struct sql_context *context, size_t size)
{
	size_t slack = ALIGNMENT - sizeof(uint64_t);

	return aligned(sql_need(context, spw_arena_take(&context->arena, size + slack)));
}

struct spw_slice sql_copy(struct sql_context *context, struct spw_slice bytes)
{
	char *copy = sql_new(context, bytes.size + 1);

	if (bytes.size > 0)
		memcpy(copy, bytes.data, bytes.size);
	return spw_bytes(copy, bytes.size);
}

static void print(struct sql_text *text, const char *format, va_list arguments) SPW_PRINTF(2, 0);

static void print(struct sql_text *text, const char *format, va_list arguments)
{
	va_list again;
	int size;

	va_copy(again, arguments);
	size = vsnprintf(NULL, 0, format, again);
	va_end(again);
	if (size < 0)
		sql_fail(text->context, "a text is too long to be written");
	(void)vsnprintf(sql_text_room(text, (size_t)size + 1), (size_t)size + 1, format, arguments);
	text->size += (size_t)size;
}

const char *sql_format(struct sql_context *context, const char *format, ...)
{
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct sql_text text = { context };
	const char *copy;
	va_list arguments;

	va_start(arguments, format);
	print(&text, format, arguments);
	va_end(arguments);
	copy = sql_copy(context, sql_text_slice(&text)).data;
	sql_rewind(context, mark);
	return copy;
}

/* Lists */

void sql_add(struct sql_context *context, struct sql_list *list, const void *item)
{
	if (list->count == list->room) {
		void **items = sql_new(context, (2 * list->count + 2) * sizeof(void *));

		if (list->count > 0)
			memcpy(items, list->items, list->count * sizeof(void *));
		*list = (struct sql_list){ items, list->count, 2 * list->count + 2 };
	}
	list->items[list->count++] = (void *)item;
}

void sql_add_all(struct sql_context *context, struct sql_list *list, struct sql_list more)
{
	SQL_EACH (void, item, more)
		sql_add(context, list, item);
}

struct sql_list sql_list_of(struct sql_context *context, const void *const *items, size_t count)
{
	struct sql_list list = { 0 };

	if (count > 0) {
		list = (struct sql_list){ sql_new(context, count * sizeof(void *)), count, count };
		memcpy(list.items, items, count * sizeof(void *));
	}
	return list;
}

struct sql_list sql_list_copy(struct sql_context *context, struct sql_list list)
{
	return sql_list_of(context, (const void *const *)list.items, list.count);
}

struct sql_list *sql_list_boxed(struct sql_context *context, struct sql_list list)
{
	struct sql_list *box = SQL_NEW(context, struct sql_list);

	*box = list;
	return box;
}

ptrdiff_t sql_index(struct sql_list list, const void *item)
{
	for (size_t i = 0; i < list.count; i++) {
		if (list.items[i] == item)
			return (ptrdiff_t)i;
	}
	return -1;
}

void sql_include(struct sql_context *context, struct sql_list *list, const void *item)
{
	if (sql_index(*list, item) < 0)
		sql_add(context, list, item);
}

/* Stacks */

static void push_block(struct sql_context *context, struct sql_stack *stack, size_t size)
{
	struct sql_block *block = stack->spare;

	if (block != NULL && size <= BLOCK_SIZE) {
		stack->spare = block->below;
	} else {
		size = spw_max(size, BLOCK_SIZE);
		block = sql_need(context, spw_new(context->env, sizeof(*block) + ALIGNMENT + size));
		block->size = size;
		block->room = aligned(block + 1);
	}
	block->below = stack->top;
	stack->top = block;
	stack->used = 0;
	stack->size += block->size;
}

void *sql_stack_take(struct sql_context *context, struct sql_stack *stack, size_t size)
{
	if (SPW_UNLIKELY(size > INT32_MAX))
		sql_fail(context, "a value is past the limit of 2 GiB");
	size = spw_round_up(size, ALIGNMENT);
	if (SPW_UNLIKELY(stack->top == NULL || size > stack->top->size - stack->used))
		push_block(context, stack, size);
	stack->used += size;
	return stack->top->room + stack->used - size;
}

void sql_stack_rewind(struct spw_env *env, struct sql_stack *stack, struct sql_mark mark)
{
	while (stack->top != mark.top) {
		struct sql_block *block = stack->top;

		stack->top = block->below;
		stack->size -= block->size;
		if (block->size > BLOCK_SIZE) {
			spw_delete(env, block);
		} else {
			block->below = stack->spare;
			stack->spare = block;
		}
	}
	stack->used = mark.used;
}

void sql_stack_release(struct spw_env *env, struct sql_stack *stack)
{
	sql_stack_rewind(env, stack, (struct sql_mark){ NULL, 0 });
	while (stack->spare != NULL) {
		struct sql_block *block = stack->spare;

		stack->spare = block->below;
		spw_delete(env, block);
	}
}

/* Text */

char *sql_text_room(struct sql_text *text, size_t more)
{
	if (text->data == NULL || more > text->room - text->size) {
		size_t room =
			spw_round_up(spw_max(text->size + more, 2 * text->room) + 1, ALIGNMENT);
		char *data = sql_take(text->context, room);

		if (text->data != NULL)
			memcpy(data, text->data, text->size);
		text->data = data;
		text->room = room;
	}
	return text->data + text->size;
}

void sql_text_add(struct sql_text *text, struct spw_slice bytes)
{
	if (bytes.size > 0)
		memcpy(sql_text_room(text, bytes.size), bytes.data, bytes.size);
	text->size += bytes.size;
}

void sql_text_print(struct sql_text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(text, format, arguments);
	va_end(arguments);
}
