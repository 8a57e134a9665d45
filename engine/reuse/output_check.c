#include "engine/reuse/output_check.h"

#include "engine/graph/footer.h"
#include "formats/files/window.h"

struct check {
	spw_dataset *dataset;
	struct spw_digest shape;
	struct spw_env *env;
	struct spw_buffer head, tail;
	struct spw_input part;
	struct spw_window window;
	uint32_t parts; /* opened so far */
	bool differs;
};

/* The functions below return SPW_DONE at the first difference. */

static int expect(struct check *check, struct spw_body_sum sum)
{
	struct spw_window *window = &check->window;
	uint64_t checksum = 0;

	while (sum.size > 0) {
		int rc = spw_window_size(window) > 0 ? SPW_OK : spw_window_fill(check->env, window);
		size_t size = spw_min(spw_window_size(window), sum.size);

		if (rc != SPW_OK)
			return rc;
		checksum = spw_crc(checksum, spw_window_data(window), size);
		spw_window_take(window, size);
		sum.size -= size;
	}
	return checksum == sum.checksum ? SPW_OK : SPW_DONE;
}

static int expect_bytes(void *check, struct spw_slice bytes)
{
	uint64_t checksum = bytes.size > 0 ? spw_crc(0, bytes.data, bytes.size) : 0;

	return expect(check, (struct spw_body_sum){ bytes.size, checksum });
}

static void close_part(struct check *check)
{
	spw_window_close(check->env, &check->window);
	spw_env_drop_kept(check->env);
	spw_input_release(check->env, &check->part);
}

static int end_part(struct check *check)
{
	int rc = expect_bytes(check, spw_buffer_slice(&check->tail));

	if (rc == SPW_OK)
		rc = spw_footer_write(check->dataset, check->shape, check->parts - 1,
				      (struct spw_byte_sink){ expect_bytes, check });
	if (rc != SPW_OK || spw_window_size(&check->window) > 0)
		return rc < 0 ? rc : SPW_DONE;
	rc = spw_window_fill(check->env, &check->window);
	close_part(check);
	if (rc < 0)
		return rc;
	return rc == SPW_DONE ? SPW_OK : SPW_DONE;
}

static int examine_next_part(struct check *check, char path[PATH_MAX], enum spw_path_kind *kind)
{
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	int rc = spw_part_path(check->env, &check->dataset->save.destination, check->parts, path);

	if (rc == SPW_OK)
		rc = spw_path_examine(check->env, path, SPW_FOLLOW_LINKS, &status);
	*kind = status.kind;
	return rc;
}

static int begin_part(struct check *check)
{
	struct spw_compression compression = { .given = true,
					       .archive = check->dataset->save.archive };
	enum spw_path_kind kind;
	char path[PATH_MAX];
	int rc = examine_next_part(check, path, &kind);

	if (rc < 0 || kind != SPW_PATH_FILE)
		return rc < 0 ? rc : SPW_DONE;
	check->parts++;
	rc = spw_input_add(check->env, &check->part, path);
	if (rc < 0)
		return rc;
	spw_input_set_decoding(&check->part, compression, NULL);
	rc = spw_window_open(check->env, &check->window, &check->part,
			     spw_input_file(&check->part, 0), 0, UINT64_MAX / 2);
	return rc < 0 ? rc : expect_bytes(check, spw_buffer_slice(&check->head));
}

static int check_piece(void *argument, const struct spw_piece *piece)
{
	struct check *check = argument;
	int rc = check->differs ? SPW_DONE : SPW_OK;

	while (rc == SPW_OK && check->parts <= piece->header.partition) {
		rc = check->parts > 0 ? end_part(check) : SPW_OK;
		if (rc == SPW_OK)
			rc = begin_part(check);
	}
	if (rc == SPW_OK)
		rc = expect(check, piece->header.body);
	check->differs = rc != SPW_OK;
	return rc;
}

static int check_end(struct check *check)
{
	enum spw_path_kind kind = SPW_PATH_ABSENT;
	char path[PATH_MAX];
	int rc = check->differs || check->parts == 0 ? SPW_DONE : end_part(check);

	if (rc == SPW_OK && check->dataset->save.destination.parts)
		rc = examine_next_part(check, path, &kind);
	return rc == SPW_OK && kind != SPW_PATH_ABSENT ? SPW_DONE : rc;
}

int spw_output_check(spw_dataset *save, struct spw_digest shape)
{
	struct check check = { .dataset = save, .shape = shape, .env = &save->job->env };
	int rc = spw_output_ends(check.env, &save->save.style, &check.head, &check.tail);

	if (rc == SPW_OK)
		rc = spw_pieces_scan(save->job, &shape, check_piece, &check);
	if (rc == SPW_OK)
		rc = check_end(&check);
	close_part(&check);
	spw_window_release(check.env, &check.window);
	spw_buffer_release(check.env, &check.head);
	spw_buffer_release(check.env, &check.tail);
	/* An archive that does not decode is none of ours. */
	return rc == SPW_EDATA ? SPW_DONE : rc;
}
