/* formats/output/upload_publish.h - how uploaded files take the place of the old output. */
#ifndef SPW_FORMATS_OUTPUT_UPLOAD_PUBLISH_H
#define SPW_FORMATS_OUTPUT_UPLOAD_PUBLISH_H

#include "formats/output/uploader.h"

/* The uploader must be finished. This may be repeated after a crash at any point. */
int spw_uploads_publish(struct spw_uploader *uploader);

#endif
