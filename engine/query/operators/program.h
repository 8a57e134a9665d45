/*
 * engine/query/operators/program.h - what one function of the engine does for a query.
 *
 * A *program* is the operators between two stored datasets, as a list of *steps*. The first turns
 * the task's input into frames, and the last turns frames into records. It travels as the
 * function's configuration. So its bytes hold no pointers, and are the identity of the work.
 */
#ifndef SPW_ENGINE_QUERY_OPERATORS_PROGRAM_H
#define SPW_ENGINE_QUERY_OPERATORS_PROGRAM_H

#include "engine/query/base/expr.h"

#include <spillway/table.h>

enum sql_step_kind {
	/* Sources */
	STEP_SCAN,
	STEP_READ_CELLS,
	STEP_RANGE,
	STEP_READ_PACKED, /* keys that are packed rows */
	STEP_READ_ROWS,   /* the `carried` columns, and a join's key as the one of `columns` */
	STEP_READ_GROUPS,
	STEP_WINDOW,
	STEP_MERGE_JOIN,

	/* These take their `columns`, `values` and `conditions` from their plans. */
	STEP_FILTER,
	STEP_SIEVE,
	STEP_EXTEND,
	STEP_EXPAND,
	STEP_EXPLODE,
	STEP_HASH_JOIN,

	/* Sinks */
	STEP_WRITE_ROWS,    /* under their sort keys */
	STEP_WRITE_KEYED,   /* under a join's key */
	STEP_WRITE_PACKETS, /* the same for a side that is stored */
	STEP_WRITE_GROUPS,
	STEP_WRITE_CELLS,
	STEP_WRITE_TEXT, /* the keys are the columns' names */
	STEP_WRITE_PACKED,
};

/* Where the keys of a join's side lie in its table: see join_table.h. */
struct sql_spread {
	int64_t least;
	uint64_t positions;
	uint32_t is_dense, has_rows;
};

/* In `plan` below: the step adds to that plan's time, but its rows are not the plan's. */
#define SQL_SERVES 0x80000000U

/* Its bytes are part of the work's identity, so it must have no padding. */
struct sql_step_numbers {
	uint32_t kind; /* an enum sql_step_kind */
	uint32_t join; /* an enum sql_join_kind. In a sink, SQL_LEFT keeps null keys. */
	uint32_t side;
	uint32_t plan; /* unless 0, it counts its rows and time under this number */
	struct sql_spread spread;
	struct spw_dialect dialect;
	bool has_decimal_comma;
	uint8_t unused[4];
};

struct sql_step {
	struct sql_step_numbers numbers;
	struct sql_list carried; /* the columns in the rows that it reads or writes */
	struct sql_list joined;  /* and in those of a join's right side */
	struct sql_list columns, values, keys, conditions;

	/* In a task. The next step follows it in memory. */
	struct sql_pipeline *pipeline;
	void *state;
	int64_t rows, nanoseconds;
};

/* Columns are numbered anew, so the same steps give the same bytes in any query. */
struct spw_slice sql_program_pack(struct sql_context *context, struct sql_list steps);

/* Gives an array, and sets context->column_count. */
struct sql_step *sql_program_unpack(struct sql_context *context, const void *packed, size_t *count);

#endif
