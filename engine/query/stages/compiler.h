/*
 * engine/query/stages/compiler.h - from a plan to datasets of the engine.
 *
 * Compiling a plan also runs parts of it. The smaller side of each join is stored and measured by
 * an action, and only then is the join's method chosen. The checkpoint keeps each measure, so a
 * start that resumes makes the same choices without the work. In less memory it may choose
 * otherwise. The steps then differ, and with them the identity of all that depends on the choice.
 */
#ifndef SPW_ENGINE_QUERY_STAGES_COMPILER_H
#define SPW_ENGINE_QUERY_STAGES_COMPILER_H

#include "engine/query/operators/join_table.h"
#include "engine/query/rewrite/rewrite.h"

struct sql_compiler {
	struct sql_context *context;
	spw_job *job;
	unsigned methods;       /* of enum sql_method */
	size_t room;            /* bytes for the join tables of one stage */
	uint32_t *plan_numbers; /* the last that was given, or NULL unless the query is analyzed */
	struct spw_arena *lasting; /* memory that lasts as long as the spw_sql */
	struct sql_list held;      /* datasets to release after the statement */
	struct sql_list shared;    /* aggregates that a later use may take over */
	bool has_recalled_room;
};

/* The side of a join, once it is stored. */
struct sql_side {
	spw_dataset *stored;
	struct sql_list columns;
	struct sql_measure measure;
	struct sql_spread spread;
	size_t size;   /* in memory */
	bool is_exact; /* its key is a value, and no fingerprint */
};

/* A program that has no sink yet. */
struct sql_stream {
	struct sql_compiler *compiler;
	struct sql_plan *scan; /* NULL if it reads `inputs` instead */
	struct sql_list hints; /* conditions by which the scan may skip rows */
	spw_dataset *inputs[2];
	unsigned group_fields;
	struct sql_list steps;
	struct sql_list sides;
	size_t held; /* bytes of the join tables in the stage that it will be part of */
};

/* stream.c */

/* A step for a plan. One that only `serves` it adds to its time, but not to its rows. */
struct sql_step *sql_stream_add(struct sql_stream *stream, enum sql_step_kind kind,
				struct sql_plan *plan, bool serves);

/* Makes a dataset of a stream whose last step is a sink. */
spw_dataset *sql_stream_seal(struct sql_stream *stream);

/* Within a statement, equal for finished streams that scan, have no sides, and do the same. */
struct spw_digest sql_stream_identity(const struct sql_stream *stream);

/* Seals the stream with a sink that writes these columns as rows, under these sort keys. */
spw_dataset *sql_stream_rows(struct sql_stream *stream, struct sql_plan *plan,
			     struct sql_list columns, struct sql_list keys);

struct sql_stream sql_stream_of_rows(struct sql_compiler *compiler, spw_dataset *rows,
				     struct sql_list columns, struct sql_plan *plan, bool serves);

/* The two halves of an aggregate: the sink of one stream, and the source of the next. */
void sql_stream_fold(struct sql_stream *stream, struct sql_plan *aggregate);
struct sql_stream sql_stream_of_groups(struct sql_compiler *compiler, spw_dataset *groups,
				       struct sql_plan *aggregate);

/* Whether the stage has room for the side's table. sql_stream_use() gives that to a step. */
bool sql_stream_fits(const struct sql_stream *stream, const struct sql_side *side);
void sql_stream_use(struct sql_stream *stream, struct sql_step *step, struct sql_side *side);

/* Has the scan skip what cannot meet a condition, if that compares a column with a constant. */
void sql_stream_hint(struct sql_stream *stream, const struct sql_expr *condition);

/* compile.c */

struct sql_stream sql_compile(struct sql_compiler *compiler, struct sql_plan *plan);

/* Runs the plan's parameters, and then optimizes it. */
struct sql_plan *sql_prepare(struct sql_compiler *compiler, struct sql_plan *plan,
			     struct sql_list columns);

/* hosted.c */
struct sql_stream sql_compile_rows(struct sql_compiler *compiler, struct sql_plan *plan);
struct sql_stream sql_compile_hosted(struct sql_compiler *compiler, struct sql_plan *plan);

/* joins.c */

/* The room for tables in a job of so much memory. */
size_t sql_room_for(size_t memory);

struct sql_stream sql_compile_join(struct sql_compiler *compiler, struct sql_plan *join);

/*
 * sieves.c: has a plan drop the rows whose key the side lacks, as early as it can. `is_probed`
 * tells that a hash join with this side follows, so a sieve right before it would add nothing.
 */
void sql_place_sieve(struct sql_context *context, struct sql_plan **plan, struct sql_expr *key,
		     struct sql_side *side, double selectivity, bool is_probed);

/* explain.c: lines of text. */
struct sql_list sql_explain(struct sql_compiler *compiler, struct sql_plan *plan);

#endif
