/* engine/query/vectors/packed.h - packed cells that a program has made, and may have made badly. */
#ifndef SPW_ENGINE_QUERY_VECTORS_PACKED_H
#define SPW_ENGINE_QUERY_VECTORS_PACKED_H

#include "engine/query/vectors/values.h"

/* sql_item_take(), but it fails for a cell that is not of the type. */
struct sql_item sql_item_take_checked(struct sql_context *context, const struct spw_type *type,
				      struct spw_slice *row);

#endif
