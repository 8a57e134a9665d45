#include "engine/schedule/restarts.h"

#include "engine/graph/job.h"
#include "engine/graph/stage.h"
#include "engine/os/code.h"

/* A point is worth its commit only if it saves decoding this many times its size. */
#define TEXT_PER_BYTE 64

/* Followed by the decoder's state, if it has any. */
struct stored_point {
	uint64_t position;
	struct spw_digest library; /* the build that the state is for */
	struct spw_restart_point point;
};

_Static_assert(sizeof(struct stored_point) == 56, "this is stored as it is");

struct search {
	struct spw_restarts *restarts;
	uint64_t from, to; /* the positions of the points that would help */
	struct spw_digest library;
	struct stored_point best; /* its position is 0 until one is found */
	struct spw_buffer state;
};

static struct spw_env *env_of(const struct spw_restarts *restarts)
{
	return &restarts->stage->job->env;
}

static struct spw_digest library_build(void)
{
	struct spw_digest digest = { 0 };

	spw_digest_add_code(&digest, spw_unpacker_library());
	return digest;
}

static int consider(void *argument, struct spw_slice key, struct spw_slice value)
{
	struct search *search = argument;
	struct spw_env *env = env_of(search->restarts);
	struct stored_point stored;
	struct spw_slice state;
	int rc;

	(void)key;
	if (value.size < sizeof(stored))
		return SPW_OK;
	memcpy(&stored, value.data, sizeof(stored));
	state = spw_bytes((const uint8_t *)value.data + sizeof(stored),
			  value.size - sizeof(stored));
	if (state.size > 0 && !spw_digest_equal(stored.library, search->library))
		return SPW_OK;
	rc = spw_buffer_append(env, &search->restarts->positions, &stored.position,
			       sizeof(stored.position));
	if (rc < 0 || stored.position <= search->from || stored.position > search->to)
		return rc;
	search->best = stored;
	return spw_buffer_assign(env, &search->state, state);
}

int spw_restarts_resume(struct spw_restarts *restarts, struct spw_decoder *decoder, uint64_t offset)
{
	struct search search = { .restarts = restarts,
				 .from = decoder->file->position + decoder->offset,
				 .to = decoder->file->position + offset };
	int rc;

	restarts->positions.size = 0;
	if (!spw_decoder_can_restart(decoder))
		return SPW_OK;
	search.library = library_build();
	rc = spw_stage_scan_restarts(restarts->stage, consider, &search);
	if (rc >= 0 && search.best.position > 0)
		rc = spw_decoder_restart(decoder, &search.best.point,
					 spw_buffer_slice(&search.state));
	spw_buffer_release(env_of(restarts), &search.state);
	return rc < 0 ? rc : SPW_OK;
}

/* How many of the points lie at or before a position. */
static size_t count_up_to(const struct spw_restarts *restarts, uint64_t position)
{
	size_t count = SPW_LENGTH(restarts->positions, uint64_t);

	while (count > 0 && SPW_ITEMS(restarts->positions, uint64_t)[count - 1] > position)
		count--;
	return count;
}

static int insert(struct spw_restarts *restarts, size_t index, uint64_t position)
{
	struct spw_buffer *list = &restarts->positions;
	int rc = spw_buffer_grow(env_of(restarts), list, sizeof(position));
	uint64_t *positions = SPW_ITEMS(*list, uint64_t);

	if (rc < 0)
		return rc;
	memmove(positions + index + 1, positions + index, list->size - index * sizeof(position));
	positions[index] = position;
	list->size += sizeof(position);
	return SPW_OK;
}

int spw_restarts_note(struct spw_restarts *restarts, const struct spw_decoder *decoder,
		      uint64_t distance)
{
	struct stored_point stored;
	struct spw_slice parts[] = { spw_bytes(&stored, sizeof(stored)), { NULL, 0 } };
	uint64_t previous = decoder->file->position;
	size_t index;

	if (!spw_decoder_can_restart(decoder))
		return SPW_DONE;
	parts[1] = spw_decoder_save(decoder, &stored.point);
	stored.position = decoder->file->position + stored.point.text_offset;
	index = count_up_to(restarts, stored.position);
	if (index > 0)
		previous = spw_max(previous, SPW_ITEMS(restarts->positions, uint64_t)[index - 1]);
	if (stored.position - previous < spw_max(distance, parts[1].size * TEXT_PER_BYTE))
		return SPW_DONE;
	stored.library = library_build();
	spw_stage_put_restart(restarts->stage, stored.position, parts, SPW_COUNT(parts));
	return insert(restarts, index, stored.position);
}

void spw_restarts_forget(struct spw_restarts *restarts, uint64_t position)
{
	uint64_t *positions = SPW_ITEMS(restarts->positions, uint64_t);

	while (SPW_LENGTH(restarts->positions, uint64_t) > 1 && positions[1] <= position) {
		spw_stage_forget_restart(restarts->stage, positions[0]);
		restarts->positions.size -= sizeof(*positions);
		memmove(positions, positions + 1, restarts->positions.size);
	}
}

void spw_restarts_release(struct spw_restarts *restarts)
{
	spw_buffer_release(env_of(restarts), &restarts->positions);
}
