#include "formats/files/decoder.h"

#include "formats/scan/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define STORED_SIZE (128 * SPW_KIB)
#define PLAIN_SIZE (256 * SPW_KIB)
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

int spw_decoder_open(struct spw_decoder *decoder, struct spw_env *env,
		     const struct spw_input *input, uint64_t copy_id)
{
	int rc;

	*decoder = (struct spw_decoder){ .env = env, .input = input, .copy_id = copy_id };
	rc = spw_io_buffer_reserve(env, &decoder->stored, STORED_SIZE);
	if (rc == SPW_OK)
		rc = spw_io_buffer_reserve(env, &decoder->plain, PLAIN_SIZE);
	if (rc == SPW_OK)
		rc = spw_file_open(env, &decoder->copy, spw_copy_path(env, copy_id).text,
				   O_WRONLY | O_CREAT | O_TRUNC);
	if (rc < 0 || input->encoding == NULL)
		return rc;
	return spw_io_buffer_reserve(env, &decoder->converted, PLAIN_SIZE);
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

int spw_decoder_begin(struct spw_decoder *decoder, const struct spw_input_file *file)
{
	enum spw_archive archive = spw_input_archive(decoder->input, file);
	int rc;

	leave_file(decoder);
	decoder->file = file;
	decoder->unread = spw_bytes(decoder->stored.data, 0);
	decoder->plain.size = 0;
	decoder->consumed = 0;
	decoder->start = decoder->copy_size;
	decoder->lines = 0;
	if (decoder->input->encoding != NULL) {
		decoder->converter = open_converter(decoder->input->encoding);
		if (decoder->converter == NULL)
			return spw_error_system(&decoder->env->error, errno, "converting %s",
						file_name(decoder));
	}
	rc = spw_file_open(decoder->env, &decoder->source,
			   spw_input_text(decoder->input, file->path), O_RDONLY | O_NONBLOCK);
	if (rc < 0 || archive == SPW_NO_ARCHIVE)
		return rc;
	decoder->unpacker = spw_unpacker_new(decoder->env, archive);
	return decoder->unpacker != NULL ? SPW_OK : SPW_EMEMORY;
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
	if (rc < 0)
		return rc;
	decoder->consumed += *size;
	return *size > 0 ? SPW_OK : SPW_DONE;
}

static int explain(struct spw_decoder *decoder, int rc)
{
	struct spw_error *error = &decoder->env->error;
	size_t needed = spw_unpacker_memory(decoder->unpacker);

	if (rc == SPW_EMEMORY && needed > spw_budget_available(decoder->env))
		spw_error_format(error, rc,
				 "its decoder's window takes %zu MiB; run it with --memory %zuM",
				 needed / SPW_MIB, (needed + needed / 8 + OTHER_MEMORY) / SPW_MIB);
	spw_error_prefix(error, "%s", file_name(decoder));
	return rc;
}

static int unpack(struct spw_decoder *decoder)
{
	int rc = SPW_OK;

	if (decoder->unread.size == 0) {
		decoder->unread.data = decoder->stored.data;
		rc = read_source(decoder, decoder->stored.data, STORED_SIZE, &decoder->unread.size);
	}
	if (rc < 0)
		return rc;
	do
		rc = spw_unpacker_run(decoder->unpacker, &decoder->unread, &decoder->plain);
	while (rc == SPW_OK && decoder->unread.size > 0 && decoder->plain.size < PLAIN_SIZE / 2);
	return rc < 0 ? explain(decoder, rc) : rc;
}

static int read_plain(struct spw_decoder *decoder)
{
	struct spw_buffer *plain = &decoder->plain;
	bool is_first = decoder->consumed == 0;
	size_t size = 0;
	int rc = read_source(decoder, plain->data + plain->size, PLAIN_SIZE - plain->size, &size);

	plain->size += size;
	if (rc != SPW_OK || !is_first)
		return rc;
	/* Converting would hide an archive's first bytes from the readers, which look for them. */
	return spw_check_text_start(&decoder->env->error, file_name(decoder),
				    spw_buffer_slice(plain));
}

static int write_out(struct spw_decoder *decoder, struct spw_buffer *text)
{
	int rc = spw_file_write(decoder->env, &decoder->copy, text->data, text->size,
				decoder->copy_size);

	decoder->copy_size += text->size;
	text->size = 0;
	return rc;
}

/* One call of iconv(), whose errno it tells in `stopped`. A NULL `from` ends the text. */
static int convert_some(struct spw_decoder *decoder, char **from, size_t *left, int *stopped)
{
	struct spw_buffer *converted = &decoder->converted;
	char *to = (char *)converted->data;
	size_t room = PLAIN_SIZE;

	*stopped = iconv(decoder->converter, from, left, &to, &room) == (size_t)-1 ? errno : 0;
	converted->size = PLAIN_SIZE - room;
	decoder->lines += spw_scanner_best()->count_byte(converted->data, converted->size, '\n');
	return write_out(decoder, converted);
}

/* Leaves in `plain` the start of a character whose end is still to come. */
static int convert(struct spw_decoder *decoder, bool at_end)
{
	struct spw_buffer *plain = &decoder->plain;
	char *from = (char *)plain->data;
	int stopped = E2BIG;
	int rc = SPW_OK;

	while (rc == SPW_OK && stopped == E2BIG)
		rc = convert_some(decoder, &from, &plain->size, &stopped);
	if (rc < 0)
		return rc;
	if (stopped == EILSEQ || (at_end && plain->size > 0))
		return spw_error_set(&decoder->env->error, SPW_EDATA,
				     "%s, line %" PRIu64 ": the text is not %s; "
				     "name the right --encoding",
				     file_name(decoder), decoder->lines + 1,
				     decoder->input->encoding);
	memmove(plain->data, from, plain->size);
	return at_end ? convert_some(decoder, NULL, NULL, &stopped) : SPW_OK;
}

int spw_decoder_step(struct spw_decoder *decoder)
{
	int filled = decoder->unpacker != NULL ? unpack(decoder) : read_plain(decoder);
	int rc;

	if (filled < 0)
		return filled;
	rc = decoder->converter != NULL ? convert(decoder, filled == SPW_DONE)
					: write_out(decoder, &decoder->plain);
	return rc < 0 ? rc : filled;
}

void spw_decoder_note(const struct spw_decoder *decoder, struct spw_input_file *file,
		      enum spw_copy_state state)
{
	file->copy = (struct spw_copy){ state, decoder->copy_id, decoder->start };
	file->size = state == SPW_COPY_MADE ? spw_decoder_size(decoder) : SPW_UNKNOWN_SIZE;
}

void spw_decoder_release(struct spw_decoder *decoder)
{
	struct spw_env *env = decoder->env;

	if (env == NULL)
		return;
	leave_file(decoder);
	spw_file_release(env, &decoder->copy);
	spw_io_buffer_release(env, &decoder->stored);
	spw_io_buffer_release(env, &decoder->plain);
	spw_io_buffer_release(env, &decoder->converted);
	*decoder = (struct spw_decoder){ .env = NULL };
}
