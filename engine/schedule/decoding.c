#include "engine/schedule/decoding.h"

#include "engine/executor/executor.h"
#include "engine/report/monitor.h"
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
		if (spw_plan_leg(plan, i)->source == source && spw_plan_leg(plan, i)->by_partition)
			return true;
	}
	return !source->is_sequential;
}

/* What the choice for each file of one input depends on. */
struct survey {
	const struct spw_input *input;
	bool is_save;
	bool is_in_process;
	bool can_feed;
	unsigned workers;
	uint64_t large; /* a file of a greater guessed size would keep other workers waiting */
	size_t large_count;
};

static bool is_large(const struct survey *survey, const struct spw_input_file *file)
{
	return !spw_input_file_is_sized(file) &&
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
		/* Other hosts cannot be trusted to see a file grow. */
		.can_feed = !job->backend->is_remote && spw_plan_leg_count(&planner->plan) == 1,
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
		survey->large_count += is_large(survey, &spw_input_files(input)[i]);
}

static enum spw_decoding choose(const struct survey *survey, const struct spw_input_file *file)
{
	enum spw_archive archive = spw_input_archive(survey->input, file);
	/* Files are fed one by one, and a single such decoder cannot keep even one worker busy. */
	bool too_slow = survey->large_count > 1 && (archive == SPW_BZIP2 || archive == SPW_XZ);
	bool are_several = survey->large_count >= spw_max(SEVERAL, survey->workers / BUSY_FRACTION);

	if (survey->input->is_dense || survey->input->must_copy)
		return SPW_TO_COPY;
	if (survey->is_in_process || !is_large(survey, file))
		return SPW_STREAMED;
	if (!survey->is_save && (too_slow || are_several))
		return SPW_STREAMED;
	return survey->can_feed && !too_slow ? SPW_FED : SPW_TO_COPY;
}

/* Gives all the files that are decoded in one way another. */
static void change_all(struct spw_input *input, enum spw_decoding from, enum spw_decoding to)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = &spw_input_files(input)[i];

		if (file->decoding == from)
			file->decoding = to;
	}
}

static int prepare_source(const struct spw_planner *planner, struct survey *survey,
			  struct spw_source *source, struct spw_feed **feed)
{
	struct spw_input *input = &source->files;
	bool feeds = false;
	int rc = SPW_OK;

	survey_input(survey, input);
	input->is_dense = needs_sizes(&planner->plan, source);
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = &spw_input_files(input)[i];

		if (!spw_input_file_is_sized(file))
			file->decoding = choose(survey, file);
		if (file->decoding == SPW_FED) {
			file->estimate = spw_input_guess_size(input, file);
			feeds = true;
		}
	}
	if (spw_copies_wanted(input) > 0)
		rc = make_copies(planner->dataset->job, input);
	if (rc == SPW_OK && feeds)
		rc = spw_feed_open(feed, planner->dataset, input);
	if (rc == SPW_DONE) {
		change_all(input, SPW_FED, SPW_TO_COPY);
		spw_feed_free(*feed);
		*feed = NULL;
		rc = make_copies(planner->dataset->job, input);
	}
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
		struct spw_source *source = spw_plan_leg(&planner->plan, i)->source;

		if (source != NULL)
			rc = prepare_source(planner, &survey, source, feed);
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
