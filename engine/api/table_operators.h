/* engine/api/table_operators.h - the steps by which a task files a table's rows, and writes them.
 */
#ifndef SPW_ENGINE_API_TABLE_OPERATORS_H
#define SPW_ENGINE_API_TABLE_OPERATORS_H

#include "engine/api/table_source.h"

/* Makes each packed row a value with no key. */
spw_dataset *spw_rows_as_values(spw_dataset *rows, bool are_keys);

/* Then keys it by its folder. `levels` and `columns` are as in formats/typed/filing.h. */
spw_dataset *spw_rows_by_folder(spw_dataset *rows, struct spw_slice levels,
				struct spw_slice columns);

/*
 * These give the records for an output's encoder, each partition or span as a whole. The settings
 * are those of formats/typed/table_writer.h.
 */
spw_dataset *spw_write_rows(spw_dataset *rows, struct spw_slice settings);
spw_dataset *spw_write_batches(spw_dataset *source, const struct spw_table_request *request,
			       struct spw_slice settings);

#endif
