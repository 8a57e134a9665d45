/* tests/bench/generate/tables.c - inputs for grouping and joining. */
#include "tests/bench/generate/generate.h"

#define CUSTOMERS 10e6

static void output_fixed_width(struct output *out, uint64_t value, size_t width)
{
	for (char *digits = output_extend(out, width); width > 0; value /= 10)
		digits[--width] = (char)('0' + value % 10);
}

static void output_customer(struct output *out, uint64_t number)
{
	output_char(out, 'c');
	output_fixed_width(out, number, 9);
}

static void generate_orders(struct output *out, struct rng *rng, double scale)
{
	uint32_t customers = (uint32_t)scaled(CUSTOMERS, scale);
	uint64_t orders = scaled(40e6, scale);

	output_text(out, "day,customer,amount,product");
	output_end_line(out);
	for (uint64_t i = 0; i < orders; i++) {
		uint32_t euros = rng_below(rng, 1000);

		output_fixed_width(out, 240101 + 100 * rng_below(rng, 12) + rng_below(rng, 28), 6);
		output_char(out, ',');
		output_customer(out, rng_below(rng, customers));
		output_char(out, ',');
		output_fixed_width(out, euros, 1 + (size_t)(euros >= 10) + (euros >= 100));
		output_char(out, '.');
		output_fixed_width(out, rng_below(rng, 100), 2);
		output_char(out, ',');
		output_word(out, 1 + rng_below(rng, 5000));
		output_end_line(out);
	}
}

/* Each customer once, out of order: the stride is a prime above their number. */
static void generate_customers(struct output *out, struct rng *rng, double scale)
{
	uint64_t customers = scaled(CUSTOMERS, scale);

	output_text(out, "customer,name");
	output_end_line(out);
	for (uint64_t i = 0; i < customers; i++) {
		output_customer(out, i * UINT64_C(2654435761) % customers);
		output_char(out, ',');
		output_word(out, 1 + rng_below(rng, 100000));
		output_end_line(out);
	}
}

const struct kind table_kinds[] = {
	{ "orders", generate_orders, "40M rows of CSV with 10M keys, drawn evenly; 1.3 GB" },
	{ "customers", generate_customers, "10M rows of CSV, one for each of those keys; 0.2 GB" },
	{ NULL },
};
