/*
 * engine/query/stages/sieves.c - a finished side of a join thins out the other, before that is
 * worked on.
 *
 * A sieve may let any row through, so it can go wherever a filter on the key could, and be left out
 * where there is no room for it.
 */
#include "engine/query/functions/function.h"
#include "engine/query/stages/compiler.h"

struct sieve {
	struct sql_context *context;
	struct sql_side *side;
	double selectivity;
};

/*
 * Only such a key may move below a filter. Another might fail on rows that the filter would drop.
 */
static bool cannot_fail(const struct sql_expr *key)
{
	bool cannot = key->kind <= SQL_CONSTANT || sql_is_call(key, "$fingerprint") ||
		      sql_is_call(key, "$null_safe_fingerprint");

	SQL_EACH (const struct sql_expr, arg, key->args)
		cannot &= arg->kind <= SQL_CONSTANT;
	return cannot;
}

static void place(const struct sieve *sieve, struct sql_plan **plan, struct sql_expr *key,
		  bool is_probed);

/* False if the key belongs to neither input alone. */
static bool place_in_join(const struct sieve *sieve, struct sql_plan *join, struct sql_expr *key)
{
	bool is_right = !sql_plan_covers(join->left, key);
	struct sql_expr *sides[2];

	if (is_right && (join->join != SQL_INNER || !sql_plan_covers(join->right, key)))
		return false;
	place(sieve, is_right ? &join->right : &join->left, key, false);
	SQL_EACH (const struct sql_expr, condition, join->conditions) {
		if (sql_equates(condition, join->left, join->right, sides) &&
		    sides[is_right] == key && cannot_fail(sides[!is_right])) {
			place(sieve, is_right ? &join->left : &join->right, sides[!is_right],
			      false);
			join->selectivity /= sieve->selectivity;
			break;
		}
	}
	return true;
}

static bool place_below(const struct sieve *sieve, struct sql_plan *plan, struct sql_expr *key,
			bool is_probed)
{
	struct sql_expr *keys[2] = { NULL, NULL };

	if (!cannot_fail(key) || (plan->kind == PLAN_FILTER && plan->left->kind == PLAN_SCAN))
		return false;
	if (plan->kind == PLAN_JOIN)
		return place_in_join(sieve, plan, key);
	for (size_t i = 0; plan->kind == PLAN_UNION && i < 2; i++)
		keys[i] = sql_below(sieve->context, plan, key, i);
	if (plan->kind != PLAN_UNION)
		keys[0] = sql_passed_through(sieve->context, plan, key);
	if (keys[0] == NULL || plan->kind == PLAN_SIEVE)
		return false;
	place(sieve, &plan->left, keys[0], is_probed && plan->kind <= PLAN_EXTEND);
	if (keys[1] != NULL)
		place(sieve, &plan->right, keys[1], false);
	return true;
}

static void place(const struct sieve *sieve, struct sql_plan **plan, struct sql_expr *key,
		  bool is_probed)
{
	struct sql_plan **below = plan;
	struct sql_plan *added;

	/* The most selective of several sieves goes first. */
	while ((*below)->kind == PLAN_SIEVE && (*below)->selectivity > sieve->selectivity)
		below = &(*below)->left;
	if (place_below(sieve, *below, key, is_probed && below == plan))
		return;
	added = sql_plan_new(sieve->context, PLAN_SIEVE, *below, NULL);
	added->values = SQL_LIST(sieve->context, key);
	added->needed = (*below)->needed;
	added->side = sieve->side;
	added->selectivity = sieve->selectivity;
	added->method = is_probed && below == plan ? "only its range, as the join follows" : NULL;
	*below = added;
}

void sql_place_sieve(struct sql_context *context, struct sql_plan **plan, struct sql_expr *key,
		     struct sql_side *side, double selectivity, bool is_probed)
{
	place(&(struct sieve){ context, side, selectivity }, plan, key, is_probed);
}
