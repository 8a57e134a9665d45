/* tests/fuzz/keys.c - the public encodings that keep order: tuples, and decimal numbers. */
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <spillway/key.h>
#include <spillway/table.h>
#include <stdlib.h>

enum type { NULL_FIELD, INTEGER, FLOAT, STRING, TYPE_COUNT }; /* in their order */

struct field {
	enum type type;
	int64_t integer;
	double real;
	struct spw_slice string;
};

static struct field take_field(struct spw_slice *input)
{
	struct field field = { .type = take_byte(input) % TYPE_COUNT };

	field.string = exact_copy(take_piece(input));
	field.integer = spw_load_int(padded_copy(field.string));
	memcpy(&field.real, &field.integer, sizeof(field.real));
	return field;
}

static int compare_fields(struct field a, struct field b)
{
	if (a.type != b.type || a.type == NULL_FIELD)
		return sign_of((int)a.type - (int)b.type);
	if (a.type == INTEGER)
		return (a.integer > b.integer) - (a.integer < b.integer);
	if (a.type == STRING)
		return sign_of(spw_compare(a.string, b.string));
	if (isnan(a.real) || isnan(b.real))
		return !!isnan(a.real) - !!isnan(b.real);
	return (a.real > b.real) - (a.real < b.real);
}

static struct spw_slice put_field(struct field field, enum spw_order order)
{
	void *room = scratch(field.type == STRING ? SPW_KEY_STRING_BOUND(field.string.size)
						  : SPW_KEY_NUMBER_BOUND);

	if (field.type == NULL_FIELD)
		return spw_bytes(room, spw_key_put_null(room, order));
	if (field.type == INTEGER)
		return spw_bytes(room, spw_key_put_int(room, field.integer, order));
	if (field.type == FLOAT)
		return spw_bytes(room, spw_key_put_float(room, field.real, order));
	return spw_bytes(room, spw_key_put_string(room, field.string, order));
}

/* Whatever a getter takes, spw_key_skip() passes over too. */
static bool get_field(struct spw_slice *key, struct field *field)
{
	struct spw_slice skipped = *key;
	void *room = scratch(key->size);

	*field = (struct field){ .string.data = room };
	if (spw_key_get_null(key))
		field->type = NULL_FIELD;
	else if (spw_key_get_int(key, &field->integer))
		field->type = INTEGER;
	else if (spw_key_get_float(key, &field->real))
		field->type = FLOAT;
	else if (spw_key_get_string(key, room, &field->string.size))
		field->type = STRING;
	else
		return false;
	require(spw_key_skip(&skipped) && skipped.size == key->size);
	return true;
}

static struct spw_slice round_trip(struct field field, enum spw_order order)
{
	struct spw_slice key = exact_copy(put_field(field, order));
	struct spw_slice rest = key;
	struct field again;

	require(get_field(&rest, &again) && rest.size == 0);
	require(compare_fields(again, field) == 0);
	return key;
}

/* Two fields come back, and their bytes have their order. The rest is read as a key. */
static void fuzz_tuples(struct spw_env *env, struct spw_slice input)
{
	enum spw_order order = take_byte(&input) & 1 ? SPW_DESCENDING : SPW_ASCENDING;
	struct field a = take_field(&input);
	struct field b = take_field(&input);
	int expected = order == SPW_ASCENDING ? compare_fields(a, b) : compare_fields(b, a);

	require(sign_of(spw_compare(round_trip(a, order), round_trip(b, order))) == expected);
	for (struct spw_slice key = exact_copy(input); get_field(&key, &a);)
		round_trip(a, order);
}

const struct target tuples_target = {
	"tuples",
	fuzz_tuples,
	{ SEED("\0\3\3a\0b\3\2a\1"), SEED("\1\1\2\0\x80\1\1\x7f"),
	  SEED("\0\2\x08\0\0\0\0\0\0\xf8\x7f\2\x08\0\0\0\0\0\0\0\x80") },
};

/* Keys and comparison agree with each other, and with strtold() wherever that sees an order. */
static void fuzz_decimals(struct spw_env *env, struct spw_slice input)
{
	uint8_t keys[2][SPW_DECIMAL_KEY_SIZE];
	struct spw_decimal numbers[2];
	long double values[2];
	int order;

	for (size_t i = 0; i < SPW_COUNT(numbers); i++) {
		struct spw_slice cell = exact_copy(take_line(&input));
		char *end;

		if (!spw_decimal_parse(cell, false, &numbers[i]))
			return;
		values[i] = strtold(string_copy(cell), &end);
		require(end[strspn(end, " \t")] == '\0');
		spw_decimal_key(keys[i], &numbers[i]);
	}
	order = sign_of(spw_decimal_compare(&numbers[0], &numbers[1]));
	require(sign_of(memcmp(keys[0], keys[1], SPW_DECIMAL_KEY_SIZE)) == order);
	require(values[0] == values[1] || order == (values[0] < values[1] ? -1 : 1));
}

const struct target decimals_target = {
	"decimals",
	fuzz_decimals,
	{ SEED("1.50\n+15e-1"), SEED(" -.5E400\t\n-99999999999999999999999999999999999999000") },
};
