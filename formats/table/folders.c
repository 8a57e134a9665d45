#include "formats/table/folders.h"

#include "formats/table/condition.h"

#include <ctype.h>
#include <stdlib.h>

#define NULL_NAME "__HIVE_DEFAULT_PARTITION__"
/* Besides control characters, Hive writes these as %XX. */
#define ESCAPED "\"#%'*/:=?\\{[]^\x7f"

/* A test is three names of its list. */
enum { TEST_COLUMN, TEST_VALUE, TEST_KIND, TEST_SIZE };

struct folder {
	struct spw_slice column, value;
};

/* Takes the next folder with a column off a path. */
static bool take_folder(const char **path, struct folder *folder)
{
	for (const char *end; (end = strchr(*path, '/')) != NULL;) {
		const char *start = *path;
		const char *sign = memchr(start, '=', (size_t)(end - start));

		*path = end + 1;
		if (sign != NULL && sign > start) {
			folder->column = spw_bytes(start, (size_t)(sign - start));
			folder->value = spw_bytes(sign + 1, (size_t)(end - sign) - 1);
			return true;
		}
	}
	return false;
}

/* `out` has the text's size. */
static struct spw_slice unescape(struct spw_slice text, char *out)
{
	const char *at = text.data;
	const char *end = at + text.size;
	size_t size = 0;

	while (at < end) {
		if (end - at >= 3 && *at == '%' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			out[size++] = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 3;
		} else {
			out[size++] = *at++;
		}
	}
	return spw_bytes(out, size);
}

int spw_folders_value(struct spw_env *env, const char *path, const char *column,
		      struct spw_buffer *value)
{
	struct spw_slice found = { NULL, 0 };
	struct folder folder;
	int rc = spw_buffer_assign(env, value, spw_string(path));

	if (rc < 0 || strcmp(column, SPW_FILE_COLUMN) == 0)
		return rc;
	/* The innermost counts. */
	while (take_folder(&path, &folder)) {
		if (spw_compare(unescape(folder.column, (char *)value->data), spw_string(column)) ==
		    0)
			found = folder.value;
	}
	value->size = 0;
	if (found.data != NULL && spw_compare(found, spw_string(NULL_NAME)) != 0)
		value->size = unescape(found, (char *)value->data).size;
	return found.data != NULL ? SPW_OK : SPW_DONE;
}

int spw_folders_list(struct spw_env *env, const char *path, struct spw_name_list *columns)
{
	char name[NAME_MAX + SPW_PADDING];
	struct folder folder;
	int rc = SPW_OK;

	while (rc == SPW_OK && take_folder(&path, &folder)) {
		if (folder.column.size <= NAME_MAX)
			rc = spw_name_list_include(env, columns, unescape(folder.column, name));
	}
	return rc;
}

static char *escape(char *out, struct spw_slice text, bool escapes_first)
{
	for (size_t i = 0; i < text.size; i++) {
		uint8_t byte = ((const uint8_t *)text.data)[i];

		if (byte < ' ' || strchr(ESCAPED, byte) != NULL || (i == 0 && escapes_first)) {
			*out++ = '%';
			*out++ = "0123456789ABCDEF"[byte >> 4];
			*out++ = "0123456789ABCDEF"[byte & 0xf];
		} else {
			*out++ = (char)byte;
		}
	}
	return out;
}

int spw_folders_append(struct spw_env *env, struct spw_buffer *path, const char *column,
		       struct spw_slice value)
{
	int rc = spw_buffer_grow(env, path,
				 3 * (strlen(column) + value.size) + sizeof("=" NULL_NAME "/"));
	char *start, *out;

	if (rc < 0)
		return rc;
	start = (char *)path->data + path->size;
	/* Readers pass over a name that starts with one of these. */
	out = escape(start, spw_string(column), *column == '_' || *column == '.');
	*out++ = '=';
	out = value.size == 0 ? stpcpy(out, NULL_NAME)
			      : escape(out, value, spw_compare(value, spw_string(NULL_NAME)) == 0);
	if (out - start > NAME_MAX)
		return spw_error_set(
			&env->error, SPW_EDATA,
			"a value of '%s' is too long for a folder's name, which has 255 bytes: %.60s...",
			column, start);
	*out++ = '/';
	path->size += (size_t)(out - start);
	return SPW_OK;
}

int spw_folders_add_test(struct spw_env *env, struct spw_table_request *request,
			 const struct spw_condition *condition)
{
	const char kind[] = { (char)('0' + (condition->accepted & 7)),
			      condition->as_text ? 't' : '\0', '\0' };
	const char *const test[TEST_SIZE] = { condition->column, condition->value, kind };

	if (spw_name_list_index(&request->lists[SPW_LIST_FROM_PATH],
				spw_string(condition->column)) < 0)
		return SPW_OK;
	return spw_name_list_add_all(env, &request->lists[SPW_LIST_FOLDER_TESTS],
				     (struct spw_names){ test, TEST_SIZE });
}

/* A path that does not give a column passes its test, since the file may have the column itself. */
static int test_path(struct spw_env *env, const struct spw_table_request *request, const char *path,
		     struct spw_buffer *value, bool *fails)
{
	struct spw_names tests = spw_request_list(request, SPW_LIST_FOLDER_TESTS);

	*fails = false;
	for (size_t i = 0; i < tests.count && !*fails; i += TEST_SIZE) {
		const char *const *parts = tests.items + i;
		struct spw_test test =
			spw_test_of(parts[TEST_VALUE], (unsigned)(parts[TEST_KIND][0] - '0'),
				    parts[TEST_KIND][1] != '\0', request->flags.decimal_comma);
		int rc = spw_folders_value(env, path, parts[TEST_COLUMN], value);

		if (rc < 0)
			return rc;
		if (spw_name_list_index(&request->lists[SPW_LIST_NULLS], spw_buffer_slice(value)) >=
		    0)
			value->size = 0;
		*fails = rc == SPW_OK && spw_test_text(&test, spw_buffer_slice(value),
						       request->flags.decimal_comma) == SPW_NOT_MET;
	}
	return SPW_OK;
}

int spw_folders_skip(struct spw_env *env, const struct spw_table_request *request,
		     const struct spw_input *input, uint64_t *position, uint64_t end)
{
	struct spw_buffer value = { 0 };
	bool fails = true;
	int rc = SPW_OK;

	while (rc == SPW_OK && fails && *position < end) {
		const struct spw_input_file *file = spw_input_file_at(input, *position);

		rc = test_path(env, request, spw_input_text(input, file->name), &value, &fails);
		if (fails)
			*position = spw_min(spw_input_file_end(input, file), end);
	}
	spw_buffer_release(env, &value);
	return rc == SPW_OK && fails ? SPW_DONE : rc;
}

int spw_folders_rule_out(struct spw_env *env, const struct spw_table_request *request,
			 struct spw_input *input)
{
	struct spw_buffer value = { 0 };
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_input_count(input) && rc == SPW_OK; i++)
		rc = test_path(env, request, spw_input_name(input, i), &value,
			       &spw_input_file(input, i)->is_ruled_out);
	spw_buffer_release(env, &value);
	return rc;
}
