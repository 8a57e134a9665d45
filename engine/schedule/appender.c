#include "engine/schedule/appender.h"

#include "engine/task/task.h"

#include <fcntl.h>
#include <unistd.h>

/* Beyond one for each worker: one that is being appended, and one that waits its turn. */
#define SPARE_SLOTS 2
#define STEP_SIZE (2 * SPW_MIB)

enum slot_state { SLOT_FREE, SLOT_RESERVED, SLOT_FULL };

struct slot {
	enum slot_state state;
	struct spw_piece_header header;
	struct spw_buffer counters;
	uint64_t size;
};

struct spw_appender {
	spw_dataset *node;
	struct spw_env *env;
	struct spw_output *output;
	struct spw_buffer head, tail;
	uint64_t position; /* of the next body */
	uint32_t part;
	struct spw_file body; /* open while it is being appended */
	uint64_t appended;
	size_t count;
	struct slot slots[];
};

int spw_appender_new(struct spw_appender **result, spw_dataset *node, unsigned workers)
{
	struct spw_env *env = &node->job->env;
	size_t count = workers + SPARE_SLOTS;
	struct spw_appender *appender =
		spw_new(env, sizeof(*appender) + count * sizeof(*appender->slots));

	*result = appender;
	if (appender == NULL)
		return SPW_EMEMORY;
	appender->node = node;
	appender->env = env;
	appender->output = node->stage->output;
	appender->count = count;
	return spw_encoding_frame(env, &node->encoding, &appender->head, &appender->tail);
}

static int append_carry(struct spw_appender *appender)
{
	struct spw_buffer carry = { 0 };
	int rc = spw_stage_load_carry(appender->node, &carry);

	if (rc == SPW_OK)
		rc = spw_output_append(appender->output, spw_buffer_slice(&carry));
	spw_buffer_release(appender->env, &carry);
	return rc;
}

int spw_appender_seek(struct spw_appender *appender, const struct spw_piece_header *last)
{
	int rc = spw_output_seek(appender->output, last->partition, last->part_size);

	appender->position = last->end;
	appender->part = last->partition;
	if (rc != SPW_OK)
		return rc;
	if (last->end > 0)
		return append_carry(appender);
	return spw_output_append(appender->output, spw_buffer_slice(&appender->head));
}

bool spw_appender_reserve(struct spw_appender *appender, uint64_t *number)
{
	for (*number = 0; *number < appender->count; (*number)++) {
		if (appender->slots[*number].state == SLOT_FREE) {
			appender->slots[*number].state = SLOT_RESERVED;
			return true;
		}
	}
	return false;
}

int spw_appender_accept(struct spw_appender *appender, uint64_t number,
			const struct spw_piece *piece, uint64_t body_size)
{
	struct slot *slot = &appender->slots[number];

	slot->state = SLOT_FULL;
	slot->header = piece->header;
	slot->size = body_size;
	return spw_buffer_assign(appender->env, &slot->counters, piece->counters);
}

int spw_appender_finish(struct spw_appender *appender)
{
	return spw_output_append(appender->output, spw_buffer_slice(&appender->tail));
}

static int begin_body(struct spw_appender *appender, size_t number)
{
	int rc = SPW_OK;

	/* Every partition has a piece, so none is skipped. */
	if (appender->slots[number].header.partition > appender->part) {
		appender->part++;
		rc = spw_appender_finish(appender);
		if (rc == SPW_OK)
			rc = spw_output_next_part(appender->output);
		if (rc == SPW_OK)
			rc = spw_output_append(appender->output, spw_buffer_slice(&appender->head));
	}
	appender->appended = 0;
	return rc < 0 ? rc
		      : spw_file_open(appender->env, &appender->body,
				      spw_slot_path(appender->env, number).text, O_RDONLY);
}

static int end_body(struct spw_appender *appender, struct slot *slot)
{
	spw_dataset *node = appender->node;
	struct spw_piece piece = { .header = slot->header,
				   .counters = spw_buffer_slice(&slot->counters) };
	int rc = spw_output_sync(appender->output);

	spw_file_release(appender->env, &appender->body);
	slot->state = SLOT_FREE;
	appender->position = slot->header.end;
	if (rc < 0 || node->stage->is_stream)
		return rc;
	piece.header.part_size = spw_output_size(appender->output);
	spw_stage_put_carry(node, spw_output_carry(appender->output));
	return spw_stage_commit_piece(node, &piece);
}

int spw_appender_step(struct spw_appender *appender)
{
	for (size_t number = 0; number < appender->count; number++) {
		struct slot *slot = &appender->slots[number];
		size_t size;
		int rc;

		if (slot->state != SLOT_FULL || slot->header.start != appender->position)
			continue;
		rc = appender->body.path == NULL ? begin_body(appender, number) : SPW_OK;
		size = spw_min(slot->size - appender->appended, STEP_SIZE);
		if (rc == SPW_OK && size > 0)
			rc = spw_output_append_file(appender->output, &appender->body,
						    appender->appended, size);
		appender->appended += size;
		return rc == SPW_OK && appender->appended == slot->size ? end_body(appender, slot)
									: rc;
	}
	return SPW_DONE;
}

void spw_appender_free(struct spw_appender *appender)
{
	if (appender == NULL)
		return;
	spw_file_release(appender->env, &appender->body);
	for (size_t number = 0; number < appender->count; number++) {
		/* One that stays is swept away with the directory. */
		(void)unlink(spw_slot_path(appender->env, number).text);
		spw_buffer_release(appender->env, &appender->slots[number].counters);
	}
	spw_buffer_release(appender->env, &appender->head);
	spw_buffer_release(appender->env, &appender->tail);
	spw_delete(appender->env, appender);
}
