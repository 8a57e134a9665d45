/* engine/api/inference.h - the action that infers the types of packed rows from all of them. */
#ifndef SPW_ENGINE_API_INFERENCE_H
#define SPW_ENGINE_API_INFERENCE_H

#include "formats/typed/inference.h"

/* Adds the rows, which are the values of a dataset, to the guesses. `rows` may be NULL after a
 * failure. */
int spw_infer(spw_job *job, spw_dataset *rows, struct spw_inference *inference);

#endif
