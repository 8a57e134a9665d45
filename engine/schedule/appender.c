#include "engine/schedule/appender.h"

#include "engine/executor/executor.h"
#include "engine/graph/footer.h"
#include "engine/schedule/errands.h"
#include "engine/schedule/messages.h"
#include "engine/schedule/seam.h"
#include "formats/output/compressor.h"
#include "spill/fs/transfer.h"

#include <assert.h>
#include <fcntl.h>

/* Beyond one for each worker: one that is being appended, and one that waits its turn. */
#define SPARE_SLOTS 2
#define STEP_SIZE (2 * SPW_MIB)

/* Bodies that are ready together share a sync and a commit, up to this size. */
#define GREATEST_GROUP (8 * SPW_MIB)

/* A body is divided evenly among those who run errands, as far as these sizes of an errand allow.
 */
#define LEAST_ERRAND (8 * SPW_MEMBER_TEXT)
#define GREATEST_ERRAND (32 * SPW_MEMBER_TEXT)

/* A smaller body is not worth the messages to a writer. */
#define LEAST_TO_COPY SPW_MIB

enum slot_state { SLOT_FREE, SLOT_RESERVED, SLOT_FULL, SLOT_PLACED, SLOT_APPENDED };

struct slot {
	enum slot_state state;
	uint64_t body; /* a fresh id, as a killed start's workers may still write */
	struct spw_piece_header header;
	struct spw_buffer counters;
	struct spw_buffer messages;
	struct spw_buffer notes;
	uint64_t size;
	uint64_t from, to; /* the stretch of the body that errands handle; both 0 if none do */
};

/* How far the bodies have been placed, or appended. */
struct mark {
	uint64_t position; /* of the next body */
	uint32_t part;
};

struct spw_appender {
	spw_dataset *dataset;
	struct spw_env *env;
	struct spw_output *output;
	struct spw_buffer head, tail;
	bool has_writers;
	unsigned runners; /* of errands */

	struct mark placed;
	uint64_t placed_size; /* of the text in that part */
	struct spw_buffer seam;
	struct spw_errands errands;

	struct mark appended;
	struct spw_file body; /* open while it is being appended */
	uint64_t offset;      /* in that body */

	uint64_t committed;  /* the position of the first body that is not */
	uint64_t group_size; /* of the bodies that are appended, and not committed */

	size_t count;
	size_t usual_count; /* the slots that any task may take; see holds_up_a_body() */
	struct slot slots[];
};

int spw_appender_new(struct spw_appender **result, spw_dataset *save, const struct spw_plan *plan)
{
	struct spw_env *env = &save->job->env;
	size_t count = 2 * (size_t)plan->shares.workers + SPARE_SLOTS;
	struct spw_appender *appender =
		spw_new(env, sizeof(*appender) + count * sizeof(*appender->slots));
	int rc;

	*result = appender;
	if (appender == NULL)
		return SPW_EMEMORY;
	appender->dataset = save;
	appender->env = env;
	appender->output = save->save.output;
	appender->has_writers = plan->writers.count > 0;
	appender->runners = appender->has_writers ? plan->writers.count : plan->shares.workers;
	appender->count = count;
	appender->usual_count = plan->shares.workers + SPARE_SLOTS;
	for (size_t number = 0; number < count; number++)
		appender->slots[number].body = spw_job_fresh_id(save->job);
	rc = spw_errands_init(&appender->errands, env, appender->runners,
			      spw_job_fresh_id(save->job));
	if (rc < 0)
		return rc;
	return spw_output_ends(env, &save->save.style, &appender->head, &appender->tail);
}

static bool compresses(const struct spw_appender *appender)
{
	return appender->dataset->save.archive != SPW_NO_ARCHIVE;
}

/* The number of the slot in this state whose body starts at the position, or appender->count. */
static size_t find_slot(const struct spw_appender *appender, enum slot_state state,
			uint64_t position)
{
	for (size_t number = 0; number < appender->count; number++) {
		const struct slot *slot = &appender->slots[number];

		if (slot->state == state && slot->header.start == position)
			return number;
	}
	return appender->count;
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

	appender->appended = (struct mark){ last->end, last->partition };
	appender->placed = appender->appended;
	appender->committed = last->end;
	if (rc != SPW_OK)
		return rc;
	if (last->end > 0)
		rc = append_carry(appender);
	else
		rc = spw_output_append(appender->output, spw_buffer_slice(&appender->head));
	appender->placed_size = spw_output_size(appender->output);
	if (rc < 0 || !compresses(appender))
		return rc;
	return spw_seam_reset(appender->env, &appender->seam, spw_output_carry(appender->output));
}

/* Placing bodies */

static int enter_part(struct spw_appender *appender, uint32_t part)
{
	int rc;

	if (part == appender->appended.part)
		return SPW_OK;
	/* Every partition has a piece, so none is skipped. */
	rc = spw_appender_finish(appender);
	appender->appended.part++;
	if (rc == SPW_OK)
		rc = spw_output_next_part(appender->output);
	return rc < 0 ? rc : spw_output_append(appender->output, spw_buffer_slice(&appender->head));
}

static void delegate(struct spw_appender *appender, struct slot *slot,
		     const struct spw_errand *whole)
{
	struct spw_allotment allotment = { .start = slot->header.start, .end = slot->header.end };
	uint64_t size = whole->seam_size + whole->to - whole->from;
	uint64_t share = spw_round_up(size / appender->runners, SPW_MEMBER_TEXT);

	slot->from = whole->from;
	slot->to = whole->to;
	spw_errands_add(&appender->errands, whole, spw_clamp(share, LEAST_ERRAND, GREATEST_ERRAND),
			allotment);
}

static int delegate_compression(struct spw_appender *appender, struct slot *slot)
{
	struct spw_errand whole;
	int rc = SPW_OK;

	if (slot->header.partition > appender->placed.part)
		rc = spw_seam_reset(appender->env, &appender->seam,
				    spw_buffer_slice(&appender->head));
	if (rc == SPW_OK)
		rc = spw_seam_pass(appender->env, &appender->seam, slot->body, slot->size, &whole);
	if (rc != SPW_OK)
		return rc;
	whole.archive = appender->dataset->save.archive;
	delegate(appender, slot, &whole);
	return SPW_OK;
}

static int delegate_copying(struct spw_appender *appender, struct slot *slot)
{
	uint64_t place = appender->placed_size;
	uint64_t end = place + slot->size;
	const struct spw_errand whole = {
		.kind = SPW_ERRAND_COPY,
		.body = slot->body,
		.from = spw_round_up(place, SPW_STRETCH_ALIGNMENT) - place,
		.to = spw_round_down(end, SPW_STRETCH_ALIGNMENT) - place,
		.part = slot->header.partition,
		.place = place,
	};
	int rc = enter_part(appender, whole.part);

	if (rc < 0)
		return rc;
	spw_output_extend(appender->output, end);
	delegate(appender, slot, &whole);
	return SPW_OK;
}

static bool is_for_writers(const struct spw_appender *appender, const struct slot *slot)
{
	return appender->has_writers && slot->size >= LEAST_TO_COPY;
}

/* Writers need the file of the body's part, which is made only after all the parts before it. */
static bool waits_for_its_part(const struct spw_appender *appender, const struct slot *slot)
{
	return is_for_writers(appender, slot) && slot->header.partition > appender->appended.part &&
	       slot->header.start > appender->appended.position;
}

static int place_body(struct spw_appender *appender, struct slot *slot)
{
	int rc = SPW_OK;

	slot->state = SLOT_PLACED;
	slot->from = slot->to = 0;
	if (slot->header.partition > appender->placed.part)
		appender->placed_size = appender->head.size;
	if (compresses(appender))
		rc = delegate_compression(appender, slot);
	else if (is_for_writers(appender, slot))
		rc = delegate_copying(appender, slot);
	appender->placed = (struct mark){ slot->header.end, slot->header.partition };
	appender->placed_size += slot->size;
	return rc;
}

/* Goes on until a body is missing or must wait, or one has errands that nobody has taken. */
static int place_bodies(struct spw_appender *appender)
{
	int rc = SPW_OK;

	while (rc == SPW_OK && spw_errands_all_given(&appender->errands)) {
		size_t number = find_slot(appender, SLOT_FULL, appender->placed.position);
		struct slot *slot = &appender->slots[number];

		if (number == appender->count || waits_for_its_part(appender, slot))
			break;
		rc = place_body(appender, slot);
	}
	return rc;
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
			*body = appender->slots[number].body;
			return true;
		}
	}
	return false;
}

static struct slot *slot_of(struct spw_appender *appender, uint64_t body)
{
	size_t number = 0;

	while (appender->slots[number].body != body) {
		number++;
		assert(number < appender->count);
	}
	return &appender->slots[number];
}

int spw_appender_accept(struct spw_appender *appender, uint64_t body, const struct spw_piece *piece,
			const struct spw_task_result *result)
{
	struct spw_slice messages = spw_result_section(result, SPW_RESULT_MESSAGES);
	struct spw_slice notes = spw_result_section(result, SPW_RESULT_NOTES);
	struct slot *slot = slot_of(appender, body);
	int rc = spw_buffer_assign(appender->env, &slot->counters, piece->counters);

	assert(slot->state == SLOT_RESERVED && piece->header.start >= appender->placed.position);
	slot->state = SLOT_FULL;
	slot->header = piece->header;
	slot->size = piece->header.body.size;
	slot->messages.size = slot->notes.size = 0;
	if (rc == SPW_OK && notes.size > 0)
		rc = spw_buffer_assign(appender->env, &slot->notes, notes);
	if (rc == SPW_OK && messages.size > 0)
		rc = spw_buffer_assign(appender->env, &slot->messages, messages);
	return rc < 0 ? rc : place_bodies(appender);
}

bool spw_appender_has_errand(const struct spw_appender *appender, enum spw_errand_kind kind)
{
	return spw_errands_can_give(&appender->errands) && appender->errands.rest.kind == kind;
}

int spw_appender_take_errand(struct spw_appender *appender, struct spw_assignment *assignment)
{
	spw_errands_give(&appender->errands, assignment);
	return place_bodies(appender);
}

void spw_appender_accept_errand(struct spw_appender *appender,
				const struct spw_assignment *assignment,
				const struct spw_task_result *result)
{
	spw_errands_accept(&appender->errands, assignment->body, result->body.size);
}

/* Appending bodies */

bool spw_appender_is_idle(const struct spw_appender *appender)
{
	for (size_t number = 0; number < appender->count; number++) {
		if (appender->slots[number].state != SLOT_FREE)
			return false;
	}
	return true;
}

static int append_bytes(void *output, struct spw_slice bytes)
{
	return spw_output_append(output, bytes);
}

int spw_appender_finish(struct spw_appender *appender)
{
	spw_dataset *save = appender->dataset;
	int rc = spw_output_append(appender->output, spw_buffer_slice(&appender->tail));

	if (rc < 0)
		return rc;
	return spw_footer_write(save, save->identity.shape, appender->appended.part,
				(struct spw_byte_sink){ append_bytes, appender->output });
}

static int begin_body(struct spw_appender *appender, const struct slot *slot)
{
	int rc = enter_part(appender, slot->header.partition);

	return rc < 0 ? rc
		      : spw_file_open(appender->env, &appender->body,
				      spw_body_path(appender->env, slot->body).text, O_RDONLY);
}

static int append_members(struct spw_appender *appender, const struct spw_ticket *ticket)
{
	struct spw_env *env = appender->env;
	struct spw_file members = { 0 };
	int rc = spw_file_open(env, &members, spw_body_path(env, ticket->file).text, O_RDONLY);

	if (rc == SPW_OK)
		rc = spw_output_append_members(appender->output, &members, ticket->size);
	spw_file_release(env, &members);
	return rc;
}

static int append_errand(struct spw_appender *appender)
{
	const struct spw_ticket *ticket = spw_errands_oldest(&appender->errands);
	int rc = compresses(appender)
			 ? append_members(appender, ticket)
			 : spw_output_skip(appender->output, ticket->to - appender->offset);

	appender->offset = ticket->to;
	spw_errands_retire(&appender->errands);
	return rc;
}

static int append_text(struct spw_appender *appender, uint64_t end)
{
	uint64_t offset = appender->offset;
	size_t size = spw_min(end - offset, STEP_SIZE);

	appender->offset += size;
	return spw_output_append_file(appender->output, &appender->body, offset, size);
}

static void free_slot(struct spw_appender *appender, struct slot *slot)
{
	spw_job *job = appender->dataset->job;

	slot->state = SLOT_FREE;
	/* A node that has read this file may find it again under the name, and not its successor.
	 */
	if (job->backend->is_remote) {
		(void)spw_try_remove(appender->env, spw_body_path(appender->env, slot->body).text);
		if (slot->to > 0)
			spw_mirrored_remove(appender->env,
					    spw_body_path(appender->env, slot->body).text);
		slot->body = spw_job_fresh_id(job);
	}
}

static int commit_pieces(struct spw_appender *appender)
{
	for (size_t number = 0; number < appender->count; number++) {
		const struct slot *slot = &appender->slots[number];
		struct spw_piece piece = { .header = slot->header,
					   .counters = spw_buffer_slice(&slot->counters) };

		if (slot->state != SLOT_APPENDED)
			continue;
		spw_stage_put_piece(appender->dataset, &piece);
		spw_footer_put_notes(appender->dataset, &slot->header,
				     spw_buffer_slice(&slot->notes));
	}
	spw_stage_put_carry(appender->dataset, spw_output_carry(appender->output));
	return spw_stage_commit_pieces(appender->dataset);
}

static int commit_group(struct spw_appender *appender)
{
	int rc;

	if (spw_db_is_settled(appender->dataset->job->db))
		spw_output_confirm(appender->output);
	rc = spw_output_sync(appender->output);
	/* What has gone into a stream cannot be resumed, so a stream has no pieces. */
	if (rc == SPW_OK && !appender->dataset->save.is_stream)
		rc = commit_pieces(appender);
	appender->group_size = 0;
	while (rc == SPW_OK && appender->committed < appender->appended.position) {
		size_t number = find_slot(appender, SLOT_APPENDED, appender->committed);
		struct slot *slot = &appender->slots[number];

		assert(number < appender->count);
		appender->committed = slot->header.end;
		free_slot(appender, slot);
		rc = spw_messages_hold(appender->dataset, spw_buffer_slice(&slot->messages));
	}
	return rc;
}

/* A commit never waits for a worker: only for a small body that can be appended at once. */
static bool next_joins_group(const struct spw_appender *appender)
{
	size_t number = find_slot(appender, SLOT_PLACED, appender->appended.position);
	const struct slot *next = &appender->slots[number];

	if (number == appender->count)
		return false;
	/* A part's footer is made of committed notes. */
	if (appender->dataset->save.style.format->footer != NULL &&
	    next->header.partition > appender->appended.part)
		return false;
	return next->to == 0 && appender->group_size + next->size <= GREATEST_GROUP;
}

static int end_body(struct spw_appender *appender, struct slot *slot)
{
	int rc = SPW_OK;

	spw_file_release(appender->env, &appender->body);
	slot->state = SLOT_APPENDED;
	slot->header.part_size = spw_output_size(appender->output);
	appender->appended.position = slot->header.end;
	appender->offset = 0;
	appender->group_size += slot->size;
	if (!next_joins_group(appender))
		rc = commit_group(appender);
	return rc < 0 ? rc : place_bodies(appender);
}

static bool is_at_errand(const struct spw_appender *appender, const struct slot *slot)
{
	return appender->offset >= slot->from && appender->offset < slot->to;
}

bool spw_appender_can_step(const struct spw_appender *appender)
{
	size_t number = find_slot(appender, SLOT_PLACED, appender->appended.position);

	if (number == appender->count)
		return false;
	return !is_at_errand(appender, &appender->slots[number]) ||
	       spw_errands_oldest(&appender->errands) != NULL;
}

int spw_appender_step(struct spw_appender *appender)
{
	size_t number = find_slot(appender, SLOT_PLACED, appender->appended.position);
	struct slot *slot = &appender->slots[number];
	int rc;

	assert(spw_appender_can_step(appender));
	rc = appender->body.path == NULL ? begin_body(appender, slot) : SPW_OK;
	if (rc < 0)
		return rc;
	if (is_at_errand(appender, slot))
		rc = append_errand(appender);
	else
		rc = append_text(appender, appender->offset < slot->from ? slot->from : slot->size);
	return rc == SPW_OK && appender->offset == slot->size ? end_body(appender, slot) : rc;
}

void spw_appender_free(struct spw_appender *appender)
{
	struct spw_env *env;

	if (appender == NULL)
		return;
	env = appender->env;
	spw_file_release(env, &appender->body);
	for (size_t number = 0; number < appender->count; number++) {
		struct slot *slot = &appender->slots[number];

		/* A file that stays is swept away with the directory. */
		(void)spw_try_remove(env, spw_body_path(env, slot->body).text);
		spw_buffer_release(env, &slot->messages);
		spw_buffer_release(env, &slot->notes);
		spw_buffer_release(env, &slot->counters);
	}
	spw_errands_release(&appender->errands);
	spw_buffer_release(env, &appender->seam);
	spw_buffer_release(env, &appender->head);
	spw_buffer_release(env, &appender->tail);
	spw_delete(env, appender);
}
