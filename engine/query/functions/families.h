/* engine/query/functions/families.h - the parts of the table of functions. */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_FAMILIES_H
#define SPW_ENGINE_QUERY_FUNCTIONS_FAMILIES_H

#include "engine/query/functions/function.h"

extern const struct sql_function sql_comparisons[], sql_conditionals[], sql_arithmetic[],
	sql_casts[], sql_numbers[], sql_strings[], sql_likes[], sql_regexes[], sql_dates[],
	sql_date_formats[], sql_zones[], sql_number_formats[], sql_hashes[], sql_encodings[],
	sql_generators[], sql_lambdas[], sql_json[], sql_urls[], sql_arrays[], sql_maps[],
	sql_aggregates[], sql_statistics[], sql_ranked[], sql_windows[], sql_cells[];

/* In an entry: an aggregate that is defined by others. */
#define SQL_DEFINED(text) .definition = (text), .flags = SQL_AGGREGATES

/* Gives its argument as it is, for a result whose type is held in the same way. */
sql_kernel sql_reinterpret;

#endif
