/* formats/table/names.h - lists of column names, and how a user's name finds its column. */
#ifndef SPW_FORMATS_TABLE_NAMES_H
#define SPW_FORMATS_TABLE_NAMES_H

#include "spill/env.h"

#include <spillway/table.h>

enum { SPW_NO_COLUMN = -1, SPW_SEVERAL_COLUMNS = -2 };

/* Owns its names. All zero is empty. */
struct spw_name_list {
	struct spw_buffer text;
	struct spw_buffer items;
};

/* Keeps what precedes any NUL. The earlier names may move. */
int spw_name_list_add(struct spw_env *env, struct spw_name_list *list, struct spw_slice name);
int spw_name_list_add_all(struct spw_env *env, struct spw_name_list *list, struct spw_names names);
void spw_name_list_clear(struct spw_name_list *list);
void spw_name_list_release(struct spw_env *env, struct spw_name_list *list);

static inline struct spw_names spw_name_list_view(const struct spw_name_list *list)
{
	return (struct spw_names){ SPW_ITEMS(list->items, const char *),
				   SPW_LENGTH(list->items, const char *) };
}

/* The index of the first exact match, or SPW_NO_COLUMN. */
int spw_names_index(struct spw_names names, struct spw_slice name);

/* As spw_table_find(). */
int spw_names_find(struct spw_names names, const char *name);

/* Explains why spw_names_find() gives no column of this file, and returns SPW_EDATA. */
int spw_names_refuse(struct spw_env *env, const char *file, struct spw_names names,
		     const char *name);

#endif
