/* tests/formats/keys/key_test.c - encoded keys sort as their values do, and decode to them. */
#include <float.h>
#include <math.h>

#include "tests/engine/support/support.h"

enum { SEED = 7, ROUNDS = 50000, LONGEST_STRING = 40, MOST_FIELDS = 4 };
enum { KEY_CAPACITY = MOST_FIELDS * SPW_KEY_STRING_BOUND(LONGEST_STRING) };

/* In the order in which types sort. */
enum field_type { NULL_FIELD, INT_FIELD, FLOAT_FIELD, STRING_FIELD, FIELD_TYPES };

struct field {
	enum field_type type;
	int64_t integer;
	double real;
	unsigned char string[LONGEST_STRING];
	size_t string_size;
};

struct key {
	unsigned char bytes[KEY_CAPACITY];
	size_t size;
};

static const enum spw_order both_orders[] = { SPW_ASCENDING, SPW_DESCENDING };

/* Values, drawn so that ties, shared prefixes and boundaries are common */

static int64_t draw_int(uint64_t *random)
{
	static const int64_t extremes[] = { INT64_MIN, INT64_MIN + 1, -1, 0, 1, INT64_MAX };
	int64_t near_power;

	switch (random_next(random) % 3) {
	case 0:
		return extremes[random_next(random) % COUNT_OF(extremes)];
	case 1:
		near_power = INT64_C(1) << (random_next(random) % 63);
		near_power += (int64_t)(random_next(random) % 3) - 1;
		return random_next(random) % 2 ? near_power : -near_power;
	default:
		return random_int(random);
	}
}

static double float_from_bits(uint64_t bits)
{
	double real;

	memcpy(&real, &bits, sizeof(real));
	return real;
}

static double draw_float(uint64_t *random)
{
	static const double extremes[] = { 0.0, DBL_TRUE_MIN, DBL_MIN, 1, DBL_MAX, INFINITY, NAN };
	double real;

	if (random_next(random) % 2)
		return float_from_bits(random_next(random));
	real = extremes[random_next(random) % COUNT_OF(extremes)];
	return random_next(random) % 2 ? real : -real;
}

static size_t draw_string(uint64_t *random, unsigned char *string)
{
	/* The bytes that an escape or a terminator could be mistaken for, in either order. */
	static const unsigned char awkward[] = { 0x00, 0x01, 0x02, 'a', 0xfd, 0xfe, 0xff };
	size_t longest = random_next(random) % 4 ? 3 : LONGEST_STRING;
	size_t size = random_next(random) % (longest + 1);

	for (size_t i = 0; i < size; i++) {
		if (random_next(random) % 8)
			string[i] = awkward[random_next(random) % COUNT_OF(awkward)];
		else
			string[i] = (unsigned char)random_next(random);
	}
	return size;
}

static struct field draw_field(uint64_t *random, enum field_type type)
{
	struct field field = { .type = type };

	if (type == INT_FIELD)
		field.integer = draw_int(random);
	else if (type == FLOAT_FIELD)
		field.real = draw_float(random);
	else if (type == STRING_FIELD)
		field.string_size = draw_string(random, field.string);
	return field;
}

static struct field draw_any_field(uint64_t *random)
{
	return draw_field(random, (enum field_type)(random_next(random) % FIELD_TYPES));
}

static enum spw_order draw_order(uint64_t *random)
{
	return both_orders[random_next(random) % COUNT_OF(both_orders)];
}

/* The model. Comparisons return -1, 0 or 1. */

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_bytes(const void *left, size_t left_size, const void *right, size_t right_size)
{
	int difference = memcmp(left, right, left_size < right_size ? left_size : right_size);

	return difference ? COMPARE(difference, 0) : COMPARE(left_size, right_size);
}

static int compare_floats(double left, double right)
{
	bool left_is_nan = isnan(left);
	bool right_is_nan = isnan(right);

	if (left_is_nan || right_is_nan)
		return COMPARE(left_is_nan, right_is_nan);
	return COMPARE(left, right);
}

static int compare_ascending(const struct field *left, const struct field *right)
{
	if (left->type != right->type)
		return COMPARE(left->type, right->type);
	switch (left->type) {
	case INT_FIELD:
		return COMPARE(left->integer, right->integer);
	case FLOAT_FIELD:
		return compare_floats(left->real, right->real);
	case STRING_FIELD:
		return compare_bytes(left->string, left->string_size, right->string,
				     right->string_size);
	default:
		return 0;
	}
}

static int compare_fields(const struct field *left, const struct field *right, enum spw_order order)
{
	int comparison = compare_ascending(left, right);

	return order == SPW_ASCENDING ? comparison : -comparison;
}

static int compare_keys(const struct key *left, const struct key *right)
{
	return compare_bytes(left->bytes, left->size, right->bytes, right->size);
}

/* The calls under test, by type */

static void append_field(struct key *key, const struct field *field, enum spw_order order)
{
	unsigned char *out = key->bytes + key->size;
	size_t bound = SPW_KEY_NUMBER_BOUND;
	size_t size;

	switch (field->type) {
	case INT_FIELD:
		size = spw_key_put_int(out, field->integer, order);
		break;
	case FLOAT_FIELD:
		size = spw_key_put_float(out, field->real, order);
		break;
	case STRING_FIELD:
		size = spw_key_put_string(out, spw_bytes(field->string, field->string_size), order);
		bound = SPW_KEY_STRING_BOUND(field->string_size);
		break;
	default:
		size = spw_key_put_null(out, order);
		break;
	}
	assert_in_range(size, 1, bound);
	key->size += size;
}

static struct key encode(const struct field *field, enum spw_order order)
{
	struct key key = { .size = 0 };

	append_field(&key, field, order);
	return key;
}

static bool take_string(struct spw_slice *key, struct field *field)
{
	unsigned char string[KEY_CAPACITY];

	if (!spw_key_get_string(key, string, &field->string_size))
		return false;
	assert_in_range(field->string_size, 0, sizeof(field->string));
	memcpy(field->string, string, field->string_size);
	return true;
}

static bool take_field(struct spw_slice *key, enum field_type type, struct field *field)
{
	*field = (struct field){ .type = type };
	switch (type) {
	case INT_FIELD:
		return spw_key_get_int(key, &field->integer);
	case FLOAT_FIELD:
		return spw_key_get_float(key, &field->real);
	case STRING_FIELD:
		return take_string(key, field);
	default:
		return spw_key_get_null(key);
	}
}

static void assert_same_slice(struct spw_slice found, struct spw_slice expected)
{
	assert_ptr_equal(found.data, expected.data);
	assert_int_equal(found.size, expected.size);
}

static void assert_refused(struct spw_slice key, enum field_type type)
{
	struct spw_slice rest = key;
	struct field unused;

	assert_false(take_field(&rest, type, &unused));
	assert_same_slice(rest, key);
}

/* Tests */

static void assert_type_keeps_order(enum field_type type, enum spw_order order)
{
	uint64_t random = SEED;

	for (unsigned round = 0; round < ROUNDS; round++) {
		struct field left = draw_field(&random, type);
		struct field right = draw_field(&random, type);
		struct key left_key = encode(&left, order);
		struct key right_key = encode(&right, order);

		assert_int_equal(compare_keys(&left_key, &right_key),
				 compare_fields(&left, &right, order));
	}
}

static void integers_keep_their_order(void **state)
{
	(void)state;
	assert_type_keeps_order(INT_FIELD, SPW_ASCENDING);
	assert_type_keeps_order(INT_FIELD, SPW_DESCENDING);
}

static void floats_keep_their_order(void **state)
{
	(void)state;
	assert_type_keeps_order(FLOAT_FIELD, SPW_ASCENDING);
	assert_type_keeps_order(FLOAT_FIELD, SPW_DESCENDING);
}

static void strings_keep_their_order(void **state)
{
	(void)state;
	assert_type_keeps_order(STRING_FIELD, SPW_ASCENDING);
	assert_type_keeps_order(STRING_FIELD, SPW_DESCENDING);
}

static void tuples_of_mixed_types_compare_field_by_field(void **state)
{
	uint64_t random = SEED;

	(void)state;
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct key left_key = { .size = 0 };
		struct key right_key = { .size = 0 };
		int expected = 0;

		for (unsigned i = 0; i < MOST_FIELDS; i++) {
			enum spw_order order = draw_order(&random);
			struct field left = draw_any_field(&random);
			struct field right = left;

			/* Ties let the later fields decide. */
			if (random_next(&random) % 2)
				right = draw_any_field(&random);
			append_field(&left_key, &left, order);
			append_field(&right_key, &right, order);
			if (expected == 0)
				expected = compare_fields(&left, &right, order);
		}
		assert_int_equal(compare_keys(&left_key, &right_key), expected);
	}
}

static void tuples_decode_and_skip_field_by_field(void **state)
{
	uint64_t random = SEED;

	(void)state;
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct field fields[MOST_FIELDS];
		struct key key = { .size = 0 };
		struct spw_slice rest;

		for (unsigned i = 0; i < MOST_FIELDS; i++) {
			fields[i] = draw_any_field(&random);
			append_field(&key, &fields[i], draw_order(&random));
		}
		rest = spw_bytes(key.bytes, key.size);
		for (unsigned i = 0; i < MOST_FIELDS; i++) {
			struct spw_slice skipped = rest;
			struct field decoded;

			assert_true(take_field(&rest, fields[i].type, &decoded));
			assert_int_equal(compare_ascending(&decoded, &fields[i]), 0);
			assert_true(spw_key_skip(&skipped));
			assert_same_slice(skipped, rest);
		}
		assert_int_equal(rest.size, 0);
	}
}

static void negative_zero_decodes_as_zero(void **state)
{
	const struct field negative_zero = { .type = FLOAT_FIELD, .real = -0.0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(both_orders); i++) {
		struct key key = encode(&negative_zero, both_orders[i]);
		struct spw_slice rest = spw_bytes(key.bytes, key.size);
		double decoded = 1;

		assert_true(spw_key_get_float(&rest, &decoded));
		assert_true(decoded == 0);
		assert_false(signbit(decoded));
	}
}

static void truncated_fields_are_refused(void **state)
{
	uint64_t random = SEED;

	(void)state;
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct field field = draw_any_field(&random);
		struct key key = encode(&field, draw_order(&random));

		/* The missing bytes lie just past the slice, so reading too far would succeed. */
		for (size_t size = 0; size < key.size; size++) {
			struct spw_slice rest = spw_bytes(key.bytes, size);

			assert_refused(rest, field.type);
			assert_false(spw_key_skip(&rest));
			assert_same_slice(rest, spw_bytes(key.bytes, size));
		}
	}
}

static void fields_of_another_type_are_refused(void **state)
{
	uint64_t random = SEED;

	(void)state;
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct field field = draw_any_field(&random);
		struct key key = encode(&field, draw_order(&random));

		for (enum field_type type = NULL_FIELD; type < FIELD_TYPES; type++) {
			if (type != field.type)
				assert_refused(spw_bytes(key.bytes, key.size), type);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_keep_their_order),
		cmocka_unit_test(floats_keep_their_order),
		cmocka_unit_test(strings_keep_their_order),
		cmocka_unit_test(tuples_of_mixed_types_compare_field_by_field),
		cmocka_unit_test(tuples_decode_and_skip_field_by_field),
		cmocka_unit_test(negative_zero_decodes_as_zero),
		cmocka_unit_test(truncated_fields_are_refused),
		cmocka_unit_test(fields_of_another_type_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
