#include "formats/typed/selection.h"

static size_t count_of(const struct spw_selection *selection, unsigned list)
{
	return spw_request_list(&selection->request, list).count;
}

/* The index of a condition's cell. */
static size_t pick_of(const struct spw_selection *selection, size_t condition)
{
	return count_of(selection, SPW_LIST_CELLS) - count_of(selection, SPW_LIST_VALUES) +
	       condition;
}

static const struct spw_projected *column_of(const struct spw_selection *selection,
					     size_t condition)
{
	const struct spw_projection *projection = &selection->projection;

	return &projection->columns[projection->picks[pick_of(selection, condition)]];
}

int spw_selection_init(struct spw_selection *selection)
{
	const struct spw_table_request *request = &selection->request;
	const struct spw_request_flags *flags = &request->flags;
	struct spw_names values = spw_request_list(&selection->request, SPW_LIST_VALUES);
	int rc = spw_projection_init(selection->env, &selection->projection, request);

	selection->maker.env = selection->env;
	selection->maker.request = request;
	selection->maker.projection = &selection->projection;
	if (rc < 0)
		return rc;
	for (size_t i = 0; i < values.count; i++)
		spw_filter_init(&selection->filters[i],
				spw_test_of(values.items[i], flags->accepted[i], flags->as_text[i],
					    flags->decimal_comma),
				column_of(selection, i)->type, &request->lists[SPW_LIST_NULLS]);
	selection->vectors =
		spw_arena_take(&selection->projection.arena,
			       count_of(selection, SPW_LIST_WRITTEN) * sizeof(struct spw_vector));
	return selection->vectors != NULL ? SPW_OK : SPW_EMEMORY;
}

void spw_selection_release(struct spw_selection *selection)
{
	spw_parquet_scan_close(selection->env, &selection->scan);
	if (selection->maker.env != NULL)
		spw_row_maker_release(&selection->maker);
	spw_projection_release(&selection->projection);
	spw_table_request_release(selection->env, &selection->request);
	spw_buffer_release(selection->env, &selection->text);
}

bool spw_selection_may_pass(const struct spw_selection *selection)
{
	for (size_t i = 0; i < count_of(selection, SPW_LIST_VALUES); i++) {
		const struct spw_projected *column = column_of(selection, i);
		struct spw_column_bounds bounds;

		if (column->stored == SPW_NOT_STORED || column->is_converted)
			continue;
		spw_parquet_bounds(&selection->scan, column->stored, &bounds);
		if (!spw_filter_may_pass(&selection->filters[i], &bounds))
			return false;
	}
	return true;
}

/* Rejects a row of the batch for the cause in env->error, unless it has been already. */
static int drop_row(void *argument, size_t row)
{
	struct spw_selection *selection = argument;
	struct spw_error complaint = selection->env->error;

	if (selection->is_dropped[row])
		return SPW_OK;
	selection->is_dropped[row] = true;
	selection->blamed = selection->first_row + row;
	return selection->complaints.reject(selection->complaints.call, &selection->blamed, "%s",
					    complaint.message);
}

/* Leaves only those of the selected rows that meet a condition. */
static int apply_filter(struct spw_selection *selection, size_t condition, size_t *count)
{
	size_t pick = pick_of(selection, condition);
	const struct spw_vector *vector =
		&selection->projection.vectors[selection->projection.picks[pick]];
	size_t kept = 0;
	int rc = SPW_OK;

	for (size_t i = 0; i < *count && rc == SPW_OK; i++) {
		uint32_t row = selection->rows[i];
		enum spw_verdict verdict = SPW_NOT_MET;

		rc = spw_filter_test(selection->env, &selection->filters[condition], vector, row,
				     &selection->text, &verdict);
		selection->rows[kept] = row;
		kept += verdict == SPW_MET;
		if (verdict != SPW_NO_NUMBER)
			continue;
		selection->blamed = selection->first_row + row;
		rc = selection->complaints.reject_number(
			selection->complaints.call, &selection->blamed,
			spw_request_list(&selection->request, SPW_LIST_CELLS).items[pick],
			spw_buffer_slice(&selection->text));
	}
	*count = kept;
	return rc;
}

static int make_rows(struct spw_selection *selection, size_t count)
{
	struct spw_row_maker *maker = &selection->maker;
	int rc = spw_row_maker_begin(maker);

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		size_t row = selection->rows[i];

		rc = spw_row_maker_add(maker, row,
				       selection->file_position + selection->first_row + row);
		if (rc == SPW_EDATA)
			rc = drop_row(selection, row);
	}
	if (rc < 0)
		return rc;
	spw_row_maker_end(maker);
	if (maker->line.escaped > 0 && selection->request.flags.counts)
		rc = spw_counter_add(selection->complaints.call, SPW_ESCAPED_CELLS,
				     (int64_t)maker->line.escaped);
	maker->line.escaped = 0;
	return rc;
}

int spw_selection_read(struct spw_selection *selection, size_t most)
{
	const struct spw_projection *projection = &selection->projection;
	const size_t *written_picks = projection->picks + count_of(selection, SPW_LIST_CELLS);
	size_t written = count_of(selection, SPW_LIST_WRITTEN);
	size_t tested =
		selection->request.flags.only_hints ? 0 : count_of(selection, SPW_LIST_VALUES);
	size_t count = 0;
	size_t rows;
	int rc;

	selection->first_row = selection->scan.row;
	rc = spw_parquet_read(&selection->scan, most, &rows);
	memset(selection->is_dropped, false, rows);
	if (rc == SPW_OK)
		rc = spw_projection_run(&selection->projection, &selection->scan, rows, drop_row,
					selection);
	if (tested == 0 && selection->request.flags.purpose == SPW_READ_VECTORS &&
	    memchr(selection->is_dropped, true, rows) == NULL)
		count = rows;
	for (uint32_t row = (uint32_t)count; row < rows; row++) {
		selection->rows[count] = row;
		count += !selection->is_dropped[row];
	}
	for (size_t i = 0; i < tested && rc == SPW_OK; i++)
		rc = apply_filter(selection, i, &count);
	if (rc < 0)
		return rc;
	if (selection->request.flags.purpose != SPW_READ_VECTORS)
		return make_rows(selection, count);
	for (size_t i = 0; i < written; i++)
		selection->vectors[i] = projection->vectors[written_picks[i]];
	selection->batch = (struct spw_batch){ selection->vectors, written, count,
					       count < rows ? selection->rows : NULL };
	return SPW_OK;
}
