/*
 * formats/table/habits.c - what a file's first rows show about how it was written.
 *
 * Each habit makes a row readable that would otherwise be an error or keep stray quotes. It is
 * granted only to a file whose first rows have it: a lone row with a surplus empty cell more
 * likely has an unquoted comma, and reading it would shift its cells without a word.
 */
#include "formats/table/layout.h"

#define SAMPLE_ROWS 20

/* What the rows at the head of a file look like under one syntax. */
struct sample {
	size_t rows;
	size_t misquoted;
	size_t irregular;
	size_t misfits;  /* have too few cells, or surplus ones that are not empty */
	size_t trailing; /* have surplus cells, all of them empty */
	size_t quoted_cells;
	size_t spaced_texts; /* cells that start with a space and are no number */
};

static bool is_spaced_text(struct spw_slice cell)
{
	const char *text = cell.data;

	return cell.size > 1 && text[0] == ' ' && strchr(" 0123456789+-.", text[1]) == NULL;
}

static void sample_cells(struct sample *sample, struct spw_slice row, struct spw_csv_syntax syntax,
			 size_t width)
{
	struct spw_slice cell;
	size_t cells = 0;

	while (cells < width && spw_csv_take_cell(&row, syntax, &cell)) {
		cells++;
		sample->quoted_cells += spw_csv_is_in_quotes(cell);
		sample->spaced_texts += is_spaced_text(cell);
	}
	if (cells < width || !spw_csv_is_blank(row, syntax))
		sample->misfits++;
	else if (row.data != NULL)
		sample->trailing++;
}

static struct sample take_sample(const struct spw_layout *layout, struct spw_csv_syntax syntax,
				 size_t most_rows)
{
	struct sample sample = { 0 };

	for (size_t at = layout->first_row; at < layout->head.size && sample.rows < most_rows;) {
		struct spw_csv_walk walk = { .state = SPW_CSV_ROW_START };
		const uint8_t *text = layout->head.data + at;
		size_t size = spw_csv_walk_row(&walk, syntax, text, layout->head.size - at);
		struct spw_slice row = spw_without_cr(text, size);

		at += size + 1;
		if (at > layout->head.size && !layout->head_is_all && !walk.misquoted)
			break;
		if (spw_csv_is_blank(row, syntax) || spw_csv_is_comment(row, syntax))
			continue;
		sample.rows++;
		if (walk.misquoted || spw_csv_in_quotes(&walk))
			sample.misquoted++;
		else if (walk.irregular)
			sample.irregular++;
		else
			sample_cells(&sample, spw_csv_unmark(row, syntax), syntax,
				     spw_name_list_count(&layout->columns));
	}
	return sample;
}

/* Whether the head holds the line end that the syntax does not use, other than in CRLF. */
static bool has_other_newline(const struct spw_layout *layout)
{
	const uint8_t *end = layout->head.data + layout->head.size;
	uint8_t other = spw_other_newline(layout->syntax);

	for (const uint8_t *at = layout->head.data + layout->first_row;
	     (at = memchr(at, other, (size_t)(end - at))) != NULL; at++) {
		if (other == '\n' || (at + 1 < end && at[1] != '\n' && at[1] != '\r'))
			return true;
	}
	return false;
}

/*
 * The other line end may end rows too, or it may be text in a cell, as Excel for Mac writes it.
 * The reading that gives fewer malformed rows wins. In a tie, LF ends rows and CR does not.
 */
static void learn_line_ends(struct spw_layout *layout)
{
	struct spw_csv_syntax mixed = layout->syntax;
	struct sample as_text;
	struct sample as_ends;
	size_t faults;

	if (!has_other_newline(layout))
		return;
	mixed.mixed_ends = true;
	as_text = take_sample(layout, layout->syntax, SIZE_MAX);
	as_ends = take_sample(layout, mixed, SIZE_MAX);
	faults = as_text.misfits + as_text.misquoted;
	if (as_ends.misfits + as_ends.misquoted >= faults + (mixed.newline == '\r'))
		return;
	if (as_ends.rows > 2 * as_text.rows)
		mixed.newline = spw_other_newline(mixed);
	layout->syntax = mixed;
}

static bool has_spaced_header(const struct spw_layout *layout)
{
	struct spw_names columns = spw_name_list_view(&layout->columns);

	return layout->syntax.padded || (columns.count > 1 && columns.items[1][0] == ' ');
}

void spw_layout_learn_habits(struct spw_layout *layout)
{
	struct spw_csv_syntax padded;
	struct sample sample;

	learn_line_ends(layout);
	/* Without the escape, only padding makes a row irregular. */
	padded = layout->syntax;
	padded.padded = true;
	padded.escape = 0;
	sample = take_sample(layout, padded, SAMPLE_ROWS);
	layout->syntax.padded |= sample.irregular > 0 && sample.misquoted == 0;
	if (sample.irregular + sample.misquoted > 0)
		sample = take_sample(layout, layout->syntax, SAMPLE_ROWS);
	layout->trailing_separators =
		sample.trailing > 0 && 2 * sample.trailing >= sample.rows - sample.irregular;
	layout->seems_quoted = !layout->syntax.quoted && sample.quoted_cells > 0;
	layout->seems_spaced = sample.spaced_texts > 0 && has_spaced_header(layout);
}
