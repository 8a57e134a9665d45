#include "engine/schedule/feed.h"

#include "engine/graph/job.h"
#include "engine/reuse/evidence.h"
#include "engine/schedule/portions.h"
#include "engine/schedule/restarts.h"
#include "formats/files/ring.h"

#include <assert.h>

#define BUFFER_SIZE (256 * SPW_KIB)
#define STEP_SIZE SPW_MIB
/* Tasks stay this far behind the decoder, so that they seldom wait for a record's end. */
#define LEAD (256 * SPW_KIB)
#define MEMORY_FRACTION 3

/* The ring holds this part of the text, as far as that gives tasks between these sizes. */
#define RING_FRACTION 14
#define LEAST_STRETCH (4 * SPW_MIB)
#define GREATEST_STRETCH (32 * SPW_MIB) /* or a worker's share, if that is more */
/* A task is worth starting with this much text. A shuffle waits for more, to get longer runs. */
#define WORTHWHILE (8 * SPW_MIB)
/* While the workers decode, none idles, so a shuffle can wait for as much as this. */
#define LONGEST_WAIT (128 * SPW_MIB)

#define POINTS_PER_RING 4
/* A save commits a task some time after it has ended, so its points must last longer. */
#define RINGS_OF_POINTS 2

struct spw_feed {
	spw_dataset *stage;
	spw_dataset *source;
	const struct spw_leg *leg;
	struct spw_input *input;
	struct spw_witness_log witnesses;
	struct spw_input_file *file; /* NULL after the last */
	struct spw_decoder decoder;
	struct spw_ring ring;
	struct spw_portions portions;
	struct spw_restarts restarts;
	struct spw_buffer text;
	uint64_t stretch; /* the most text for one task */
	uint64_t decoded; /* by this start, */
	uint64_t fresh;   /* and how much of that was for tasks */
	bool has_resumed; /* it has looked for a restart point in this file */
	bool at_end;      /* of this file */
	bool has_room;    /* in the ring */
	bool is_pressed;  /* a task waits for text, and perhaps no worker is free to decode it */
	bool starved;
};

static size_t index_of(const struct spw_feed *feed)
{
	return spw_input_index(feed->input, feed->file);
}

/* Supposes that the rest of the file will expand as its start did. */
static void estimate_size(struct spw_feed *feed)
{
	const struct spw_decoder *decoder = &feed->decoder;
	struct spw_input_file *file = feed->file;
	uint64_t consumed = decoder->consumed - decoder->unread.size;
	double expansion = (double)decoder->offset / (double)spw_max(consumed, 1);
	double rest = feed->at_end ? 0 : (double)(file->stored_size - consumed) * expansion;
	uint64_t estimate =
		decoder->offset + (rest < (double)file->size ? (uint64_t)rest : file->size);
	uint64_t error = spw_max(estimate, file->estimate) - spw_min(estimate, file->estimate);

	/* Each change moves the weights of all later files, so small ones are not made. */
	if (!feed->at_end && file->estimate >= decoder->offset && error < estimate / 64)
		return;
	file->estimate = spw_min(estimate, file->size);
	spw_input_lay_out(feed->input, index_of(feed));
}

/* Counts the text from `offset` to the decoder's. */
static void count_text(struct spw_feed *feed, uint64_t offset)
{
	uint64_t end = feed->decoder.offset;
	uint64_t wanted = spw_max(offset, spw_max(feed->ring.kept_from, SPW_RING_HEAD));

	feed->decoded += end - offset;
	feed->fresh += end - spw_min(end, wanted);
	estimate_size(feed);
}

/* A start's first tasks do not wait for portions, so that they commit as early as possible. */
static bool may_divide(const struct spw_feed *feed)
{
	return feed->file != NULL && !feed->at_end && feed->fresh > STEP_SIZE &&
	       feed->decoder.offset >= SPW_RING_HEAD;
}

static bool is_left_to_workers(struct spw_feed *feed)
{
	if (spw_portions_are_awaited(&feed->portions))
		return true;
	if (!may_divide(feed) || !spw_portions_are_due(&feed->portions))
		return false;
	feed->is_pressed = feed->is_pressed || spw_ring_is_awaited(&feed->ring);
	return !feed->is_pressed;
}

static int decode_some(struct spw_feed *feed)
{
	struct spw_decoder *decoder = &feed->decoder;
	uint64_t start = decoder->offset;
	/* An archive may hold any number of empty members, so what is read counts too. */
	uint64_t goal = decoder->consumed + start + STEP_SIZE;
	int rc = SPW_OK;

	assert(feed->file != NULL);
	do {
		uint64_t offset = decoder->offset;

		rc = spw_decoder_step(decoder, feed->text.data, BUFFER_SIZE);
		if (rc < 0)
			return rc;
		feed->at_end = rc == SPW_DONE;
		rc = spw_ring_write(&feed->ring,
				    spw_bytes(feed->text.data, decoder->offset - offset), offset);
	} while (rc == SPW_OK && !feed->at_end && decoder->consumed + decoder->offset < goal &&
		 !spw_portions_have_stopped(&feed->portions));
	count_text(feed, start);
	if (rc == SPW_OK)
		rc = spw_ring_end_chunk(&feed->ring);
	return rc == SPW_OK && feed->at_end ? spw_ring_seal(&feed->ring, decoder->offset) : rc;
}

/* Goes to the first file that is fed and does not end before `floor`. */
static int begin_file(struct spw_feed *feed, size_t index, uint64_t floor)
{
	struct spw_input *input = feed->input;
	while (index < spw_input_count(input) &&
	       (spw_input_file(input, index)->decoding != SPW_FED ||
		spw_input_file_end(input, spw_input_file(input, index)) <= floor))
		index++;
	feed->file = index < spw_input_count(input) ? spw_input_file(input, index) : NULL;
	if (feed->file == NULL)
		return SPW_OK;
	feed->ring = (struct spw_ring){ feed->decoder.env, input, feed->file };
	feed->has_resumed = false;
	feed->at_end = false;
	return spw_decoder_begin(&feed->decoder, input, feed->file);
}

/* The ring has room for a task of each worker, and for one more that is being decoded. */
static void size_ring(struct spw_feed *feed)
{
	struct spw_shares shares = spw_shares_usual(feed->stage->job);
	unsigned tasks = shares.workers + 1;

	feed->stretch = spw_clamp(feed->file->estimate / RING_FRACTION / tasks, LEAST_STRETCH,
				  spw_max(shares.each, GREATEST_STRETCH));
	feed->stretch = spw_max(feed->stretch, feed->leg->archive_slice);
	feed->input->ring_reach = feed->stretch * tasks + LEAD;
}

int spw_feed_open(struct spw_feed **result, const struct spw_planner *planner, size_t leg)
{
	spw_dataset *stage = planner->dataset;
	struct spw_input *input = &spw_plan_leg(&planner->plan, leg)->source->files;
	spw_job *job = stage->job;
	struct spw_feed *feed = spw_new(&job->env, sizeof(*feed));
	struct spw_unpacker *unpacker;
	int rc;

	*result = feed;
	if (feed == NULL)
		return SPW_EMEMORY;
	*feed = (struct spw_feed){ .stage = stage,
				   .source = spw_planner_origin(planner, leg)->inputs[0],
				   .leg = spw_plan_leg(&planner->plan, leg),
				   .input = input,
				   .decoder.env = &job->env,
				   .restarts.stage = stage };
	feed->portions =
		(struct spw_portions){ &feed->decoder, &feed->ring, &planner->plan.shares };
	job->env.witnesses = &feed->witnesses;
	input->ring_id = spw_job_fresh_id(job);
	spw_input_lay_out(input, 0);
	rc = spw_io_buffer_reserve(&job->env, &feed->text, BUFFER_SIZE);
	if (rc == SPW_OK)
		rc = begin_file(feed, 0, 0);
	if (rc == SPW_OK)
		rc = decode_some(feed);
	if (rc < 0)
		return rc;
	size_ring(feed);
	unpacker = feed->decoder.unpacker;
	if (unpacker == NULL || feed->at_end)
		return SPW_OK;
	if (spw_unpacker_memory(unpacker) > job->settings.memory / MEMORY_FRACTION)
		return SPW_DONE;
	return spw_unpacker_reserve(unpacker);
}

static bool can_resume(const struct spw_feed *feed)
{
	return feed->stage->kind != SPW_DATASET_SAVE || !feed->stage->save.is_stream;
}

/*
 * A start's first tasks are short and its first restart points close, and both grow with what it
 * has decoded. So even a start that is killed at once leaves the next one less to do.
 */
static uint64_t scaled_to_start(uint64_t so_far, uint64_t usual)
{
	return spw_clamp(so_far / 2, STEP_SIZE, spw_max(usual, STEP_SIZE));
}

static int tend_restarts(struct spw_feed *feed)
{
	uint64_t reach = feed->input->ring_reach;
	uint64_t kept_from = feed->ring.kept_from;
	int rc;

	if (!can_resume(feed) || feed->at_end || feed->decoder.offset < SPW_RING_HEAD)
		return SPW_OK;
	/* Only now, since readers want the head wherever they start. */
	if (!feed->has_resumed) {
		feed->has_resumed = true;
		return spw_restarts_resume(&feed->restarts, &feed->decoder, kept_from);
	}
	spw_restarts_forget(&feed->restarts, feed->file->position + kept_from -
						     spw_min(kept_from, reach * RINGS_OF_POINTS));
	rc = spw_restarts_note(&feed->restarts, &feed->decoder,
			       scaled_to_start(feed->decoded, reach / POINTS_PER_RING));
	if (rc == SPW_OK)
		spw_feed_testify(feed);
	/* While the decoder only catches up, there is no piece to commit the point with. */
	if (rc == SPW_OK && feed->decoder.offset < kept_from)
		return spw_db_commit(feed->stage->job->db);
	return rc < 0 ? rc : SPW_OK;
}

static int adopt_portions(struct spw_feed *feed)
{
	uint64_t offset = feed->decoder.offset;
	int rc = spw_portions_adopt(&feed->portions);

	if (rc == SPW_OK && feed->decoder.offset > offset)
		count_text(feed, offset);
	return rc;
}

static int advance(struct spw_feed *feed, uint64_t floor)
{
	int rc = SPW_OK;

	if (feed->file != NULL && floor >= spw_input_file_end(feed->input, feed->file)) {
		spw_portions_abandon(&feed->portions);
		spw_ring_remove(&feed->ring);
		rc = begin_file(feed, index_of(feed) + 1, floor);
	}
	if (rc < 0 || feed->file == NULL)
		return rc < 0 ? rc : SPW_DONE;
	floor -= spw_min(floor, feed->file->position);
	spw_ring_raise_floor(&feed->ring, floor);
	if (feed->at_end)
		return SPW_DONE;
	rc = adopt_portions(feed);
	if (rc == SPW_OK)
		rc = tend_restarts(feed);
	if (rc < 0)
		return rc;
	feed->has_room = feed->decoder.offset < floor + feed->input->ring_reach;
	if (!feed->has_room || is_left_to_workers(feed))
		return SPW_DONE;
	/* No portion starts here after all, and stopping at every member would make tiny chunks. */
	if (spw_portions_have_stopped(&feed->portions))
		feed->decoder.stop = UINT64_MAX;
	return decode_some(feed);
}

static uint64_t horizon_of(const struct spw_feed *feed)
{
	const struct spw_input *input = feed->input;
	uint64_t decoded = feed->decoder.offset;

	if (feed->file == NULL)
		return UINT64_MAX;
	if (!feed->at_end)
		return feed->file->position + decoded - spw_min(decoded, LEAD);
	for (size_t i = index_of(feed) + 1; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->decoding == SPW_FED)
			return spw_input_file(input, i)->position;
	}
	return UINT64_MAX;
}

static uint64_t least_task(const struct spw_feed *feed, const struct spw_plan *plan)
{
	uint64_t usual = WORTHWHILE;

	if (plan->product.kind == SPW_PRODUCT_SHUFFLED && feed->portions.next > 0)
		usual = spw_clamp(plan->shares.each, WORTHWHILE, LONGEST_WAIT);
	else if (plan->product.kind == SPW_PRODUCT_SHUFFLED)
		usual = spw_clamp(plan->shares.each / 4, WORTHWHILE, GREATEST_STRETCH);
	return scaled_to_start(feed->fresh, spw_min(usual, feed->stretch));
}

int spw_feed_step(struct spw_feed *feed, struct spw_backlog *backlog, uint64_t floor)
{
	uint64_t shift = feed->leg->start;
	int rc = advance(feed, floor - spw_min(floor, shift));

	assert(feed->leg->end - shift == feed->input->size);
	feed->starved = rc == SPW_EMEMORY;
	if (rc < 0)
		return rc;
	backlog->horizon = spw_min(horizon_of(feed), UINT64_MAX - shift) + shift;
	backlog->least_fed = least_task(feed, backlog->plan);
	backlog->most_fed = feed->stretch;
	return rc;
}

bool spw_feed_has_errand(const struct spw_feed *feed)
{
	return feed != NULL && may_divide(feed) && feed->has_room &&
	       (feed->has_resumed || !can_resume(feed)) && spw_portions_can_give(&feed->portions);
}

int spw_feed_take_errand(struct spw_feed *feed, struct spw_assignment *assignment)
{
	uint64_t position = feed->leg->start + feed->file->position;

	*assignment =
		(struct spw_assignment){ .allotment = { .start = position, .end = position + 1 },
					 .body = spw_job_fresh_id(feed->stage->job),
					 .errand.kind = SPW_ERRAND_DECODE };
	feed->is_pressed = false;
	(void)spw_ring_is_awaited(&feed->ring);
	return spw_portions_give(&feed->portions, assignment->body, &assignment->errand.portion);
}

void spw_feed_accept_errand(struct spw_feed *feed, const struct spw_assignment *assignment,
			    const struct spw_task_result *result)
{
	spw_evidence_put(feed->source, spw_result_section(result, SPW_RESULT_WITNESSES));
	spw_portions_accept(&feed->portions, assignment->body, &result->portion);
}

void spw_feed_testify(struct spw_feed *feed)
{
	if (feed == NULL)
		return;
	spw_evidence_put(feed->source, spw_buffer_slice(&feed->witnesses.bytes));
	feed->witnesses.bytes.size = 0;
}

bool spw_feed_starved(const struct spw_feed *feed)
{
	return feed != NULL && feed->starved;
}

void spw_feed_free(struct spw_feed *feed)
{
	struct spw_env *env;

	if (feed == NULL)
		return;
	env = feed->decoder.env;
	spw_portions_abandon(&feed->portions);
	if (feed->file != NULL)
		spw_ring_remove(&feed->ring);
	env->witnesses = NULL;
	spw_buffer_release(env, &feed->witnesses.bytes);
	spw_decoder_release(&feed->decoder);
	spw_restarts_release(&feed->restarts);
	spw_io_buffer_release(env, &feed->text);
	for (size_t i = 0; i < spw_input_count(feed->input); i++) {
		struct spw_input_file *file = spw_input_file(feed->input, i);

		if (file->decoding == SPW_FED)
			file->decoding = SPW_STREAMED;
	}
	spw_delete(env, feed);
}
