/* The facts come from a file, so any member may be missing: it reads as zero or as empty. */
#include "apps/jobs/facts.h"

#include "apps/cli/console.h"
#include "apps/cli/progress.h"

enum { MOST_ROWS = 32 };

/* The members of a timeline's entry. */
enum { BAR_ROW, BAR_OUTCOME, BAR_START, BAR_END, BAR_TASKS };

static const char *text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : "";
}

static const char *text_at(const json_t *object, const char *name)
{
	return text_of(json_object_get(object, name));
}

static long long number_at(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

static struct phrase size_at(const json_t *object, const char *name)
{
	return describe_size((double)number_at(object, name));
}

static double seconds_at(const json_t *object)
{
	return (double)number_at(object, "milliseconds") / 1000;
}

static void mark_interrupted(json_t *object)
{
	const char *state = text_at(object, "state");

	if (*state == '\0' || strcmp(state, "running") == 0)
		json_object_set_new(object, "state", json_string("interrupted"));
}

json_t *facts_load(const struct spw_status *status)
{
	json_t *facts = json_loads(status->facts ? status->facts : "", 0, NULL);
	json_t *stage;
	size_t i;

	if (!json_is_object(facts)) {
		json_decref(facts);
		facts = json_pack("{ss}", "state", "running");
	}
	if (status->running)
		return facts;
	mark_interrupted(facts);
	json_array_foreach(json_object_get(facts, "stages"), i, stage) mark_interrupted(stage);
	return facts;
}

static void print_totals(const json_t *facts)
{
	const json_t *stats = json_object_get(facts, "stats");

	printf("  tasks: %lld run, %lld reused, %lld retried, in %.1fs\n",
	       number_at(stats, "tasks_run"), number_at(stats, "tasks_reused"),
	       number_at(stats, "tasks_retried"), seconds_at(facts));
	printf("  memory: %s at most, of %s\n", size_at(stats, "peak_memory_bytes").text,
	       size_at(facts, "memory_budget_bytes").text);
	printf("  spilled: %s (%s raw) in %lld runs\n", size_at(stats, "spill_bytes_written").text,
	       size_at(stats, "spill_bytes_raw").text, number_at(stats, "runs_written"));
}

static void print_plan(const json_t *stage)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(stage, "parents"), i, item)
		printf("stage %lld ", (long long)json_integer_value(item));
	json_array_foreach(json_object_get(stage, "inputs"), i, item)
	{
		print_escaped(stdout, text_of(item));
		putchar(' ');
	}
	json_array_foreach(json_object_get(stage, "steps"), i, item)
	{
		fputs(i > 0 ? " -> " : "-> ", stdout);
		print_escaped(stdout, text_of(item));
	}
	putchar('\n');
}

static void print_stages(const json_t *facts)
{
	const json_t *stages = json_object_get(facts, "stages");
	const json_t *stage;
	size_t i;

	printf("  %5s  %-11s %6s %6s %7s %10s %8s  %s\n", "stage", "state", "run", "reused",
	       "retried", "spilled", "time", "plan");
	json_array_foreach(stages, i, stage)
	{
		const char *state = text_at(stage, "state");

		printf("  %5lld  %-11.*s %6lld %6lld %7lld %10s %7.1fs  ",
		       number_at(stage, "number"), (int)strspn(state, "abcdefghijklmnopqrstuvwxyz"),
		       state, number_at(stage, "tasks_run"), number_at(stage, "tasks_reused"),
		       number_at(stage, "tasks_retried"),
		       size_at(stage, "spill_bytes_written").text, seconds_at(stage));
		print_plan(stage);
	}
	if ((long long)i < number_at(facts, "stage_count"))
		printf("  (%zu of %lld stages)\n", i, number_at(facts, "stage_count"));
}

static void print_workers(const json_t *facts)
{
	long long workers = number_at(facts, "worker_count");

	for (int row = 0; row < workers && row < MOST_ROWS; row++) {
		double run = 0;
		double failed = 0;
		const json_t *bar;
		size_t i;

		json_array_foreach(json_object_get(facts, "timeline"), i, bar)
		{
			const char *outcome = text_of(json_array_get(bar, BAR_OUTCOME));
			double tasks = json_number_value(json_array_get(bar, BAR_TASKS));

			if (json_integer_value(json_array_get(bar, BAR_ROW)) != row)
				continue;
			run += strcmp(outcome, "run") == 0 ? tasks : 0;
			failed += strcmp(outcome, "failed") == 0 ? tasks : 0;
		}
		printf("  worker %d%s: %.0f run, %.0f failed\n", row + 1,
		       row + MOST_ROWS < workers ? "+" : "", run, failed);
	}
}

static void print_line(const char *label, const char *text)
{
	printf("  %s: ", label);
	print_escaped(stdout, text);
	putchar('\n');
}

void facts_print(const json_t *facts)
{
	const char *name;
	json_t *item;
	size_t i;

	if (!json_object_get(facts, "stats"))
		return;
	print_totals(facts);
	print_stages(facts);
	print_workers(facts);
	json_object_foreach(json_object_get(facts, "counters"), name, item)
	{
		fputs("  counter ", stdout);
		print_escaped(stdout, name);
		printf(": %lld\n", (long long)json_integer_value(item));
	}
	json_array_foreach(json_object_get(facts, "events"), i, item)
		print_line(strcmp(text_at(item, "kind"), "error") == 0 ? "error" : "notice",
			   text_at(item, "text"));
	json_array_foreach(json_object_get(facts, "advice"), i, item)
		print_line("advice", text_at(item, "text"));
}
