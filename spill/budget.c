#include "spill/env.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define OBJECT_HEADER ((size_t)16) /* holds the size, and keeps malloc's alignment */

static struct spw_mapping take_spare(struct spw_budget *budget, size_t index)
{
	struct spw_mapping spare = budget->spares[index];

	budget->spare_count--;
	budget->spare_bytes -= spare.size;
	memmove(&budget->spares[index], &budget->spares[index + 1],
		(budget->spare_count - index) * sizeof(spare));
	return spare;
}

static void drop_spare(struct spw_budget *budget, size_t index)
{
	struct spw_mapping spare = take_spare(budget, index);

	(void)munmap(spare.address, spare.size);
}

size_t spw_budget_available(const struct spw_env *env)
{
	return env->budget.limit - spw_min(env->budget.used, env->budget.limit);
}

static bool meter_admits(const struct spw_budget *budget, ptrdiff_t change)
{
	return budget->meter == NULL || budget->meter(change);
}

int spw_budget_charge(struct spw_env *env, size_t size)
{
	struct spw_budget *budget = &env->budget;

	if (size > spw_budget_available(env) && budget->reclaim != NULL) {
		int rc = budget->reclaim(budget->elastic);

		if (rc < 0)
			return rc;
	}
	if (size > spw_budget_available(env) || !meter_admits(budget, (ptrdiff_t)size))
		return spw_error_set(&env->error, SPW_EMEMORY,
				     "the memory budget has %zu bytes left where %zu are needed; "
				     "raise --memory or lower --workers",
				     spw_budget_available(env), size);
	budget->used += size;
	while (budget->spare_bytes > spw_budget_available(env))
		drop_spare(budget, 0);
	return SPW_OK;
}

void spw_budget_refund(struct spw_env *env, size_t size)
{
	assert(size <= env->budget.used);
	(void)meter_admits(&env->budget, -(ptrdiff_t)size);
	env->budget.used -= size;
}

void spw_budget_trim(struct spw_env *env)
{
	while (env->budget.spare_count > 0)
		drop_spare(&env->budget, 0);
}

static int system_refused(struct spw_env *env, size_t charged)
{
	spw_budget_refund(env, charged);
	return spw_error_set(&env->error, SPW_EMEMORY,
			     "the system refused %zu bytes of memory; lower --memory", charged);
}

void *spw_new(struct spw_env *env, size_t size)
{
	size_t total = OBJECT_HEADER + spw_min(size, SIZE_MAX / 2) + SPW_PADDING;
	uint8_t *block;

	if (spw_budget_charge(env, total) < 0)
		return NULL;
	block = calloc(1, total);
	if (block == NULL) {
		system_refused(env, total);
		return NULL;
	}
	memcpy(block, &total, sizeof(total));
	return block + OBJECT_HEADER;
}

void spw_delete(struct spw_env *env, void *object)
{
	uint8_t *block;

	if (object == NULL)
		return;
	block = (uint8_t *)object - OBJECT_HEADER;
	spw_budget_refund(env, spw_load64(block));
	free(block);
}

char *spw_format(struct spw_env *env, const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);
	text = spw_new(env, size);
	if (text == NULL)
		return NULL;
	va_start(arguments, format);
	(void)vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

/* A spare that is about the right size, or else an empty mapping. */
static struct spw_mapping find_spare(struct spw_env *env, size_t size)
{
	struct spw_budget *budget = &env->budget;

	for (size_t i = budget->spare_count; i-- > 0;) {
		size_t spare = budget->spares[i].size;

		if (spare >= size - size / 8 && spare <= size + size / 8 &&
		    meter_admits(budget, (ptrdiff_t)spare)) {
			struct spw_mapping mapping = take_spare(budget, i);

			budget->used += mapping.size;
			return mapping;
		}
	}
	return (struct spw_mapping){ NULL, 0 };
}

static void keep_spare(struct spw_env *env, struct spw_mapping mapping)
{
	struct spw_budget *budget = &env->budget;

	if (budget->spare_count == SPW_COUNT(budget->spares))
		drop_spare(budget, 0);
	budget->spares[budget->spare_count++] = mapping;
	budget->spare_bytes += mapping.size;
	spw_budget_refund(env, mapping.size);
}

/* Remapping moves page tables, not bytes: growth never holds two copies. */
static int resize_mapping(struct spw_env *env, struct spw_mapping *mapping, size_t size)
{
	size_t growth = size - spw_min(mapping->size, size);
	void *address;
	int rc;

	if (size == mapping->size)
		return SPW_OK;
	rc = spw_budget_charge(env, growth);
	if (rc < 0)
		return rc;
	if (mapping->address == NULL)
		address = mmap(NULL, size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	else
		address = mremap(mapping->address, mapping->size, size, MREMAP_MAYMOVE);
	if (address == MAP_FAILED)
		return system_refused(env, growth);
	if (size >= SPW_HUGE_PAGE)
		(void)madvise(address, size, MADV_HUGEPAGE);
	spw_budget_refund(env, mapping->size + growth - size);
	*mapping = (struct spw_mapping){ address, size };
	return SPW_OK;
}

static bool is_mapped(const struct spw_buffer *buffer)
{
	return buffer->capacity >= SPW_MAPPED_SIZE;
}

static struct spw_mapping mapping_of(const struct spw_buffer *buffer)
{
	return (struct spw_mapping){ buffer->data, buffer->capacity + SPW_PADDING };
}

/* Takes the bytes of a buffer that is not mapped into new memory. */
static void move_to(struct spw_env *env, struct spw_buffer *buffer, void *memory)
{
	if (buffer->size > 0)
		memcpy(memory, buffer->data, buffer->size);
	spw_delete(env, buffer->data);
}

static int reserve_mapped(struct spw_env *env, struct spw_buffer *buffer, size_t capacity)
{
	size_t size = spw_round_up(spw_min(capacity, SIZE_MAX / 2) + SPW_PADDING, SPW_PAGE);
	struct spw_mapping mapping = is_mapped(buffer) ? mapping_of(buffer) : find_spare(env, size);
	int rc = resize_mapping(env, &mapping, size);

	if (rc < 0) {
		if (!is_mapped(buffer) && mapping.address != NULL)
			keep_spare(env, mapping);
		return rc;
	}
	if (!is_mapped(buffer))
		move_to(env, buffer, mapping.address);
	buffer->data = mapping.address;
	buffer->capacity = size - SPW_PADDING;
	return SPW_OK;
}

int spw_buffer_reserve(struct spw_env *env, struct spw_buffer *buffer, size_t capacity)
{
	uint8_t *memory;

	if (capacity <= buffer->capacity && buffer->data != NULL)
		return SPW_OK;
	if (capacity >= SPW_MAPPED_SIZE)
		return reserve_mapped(env, buffer, capacity);
	memory = spw_new(env, capacity);
	if (memory == NULL)
		return (int)env->error.code;
	move_to(env, buffer, memory);
	buffer->data = memory;
	buffer->capacity = capacity;
	return SPW_OK;
}

int spw_buffer_grow(struct spw_env *env, struct spw_buffer *buffer, size_t extra)
{
	size_t needed = buffer->size + extra;
	size_t generous = buffer->capacity + buffer->capacity / (is_mapped(buffer) ? 8 : 1);

	if (needed <= buffer->capacity && buffer->data != NULL)
		return SPW_OK;
	return spw_buffer_reserve(env, buffer, spw_max(needed, generous));
}

int spw_buffer_append(struct spw_env *env, struct spw_buffer *buffer, const void *data, size_t size)
{
	int rc = spw_buffer_grow(env, buffer, size);

	if (rc < 0 || size == 0)
		return rc;
	memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
	return SPW_OK;
}

int spw_buffer_assign(struct spw_env *env, struct spw_buffer *buffer, struct spw_slice bytes)
{
	buffer->size = 0;
	return spw_buffer_append(env, buffer, bytes.data, bytes.size);
}

void spw_buffer_release(struct spw_env *env, struct spw_buffer *buffer)
{
	if (is_mapped(buffer))
		keep_spare(env, mapping_of(buffer));
	else
		spw_delete(env, buffer->data);
	*buffer = (struct spw_buffer){ 0 };
}
