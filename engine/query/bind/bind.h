/* engine/query/bind/bind.h - from a query as it was written to a plan with types. */
#ifndef SPW_ENGINE_QUERY_BIND_BIND_H
#define SPW_ENGINE_QUERY_BIND_BIND_H

#include "engine/query/plan/plan.h"

/* What a query's names can mean. */
struct sql_catalog {
	void *owner;
	/* Returns NULL for a name that is no table's, and refuses a path that is none. */
	spw_table *(*open)(void *owner, struct sql_context *context,
			   const struct sql_relation *table);
	struct sql_list table_names;
	struct sql_list views;     /* relations that have an alias */
	struct sql_list functions; /* of struct sql_hosted */
	bool follows_spark;        /* in the names of columns, and the type of ranks */
	unsigned methods;          /* of enum sql_method */
	int64_t statement;         /* tells the clock readings of one job apart */
};

struct sql_query {
	struct sql_plan *plan;
	struct sql_list columns, names;
};

struct sql_query sql_bind(struct sql_context *context, const struct sql_catalog *catalog,
			  const struct sql_relation *relation);

/* A struct of its columns. Those that are known never to be null are `required`. */
const struct spw_type *sql_query_type(struct sql_context *context, struct sql_query query);

#endif
