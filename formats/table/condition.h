/* formats/table/condition.h - whether a cell's text meets a condition. */
#ifndef SPW_FORMATS_TABLE_CONDITION_H
#define SPW_FORMATS_TABLE_CONDITION_H

#include "spill/bytes.h"

#include <spillway/table.h>

struct spw_test {
	struct spw_decimal bound; /* if it is numeric */
	struct spw_slice value;
	unsigned accepted; /* of enum spw_comparison */
	bool is_numeric;
};

enum spw_verdict { SPW_NOT_MET, SPW_MET, SPW_NO_NUMBER };

static inline struct spw_test spw_test_of(const char *value, unsigned accepted, bool as_text,
					  bool decimal_comma)
{
	struct spw_test test = { .value = spw_string(value), .accepted = accepted };

	test.is_numeric = !as_text && (spw_decimal_parse(test.value, decimal_comma, &test.bound) ||
				       spw_decimal_parse(test.value, false, &test.bound));
	return test;
}

/* `order` is negative if the cell is less than the test's value, and so on. */
static inline bool spw_test_accepts(const struct spw_test *test, int order)
{
	if (order == 0)
		return test->accepted & SPW_EQUAL;
	return test->accepted & (order < 0 ? SPW_LESS : SPW_GREATER);
}

static inline enum spw_verdict spw_test_text(const struct spw_test *test, struct spw_slice cell,
					     bool decimal_comma)
{
	bool tests_order = !(test->accepted & SPW_LESS) != !(test->accepted & SPW_GREATER);
	struct spw_decimal number;
	int order;

	if (tests_order && cell.size == 0)
		return SPW_NOT_MET;
	if (test->is_numeric && spw_decimal_parse(cell, decimal_comma, &number))
		order = spw_decimal_compare(&number, &test->bound);
	else if (test->is_numeric && tests_order)
		return SPW_NO_NUMBER;
	else
		order = spw_compare(cell, test->value);
	return spw_test_accepts(test, order) ? SPW_MET : SPW_NOT_MET;
}

#endif
