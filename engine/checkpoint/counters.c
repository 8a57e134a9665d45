/* A counter is its value in eight bytes, then its name with a NUL. */
#include "engine/checkpoint/counters.h"

/* Every task's counters are stored with it, and each addition searches the list. */
#define LIST_LIMIT (64 * SPW_KIB)

bool spw_counters_take(struct spw_slice *list, struct spw_figure *counter)
{
	const char *entry = list->data;
	const char *end;

	if (list->size <= sizeof(counter->value))
		return false;
	counter->value = (int64_t)spw_load64(entry);
	counter->name = entry + sizeof(counter->value);
	end = memchr(counter->name, '\0', list->size - sizeof(counter->value));
	if (end == NULL)
		return false;
	*list = spw_bytes(end + 1, list->size - (size_t)(end + 1 - entry));
	return true;
}

static bool find(struct spw_slice list, const char *name, struct spw_figure *counter)
{
	while (spw_counters_take(&list, counter)) {
		if (strcmp(counter->name, name) == 0)
			return true;
	}
	return false;
}

int64_t spw_counters_get(struct spw_slice list, const char *name)
{
	struct spw_figure counter;

	return find(list, name, &counter) ? counter.value : 0;
}

int spw_counters_add(struct spw_env *env, struct spw_buffer *list, const char *name, int64_t amount)
{
	struct spw_figure counter;
	size_t name_size;
	int rc;

	if (find(spw_buffer_slice(list), name, &counter)) {
		uint64_t sum = (uint64_t)counter.value + (uint64_t)amount;
		size_t at = (size_t)((const uint8_t *)counter.name - list->data);

		memcpy(list->data + at - sizeof(sum), &sum, sizeof(sum));
		return SPW_OK;
	}
	name_size = strlen(name) + 1;
	if (list->size + sizeof(amount) + name_size > LIST_LIMIT)
		return spw_error_set(&env->error, SPW_EINVAL,
				     "the counters' names take more than %zu bytes; "
				     "count such things by key instead",
				     LIST_LIMIT);
	rc = spw_buffer_grow(env, list, sizeof(amount) + name_size);
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, list, &amount, sizeof(amount));
	return rc < 0 ? rc : spw_buffer_append(env, list, name, name_size);
}

int spw_counters_add_all(struct spw_env *env, struct spw_buffer *list, struct spw_slice others)
{
	struct spw_figure counter;
	int rc = SPW_OK;

	while (rc == SPW_OK && spw_counters_take(&others, &counter))
		rc = spw_counters_add(env, list, counter.name, counter.value);
	return rc;
}

int spw_counters_add_public(struct spw_env *env, struct spw_buffer *list, const char *name,
			    int64_t amount)
{
	char *marked;
	int rc;

	if (name[0] != SPW_COUNTER_MARK[0])
		return spw_counters_add(env, list, name, amount);
	marked = spw_format(env, SPW_COUNTER_MARK "%s", name);
	if (marked == NULL)
		return (int)env->error.code;
	rc = spw_counters_add(env, list, marked, amount);
	spw_delete(env, marked);
	return rc;
}

bool spw_counters_take_public(struct spw_slice *list, struct spw_figure *counter)
{
	while (spw_counters_take(list, counter)) {
		if (counter->name[0] != SPW_COUNTER_MARK[0])
			return true;
		counter->name++;
		if (counter->name[0] == SPW_COUNTER_MARK[0])
			return true;
	}
	return false;
}
