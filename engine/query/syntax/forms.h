/* engine/query/syntax/forms.h - a query that is built by calls, as spillway/sql_tree.h has them. */
#ifndef SPW_ENGINE_QUERY_SYNTAX_FORMS_H
#define SPW_ENGINE_QUERY_SYNTAX_FORMS_H

#include "engine/query/syntax/tree.h"

#include <spillway/sql_tree.h>

/* The letters by which a form's pattern names the parts that it takes. */
enum sql_role {
	SQL_A_RELATION = 'r',
	SQL_A_TERM = 't',
	SQL_A_SORT_KEY = 's',
	SQL_A_TYPE = 'y',
	SQL_A_LIST = 'l',
	SQL_A_COLUMN = 'c',
	SQL_A_FRAME = 'w',
	SQL_AN_EDGE = 'e',
	SQL_A_FUNCTION = 'f',
};

struct spw_sql_part {
	enum sql_role role;
	void *node; /* never changed once it is made, as parts may be shared */
};

struct sql_form_request {
	const char *form;
	struct spw_slice text;
	int64_t number;
	const spw_sql_part *const *parts;
	size_t count;
};

const spw_sql_part *sql_part_new(struct sql_context *context, enum sql_role role, const void *node);

/* Refuses an unknown form, and parts that do not fit its pattern. */
const spw_sql_part *sql_form_build(struct sql_context *context, struct sql_form_request request);

#endif
