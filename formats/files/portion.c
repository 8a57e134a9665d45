#include "formats/files/portion.h"

#define BUFFER_SIZE (256 * SPW_KIB)
#define MOST_GUESSES 8

struct decoding {
	struct spw_decoder *decoder;
	const struct spw_portion_order *order;
	struct spw_file *text;
	struct spw_buffer buffer;
	struct spw_portion *portion;
};

/* Notes the boundary at which the decoder is, if any. True if the portion ends there. */
static bool ends_here(struct decoding *decoding)
{
	const struct spw_portion_order *order = decoding->order;
	struct spw_restart_point boundary;

	if (!spw_decoder_is_at_boundary(decoding->decoder, &boundary))
		return false;
	/* A member that was entered in its middle cannot be checked, so its end must not count. */
	if (boundary.kind != order->grain.kind)
		return boundary.kind == SPW_BEFORE_MEMBER;
	decoding->portion->last = boundary;
	return boundary.offset >= order->to;
}

static int decode_from(struct decoding *decoding, uint64_t offset)
{
	const struct spw_portion_order *order = decoding->order;
	struct spw_decoder *decoder = decoding->decoder;
	struct spw_env *env = decoder->env;
	int rc = SPW_OK;

	decoding->portion->first = (struct spw_restart_point){
		.offset = offset, .kind = order->grain.kind, .past.setting = order->grain.setting
	};
	spw_decoder_skip_to(decoder, &decoding->portion->first);
	/* Members may be tiny. Blocks never are, and the last before a member's end is wanted. */
	decoder->stop = order->grain.kind == SPW_BEFORE_MEMBER ? order->to : 0;
	while (rc == SPW_OK && decoder->offset <= order->most_text) {
		uint64_t place = decoder->offset;

		if (atomic_load(&env->cancelled))
			return spw_error_set(&env->error, SPW_ECANCELLED, "the job was cancelled");
		rc = spw_decoder_step(decoder, decoding->buffer.data, BUFFER_SIZE);
		if (rc == SPW_OK && decoder->offset > place)
			rc = spw_file_write(env, decoding->text, decoding->buffer.data,
					    decoder->offset - place, place);
		if (rc == SPW_OK && ends_here(decoding))
			break;
	}
	return rc;
}

int spw_portion_decode(struct spw_decoder *decoder, const struct spw_portion_order *order,
		       struct spw_file *text, struct spw_portion *portion)
{
	struct decoding decoding = { decoder, order, text, .portion = portion };
	struct spw_env *env = decoder->env;
	uint64_t offset = order->from;
	int rc = spw_buffer_reserve(env, &decoding.buffer, BUFFER_SIZE);

	*portion = (struct spw_portion){ 0 };
	for (int guess = 0; guess < MOST_GUESSES && rc == SPW_OK; guess++, offset++) {
		rc = spw_decoder_guess_boundary(decoder, order->grain.kind, &offset, order->to);
		if (rc == SPW_OK)
			rc = decode_from(&decoding, offset);
		if (rc != SPW_EDATA || portion->last.offset > 0)
			break;
		env->error = (struct spw_error){ .code = SPW_OK };
		rc = SPW_OK;
	}
	spw_buffer_release(env, &decoding.buffer);
	if (rc < 0 && rc != SPW_EDATA && rc != SPW_EMEMORY)
		return rc;
	env->error = (struct spw_error){ .code = SPW_OK };
	return spw_file_truncate(env, text, portion->last.text_offset);
}

bool spw_portion_continue(const struct spw_portion *portion, struct spw_restart_point *boundary)
{
	const struct spw_restart_point *first = &portion->first;
	const struct spw_restart_point *last = &portion->last;

	if (last->offset == 0 || first->offset != boundary->offset || first->kind != boundary->kind)
		return false;
	if (first->kind == SPW_AFTER_BLOCK) {
		if (first->past.setting != boundary->past.setting)
			return false;
		spw_past_add(&boundary->past, last->past.blocks, last->past.checksum);
	}
	boundary->offset = last->offset;
	boundary->text_offset += last->text_offset;
	return true;
}
