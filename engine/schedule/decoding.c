#include "engine/schedule/decoding.h"

#include "engine/executor/executor.h"
#include "engine/plan/file_split.h"
#include "engine/report/monitor.h"
#include "engine/reuse/evidence.h"
#include "formats/files/copies.h"

/* A save's tasks wait for each other to keep its order, so they share any file larger than this. */
#define LARGE_FOR_SAVE (64 * SPW_MIB)
/* So many large archives outrun a feed when streamed, if they occupy this part of the workers. */
#define SEVERAL 4
#define BUSY_FRACTION 4

struct copying {
	spw_job *job;
	double started;
};

static int watch(void *argument, double fraction)
{
	const struct copying *copying = argument;
	struct spw_progress *progress = &copying->job->progress;

	progress->activity = "decode";
	progress->fraction = fraction;
	progress->seconds = spw_now() - copying->started;
	progress->seconds_left = fraction > 0 ? progress->seconds * (1 - fraction) / fraction : -1;
	progress->bytes_per_second = 0;
	spw_monitor_tell_progress(copying->job);
	return spw_job_check_cancel(copying->job);
}

static int make_copies(spw_job *job, struct spw_input *input)
{
	struct copying copying = { job, spw_now() };
	struct spw_copies_order order = { spw_job_fresh_id(job), job->settings.workers, watch,
					  &copying };

	return spw_copies_make(&job->env, input, &order);
}

/* Partitions divide the text evenly, and a whole file is read into a buffer of its size. */
static bool needs_sizes(const struct spw_plan *plan, const struct spw_source *source)
{
	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		const struct spw_leg *leg = spw_plan_leg(plan, i);

		if (leg->source == source && leg->by_partition && !leg->by_file)
			return true;
	}
	return !source->is_sequential;
}

static size_t count_legs(const struct spw_plan *plan, const struct spw_source *source)
{
	size_t count = 0;

	for (size_t i = 0; i < spw_plan_leg_count(plan); i++)
		count += spw_plan_leg(plan, i)->source == source;
	return count;
}

/* What the choice for each file of one input depends on. */
struct survey {
	const struct spw_input *input;
	bool is_save;
	bool is_in_process;
	bool can_feed;
	bool in_turn; /* a file has one task at a time, so nothing is gained by sharing it */
	unsigned workers;
	uint64_t large; /* a file of a greater guessed size would keep other workers waiting */
	size_t large_count;
};

static bool is_large(const struct survey *survey, const struct spw_input_file *file)
{
	return !spw_input_file_is_sized(file) && !file->is_ruled_out &&
	       spw_input_guess_size(survey->input, file) > survey->large;
}

static uint64_t guess_plan_size(const struct spw_plan *plan)
{
	uint64_t size = 0;

	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		const struct spw_source *source = spw_plan_leg(plan, i)->source;

		if (source != NULL)
			size += spw_copies_guess_size(&source->files);
	}
	return size;
}

static struct survey survey_plan(const struct spw_planner *planner)
{
	const spw_job *job = planner->dataset->job;
	struct survey survey = {
		.is_save = planner->plan.product.kind == SPW_PRODUCT_BODIES,
		.is_in_process = job->settings.workers == 0 && !job->backend->is_remote,
		.workers = spw_max(spw_shares_usual(job).workers, 2),
	};

	/* Half as much again as a worker's part. */
	survey.large = guess_plan_size(&planner->plan) / survey.workers * 3 / 2;
	if (survey.is_save)
		survey.large = spw_min(survey.large, LARGE_FOR_SAVE);
	return survey;
}

static void survey_input(struct survey *survey, const struct spw_input *input)
{
	survey->input = input;
	survey->large_count = 0;
	for (size_t i = 0; i < spw_input_count(input); i++)
		survey->large_count += is_large(survey, spw_input_file(input, i));
}

static enum spw_decoding choose(const struct survey *survey, const struct spw_input_file *file)
{
	enum spw_archive archive = spw_input_archive(survey->input, file);
	/* Files are fed one by one, and one that is a single block could not keep a worker busy. */
	bool too_slow = survey->large_count > 1 && archive == SPW_XZ;
	bool are_several = survey->large_count >= spw_max(SEVERAL, survey->workers / BUSY_FRACTION);

	if (survey->input->is_dense || survey->input->must_copy)
		return SPW_TO_COPY;
	if (survey->is_in_process || survey->in_turn || survey->input->needs_start ||
	    !is_large(survey, file))
		return SPW_STREAMED;
	if (!survey->is_save && (too_slow || are_several))
		return SPW_STREAMED;
	return survey->can_feed && !too_slow ? SPW_FED : SPW_TO_COPY;
}

/* Gives all the files that are decoded in one way another. */
static void change_all(struct spw_input *input, enum spw_decoding from, enum spw_decoding to)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = spw_input_file(input, i);

		if (file->decoding == from)
			file->decoding = to;
	}
}

/* Whether a function may ask spw_partition_extent() for the size of a whole file. */
static bool shows_sizes(const struct spw_plan *plan, const struct spw_leg *leg)
{
	if (!leg->by_file || leg->slicing != SPW_SLICE_NEVER || leg->archive_slice > 0)
		return false;
	for (size_t i = 0; i < leg->step_count; i++) {
		const struct spw_function *function =
			spw_plan_step(plan, leg->first_step + i)->function;

		if (function->code != NULL && !(function->promises & SPW_IGNORES_EXTENT_SIZE))
			return true;
	}
	return false;
}

/* A file that is divided into several partitions needs its size too. */
static void choose_all(const struct spw_planner *planner, size_t number,
		       const struct survey *survey)
{
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, number);
	const spw_dataset *split = spw_planner_origin(planner, number)->split;
	bool divides_files = leg->by_file && leg->by_partition;
	bool needs_all = shows_sizes(&planner->plan, leg);
	uint64_t split_size = divides_files ? spw_file_split_size(split) : 0;

	for (size_t i = 0; i < spw_input_count(survey->input); i++) {
		struct spw_input_file *file = spw_input_file(survey->input, i);

		if (spw_input_file_is_sized(file))
			continue;
		if (needs_all || (divides_files && spw_file_split_count(split, i, split_size) > 1))
			file->decoding = SPW_TO_COPY;
		else
			file->decoding = choose(survey, file);
		if (file->decoding == SPW_FED)
			file->estimate = spw_input_guess_size(survey->input, file);
	}
}

static bool has_fed_file(const struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->decoding == SPW_FED)
			return true;
	}
	return false;
}

static int prepare_leg(const struct spw_planner *planner, size_t number, struct survey *survey,
		       struct spw_feed **feed)
{
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, number);
	spw_dataset *source = spw_planner_origin(planner, number)->inputs[0];
	struct spw_input *input = &leg->source->files;
	int rc = spw_evidence_mark_witnessed(source);

	survey_input(survey, input);
	survey->in_turn = leg->in_turn && leg->archive_slice == 0;
	/* Other hosts cannot be trusted to see a file grow. */
	survey->can_feed = !source->job->backend->is_remote && *feed == NULL &&
			   count_legs(&planner->plan, leg->source) == 1;
	input->is_dense = needs_sizes(&planner->plan, leg->source);
	choose_all(planner, number, survey);
	if (rc == SPW_OK && spw_copies_wanted(input) > 0)
		rc = make_copies(planner->dataset->job, input);
	if (rc == SPW_OK && has_fed_file(input))
		rc = spw_feed_open(feed, planner, number);
	if (rc == SPW_DONE) {
		change_all(input, SPW_FED, SPW_TO_COPY);
		spw_feed_free(*feed);
		*feed = NULL;
		rc = make_copies(planner->dataset->job, input);
	}
	if (rc == SPW_OK)
		rc = spw_evidence_put_copies(source);
	if (rc < 0) {
		change_all(input, SPW_TO_COPY, SPW_STREAMED);
		input->is_dense = false;
	}
	spw_input_lay_out(input, 0);
	return rc;
}

int spw_decoding_prepare(const struct spw_planner *planner, struct spw_feed **feed)
{
	struct survey survey = survey_plan(planner);
	int rc = SPW_OK;

	*feed = NULL;
	for (size_t i = 0; i < spw_plan_leg_count(&planner->plan) && rc == SPW_OK; i++) {
		if (spw_reads_files(spw_planner_origin(planner, i)->inputs[0]))
			rc = prepare_leg(planner, i, &survey, feed);
	}
	return rc;
}

bool spw_decoding_fall_back(const struct spw_plan *plan)
{
	bool changed = false;

	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		struct spw_source *source = spw_plan_leg(plan, i)->source;

		if (source != NULL && source->files.is_sparse && !source->files.must_copy) {
			source->files.must_copy = true;
			changed = true;
		}
	}
	return changed;
}
