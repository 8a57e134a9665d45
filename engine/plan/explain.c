/* engine/plan/explain.c - a plan as text: a line for each stage, in the order in which they run. */
#include "engine/graph/stage.h"
#include "engine/graph/walk.h"
#include "engine/plan/file_split.h"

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

static void print_source(struct explanation *explanation, const spw_dataset *node)
{
	const char *first = node->data.data;

	if (node->kind == SPW_NODE_RECORDS || node->kind == SPW_NODE_RANGE)
		print(explanation, "%" PRIu64 " %s", node->numbers[0],
		      node->kind == SPW_NODE_RANGE ? "numbers" : "records");
	else if (node->data.size == 0)
		print(explanation, "no files");
	else
		print(explanation, "%s %s%s", node->kind == SPW_NODE_TEXT ? "text" : "load", first,
		      strlen(first) + 1 < node->data.size ? "..." : "");
}

static void print_step(struct explanation *explanation, const spw_dataset *node)
{
	switch (node->kind) {
	case SPW_NODE_SPLIT:
		if (spw_node_splits_files(node))
			print(explanation, "split_files");
		else
			print(explanation, "split(%" PRIu32 ")", node->partitions);
		break;
	case SPW_NODE_UNION:
		print(explanation, "union");
		break;
	case SPW_NODE_FOLD:
		print(explanation, "combine");
		break;
	case SPW_NODE_SHUFFLE:
		print(explanation, "%sshuffle(%" PRIu32 ")",
		      node->code != NULL ? "combine -> " : "", node->partitions);
		break;
	case SPW_NODE_SORTED:
	case SPW_NODE_STORE:
		print(explanation, "%s", node->broadcast ? "broadcast" : "store");
		break;
	default:
		print(explanation, "%s", node->operation->name);
	}
	for (size_t i = 0; i < node->closure.side_count; i++)
		print(explanation, " with stage %u", node->closure.sides[i]->stage->number);
}

static void print_node(struct explanation *explanation, const spw_dataset *node, bool expand)
{
	if (spw_node_is_source(node)) {
		print_source(explanation, node);
		return;
	}
	if (node->stage != NULL && !expand) {
		print(explanation, "stage %u", node->stage->number);
		return;
	}
	print(explanation, "%s", node->inputs[1] != NULL ? "(" : "");
	print_node(explanation, node->inputs[0], false);
	if (node->inputs[1] != NULL) {
		print(explanation, ", ");
		print_node(explanation, node->inputs[1], false);
		print(explanation, ")");
	}
	print(explanation, " -> ");
	print_step(explanation, node);
}

static void print_stage(struct explanation *explanation, spw_dataset *node)
{
	print(explanation, "stage %u: ", ++explanation->stages);
	if (node->stage != NULL)
		node->stage->number = explanation->stages;
	if (spw_node_is_stored(node))
		print(explanation, "on disk");
	else
		print_node(explanation, node, true);
	end_line(explanation);
}

static int visit(spw_dataset *node, void *argument)
{
	struct explanation *explanation = argument;

	if (node->stage != NULL || node == explanation->last)
		print_stage(explanation, node);
	return explanation->rc;
}

const char *spw_explain(spw_dataset *dataset)
{
	struct explanation explanation = { .job = spw_job_of(dataset), .last = dataset };
	struct spw_walk walk = { .visit = visit, .argument = &explanation, .ends_at_stored = true };
	spw_job *job = explanation.job;

	if (job == NULL)
		return NULL;
	job->explanation.size = 0;
	if (spw_walk(dataset, walk) < 0 ||
	    spw_buffer_append(&job->env, &job->explanation, "", 1) < 0)
		return NULL;
	return (const char *)job->explanation.data;
}
