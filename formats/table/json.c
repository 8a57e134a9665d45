#include "formats/table/json.h"

#include <jansson.h>

/* jansson's tree for a line shorter than this is within what a task keeps in reserve. */
#define SMALL_LINE (4 * SPW_KIB)
#define BYTES_PER_VALUE 256

/* As reals, integers may have any length. A repeated name would leave its value in doubt. */
#define CHECK_FLAGS                                                                                \
	(JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES)

static int out_of_memory(struct spw_env *env)
{
	return spw_error_set(&env->error, SPW_EMEMORY, "out of memory while decoding JSON");
}

static bool is_space(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct spw_slice spw_json_trim(struct spw_slice text)
{
	const char *start = text.data;
	const char *end = start + text.size;

	while (start < end && is_space(*start))
		start++;
	while (start < end && is_space(end[-1]))
		end--;
	return spw_bytes(start, (size_t)(end - start));
}

/* `text` is at an opening quote. Returns what follows the closing one, or `end`. */
static const char *skip_string(const char *text, const char *end)
{
	while ((text = memchr(text + 1, '"', (size_t)(end - text - 1))) != NULL) {
		size_t backslashes = 0;

		while (*(text - 1 - backslashes) == '\\')
			backslashes++;
		if (backslashes % 2 == 0)
			return text + 1;
	}
	return end;
}

/* Returns the comma or brace that follows the value. */
static const char *skip_value(const char *text, const char *end)
{
	for (size_t depth = 0; text < end && (depth > 0 || (*text != ',' && *text != '}'));) {
		depth += *text == '{' || *text == '[';
		depth -= *text == '}' || *text == ']';
		text = *text == '"' ? skip_string(text, end) : text + 1;
	}
	return text;
}

/* About the most that jansson allocates for it: a token as it grows, its copy, and the nodes. */
static size_t tree_size(struct spw_slice line)
{
	const char *text = line.data;
	const char *end = text + line.size;
	size_t values = 0;

	if (line.size < SMALL_LINE)
		return 0;
	while (text < end) {
		values += *text == ',' || *text == '[' || *text == '{';
		text = *text == '"' ? skip_string(text, end) : text + 1;
	}
	return 3 * line.size + BYTES_PER_VALUE * values;
}

int spw_json_check(struct spw_env *env, struct spw_slice line)
{
	size_t charge = tree_size(line);
	json_error_t error;
	json_t *tree;
	int rc = spw_budget_charge(env, charge);

	if (rc < 0)
		return rc;
	tree = json_loadb(line.data, line.size, CHECK_FLAGS, &error);
	rc = json_is_object(tree) ? SPW_OK : SPW_DONE;
	if (tree == NULL && json_error_code(&error) == json_error_out_of_memory)
		rc = out_of_memory(env);
	else if (rc == SPW_DONE)
		spw_error_format(&env->error, SPW_EDATA, "expected a JSON object on each line%s%s",
				 tree == NULL ? ": " : "", tree == NULL ? error.text : "");
	json_decref(tree);
	spw_budget_refund(env, charge);
	return rc;
}

int spw_json_unquote(struct spw_env *env, struct spw_slice *string, char **room)
{
	json_t *decoded;

	if (memchr(string->data, '\\', string->size) == NULL) {
		*string = spw_bytes((const char *)string->data + 1, string->size - 2);
		return SPW_OK;
	}
	decoded = json_loadb(string->data, string->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	if (decoded == NULL)
		return out_of_memory(env);
	*string = spw_bytes(*room, json_string_length(decoded));
	*room = mempcpy(*room, json_string_value(decoded), string->size);
	json_decref(decoded);
	return SPW_OK;
}

int spw_json_take_member(struct spw_env *env, struct spw_slice *object, struct spw_buffer *scratch,
			 struct spw_json_member *member)
{
	const char *end = (const char *)object->data + object->size;
	const char *name = memchr(object->data, '"', object->size);
	const char *value;
	const char *rest;
	char *room;
	int rc;

	if (name == NULL)
		return SPW_DONE;
	value = skip_string(name, end);
	member->written_name = spw_bytes(name, (size_t)(value - name));
	while (*value++ != ':')
		continue;
	rest = skip_value(value, end);
	member->value = spw_json_trim(spw_bytes(value, (size_t)(rest - value)));
	*object = spw_bytes(rest, (size_t)(end - rest));

	member->name = member->written_name;
	rc = spw_buffer_reserve(env, scratch, member->name.size);
	room = (char *)scratch->data;
	return rc < 0 ? rc : spw_json_unquote(env, &member->name, &room);
}

static int find_in(struct spw_env *env, struct spw_slice object, struct spw_slice path,
		   struct spw_buffer *scratch, struct spw_slice *value)
{
	const char *wanted = path.data;
	struct spw_json_member member;
	int rc;

	while ((rc = spw_json_take_member(env, &object, scratch, &member)) == SPW_OK) {
		size_t size = member.name.size;

		if (size > path.size || memcmp(member.name.data, wanted, size) != 0)
			continue;
		if (size == path.size)
			*value = member.value;
		else if (wanted[size] == '.' && *(const char *)member.value.data == '{')
			rc = find_in(env, member.value,
				     spw_bytes(wanted + size + 1, path.size - size - 1), scratch,
				     value);
		if (rc < 0 || value->size > 0)
			break;
	}
	return rc < 0 ? rc : SPW_OK;
}

int spw_json_find(struct spw_env *env, struct spw_slice object, struct spw_slice path,
		  struct spw_buffer *scratch, struct spw_slice *value)
{
	*value = spw_bytes(object.data, 0);
	return find_in(env, object, path, scratch, value);
}
