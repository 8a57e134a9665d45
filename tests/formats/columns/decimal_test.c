#include "tests/spill/support.h"

#include <spillway/table.h>

/* For a cell of digits, points and one other byte, which only digits and one point make a number.
 */
static bool parse_by_hand(const char *cell, size_t size, char point, struct spw_decimal *number)
{
	size_t points = 0;

	*number = (struct spw_decimal){ 0 };
	for (size_t i = 0; i < size; i++) {
		if (cell[i] == point) {
			points++;
		} else if (cell[i] >= '0' && cell[i] <= '9') {
			number->digits = 10 * number->digits + (cell[i] - '0');
			number->exponent -= (int)points;
		} else {
			return false;
		}
	}
	return points <= 1 && size > points;
}

static void cells_of_every_length_match_a_plain_loop(void **state)
{
	static const char alphabet[] = "01234567890123456789..,,/:\xb0\xae";

	for (size_t round = 0; round < 200000; round++) {
		size_t size = 1 + random_below(12);
		char point = round % 2 == 0 ? '.' : ',';
		struct spw_decimal found, expected;
		char cell[12];
		bool is_number;

		for (size_t i = 0; i < size; i++)
			cell[i] = alphabet[random_below(sizeof(alphabet))];
		is_number = parse_by_hand(cell, size, point, &expected);
		assert_int_equal(spw_decimal_parse(spw_bytes(cell, size), point == ',', &found),
				 is_number);
		if (!is_number)
			continue;
		assert_int_equal((int64_t)found.digits, (int64_t)expected.digits);
		assert_int_equal(found.exponent, expected.exponent);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { env_test(cells_of_every_length_match_a_plain_loop) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
