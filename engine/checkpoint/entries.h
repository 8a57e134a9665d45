/* engine/checkpoint/entries.h - the kinds of entry in the database. See docs/formats.md. */
#ifndef SPW_ENGINE_CHECKPOINT_ENTRIES_H
#define SPW_ENGINE_CHECKPOINT_ENTRIES_H

#include "spill/hash.h"

/* The first byte of a key. */
enum spw_entry_kind {
	/* Of a stage: engine/graph/stage.c */
	SPW_ENTRY_HEADER = 'h',
	SPW_ENTRY_CUTS = 'c',
	SPW_ENTRY_PIECE = 'p',
	SPW_ENTRY_COVERAGE = 'e',
	SPW_ENTRY_OVERLAY = 'v',
	SPW_ENTRY_RESTART = 'r',
	SPW_ENTRY_CARRY = 'y',
	SPW_ENTRY_NOTES = 't',

	/* Of a source: engine/reuse/ */
	SPW_ENTRY_MANIFEST = 'm',
	SPW_ENTRY_FILES = 'f',
	SPW_ENTRY_NAMES_SEEN = 'n',
	SPW_ENTRY_WITNESS = 'w',

	SPW_ENTRY_OUTPUT = 'o', /* published.c */
};

/* How the keys of a stage or a source begin. */
struct __attribute__((packed)) spw_entry_key {
	uint8_t kind;
	struct spw_digest shape;
};

#endif
