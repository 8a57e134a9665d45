/*
 * engine/api/build.h - what the public transformations and actions are built from.
 *
 * Like the public calls, all of these pass a NULL input on, and return NULL after an error.
 */
#ifndef SPW_ENGINE_API_BUILD_H
#define SPW_ENGINE_API_BUILD_H

#include "engine/graph/graph.h"

/* Whether an operator's output is still sorted, if its input was. */
enum spw_key_effect { SPW_CHANGES_KEYS, SPW_KEEPS_KEYS };

static inline struct spw_closure spw_closure_of(const struct spw_closure *closure)
{
	return closure != NULL ? *closure : (struct spw_closure){ .config = NULL };
}

/* A source like `model` that reads these paths. */
spw_dataset *spw_files_source(spw_job *job, struct spw_source_dataset model,
			      const char *const *paths, size_t count);

/* An operator. `closure` may be NULL. */
spw_dataset *spw_apply(spw_dataset *input, struct spw_function function,
		       const struct spw_closure *closure, enum spw_key_effect effect);

/* The same for one that must have code of the user's. */
spw_dataset *spw_apply_code(spw_dataset *input, const struct spw_operator *operation,
			    spw_code *code, const struct spw_closure *closure,
			    enum spw_key_effect effect);

/* The same for one that has none, and no parameters. */
spw_dataset *spw_apply_builtin(spw_dataset *input, const struct spw_operator *operation,
			       enum spw_key_effect effect);

/* Combines neighbours that have equal keys. */
spw_dataset *spw_fold_neighbours(spw_dataset *input, spw_combine_fn *combine,
				 const struct spw_closure *closure, enum spw_slicing slicing);

/* A broadcast whose records can be looked up by key. */
spw_dataset *spw_broadcast_hashed(spw_dataset *input);

/*
 * A broadcast that is held as what `build` makes of it. The argument is no part of its identity, so
 * a function that depends on it must have the same in its configuration.
 */
spw_dataset *spw_broadcast_built(spw_dataset *input, spw_build_fn *build, const void *argument);

/* As spw_split(), but a function that sees whole partitions gets them in spans of about this
 * weight. */
spw_dataset *spw_split_in_spans(spw_dataset *materialized, uint32_t partitions, uint64_t weight);

/* The action of every save. */
int spw_run_save(spw_dataset *input, const struct spw_save *model_save);

/* What spw_expect_output() does, for any save. */
int spw_expect_save(spw_job *job, struct spw_save save);

/* After a successful action: frees the datasets that it made, as spw_graph_remove() describes. */
void spw_action_tidy(spw_dataset *before, spw_dataset *last);

#endif
