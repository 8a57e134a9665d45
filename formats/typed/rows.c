#include "formats/typed/rows.h"

#include "formats/columns/print.h"

static size_t count_of(const struct spw_row_maker *maker, enum spw_request_list list)
{
	return spw_request_list(maker->request, list).count;
}

static size_t cell_count(const struct spw_row_maker *maker)
{
	return count_of(maker, SPW_LIST_CELLS) - count_of(maker, SPW_LIST_VALUES);
}

/* A row's cells also tell which row it is, so each has an address of its own. */
static size_t stride_of(const struct spw_row_maker *maker)
{
	return spw_max(cell_count(maker), 1);
}

static const struct spw_vector *vector_of(const struct spw_row_maker *maker, size_t pick)
{
	return &maker->projection->vectors[maker->projection->picks[pick]];
}

int spw_row_maker_begin(struct spw_row_maker *maker)
{
	int rc = spw_buffer_reserve(maker->env, &maker->cells,
				    SPW_BATCH * stride_of(maker) * sizeof(struct spw_slice));

	maker->line.env = maker->env;
	maker->line.dialect = maker->request->flags.output;
	maker->line.out = &maker->text;
	maker->count = maker->text.size = 0;
	return rc < 0 ? rc : spw_buffer_reserve(maker->env, &maker->text, 0);
}

/*
 * A cell that is printed into maker->text gets only a size, since that buffer may yet move.
 * spw_row_maker_end() fills in its address.
 */
static int make_cells(struct spw_row_maker *maker, size_t row, struct spw_slice *cells,
		      uint64_t *literals)
{
	const struct spw_name_list *nulls = &maker->request->lists[SPW_LIST_NULLS];
	size_t count = cell_count(maker);

	for (size_t i = 0; i < count; i++) {
		const struct spw_vector *vector = vector_of(maker, i);
		size_t start = maker->text.size;
		bool is_null = spw_vector_is_null(vector, row);
		bool is_string = vector->type->kind == SPW_KIND_STRING;
		int rc = is_null || is_string
				 ? SPW_OK
				 : spw_value_print(maker->env, &maker->text, vector, row);

		if (rc < 0)
			return rc;
		cells[i] = is_string
				   ? spw_vector_bytes(vector, row)
				   : spw_bytes(maker->text.data + start, maker->text.size - start);
		if (is_null ||
		    (spw_name_list_count(nulls) > 0 && spw_name_list_index(nulls, cells[i]) >= 0)) {
			is_null = true;
			cells[i].size = 0;
			maker->text.size = start;
		}
		if (!is_string)
			cells[i].data = NULL;
		*literals |=
			(uint64_t)(is_null || (!is_string && spw_value_is_literal(vector, row)))
			<< i;
	}
	return SPW_OK;
}

static int make_text(struct spw_row_maker *maker, size_t row)
{
	const struct spw_request_flags *flags = &maker->request->flags;
	struct spw_names labels = spw_request_list(maker->request, SPW_LIST_LABELS);
	size_t first = count_of(maker, SPW_LIST_CELLS);
	int rc = SPW_OK;

	if (flags->output.format == SPW_PARQUET) {
		for (size_t i = 0; i < labels.count && rc == SPW_OK; i++)
			rc = spw_value_pack(maker->env, &maker->text, vector_of(maker, first + i),
					    row);
		return rc;
	}
	spw_line_begin(&maker->line);
	for (size_t i = 0; i < labels.count && rc == SPW_OK; i++)
		rc = spw_line_put_value(&maker->line, labels.items[i], vector_of(maker, first + i),
					row);
	return rc < 0 ? rc : spw_line_end(&maker->line, flags->partial);
}

int spw_row_maker_add(struct spw_row_maker *maker, size_t row, uint64_t position)
{
	struct spw_slice *cells =
		SPW_ITEMS(maker->cells, struct spw_slice) + maker->count * stride_of(maker);
	struct spw_row made = { .cells = cells, .position = position };
	size_t start = maker->text.size;
	int rc = make_cells(maker, row, cells, &made.literals);
	size_t cells_end = maker->text.size;

	assert(maker->count < SPW_BATCH);
	if (rc == SPW_OK && maker->request->flags.output.format != SPW_ANY_FORMAT)
		rc = make_text(maker, row);
	if (rc < 0) {
		maker->text.size = start;
		return rc;
	}
	made.text.size = maker->text.size - cells_end;
	maker->rows[maker->count++] = made;
	return SPW_OK;
}

void spw_row_maker_end(struct spw_row_maker *maker)
{
	struct spw_slice rest = spw_buffer_slice(&maker->text);
	struct spw_slice *cells = SPW_ITEMS(maker->cells, struct spw_slice);
	size_t count = cell_count(maker);

	for (size_t row = 0; row < maker->count; row++, cells += spw_max(count, 1)) {
		for (size_t i = 0; i < count; i++) {
			if (cells[i].data == NULL)
				cells[i] = spw_take_bytes(&rest, cells[i].size);
		}
		maker->rows[row].text = spw_take_bytes(&rest, maker->rows[row].text.size);
	}
}

const struct spw_row *spw_row_maker_find(const struct spw_row_maker *maker, const void *cells)
{
	size_t index = ((uintptr_t)cells - (uintptr_t)maker->cells.data) /
		       (stride_of(maker) * sizeof(struct spw_slice));

	return index < maker->count ? &maker->rows[index] : NULL;
}

void spw_row_maker_release(struct spw_row_maker *maker)
{
	spw_buffer_release(maker->env, &maker->cells);
	spw_buffer_release(maker->env, &maker->text);
	spw_buffer_release(maker->env, &maker->line.text);
}
