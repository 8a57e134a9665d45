/*
 * jansson's calls accept NULL and take over what they are given, even when they fail. So a
 * failed allocation anywhere ends as a NULL result, with nothing leaked.
 */
#include "engine/report/facts.h"

#include "engine/checkpoint/counters.h"
#include "engine/report/notes.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <utf8proc.h>

#define STAGES_AHEAD 12 /* of those shown, after the one that runs */
#define DATASETS_PER_STAGE 16
#define COUNTERS_SHOWN 100
#define TEXT_LIMIT 2048
#define NAME_LIMIT 256

/* Cuts the text to fit, and spells control characters and broken UTF-8 as \xNN. */
static void make_printable(char *out, size_t capacity, const char *text)
{
	const char *end = text + strnlen(text, capacity);
	size_t used = 0;

	while (text < end && used + sizeof("\\x00...") <= capacity) {
		utf8proc_int32_t point;
		ssize_t size = utf8proc_iterate((const uint8_t *)text, end - text, &point);

		if (size < 0 || utf8proc_category(point) == UTF8PROC_CATEGORY_CC) {
			used += (size_t)snprintf(out + used, capacity - used, "\\x%02x",
						 (uint8_t)*text++);
		} else {
			memcpy(out + used, text, (size_t)size);
			used += (size_t)size;
			text += size;
		}
	}
	(void)snprintf(out + used, capacity - used, "%s", text < end ? "..." : "");
}

static json_t *string_within(size_t limit, const char *text)
{
	char printable[TEXT_LIMIT];

	make_printable(printable, limit, text);
	return json_string(printable);
}

static void append(json_t **array, json_t *item)
{
	if (json_array_append_new(*array, item) == 0)
		return;
	json_decref(*array);
	*array = NULL;
}

static void set(json_t **object, const char *name, json_t *value)
{
	if (json_object_set_new(*object, name, value) == 0)
		return;
	json_decref(*object);
	*object = NULL;
}

/* What a stage reads, and what it does on the way. */
struct outline {
	json_t *parents, *inputs, *steps;
	unsigned datasets;
};

static const char *step_name(const spw_dataset *dataset)
{
	static const char *const names[] = {
		[SPW_DATASET_SPLIT] = "split",  [SPW_DATASET_UNION] = "union",
		[SPW_DATASET_FOLD] = "combine", [SPW_DATASET_SHUFFLE] = "shuffle",
		[SPW_DATASET_SORTED] = "store", [SPW_DATASET_MATERIALIZED] = "store",
		[SPW_DATASET_SAVE] = "save",
	};

	if (dataset->kind == SPW_DATASET_SOURCE)
		return dataset->source.data.format->label;
	if (spw_is_broadcast(dataset))
		return "broadcast";
	return names[dataset->kind] != NULL ? names[dataset->kind]
					    : dataset->function.operation->name;
}

static void trace(struct outline *outline, const spw_dataset *dataset)
{
	const spw_dataset *parent;

	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++) {
		if (outline->datasets++ >= DATASETS_PER_STAGE)
			break;
		if (parent->stage != NULL)
			append(&outline->parents, json_integer(parent->stage->serial));
		else
			trace(outline, parent);
	}
	if (dataset->kind == SPW_DATASET_SOURCE && dataset->source.data.paths.size > 0)
		append(&outline->inputs,
		       string_within(NAME_LIMIT, dataset->source.data.paths.data));
	append(&outline->steps, json_string(step_name(dataset)));
}

static bool is_known(const spw_dataset *dataset)
{
	return dataset->stage != NULL && dataset->stage->serial > 0;
}

/* An earlier start did all of it. Once nothing needs its records, only its header is left. */
static bool is_reused(const spw_dataset *dataset)
{
	const struct spw_stage *stage = dataset->stage;

	return !stage->ran && !stage->stale && stage->header.tasks > 0 &&
	       stage->header.state != SPW_STAGE_PARTIAL && dataset != dataset->job->monitor->stage;
}

static int64_t tasks_reused(const spw_dataset *dataset)
{
	return is_reused(dataset) ? (int64_t)dataset->stage->header.tasks
				  : dataset->stage->work.reused;
}

static const char *state_name(enum spw_job_state state)
{
	static const char *const names[] = { [SPW_JOB_RUNNING] = "running",
					     [SPW_JOB_FINISHED] = "finished",
					     [SPW_JOB_FAILED] = "failed",
					     [SPW_JOB_STOPPED] = "stopped" };

	return names[state];
}

static const char *stage_state(const spw_dataset *dataset)
{
	const struct spw_monitor *monitor = dataset->job->monitor;

	if (dataset == monitor->stage)
		return state_name(monitor->state);
	if (is_reused(dataset))
		return "reused";
	if (dataset->passes & SPW_PASS_ACCOUNTED)
		return "finished";
	if (!dataset->stage->ran)
		return "waiting";
	return dataset->stage->header.state == SPW_STAGE_PARTIAL ? "stopped" : "finished";
}

json_t *spw_facts_of_stage(const spw_dataset *dataset)
{
	const struct spw_work *work = &dataset->stage->work;
	struct outline outline = { json_array(), json_array(), json_array() };
	json_t *stage = json_pack("{si ss}", "number", (int)dataset->stage->serial, "state",
				  stage_state(dataset));

	trace(&outline, dataset);
	set(&stage, "parents", outline.parents);
	set(&stage, "inputs", outline.inputs);
	set(&stage, "steps", outline.steps);
	if (dataset->kind == SPW_DATASET_SAVE && dataset->save.destination.path != NULL)
		set(&stage, "output", string_within(NAME_LIMIT, dataset->save.destination.path));
	set(&stage, "tasks_run", json_integer(work->run));
	set(&stage, "tasks_reused", json_integer(tasks_reused(dataset)));
	set(&stage, "tasks_retried", json_integer(work->retried));
	set(&stage, "spill_bytes_written", json_integer(work->spilled));
	set(&stage, "milliseconds", json_integer(work->milliseconds));
	return stage;
}

/* The stages around the one that ran last. */
static json_t *list_stages(const spw_job *job)
{
	const struct spw_monitor *monitor = job->monitor;
	const spw_dataset *shown[SPW_STAGES_SHOWN] = { 0 };
	uint32_t last = spw_min(spw_max(monitor->latest_stage + STAGES_AHEAD, SPW_STAGES_SHOWN),
				monitor->stages);
	uint32_t first = last - spw_min(last, SPW_STAGES_SHOWN) + 1;
	json_t *stages = json_array();

	for (const spw_dataset *dataset = job->graph.oldest; dataset != NULL;
	     dataset = dataset->newer) {
		if (is_known(dataset) && dataset->stage->serial >= first &&
		    dataset->stage->serial <= last)
			shown[dataset->stage->serial - first] = dataset;
	}
	for (uint32_t serial = first; serial <= last; serial++) {
		const struct spw_past_stage *past = &monitor->past[serial % SPW_STAGES_SHOWN];

		if (shown[serial - first] != NULL)
			append(&stages, spw_facts_of_stage(shown[serial - first]));
		else if (past->serial == serial && past->facts != NULL)
			append(&stages, json_incref(past->facts));
	}
	return stages;
}

/* The job takes in a stage's counters and reused tasks only when its action ends. */
static bool is_unaccounted(const spw_dataset *dataset)
{
	return is_known(dataset) && !(dataset->passes & SPW_PASS_ACCOUNTED) &&
	       (dataset->stage->ran || is_reused(dataset));
}

static json_t *list_stats(const spw_job *job)
{
	int64_t reused = job->stats[SPW_STAT_TASKS_REUSED];
	json_t *stats = json_object();

	for (const spw_dataset *dataset = job->graph.oldest; dataset != NULL;
	     dataset = dataset->newer)
		reused += is_unaccounted(dataset) && is_reused(dataset) ? tasks_reused(dataset) : 0;
	for (enum spw_stat i = 0; i < SPW_STAT_COUNT; i++)
		set(&stats, spw_stat_name(i),
		    json_integer(i == SPW_STAT_TASKS_REUSED ? reused : job->stats[i]));
	return stats;
}

/* Returns whether any was left out for lack of room. */
static bool add_counters(json_t **counters, const struct spw_buffer *buffer,
			 bool (*take)(struct spw_slice *list, struct spw_figure *counter))
{
	struct spw_slice list = spw_buffer_slice(buffer);
	struct spw_figure counter;
	bool left_out = false;

	while (take(&list, &counter)) {
		char name[NAME_LIMIT];
		const json_t *before;
		uint64_t sum;

		make_printable(name, sizeof(name), counter.name);
		before = json_object_get(*counters, name);
		sum = (uint64_t)json_integer_value(before) + (uint64_t)counter.value;
		if (before != NULL || json_object_size(*counters) < COUNTERS_SHOWN)
			set(counters, name, json_integer((json_int_t)sum));
		else
			left_out = true;
	}
	return left_out;
}

static void set_counters(json_t **facts, const spw_job *job)
{
	json_t *counters = json_object();
	bool left_out = add_counters(&counters, &job->counters, spw_counters_take);

	for (const spw_dataset *dataset = job->graph.oldest; dataset != NULL;
	     dataset = dataset->newer) {
		if (is_unaccounted(dataset))
			left_out |= add_counters(&counters, &dataset->stage->counters,
						 spw_counters_take_public);
	}
	set(facts, "counters", counters);
	set(facts, "more_counters", json_boolean(left_out));
}

static json_t *describe_bar(const struct spw_bar *bar, const char *outcome)
{
	return json_pack("[isIIIii]", (int)bar->row, outcome, (json_int_t)bar->start,
			 (json_int_t)bar->end, (json_int_t)bar->tasks, (int)bar->first_stage,
			 (int)bar->last_stage);
}

static json_t *list_bars(const struct spw_monitor *monitor, uint64_t now)
{
	const struct spw_history *history = &monitor->history;
	json_t *bars = json_array();

	for (const struct spw_bar *bar = history->bars; bar < history->bars + history->bar_count;
	     bar++)
		append(&bars, describe_bar(bar, bar->failed ? "failed" : "run"));
	for (uint16_t row = 0; row < SPW_HISTORY_ROWS; row++) {
		struct spw_bar bar = { .start = monitor->rows[row].since,
				       .end = now,
				       .tasks = 1,
				       .first_stage = monitor->latest_stage,
				       .last_stage = monitor->latest_stage,
				       .row = row };

		if (monitor->rows[row].busy)
			append(&bars, describe_bar(&bar, "running"));
	}
	return bars;
}

static json_t *list_samples(const struct spw_history *history)
{
	json_t *samples = json_array();

	for (size_t i = 0; i < history->sample_count; i++) {
		const struct spw_sample *sample = &history->samples[i];

		append(&samples,
		       json_pack("[III]", (json_int_t)sample->time, (json_int_t)sample->memory,
				 (json_int_t)sample->spilled));
	}
	return samples;
}

static json_t *list_events(const struct spw_monitor *monitor)
{
	uint64_t count = monitor->event_count;
	json_t *events = json_array();

	for (uint64_t i = count - spw_min(count, SPW_EVENTS_KEPT); i < count; i++) {
		const struct spw_event *event = &monitor->events[i % SPW_EVENTS_KEPT];

		append(&events, json_pack("{sI ss so}", "milliseconds", (json_int_t)event->time,
					  "kind", event->is_error ? "error" : "notice", "text",
					  string_within(TEXT_LIMIT, event->text)));
	}
	return events;
}

static json_t *describe_advice(const char *kind, uint32_t stage, const char *text)
{
	return json_pack("{ss si so}", "kind", kind, "stage", (int)stage, "text",
			 string_within(TEXT_LIMIT, text));
}

static json_t *list_advice(const spw_job *job)
{
	const struct spw_advisor *advisor = &job->monitor->advisor;
	json_t *advice = json_array();
	char text[SPW_ADVICE_SIZE];

	for (size_t i = 0; i < advisor->skew_count; i++) {
		spw_skew_describe(&advisor->skews[i], text);
		append(&advice, describe_advice("skewed_key", advisor->skews[i].stage, text));
	}
	for (size_t i = 0; i < advisor->merge_count; i++) {
		spw_extra_merge_describe(&advisor->merges[i], job->settings.memory, text);
		append(&advice, describe_advice("merge_pass", advisor->merges[i].stage, text));
	}
	return advice;
}

static json_t *describe_progress(const struct spw_progress *progress)
{
	return json_pack("{si si ss si sI sI}", "stage", (int)progress->stage, "stages",
			 (int)progress->stages, "activity", progress->activity, "percent",
			 (int)(100 * progress->fraction), "bytes_per_second",
			 (json_int_t)progress->bytes_per_second, "seconds_left",
			 (json_int_t)progress->seconds_left);
}

json_t *spw_facts_gather(const spw_job *job)
{
	const struct spw_monitor *monitor = job->monitor;
	uint64_t now = spw_monitor_time(monitor);
	uint64_t budget = job->settings.memory * spw_max(monitor->nodes, 1);
	json_t *facts = json_object();

	set(&facts, "program", string_within(NAME_LIMIT, program_invocation_short_name));
	set(&facts, "state", json_string(state_name(monitor->state)));
	set(&facts, "updated", json_integer(time(NULL)));
	set(&facts, "milliseconds", json_integer((json_int_t)now));
	if (monitor->stage != NULL && job->progress.activity != NULL)
		set(&facts, "progress", describe_progress(&job->progress));
	set(&facts, "memory_budget_bytes", json_integer((json_int_t)budget));
	set(&facts, "worker_count", json_integer(monitor->workers));
	set(&facts, "stats", list_stats(job));
	set_counters(&facts, job);
	set(&facts, "advice", list_advice(job));
	set(&facts, "event_count", json_integer((json_int_t)monitor->event_count));
	set(&facts, "events", list_events(monitor));
	set(&facts, "stage_count", json_integer(monitor->stages));
	set(&facts, "stages", list_stages(job));
	set(&facts, "timeline", list_bars(monitor, now));
	set(&facts, "samples", list_samples(&monitor->history));
	return facts;
}
