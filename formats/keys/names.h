/* formats/keys/names.h - lists of column names, and how a user's name finds its column. */
#ifndef SPW_FORMATS_KEYS_NAMES_H
#define SPW_FORMATS_KEYS_NAMES_H

#include "spill/env.h"

#include <spillway/table.h>

enum { SPW_NO_COLUMN = -1, SPW_SEVERAL_COLUMNS = -2 };

/* Owns its names. All zero is empty. */
struct spw_name_list {
	struct spw_buffer text;  /* the names end to end, each with its NUL */
	struct spw_buffer items; /* a pointer to each */
	struct spw_buffer slots; /* a hash index, once the list is too long to search */
};

/* Keeps what precedes any NUL. The earlier names may move. */
int spw_name_list_add(struct spw_env *env, struct spw_name_list *list, struct spw_slice name);
int spw_name_list_add_all(struct spw_env *env, struct spw_name_list *list, struct spw_names names);
/* Adds the name unless the list has it. */
int spw_name_list_include(struct spw_env *env, struct spw_name_list *list, struct spw_slice name);
void spw_name_list_clear(struct spw_name_list *list);
void spw_name_list_release(struct spw_env *env, struct spw_name_list *list);

static inline struct spw_names spw_name_list_view(const struct spw_name_list *list)
{
	return (struct spw_names){ SPW_ITEMS(list->items, const char *),
				   SPW_LENGTH(list->items, const char *) };
}

static inline size_t spw_name_list_count(const struct spw_name_list *list)
{
	return SPW_LENGTH(list->items, const char *);
}

/* The index of the first exact match, or SPW_NO_COLUMN. Takes constant time. */
int spw_name_list_index(const struct spw_name_list *list, struct spw_slice name);

/* Numbers the repeats of a name: v, v_2, v_3. A number that gives a name in use is passed over. */
int spw_name_list_number_repeats(struct spw_env *env, struct spw_name_list *list,
				 const struct spw_name_list *also_in_use);

/* As spw_table_find(). */
int spw_names_find(struct spw_names names, const char *name);

/* Explains why spw_names_find() gives no column of this file, and returns SPW_EDATA. */
int spw_names_refuse(struct spw_env *env, const char *file, struct spw_names names,
		     const char *name);

#endif
