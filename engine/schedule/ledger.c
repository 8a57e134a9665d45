#include "engine/schedule/ledger.h"

#include "engine/checkpoint/counters.h"
#include "engine/executor/executor.h"
#include "engine/plan/cut_list.h"
#include "engine/plan/cutter.h"
#include "engine/report/monitor.h"
#include "engine/reuse/carry_over.h"
#include "engine/reuse/evidence.h"
#include "engine/reuse/manifest.h"
#include "engine/schedule/messages.h"

#include <assert.h>

static uint64_t stage_counter(const struct spw_ledger *ledger, const char *name)
{
	return (uint64_t)spw_counters_get(spw_buffer_slice(&ledger->dataset->stage->counters),
					  name);
}

uint64_t spw_ledger_bad_allowed(const struct spw_ledger *ledger)
{
	uint64_t limit = ledger->dataset->job->settings.skip_bad;

	return limit - spw_min(stage_counter(ledger, SPW_COUNTER_REJECTED), limit);
}

static int tally(struct spw_ledger *ledger, const struct spw_piece *piece)
{
	struct spw_stage *stage = ledger->dataset->stage;

	stage->header.tasks++;
	if (piece->header.end > ledger->furthest.end)
		ledger->furthest = piece->header;
	for (size_t i = 0; i < spw_piece_segment_count(piece); i++) {
		ledger->records += spw_piece_segment(piece, i).records;
		ledger->runs += spw_piece_segment(piece, i).starts_run;
	}
	return spw_counters_add_all(&ledger->dataset->job->env, &stage->counters, piece->counters);
}

static int reuse_piece(void *argument, const struct spw_piece *piece)
{
	struct spw_ledger *ledger = argument;
	int rc = spw_backlog_add(&ledger->backlog, ledger->furthest.end, piece->header.start);

	spw_backlog_count(&ledger->backlog, piece->header.start, piece->header.end);
	return rc < 0 ? rc : tally(ledger, piece);
}

/* Adds up the committed pieces, and puts all other positions into the backlog. */
static int read_pieces(struct spw_ledger *ledger)
{
	spw_dataset *dataset = ledger->dataset;
	const struct spw_plan *plan = &ledger->planner->plan;
	int rc;

	spw_backlog_release(&ledger->backlog);
	spw_backlog_init(&ledger->backlog, &dataset->job->env, plan);
	dataset->stage->header.tasks = 0;
	dataset->stage->counters.size = 0;
	ledger->records = 0;
	ledger->runs = 0;
	ledger->furthest = (struct spw_piece_header){ .end = 0 };
	rc = spw_pieces_scan(dataset->job, &dataset->identity.shape, reuse_piece, ledger);
	return rc < 0 ? rc : spw_backlog_add(&ledger->backlog, ledger->furthest.end, plan->size);
}

/* The pieces were made from the right input. They are still of no use if they skipped more records
 * than are now allowed, if they forbade reuse, or if their staged bytes are gone. */
static int resume(struct spw_ledger *ledger, bool *resumed)
{
	const spw_dataset *dataset = ledger->dataset;
	int rc = read_pieces(ledger);

	*resumed = false;
	if (rc < 0 || stage_counter(ledger, SPW_COUNTER_REJECTED) > dataset->job->settings.skip_bad)
		return rc;
	if (!dataset->stage->ran && stage_counter(ledger, SPW_COUNTER_UNREUSABLE) > 0)
		return SPW_OK;
	if (ledger->appender != NULL)
		rc = spw_appender_seek(ledger->appender, &ledger->furthest);
	*resumed = rc == SPW_OK;
	return rc < 0 ? rc : SPW_OK;
}

/*
 * A stage that the program keeps may be repaired after other stages have been built from it. Its
 * fingerprint then shows whether the repair gave the same records. Without one, all those other
 * stages would have to be made again. Hashing every record costs time, so no other stage does it.
 */
static bool wants_fingerprint(const spw_dataset *dataset)
{
	const struct spw_stage *stage = dataset->stage;

	return dataset->kind != SPW_DATASET_SAVE && (dataset->liveness.holds > 0 || stage->cached ||
						     stage->header.history.has_fingerprint);
}

/* Notes a new header and the cuts. */
static void begin_epoch(struct spw_ledger *ledger, bool fingerprinted)
{
	spw_dataset *dataset = ledger->dataset;
	struct spw_stage *stage = dataset->stage;

	/* With other input this is no repair: all that was derived from the stage is stale anyway.
	 */
	if (!spw_digest_equal(stage->header.stamp, dataset->identity.stamp))
		stage->header.history.damaged = false;
	stage->header = (struct spw_stage_header){ .stamp = dataset->identity.stamp,
						   .ancestry = dataset->identity.ancestry,
						   .basis = ledger->planner->basis,
						   .epoch = spw_job_fresh_id(dataset->job),
						   .action = dataset->job->start.actions,
						   .state = SPW_STAGE_PARTIAL,
						   .fingerprinted = fingerprinted,
						   .history = stage->header.history };
	stage->counters.size = 0;
	stage->stale = false;
	spw_stage_put_header(dataset);
	spw_stage_put_cuts(dataset, spw_buffer_slice(&ledger->planner->cut_list));
}

/* Keeps what it can of pieces that were made from other input. `*has_pieces` tells. */
static int carry_over(struct spw_ledger *ledger, bool *has_pieces)
{
	spw_dataset *dataset = ledger->dataset;
	struct spw_buffer doomed = { 0 };
	int rc = spw_carry_over(ledger->planner, &doomed);

	*has_pieces = rc == SPW_OK;
	if (rc == SPW_DONE)
		return SPW_OK;
	spw_stage_close(dataset);
	if (rc == SPW_OK)
		begin_epoch(ledger, dataset->stage->header.fingerprinted);
	rc = spw_commit_and_delete(dataset->job, &doomed, rc);
	/* The pieces may lie where they did before. */
	dataset->stage->stale = rc < 0;
	return rc;
}

/* The new header and cuts are committed with the first piece. */
static int start_afresh(struct spw_ledger *ledger)
{
	spw_dataset *dataset = ledger->dataset;
	bool has_work = dataset->stage->header.state != SPW_STAGE_ABSENT;
	int rc = has_work ? spw_stage_discard(dataset) : SPW_OK;

	/* No checkpoint may describe the staged bytes that are about to be replaced. */
	if (rc == SPW_OK && has_work && ledger->appender != NULL)
		rc = spw_db_commit_and_flush(dataset->job->db);
	if (rc < 0)
		return rc;
	begin_epoch(ledger, wants_fingerprint(dataset));
	rc = read_pieces(ledger);
	if (rc < 0 || ledger->appender == NULL)
		return rc;
	return spw_appender_seek(ledger->appender, &ledger->furthest);
}

/* Uses the cuts of the checkpoint, if it has pieces for this very input. `*has_pieces` tells. */
static int lay_out(struct spw_planner *planner, bool *has_pieces)
{
	const struct spw_stage *stage = planner->dataset->stage;
	struct spw_heavy_key heaviest;
	int rc = SPW_OK;

	*has_pieces = stage->header.state == SPW_STAGE_PARTIAL && !stage->stale &&
		      spw_digest_equal(stage->header.basis, planner->basis);
	if (*has_pieces)
		rc = spw_stage_load_cuts(planner->dataset, &planner->cut_list);
	*has_pieces = *has_pieces && spw_cut_list_fits(&planner->cut_list, &planner->plan);
	if (rc == SPW_OK && !*has_pieces) {
		rc = spw_cut_legs(planner, &heaviest);
		if (rc == SPW_OK)
			spw_monitor_note_key(planner->dataset->job, &heaviest,
					     planner->plan.shares.workers);
	}
	return rc < 0 ? rc : spw_planner_lay_out(planner);
}

int spw_ledger_open(struct spw_ledger *ledger, struct spw_planner *planner)
{
	spw_dataset *dataset = planner->dataset;
	struct spw_stage *stage = dataset->stage;
	bool resumed = false;
	int rc = SPW_OK;

	*ledger = (struct spw_ledger){ .planner = planner, .dataset = dataset };
	stage->is_small = planner->plan.rules.is_small;
	planner->plan.rules.coordinator_syncs =
		spw_db_has_journal(dataset->job->db) && !dataset->job->backend->is_remote;
	spw_backlog_init(&ledger->backlog, &dataset->job->env, &planner->plan);
	if (dataset->kind == SPW_DATASET_SAVE)
		rc = spw_appender_new(&ledger->appender, dataset, &planner->plan);
	if (rc == SPW_OK)
		rc = lay_out(planner, &resumed);
	if (rc == SPW_OK && !resumed)
		rc = carry_over(ledger, &resumed);
	if (rc == SPW_OK && resumed)
		rc = resume(ledger, &resumed);
	if (rc == SPW_OK && !resumed)
		rc = start_afresh(ledger);
	if (rc == SPW_OK && stage->header.tasks == 0)
		spw_messages_drop(dataset);
	if (rc == SPW_OK && !stage->ran)
		dataset->job->stats[SPW_STAT_TASKS_REUSED] += (int64_t)stage->header.tasks;
	stage->ran = true;
	return rc;
}

void spw_ledger_release(struct spw_ledger *ledger)
{
	spw_appender_free(ledger->appender);
	spw_backlog_release(&ledger->backlog);
}

/*
 * Where a task stops inside a range of sorted records, its end is a count of those records. A merge
 * pass that combines would change that count, so from then on the cuts are valid for these runs
 * only.
 */
static void pin_cuts_if_counted(struct spw_ledger *ledger, const struct spw_span *span,
				uint64_t end)
{
	struct spw_planner *planner = ledger->planner;
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, span->leg);

	if (leg->kind == SPW_LEG_SORTED && spw_span_offset(span, end) % leg->unit != 0 &&
	    spw_cut_list_pin(&planner->cut_list, &planner->plan))
		spw_stage_put_cuts(ledger->dataset, spw_buffer_slice(&planner->cut_list));
}

int spw_ledger_commit(struct spw_ledger *ledger)
{
	bool has_entries = ledger->has_entries;

	ledger->has_entries = false;
	ledger->must_sync = false;
	return has_entries ? spw_stage_commit_pieces(ledger->dataset) : SPW_OK;
}

/* Only a committed task's messages may be heard, so a task that has any does not wait. */
static int enter_piece(struct spw_ledger *ledger, const struct spw_piece *piece,
		       struct spw_slice messages)
{
	struct spw_db *db = ledger->dataset->job->db;
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_piece_segment_count(piece) && rc == SPW_OK; i++) {
		struct spw_segment segment = spw_piece_segment(piece, i);

		if (!spw_plan_spares_sync(&ledger->planner->plan, &segment))
			continue;
		if (spw_segment_is_small(&segment)) {
			rc = spw_db_note_unsynced(db, segment.id);
		} else {
			spw_db_sync_first(db, segment.id);
			ledger->must_sync = true;
		}
	}
	if (rc < 0)
		return rc;
	spw_stage_put_piece(ledger->dataset, piece);
	ledger->has_entries = true;
	if (messages.size == 0)
		return SPW_OK;
	rc = spw_ledger_commit(ledger);
	return rc < 0 ? rc : spw_messages_hold(ledger->dataset, messages);
}

static void note_what_was_seen(const struct spw_ledger *ledger, const struct spw_span *span,
			       const struct spw_task_result *result)
{
	spw_dataset *input = spw_planner_origin(ledger->planner, span->leg)->inputs[0];

	if (!spw_reads_files(input) || input->identity.streamed)
		return;
	spw_evidence_put(input, spw_result_section(result, SPW_RESULT_WITNESSES));
	if (result->seen & SPW_SEES_FILE_NAMES)
		spw_manifest_put_names_seen(input);
}

int spw_ledger_enter(struct spw_ledger *ledger, const struct spw_assignment *assignment,
		     const struct spw_task_result *result)
{
	const struct spw_plan *plan = &ledger->planner->plan;
	const struct spw_span *span = spw_plan_span(plan, assignment->allotment.start);
	struct spw_slice messages = spw_result_section(result, SPW_RESULT_MESSAGES);
	struct spw_piece piece = { .header = { .start = assignment->allotment.start,
					       .end = result->end,
					       .fingerprint = result->fingerprint,
					       .partition = spw_plan_partition(plan, span) },
				   .segments = spw_result_section(result, SPW_RESULT_SEGMENTS),
				   .counters = spw_result_section(result, SPW_RESULT_COUNTERS) };
	int rc;

	assert(piece.header.start < piece.header.end);
	pin_cuts_if_counted(ledger, span, result->end);
	note_what_was_seen(ledger, span, result);
	if (ledger->appender != NULL) {
		piece.header.body = result->body;
		rc = spw_appender_accept(ledger->appender, assignment->body, &piece, result);
	} else {
		spw_coverage_put(ledger->planner, &piece.header, result->seen);
		rc = enter_piece(ledger, &piece, messages);
	}
	if (rc == SPW_OK)
		rc = tally(ledger, &piece);
	return rc < 0 ? rc
		      : spw_backlog_finish(&ledger->backlog, assignment->allotment, result->end,
					   result->hot_key);
}
