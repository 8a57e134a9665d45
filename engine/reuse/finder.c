#include "engine/reuse/finder.h"

/* Bounds the cost of a deleted file, where thousands of paths were given in no order. */
#define SECTIONS_SEARCHED 1024

int spw_finder_init(struct spw_finder *finder, struct spw_env *env, const struct spw_input *input)
{
	size_t count = spw_input_count(input);
	int rc = SPW_OK;

	*finder = (struct spw_finder){ .input = input };
	for (size_t end = 1; end <= count && rc == SPW_OK; end++) {
		if (end == count || strcmp(spw_input_name(finder->input, end - 1),
					   spw_input_name(finder->input, end)) > 0)
			rc = spw_buffer_append(env, &finder->ends, &end, sizeof(end));
	}
	return rc;
}

struct spw_input_file *spw_finder_take_next(struct spw_finder *finder, const char *name)
{
	if (finder->next == spw_input_count(finder->input) ||
	    strcmp(spw_input_name(finder->input, finder->next), name) != 0)
		return NULL;
	return spw_input_file(finder->input, finder->next++);
}

/* The first index in [low, high) whose name is not below `name`, or `high`. */
static size_t bisect(const struct spw_finder *finder, size_t low, size_t high, const char *name)
{
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(spw_input_name(finder->input, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct spw_input_file *spw_finder_take_later(struct spw_finder *finder, const char *name)
{
	const size_t *ends = SPW_ITEMS(finder->ends, size_t);
	size_t sections = SPW_LENGTH(finder->ends, size_t);
	size_t start = finder->next;

	while (finder->section < sections && ends[finder->section] <= start)
		finder->section++;
	sections = spw_min(sections, finder->section + SECTIONS_SEARCHED);
	for (size_t i = finder->section; i < sections; start = ends[i++]) {
		size_t found = bisect(finder, start, ends[i], name);

		if (found < ends[i] && strcmp(spw_input_name(finder->input, found), name) == 0) {
			finder->next = found + 1;
			return spw_input_file(finder->input, found);
		}
	}
	return NULL;
}

void spw_finder_release(struct spw_finder *finder, struct spw_env *env)
{
	spw_buffer_release(env, &finder->ends);
}
