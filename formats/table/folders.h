/*
 * formats/table/folders.h - the columns that a file's path gives.
 *
 * A folder like dt=2024-03-01 is a column dt, as in Hive, and the path itself is the column _file.
 */
#ifndef SPW_FORMATS_TABLE_FOLDERS_H
#define SPW_FORMATS_TABLE_FOLDERS_H

#include "formats/files/input.h"
#include "formats/table/request.h"

#define SPW_FILE_COLUMN "_file"

/* Makes `value` that of a column, which is empty for null. SPW_DONE if the path does not give it.
 */
int spw_folders_value(struct spw_env *env, const char *path, const char *column,
		      struct spw_buffer *value);

/* Includes the column of each such folder of a path. */
int spw_folders_list(struct spw_env *env, const char *path, struct spw_name_list *columns);

/* Appends a folder's name and a slash. */
int spw_folders_append(struct spw_env *env, struct spw_buffer *path, const char *column,
		       struct spw_slice value);

/* Adds the condition to the request's SPW_LIST_FOLDER_TESTS, if its column is one of
 * SPW_LIST_FROM_PATH. */
int spw_folders_add_test(struct spw_env *env, struct spw_table_request *request,
			 const struct spw_condition *condition);

/* Moves a position past the files that fail those tests. SPW_DONE if that takes it to `end`. */
int spw_folders_skip(struct spw_env *env, const struct spw_table_request *request,
		     const struct spw_input *input, uint64_t *position, uint64_t end);

/* Sets `is_ruled_out` in those files, for tests that every query will have. */
int spw_folders_rule_out(struct spw_env *env, const struct spw_table_request *request,
			 struct spw_input *input);

#endif
