/* tests/engine/api/table_test.c - tables as batches of typed columns, through the public API. */
#include "tests/engine/support/jobs.h"

enum { COLUMNS = 100, ROWS = 3000, LATE_ROWS = 400000 };

static spw_table *open_table(spw_job *job, const char *path)
{
	spw_table *table = spw_table_open(job, &path, 1, NULL);

	assert_non_null(table);
	return table;
}

/* Sums each column of integers or decimals, under its name. */
static int sum_columns(spw_call *call, const struct spw_batch *batch)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < batch->column_count && rc == SPW_OK; i++) {
		const struct spw_vector *column = &batch->columns[i];
		int64_t sum = 0;

		for (size_t number = 0; number < batch->count; number++) {
			size_t row = spw_batch_row(batch, number);

			if (!spw_vector_is_null(column, row))
				sum += ((const int64_t *)column->values)[row];
		}
		rc = spw_emit_int(call, spw_string(column->type->name), sum);
	}
	return rc;
}

static int save_sums(spw_table *table, const struct spw_query *query)
{
	spw_dataset *sums = spw_table_scan(table, query, sum_columns, NULL);

	return save_ints(spw_reduce_by_key(sums, spw_sum_int, NULL), "sums");
}

/* Each cell is the product of its row and its column, but the last row has none. */
static void write_products(const char *path)
{
	FILE *file = create_file(path);

	for (int column = 0; column < COLUMNS; column++)
		print_to(file, "c%02d%c", column, column + 1 < COLUMNS ? ',' : '\n');
	for (int row = 0; row < ROWS; row++) {
		for (int column = 0; column < COLUMNS; column++)
			print_to(file, "%d%c", row * column, column + 1 < COLUMNS ? ',' : '\n');
	}
	print_to(file, "0");
	for (int column = 1; column < COLUMNS; column++)
		print_to(file, ",");
	close_file(file);
}

static void wide_tables_are_scanned_in_either_format(void **state)
{
	const struct spw_table_output as_parquet = { .dialect.format = SPW_PARQUET };
	const struct spw_condition early = { "c01", SPW_LESS, "100" };
	const struct spw_query query = { .conditions = &early, .condition_count = 1 };
	const char *const paths[] = { "table.csv", "table.parquet" };
	FILE *expected = create_file("expected");
	spw_job *job = new_job("32M", "2");

	for (int column = 0; column < COLUMNS; column++)
		print_to(expected, "c%02d\t%d\n", column, column * 99 * 100 / 2);
	close_file(expected);
	write_products(paths[0]);
	assert_int_equal(spw_table_save(open_table(job, paths[0]), &(struct spw_query){ 0 },
					paths[1], &as_parquet),
			 SPW_OK);
	for (size_t i = 0; i < 2; i++) {
		spw_table *table = open_table(job, paths[i]);
		const struct spw_type *schema = spw_table_schema(table, &query);

		assert_int_equal(schema->child_count, COLUMNS);
		assert_int_equal(schema->children[COLUMNS - 1]->kind, SPW_KIND_INT64);
		assert_int_equal(save_sums(table, &query), SPW_OK);
		assert_files_equal("sums", "expected");
	}
	finish_job(job);
}

static void a_late_cell_fails_until_the_table_is_widened(void **state)
{
	const struct spw_query all = { 0 };
	FILE *file = create_file("table.csv");
	spw_job *job = new_job("32M", "2");
	spw_table *table;

	print_to(file, "n,v\n");
	for (int row = 0; row < LATE_ROWS; row++)
		print_to(file, "1,%s\n", row == 234567 ? "0.5" : "1");
	close_file(file);
	table = open_table(job, "table.csv");
	assert_fails(job, save_sums(table, &all), SPW_ETYPE, "line 234569");
	spw_table_widen(table);
	assert_int_equal(spw_table_schema(table, &all)->children[1]->scale, 1);
	assert_int_equal(save_sums(table, &all), SPW_OK);
	assert_file_text("sums", "n\t400000\nv\t3999995\n");
	finish_job(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(wide_tables_are_scanned_in_either_format),
		FOLDER_TEST(a_late_cell_fails_until_the_table_is_widened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
