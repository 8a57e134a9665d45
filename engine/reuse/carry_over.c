#include "engine/reuse/carry_over.h"

#include "engine/reuse/content_map.h"

#define TO_FILE_END UINT64_MAX

struct coverage {
	uint64_t leg;
	uint64_t content; /* of the first file */
	uint64_t start;   /* in that file */
	uint64_t files;
	uint64_t end; /* in the last file */
	uint64_t seen;
	uint64_t contents; /* a hash of the files' ids */
	uint64_t context;  /* a hash of all else that the task could see */
};

_Static_assert(sizeof(struct coverage) == 64, "this is stored as it is");

struct move {
	const struct spw_planner *planner;
	struct spw_content_map map; /* of the leg of the latest piece */
	struct coverage coverage;
	bool has_coverage;
	bool is_noting; /* the first scan only counts */
	size_t kept;
	size_t forfeited; /* pieces that cannot stay although their files are unchanged */
	struct spw_buffer *doomed;
};

/* NULL unless the leg's positions are just those of its files. */
static const struct spw_input *files_of(const struct spw_planner *planner, uint64_t number)
{
	const struct spw_leg *leg;

	if (number >= spw_plan_leg_count(&planner->plan))
		return NULL;
	leg = spw_plan_leg(&planner->plan, number);
	if (leg->source == NULL || leg->end - leg->start != leg->source->files.size)
		return NULL;
	return &leg->source->files;
}

static bool may_carry_over(const spw_dataset *dataset)
{
	if (dataset->kind == SPW_DATASET_MATERIALIZED)
		return dataset->maps_files && !dataset->materialized.is_limited;
	return dataset->maps_files && dataset->kind == SPW_DATASET_SHUFFLE;
}

/* Where an offset of the input lies, in terms that do not depend on other files. */
static void add_place(struct spw_digest *digest, const struct spw_input *input, uint64_t offset)
{
	const struct spw_input_file *file = spw_input_file_at(input, offset);

	spw_digest_add_number(digest, file->content);
	spw_digest_add_number(digest, offset - file->position);
}

static struct spw_digest hash_surroundings(const struct spw_planner *planner,
					   const struct spw_span *span, uint64_t seen)
{
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, span->leg);
	spw_dataset *const *sides = SPW_ITEMS(planner->sides, spw_dataset *);
	struct spw_digest digest = { 0 };

	for (size_t i = 0; i < leg->step_count; i++) {
		const struct spw_step *step = spw_plan_step(&planner->plan, leg->first_step + i);

		for (size_t side = 0; side < step->side_count; side++)
			spw_digest_add_number(&digest,
					      sides[step->first_side + side]->stage->header.epoch);
		if (seen & SPW_SEES_PARTITION_NUMBER)
			spw_digest_add_number(&digest, step->first_partition + span->partition);
	}
	if (leg->slicing == SPW_SLICE_NEVER) {
		add_place(&digest, &leg->source->files, span->from);
		add_place(&digest, &leg->source->files, span->to - 1);
	}
	return digest;
}

/* For an interval of one span, over files. */
static struct coverage cover(const struct spw_planner *planner, uint64_t start, uint64_t end,
			     uint64_t seen)
{
	const struct spw_span *span = spw_plan_span(&planner->plan, start);
	const struct spw_input *input = files_of(planner, span->leg);
	uint64_t from = spw_span_offset(span, start);
	uint64_t to = spw_span_offset(span, end);
	size_t first = spw_input_find(input, from);
	const struct spw_input_file *last = spw_input_file_at(input, to - 1);
	struct spw_digest context = hash_surroundings(planner, span, seen);
	struct coverage coverage = {
		.leg = span->leg,
		.content = spw_input_file(input, first)->content,
		.start = from - spw_input_file(input, first)->position,
		.files = spw_input_index(input, last) + 1 - first,
		.end = to == spw_input_file_end(input, last) ? TO_FILE_END : to - last->position,
		.seen = seen,
		.context = context.low,
	};

	for (size_t i = 0; i < coverage.files; i++) {
		const struct spw_input_file *file = spw_input_file(input, first + i);
		const uint64_t places[] = { seen & SPW_SEES_RANKS ? file->rank : 0,
					    seen & SPW_SEES_ROW_POSITIONS ? file->sparse_position
									  : 0 };

		coverage.contents = spw_hash(&file->content, sizeof(uint64_t), coverage.contents);
		coverage.context = spw_hash(places, sizeof(places), coverage.context);
	}
	return coverage;
}

void spw_coverage_put(const struct spw_planner *planner, const struct spw_piece_header *piece,
		      uint64_t seen)
{
	struct coverage coverage;

	if (!may_carry_over(planner->dataset) ||
	    files_of(planner, spw_plan_span(&planner->plan, piece->start)->leg) == NULL)
		return;
	coverage = cover(planner, piece->start, piece->end, seen);
	spw_stage_put_coverage(planner->dataset, piece->start,
			       spw_bytes(&coverage, sizeof(coverage)));
}

/* Finds where the covered files now lie. SPW_DONE if the first is gone, or too few follow it. */
static int locate(struct move *move, struct spw_piece_header *piece)
{
	const struct coverage *coverage = &move->coverage;
	const struct spw_input *input = files_of(move->planner, coverage->leg);
	struct spw_env *env = spw_planner_env(move->planner);
	const struct spw_input_file *first;
	const struct spw_input_file *last;
	const struct spw_leg *leg;
	int rc = SPW_OK;

	if (input == NULL)
		return SPW_DONE;
	if (move->map.input != input) {
		spw_content_map_release(&move->map, env);
		rc = spw_content_map_init(&move->map, env, input);
	}
	first = spw_content_map_find(&move->map, coverage->content);
	if (rc < 0 || first == NULL ||
	    coverage->files - 1 >= spw_input_count(input) - spw_input_index(input, first))
		return rc < 0 ? rc : SPW_DONE;
	last = spw_input_file(input, spw_input_index(input, first) + coverage->files - 1);
	leg = spw_plan_leg(&move->planner->plan, coverage->leg);
	piece->start = leg->start + first->position + coverage->start;
	piece->end = leg->start + (coverage->end == TO_FILE_END ? spw_input_file_end(input, last)
								: last->position + coverage->end);
	return piece->start < piece->end && piece->end <= leg->end ? SPW_OK : SPW_DONE;
}

/* Gives the piece its new interval and partition. SPW_DONE if it cannot stay. */
static int translate(struct move *move, struct spw_piece_header *piece)
{
	const struct spw_plan *plan = &move->planner->plan;
	const struct spw_span *span;
	struct coverage now;
	int rc = move->has_coverage ? locate(move, piece) : SPW_DONE;

	if (rc != SPW_OK)
		return rc;
	span = spw_plan_span(plan, piece->start);
	if (piece->end > span->end) {
		move->forfeited++;
		return SPW_DONE;
	}
	now = cover(move->planner, piece->start, piece->end, move->coverage.seen);
	move->forfeited +=
		now.contents == move->coverage.contents && now.context != move->coverage.context;
	piece->partition = spw_plan_partition(plan, span);
	return memcmp(&now, &move->coverage, sizeof(now)) == 0 ? SPW_OK : SPW_DONE;
}

static int take_coverage(void *argument, struct spw_slice key, struct spw_slice value)
{
	struct move *move = argument;

	move->has_coverage = value.size == sizeof(move->coverage);
	if (move->has_coverage)
		memcpy(&move->coverage, value.data, value.size);
	return SPW_OK;
}

static int move_piece(void *argument, const struct spw_piece *old)
{
	struct move *move = argument;
	spw_dataset *dataset = move->planner->dataset;
	struct spw_piece piece = *old;
	int rc;

	move->has_coverage = false;
	rc = spw_stage_scan_coverage(dataset, old->header.start, take_coverage, move);
	if (rc == SPW_OK)
		rc = translate(move, &piece.header);
	move->kept += rc == SPW_OK;
	if (rc < 0 || !move->is_noting)
		return rc;
	if (rc == SPW_DONE)
		return spw_piece_list_ids(dataset->job, old, move->doomed);
	spw_stage_put_piece(dataset, &piece);
	spw_stage_put_coverage(dataset, piece.header.start,
			       spw_bytes(&move->coverage, sizeof(move->coverage)));
	return SPW_OK;
}

int spw_carry_over(const struct spw_planner *planner, struct spw_buffer *doomed)
{
	spw_dataset *dataset = planner->dataset;
	spw_job *job = dataset->job;
	struct move move = { .planner = planner, .doomed = doomed };
	int rc;

	if (!may_carry_over(dataset) || dataset->stage->header.state == SPW_STAGE_ABSENT ||
	    dataset->identity.too_lenient || spw_stage_outdated(dataset))
		return SPW_DONE;
	rc = spw_stage_drop_overlay(dataset);
	if (rc == SPW_OK)
		rc = spw_pieces_scan(job, &dataset->identity.shape, move_piece, &move);
	if (rc == SPW_OK && move.forfeited > 0 && job->settings.incremental)
		spw_job_notice(job,
			       "mapping some unchanged files again, as the function also saw a "
			       "side, a partition or a position that has changed");
	if (rc == SPW_OK && move.kept > 0) {
		move.is_noting = true;
		spw_forget_pieces(job, dataset->identity.shape);
		rc = spw_pieces_scan(job, &dataset->identity.shape, move_piece, &move);
	}
	/* Half of the changes must not reach a later commit. */
	if (rc < 0)
		spw_db_abandon(job->db);
	spw_content_map_release(&move.map, &job->env);
	return rc == SPW_OK && move.kept == 0 ? SPW_DONE : rc;
}
