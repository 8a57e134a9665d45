/*
 * spillway/sql_tree.h - queries that a program puts together part by part, as DataFrames do.
 *
 * The parts form the tree that the parser would make of SQL, and it is run in the same way. A tree
 * has Spark's habits where the command has others: "x" is a string, ranks are int, and a column
 * without an alias gets Spark's name for it.
 *
 * Calls that return a part return NULL on failure, and pass a NULL part on. So a whole tree needs
 * one check. Parts and results last as long as their tree, and a part may be used many times.
 */
#ifndef SPILLWAY_SQL_TREE_H
#define SPILLWAY_SQL_TREE_H

#include <spillway/sql.h>

typedef struct spw_sql_tree spw_sql_tree;
typedef struct spw_sql_part spw_sql_part;

/* NULL on failure. Free it before its `sql`. */
SPW_API spw_sql_tree *spw_sql_tree_new(spw_sql *sql);
/* Accepts NULL. */
SPW_API void spw_sql_tree_free(spw_sql_tree *tree);

/*
 * Makes a part of one of these forms. `text` and `number` are empty and 0 where they are not named.
 *
 * Relations
 *   query       TEXT in SQL; as...     it sees those relations by their names
 *   from        call                   of range() or explode()
 *   select      relation, term...
 *   group       relation, list, term...    by the keys or sets in the list
 *   where       relation, term
 *   order       relation, sort...
 *   distinct    relation, term...      one row for each value of the terms, or of whole rows
 *   limit       NUMBER; relation       and likewise offset
 *   join        TEXT; relation, relation, term     inner, left, right, full, semi or anti
 *   lateral     the same, where the right side sees the left one's columns
 *   union       NUMBER; relation, relation     1 keeps repeats. Likewise intersect and except
 *   as          TEXT; relation         the name of a table
 *   columns     relation, column...    new names for all its columns
 * Terms
 *   expression  TEXT in SQL, with or without an alias
 *   name        TEXT                   of a column or a table
 *   position    NUMBER, TEXT           of a column of the input, from 0, and its name
 *   field       TEXT; term
 *   star        term?
 *   value       TEXT is a packed cell; type
 *   call        TEXT; term...          of a function, or an operator such as +
 *   apply       function, term...
 *   cast        NUMBER; type, term     1 gives null where it would fail
 *   case        term...                conditions and results in turn, and perhaps a last result
 *   lambda      term term...           a body, and its variables as names
 *   unique      call                   with DISTINCT. Likewise ignore_nulls
 *   filter      term, term             FILTER for all the aggregates in the first
 *   over        call, list, list, frame?   its partition and its order
 *   scalar      relation               a subquery. Likewise exists
 *   in          relation, term...
 *   alias       TEXT; term             repeated for a function that gives several columns
 *   title       TEXT; term             how it shows in a column's name. {0} is its first argument,
 *                                      and {1*} all from the second on
 * Others
 *   type        TEXT                   as for spw_table_declare()
 *   column      TEXT, NUMBER; name?    with that table. 1 hides it from * and from plain names
 *   sort        NUMBER; term           1 is descending, and 2 puts nulls last
 *   frame       TEXT; edge, edge       rows or range
 *   edge        NUMBER; term?          -1 precedes, 1 follows; without an offset, unbounded
 *   list        term...
 *   sets        list...                grouping sets
 */
SPW_API const spw_sql_part *spw_sql_form(spw_sql_tree *tree, const char *form,
					 struct spw_slice text, int64_t number,
					 const spw_sql_part *const *parts, size_t count);

/* A relation. `title` is for messages. */
SPW_API const spw_sql_part *spw_sql_of_table(spw_sql_tree *tree, spw_table *table,
					     const char *title);

/*
 * A relation of about so many rows, which are the keys of a dataset, packed. `columns` is a type
 * that is a struct. The dataset stays the caller's. Without one, the relation cannot be run.
 */
SPW_API const spw_sql_part *spw_sql_of_rows(spw_sql_tree *tree, spw_dataset *rows,
					    const spw_sql_part *columns, uint64_t about);

/*
 * Gets packed rows that start with a cell for each of the `arguments`, which is a struct. Returns
 * the same rows with the result in place of those cells, or NULL. It takes over the hold on `rows`.
 */
typedef spw_dataset *spw_sql_apply_fn(void *argument, spw_dataset *rows,
				      const struct spw_type *arguments);

/* A function of the program's own. SQL in the same tree can call it by its name. */
SPW_API const spw_sql_part *spw_sql_of_function(spw_sql_tree *tree, const char *name,
						const spw_sql_part *result_type,
						spw_sql_apply_fn *apply, void *argument);

/* What can be done with a relation */

/* Checks it, and returns a struct of its columns, or NULL. `required` ones are never null. */
SPW_API const struct spw_type *spw_sql_columns(spw_sql_tree *tree, const spw_sql_part *relation);

/* Its plan, as lines of text, or NULL. */
SPW_API const char *spw_sql_plan(spw_sql_tree *tree, const spw_sql_part *relation);

/*
 * Its rows, packed, as keys. This already runs the subqueries, and one side of each join. The
 * dataset outlasts the tree, but must not be run once the tree's `sql` is freed.
 */
SPW_API spw_dataset *spw_sql_rows(spw_sql_tree *tree, const spw_sql_part *relation);

SPW_API int spw_sql_write(spw_sql_tree *tree, const spw_sql_part *relation,
			  const struct spw_sql_output *output);

/*
 * Packed rows. A cell holds the bytes that its value has in a vector, or one byte for a boolean.
 * A nested value is the cells of its parts, end to end.
 */

/* Takes the first cell off a row. A null has no data. False if there is no whole cell. */
SPW_API bool spw_packed_take(struct spw_slice *row, struct spw_slice *value);

#define SPW_PACKED_HEAD ((size_t)5)

/* Writes what precedes a value, and returns its size. A nested one takes all SPW_PACKED_HEAD. */
SPW_API size_t spw_packed_head(void *out, size_t value_size, bool is_nested);

/* A reader of packed rows as vectors. Free it before its job. */
typedef struct spw_batches spw_batches;

/* An action, like spw_collect(). `columns` is the notation of a struct. */
SPW_API int spw_collect_batches(spw_dataset *rows, const char *columns, spw_batches **batches);
/* Lends a struct of some rows until the next call, or returns SPW_DONE. */
SPW_API int spw_batches_next(spw_batches *batches, struct spw_vector *rows);
/* Accepts NULL. */
SPW_API void spw_batches_free(spw_batches *batches);

/* The name of one of a table's files, or NULL past the last. Valid until the next call. */
SPW_API const char *spw_table_file(const spw_table *table, size_t index);

#endif
