/* engine/query/stages/trees.c - the calls of spillway/sql_tree.h that make and run a tree. */
#include "engine/api/build.h"
#include "engine/api/table_state.h"
#include "engine/query/stages/session.h"
#include "engine/query/syntax/forms.h"

struct spw_sql_tree {
	spw_sql *sql;
	struct sql_context context;
	struct sql_list functions;
};

/* One public call, which is made inside sql_try(). */
struct request {
	spw_sql_tree *tree;
	struct sql_context *context;
	const spw_sql_part *part;
	const void *detail;
	struct sql_compiler compiler;
	const void *result;
};

spw_sql_tree *spw_sql_tree_new(spw_sql *sql)
{
	spw_sql_tree *tree = sql != NULL ? spw_new(&sql->job->env, sizeof(*tree)) : NULL;

	if (tree != NULL)
		*tree = (spw_sql_tree){ sql, sql_context_of(&sql->job->env) };
	return tree;
}

void spw_sql_tree_free(spw_sql_tree *tree)
{
	if (tree == NULL)
		return;
	sql_context_release(&tree->context);
	spw_delete(&tree->sql->job->env, tree);
}

/* Returns the result of the work, or NULL. */
static const void *perform(spw_sql_tree *tree, void (*work)(void *request),
			   const spw_sql_part *part, const void *detail)
{
	struct request request = { tree, NULL, part, detail };
	int rc;

	if (tree == NULL)
		return NULL;
	request.context = &tree->context;
	request.compiler = sql_session_compiler(tree->sql, request.context);
	rc = sql_try(request.context, work, &request);
	SQL_EACH (spw_dataset, dataset, request.compiler.held)
		spw_release(dataset);
	return rc >= 0 ? request.result : NULL;
}

static void *node_of(const struct request *request, enum sql_role role)
{
	const spw_sql_part *part = sql_need(request->context, request->part);

	if (part->role != role)
		sql_refuse(request->context, "expected %s",
			   role == SQL_A_TYPE ? "a type" : "a relation");
	return part->node;
}

/* Parts */

static void make_form(void *argument)
{
	struct request *request = argument;
	const struct sql_form_request *form = request->detail;

	for (size_t i = 0; i < form->count; i++)
		sql_need(request->context, form->parts[i]);
	request->result = sql_form_build(request->context, *form);
}

const spw_sql_part *spw_sql_form(spw_sql_tree *tree, const char *form, struct spw_slice text,
				 int64_t number, const spw_sql_part *const *parts, size_t count)
{
	return perform(tree, make_form, NULL,
		       &(struct sql_form_request){ form, text, number, parts, count });
}

static void make_leaf(void *argument)
{
	struct request *request = argument;
	struct sql_relation *relation = SQL_NEW(request->context, struct sql_relation);

	*relation = *(const struct sql_relation *)request->detail;
	if (relation->kind == RELATION_PATH) {
		relation->name = sql_copy(request->context, spw_string(relation->name)).data;
	} else {
		relation->type = node_of(request, SQL_A_TYPE);
		if (relation->type->kind != SPW_KIND_STRUCT)
			sql_refuse(request->context, "the columns of rows must be a struct");
	}
	request->result = sql_part_new(request->context, SQL_A_RELATION, relation);
}

const spw_sql_part *spw_sql_of_table(spw_sql_tree *tree, spw_table *table, const char *title)
{
	if (table == NULL)
		return NULL;
	return perform(tree, make_leaf, NULL,
		       &(struct sql_relation){ RELATION_PATH, .name = title, .table = table });
}

const spw_sql_part *spw_sql_of_rows(spw_sql_tree *tree, spw_dataset *rows,
				    const spw_sql_part *columns, uint64_t about)
{
	return perform(tree, make_leaf, columns,
		       &(struct sql_relation){ RELATION_ROWS, .rows = rows, .row_count = about });
}

static void make_function(void *argument)
{
	struct request *request = argument;
	struct sql_hosted *function = SQL_NEW(request->context, struct sql_hosted);

	*function = *(const struct sql_hosted *)request->detail;
	function->name = sql_copy(request->context, spw_string(function->name)).data;
	function->type = node_of(request, SQL_A_TYPE);
	function->number = (int64_t)request->tree->functions.count;
	sql_add(request->context, &request->tree->functions, function);
	request->result = sql_part_new(request->context, SQL_A_FUNCTION, function);
}

const spw_sql_part *spw_sql_of_function(spw_sql_tree *tree, const char *name,
					const spw_sql_part *result_type, spw_sql_apply_fn *apply,
					void *argument)
{
	return perform(tree, make_function, result_type,
		       &(struct sql_hosted){ name, .apply = apply, .argument = argument });
}

/* Relations */

/* The caller sees the types before any row, so they must come from all rows. */
static spw_table *open_table(void *owner, struct sql_context *context,
			     const struct sql_relation *relation)
{
	const char *path = sql_session_path(owner, relation);
	spw_table *table = path != NULL ? sql_session_open(owner, context, path) : NULL;

	spw_table_widen(table);
	return table;
}

static struct sql_query bind(const struct request *request)
{
	struct sql_catalog catalog = request->tree->sql->catalog;

	catalog.owner = request->tree->sql;
	catalog.open = open_table;
	catalog.functions = request->tree->functions;
	catalog.follows_spark = true;
	return sql_bind(request->context, &catalog, node_of(request, SQL_A_RELATION));
}

static void find_columns(void *argument)
{
	struct request *request = argument;

	request->result = sql_query_type(request->context, bind(request));
}

const struct spw_type *spw_sql_columns(spw_sql_tree *tree, const spw_sql_part *relation)
{
	return perform(tree, find_columns, relation, NULL);
}

static void describe_plan(void *argument)
{
	struct request *request = argument;
	struct sql_query query = bind(request);
	struct sql_plan *plan = sql_optimize(request->context, query.plan, query.columns,
					     request->compiler.methods);
	struct sql_list lines = sql_explain(&request->compiler, plan);
	struct sql_text text = { request->context };

	SQL_EACH (const char, line, lines)
		sql_text_print(&text, "%s\n", line);
	request->result = sql_copy(request->context, sql_text_slice(&text)).data;
}

const char *spw_sql_plan(spw_sql_tree *tree, const spw_sql_part *relation)
{
	return perform(tree, describe_plan, relation, NULL);
}

static void make_rows(void *argument)
{
	struct request *request = argument;

	request->tree->sql->catalog.statement++;
	request->result = sql_packed_rows(&request->compiler, bind(request));
}

spw_dataset *spw_sql_rows(spw_sql_tree *tree, const spw_sql_part *relation)
{
	return (spw_dataset *)perform(tree, make_rows, relation, NULL);
}

static void write_rows(void *argument)
{
	struct request *request = argument;
	struct sql_delivery delivery = { *(const struct spw_sql_output *)request->detail };

	request->tree->sql->catalog.statement++;
	sql_deliver(&request->compiler, bind(request), &delivery);
	request->result = request->tree;
}

int spw_sql_write(spw_sql_tree *tree, const spw_sql_part *relation,
		  const struct spw_sql_output *output)
{
	static const struct spw_sql_output standard;

	if (tree == NULL || (output != NULL && SPW_REFUSE_RESERVED(tree->sql->job, output)))
		return SPW_EINVAL;
	if (perform(tree, write_rows, relation, output != NULL ? output : &standard) == NULL)
		return (int)tree->sql->job->env.error.code;
	return SPW_OK;
}

const char *spw_table_file(const spw_table *table, size_t index)
{
	if (table == NULL || index >= spw_input_count(table->input))
		return NULL;
	return spw_input_name(table->input, index);
}
