/*
 * formats/output/packed.c - gzip or zstd in front of another output.
 *
 * It gathers text into blocks, and passes each on as a member (compressor.h). Most members come
 * ready-made from workers, though. What is left to compress here is the last block of each part,
 * and a head or a tail that fills a block.
 */
#include "formats/output/compressor.h"
#include "formats/output/kind.h"
#include "formats/output/output.h"

#include <assert.h>

struct packed {
	struct spw_output output;
	struct spw_output *inner;
	struct spw_compressor *compressor;
	struct spw_buffer plain; /* never a whole block, between calls */
};

static int drain(struct packed *packed)
{
	struct spw_slice member;
	int rc = spw_compressor_run(packed->compressor, spw_buffer_slice(&packed->plain), &member);

	packed->plain.size = 0;
	return rc < 0 ? rc : spw_output_append(packed->inner, member);
}

/* Even an empty part gets one member, as a file without any is no valid archive. */
static int end_part(struct packed *packed)
{
	if (packed->plain.size == 0 && spw_output_size(packed->inner) > 0)
		return SPW_OK;
	return drain(packed);
}

static int packed_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	struct packed *packed = (struct packed *)output;

	packed->plain.size = 0;
	return spw_output_seek(packed->inner, part, size);
}

static uint8_t *packed_room(struct spw_output *output, size_t *size)
{
	struct packed *packed = (struct packed *)output;

	*size = SPW_MEMBER_TEXT - packed->plain.size;
	return packed->plain.data + packed->plain.size;
}

static int packed_advance(struct spw_output *output, size_t size)
{
	struct packed *packed = (struct packed *)output;

	packed->plain.size += size;
	return packed->plain.size < SPW_MEMBER_TEXT ? SPW_OK : drain(packed);
}

static uint64_t packed_size(const struct spw_output *output)
{
	return spw_output_size(((const struct packed *)output)->inner);
}

static int packed_sync(struct spw_output *output)
{
	return spw_output_sync(((struct packed *)output)->inner);
}

static void packed_confirm(struct spw_output *output)
{
	spw_output_confirm(((struct packed *)output)->inner);
}

static struct spw_slice packed_carry(const struct spw_output *output)
{
	return spw_buffer_slice(&((const struct packed *)output)->plain);
}

static int packed_next_part(struct spw_output *output)
{
	struct packed *packed = (struct packed *)output;
	int rc = end_part(packed);

	return rc < 0 ? rc : spw_output_next_part(packed->inner);
}

static int packed_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	struct packed *packed = (struct packed *)output;
	int rc = end_part(packed);

	return rc < 0 ? rc : spw_output_finish(packed->inner, identity);
}

static int packed_publish(struct spw_output *output)
{
	return spw_output_publish(((struct packed *)output)->inner);
}

static void packed_release(struct spw_output *output)
{
	struct packed *packed = (struct packed *)output;

	spw_compressor_free(packed->compressor);
	spw_io_buffer_release(output->env, &packed->plain);
	spw_output_free(packed->inner);
}

int spw_output_append_members(struct spw_output *output, struct spw_file *from, size_t size)
{
	struct packed *packed = (struct packed *)output;

	assert(output->ops->release == packed_release);
	packed->plain.size = 0;
	return spw_output_append_file(packed->inner, from, 0, size);
}

int spw_output_pack(struct spw_output **output, enum spw_archive archive)
{
	static const struct spw_output_ops ops = {
		.seek = packed_seek,
		.room = packed_room,
		.advance = packed_advance,
		.size = packed_size,
		.sync = packed_sync,
		.confirm = packed_confirm,
		.carry = packed_carry,
		.next_part = packed_next_part,
		.finish = packed_finish,
		.publish = packed_publish,
		.release = packed_release,
	};
	struct spw_env *env = (*output)->env;
	struct packed *packed = spw_new(env, sizeof(*packed));
	int rc;

	if (packed == NULL)
		return SPW_EMEMORY;
	packed->output = **output;
	packed->output.ops = &ops;
	packed->inner = *output;
	*output = &packed->output;
	rc = spw_compressor_new(&packed->compressor, env, archive);
	return rc < 0 ? rc : spw_io_buffer_reserve(env, &packed->plain, SPW_MEMBER_TEXT);
}
