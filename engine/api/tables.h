/* engine/api/tables.h - what the graph needs of tables, which belong to their source nodes. */
#ifndef SPW_ENGINE_API_TABLES_H
#define SPW_ENGINE_API_TABLES_H

#include <spillway/table.h>

/* Accepts NULL. */
void spw_table_free(spw_table *table);

#endif
