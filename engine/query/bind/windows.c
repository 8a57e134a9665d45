/* engine/query/bind/windows.c - binding what follows OVER. */
#include "engine/query/bind/binder.h"

/* A window, completed from the named one that it extends. Each may name only those before it. */
static struct sql_window_clause resolved(struct sql_context *context,
					 struct sql_window_clause clause, struct sql_list named)
{
	struct sql_window_clause base;
	size_t index = 0;

	if (clause.base == NULL)
		return clause;
	while (index < named.count &&
	       !sql_same_name(((struct sql_window_clause *)named.items[index])->name, clause.base))
		index++;
	if (index == named.count)
		sql_refuse(context, "there is no window %s", clause.base);
	base = resolved(context, *(struct sql_window_clause *)named.items[index],
			sql_slice(named, 0, index));
	if (clause.partition.count > 0 || (clause.order.count > 0 && base.order.count > 0) ||
	    (clause.has_frame && base.has_frame))
		sql_refuse(context, "a window may add only an order or a frame that %s lacks",
			   clause.base);
	clause.partition = base.partition;
	clause.order = clause.order.count > 0 ? clause.order : base.order;
	base.order = clause.order;
	return clause.has_frame ? clause : base;
}

/*
 * For RANGE with an offset: the order keys of the row's value, and of that value moved by the
 * offset.
 */
static struct sql_list range_keys(struct sql_binder *binder, struct sql_edge_clause clause,
				  struct sql_list order)
{
	struct sql_context *context = binder->context;
	struct sql_expr *offset = sql_bind_term(binder, clause.offset);
	const struct sql_expr *key = order.count == 1 ? order.items[0] : NULL;
	struct sql_expr *value;
	struct sql_list pair;

	if (key == NULL || !sql_is_value(offset))
		sql_refuse(context, "RANGE takes constant offsets, and one key in ORDER BY");
	value = sql_arg(key, 0);
	if (!spw_kind_is_number(value->type->kind) && !spw_type_is_moment(value->type))
		sql_refuse(context,
			   "RANGE with an offset needs to be ordered by a number or a time");
	/* The edge may lie past the values of the key's own type. */
	if (sql_is_integral(value->type))
		value = sql_cast(context, value,
				 value->type->width < sizeof(int64_t)
					 ? &sql_bigint
					 : sql_as_decimal(context, value->type));
	pair = SQL_LIST(
		context, value,
		SQL_INVOKE(context,
			   (clause.direction < 0) == !(key->flags & SQL_DESCENDING) ? "-" : "+",
			   value, offset));
	sql_unify(context, pair, 0, 1);
	return SQL_LIST(context, sql_order_key(context, pair.items[0], key->flags),
			sql_order_key(context, pair.items[1], key->flags));
}

static struct sql_expr *bind_edge(struct sql_binder *binder, struct sql_edge_clause clause,
				  bool counts_rows, struct sql_list order)
{
	bool has_keys = clause.offset != NULL && !counts_rows;
	struct sql_expr *edge =
		sql_expr_new(binder->context, SQL_EDGE, &sql_void,
			     has_keys ? range_keys(binder, clause, order) : SQL_EMPTY);

	if (clause.direction != 0 && clause.offset == NULL)
		return edge;
	edge->flags = counts_rows ? SQL_EDGE_ROWS : has_keys ? SQL_EDGE_VALUE : SQL_EDGE_PEERS;
	if (counts_rows && clause.offset != NULL)
		edge->number =
			clause.direction *
			(int64_t)spw_min((uint64_t)sql_bind_count(binder, clause.offset, "ROWS"),
					 INT64_MAX / 2);
	return edge;
}

struct sql_expr *sql_bind_window(struct sql_binder *binder, const struct sql_window_clause *written)
{
	struct sql_context *context = binder->context;
	struct sql_window_clause clause = resolved(context, *written, binder->scope->windows);
	struct sql_list partition = sql_bind_terms(binder, clause.partition);
	struct sql_list order = sql_bind_terms(binder, clause.order);
	struct sql_expr *window =
		sql_window_over(context, sql_null(context, &sql_void), partition, order);

	SQL_EACH (struct sql_expr, key, window->args)
		sql_forbid(context, key, SQL_NO_WINDOWS, "OVER");
	if (!clause.has_frame) {
		clause.edges[0].direction = -1;
		clause.edges[1].direction = order.count == 0;
	}
	window->args.items[SQL_WINDOW_START] =
		bind_edge(binder, clause.edges[0], clause.counts_rows, order);
	window->args.items[SQL_WINDOW_END] =
		bind_edge(binder, clause.edges[1], clause.counts_rows, order);
	return window;
}
