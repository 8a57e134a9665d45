#include "apps/tables/rivals.h"

#include <stdlib.h>

#define FIRST_CAPACITY 64
/* About what the driver spends on a name besides its text: pointers to it, and malloc()'s share. */
#define NAME_OVERHEAD 48

size_t stem_size(struct spw_slice name)
{
	const char *text = name.data;
	size_t size = name.size;

	while (size >= RIGHT_SUFFIX_SIZE &&
	       memcmp(text + size - RIGHT_SUFFIX_SIZE, RIGHT_SUFFIX, RIGHT_SUFFIX_SIZE) == 0)
		size -= RIGHT_SUFFIX_SIZE;
	return size;
}

static int key_by_stem(spw_call *call, struct spw_slice name, struct spw_slice none)
{
	return spw_emit(call, spw_bytes(name.data, stem_size(name)), name);
}

/* The key is a name, and the value is a byte: its side. */
static int emit_names(spw_call *call, spw_values *names, uint8_t side)
{
	struct spw_slice name;
	int result = spw_values_rewind(names);

	while (result == SPW_OK && spw_values_next(names, &name))
		result = spw_emit(call, name, spw_bytes(&side, sizeof(side)));
	return result;
}

static int emit_if_shared(spw_call *call, struct spw_slice stem, spw_values *left,
			  spw_values *right)
{
	struct spw_slice name;
	int result;

	if (!spw_values_next(left, &name) || !spw_values_next(right, &name))
		return SPW_OK;
	result = emit_names(call, left, LEFT);
	return result < 0 ? result : emit_names(call, right, RIGHT);
}

static spw_dataset *names_by_stem(spw_table *table)
{
	return spw_distinct(spw_flat_map(spw_table_fields(table), key_by_stem, NULL), 0);
}

/* False if out of memory. */
static bool add_name(struct rivals *rivals, struct spw_slice name)
{
	char *copy;

	if (rivals->count == rivals->capacity) {
		size_t capacity = rivals->capacity > 0 ? 2 * rivals->capacity : FIRST_CAPACITY;
		char **names = reallocarray(rivals->names, capacity, sizeof(*names));

		if (!names)
			return false;
		rivals->names = names;
		rivals->capacity = capacity;
	}
	copy = strndup(name.size > 0 ? name.data : "", name.size);
	if (copy)
		rivals->names[rivals->count++] = copy;
	return copy != NULL;
}

int rivals_find(spw_job *job, spw_table *const tables[2], struct rivals rivals[2])
{
	size_t room = spw_job_allowance(job);
	spw_dataset *left = names_by_stem(tables[LEFT]);
	spw_dataset *right = names_by_stem(tables[RIGHT]);
	spw_iterator *iterator;
	struct spw_record record;
	size_t spent = 0;
	int result = spw_collect(spw_cogroup(left, right, emit_if_shared, NULL, NULL), &iterator);

	while (result == SPW_OK && (result = spw_iterator_next(iterator, &record)) == SPW_OK) {
		spent += record.key.size + NAME_OVERHEAD;
		if (spent > room)
			result = spw_job_fail(
				job, SPW_EMEMORY,
				"the fields that both tables have are too many to rename; raise "
				"--memory, or name the columns to keep with --select");
		else if (!add_name(&rivals[*(const uint8_t *)record.value.data], record.key))
			result = spw_job_fail(job, SPW_EMEMORY, "out of memory");
	}
	spw_iterator_free(iterator);
	return result < 0 ? result : SPW_OK;
}

void rivals_release(struct rivals *rivals)
{
	for (size_t i = 0; i < rivals->count; i++)
		free(rivals->names[i]);
	free(rivals->names);
}
