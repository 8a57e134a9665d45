/* spill/net/s3_writes.h - the three ways to write to S3: at once, in parts, and on a condition. */
#ifndef SPW_SPILL_NET_S3_WRITES_H
#define SPW_SPILL_NET_S3_WRITES_H

#include "spill/env.h"

int spw_s3_send(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
		uint64_t mark);

extern const struct spw_upload_operations spw_s3_uploads;
extern const struct spw_register_operations spw_s3_registers;

#endif
