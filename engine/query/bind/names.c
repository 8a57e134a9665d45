/* engine/query/bind/names.c - what a name means. Case does not count, unless it alone tells two
 * columns apart. */
#include "engine/query/base/spelling.h"
#include "engine/query/bind/binder.h"
#include "engine/query/plan/scan.h"

#include <strings.h>

#define NAMES_SHOWN 12

struct sql_name *sql_name_new(struct sql_context *context, const char *table, const char *name,
			      struct sql_expr *value)
{
	struct sql_name *entry = SQL_NEW(context, struct sql_name);

	*entry = (struct sql_name){ table, name, value };
	return entry;
}

bool sql_same_name(const char *a, const char *b)
{
	return a != NULL && b != NULL && strcasecmp(a, b) == 0;
}

/* A header may have spaces around its names. */
static bool is_spaced_name(const char *header, const char *name)
{
	header += strspn(header, " ");
	return strncasecmp(header, name, strlen(name)) == 0 &&
	       header[strlen(name) + strspn(header + strlen(name), " ")] == '\0';
}

static bool is_in_table(const struct sql_name *entry, const char *table)
{
	return table != NULL ? sql_same_name(entry->table, table) : !entry->needs_table;
}

/* Of two columns of one table, the one that is spelled exactly as asked wins. */
static bool is_closer(const struct sql_name *a, const struct sql_name *b, const char *name)
{
	return a->table == b->table && strcmp(a->name, name) == 0 && strcmp(b->name, name) != 0;
}

struct sql_name *sql_name_find(struct sql_context *context, struct sql_list names,
			       const char *table, const char *name)
{
	struct sql_name *found = NULL;
	const struct sql_name *rival = NULL;

	SQL_EACH (struct sql_name, entry, names) {
		if (entry->rest != NULL || !is_in_table(entry, table) ||
		    !is_spaced_name(entry->name, name))
			continue;
		if (found == NULL || is_closer(entry, found, name))
			found = entry;
		else if (!is_closer(found, entry, name) &&
			 !sql_expr_equal(entry->value, found->value))
			rival = entry;
	}
	if (rival != NULL && rival->table != NULL && found->table != NULL &&
	    rival->table != found->table)
		sql_refuse(context, "%s is ambiguous; write %s.%s or %s.%s", name, found->table,
			   name, rival->table, name);
	if (rival != NULL)
		sql_refuse(context,
			   "%s is ambiguous; give the tables or the columns other names with AS",
			   name);
	return found;
}

/* Only files have timestamp96 and float16. A query sees them as timestamp and float. */
static struct sql_expr *usable(struct sql_context *context, struct sql_expr *column)
{
	if (column->type->kind == SPW_KIND_TIMESTAMP96)
		return sql_cast(context, column, &sql_timestamp);
	return column->type->kind == SPW_KIND_FLOAT16 ? sql_cast(context, column, &sql_float)
						      : column;
}

struct sql_list sql_names_complete(struct sql_context *context, struct sql_list names)
{
	struct sql_list all = { 0 };

	SQL_EACH (struct sql_name, entry, names) {
		struct spw_names columns;

		if (entry->rest == NULL) {
			sql_add(context, &all, entry);
			continue;
		}
		sql_scan_complete(context, entry->rest);
		columns = spw_table_columns(entry->rest->table);
		for (size_t i = entry->known; i < columns.count; i++) {
			struct sql_expr *column =
				sql_scan_find(context, entry->rest, columns.items[i]);

			if (!sql_is_file_path(column))
				sql_add(context, &all,
					sql_name_new(context, entry->table, column->name,
						     usable(context, column)));
		}
	}
	return all;
}

struct sql_list sql_values_of(struct sql_context *context, struct sql_list names)
{
	struct sql_list values = { 0 };

	SQL_EACH (struct sql_name, entry, names)
		sql_add(context, &values, entry->value);
	return values;
}

struct sql_list sql_names_of_scan(struct sql_context *context, struct sql_scan *scan)
{
	struct sql_name *rest = sql_name_new(context, NULL, NULL, NULL);
	struct sql_list names = { 0 };

	SQL_EACH (struct sql_expr, column, scan->columns) {
		if (!sql_is_file_path(column))
			sql_add(context, &names,
				sql_name_new(context, NULL, column->name, usable(context, column)));
	}
	rest->rest = scan;
	rest->known = scan->columns.count;
	sql_add(context, &names, rest);
	return names;
}

static struct sql_expr *find_known(struct sql_binder *binder, const char *table, const char *name)
{
	struct sql_expr *variable = table == NULL ? sql_find_variable(binder, name) : NULL;

	if (variable != NULL)
		return variable;
	for (const struct sql_scope *scope = binder->scope; scope != NULL; scope = scope->outer) {
		struct sql_name *alias = NULL;
		struct sql_name *column;

		if (table == NULL && scope == binder->scope && scope->prefers_aliases)
			alias = sql_name_find(binder->context, scope->aliases, NULL, name);
		if (alias != NULL && scope->keys.count == 0)
			return alias->value;
		SQL_EACH (const struct sql_name, entry, scope->names) {
			if (alias != NULL && sql_same_name(entry->name, name) &&
			    sql_find(scope->keys, entry->value) >= 0)
				return entry->value;
		}
		column = alias != NULL ? alias
				       : sql_name_find(binder->context, scope->names, table, name);
		if (column == NULL && table == NULL && scope == binder->scope)
			column = sql_name_find(binder->context, scope->aliases, NULL, name);
		if (column != NULL)
			return column->value;
	}
	return NULL;
}

/* A field that only late rows of JSON have, or a column that paths give. It may read whole tables.
 */
static struct sql_expr *find_late(struct sql_binder *binder, const char *table, const char *name)
{
	for (const struct sql_scope *scope = binder->scope; scope != NULL; scope = scope->outer) {
		SQL_EACH (const struct sql_name, entry, scope->names) {
			struct sql_expr *column =
				entry->rest != NULL && is_in_table(entry, table)
					? sql_scan_find(binder->context, entry->rest, name)
					: NULL;

			if (column != NULL)
				return column;
		}
	}
	return NULL;
}

/* The table that the term before a dot names, or NULL if that term is absent or a value. */
static const char *table_named_by(const struct sql_binder *binder, const struct sql_term *term)
{
	if (term == NULL || term->kind != TERM_NAME ||
	    sql_find_variable(binder, term->name) != NULL)
		return NULL;
	for (const struct sql_scope *scope = binder->scope; scope != NULL; scope = scope->outer) {
		SQL_EACH (const struct sql_name, entry, scope->names) {
			if (sql_same_name(entry->table, term->name))
				return term->name;
		}
	}
	return NULL;
}

static _Noreturn void refuse_name(struct sql_binder *binder, const char *table,
				  const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	struct sql_guess guess = { term->name };
	struct sql_text known = { context };
	size_t count = 0;

	for (const struct sql_scope *scope = binder->scope; scope != NULL; scope = scope->outer) {
		SQL_EACH (const struct sql_name, entry, scope->names) {
			if (entry->rest != NULL || !is_in_table(entry, table))
				continue;
			sql_guess_consider(&guess, spw_string(entry->name));
			if (count++ < NAMES_SHOWN)
				sql_text_print(&known, "%s%.40s",
					       count == 1 ? "; there are " : ", ", entry->name);
		}
	}
	sql_text_print(&known, "%s%s", count > NAMES_SHOWN ? "..." : "",
		       term->flags & TERM_IS_QUOTED ? "; a string has single quotes" : "");
	context->place = term->place;
	sql_refuse(context, "there is no column %s%s", term->name,
		   guess.best.size > 0 ? sql_guess_advice(context, &guess) : known.data);
}

static struct sql_expr *field_of(struct sql_binder *binder, struct sql_expr *value,
				 const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	const struct spw_type *type =
		value->type->kind == SPW_KIND_ARRAY ? value->type->children[0] : value->type;
	struct sql_guess guess = { term->name };
	int exact = type->kind == SPW_KIND_STRUCT ? spw_type_field(type, spw_string(term->name), 0)
						  : -1;
	struct sql_expr *late = NULL;
	struct sql_expr *scanned;

	context->place = term->place;
	if (value->type->kind == SPW_KIND_MAP)
		return SQL_INVOKE(context, "[]", value,
				  sql_literal(context, spw_string(term->name)));
	for (size_t i = 0; type->kind == SPW_KIND_STRUCT && i < type->child_count; i++) {
		if (exact >= 0 ? i == (size_t)exact
			       : sql_same_name(type->children[i]->name, term->name))
			return usable(context, sql_field(context, value, i));
		sql_guess_consider(&guess, spw_string(type->children[i]->name));
	}
	/* A type that came from a sample may lack the field, so the table itself is asked. */
	scanned = sql_scan_field(context, value);
	if (scanned != NULL)
		value = scanned;
	if (value->scan != NULL)
		late = sql_scan_find(context, value->scan,
				     sql_format(context, "%s.%s", value->name, term->name));
	if (late == NULL)
		sql_refuse(context, "%.200s has no field %s%s", sql_type_name(context, value->type),
			   term->name, sql_guess_advice(context, &guess));
	return late;
}

struct sql_expr *sql_bind_name(struct sql_binder *binder, const struct sql_term *term)
{
	const struct sql_term *before = term->kind == TERM_FIELD ? sql_at(term->args, 0) : NULL;
	const char *table = table_named_by(binder, before);
	struct sql_expr *value =
		before == NULL || table != NULL ? find_known(binder, table, term->name) : NULL;

	if (value != NULL)
		return value;
	if (before != NULL && (table == NULL || find_known(binder, NULL, table) != NULL))
		return field_of(binder, sql_bind_term(binder, before), term);
	if (before == NULL && (sql_same_name(term->name, "current_date") ||
			       sql_same_name(term->name, "current_timestamp")))
		return sql_bind_call(binder, term);
	value = find_late(binder, table, term->name);
	if (value == NULL)
		refuse_name(binder, table, term);
	return value;
}

static struct sql_list fields_of(struct sql_context *context, struct sql_expr *value)
{
	struct sql_list names = { 0 };

	if (value->type->kind != SPW_KIND_STRUCT)
		sql_refuse(context, "only a table or a struct has .*, and this is %s",
			   sql_type_name(context, value->type));
	for (size_t i = 0; i < value->type->child_count; i++)
		sql_add(context, &names,
			sql_name_new(context, NULL, value->type->children[i]->name,
				     usable(context, sql_field(context, value, i))));
	return names;
}

/* All that a star stands for, before EXCLUDE. */
static struct sql_list starred_names(struct sql_binder *binder, const struct sql_term *star)
{
	struct sql_context *context = binder->context;
	const struct sql_term *before = star->args.count > 0 ? sql_at(star->args, 0) : NULL;
	const char *table = table_named_by(binder, before);
	struct sql_expr *value =
		before != NULL && table == NULL ? sql_bind_term(binder, before) : NULL;
	struct sql_list names = { 0 };

	context->place = star->place;
	if (value != NULL)
		return fields_of(context, value);
	SQL_EACH (struct sql_name, entry, binder->scope->names) {
		if (is_in_table(entry, table) || (star->flags & TERM_KEEPS_HIDDEN))
			sql_add(context, &names, entry);
	}
	return sql_names_complete(context, names);
}

struct sql_list sql_bind_star(struct sql_binder *binder, const struct sql_term *star)
{
	struct sql_context *context = binder->context;
	struct sql_list names = starred_names(binder, star);
	struct sql_list kept = { 0 };

	SQL_EACH (const char, excluded, star->excluded) {
		size_t count = 0;

		SQL_EACH (struct sql_name, entry, names)
			count += sql_same_name(entry->name, excluded);
		if (count == 0)
			sql_refuse(context, "there is no column %s to leave out", excluded);
	}
	SQL_EACH (struct sql_name, entry, names) {
		struct sql_name *copy;
		bool is_kept = true;

		SQL_EACH (const char, excluded, star->excluded)
			is_kept &= !sql_same_name(entry->name, excluded);
		if (!is_kept)
			continue;
		copy = sql_name_new(context, NULL, entry->name, entry->value);
		copy->needs_table = entry->needs_table && (star->flags & TERM_KEEPS_HIDDEN);
		sql_add(context, &kept, copy);
	}
	return kept;
}
