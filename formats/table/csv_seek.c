/*
 * formats/table/csv_seek.c - whether an offset lies inside quotes, without reading up to it.
 *
 * After any line break there are two possibilities: a row starts, or a quoted cell goes on.
 * Both are followed from a little before the offset. Within a few quotes they nearly always
 * arrive at the same state, or one of them is lost; if there are no quotes, the second is lost
 * at the limit on a cell. Otherwise the walks start further back, at worst from the first row.
 *
 * So the answer is never a guess, and tasks need not wait for each other to commit.
 */
#include "formats/table/csv.h"

#define FIRST_LOOK (4 * SPW_KIB)
#define WIDENING 48 /* makes the third look just wider than SPW_MULTILINE_LIMIT */

struct possibilities {
	bool begun; /* a line break has been seen */
	struct spw_csv_walk outside, inside;
};

static void walk_rows(struct spw_csv_walk *walk, struct spw_csv_syntax syntax, const uint8_t *text,
		      size_t size)
{
	const uint8_t *end = text + size;

	while (text < end && walk->state != SPW_CSV_LOST) {
		const uint8_t *quote = NULL;
		const uint8_t *row_end = NULL;

		/* Every line break before the next quote ends a row. */
		if (walk->state <= SPW_CSV_PLAIN) {
			quote = memchr(text, '"', (size_t)(end - text));
			row_end = memrchr(text, syntax.newline,
					  (size_t)((quote != NULL ? quote : end) - text));
		}
		if (row_end == NULL)
			row_end = text + spw_csv_walk_row(walk, syntax, text, (size_t)(end - text));
		if (row_end == end)
			return;
		*walk = (struct spw_csv_walk){ .state = SPW_CSV_ROW_START };
		text = row_end + 1;
	}
}

static void follow(struct possibilities *walks, struct spw_csv_syntax syntax, const uint8_t *text,
		   size_t size)
{
	if (!walks->begun) {
		const uint8_t *line_end = memchr(text, syntax.newline, size);

		if (line_end == NULL)
			return;
		walks->begun = true;
		size -= (size_t)(line_end + 1 - text);
		text = line_end + 1;
	}
	walk_rows(&walks->outside, syntax, text, size);
	walk_rows(&walks->inside, syntax, text, size);
}

static bool are_settled(const struct possibilities *walks)
{
	return walks->begun &&
	       (walks->outside.state == walks->inside.state ||
		walks->outside.state == SPW_CSV_LOST || walks->inside.state == SPW_CSV_LOST);
}

int spw_csv_walk_to(struct spw_env *env, struct spw_window *window, struct spw_csv_syntax syntax,
		    uint64_t first_row, uint64_t offset, struct spw_csv_walk *walk)
{
	struct possibilities walks = { .begun = false };
	uint8_t *text = spw_new(env, SPW_WINDOW_SIZE);
	int rc = text != NULL ? SPW_OK : SPW_EMEMORY;

	for (uint64_t look = FIRST_LOOK; rc == SPW_OK && !are_settled(&walks); look *= WIDENING) {
		uint64_t at = offset - spw_min(look, offset - first_row);

		walks = (struct possibilities){
			.begun = at == first_row,
			.inside = { .state = at == first_row ? SPW_CSV_LOST : SPW_CSV_QUOTED,
				    .multiline = true },
		};
		for (; at < offset && rc == SPW_OK; at += SPW_WINDOW_SIZE) {
			size_t size = spw_min(offset - at, SPW_WINDOW_SIZE);

			rc = spw_window_peek(env, window, text, size, at);
			if (rc == SPW_OK)
				follow(&walks, syntax, text, size);
		}
	}
	spw_delete(env, text);
	*walk = walks.outside.state != SPW_CSV_LOST ? walks.outside : walks.inside;
	/* The walks may differ on the size of the cell, so only its own row's reader judges that.
	 */
	walk->multiline = false;
	walk->quoted_size = 0;
	return rc;
}
