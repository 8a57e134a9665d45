#include "formats/typed/filter.h"

#include "formats/columns/print.h"
#include "formats/columns/times.h"

#include <math.h>

static enum spw_filter_method choose_for_number(struct spw_filter *filter)
{
	const struct spw_type *type = filter->type;
	const struct spw_test *test = &filter->test;
	bool has_comma = memchr(test->value.data, ',', test->value.size) != NULL;
	uint8_t value[SPW_PADDING];
	bool fits = spw_number_parse(type, test->value, has_comma, value);

	if (spw_kind_is_floating(type->kind)) {
		/* 0.1 is then the float that is printed as 0.1. */
		filter->floating = fits ? spw_floating_load(type, value) : 0;
		return fits ? SPW_BY_DOUBLE : SPW_BY_TEXT;
	}
	filter->integer = fits ? spw_integer_load(type, value) : 0;
	return fits ? SPW_BY_INTEGER : SPW_BY_DECIMAL;
}

static enum spw_filter_method choose_for_time(struct spw_filter *filter)
{
	const struct spw_type *type = filter->type;
	uint8_t value[SPW_PADDING];
	struct spw_moment moment;

	if (type->kind != SPW_KIND_TIMESTAMP96 &&
	    spw_temporal_parse(type, filter->test.value, value)) {
		filter->integer = spw_integer_load(type, value);
		return SPW_BY_INTEGER;
	}
	if (type->kind == SPW_KIND_TIME || !spw_moment_parse(filter->test.value, &moment))
		return SPW_BY_TEXT;
	filter->integer = moment.nanoseconds;
	return SPW_BY_NANOSECONDS;
}

void spw_filter_init(struct spw_filter *filter, struct spw_test test, const struct spw_type *type,
		     const struct spw_name_list *nulls)
{
	*filter = (struct spw_filter){
		.test = test, .type = type, .nulls = nulls, .method = SPW_BY_TEXT
	};
	if (spw_kind_is_number(type->kind) && test.is_numeric)
		filter->method = choose_for_number(filter);
	else if (spw_kind_is_temporal(type->kind) && type->kind != SPW_KIND_INTERVAL)
		filter->method = choose_for_time(filter);
	else if (type->kind == SPW_KIND_STRING && !test.is_numeric)
		filter->method = SPW_BY_BYTES;
}

static int compare_integers(spw_int128 a, spw_int128 b)
{
	return (a > b) - (a < b);
}

/* For any method but SPW_BY_TEXT. */
SPW_INLINE int compare(const struct spw_filter *filter, struct spw_slice value)
{
	const struct spw_type *type = filter->type;
	double number;

	switch (filter->method) {
	case SPW_BY_INTEGER:
		return compare_integers(spw_integer_load(type, value.data), filter->integer);
	case SPW_BY_DECIMAL:
		return spw_decimal_compare(
			&(struct spw_decimal){ spw_integer_load(type, value.data), -type->scale },
			&filter->test.bound);
	case SPW_BY_NANOSECONDS:
		return compare_integers(spw_nanoseconds_of(type, value.data), filter->integer);
	case SPW_BY_DOUBLE:
		number = spw_floating_load(type, value.data);
		return number < filter->floating ? -1 : number != filter->floating;
	default:
		return spw_compare(value, filter->test.value);
	}
}

static bool passes_empty(const struct spw_filter *filter)
{
	return spw_test_text(&filter->test, spw_string(""), false) == SPW_MET;
}

int spw_filter_test(struct spw_env *env, const struct spw_filter *filter,
		    const struct spw_vector *vector, size_t row, struct spw_buffer *text,
		    enum spw_verdict *verdict)
{
	bool is_empty = spw_vector_is_null(vector, row) ||
			(filter->method == SPW_BY_BYTES && spw_vector_bytes(vector, row).size == 0);

	if (!is_empty &&
	    (filter->method == SPW_BY_TEXT || spw_name_list_count(filter->nulls) > 0)) {
		int rc;

		text->size = 0;
		rc = spw_value_print(env, text, vector, row);
		if (rc < 0)
			return rc;
		is_empty = spw_name_list_index(filter->nulls, spw_buffer_slice(text)) >= 0;
	}
	if (is_empty)
		*verdict = passes_empty(filter);
	else if (filter->method == SPW_BY_TEXT)
		*verdict = spw_test_text(&filter->test, spw_buffer_slice(text), false);
	else
		*verdict = spw_test_accepts(&filter->test,
					    compare(filter, spw_vector_bytes(vector, row)));
	return SPW_OK;
}

bool spw_filter_may_pass(const struct spw_filter *filter, const struct spw_column_bounds *bounds)
{
	const struct spw_type *type = filter->type;
	bool may_be_empty = bounds->may_have_nulls || spw_name_list_count(filter->nulls) > 0;
	int least, greatest;

	if ((may_be_empty && passes_empty(filter)) || !bounds->may_have_values)
		return may_be_empty && passes_empty(filter);
	if (!bounds->is_known || filter->method == SPW_BY_TEXT)
		return true;
	least = compare(filter, bounds->values[0]);
	greatest = compare(filter, bounds->values[1]);
	/* Writers leave NaN out of the bounds, or else let it spoil them. */
	if (filter->method == SPW_BY_DOUBLE) {
		if (isnan(spw_floating_load(type, bounds->values[0].data)) ||
		    isnan(spw_floating_load(type, bounds->values[1].data)) ||
		    (filter->test.accepted & SPW_GREATER))
			return true;
	}
	return spw_test_accepts(&filter->test, least) ||
	       spw_test_accepts(&filter->test, greatest) ||
	       (least < 0 && greatest > 0 && spw_test_accepts(&filter->test, 0));
}
