/* tests/fuzz/sql.c - any text as a statement: parsed, bound and rewritten. Folding runs the
 * functions. */
#include "engine/query/bind/bind.h"
#include "engine/query/rewrite/rewrite.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

/* A query here has no tables, so it calls none of these. They spare the fuzzer the engine. */

struct spw_names spw_table_columns(const spw_table *table)
{
	abort();
}

int spw_table_survey(spw_table *table)
{
	abort();
}

int spw_table_has(spw_table *table, const char *name, bool *found)
{
	abort();
}

const struct spw_type *spw_table_schema(spw_table *table, const struct spw_query *query)
{
	abort();
}

int spw_table_sample(spw_table *table, const struct spw_query *query, spw_sample_fn *look,
		     void *argument, uint64_t *rows)
{
	abort();
}

static spw_table *open_nothing(void *owner, struct sql_context *context,
			       const struct sql_relation *table)
{
	return NULL;
}

struct planning {
	struct sql_context context;
	const char *text;
};

static void plan(void *argument)
{
	struct planning *planning = argument;
	struct sql_context *context = &planning->context;
	const struct sql_statement *statement = sql_parse(context, planning->text);
	struct sql_catalog catalog = { .open = open_nothing, .methods = SQL_ALL_METHODS };
	struct sql_query query;

	if (statement->query == NULL)
		return;
	query = sql_bind(context, &catalog, statement->query);
	query.plan = sql_optimize(context, query.plan, query.columns, SQL_ALL_METHODS);
	require(sql_plan_outer_columns(context, query.plan).count == 0);
	SQL_EACH (const struct sql_expr, column, query.columns)
		require(sql_plan_has(query.plan, column));
}

static void run(struct spw_env *env, struct spw_slice input)
{
	struct planning planning = { sql_context_of(env), string_copy(input) };
	int rc = sql_try(&planning.context, plan, &planning);

	require(rc == SPW_OK || rc == SPW_EINVAL || rc == SPW_EDATA || rc == SPW_EMEMORY);
	sql_context_release(&planning.context);
}

const struct target sql_target = {
	"sql",
	run,
	{
		SEED("with t(a,b) as (values (1,'x'),(2.5,null)) select distinct a,count(distinct b) filter(where a>0),median(a) from t "
		     "group by rollup(a,b) having sum(a)>1 order by 1 desc limit 2 offset 1"),
		SEED("select *,sum(id) over(partition by x order by id range between 1 preceding and current row) from range(3) a "
		     "full join (select 1 id,2 x) b using(id) where id not in (select id from range(2) where id<x) qualify rank() over(order by x)=1"),
		SEED("select (select max(id) from range(2) where id=r.id),explode(array(1,2)) from range(1,9,2) r,lateral(select r.id y) "
		     "except all select case when exists(from range(1)) then 1 end,-7 div 2"),
		SEED("select date '2024-03-01'+interval 1 month,to_timestamp('1/2 3','M/d H'),round(1.25*3/7,1)::string,"
		     "substr('a\\tb',2,1) like '_%',regexp_replace('a','(a)','$1'),lpad('x',3,'y'),date_trunc('week',now())"),
		SEED("select map('a',struct(1 as f))['a'].f,from_json('{\"a\":[1]}','a array<int>'),get_json_object('[1]','$[0]'),"
		     "slice(sort_array(sequence(1,3)),1,2),try_cast('1e3' as decimal(9,2)),split_part('a,b',',',-1),1 in (2,null)"),
		SEED("explain from (select 1 a,2 b,3 c) pivot(sum(a) for b in (1,2)) p left join range(2) on c>any(select id from range(c))"),
	},
};
