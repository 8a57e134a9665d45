#include "formats/compression/unpacker.h"

#include "formats/compression/bzip2_primer.h"
#include "formats/compression/library_memory.h"
#include "formats/compression/xz.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for a context with our allocator */
#define LZ4F_STATIC_LINKING_ONLY /* likewise */
#include <assert.h>
#include <bzlib.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* In zlib's `data_type`: it has stopped before a block, as it first does after the header. */
#define ZLIB_BEFORE_BLOCK 128

#define BZIP2_HEADER_SIZE 4

/* Larger units are not decoded side by side, since each is written out whole. */
#define LARGEST_MEMBER (64 * SPW_MIB)
#define LARGEST_BLOCK (256 * SPW_MIB)

struct spw_unpacker {
	struct spw_library_memory heap;
	enum spw_archive archive;
	bool in_member;
	uint64_t members; /* begun */
	uint64_t offset;  /* in the archive */
	uint64_t text_offset;
	struct spw_restart_point point; /* the latest, but for those inside gzip */
	bool is_after_block;            /* nothing has happened since one ended */
	struct spw_past past;

	/* For spw_unpacker_grain(), in decompressed bytes. */
	uint64_t member_start, largest_member, largest_block;
	bool has_ended_member;

	z_stream zlib; /* for deflate, and for gzip's headers */
	struct inflate_state *gzip;
	bool in_header; /* of a gzip member */
	ZSTD_DCtx *zstd;
	bz_stream bzip2;
	bool in_block; /* some of a bzip2 block's text has come out */
	uint32_t block_checksum;
	struct spw_xz xz;
	LZ4F_dctx *lz4;
};

static bool begin_zlib(struct spw_unpacker *unpacker)
{
	z_stream *stream = &unpacker->zlib;
	int bits = unpacker->archive == SPW_GZIP ? SPW_GZIP_WINDOW_BITS : SPW_ZLIB_WINDOW_BITS;

	if (unpacker->members > 0)
		return inflateReset(stream) == Z_OK;
	*stream = (z_stream){ .zalloc = spw_library_memory_allocate_items,
			      .zfree = spw_library_memory_free,
			      .opaque = &unpacker->heap };
	return inflateInit2(stream, bits) == Z_OK;
}

static enum spw_flow_status run_zlib(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	z_stream *stream = &unpacker->zlib;
	int status;

	stream->next_in = flow->from;
	stream->avail_in = flow->available;
	stream->next_out = flow->to;
	stream->avail_out = flow->room;
	status = inflate(stream, unpacker->in_header ? Z_BLOCK : Z_NO_FLUSH);
	flow->available = stream->avail_in;
	flow->room = stream->avail_out;
	flow->problem = stream->msg;
	if (status == Z_OK || status == Z_BUF_ERROR)
		return SPW_GOES_ON;
	if (status == Z_STREAM_END)
		return SPW_MEMBER_ENDED;
	return status == Z_MEM_ERROR ? SPW_NO_MEMORY : SPW_DAMAGED;
}

static bool begin_gzip(struct spw_unpacker *unpacker)
{
	if (unpacker->members == 0)
		unpacker->gzip =
			spw_library_memory_allocate(&unpacker->heap, sizeof(*unpacker->gzip));
	if (unpacker->gzip == NULL)
		return false;
	isal_inflate_init(unpacker->gzip);
	unpacker->gzip->crc_flag = ISAL_GZIP_NO_HDR_VER;
	unpacker->in_header = true;
	return begin_zlib(unpacker);
}

static const char *gzip_problem(int status)
{
	switch (status) {
	case ISAL_INVALID_BLOCK:
		return "invalid block";
	case ISAL_INVALID_SYMBOL:
		return "invalid code";
	case ISAL_INVALID_LOOKBACK:
		return "invalid distance too far back";
	case ISAL_INCORRECT_CHECKSUM:
		return "incorrect data check";
	default:
		return NULL;
	}
}

/* zlib reads the header, because ISA-L misreads one that does not arrive in one piece. */
static enum spw_flow_status run_gzip(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	struct inflate_state *state = unpacker->gzip;
	int status;

	if (unpacker->in_header) {
		enum spw_flow_status of_header = run_zlib(unpacker, flow);

		unpacker->in_header = (unpacker->zlib.data_type & ZLIB_BEFORE_BLOCK) == 0;
		return of_header;
	}
	state->next_in = (uint8_t *)flow->from;
	state->avail_in = flow->available;
	state->next_out = flow->to;
	state->avail_out = flow->room;
	status = isal_inflate(state);
	flow->available = state->avail_in;
	flow->room = state->avail_out;
	flow->problem = gzip_problem(status);
	if (status != ISAL_DECOMP_OK)
		return SPW_DAMAGED;
	return state->block_state == ISAL_BLOCK_FINISH ? SPW_MEMBER_ENDED : SPW_GOES_ON;
}

static bool begin_zstd(struct spw_unpacker *unpacker)
{
	ZSTD_customMem allocator = { spw_library_memory_allocate, spw_library_memory_free,
				     &unpacker->heap };

	if (unpacker->members > 0)
		return true;
	unpacker->zstd = ZSTD_createDCtx_advanced(allocator);
	return unpacker->zstd != NULL &&
	       !ZSTD_isError(ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax,
						    ZSTD_WINDOWLOG_MAX));
}

static enum spw_flow_status run_zstd(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	ZSTD_inBuffer in = { flow->from, flow->available, 0 };
	ZSTD_outBuffer out = { flow->to, flow->room, 0 };
	size_t status = ZSTD_decompressStream(unpacker->zstd, &out, &in);

	flow->available -= in.pos;
	flow->room -= out.pos;
	if (!ZSTD_isError(status))
		return status == 0 ? SPW_MEMBER_ENDED : SPW_GOES_ON;
	flow->problem = ZSTD_getErrorName(status);
	return ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation ? SPW_NO_MEMORY
									 : SPW_DAMAGED;
}

static bool begin_bzip2(struct spw_unpacker *unpacker)
{
	spw_library_memory_release(&unpacker->heap);
	unpacker->bzip2 = (bz_stream){ .bzalloc = spw_library_memory_allocate_ints,
				       .bzfree = spw_library_memory_free,
				       .opaque = &unpacker->heap };
	unpacker->in_block = false;
	unpacker->block_checksum = 0;
	return BZ2_bzDecompressInit(&unpacker->bzip2, 0, 0) == BZ_OK;
}

static enum spw_flow_status call_bzip2(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	bz_stream *stream = &unpacker->bzip2;
	int status;

	stream->next_in = (char *)flow->from;
	stream->avail_in = flow->available;
	stream->next_out = (char *)flow->to;
	stream->avail_out = flow->room;
	status = BZ2_bzDecompress(stream);
	flow->available = stream->avail_in;
	flow->room = stream->avail_out;
	if (status == BZ_OK)
		return SPW_GOES_ON;
	if (status == BZ_STREAM_END)
		return SPW_MEMBER_ENDED;
	return status == BZ_MEM_ERROR ? SPW_NO_MEMORY : SPW_DAMAGED;
}

/*
 * libbz2 reads all of a block, and not a byte more, before it writes any of it. It is given either
 * room or input but never both, and so it stops at the end of each block.
 */
static enum spw_flow_status run_bzip2(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	struct spw_flow output = { .to = flow->to, .room = flow->room };
	struct spw_flow input = { .from = flow->from, .available = flow->available };
	enum spw_flow_status status = call_bzip2(unpacker, &output);
	size_t made = flow->room - output.room;
	uint64_t taken = unpacker->offset - unpacker->point.offset;

	flow->room = output.room;
	unpacker->in_block |= made > 0;
	unpacker->block_checksum = crc32_ieee(unpacker->block_checksum, flow->to, made);
	if (status == SPW_GOES_ON && unpacker->in_block && output.room > 0) {
		spw_past_add(&unpacker->past, 1, unpacker->block_checksum);
		unpacker->block_checksum = 0;
		unpacker->in_block = false;
		return SPW_BLOCK_ENDED;
	}
	if (status != SPW_GOES_ON || made > 0)
		return status;
	if (unpacker->past.setting == 0 && taken + flow->available >= BZIP2_HEADER_SIZE)
		unpacker->past.setting = flow->from[BZIP2_HEADER_SIZE - 1 - taken];
	status = call_bzip2(unpacker, &input);
	flow->available = input.available;
	return status;
}

static bool begin_xz(struct spw_unpacker *unpacker)
{
	spw_xz_begin(&unpacker->xz, &unpacker->heap, false);
	return true;
}

static enum spw_flow_status run_xz(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	return spw_xz_run(&unpacker->xz, &unpacker->past, flow);
}

/* Some builds of LZ4 1.10 do not export it. The rest of the library must still load beside them. */
#pragma weak LZ4F_createDecompressionContext_advanced

static bool begin_lz4(struct spw_unpacker *unpacker)
{
	LZ4F_CustomMem allocator = { .customAlloc = spw_library_memory_allocate,
				     .customFree = spw_library_memory_free,
				     .opaqueState = &unpacker->heap };

	if (LZ4F_createDecompressionContext_advanced == NULL) {
		spw_error_format(
			&unpacker->heap.env->error, SPW_EINVAL,
			"this build of liblz4 takes no allocator, so it cannot keep to the "
			"memory; decompress the file first");
		return false;
	}
	unpacker->heap.windowless = true;
	if (unpacker->members == 0)
		unpacker->lz4 = LZ4F_createDecompressionContext_advanced(allocator, LZ4F_VERSION);
	return unpacker->lz4 != NULL;
}

static enum spw_flow_status run_lz4(struct spw_unpacker *unpacker, struct spw_flow *flow)
{
	size_t taken = flow->available;
	size_t made = flow->room;
	size_t status = LZ4F_decompress(unpacker->lz4, flow->to, &made, flow->from, &taken, NULL);

	flow->available -= taken;
	flow->room -= made;
	if (!LZ4F_isError(status))
		return status == 0 ? SPW_MEMBER_ENDED : SPW_GOES_ON;
	if (-status == LZ4F_ERROR_frameType_unknown)
		flow->problem = "no frame starts there; Hadoop's own LZ4 blocks cannot be read";
	return -status == LZ4F_ERROR_allocation_failed ? SPW_NO_MEMORY : SPW_DAMAGED;
}

/* No library needs a call to end it, as all that it holds is freed with the heap. */
static const struct library {
	bool (*begin_member)(struct spw_unpacker *unpacker);
	enum spw_flow_status (*run)(struct spw_unpacker *unpacker, struct spw_flow *flow);
} libraries[] = {
	[SPW_GZIP] = { begin_gzip, run_gzip },    [SPW_ZSTD] = { begin_zstd, run_zstd },
	[SPW_BZIP2] = { begin_bzip2, run_bzip2 }, [SPW_XZ] = { begin_xz, run_xz },
	[SPW_DEFLATE] = { begin_zlib, run_zlib }, [SPW_LZ4] = { begin_lz4, run_lz4 },
};

struct spw_unpacker *spw_unpacker_new(struct spw_env *env, enum spw_archive archive)
{
	struct spw_unpacker *unpacker = spw_new(env, sizeof(*unpacker));

	assert(archive != SPW_NO_ARCHIVE);
	if (unpacker != NULL) {
		unpacker->heap.env = env;
		unpacker->archive = archive;
	}
	return unpacker;
}

static int refuse_damage(const struct spw_unpacker *unpacker, const char *problem)
{
	return spw_error_set(&unpacker->heap.env->error, SPW_EDATA,
			     "damaged or not %s data before offset %ju (%s); get the file again, "
			     "or name its true --compression",
			     spw_archive_name(unpacker->archive), (uintmax_t)unpacker->offset,
			     problem != NULL ? problem : "it fails the format's checks");
}

static int refuse_truncation(const struct spw_unpacker *unpacker)
{
	return spw_error_set(&unpacker->heap.env->error, SPW_EDATA,
			     "the %s data is cut short after %ju bytes; get the file again",
			     spw_archive_name(unpacker->archive), (uintmax_t)unpacker->offset);
}

/* An allocation may also fail because the spill that was to make room for it did. */
static int refuse_memory(const struct spw_unpacker *unpacker)
{
	struct spw_error *error = &unpacker->heap.env->error;

	if (error->code < 0)
		return (int)error->code;
	return spw_error_set(error, SPW_EMEMORY, "the %s decoder ran out of memory",
			     spw_archive_name(unpacker->archive));
}

static void take(struct spw_unpacker *unpacker, struct spw_slice *packed, size_t size)
{
	*packed = spw_bytes((const uint8_t *)packed->data + size, packed->size - size);
	unpacker->offset += size;
}

/* A block of bzip2 ends inside a byte, which the next one needs too. */
static void end_block(struct spw_unpacker *unpacker)
{
	unpacker->largest_block = spw_max(unpacker->largest_block,
					  unpacker->text_offset - unpacker->point.text_offset);
	unpacker->point =
		(struct spw_restart_point){ unpacker->offset - (unpacker->archive == SPW_BZIP2),
					    unpacker->text_offset, SPW_AFTER_BLOCK,
					    unpacker->past };
}

static int run_member(struct spw_unpacker *unpacker, struct spw_slice *packed,
		      struct spw_buffer *plain)
{
	size_t room = plain->capacity - plain->size;
	struct spw_flow flow = { packed->data, packed->size, plain->data + plain->size, room,
				 NULL };
	enum spw_flow_status status = libraries[unpacker->archive].run(unpacker, &flow);
	size_t made = room - flow.room;
	bool at_end = packed->size == 0;

	take(unpacker, packed, packed->size - flow.available);
	plain->size += made;
	unpacker->text_offset += made;
	unpacker->largest_member =
		spw_max(unpacker->largest_member, unpacker->text_offset - unpacker->member_start);
	unpacker->in_member = status != SPW_MEMBER_ENDED;
	unpacker->has_ended_member |= status == SPW_MEMBER_ENDED && unpacker->largest_member > 0;
	unpacker->is_after_block = status == SPW_BLOCK_ENDED;
	if (status == SPW_BLOCK_ENDED)
		end_block(unpacker);
	if (status == SPW_NO_MEMORY)
		return refuse_memory(unpacker);
	if (status == SPW_DAMAGED)
		return refuse_damage(unpacker, flow.problem);
	if (status == SPW_GOES_ON && at_end && made == 0)
		return refuse_truncation(unpacker);
	return spw_library_memory_fill(&unpacker->heap, made);
}

static int begin_member(struct spw_unpacker *unpacker)
{
	if (!libraries[unpacker->archive].begin_member(unpacker))
		return refuse_memory(unpacker);
	unpacker->point = (struct spw_restart_point){ unpacker->offset, unpacker->text_offset,
						      SPW_BEFORE_MEMBER };
	unpacker->past = (struct spw_past){ 0 };
	unpacker->member_start = unpacker->text_offset;
	unpacker->members++;
	return SPW_OK;
}

int spw_unpacker_run(struct spw_unpacker *unpacker, struct spw_slice *packed,
		     struct spw_buffer *plain)
{
	uint64_t offset = unpacker->offset;
	int rc;

	assert(plain->size < plain->capacity);
	if (unpacker->in_member)
		return run_member(unpacker, packed, plain);
	if (packed->size == 0)
		return unpacker->members > 0 ? SPW_DONE : refuse_truncation(unpacker);
	while (unpacker->members > 0 && packed->size > 0 && *(const uint8_t *)packed->data == 0)
		take(unpacker, packed, 1);
	if (unpacker->offset > offset)
		return SPW_OK;
	rc = begin_member(unpacker);
	return rc < 0 ? rc : run_member(unpacker, packed, plain);
}

bool spw_unpacker_is_at_boundary(const struct spw_unpacker *unpacker,
				 struct spw_restart_point *point)
{
	*point = unpacker->point;
	if (unpacker->in_member)
		return unpacker->is_after_block;
	*point = (struct spw_restart_point){ unpacker->offset, unpacker->text_offset,
					     SPW_BEFORE_MEMBER };
	return true;
}

/* Whole members come first, as the end of one that was entered at a block cannot be checked. */
struct spw_grain spw_unpacker_grain(const struct spw_unpacker *unpacker)
{
	uint64_t block = spw_max(unpacker->largest_block, spw_xz_block_size(&unpacker->xz));

	if (unpacker->has_ended_member && unpacker->largest_member <= LARGEST_MEMBER &&
	    unpacker->archive != SPW_DEFLATE)
		return (struct spw_grain){ unpacker->largest_member, SPW_BEFORE_MEMBER };
	return (struct spw_grain){ block <= LARGEST_BLOCK ? block : 0, SPW_AFTER_BLOCK,
				   unpacker->past.setting };
}

struct spw_slice spw_unpacker_save(const struct spw_unpacker *unpacker,
				   struct spw_restart_point *point)
{
	*point = unpacker->point;
	if (unpacker->archive != SPW_GZIP || !unpacker->in_member || unpacker->in_header)
		return spw_bytes(NULL, 0);
	*point = (struct spw_restart_point){ unpacker->offset, unpacker->text_offset,
					     SPW_INSIDE_GZIP };
	return spw_bytes(unpacker->gzip, sizeof(*unpacker->gzip));
}

static int restore_bzip2(struct spw_unpacker *unpacker, struct spw_slice *packed)
{
	struct spw_past past = unpacker->past;
	struct spw_bzip2_primer primer;
	uint8_t text[SPW_BZIP2_PRIMER_SIZE];
	struct spw_flow flow = { .from = primer.bytes, .to = text, .room = sizeof(text) };
	int rc;

	if (packed->size < SPW_BZIP2_SEAM_SIZE) {
		take(unpacker, packed, packed->size);
		return refuse_truncation(unpacker);
	}
	spw_library_memory_release(&unpacker->heap);
	rc = spw_bzip2_primer_make(unpacker->heap.env, &primer, past, packed->data);
	if (rc != SPW_OK)
		return rc < 0 ? rc : refuse_damage(unpacker, NULL);
	if (!begin_bzip2(unpacker))
		return refuse_memory(unpacker);
	flow.available = primer.size;
	if (call_bzip2(unpacker, &flow) == SPW_NO_MEMORY)
		return refuse_memory(unpacker);
	assert(flow.available == 0 &&
	       crc32_ieee(0, text, sizeof(text) - flow.room) == past.checksum);
	take(unpacker, packed, 1);
	return SPW_OK;
}

static void restore_gzip(struct spw_unpacker *unpacker, struct spw_slice state)
{
	assert(state.size == sizeof(*unpacker->gzip));
	/* Its only pointers are to its input and output, and each run sets those. */
	memcpy(unpacker->gzip, state.data, state.size);
	unpacker->in_header = false;
}

int spw_unpacker_restore(struct spw_unpacker *unpacker, const struct spw_restart_point *point,
			 struct spw_slice state, struct spw_slice *packed)
{
	/* The first member sets the library up. */
	int rc = unpacker->members > 0 ? SPW_OK : begin_member(unpacker);

	if (rc < 0)
		return rc;
	unpacker->offset = point->offset;
	unpacker->text_offset = point->text_offset;
	unpacker->member_start = point->text_offset;
	unpacker->in_member = point->kind != SPW_BEFORE_MEMBER;
	unpacker->is_after_block = point->kind == SPW_AFTER_BLOCK;
	if (point->kind == SPW_INSIDE_GZIP) {
		restore_gzip(unpacker, state);
		return SPW_OK;
	}
	unpacker->point = *point;
	unpacker->past = point->past;
	if (unpacker->is_after_block && unpacker->archive == SPW_BZIP2)
		return restore_bzip2(unpacker, packed);
	if (unpacker->is_after_block)
		spw_xz_begin(&unpacker->xz, &unpacker->heap, true);
	/* These two libraries go from member to member by themselves, so they need telling. */
	if (unpacker->zstd != NULL)
		(void)ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
	if (unpacker->lz4 != NULL)
		LZ4F_resetDecompressionContext(unpacker->lz4);
	return SPW_OK;
}

void (*spw_unpacker_library(void))(void)
{
	return (void (*)(void))isal_inflate;
}

size_t spw_unpacker_memory_used(const struct spw_unpacker *unpacker)
{
	return spw_unpacker_memory(unpacker) - (unpacker->heap.window.size - unpacker->heap.filled);
}

size_t spw_unpacker_memory(const struct spw_unpacker *unpacker)
{
	return spw_library_memory_size(&unpacker->heap);
}

int spw_unpacker_reserve(struct spw_unpacker *unpacker)
{
	return spw_library_memory_fill(&unpacker->heap, SIZE_MAX);
}

void spw_unpacker_free(struct spw_unpacker *unpacker)
{
	if (unpacker == NULL)
		return;
	spw_library_memory_release(&unpacker->heap);
	spw_delete(unpacker->heap.env, unpacker);
}
