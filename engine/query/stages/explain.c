/* engine/query/stages/explain.c - a plan as text, with an operator on each line and its inputs
 * below it. */
#include "engine/query/functions/convert.h"
#include "engine/query/operators/pipeline.h"
#include "engine/query/stages/compiler.h"

#include <inttypes.h>
#include <stdio.h>

#define LONGEST_DETAIL 300

static void write_expr(struct sql_text *text, const struct sql_expr *expr);

static void write_list(struct sql_text *text, struct sql_list exprs, const char *separator)
{
	for (size_t i = 0; i < exprs.count && text->size < LONGEST_DETAIL; i++) {
		sql_text_write(text, i > 0 ? separator : "");
		write_expr(text, exprs.items[i]);
	}
}

static void write_constant(struct sql_text *text, const struct sql_expr *constant)
{
	struct spw_slice shown = spw_string("null");
	const char *quote = sql_is_text(constant->type) && !constant->constant.is_null ? "'" : "";
	bool is_literal;

	if (!constant->constant.is_null)
		shown = sql_value_text(text->context, constant->type, constant->constant.value,
				       &is_literal);
	sql_text_print(text, "%s%.*s%s", quote, SQL_SHOWN(shown), quote);
}

static const char *name_of(struct sql_context *context, const struct sql_expr *expr)
{
	static const char *const forms[] = { [SQL_AND] = "AND",
					     [SQL_OR] = "OR",
					     [SQL_COALESCE] = "coalesce",
					     [SQL_CASE] = "case",
					     [SQL_TRANSFORM] = "transform",
					     [SQL_REDUCE] = "reduce",
					     [SQL_PARAMETER] = "subquery" };

	if (expr->function != NULL)
		return sql_format(context, "%.*s", SQL_NAME_OF(expr->function));
	return expr->kind < SPW_COUNT(forms) && forms[expr->kind] != NULL ? forms[expr->kind] : "";
}

static void write_expr(struct sql_text *text, const struct sql_expr *expr)
{
	const char *name = name_of(text->context, expr);

	if (expr->kind == SQL_COLUMN && expr->name != NULL) {
		sql_text_write(text, expr->name);
	} else if (expr->kind == SQL_COLUMN) {
		sql_text_print(text, "#%" PRId64, expr->number);
	} else if (expr->kind == SQL_VARIABLE) {
		sql_text_print(text, "x%" PRId64, expr->number);
	} else if (expr->kind == SQL_CONSTANT) {
		write_constant(text, expr);
	} else if (expr->kind == SQL_WINDOW || expr->kind == SQL_SORT_KEY ||
		   sql_is_call(expr, "$cast")) {
		write_expr(text, sql_arg(expr, 0));
		sql_text_write(text, expr->kind == SQL_SORT_KEY && (expr->flags & SQL_DESCENDING)
					     ? " DESC"
					     : "");
	} else if (expr->args.count > 1 && (expr->kind == SQL_AND || expr->kind == SQL_OR ||
					    strchr("+-*/%<=>&|^", *name) != NULL)) {
		sql_text_write(text, "(");
		write_list(text, expr->args, sql_format(text->context, " %s ", name));
		sql_text_write(text, ")");
	} else {
		sql_text_print(text, "%s(", name + (*name == '$'));
		write_list(text, expr->args, ", ");
		sql_text_write(text, ")");
	}
}

static void write_clause(struct sql_text *text, const char *word, struct sql_list exprs)
{
	sql_text_write(text, exprs.count > 0 ? word : "");
	write_list(text, exprs, ", ");
}

static void write_table(struct sql_text *text, const char *name)
{
	char shown[PATH_MAX];

	(void)snprintf(shown, sizeof(shown), "%s", name);
	spw_hide_secrets(shown);
	sql_text_print(text, " %s", shown);
}

static void write_operator(struct sql_text *text, const struct sql_plan *plan)
{
	static const char *const kinds[] = {
		[PLAN_SCAN] = "scan",        [PLAN_RANGE] = "range",
		[PLAN_ROWS] = "stored rows", [PLAN_FILTER] = "filter",
		[PLAN_SIEVE] = "sieve",      [PLAN_EXTEND] = "compute",
		[PLAN_EXPAND] = "expand",    [PLAN_EXPLODE] = "explode",
		[PLAN_HOSTED] = "call",      [PLAN_WINDOW] = "window",
		[PLAN_SORT] = "sort",        [PLAN_LIMIT] = "limit",
		[PLAN_JOIN] = "join",        [PLAN_AGGREGATE] = "aggregate",
		[PLAN_UNION] = "union",
	};
	static const char *const joins[] = { "inner ", "left ", "semi ", "anti ", "mark " };

	sql_text_print(text, "%s%s", plan->kind == PLAN_JOIN ? joins[plan->join] : "",
		       kinds[plan->kind]);
	if (plan->kind == PLAN_SCAN)
		write_table(text, plan->scan->name);
	if (plan->kind == PLAN_HOSTED)
		sql_text_print(text, " %s", plan->hosted->name);
	if (plan->kind == PLAN_RANGE || plan->kind == PLAN_LIMIT)
		sql_text_print(text, " %" PRId64 " to %" PRId64, plan->start, plan->end);
	write_clause(text, ": ",
		     plan->kind == PLAN_SCAN ? plan->columns
					     : sql_aggregates_of(plan, plan->values));
	write_clause(text, " by ", sql_keys_of(plan, plan->values));
	write_clause(text, ": ", plan->conditions);
	if (plan->kind == PLAN_WINDOW) {
		struct sql_list args = sql_expr_at(plan->values, 0)->args;

		write_clause(text, " by ",
			     sql_slice(args, SQL_WINDOW_KEYS, args.count - SQL_WINDOW_KEYS));
	}
	sql_text_write(text, text->size >= LONGEST_DETAIL ? "..." : "");
}

static const char *method_of(const struct sql_compiler *compiler, const struct sql_plan *plan)
{
	double size;

	if (plan->method != NULL)
		return plan->method;
	if (plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_WINDOW || plan->kind == PLAN_SORT)
		return "a stage that sorts";
	if (plan->kind != PLAN_JOIN)
		return NULL;
	size = sql_estimate_bytes(plan->right);
	if (plan->join == SQL_INNER && sql_estimate_bytes(plan->left) < size)
		size = sql_estimate_bytes(plan->left);
	return size <= (double)compiler->room && (compiler->methods & SQL_HASH_JOIN)
		       ? "likely by a table"
		       : "likely sorted and merged";
}

static void explain(struct sql_compiler *compiler, struct sql_list *lines,
		    const struct sql_plan *plan, int depth)
{
	struct sql_context *context = compiler->context;
	struct sql_text text = { context };

	if (plan == NULL)
		return;
	write_operator(&text, plan);
	if (method_of(compiler, plan) != NULL)
		sql_text_print(&text, " [%s]", method_of(compiler, plan));
	if (plan->number != 0)
		sql_text_print(
			&text, " (%" PRId64 " rows, %.3f s)",
			spw_job_counter(compiler->job,
					sql_format(context, SQL_ROWS_COUNTER, plan->number)),
			(double)spw_job_counter(compiler->job, sql_format(context, SQL_TIME_COUNTER,
									  plan->number)) /
				1e9);
	else if (compiler->plan_numbers == NULL)
		sql_text_print(&text, " (about %.0f rows)", sql_estimate_rows(plan));
	sql_add(context, lines,
		sql_format(context, "%*s%.*s", 2 * depth, "", (int)text.size, text.data));
	explain(compiler, lines, plan->left, depth + 1);
	explain(compiler, lines, plan->right, depth + 1);
}

struct sql_list sql_explain(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_list lines = { 0 };

	if (compiler->plan_numbers == NULL)
		sql_sample(compiler->context, plan);
	explain(compiler, &lines, plan, 0);
	return lines;
}
