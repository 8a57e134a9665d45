#include "engine/schedule/seam.h"

#include "engine/plan/keys.h"
#include "formats/output/compressor.h"

#include <fcntl.h>

int spw_seam_reset(struct spw_env *env, struct spw_buffer *seam, struct spw_slice text)
{
	size_t size = text.size % SPW_MEMBER_TEXT;
	int rc = spw_buffer_reserve(env, seam, SPW_MEMBER_TEXT);

	seam->size = 0;
	if (rc < 0 || size == 0)
		return rc;
	return spw_buffer_assign(env, seam, spw_skip(text, text.size - size));
}

int spw_seam_pass(struct spw_env *env, struct spw_buffer *seam, uint64_t body, uint64_t size,
		  struct spw_errand *whole)
{
	uint64_t in_blocks = spw_round_down(seam->size + size, SPW_MEMBER_TEXT);
	struct spw_file file = { 0 };
	int rc = spw_file_open(env, &file, spw_body_path(env, body).text, O_RDWR);

	*whole = (struct spw_errand){ .kind = SPW_ERRAND_COMPRESS, .body = body };
	if (rc == SPW_OK && in_blocks > 0) {
		whole->to = in_blocks - seam->size;
		whole->seam_offset = size;
		whole->seam_size = seam->size;
		rc = spw_file_write(env, &file, seam->data, seam->size, size);
		seam->size = 0;
	}
	if (rc == SPW_OK)
		rc = spw_body_read(env, &file, whole->to, size - whole->to, seam);
	/* Another machine is sure to see the seam only once the file is closed. */
	if (rc == SPW_OK)
		rc = spw_file_close(env, &file);
	spw_file_release(env, &file);
	return rc;
}
