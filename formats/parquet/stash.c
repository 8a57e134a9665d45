#include "formats/parquet/stash.h"

#include "formats/parquet/schema.h"
#include "spill/scratch.h"

#define WRITE_SIZE (128 * SPW_KIB)

/* A layer is the streams of each leaf in turn, and then a directory with one of these for each. */
struct listing {
	uint64_t offset;
	uint64_t entries;
	uint64_t values_size;
};

static void describe(struct spw_stash *stash, const struct spw_type *type, unsigned repetition,
		     unsigned definition)
{
	bool is_list = spw_kind_is_nested(type->kind) && type->kind != SPW_KIND_STRUCT;
	struct spw_element element;

	for (size_t i = 0; i < type->child_count; i++)
		describe(stash, type->children[i], repetition + is_list,
			 definition + is_list + !type->children[i]->required);
	if (spw_kind_is_nested(type->kind))
		return;
	element = spw_element_of(type);
	stash->leaves[stash->leaf_count++] =
		(struct spw_stashed_leaf){ .type = type,
					   .physical = element.physical,
					   .greatest = { repetition, definition },
					   .width = spw_element_width(&element) };
}

int spw_stash_init(struct spw_stash *stash, struct spw_env *env, const struct spw_type *columns,
		   size_t allowance)
{
	stash->env = env;
	stash->columns = columns;
	stash->allowance = allowance;
	stash->leaves = spw_new(env, spw_count_leaves(columns) * sizeof(*stash->leaves));
	if (stash->leaves == NULL)
		return SPW_EMEMORY;
	describe(stash, columns, 0, 0);
	return SPW_OK;
}

static void release_streams(struct spw_stash *stash)
{
	for (size_t i = 0; i < stash->leaf_count; i++) {
		for (size_t stream = 0; stream < SPW_STREAMS; stream++)
			spw_buffer_release(stash->env, &stash->leaves[i].streams[stream]);
	}
}

void spw_stash_release(struct spw_stash *stash)
{
	if (stash->env == NULL)
		return;
	release_streams(stash);
	spw_delete(stash->env, stash->leaves);
	spw_file_release(stash->env, &stash->scratch);
	spw_buffer_release(stash->env, &stash->layers);
	spw_buffer_release(stash->env, &stash->buffer);
}

static void empty_leaves(struct spw_stash *stash)
{
	for (size_t i = 0; i < stash->leaf_count; i++) {
		stash->leaves[i].entries = 0;
		for (size_t stream = 0; stream < SPW_STREAMS; stream++)
			stash->leaves[i].streams[stream].size = 0;
	}
}

void spw_stash_clear(struct spw_stash *stash)
{
	empty_leaves(stash);
	spw_buffer_release(stash->env, &stash->buffer);
	stash->layers.size = 0;
	stash->scratch_size = 0;
}

/* Layers */

static int write_out(struct spw_stash *stash, struct spw_slice bytes)
{
	uint64_t offset = stash->scratch_size;

	stash->scratch_size += bytes.size;
	return bytes.size > 0
		       ? spw_file_write(stash->env, &stash->scratch, bytes.data, bytes.size, offset)
		       : SPW_OK;
}

static int drain(struct spw_stash *stash)
{
	struct spw_slice gathered = spw_buffer_slice(&stash->buffer);

	stash->buffer.size = 0;
	return write_out(stash, gathered);
}

/* Small writes are gathered. */
static int put(struct spw_stash *stash, struct spw_slice bytes)
{
	int rc = stash->buffer.size + bytes.size > WRITE_SIZE ? drain(stash) : SPW_OK;

	if (rc < 0 || bytes.size > WRITE_SIZE)
		return rc < 0 ? rc : write_out(stash, bytes);
	return spw_buffer_append(stash->env, &stash->buffer, bytes.data, bytes.size);
}

static int make_layer(struct spw_stash *stash)
{
	uint64_t offset = stash->scratch_size;
	int rc = stash->scratch.path != NULL
			 ? SPW_OK
			 : spw_scratch_open(stash->env, &stash->scratch, "rows");

	for (size_t i = 0; i < stash->leaf_count * SPW_STREAMS && rc == SPW_OK; i++)
		rc = put(stash, spw_buffer_slice(
					&stash->leaves[i / SPW_STREAMS].streams[i % SPW_STREAMS]));
	for (size_t i = 0; i < stash->leaf_count && rc == SPW_OK; i++) {
		const struct spw_stashed_leaf *leaf = &stash->leaves[i];
		struct listing listing = { offset, leaf->entries, leaf->streams[SPW_VALUES].size };

		for (size_t stream = 0; stream < SPW_STREAMS; stream++)
			offset += leaf->streams[stream].size;
		rc = put(stash, spw_bytes(&listing, sizeof(listing)));
	}
	if (rc == SPW_OK)
		rc = drain(stash);
	empty_leaves(stash);
	return rc < 0 ? rc : spw_buffer_append(stash->env, &stash->layers, &offset, sizeof(offset));
}

int spw_stash_settle(struct spw_stash *stash)
{
	size_t size = 0;
	size_t capacity = 0;
	int rc;

	for (size_t i = 0; i < stash->leaf_count; i++) {
		for (size_t stream = 0; stream < SPW_STREAMS; stream++) {
			size += stash->leaves[i].streams[stream].size;
			capacity += stash->leaves[i].streams[stream].capacity;
		}
	}
	if (size < stash->allowance / 2 && capacity < stash->allowance)
		return SPW_OK;
	rc = make_layer(stash);
	/* Otherwise each buffer would keep the size of its fullest layer. */
	if (capacity >= stash->allowance)
		release_streams(stash);
	return rc;
}

int spw_stash_close(struct spw_stash *stash, size_t *pieces)
{
	int rc = SPW_OK;

	if (stash->layers.size > 0) {
		rc = make_layer(stash);
		release_streams(stash);
	}
	*pieces = spw_max(SPW_LENGTH(stash->layers, uint64_t), 1);
	return rc;
}

static int read_back(struct spw_stash *stash, void *data, size_t size, uint64_t offset)
{
	size_t got = 0;
	int rc = spw_file_read(stash->env, &stash->scratch, data, size, offset, &got);

	if (rc == SPW_OK && got < size)
		return spw_error_set(&stash->env->error, SPW_EIO, "%s is cut short",
				     stash->scratch.path);
	return rc;
}

int spw_stash_piece(struct spw_stash *stash, size_t leaf, size_t number,
		    struct spw_stashed_piece *piece)
{
	const struct spw_stashed_leaf *stashed = &stash->leaves[leaf];
	struct listing listing;
	struct spw_slice rest;
	size_t size;
	int rc;

	if (stash->layers.size == 0) {
		piece->entries = stashed->entries;
		for (size_t stream = 0; stream < SPW_STREAMS; stream++)
			piece->streams[stream] = spw_buffer_slice(&stashed->streams[stream]);
		return SPW_OK;
	}
	rc = read_back(stash, &listing, sizeof(listing),
		       SPW_ITEMS(stash->layers, uint64_t)[number] + leaf * sizeof(listing));
	if (rc < 0)
		return rc;
	size = listing.values_size +
	       listing.entries * ((stashed->greatest[0] > 0) + (stashed->greatest[1] > 0));
	rc = spw_buffer_reserve(stash->env, &stash->buffer, size);
	if (rc < 0)
		return rc;
	rest = spw_bytes(stash->buffer.data, size);
	piece->entries = listing.entries;
	for (size_t kind = 0; kind < SPW_VALUES; kind++)
		piece->streams[kind] =
			spw_take_bytes(&rest, stashed->greatest[kind] > 0 ? listing.entries : 0);
	piece->streams[SPW_VALUES] = rest;
	return read_back(stash, stash->buffer.data, size, listing.offset);
}
