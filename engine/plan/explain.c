/* engine/plan/explain.c - a plan as text: a line for each stage, in the order in which they run. */
#include "engine/graph/stage.h"
#include "engine/graph/walk.h"

#include <inttypes.h>

struct explanation {
	spw_job *job;
	const spw_dataset *last;
	unsigned stages;
	int rc; /* the first failure */
};

SPW_PRINTF(2, 3) static void print(struct explanation *explanation, const char *format, ...)
{
	struct spw_error piece;
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(&piece, SPW_OK, format, arguments);
	va_end(arguments);
	if (explanation->rc == SPW_OK)
		explanation->rc =
			spw_buffer_append(&explanation->job->env, &explanation->job->explanation,
					  piece.message, strlen(piece.message));
}

static void end_line(struct explanation *explanation)
{
	if (explanation->rc == SPW_OK)
		explanation->rc = spw_buffer_append(&explanation->job->env,
						    &explanation->job->explanation, "\n", 1);
}

static void print_source(struct explanation *explanation, const struct spw_source *source)
{
	char summary[PATH_MAX];

	source->format->summarize(source, summary, sizeof(summary));
	print(explanation, "%s", summary);
}

static void print_step(struct explanation *explanation, const spw_dataset *dataset)
{
	switch (dataset->kind) {
	case SPW_DATASET_SPLIT:
		if (dataset->split.by_file)
			print(explanation, "split_files");
		else
			print(explanation, "split(%" PRIu32 ")", dataset->partitions);
		break;
	case SPW_DATASET_UNION:
		print(explanation, "union");
		break;
	case SPW_DATASET_FOLD:
		print(explanation, "combine");
		break;
	case SPW_DATASET_SHUFFLE:
		print(explanation, "%sshuffle(%" PRIu32 ")",
		      dataset->function.code != NULL ? "combine -> " : "", dataset->partitions);
		break;
	case SPW_DATASET_SORTED:
	case SPW_DATASET_MATERIALIZED:
		print(explanation, "%s", spw_is_broadcast(dataset) ? "broadcast" : "store");
		break;
	default:
		print(explanation, "%s", dataset->function.operation->name);
	}
	for (size_t i = 0; i < dataset->side_count; i++)
		print(explanation, " with stage %u", dataset->sides[i]->stage->line);
}

/* Prints back to the sources and stages. Only with `expand` does it look behind a stage. */
static void print_lineage(struct explanation *explanation, const spw_dataset *dataset, bool expand)
{
	if (dataset->kind == SPW_DATASET_SOURCE) {
		print_source(explanation, &dataset->source.data);
		return;
	}
	if (dataset->stage != NULL && !expand) {
		print(explanation, "stage %u", dataset->stage->line);
		return;
	}
	print(explanation, "%s", dataset->inputs[1] != NULL ? "(" : "");
	print_lineage(explanation, dataset->inputs[0], false);
	if (dataset->inputs[1] != NULL) {
		print(explanation, ", ");
		print_lineage(explanation, dataset->inputs[1], false);
		print(explanation, ")");
	}
	print(explanation, " -> ");
	print_step(explanation, dataset);
}

static void print_stage(struct explanation *explanation, spw_dataset *dataset)
{
	print(explanation, "stage %u: ", ++explanation->stages);
	if (dataset->stage != NULL)
		dataset->stage->line = explanation->stages;
	if (spw_is_complete(dataset))
		print(explanation, "on disk");
	else
		print_lineage(explanation, dataset, true);
	end_line(explanation);
}

static int visit(spw_dataset *dataset, void *argument)
{
	struct explanation *explanation = argument;

	if (dataset->stage != NULL || dataset == explanation->last)
		print_stage(explanation, dataset);
	return explanation->rc;
}

const char *spw_explain(spw_dataset *dataset)
{
	struct explanation explanation = { .job = spw_job_of(dataset), .last = dataset };
	struct spw_walk walk = { .visit = visit,
				 .argument = &explanation,
				 .ends_at_complete = true };
	spw_job *job = explanation.job;

	if (job == NULL)
		return NULL;
	job->explanation.size = 0;
	if (spw_walk(dataset, walk) < 0 ||
	    spw_buffer_append(&job->env, &job->explanation, "", 1) < 0)
		return NULL;
	return (const char *)job->explanation.data;
}
