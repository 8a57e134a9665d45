/*
 * formats/table/json.h - the fields of a line of JSON, as they were written.
 *
 * jansson judges each line and decodes its strings. But it turns numbers into doubles,
 * which would change 0.1 and long ids, so values are cut out of the line itself.
 * Invariant: only text that has passed spw_json_check() is cut.
 */
#ifndef SPW_FORMATS_TABLE_JSON_H
#define SPW_FORMATS_TABLE_JSON_H

#include "spill/env.h"

/* SPW_DONE, with the reason in env->error, if the line is not one object. */
int spw_json_check(struct spw_env *env, struct spw_slice line);

struct spw_json_member {
	struct spw_slice name;         /* decoded */
	struct spw_slice written_name; /* with its quotes */
	struct spw_slice value;
};

/*
 * Takes the first member off what is left of an object, or returns SPW_DONE.
 * The name may lie in `scratch`.
 */
int spw_json_take_member(struct spw_env *env, struct spw_slice *object, struct spw_buffer *scratch,
			 struct spw_json_member *member);

/* The value at a path like "a.b", which may also be a name with a dot. Empty if it is absent. */
int spw_json_find(struct spw_env *env, struct spw_slice object, struct spw_slice path,
		  struct spw_buffer *scratch, struct spw_slice *value);

/* Replaces a string by what it stands for. That may be written at `*room`, which advances. */
int spw_json_unquote(struct spw_env *env, struct spw_slice *string, char **room);

/* Without the white space around it. */
struct spw_slice spw_json_trim(struct spw_slice text);

#endif
