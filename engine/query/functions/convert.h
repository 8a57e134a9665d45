/* engine/query/functions/convert.h - a value of one type as one of another, by the rules of Spark's
 * CAST. */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_CONVERT_H
#define SPW_ENGINE_QUERY_FUNCTIONS_CONVERT_H

#include "engine/query/vectors/values.h"

bool sql_can_convert(const struct spw_type *from, const struct spw_type *to);

/* Fails if the value does not fit. */
union sql_value sql_convert(struct sql_context *context, const struct spw_type *from,
			    const struct spw_type *to, union sql_value value);

#endif
