#include "formats/typed/line.h"

#include "formats/columns/print.h"

static bool writes_json(const struct spw_line *line)
{
	return line->dialect.format == SPW_JSON_LINES;
}

int spw_line_put(struct spw_line *line, const char *label, struct spw_slice text, bool is_literal)
{
	size_t bound =
		spw_cell_bound(line->dialect, text.size + (writes_json(line) ? strlen(label) : 0));
	int rc = spw_buffer_grow(line->env, line->out, bound + sizeof(",\"\":null"));
	bool fits = true;
	char *start, *out;

	if (rc < 0)
		return rc;
	out = (char *)line->out->data + line->out->size;
	if (line->cells++ > 0)
		*out++ = line->dialect.separator;
	else if (writes_json(line))
		*out++ = '{';
	if (writes_json(line)) {
		fits = spw_cell_put(&out, line->dialect, spw_string(label));
		*out++ = ':';
	}
	start = out;
	if (writes_json(line) && is_literal)
		out = text.size > 0 ? mempcpy(out, text.data, text.size) : stpcpy(out, "null");
	else
		fits &= spw_cell_put(&out, line->dialect, text);
	line->escaped += !writes_json(line) && !line->dialect.quoted && out > start + text.size;
	line->out->size = (size_t)(out - (char *)line->out->data);
	return fits ? SPW_OK
		    : spw_error_set(&line->env->error, SPW_EDATA,
				    "a cell in column '%s' is not UTF-8, so JSON cannot hold it",
				    label);
}

int spw_line_put_value(struct spw_line *line, const char *label, const struct spw_vector *vector,
		       size_t row)
{
	int rc;

	if (spw_vector_is_null(vector, row))
		return spw_line_put(line, label, spw_string(""), true);
	if (vector->type->kind == SPW_KIND_STRING)
		return spw_line_put(line, label, spw_vector_bytes(vector, row), false);
	line->text.size = 0;
	rc = spw_value_print(line->env, &line->text, vector, row);
	return rc < 0 ? rc
		      : spw_line_put(line, label, spw_buffer_slice(&line->text),
				     writes_json(line) && spw_value_is_literal(vector, row));
}

int spw_line_end(struct spw_line *line, bool is_partial)
{
	struct spw_buffer *out = line->out;
	size_t size = out->size - line->start;
	int rc;

	if (writes_json(line))
		return spw_buffer_append(line->env, out, &"{}"[line->cells > 0],
					 line -> cells > 0 ? 1 : 2);
	rc = spw_buffer_grow(line->env, out, SPW_EMPTY_ROW_MARK_SIZE);
	if (rc < 0 || is_partial ||
	    !spw_row_needs_mark(line->dialect, spw_bytes(out->data + line->start, size)))
		return rc;
	memmove(out->data + line->start + SPW_EMPTY_ROW_MARK_SIZE, out->data + line->start, size);
	memset(out->data + line->start, '"', SPW_EMPTY_ROW_MARK_SIZE);
	out->size += SPW_EMPTY_ROW_MARK_SIZE;
	return SPW_OK;
}
