/*
 * apps/sort_keys/spec.h - sort keys as -k names them: which part of a line, and in what order.
 *
 * A specification is plain bytes without padding, so it can be part of a configuration.
 */
#ifndef SPILLWAY_SORT_KEYS_SPEC_H
#define SPILLWAY_SORT_KEYS_SPEC_H

#include <spillway.h>

/* The letters of GNU sort. */
enum key_flag {
	KEY_REVERSE = 1 << 0,           /* r */
	KEY_SKIP_START_BLANKS = 1 << 1, /* b, before the comma */
	KEY_SKIP_END_BLANKS = 1 << 2,   /* b, after the comma */
	KEY_FOLD_CASE = 1 << 3,         /* f */
	KEY_DICTIONARY = 1 << 4,        /* d */
	KEY_PRINTABLE = 1 << 5,         /* i */
	KEY_NUMERIC = 1 << 6,           /* n */
	KEY_GENERAL = 1 << 7,           /* g */
	KEY_HUMAN = 1 << 8,             /* h */
	KEY_MONTH = 1 << 9,             /* M */
	KEY_VERSION = 1 << 10,          /* V */
};

/* All zero is the whole line, in byte order. */
struct key_spec {
	uint32_t fields_before; /* fields to skip before the key starts */
	uint32_t bytes_before;  /* bytes to skip after those fields */
	uint32_t last_field;    /* from 1; 0 is the end of the line */
	uint32_t last_byte;     /* from 1; 0 is the end of the field */
	uint32_t flags;
};

/* Returns a letter's flag, or 0. For `b`, whose flag depends on its place, it returns `blanks`. */
uint32_t key_flag_of(char letter, uint32_t blanks);

/* Reads F[.C][LETTERS][,F[.C][LETTERS]]. Returns what is wrong, or NULL. */
const char *key_spec_parse(const char *text, struct key_spec *spec);

/* Returns what is wrong with this mix of flags, or NULL. */
const char *key_flags_check(uint32_t flags);

/*
 * The key's bytes in `line`. A key that is absent is empty and lies at the line's end.
 * Without a separator, a field is some blanks and then all up to the next blank.
 */
struct spw_slice key_locate(const struct key_spec *spec, struct spw_slice separator,
			    struct spw_slice line);

/* A newline counts, as it can lie within a line that ends with NUL. */
static inline bool key_is_blank(uint8_t byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n';
}

static inline const uint8_t *key_skip_blanks(const uint8_t *at, const uint8_t *end)
{
	while (at < end && key_is_blank(*at))
		at++;
	return at;
}

#endif
