/*
 * A file's rows are spread evenly over its positions, whatever its row groups are. So one row group
 * can go to many tasks, and a task can stop inside it. Getting to a row costs the footer and a page
 * of each column, and below a list all earlier pages of the chunk. So a worker keeps its scan from
 * task to task, and goes on with it whenever its next task lies further on in the same file.
 *
 * Invariant: row r of n, in a file of s bytes, has the position r * s / n, rounded down.
 */
#include "formats/typed/parquet_reader.h"

#include "formats/scan/scan.h"
#include "formats/table/folders.h"
#include "formats/typed/selection.h"

#include <inttypes.h>
#include <stdio.h>

/* Each chunk that is read leaves a witness, and the coordinator must have room for a task's. */
#define MANY_WITNESSES (64 * SPW_KIB)
/* A row group of up to so many rows and bytes is never divided. */
#define SMALL_GROUP_ROWS (1 << 18)
#define SMALL_GROUP_SIZE (32 * SPW_MIB)

/* What a worker keeps. */
struct progress {
	struct spw_selection selection;
	const struct spw_input *input;
	const void *packed_request;
	const struct spw_input_file *file; /* that the scan has open, or NULL */
	struct spw_buffer names[2]; /* for a survey: of the latest file, and the one before */
};

struct parquet_reader {
	struct spw_reader base;
	const struct spw_input *input;
	uint64_t position, end; /* the range of the rows not yet lent */
	struct progress *progress;
	bool is_in_file;
	bool owns_group; /* the current one */
	bool is_sound;   /* nothing has failed, so the progress may be kept */
	uint64_t next_row, end_row;
	struct spw_record token;
	struct spw_row names;
};

static void free_progress(void *object)
{
	struct progress *progress = object;
	struct spw_env *env = progress->selection.env;

	spw_selection_release(&progress->selection);
	spw_buffer_release(env, &progress->names[0]);
	spw_buffer_release(env, &progress->names[1]);
	spw_delete(env, progress);
}

static bool is_survey(const struct progress *progress)
{
	return progress->selection.request.flags.purpose > SPW_READ_VECTORS;
}

static int parquet_ask(struct spw_reader *base, const void *packed_request,
		       struct spw_complaints complaints)
{
	struct parquet_reader *reader = (struct parquet_reader *)base;
	struct spw_env *env = base->env;
	struct progress *progress = env->kept.free == free_progress ? env->kept.object : NULL;
	int rc = SPW_OK;

	if (progress != NULL && progress->input == reader->input &&
	    progress->packed_request == packed_request) {
		env->kept = (struct spw_kept){ NULL, NULL };
	} else {
		spw_env_drop_kept(env);
		progress = spw_new(env, sizeof(*progress));
		if (progress == NULL)
			return SPW_EMEMORY;
		progress->selection.env = env;
		progress->input = reader->input;
		progress->packed_request = packed_request;
		rc = spw_table_request_unpack(env, &progress->selection.request, packed_request);
		if (rc == SPW_OK && !is_survey(progress))
			rc = spw_selection_init(&progress->selection);
	}
	reader->progress = progress;
	progress->selection.complaints =
		progress->selection.request.flags.tentative ? spw_no_complaints() : complaints;
	return rc;
}

/* Rows and positions */

/* The first row whose position is not before this one. */
static uint64_t row_at(const struct progress *progress, uint64_t position)
{
	uint64_t size = progress->file->size;
	uint64_t offset = spw_min(position - progress->file->position, size);

	return (uint64_t)(((__uint128_t)offset * progress->selection.scan.file.rows + size - 1) /
			  size);
}

static uint64_t position_of(const struct progress *progress, uint64_t row)
{
	return progress->file->position +
	       spw_fraction(progress->file->size, row, progress->selection.scan.file.rows);
}

/*
 * A small row group often has one page for each column, which two tasks would both decompress. So
 * it belongs whole to the range that has its first row. This tells whether the next row lies inside
 * such a group, past that row. A sample may start anywhere.
 */
static bool is_inside_small_group(const struct parquet_reader *reader)
{
	const struct progress *progress = reader->progress;
	const struct spw_parquet_file *file = &progress->selection.scan.file;
	uint64_t rows = file->end_row - file->first_row;

	return reader->next_row > file->first_row && reader->next_row < file->end_row &&
	       rows <= SMALL_GROUP_ROWS && !progress->selection.request.flags.tentative &&
	       spw_fraction(progress->file->size, rows, file->rows) <= SMALL_GROUP_SIZE;
}

/* From file to file */

static int open_file(struct parquet_reader *reader, const struct spw_input_file *file)
{
	struct progress *progress = reader->progress;
	struct spw_selection *selection = &progress->selection;
	int rc;

	spw_parquet_scan_close(reader->base.env, &selection->scan);
	progress->file = file;
	selection->file_position = (uint64_t)spw_input_index(reader->input, file) << SPW_ROW_BITS;
	rc = spw_parquet_open(reader->base.env, &selection->scan.file, reader->input, file);
	return rc < 0 || is_survey(progress)
		       ? rc
		       : spw_projection_bind(&selection->projection, &selection->request,
					     &selection->scan);
}

static int enter_file(struct parquet_reader *reader)
{
	struct progress *progress = reader->progress;
	const struct spw_input_file *file = spw_input_file_at(reader->input, reader->position);
	int rc = SPW_OK;

	if (progress->file != file ||
	    row_at(progress, reader->position) < progress->selection.scan.row)
		rc = open_file(reader, file);
	if (rc < 0)
		return rc;
	reader->is_in_file = true;
	reader->owns_group = false;
	reader->next_row = row_at(progress, reader->position);
	reader->end_row = row_at(progress, reader->end);
	progress->selection.scan.scout.end_row = reader->end_row;
	return SPW_OK;
}

static int verify(struct parquet_reader *reader)
{
	struct spw_parquet_scan *scan = &reader->progress->selection.scan;
	int rc = spw_parquet_hand_over(scan);

	return rc < 0 ? rc : spw_window_verify(reader->base.env, &scan->file.window);
}

static int leave_file(struct parquet_reader *reader)
{
	reader->is_in_file = false;
	reader->position =
		spw_min(spw_input_file_end(reader->input, reader->progress->file), reader->end);
	return verify(reader);
}

/* Makes the batch one row with the file's schema, or its names, unless the last file had the same.
 */
static int survey_file(struct parquet_reader *reader)
{
	struct progress *progress = reader->progress;
	const struct spw_type *columns = progress->selection.scan.file.schema.columns;
	struct spw_buffer latest = progress->names[1];
	struct spw_env *env = reader->base.env;
	int rc = SPW_OK;

	latest.size = 0;
	if (progress->selection.request.flags.purpose == SPW_LIST_ALL_FIELDS) {
		rc = spw_type_print(env, &latest, columns);
		latest.size += rc == SPW_OK;
	}
	for (size_t i = 0; progress->selection.request.flags.purpose != SPW_LIST_ALL_FIELDS &&
			   i < columns->child_count && rc == SPW_OK;
	     i++)
		rc = spw_buffer_append(env, &latest, columns->children[i]->name,
				       strlen(columns->children[i]->name) + 1);
	progress->names[1] = progress->names[0];
	progress->names[0] = latest;
	reader->names.text = spw_buffer_slice(&latest);
	if (spw_compare(reader->names.text, spw_buffer_slice(&progress->names[1])) == 0)
		reader->names.text.size = 0;
	return rc < 0 ? rc : leave_file(reader);
}

/* Reads the next rows of the file, from a row group that may have wanted ones. SPW_DONE if none
 * has. */
static int read_rows(struct parquet_reader *reader)
{
	struct progress *progress = reader->progress;
	struct spw_parquet_scan *scan = &progress->selection.scan;
	uint64_t end, boundary;
	int rc;

	for (;; reader->next_row = scan->file.end_row) {
		if (reader->owns_group && is_inside_small_group(reader))
			break;
		if (reader->next_row >= reader->end_row)
			return SPW_DONE;
		rc = spw_parquet_seek(scan, reader->next_row);
		if (rc < 0)
			return rc;
		reader->owns_group = !is_inside_small_group(reader);
		if (reader->owns_group &&
		    (scan->has_started || spw_selection_may_pass(&progress->selection)))
			break;
	}
	/* Rows may be more than bytes. A batch then ends between two positions, if it can. */
	end = scan->row + spw_selection_most_rows(&progress->selection);
	end = spw_min(end, scan->row < reader->end_row ? reader->end_row : scan->file.end_row);
	boundary = row_at(progress, position_of(progress, end));
	rc = spw_selection_read(&progress->selection,
				(boundary > scan->row ? boundary : end) - scan->row);
	reader->next_row = scan->row;
	return rc;
}

static void note_batch(struct parquet_reader *reader)
{
	const struct spw_witness_log *witnesses = reader->base.env->witnesses;
	uint64_t position = spw_min(position_of(reader->progress, reader->next_row), reader->end);

	reader->base.extent = spw_max(position - reader->position, 1);
	reader->position = position;
	if (row_at(reader->progress, position) != reader->next_row || is_inside_small_group(reader))
		reader->base.stopping = SPW_CANNOT_STOP;
	else if (witnesses != NULL && witnesses->bytes.size > MANY_WITNESSES)
		reader->base.stopping = SPW_SHOULD_STOP;
	else
		reader->base.stopping = SPW_MAY_STOP;
}

static int read_batch(struct parquet_reader *reader)
{
	for (;;) {
		int rc = SPW_OK;

		if (!reader->is_in_file)
			rc = spw_folders_skip(reader->base.env,
					      &reader->progress->selection.request, reader->input,
					      &reader->position, reader->end);
		if (rc == SPW_OK && !reader->is_in_file)
			rc = enter_file(reader);
		if (rc != SPW_OK || is_survey(reader->progress))
			return rc != SPW_OK ? rc : survey_file(reader);
		rc = read_rows(reader);
		if (rc == SPW_OK)
			note_batch(reader);
		if (rc != SPW_DONE)
			return rc;
		rc = leave_file(reader);
		if (rc < 0)
			return rc;
	}
}

static int parquet_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct parquet_reader *reader = (struct parquet_reader *)base;
	int rc = read_batch(reader);

	reader->is_sound = rc >= 0;
	*records = &reader->token;
	*count = 1;
	return rc;
}

static int parquet_stop(struct spw_reader *base, uint64_t *position)
{
	struct parquet_reader *reader = (struct parquet_reader *)base;

	*position = reader->position;
	return reader->is_in_file ? verify(reader) : SPW_OK;
}

static struct spw_table_yield parquet_yield(const struct spw_reader *base)
{
	const struct parquet_reader *reader = (const struct parquet_reader *)base;
	const struct spw_selection *selection = &reader->progress->selection;

	if (is_survey(reader->progress))
		return (struct spw_table_yield){ &reader->names, reader->names.text.size > 0 };
	if (selection->request.flags.purpose == SPW_READ_VECTORS)
		return (struct spw_table_yield){ NULL, selection->batch.count, &selection->batch };
	return (struct spw_table_yield){ selection->maker.rows, selection->maker.count };
}

/* Where a row came from. Its number in the file stands for an offset. */

static const void *parquet_where(struct spw_reader *base, size_t number)
{
	struct spw_selection *selection = &((struct parquet_reader *)base)->progress->selection;

	selection->blamed = selection->first_row + spw_batch_row(&selection->batch, number);
	return &selection->blamed;
}

static bool find_row(const struct parquet_reader *reader, const void *where, uint64_t *number)
{
	const struct spw_selection *selection = &reader->progress->selection;
	const struct spw_row *row;

	if (!reader->is_in_file)
		return false;
	row = spw_row_maker_find(&selection->maker, where);
	*number = row != NULL ? row->position - selection->file_position : selection->blamed;
	return row != NULL || where == &selection->blamed;
}

static int parquet_origin(struct spw_reader *base, const void *where, struct spw_origin *origin)
{
	const struct parquet_reader *reader = (const struct parquet_reader *)base;

	origin->file = reader->progress->selection.scan.file.window.name;
	origin->head = spw_string("");
	return find_row(reader, where, &origin->offset) ? SPW_OK : SPW_DONE;
}

static int parquet_rank(struct spw_reader *base, const void *where, struct spw_rank *rank)
{
	const struct parquet_reader *reader = (const struct parquet_reader *)base;

	if (!find_row(reader, where, &rank->offset))
		return SPW_DONE;
	rank->file = reader->progress->file->rank;
	return SPW_OK;
}

static bool parquet_locate(struct spw_reader *base, const void *where, char *text, size_t size)
{
	struct spw_origin origin;

	if (parquet_origin(base, where, &origin) != SPW_OK)
		return false;
	(void)snprintf(text, size, "%s, row %" PRIu64, origin.file, origin.offset + 1);
	return true;
}

static void parquet_release(struct spw_reader *base)
{
	struct parquet_reader *reader = (struct parquet_reader *)base;
	struct progress *progress = reader->progress;

	if (progress == NULL)
		return;
	/* Each task of a survey must report what it meets. */
	if (!reader->is_sound || is_survey(progress)) {
		free_progress(progress);
		return;
	}
	spw_env_drop_kept(base->env);
	base->env->kept = (struct spw_kept){ progress, free_progress };
}

static struct spw_reader *parquet_open(struct spw_env *env, struct spw_source *source,
				       uint64_t start, uint64_t end)
{
	static const uint8_t nothing[SPW_PADDING];
	static const struct spw_table_reader_ops ops = {
		.base.next = parquet_next,
		.base.stop = parquet_stop,
		.base.origin = parquet_origin,
		.base.rank = parquet_rank,
		.base.locate = parquet_locate,
		.base.release = parquet_release,
		.ask = parquet_ask,
		.yield = parquet_yield,
		.where = parquet_where,
	};
	struct parquet_reader *reader = spw_new(env, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->base = (struct spw_reader){ &ops.base, env };
	reader->input = &source->files;
	reader->position = start;
	reader->end = spw_min(end, source->files.size);
	reader->token = spw_key_record(nothing, 0);
	return &reader->base;
}

const struct spw_source_format spw_parquet_source = {
	.name = "parquet",
	.label = "parquet",
	.reads_files = true,
	.list = spw_files_list,
	.partitions = spw_files_partitions,
	.size = spw_files_size,
	.open = parquet_open,
	.summarize = spw_files_summarize,
	.describe = spw_files_describe,
};
