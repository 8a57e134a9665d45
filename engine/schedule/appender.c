#include "engine/schedule/appender.h"

#include "engine/schedule/messages.h"
#include "engine/task/attempt.h"

#include <assert.h>
#include <fcntl.h>

/* Beyond one for each worker: one that is being appended, and one that waits its turn. */
#define SPARE_SLOTS 2
#define STEP_SIZE (2 * SPW_MIB)

enum slot_state { SLOT_FREE, SLOT_RESERVED, SLOT_FULL };

struct slot {
	enum slot_state state;
	struct spw_piece_header header;
	struct spw_buffer counters;
	struct spw_buffer messages;
	uint64_t size;
};

struct spw_appender {
	spw_dataset *dataset;
	struct spw_env *env;
	struct spw_output *output;
	struct spw_buffer head, tail;
	uint64_t position; /* of the next body */
	uint32_t part;
	struct spw_file body; /* open while it is being appended */
	uint64_t appended;
	uint64_t first_body; /* the id of slot 0; fresh, as a killed start's workers may still write
			      */
	size_t count;
	size_t usual_count; /* the slots that any task may take; see holds_up_a_body() */
	struct slot slots[];
};

int spw_appender_new(struct spw_appender **result, spw_dataset *save, unsigned workers)
{
	struct spw_env *env = &save->job->env;
	size_t count = 2 * (size_t)workers + SPARE_SLOTS;
	struct spw_appender *appender =
		spw_new(env, sizeof(*appender) + count * sizeof(*appender->slots));

	*result = appender;
	if (appender == NULL)
		return SPW_EMEMORY;
	appender->dataset = save;
	appender->env = env;
	appender->output = save->save.output;
	appender->first_body = spw_job_fresh_id(save->job);
	appender->count = count;
	appender->usual_count = workers + SPARE_SLOTS;
	return spw_output_ends(env, &save->save.style, &appender->head, &appender->tail);
}

static struct spw_segment_path slot_path(const struct spw_appender *appender, size_t number)
{
	return spw_body_path(appender->env, appender->first_body + number);
}

static int append_carry(struct spw_appender *appender)
{
	struct spw_buffer carry = { 0 };
	int rc = spw_stage_load_carry(appender->dataset, &carry);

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

/*
 * While one task is slow, later bodies fill the usual slots. The tasks that divide what it leaves
 * need slots of their own, or they would have to run one by one.
 */
static bool holds_up_a_body(const struct spw_appender *appender, uint64_t start)
{
	for (size_t number = 0; number < appender->count; number++) {
		const struct slot *slot = &appender->slots[number];

		if (slot->state == SLOT_FULL && slot->header.start > start)
			return true;
	}
	return false;
}

bool spw_appender_reserve(struct spw_appender *appender, uint64_t start, uint64_t *body)
{
	size_t count = holds_up_a_body(appender, start) ? appender->count : appender->usual_count;

	for (size_t number = 0; number < count; number++) {
		if (appender->slots[number].state == SLOT_FREE) {
			appender->slots[number].state = SLOT_RESERVED;
			*body = appender->first_body + number;
			return true;
		}
	}
	return false;
}

int spw_appender_accept(struct spw_appender *appender, uint64_t body, const struct spw_piece *piece,
			uint64_t body_size, struct spw_slice messages)
{
	struct slot *slot = &appender->slots[body - appender->first_body];
	int rc = spw_buffer_assign(appender->env, &slot->counters, piece->counters);

	assert(slot->state == SLOT_RESERVED && piece->header.start >= appender->position);
	slot->state = SLOT_FULL;
	slot->header = piece->header;
	slot->size = body_size;
	slot->messages.size = 0;
	if (rc == SPW_OK && messages.size > 0)
		rc = spw_buffer_assign(appender->env, &slot->messages, messages);
	return rc;
}

bool spw_appender_is_idle(const struct spw_appender *appender)
{
	for (size_t number = 0; number < appender->count; number++) {
		if (appender->slots[number].state != SLOT_FREE)
			return false;
	}
	return true;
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
				      slot_path(appender, number).text, O_RDONLY);
}

static int end_body(struct spw_appender *appender, struct slot *slot)
{
	spw_dataset *dataset = appender->dataset;
	struct spw_piece piece = { .header = slot->header,
				   .counters = spw_buffer_slice(&slot->counters) };
	int rc = spw_output_sync(appender->output);

	spw_file_release(appender->env, &appender->body);
	slot->state = SLOT_FREE;
	appender->position = slot->header.end;
	/* What has gone into a stream cannot be resumed, so a stream has no pieces. */
	if (rc == SPW_OK && !dataset->save.is_stream) {
		piece.header.part_size = spw_output_size(appender->output);
		spw_stage_put_carry(dataset, spw_output_carry(appender->output));
		rc = spw_stage_commit_piece(dataset, &piece);
	}
	return rc < 0 ? rc : spw_messages_hold(dataset, spw_buffer_slice(&slot->messages));
}

/* The number of the slot whose body comes next, or appender->count. */
static size_t next_slot(const struct spw_appender *appender)
{
	for (size_t number = 0; number < appender->count; number++) {
		const struct slot *slot = &appender->slots[number];

		if (slot->state == SLOT_FULL && slot->header.start == appender->position)
			return number;
	}
	return appender->count;
}

bool spw_appender_can_step(const struct spw_appender *appender)
{
	return next_slot(appender) < appender->count;
}

int spw_appender_step(struct spw_appender *appender)
{
	size_t number = next_slot(appender);
	struct slot *slot = &appender->slots[number];
	size_t size;
	int rc;

	assert(number < appender->count);
	rc = appender->body.path == NULL ? begin_body(appender, number) : SPW_OK;
	size = spw_min(slot->size - appender->appended, STEP_SIZE);
	if (rc == SPW_OK && size > 0)
		rc = spw_output_append_file(appender->output, &appender->body, appender->appended,
					    size);
	appender->appended += size;
	return rc == SPW_OK && appender->appended == slot->size ? end_body(appender, slot) : rc;
}

void spw_appender_free(struct spw_appender *appender)
{
	if (appender == NULL)
		return;
	spw_file_release(appender->env, &appender->body);
	for (size_t number = 0; number < appender->count; number++) {
		/* A file that stays is swept away with the directory. */
		(void)spw_try_remove(appender->env, slot_path(appender, number).text);
		spw_buffer_release(appender->env, &appender->slots[number].messages);
		spw_buffer_release(appender->env, &appender->slots[number].counters);
	}
	spw_buffer_release(appender->env, &appender->head);
	spw_buffer_release(appender->env, &appender->tail);
	spw_delete(appender->env, appender);
}
