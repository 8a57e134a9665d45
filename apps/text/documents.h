/* apps/text/documents.h - the input of the commands that work on documents. */
#ifndef SPILLWAY_TEXT_DOCUMENTS_H
#define SPILLWAY_TEXT_DOCUMENTS_H

#include "apps/cli/command.h"
#include "apps/text/bag.h"

struct document_options {
	enum tokens tokens;
	bool lines;
	const char *text_column;
	const char *id_column;
};

extern struct document_options given_documents;

/* Rows for a command's table of options. */
/* clang-format off */
#define DOCUMENT_OPTIONS \
	{ "lines", 0, NULL, "a document is a line: ID, a tab, and text", parse_switch, \
	  &given_documents.lines }, \
	{ "text", 0, "COL", "a document is this cell of a table's row", parse_text, \
	  &given_documents.text_column }, \
	{ "id", 0, "COL", "the cell that names it (the row's number)", parse_text, \
	  &given_documents.id_column }, \
	{ "tokens", 0, "KIND", "what a term is: words or whitespace (words)", parse_tokens, \
	  &given_documents.tokens }
/* clang-format on */

/* A command's `check` for those options and the ones for tables. */
const char *check_documents(const struct invocation *invocation);

/*
 * A record for each document, sorted: its name as a key field, and its bag. A large
 * bag is divided between consecutive records. Texts with the same name are one document.
 */
spw_dataset *read_documents(struct invocation *invocation);

/* Appends the name that is the first field of `key`, and a tab, and takes the field off. */
int append_name_cell(spw_call *call, struct scratch *row, struct spw_slice *key);

#endif
