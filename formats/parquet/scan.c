#include "formats/parquet/scan.h"

#include "formats/parquet/physical.h"

#define FIRST_BATCH 16
#define USUAL_BATCH_SIZE (256 * SPW_KIB)
#define SMALLEST_PAGE ((size_t)512)
#define LARGEST_SMALL_PAGE (64 * SPW_KIB)

int spw_parquet_select(struct spw_env *env, struct spw_parquet_scan *scan,
		       const struct spw_type *const *types, const char *const *names, size_t count)
{
	struct spw_arena *arena = &scan->file.arena;
	struct spw_leaf *next;
	size_t leaf_count = 0;
	int rc = SPW_OK;

	for (size_t i = 0; i < count; i++)
		leaf_count += spw_count_leaves(types[i]);
	/* The rest of a share must hold the task's other needs, and one more page on its way
	 * through. */
	scan->pool = (struct spw_page_pool){
		.env = env,
		.file = &scan->file,
		.most_resident = env->budget.limit / 4 - spw_min(env->budget.limit / 8, SPW_MIB),
		.small_page = spw_clamp(env->budget.limit / 8 / spw_max(leaf_count, 1),
					SMALLEST_PAGE, LARGEST_SMALL_PAGE),
	};
	scan->columns = spw_arena_take(arena, count * sizeof(*scan->columns));
	scan->vectors = spw_arena_take(arena, count * sizeof(*scan->vectors));
	scan->leaves = spw_arena_take(arena, leaf_count * sizeof(*scan->leaves));
	if (scan->columns == NULL || scan->vectors == NULL || scan->leaves == NULL)
		return SPW_EMEMORY;
	next = scan->leaves;
	for (; scan->column_count < count && rc == SPW_OK; scan->column_count++) {
		size_t i = scan->column_count;

		rc = spw_assembly_init(&scan->columns[i], &scan->pool, types[i], names[i], &next);
	}
	scan->leaf_count = (size_t)(next - scan->leaves);
	scan->batch_rows = FIRST_BATCH;
	return rc;
}

int spw_parquet_hand_over(struct spw_parquet_scan *scan)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < scan->leaf_count && rc == SPW_OK; i++)
		rc = spw_witness_adopt(scan->pool.env, &scan->leaves[i].pages.witnesses);
	return rc;
}

int spw_parquet_seek(struct spw_parquet_scan *scan, uint64_t row)
{
	int rc;

	assert(row >= scan->row && row < scan->file.rows);
	scan->row = row;
	if (row < scan->file.end_row)
		return SPW_OK;
	scan->has_started = false;
	rc = spw_parquet_hand_over(scan);
	return rc < 0 ? rc : spw_parquet_find_group(&scan->file, row);
}

static const struct spw_chunk *chunk_of(const struct spw_parquet_scan *scan,
					const struct spw_node *leaf)
{
	return &SPW_ITEMS(scan->file.chunks, struct spw_chunk)[leaf->leaf];
}

/* Reads rows into all leaves, or into none. `*room` is what they may take, and then what is left.
 */
static int read_leaves(struct spw_parquet_scan *scan, size_t rows, size_t *room)
{
	uint64_t first = scan->row - scan->file.first_row;
	size_t done = 0;
	int rc = SPW_OK;

	for (; done < scan->leaf_count && rc == SPW_OK; done++) {
		struct spw_leaf *leaf = &scan->leaves[done];

		/* A leaf that has gone back to the start of a page may be inside an earlier row. */
		rc = spw_leaf_skip_to(leaf, first);
		if (rc == SPW_OK)
			rc = spw_leaf_read(leaf, rows, room);
	}
	for (size_t i = 0; rc == SPW_NO_ROOM && i < done; i++)
		spw_leaf_rewind(&scan->leaves[i]);
	return rc;
}

static int start_leaves(struct spw_parquet_scan *scan)
{
	int rc = SPW_OK;

	spw_scout_announce(&scan->scout, &scan->file, scan->row, scan->leaves, scan->leaf_count);
	for (size_t i = 0; i < scan->leaf_count && rc == SPW_OK; i++)
		rc = spw_leaf_start(&scan->leaves[i], chunk_of(scan, scan->leaves[i].pages.leaf));
	scan->has_started = true;
	return rc;
}

/* Reads up to `*count` rows into the leaves, and sizes the next batch. */
static int read_batch(struct spw_parquet_scan *scan, size_t *count)
{
	struct spw_env *env = scan->pool.env;
	size_t usual = spw_min(USUAL_BATCH_SIZE, env->largest_record / 8);
	size_t room;
	int rc;

	for (;; scan->batch_rows = spw_max(*count / 8, 1)) {
		*count = spw_min(*count, scan->batch_rows);
		room = env->largest_record;
		rc = read_leaves(scan, *count, &room);
		if (rc != SPW_NO_ROOM || *count == 1)
			break;
	}
	if (rc == SPW_NO_ROOM) {
		rc = spw_refuse_record_start(env, 2 * env->largest_record);
		spw_error_prefix(&env->error, "%s, row %ju", scan->file.window.name,
				 (uintmax_t)scan->row + 1);
	}
	scan->batch_rows = spw_clamp(*count * usual / (env->largest_record - room + 1), 1,
				     2 * spw_max(scan->batch_rows / 2 + *count / 2, 1));
	return rc;
}

int spw_parquet_read(struct spw_parquet_scan *scan, size_t most, size_t *count)
{
	int rc = scan->has_started ? SPW_OK : start_leaves(scan);

	assert(most > 0 && scan->row < scan->file.end_row);
	*count = spw_min(most, scan->file.end_row - scan->row);
	if (rc == SPW_OK)
		rc = read_batch(scan, count);
	for (size_t i = 0; i < scan->column_count && rc == SPW_OK; i++)
		rc = spw_assemble(&scan->columns[i], *count, &scan->vectors[i]);
	scan->row += *count;
	for (size_t i = 0; scan->row == scan->file.end_row && i < scan->leaf_count && rc == SPW_OK;
	     i++)
		rc = spw_leaf_check_end(&scan->leaves[i]);
	return rc;
}

/* The first writers compared all values as signed numbers, and bytes as signed characters. */
static bool has_sound_bounds(const struct spw_node *leaf, const struct spw_chunk *chunk)
{
	unsigned kind = leaf->type.kind;

	if (!chunk->has_bounds || kind < SPW_KIND_INT8 ||
	    (kind > SPW_KIND_TIMESTAMP && kind != SPW_KIND_STRING))
		return false;
	return !chunk->has_old_bounds ||
	       (leaf->physical < PHYSICAL_BYTES && !spw_kind_is_unsigned(kind));
}

void spw_parquet_bounds(const struct spw_parquet_scan *scan, size_t column,
			struct spw_column_bounds *bounds)
{
	const struct spw_node *leaf = scan->columns[column].node;
	const struct spw_chunk *chunk = chunk_of(scan, leaf);

	*bounds = (struct spw_column_bounds){ true, true };
	if (leaf->type.child_count > 0)
		return;
	bounds->may_have_nulls = chunk->nulls != 0;
	bounds->may_have_values = chunk->nulls < 0 || (uint64_t)chunk->nulls != chunk->entries;
	bounds->is_known = has_sound_bounds(leaf, chunk);
	for (size_t i = 0; i < 2 && bounds->is_known; i++) {
		struct spw_slice stored =
			chunk->bound_sizes[i] == 0
				? spw_bytes(bounds->room[i], 0)
				: spw_bytes(scan->file.bounds.data + chunk->bound_starts[i],
					    chunk->bound_sizes[i]);

		bounds->values[i] = stored;
		if (leaf->type.width == 0)
			continue;
		bounds->values[i] = spw_bytes(bounds->room[i], leaf->type.width);
		bounds->is_known = (leaf->width == 0 || stored.size == leaf->width) &&
				   spw_value_from_stored(leaf, stored, bounds->room[i]);
	}
}

void spw_parquet_scan_close(struct spw_env *env, struct spw_parquet_scan *scan)
{
	for (size_t i = 0; i < scan->column_count; i++)
		spw_assembly_release(env, &scan->columns[i]);
	for (size_t i = 0; i < scan->leaf_count; i++)
		spw_leaf_release(&scan->leaves[i]);
	if (scan->pool.env != NULL)
		spw_page_pool_release(&scan->pool);
	spw_scout_release(env, &scan->scout);
	spw_parquet_close(env, &scan->file);
	*scan = (struct spw_parquet_scan){ .row = 0 };
}
