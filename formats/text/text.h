/* formats/text/text.h - plain text, as a source and as an output. */
#ifndef SPW_FORMATS_TEXT_TEXT_H
#define SPW_FORMATS_TEXT_TEXT_H

#include "formats/files/source.h"
#include "formats/output/encoder.h"

/* Its parameter is an enum spw_text_unit. */
extern const struct spw_source_format spw_text_source;

extern const struct spw_output_format spw_text_output;

/* The input must outlive the reader. NULL means that env->error is set. */
struct spw_reader *spw_text_reader_new(struct spw_env *env, const struct spw_input *input,
				       enum spw_text_unit unit, uint64_t start, uint64_t end);

#endif
