/* tests/fuzz/edges.c - edge lists. The calls into the engine are answered here. */
#include "apps/graph/edges.h"

#include "tests/fuzz/fuzz.h"

#include <stdio.h>

struct spw_call {
	struct spw_slice file, block;
	size_t offset; /* of the block */
	struct spw_digest edges;
	int64_t odd_lines, rejected;
};

int spw_origin(spw_call *call, const void *where, struct spw_origin *origin)
{
	require(where == call->block.data);
	*origin = (struct spw_origin){ "edges", call->offset, call->file };
	return SPW_OK;
}

int spw_reject(spw_call *call, const void *where, const char *format, ...)
{
	require(lies_within(spw_bytes(where, 1), call->block));
	call->rejected++;
	return SPW_OK;
}

int spw_fail(spw_call *call, const char *format, ...)
{
	return SPW_EDATA;
}

int spw_counter_add(spw_call *call, const char *name, int64_t amount)
{
	call->odd_lines += amount;
	return SPW_OK;
}

static void note_number(spw_call *call, uint32_t number)
{
	char name[sizeof("4294967295")];

	spw_digest_add(&call->edges, name, (size_t)sprintf(name, "%u", number));
}

static void note_name(spw_call *call, struct spw_slice name)
{
	uint32_t number;

	require(name.size > 0 && lies_within(name, call->block));
	require(!holds_byte(name, '\t') && !holds_byte(name, '\n') && !holds_byte(name, '\r'));
	if (name_as_number(name, &number))
		note_number(call, number);
	else
		spw_digest_add(&call->edges, name.data, name.size);
}

/* Returns SPW_DONE or the failure. */
static int read_block(spw_call *call, struct edge_format format, size_t size, bool fast)
{
	struct edge_reader reader;
	struct edge edge;
	int rc;

	call->block = exact_copy(spw_bytes((const char *)call->file.data + call->offset, size));
	rc = edge_reader_open(&reader, call, format, call->block);
	while (rc == SPW_OK) {
		struct numbered_edge numbered[3];
		size_t count =
			fast ? edge_reader_take_numbers(&reader, numbered, SPW_COUNT(numbered)) : 0;

		for (size_t i = 0; i < count; i++) {
			note_number(call, numbered[i].source);
			note_number(call, numbered[i].target);
		}
		rc = edge_reader_next(&reader, &edge);
		if (rc == SPW_OK) {
			note_name(call, edge.source);
			note_name(call, edge.target);
		}
	}
	call->offset += size;
	return rc;
}

/* In blocks, and with the short cut for numbers, a file gives what it does whole and without. */
static void fuzz_edges(struct spw_env *env, struct spw_slice input)
{
	uint8_t choice = take_byte(&input);
	struct edge_format format = { .header = choice & 1 };
	spw_call whole = { .file = exact_copy(input) };
	spw_call divided = whole;

	require(read_block(&whole, format, input.size, false) == SPW_DONE);
	while (input.size > 0) {
		size_t left = input.size;

		for (int line = 0; line <= choice / 2; line++)
			take_line(&input);
		require(read_block(&divided, format, left - input.size, true) == SPW_DONE);
	}
	require(spw_digest_equal(whole.edges, divided.edges));
	require(whole.odd_lines == divided.odd_lines);
	/*
	 * A header too short to be an edge takes no more room than a byte order mark. If a block
	 * starts with a copy of it right behind, that bad line is skipped as the header.
	 */
	require(whole.rejected == divided.rejected ||
		(format.header && whole.rejected == divided.rejected + 1));
}

const struct target edges_target = {
	"edges",
	fuzz_edges,
	{ SEED("\x10# nodes\n1\t2\n12345678\t87654321\r\n007\t0\n4294967296\t5\t0.5\n3\t4\n"),
	  SEED("\x01"
	       "from,to\n\"a b\",c\n1,2\n\"x\"\"\",y\n"),
	  SEED("\x04% graph\n a  b \n1 2\nc, d\n\nlonely\n") },
};
