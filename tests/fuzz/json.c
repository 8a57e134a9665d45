/* tests/fuzz/json.c - the picker and the exact scanner, against each other and against jansson. */
#include "tests/formats/json/agreement.h"
#include "tests/fuzz/fuzz.h"

static void run(struct spw_env *env, struct spw_slice input)
{
	struct spw_slice line = take_line(&input);
	char *copy = scratch(line.size + 1 + SPW_PADDING);
	const char *fault;

	if (line.size > 0)
		memcpy(copy, line.data, line.size);
	copy[line.size] = '\n';
	fault = compare_readers(env, spw_bytes(copy, line.size)).fault;
	if (fault != NULL)
		fail_property(__FILE__, __LINE__, fault);
}

const struct target json_target = {
	"json",
	run,
	{
		SEED("{\"a\":-1.5e3,\"b\":{\"a\":[true,null],\"b\":{\"long_member_name\":\"x\"}}}"),
		SEED("{ \"long_member_name\": \"\\\"\\u00e9\\ud83d\\ude00 é€😀\", \"c\": [{}, false] }\r"),
	},
};
