/*
 * formats/typed/filter.h - conditions on vectors, and on the statistics of row groups.
 *
 * A value meets a condition if its text does (formats/table/condition.h). Numbers and times are
 * compared as such, without their text. NaN is then greater than any number, as it is in Spark.
 */
#ifndef SPW_FORMATS_TYPED_FILTER_H
#define SPW_FORMATS_TYPED_FILTER_H

#include "formats/columns/numbers.h"
#include "formats/keys/names.h"
#include "formats/parquet/scan.h"
#include "formats/table/condition.h"

enum spw_filter_method {
	SPW_BY_TEXT,
	SPW_BY_BYTES,   /* of a string, which are its text */
	SPW_BY_INTEGER, /* that the value is stored as */
	SPW_BY_DECIMAL, /* for a bound that is no value of the type */
	SPW_BY_NANOSECONDS,
	SPW_BY_DOUBLE,
};

struct spw_filter {
	struct spw_test test;
	spw_int128 integer;
	double floating;
	const struct spw_type *type;
	const struct spw_name_list *nulls; /* texts that count as empty */
	enum spw_filter_method method;
};

void spw_filter_init(struct spw_filter *filter, struct spw_test test, const struct spw_type *type,
		     const struct spw_name_list *nulls);

/* With SPW_NO_NUMBER, `text` is that of the value. */
int spw_filter_test(struct spw_env *env, const struct spw_filter *filter,
		    const struct spw_vector *vector, size_t row, struct spw_buffer *text,
		    enum spw_verdict *verdict);

/* False only if no row of a column with these bounds can meet it. */
bool spw_filter_may_pass(const struct spw_filter *filter, const struct spw_column_bounds *bounds);

#endif
