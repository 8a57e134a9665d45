/* Queries that are built part by part: spillway/sql_tree.h. */
#include "tests/engine/support/support.h"

#include <stdlib.h>

struct session {
	spw_job *job;
	spw_sql *sql;
	spw_sql_tree *tree;
};

static struct session begin(void)
{
	struct session session = { new_job("32M", "2") };

	session.sql = spw_sql_new(session.job, NULL);
	session.tree = spw_sql_tree_new(session.sql);
	assert_non_null(session.tree);
	return session;
}

static void end(struct session session)
{
	spw_sql_tree_free(session.tree);
	spw_sql_free(session.sql);
	finish_job(session.job);
}

static const spw_sql_part *leaf(struct session session, const char *form, const char *text)
{
	return spw_sql_form(session.tree, form, spw_string(text), 0, NULL, 0);
}

#define FORM(session, form, text, ...)                                                             \
	spw_sql_form((session).tree, form, spw_string(text), 0,                                    \
		     (const spw_sql_part *const[]){ __VA_ARGS__ },                                 \
		     sizeof((const spw_sql_part *const[]){ __VA_ARGS__ }) / sizeof(void *))

static void assert_written(struct session session, const spw_sql_part *relation, const char *text)
{
	struct spw_sql_output output = { .path = "out.csv" };

	assert_ok(session.job, spw_sql_write(session.tree, relation, &output));
	assert_true(file_has_bytes("out.csv", spw_string(text)));
}

static void a_table_is_grouped_and_its_columns_get_sparks_names(void **state)
{
	struct session session = begin();
	const char *path = "in.csv";
	const spw_sql_part *key = leaf(session, "name", "k");
	const spw_sql_part *groups;
	const struct spw_type *columns;

	write_text(path, "k,n\na,1\nb,2\na,3\n");
	groups = FORM(
		session, "group", "",
		spw_sql_of_table(session.tree, spw_table_open(session.job, &path, 1, NULL), path),
		FORM(session, "list", "", key), key, leaf(session, "expression", "sum(n+1)"),
		FORM(session, "call", "count", key));
	columns = spw_sql_columns(session.tree, groups);
	assert_non_null(columns);
	assert_false(columns->children[1]->required);
	assert_true(columns->children[2]->required);
	assert_written(session, FORM(session, "order", "", groups, FORM(session, "sort", "", key)),
		       "k,sum((n + 1)),count(k)\na,6,2\nb,3,1\n");
	end(session);
}

static void the_rows_of_a_join_outlast_their_tree(void **state)
{
	struct session session = begin();
	spw_dataset *rows = spw_sql_rows(
		session.tree,
		leaf(session, "query",
		     "SELECT id FROM range(9) JOIN range(5, 7) USING (id) ORDER BY id"));
	spw_batches *batches;
	struct spw_vector vector;

	spw_sql_tree_free(session.tree);
	session.tree = spw_sql_tree_new(session.sql);
	assert_written(
		session,
		spw_sql_of_rows(session.tree, rows, leaf(session, "type", "struct<n:bigint>"), 2),
		"n\n5\n6\n");
	assert_ok(session.job, spw_collect_batches(rows, "struct<n:bigint>", &batches));
	assert_ok(session.job, spw_batches_next(batches, &vector));
	assert_int_equal(vector.length, 2);
	assert_memory_equal(vector.children[0].values, ((int64_t[]){ 5, 6 }), 2 * sizeof(int64_t));
	assert_int_equal(spw_batches_next(batches, &vector), SPW_DONE);
	spw_batches_free(batches);
	end(session);
}

static int square_first_cell(spw_call *call, struct spw_slice row, struct spw_slice unused)
{
	uint8_t packed[64];
	struct spw_slice cell;
	int64_t number;
	size_t size = spw_packed_head(packed, sizeof(number), false);

	if (!spw_packed_take(&row, &cell) || cell.size != sizeof(number))
		return spw_fail(call, "the argument is no bigint");
	memcpy(&number, cell.data, sizeof(number));
	number *= number;
	memcpy(packed + size, &number, sizeof(number));
	memcpy(packed + size + sizeof(number), row.data, row.size);
	return spw_emit(call, spw_bytes(packed, size + sizeof(number) + row.size), unused);
}

static spw_dataset *square(void *argument, spw_dataset *rows, const struct spw_type *arguments)
{
	assert_int_equal(arguments->child_count, 1);
	return spw_flat_map(rows, square_first_cell, NULL);
}

static void sql_calls_a_function_of_the_programs(void **state)
{
	struct session session = begin();

	assert_non_null(spw_sql_of_function(session.tree, "square", leaf(session, "type", "bigint"),
					    square, NULL));
	assert_written(
		session,
		leaf(session, "query",
		     "SELECT id, square(square(id)) s FROM range(4) WHERE square(id) > 1 ORDER BY id"),
		"id,s\n2,16\n3,81\n");
	end(session);
}

static void assert_refused(struct session session, const spw_sql_part *relation, int code,
			   const char *text)
{
	struct spw_sql_output output = { .path = "out.csv" };

	assert_true(
		result_is(session.job, spw_sql_write(session.tree, relation, &output), code, text));
}

static void wrong_parts_and_wrong_rows_are_refused(void **state)
{
	/* A cell of two bytes. */
	static const struct spw_record row = { LITERAL("\x16xy"), LITERAL("") };
	struct session session = begin();
	const spw_sql_part *name = leaf(session, "name", "n");
	const spw_sql_part *columns = leaf(session, "type", "struct<n:bigint>");

	assert_refused(session, FORM(session, "limit", "", leaf(session, "nothing", "")),
		       SPW_EINVAL, "no part of the form 'nothing'");
	assert_refused(session, FORM(session, "where", "", name, name), SPW_EINVAL, "these parts");
	assert_refused(session, name, SPW_EINVAL, "expected a relation");
	assert_refused(session, spw_sql_of_rows(session.tree, NULL, columns, 0), SPW_EINVAL,
		       "without a dataset");
	assert_refused(
		session,
		spw_sql_of_rows(session.tree, spw_from_records(session.job, &row, 1), columns, 1),
		SPW_EDATA, "has no bigint");
	end(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(a_table_is_grouped_and_its_columns_get_sparks_names),
		FOLDER_TEST(the_rows_of_a_join_outlast_their_tree),
		FOLDER_TEST(sql_calls_a_function_of_the_programs),
		FOLDER_TEST(wrong_parts_and_wrong_rows_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
