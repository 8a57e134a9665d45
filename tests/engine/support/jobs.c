#include "tests/engine/support/jobs.h"

const struct spw_save_options as_parts = { .parts = true };

int emit_numbered(spw_call *call, uint64_t number, struct spw_slice value)
{
	char key[24];

	if (snprintf(key, sizeof(key), NUMBER_FORMAT, number) < 0)
		return spw_fail(call, "formatting a key");
	return spw_emit(call, spw_string(key), value);
}

int emit_line(spw_call *call, const char *format, ...)
{
	char line[128];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(line))
		return spw_fail(call, "formatting a line");
	return spw_emit(call, spw_string(line), spw_string(""));
}

int emit_one(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)value;
	return spw_emit_int(call, key, 1);
}

int sum_values(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int64_t sum = 0;

	while (spw_values_next(values, &value))
		sum += spw_value_int(value);
	return spw_emit_int(call, key, sum);
}

int split_pair(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	const char *start = line.data;
	const char *space = memchr(start, ' ', line.size);
	size_t key_size;

	if (!space)
		return spw_emit(call, line, empty);
	key_size = (size_t)(space - start);
	return spw_emit(call, spw_bytes(start, key_size),
			spw_bytes(space + 1, line.size - key_size - 1));
}

spw_dataset *read_pairs(spw_job *job, const char *text)
{
	write_text(INPUT, text);
	return spw_flat_map(read_lines(job, INPUT), split_pair, NULL);
}

void finish_with_text(spw_job *job, spw_dataset *dataset, const char *expected)
{
	assert_ok(job, spw_save_text(dataset, OUTPUT, NULL));
	finish_job(job);
	assert_file_text(OUTPUT, expected);
}
