/* apps/graph/edges.h - reading edge lists: "source target", a line each. */
#ifndef SPILLWAY_GRAPH_EDGES_H
#define SPILLWAY_GRAPH_EDGES_H

#include "apps/cli/command.h"

struct edge_format {
	bool header; /* each file's first row names the columns */
	bool reread; /* an earlier pass has counted the bad lines and the odd ones */
};

/* The rows of a command's option table. */
/* clang-format off */
#define EDGE_OPTIONS(format) \
	{ "header", 0, NULL, "skip the first row of each file", parse_switch, &(format).header }, \
	{ "skip-bad", 0, "N", "pass over N malformed lines (0)", parse_setting, "skip-bad" }
/* clang-format on */

#define EDGE_DETAILS                                                                               \
	"Each line is an edge: a source and a target, which are any strings. A file has\n"         \
	"one separator: a tab if its first edge has one, else blanks, else a comma.\n"             \
	"Lines that start with # or % are comments."

struct edge {
	struct spw_slice source, target;
};

struct numbered_edge {
	uint32_t source, target;
};

struct edge_reader {
	spw_call *call;
	struct edge_format format;
	const char *at, *end;
	const char *header;   /* the line to skip, or NULL if it is not in this block */
	char separator;       /* ' ' for any blanks; 0 if it is found anew on each line */
	int64_t wide_lines;   /* with further columns */
	int64_t comma_lines;  /* like "a, b" */
	int64_t quoted_lines; /* with a name that keeps its quotes */
};

/* Starts on a record of SPW_LINE_BLOCKS. */
int edge_reader_open(struct edge_reader *reader, spw_call *call, struct edge_format format,
		     struct spw_slice block);

/* Lends the next edge, or returns SPW_DONE. No name is empty or holds a tab or a line end. */
int edge_reader_next(struct edge_reader *reader, struct edge *edge);

/*
 * Takes up to `room` edges for as long as lines are just two short numbers, and returns
 * how many. Several times as fast as edge_reader_next(), which must take any other line.
 */
size_t edge_reader_take_numbers(struct edge_reader *reader, struct numbered_edge *edges,
				size_t room);

/* Whether the name is the one way to write a 32-bit number: "7", but not "007". */
bool name_as_number(struct spw_slice name, uint32_t *number);

/* After reading, tells the user of lines that may have been meant otherwise. */
void tell_of_odd_lines(const struct invocation *invocation);

#endif
