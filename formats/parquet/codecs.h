/* formats/parquet/codecs.h - decompressing a page. */
#ifndef SPW_FORMATS_PARQUET_CODECS_H
#define SPW_FORMATS_PARQUET_CODECS_H

#include "formats/parquet/format.h"
#include "spill/env.h"

/* SPW_DONE unless `stored` yields exactly `size` bytes. Both sizes are below 2^31. */
int spw_page_decompress(struct spw_env *env, enum spw_page_codec codec, struct spw_slice stored,
			uint8_t *to, size_t size);

static inline bool spw_page_codec_is_known(unsigned codec)
{
	return codec <= CODEC_LZ4_RAW && codec != CODEC_LZO;
}

#endif
