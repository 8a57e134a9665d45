#include "formats/files/decoder.h"

#include "formats/compression/boundary.h"
#include "formats/files/witness.h"
#include "formats/scan/scan.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define STORED_SIZE (128 * SPW_KIB)
#define FOREIGN_SIZE (128 * SPW_KIB)
/* What a job needs beside a decoder's window, and then some. */
#define OTHER_MEMORY (16 * SPW_MIB)

static iconv_t open_converter(const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	return (intptr_t)converter != -1 ? converter : NULL;
}

bool spw_encoding_is_known(const char *name)
{
	iconv_t converter = open_converter(name);

	if (converter == NULL)
		return false;
	(void)iconv_close(converter);
	return true;
}

static const char *file_name(const struct spw_decoder *decoder)
{
	return spw_input_text(decoder->input, decoder->file->name);
}

static void leave_file(struct spw_decoder *decoder)
{
	spw_file_release(decoder->env, &decoder->source);
	spw_unpacker_free(decoder->unpacker);
	decoder->unpacker = NULL;
	if (decoder->converter != NULL)
		(void)iconv_close(decoder->converter);
	decoder->converter = NULL;
}

static int begin_converting(struct spw_decoder *decoder)
{
	decoder->foreign.size = 0;
	decoder->converted = 0;
	decoder->wants_foreign = true;
	decoder->lines = 0;
	decoder->converter = open_converter(decoder->input->encoding);
	if (decoder->converter == NULL)
		return spw_error_system(&decoder->env->error, errno, "converting %s",
					file_name(decoder));
	return spw_io_buffer_reserve(decoder->env, &decoder->foreign, FOREIGN_SIZE);
}

int spw_decoder_begin(struct spw_decoder *decoder, const struct spw_input *input,
		      const struct spw_input_file *file)
{
	struct spw_env *env = decoder->env;
	enum spw_archive archive = spw_input_archive(input, file);
	int rc;

	leave_file(decoder);
	decoder->input = input;
	decoder->file = file;
	decoder->unread.size = 0;
	decoder->consumed = 0;
	decoder->offset = 0;
	decoder->stop = UINT64_MAX;
	decoder->has_skipped = false;
	rc = input->encoding != NULL ? begin_converting(decoder) : SPW_OK;
	if (rc == SPW_OK)
		rc = spw_input_file_open(env, input, file, &decoder->source);
	if (rc < 0 || archive == SPW_NO_ARCHIVE)
		return rc;
	rc = spw_io_buffer_reserve(env, &decoder->stored, STORED_SIZE);
	if (rc < 0)
		return rc;
	decoder->unpacker = spw_unpacker_new(env, archive);
	return decoder->unpacker != NULL ? SPW_OK : (int)env->error.code;
}

/* Reads on, and returns SPW_DONE if nothing was left. Each read is checked against the listing. */
static int read_source(struct spw_decoder *decoder, uint8_t *to, size_t room, size_t *size)
{
	const struct spw_input_file *file = decoder->file;
	int rc = spw_file_read(decoder->env, &decoder->source, to,
			       spw_min(room, file->stored_size - decoder->consumed),
			       file->skip + decoder->consumed, size);

	if (rc == SPW_OK)
		rc = spw_input_file_verify(decoder->env, file, &decoder->source,
					   file_name(decoder));
	if (rc == SPW_OK)
		rc = spw_witness_read(decoder->env, file, decoder->consumed, spw_bytes(to, *size));
	if (rc < 0)
		return rc;
	decoder->consumed += *size;
	return *size > 0 ? SPW_OK : SPW_DONE;
}

static int read_stored(struct spw_decoder *decoder)
{
	decoder->unread.data = decoder->stored.data;
	return read_source(decoder, decoder->stored.data, STORED_SIZE, &decoder->unread.size);
}

int spw_decoder_refuse_window(struct spw_decoder *decoder)
{
	struct spw_error *error = &decoder->env->error;
	size_t needed = spw_unpacker_memory(decoder->unpacker);

	spw_error_format(error, SPW_EMEMORY,
			 "%s: its decoder's window takes %zu MiB; run it with --memory %zuM",
			 file_name(decoder), needed / SPW_MIB,
			 (needed + needed / 8 + OTHER_MEMORY) / SPW_MIB);
	error->window_size = needed;
	return SPW_EMEMORY;
}

static int explain(struct spw_decoder *decoder, int rc)
{
	struct spw_error *error = &decoder->env->error;
	size_t needed = spw_unpacker_memory(decoder->unpacker);

	if (rc == SPW_EMEMORY && needed > spw_budget_available(decoder->env))
		return spw_decoder_refuse_window(decoder);
	if (rc == SPW_EMEMORY)
		error->window_size = spw_max(needed, 1);
	spw_error_prefix(error, "%s", file_name(decoder));
	return rc;
}

static bool must_stop(const struct spw_decoder *decoder)
{
	struct spw_restart_point point;

	return decoder->consumed >= decoder->stop &&
	       spw_unpacker_is_at_boundary(decoder->unpacker, &point) &&
	       point.offset >= decoder->stop;
}

static int unpack(struct spw_decoder *decoder, struct spw_buffer *text)
{
	int rc = SPW_OK;

	if (decoder->has_skipped)
		rc = spw_decoder_restart(decoder, &decoder->boundary, spw_bytes(NULL, 0));
	if (rc == SPW_OK && decoder->unread.size == 0)
		rc = read_stored(decoder);
	if (rc < 0)
		return rc;
	do
		rc = spw_unpacker_run(decoder->unpacker, &decoder->unread, text);
	while (rc == SPW_OK && decoder->unread.size > 0 && text->size < text->capacity &&
	       !must_stop(decoder));
	return rc < 0 ? explain(decoder, rc) : rc;
}

static int read_plain(struct spw_decoder *decoder, struct spw_buffer *text)
{
	bool is_first = decoder->consumed == 0;
	size_t size = 0;
	int rc = read_source(decoder, text->data + text->size, text->capacity - text->size, &size);

	text->size += size;
	if (rc != SPW_OK || !is_first)
		return rc;
	/* Converting would hide an archive's first bytes from the readers, which look for them. */
	return spw_check_text_start(&decoder->env->error, file_name(decoder),
				    spw_buffer_slice(text));
}

/* Keeps the start of a character whose end is still to come. SPW_DONE if nothing was left. */
static int fetch_foreign(struct spw_decoder *decoder)
{
	struct spw_buffer *foreign = &decoder->foreign;

	foreign->size -= decoder->converted;
	memmove(foreign->data, foreign->data + decoder->converted, foreign->size);
	decoder->converted = 0;
	return decoder->unpacker != NULL ? unpack(decoder, foreign) : read_plain(decoder, foreign);
}

static int convert(struct spw_decoder *decoder, struct spw_buffer *text)
{
	int fetched = decoder->wants_foreign ? fetch_foreign(decoder) : SPW_OK;
	char *from = (char *)decoder->foreign.data + decoder->converted;
	size_t left = decoder->foreign.size - decoder->converted;
	bool at_end = fetched == SPW_DONE && left == 0;
	char *to = (char *)text->data;
	size_t room = text->capacity;
	int stopped = 0;

	if (fetched < 0)
		return fetched;
	/* Without input, iconv() gives what it has held back. */
	if (iconv(decoder->converter, at_end ? NULL : &from, &left, &to, &room) == (size_t)-1)
		stopped = errno;
	text->size = text->capacity - room;
	decoder->converted = decoder->foreign.size - left;
	decoder->wants_foreign = stopped != E2BIG;
	decoder->lines += spw_scanner_best()->count_byte(text->data, text->size, '\n');
	if (stopped == EILSEQ || (stopped == EINVAL && fetched == SPW_DONE))
		return spw_error_set(&decoder->env->error, SPW_EDATA,
				     "%s, line %" PRIu64 ": the text is not %s; "
				     "name the right --encoding",
				     file_name(decoder), decoder->lines + 1,
				     decoder->input->encoding);
	return at_end ? SPW_DONE : SPW_OK;
}

int spw_decoder_check_size(struct spw_decoder *decoder)
{
	if (decoder->offset <= decoder->file->size)
		return SPW_OK;
	return spw_error_set(&decoder->env->error, SPW_EDATA,
			     "%s expands to more than %" PRIu64 " GiB, which is too much for an "
			     "archive of its size; unpack it first",
			     file_name(decoder), decoder->file->size >> 30);
}

int spw_decoder_step(struct spw_decoder *decoder, uint8_t *to, size_t room)
{
	struct spw_buffer text = { .capacity = room };
	int rc;

	assert(room >= SPW_DECODER_LEAST_ROOM);
	text.data = to;
	rc = decoder->converter != NULL ? convert(decoder, &text) : unpack(decoder, &text);
	decoder->offset += text.size;
	return rc < 0 || spw_decoder_check_size(decoder) == SPW_OK ? rc : SPW_EDATA;
}

struct spw_slice spw_decoder_save(const struct spw_decoder *decoder,
				  struct spw_restart_point *point)
{
	*point = decoder->boundary;
	return decoder->has_skipped ? spw_bytes(NULL, 0)
				    : spw_unpacker_save(decoder->unpacker, point);
}

bool spw_decoder_is_at_boundary(const struct spw_decoder *decoder, struct spw_restart_point *point)
{
	*point = decoder->boundary;
	return decoder->has_skipped || spw_unpacker_is_at_boundary(decoder->unpacker, point);
}

void spw_decoder_skip_to(struct spw_decoder *decoder, const struct spw_restart_point *boundary)
{
	decoder->boundary = *boundary;
	decoder->has_skipped = true;
	decoder->unread.size = 0;
	decoder->consumed = boundary->offset;
	decoder->offset = boundary->text_offset;
}

int spw_decoder_guess_boundary(struct spw_decoder *decoder, enum spw_point_kind kind,
			       uint64_t *offset, uint64_t end)
{
	enum spw_archive archive = spw_input_archive(decoder->input, decoder->file);
	/* The last bytes of each read come again, since a mark may begin there. */
	const size_t stride = STORED_SIZE - SPW_BOUNDARY_SIZE;

	for (; *offset < end; *offset += stride) {
		size_t at;
		int rc;

		decoder->consumed = *offset;
		rc = read_stored(decoder);
		if (rc != SPW_OK)
			return rc;
		at = spw_boundary_guess(archive, kind, decoder->unread);
		if (at < spw_min(decoder->unread.size, stride)) {
			*offset += at;
			return *offset < end ? SPW_OK : SPW_DONE;
		}
	}
	return SPW_DONE;
}

uint64_t spw_decoder_place(const struct spw_decoder *decoder)
{
	uint64_t taken = decoder->consumed - decoder->unread.size;
	struct spw_restart_point point;

	if (decoder->unpacker != NULL && spw_decoder_is_at_boundary(decoder, &point))
		return point.offset;
	/* All of a bzip2 block is taken before its text comes, with the byte of its boundary. */
	return taken - spw_min(taken, 2);
}

int spw_decoder_restart(struct spw_decoder *decoder, const struct spw_restart_point *point,
			struct spw_slice state)
{
	int rc;

	assert(spw_decoder_can_restart(decoder) && point->offset <= decoder->file->stored_size);
	decoder->has_skipped = false;
	decoder->consumed = point->offset;
	decoder->offset = point->text_offset;
	rc = read_stored(decoder);
	if (rc < 0)
		return rc;
	rc = spw_unpacker_restore(decoder->unpacker, point, state, &decoder->unread);
	return rc < 0 ? explain(decoder, rc) : rc;
}

void spw_decoder_release(struct spw_decoder *decoder)
{
	struct spw_env *env = decoder->env;

	leave_file(decoder);
	spw_io_buffer_release(env, &decoder->stored);
	spw_io_buffer_release(env, &decoder->foreign);
	*decoder = (struct spw_decoder){ .env = env };
}
