/* formats/files/name_order.h - sorting a list of files by name, however long it is. */
#ifndef SPW_FORMATS_FILES_NAME_ORDER_H
#define SPW_FORMATS_FILES_NAME_ORDER_H

#include "formats/files/input.h"

/*
 * Sorts the files from index `first` on, whose names must be the last in the input, and must be
 * their paths too. After a failure, some of them may be missing.
 */
int spw_input_sort(struct spw_env *env, struct spw_input *input, size_t first);

#endif
