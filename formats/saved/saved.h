/* formats/saved/saved.h - the format of spw_save(), as a source and as an output. */
#ifndef SPW_FORMATS_SAVED_SAVED_H
#define SPW_FORMATS_SAVED_SAVED_H

#include "formats/files/source.h"
#include "formats/output/encoder.h"

/* It has no parameters. */
extern const struct spw_source_format spw_saved_source;

extern const struct spw_output_format spw_saved_output;

/* The input must outlive the reader. NULL means that env->error is set. */
struct spw_reader *spw_saved_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end);

#endif
