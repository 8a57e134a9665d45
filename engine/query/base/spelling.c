#include "engine/query/base/spelling.h"

#include <ctype.h>

#define LONGEST_NAME 64

/* Levenshtein's distance, whatever the case. */
static size_t edits_between(struct spw_slice a, struct spw_slice b)
{
	size_t costs[LONGEST_NAME + 1];

	for (size_t j = 0; j <= b.size; j++)
		costs[j] = j;
	for (size_t i = 0; i < a.size; i++) {
		size_t diagonal = costs[0]++;

		for (size_t j = 0; j < b.size; j++) {
			bool differs = (((const char *)a.data)[i] | ' ') !=
				       (((const char *)b.data)[j] | ' ');
			size_t cost =
				spw_min(diagonal + differs, spw_min(costs[j], costs[j + 1]) + 1);

			diagonal = costs[j + 1];
			costs[j + 1] = cost;
		}
	}
	return costs[b.size];
}

void sql_guess_consider(struct sql_guess *guess, struct spw_slice name)
{
	struct spw_slice wanted = spw_string(guess->wanted);
	size_t edits;

	if (name.size > LONGEST_NAME || wanted.size > LONGEST_NAME)
		return;
	edits = edits_between(wanted, name);
	if (edits <= (wanted.size + 2) / 3 && edits < name.size &&
	    (guess->best.size == 0 || edits < guess->edits)) {
		guess->best = name;
		guess->edits = edits;
	}
}

const char *sql_guess_advice(struct sql_context *context, const struct sql_guess *guess)
{
	const char *name = guess->best.data;
	const char *quote = "";

	if (guess->best.size == 0)
		return "";
	for (size_t i = 0; i < guess->best.size; i++) {
		if (name[i] != '_' && (name[i] == ' ' || ispunct((unsigned char)name[i])))
			quote = "`";
	}
	return sql_format(context, "; did you mean %s%.*s%s?", quote, (int)guess->best.size, name,
			  quote);
}
