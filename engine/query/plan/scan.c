#include "engine/query/plan/scan.h"

#include "engine/api/table_state.h"
#include "engine/query/functions/function.h"
#include "formats/table/folders.h"

static struct sql_expr *column_at(const struct sql_scan *scan, const char *path)
{
	SQL_EACH (struct sql_expr, column, scan->columns) {
		if (strcmp(column->name, path) == 0)
			return column;
	}
	return NULL;
}

static struct sql_expr *add_column(struct sql_context *context, struct sql_scan *scan,
				   const char *path, const struct spw_type *type)
{
	struct sql_expr *column = sql_column(context, sql_named(context, type, ""),
					     sql_copy(context, spw_string(path)).data);

	column->scan = scan;
	sql_add(context, &scan->columns, column);
	return column;
}

static void add_columns(struct sql_context *context, struct sql_scan *scan, struct spw_names names)
{
	struct sql_list fresh = { 0 };
	const struct spw_type *types;

	for (size_t i = 0; i < names.count; i++) {
		if (column_at(scan, names.items[i]) == NULL)
			sql_add(context, &fresh,
				sql_copy(context, spw_string(names.items[i])).data);
	}
	if (fresh.count == 0)
		return;
	types = sql_need(
		context,
		spw_table_schema(scan->table,
				 &(struct spw_query){ .select = { (const char *const *)fresh.items,
								  fresh.count } }));
	for (size_t i = 0; i < fresh.count; i++)
		add_column(context, scan, fresh.items[i], types->children[i]);
}

struct sql_plan *sql_plan_scan(struct sql_context *context, spw_table *table, const char *name)
{
	struct sql_plan *plan = sql_plan_new(context, PLAN_SCAN, NULL, NULL);

	plan->scan = SQL_NEW(context, struct sql_scan);
	*plan->scan = (struct sql_scan){ table, name };
	add_columns(context, plan->scan, spw_table_columns(table));
	return plan;
}

void sql_scan_complete(struct sql_context *context, struct sql_scan *scan)
{
	if (sql_check(context, spw_table_survey(scan->table)) == SPW_DONE)
		sql_refuse(context, "%s has too many columns for *; name those that you want",
			   scan->name);
	add_columns(context, scan, spw_table_columns(scan->table));
}

struct sql_expr *sql_scan_find(struct sql_context *context, struct sql_scan *scan, const char *path)
{
	bool is_found = false;

	if (column_at(scan, path) == NULL)
		sql_check(context, spw_table_has(scan->table, path, &is_found));
	if (is_found)
		add_columns(context, scan, (struct spw_names){ &path, 1 });
	return column_at(scan, path);
}

struct sql_expr *sql_scan_field(struct sql_context *context, const struct sql_expr *expr)
{
	const struct sql_expr *whole = sql_is_call(expr, "$field") ? sql_arg(expr, 0) : NULL;
	const struct spw_type *field;
	struct sql_expr *known;
	const char *path;

	if (whole == NULL || whole->scan == NULL || whole->type->kind != SPW_KIND_STRUCT)
		return NULL;
	field = whole->type->children[sql_arg(expr, 1)->constant.value.integer];
	path = sql_format(context, "%s.%s", whole->name, field->name);
	known = column_at(whole->scan, path);
	return known != NULL ? known : add_column(context, whole->scan, path, field);
}

bool sql_is_file_path(const struct sql_expr *column)
{
	const struct spw_table_request *request = &column->scan->table->options;

	return strcmp(column->name, SPW_FILE_COLUMN) == 0 &&
	       spw_names_find(spw_request_list(request, SPW_LIST_FROM_PATH), column->name) >= 0;
}

struct spw_query sql_scan_query(struct sql_context *context, const struct sql_scan *scan,
				struct sql_list columns)
{
	struct sql_list paths = { 0 };
	const struct sql_expr *cheapest = NULL;

	SQL_EACH (const struct sql_expr, column, columns)
		sql_add(context, &paths, column->name);
	SQL_EACH (const struct sql_expr, column, scan->columns) {
		/* A width of 0 stands for a varying one, and wraps round to the greatest. */
		if (cheapest == NULL || column->type->width - 1 < cheapest->type->width - 1)
			cheapest = column;
	}
	if (paths.count == 0 && cheapest != NULL)
		sql_add(context, &paths, cheapest->name);
	return (struct spw_query){ .select = { (const char *const *)paths.items, paths.count } };
}
