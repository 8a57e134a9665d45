/*
 * formats/columns/guess.h - inferring a column's type from its cells.
 *
 * A *guess* holds facts about some cells: which sorts of value occur, how many digits they have,
 * and so on. Guesses merge, and *settling* one gives the narrowest type that loses nothing of any
 * cell.
 *
 * Invariant: the facts do not depend on how the cells were divided among guesses.
 */
#ifndef SPW_FORMATS_COLUMNS_GUESS_H
#define SPW_FORMATS_COLUMNS_GUESS_H

#include "formats/columns/cell.h"
#include "formats/keys/names.h"

struct spw_facts {
	uint16_t signs; /* see guess.c */
	uint8_t whole_digits, decimals;
};

/* All zero has seen only nulls. */
struct spw_guess {
	struct spw_facts facts;
	struct spw_name_list names; /* of an object's members */
	struct spw_buffer parts;    /* a guess for each of those, or one for an array's items */
};

/* `room` is scratch space. */
int spw_guess_add(struct spw_env *env, struct spw_guess *guess, struct spw_cell cell,
		  struct spw_buffer *room);
void spw_guess_release(struct spw_env *env, struct spw_guess *guess);

/* A guess travels as bytes, which merging takes off `*packed`. */
int spw_guess_pack(struct spw_env *env, const struct spw_guess *guess, struct spw_buffer *packed);
int spw_guess_merge(struct spw_env *env, struct spw_guess *guess, struct spw_slice *packed);

/* NULL means that env->error is set. */
struct spw_type *spw_guess_settle(struct spw_arena *arena, const struct spw_guess *guess);

/* Whether a guess that settled on this type, which is not nested, would still after this cell. */
bool spw_guess_admits(const struct spw_type *type, struct spw_cell cell);

/* true or false, in any case. */
bool spw_boolean_parse(struct spw_slice text, bool *value);

#endif
