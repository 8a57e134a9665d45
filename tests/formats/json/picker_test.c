/* tests/formats/json/picker_test.c - seeded lines of JSON, whole and damaged, against jansson. */
#include "tests/formats/json/agreement.h"
#include "tests/spill/support.h"

enum { ROUNDS = 60000, DEEPEST = 4 };

#define ANY_OF(list) ((list)[random_below(SPW_COUNT(list))])

static void put(struct spw_env *env, struct spw_buffer *line, const char *text)
{
	assert_int_equal(spw_buffer_append(env, line, text, strlen(text)), SPW_OK);
}

static void put_token(struct spw_env *env, struct spw_buffer *line, const char *token)
{
	put(env, line, token);
	if (random_below(8) == 0)
		put(env, line, random_below(40) == 0 ? "\t" : " ");
}

static void put_string(struct spw_env *env, struct spw_buffer *line)
{
	static const char *const pieces[] = { "x",
					      "some longer words",
					      "\\\"",
					      "\\\\",
					      "\\n",
					      "\\u00e9",
					      "\\ud83d\\ude00",
					      "é",
					      "€",
					      "😀",
					      "{[,:",
					      "\\/" };

	put(env, line, "\"");
	for (size_t left = random_below(6); left > 0; left--)
		put(env, line, ANY_OF(pieces));
	put_token(env, line, "\"");
}

static void put_value(struct spw_env *env, struct spw_buffer *line, unsigned depth)
{
	static const char *const scalars[] = { "0",    "-1",       "1234567890123456789012",
					       "0.5",  "-1.25e-3", "2E+8",
					       "true", "false",    "null" };
	static const char *const labels[] = {
		"\"a\"", "\"b\"", "\"b\"",      "\"long_member_name\"", "\"long_member_nome\"",
		"\"c\"", "\"\"",  "\"\\u0061\""
	};
	enum { SCALAR, STRING, ARRAY, OBJECT };
	uint64_t kind = depth == 0 ? OBJECT : random_below(depth < DEEPEST ? OBJECT + 1 : ARRAY);

	if (kind == SCALAR || kind == STRING) {
		if (kind == SCALAR)
			put_token(env, line, ANY_OF(scalars));
		else
			put_string(env, line);
		return;
	}
	put_token(env, line, kind == OBJECT ? "{" : "[");
	for (size_t left = random_below(4); left > 0; left--) {
		if (kind == OBJECT) {
			put_token(env, line, ANY_OF(labels));
			put_token(env, line, ":");
		}
		put_value(env, line, depth + 1);
		if (left > 1)
			put_token(env, line, ",");
	}
	put_token(env, line, kind == OBJECT ? "}" : "]");
}

static void damage(struct spw_buffer *line)
{
	static const char bytes[] = "\"\\{}[],:0-.e \r\x01\x80\xc0\xe0\xed\xf4\xff";
	size_t at = random_below(line->size);

	if (random_below(3) == 0)
		memmove(line->data + at, line->data + at + 1, --line->size - at);
	else
		line->data[at] = (uint8_t)bytes[random_below(sizeof(bytes) - 1)];
}

static void the_readers_agree(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer line = { 0 };
	size_t valid = 0;
	size_t picked = 0;

	for (size_t round = 0; round < ROUNDS; round++) {
		struct agreement agreement;

		line.size = 0;
		put_value(env, &line, 0);
		if (round % 2 == 1)
			damage(&line);
		put(env, &line, "\n");
		agreement = compare_readers(env, spw_bytes(line.data, line.size - 1));
		if (agreement.fault != NULL)
			fail_msg("%s: %.*s", agreement.fault, (int)line.size, line.data);
		valid += agreement.is_valid;
		picked += agreement.was_picked;
	}
	assert_in_range(valid, ROUNDS / 2, ROUNDS * 3 / 4);
	assert_in_range(picked, valid / 3, valid);
	spw_buffer_release(env, &line);
}

int main(void)
{
	const struct CMUnitTest tests[] = { env_test(the_readers_agree) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
