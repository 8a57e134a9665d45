/* formats/output/publish.h - how a staged output takes the place of the old one. */
#ifndef SPW_FORMATS_OUTPUT_PUBLISH_H
#define SPW_FORMATS_OUTPUT_PUBLISH_H

#include "formats/output/staging.h"

/* The staged output must be complete and durable. When this returns, so is its new name. */
int spw_publish(struct spw_staging *staging);

#endif
