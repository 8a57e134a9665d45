#include "engine/schedule/feed.h"

#include "engine/executor/executor.h"
#include "engine/report/monitor.h"
#include "formats/files/copies.h"
#include "formats/files/decoder.h"

#define STEP_SIZE SPW_MIB
/* Tasks stay this far behind the decoder, so that they seldom wait for a record's end. */
#define LEAD (2 * SPW_MIB)
/* Less than this is not worth starting early for. */
#define HEAD_START (4 * SPW_MIB)
#define MEMORY_FRACTION 8

struct spw_feed {
	struct spw_env *env;
	struct spw_input *input;
	struct spw_input_file *file;
	struct spw_decoder decoder;
	bool starved;
};

struct decoding {
	spw_job *job;
	double started;
};

static int watch(void *argument, double fraction)
{
	const struct decoding *decoding = argument;
	struct spw_progress *progress = &decoding->job->progress;

	progress->activity = "decode";
	progress->fraction = fraction;
	progress->seconds = spw_now() - decoding->started;
	progress->seconds_left = fraction > 0 ? progress->seconds * (1 - fraction) / fraction : -1;
	progress->bytes_per_second = 0;
	spw_monitor_tell_progress(decoding->job);
	return spw_job_check_cancel(decoding->job);
}

static int decode_all(spw_job *job, struct spw_input *input)
{
	struct decoding decoding = { job, spw_now() };
	struct spw_copies_order order = { spw_job_fresh_id(job), job->settings.workers, watch,
					  &decoding };

	return spw_copies_make(&job->env, input, &order);
}

static struct spw_input_file *last_file(const struct spw_input *input)
{
	return &spw_input_files(input)[spw_input_count(input) - 1];
}

static bool can_start_early(const struct spw_planner *planner)
{
	const spw_job *job = planner->dataset->job;
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, 0);
	const struct spw_input *input;

	/* Other hosts cannot be trusted to see a file grow. */
	if (job->backend->is_remote || job->settings.workers == 0)
		return false;
	if (spw_plan_leg_count(&planner->plan) > 1 || leg->by_partition ||
	    leg->slicing != SPW_SLICE_ANYWHERE)
		return false;
	if (leg->source == NULL || !leg->source->is_sequential)
		return false;
	input = &leg->source->files;
	return !input->decode_first && spw_copies_wanted(input) == 1 &&
	       last_file(input)->copy.state == SPW_COPY_WANTED;
}

static void note(struct spw_feed *feed, enum spw_copy_state state)
{
	spw_decoder_note(&feed->decoder, feed->file, state);
	spw_input_lay_out(feed->input, spw_input_count(feed->input) - 1);
}

/* SPW_DONE at the end of the archive. */
static int decode_some(struct spw_feed *feed, uint64_t size)
{
	struct spw_decoder *decoder = &feed->decoder;
	struct spw_env *env = decoder->env;
	/* An archive may hold any number of empty members, so what is read counts too. */
	uint64_t goal = decoder->consumed + decoder->copy_size + size;
	int rc = SPW_OK;

	while (rc == SPW_OK && decoder->consumed + decoder->copy_size < goal)
		rc = spw_decoder_step(decoder);
	if (rc != SPW_DONE)
		return rc;
	rc = spw_file_close(env, &decoder->copy);
	if (rc == SPW_OK)
		rc = spw_copy_seal(env, decoder->copy_id);
	if (rc < 0)
		return rc;
	note(feed, SPW_COPY_MADE);
	spw_decoder_release(decoder);
	return SPW_DONE;
}

/* SPW_DONE if the archive is better decoded first, or already is. */
static int start_early(struct spw_feed **result, spw_job *job, struct spw_input *input)
{
	struct spw_feed *feed = spw_new(&job->env, sizeof(*feed));
	struct spw_unpacker *unpacker;
	int rc;

	*result = feed;
	if (feed == NULL)
		return SPW_EMEMORY;
	feed->env = &job->env;
	feed->input = input;
	feed->file = last_file(input);
	rc = spw_decoder_open(&feed->decoder, &job->env, input, spw_job_fresh_id(job));
	if (rc == SPW_OK)
		rc = spw_decoder_begin(&feed->decoder, feed->file);
	if (rc < 0)
		return rc;
	note(feed, SPW_COPY_GROWING);
	rc = decode_some(feed, HEAD_START);
	unpacker = feed->decoder.unpacker;
	if (rc != SPW_OK || unpacker == NULL)
		return rc;
	if (spw_unpacker_memory(unpacker) > job->settings.memory / MEMORY_FRACTION)
		return SPW_DONE;
	return spw_unpacker_reserve(unpacker);
}

int spw_feed_open(struct spw_feed **feed, const struct spw_planner *planner)
{
	const struct spw_plan *plan = &planner->plan;
	spw_job *job = planner->dataset->job;
	int rc = SPW_OK;

	*feed = NULL;
	if (can_start_early(planner)) {
		rc = start_early(feed, job, &spw_plan_leg(plan, 0)->source->files);
		if (rc != SPW_DONE)
			return rc;
		spw_feed_free(*feed);
		*feed = NULL;
		rc = SPW_OK;
	}
	for (size_t i = 0; i < spw_plan_leg_count(plan) && rc == SPW_OK; i++) {
		struct spw_source *source = spw_plan_leg(plan, i)->source;

		if (source != NULL && spw_copies_wanted(&source->files) > 0)
			rc = decode_all(job, &source->files);
	}
	return rc;
}

/* Supposes that the rest will expand as the start did. */
static uint64_t guess_size(const struct spw_feed *feed)
{
	const struct spw_decoder *decoder = &feed->decoder;
	double left = (double)(feed->file->stored_size - decoder->consumed);
	double expansion = (double)decoder->copy_size / (double)spw_max(decoder->consumed, 1);

	return decoder->copy_size + (uint64_t)(left * expansion) + 1;
}

int spw_feed_step(struct spw_feed *feed, struct spw_plan *plan, struct spw_backlog *backlog)
{
	uint64_t decoded;
	int rc = decode_some(feed, STEP_SIZE);

	feed->starved = rc == SPW_EMEMORY;
	feed->input->decode_first = feed->starved;
	if (rc < 0)
		return rc;
	if (rc == SPW_DONE) {
		plan->size = feed->input->size;
		spw_backlog_truncate(backlog, plan->size);
		backlog->horizon = UINT64_MAX;
		return SPW_OK;
	}
	decoded = feed->decoder.copy_size;
	plan->size = spw_max(feed->file->position + guess_size(feed), backlog->done + 1);
	backlog->horizon = feed->file->position + decoded - spw_min(decoded, LEAD);
	return SPW_OK;
}

bool spw_feed_has_more(const struct spw_feed *feed)
{
	return feed != NULL && feed->file->copy.state == SPW_COPY_GROWING;
}

bool spw_feed_starved(const struct spw_feed *feed)
{
	return feed != NULL && feed->starved;
}

void spw_feed_free(struct spw_feed *feed)
{
	if (feed == NULL)
		return;
	spw_decoder_release(&feed->decoder);
	if (feed->file->copy.state == SPW_COPY_GROWING)
		spw_copy_drop(feed->env, feed->file);
	spw_delete(feed->env, feed);
}
