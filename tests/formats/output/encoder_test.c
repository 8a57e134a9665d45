/* Text, compared with what stdio makes of the same records. */
#include "formats/saved/saved.h"
#include "formats/text/text.h"
#include "tests/formats/files.h"

#include <errno.h>
#include <inttypes.h>

static void print_line(FILE *to, const struct spw_output_style *style, struct spw_record record)
{
	enum spw_value_format format = style->values;

	if (format != SPW_VALUE_ONLY)
		(void)fwrite(record.key.data, 1, record.key.size, to);
	if (format == SPW_VALUE_INT)
		(void)fprintf(to, "\t%" PRId64, spw_value_int(record.value));
	if (format == SPW_VALUE_TEXT && record.value.size > 0)
		(void)fputc('\t', to);
	if (format == SPW_VALUE_TEXT || format == SPW_VALUE_ONLY)
		(void)fwrite(record.value.data, 1, record.value.size, to);
	(void)fputc(style->terminator, to);
}

static void assert_encodes(struct spw_env *env, struct spw_output_style style,
			   struct records records)
{
	struct spw_buffer body = { 0 };
	char *expected = NULL;
	size_t size = 0;
	FILE *model = open_memstream(&expected, &size);

	assert_non_null(model);
	for (size_t i = 0; i < records.count; i++)
		print_line(model, &style, records.items[i]);
	assert_ok(fclose(model));
	append_body(env, &style, records, &body);
	assert_contents(env, "body", spw_bytes(expected, size));
	spw_buffer_release(env, &body);
	free(expected);
}

static void assert_every_format(struct spw_env *env, struct records records)
{
	for (int format = SPW_VALUE_TEXT; format <= SPW_VALUE_OMITTED; format++) {
		struct spw_output_style style = { .format = &spw_text_output,
						  .values = format,
						  .terminator = '\n' };

		assert_encodes(env, style, records);
		style.terminator = '\0';
		assert_encodes(env, style, records);
	}
}

static void every_format_matches_stdio(void **state)
{
	struct records records = { 0 };
	uint8_t key[400];

	assert_every_format(*state, records);
	for (size_t i = 0; i < 12000; i++) {
		size_t size = random_below(i % 4 == 0 ? sizeof(key) : 10);

		random_fill(key, size);
		records_add_noise(&records, spw_bytes(key, size),
				  random_below(i % 5 == 0 ? 400 : 10));
	}
	assert_every_format(*state, records);
	records_release(&records);
}

static void long_records_take_no_more_memory(void **state)
{
	static uint8_t noise[700 * SPW_KIB];
	struct spw_env *env = *state;
	const struct spw_output_style style = { .format = &spw_text_output, .terminator = '\n' };
	struct records records = { 0 };
	struct spw_sink *encoder;
	struct spw_file file;
	struct spw_body_sum sum;

	random_fill(noise, sizeof(noise));
	for (size_t near = 256 * SPW_KIB - 24; near <= 256 * SPW_KIB; near += 6)
		records_add_noise(&records, spw_bytes(noise, near), 3);
	records_add(&records, spw_string("k"), spw_bytes(noise, sizeof(noise)));
	records_add(&records, spw_bytes(noise, sizeof(noise)), spw_string(""));
	assert_every_format(env, records);

	env->budget.limit = 300 * SPW_KIB;
	assert_ok(spw_file_open(env, &file, "body", O_WRONLY));
	encoder = spw_encoder_new(env, &style, &file, &sum);
	assert_non_null(encoder);
	assert_ok(push_all(encoder, records));
	spw_sink_free(encoder);
	spw_file_release(env, &file);
	records_release(&records);
}

static void add_number(struct records *records, int64_t number)
{
	records_add(records, spw_string("n"), spw_int_value(&number));
}

static void integers_of_every_length(void **state)
{
	const struct spw_output_style style = { .format = &spw_text_output,
						.values = SPW_VALUE_INT,
						.terminator = '\n' };
	struct records records = { 0 };
	int64_t power = 1;

	add_number(&records, INT64_MIN);
	add_number(&records, INT64_MAX);
	for (int64_t four = 0; four < 10000; four++)
		add_number(&records, four * 10000 + 9999 - four);
	for (int digits = 1; digits <= 18; digits++) {
		power *= 10;
		for (int64_t step = -1; step <= 1; step++) {
			add_number(&records, power + step);
			add_number(&records, -power + step);
		}
		for (int i = 0; i < 200; i++)
			add_number(&records, (int64_t)random_below((uint64_t)power));
	}
	assert_encodes(*state, style, records);
	records_release(&records);
}

static void the_header_is_the_head(void **state)
{
	const struct spw_output_style style = { .format = &spw_text_output,
						.header = spw_string("name\tcount\n") };
	struct spw_buffer head = { 0 }, tail = { 0 };

	assert_ok(spw_output_ends(*state, &style, &head, &tail));
	assert_int_equal(spw_compare(spw_buffer_slice(&head), style.header), 0);
	assert_int_equal(tail.size, 0);
	spw_buffer_release(*state, &head);
}

static void a_full_disk_fails_either_encoder(void **state)
{
	struct spw_env *env = *state;
	struct fault full = { .step = SPW_IO_WRITE, .error = ENOSPC };
	struct records records = { 0 };
	struct spw_file file;
	struct spw_body_sum sum;

	records_add_noise(&records, spw_string("key"), SPW_MIB);
	assert_ok(spw_file_open(env, &file, "body", O_WRONLY | O_CREAT));
	inject(env, &full);
	for (int binary = 0; binary <= 1; binary++) {
		const struct spw_output_style style = { .format = binary ? &spw_saved_output
									 : &spw_text_output };
		struct spw_sink *encoder = spw_encoder_new(env, &style, &file, &sum);

		assert_int_equal(push_all(encoder, records), SPW_EIO);
		assert_int_equal(env->error.system_error, ENOSPC);
		spw_sink_free(encoder);
	}
	spw_file_release(env, &file);
	records_release(&records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(every_format_matches_stdio),
		file_test(long_records_take_no_more_memory),
		file_test(integers_of_every_length),
		file_test(the_header_is_the_head),
		file_test(a_full_disk_fails_either_encoder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
