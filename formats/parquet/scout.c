#include "formats/parquet/scout.h"

#include "spill/fs/local.h"

#define MOST_CHUNKS_AHEAD 64
#define GROWTH 4
/* The cache is about two thirds of the network's memory, and the current row group needs some. */
#define MEMORY_FRACTION 3

/* Announces the chunks of the row group that `described` is at. Returns their size. */
static uint64_t announce(struct spw_parquet_file *file, const struct spw_parquet_file *described,
			 const struct spw_leaf *leaves, size_t count,
			 enum spw_expectation expectation)
{
	uint64_t size = 0;

	for (size_t i = 0; i < count; i++) {
		const struct spw_chunk *chunk =
			&SPW_ITEMS(described->chunks, struct spw_chunk)[leaves[i].pages.leaf->leaf];

		spw_file_expect(file->reader.env, &file->window.file, chunk->offset, chunk->size,
				expectation);
		size += chunk->size;
	}
	return size;
}

static int catch_up(struct spw_parquet_file *ahead, struct spw_parquet_file *file)
{
	ahead->window.name = file->window.name;
	ahead->schema = file->schema;
	ahead->rows = file->rows;
	ahead->groups_left = file->groups_left;
	ahead->end_row = file->end_row;
	ahead->reader = file->reader;
	ahead->reader.buffer = &ahead->text;
	spw_thrift_seek(&ahead->reader, spw_thrift_offset(&file->reader));
	return spw_buffer_reserve(file->reader.env, &ahead->chunks, file->chunks.size);
}

/* Damage is left for the scan to find, and so are the witnesses of the footer. */
static void look_ahead(struct spw_scout *scout, struct spw_parquet_file *file, uint64_t groups,
		       const struct spw_leaf *leaves, size_t count)
{
	struct spw_parquet_file *ahead = &scout->ahead;
	struct spw_env *env = file->reader.env;
	struct spw_witness_log *witnesses = env->witnesses;
	int rc = ahead->end_row < file->end_row ? catch_up(ahead, file) : ahead->reader.rc;

	env->witnesses = NULL;
	while (rc == SPW_OK && file->groups_left - ahead->groups_left < groups &&
	       ahead->end_row < spw_min(scout->end_row, file->rows)) {
		rc = spw_parquet_find_group(ahead, ahead->end_row);
		if (rc == SPW_OK)
			(void)announce(file, ahead, leaves, count, SPW_EXPECT_NEXT);
	}
	env->witnesses = witnesses;
}

void spw_scout_announce(struct spw_scout *scout, struct spw_parquet_file *file, uint64_t row,
			const struct spw_leaf *leaves, size_t count)
{
	struct spw_env *env = file->reader.env;
	uint64_t size, groups;

	if (spw_file_is_local(&file->window.file))
		return;
	spw_file_expect(env, &file->window.file, 0, 0, SPW_EXPECT_NOTHING);
	size = announce(file, file, leaves, count,
			row == file->first_row ? SPW_EXPECT_ALL : SPW_EXPECT_SOME);
	/* A scan that has just begun is presumed to skip nothing. */
	scout->streak =
		scout->expected_row == 0 || row == scout->expected_row ? scout->streak + 1 : 0;
	scout->expected_row = file->end_row;
	groups = spw_min(GROWTH * scout->streak, MOST_CHUNKS_AHEAD / spw_max(count, 1));
	groups = spw_min(groups, env->network.memory / MEMORY_FRACTION / (size + 1));
	if (groups > 0)
		look_ahead(scout, file, groups, leaves, count);
}

void spw_scout_release(struct spw_env *env, struct spw_scout *scout)
{
	spw_buffer_release(env, &scout->ahead.text);
	spw_buffer_release(env, &scout->ahead.chunks);
	spw_buffer_release(env, &scout->ahead.bounds);
}
