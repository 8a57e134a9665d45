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

static void output_member(struct output *out, const char *label, const char *const *choices,
			  size_t count, struct rng *rng)
{
	output_text(out, label);
	output_text(out, choices[rng_below(rng, (uint32_t)count)]);
	output_char(out, '"');
}

static void output_user(struct output *out, struct rng *rng)
{
	static const char *const countries[] = { "US", "DE", "BR", "IN", "JP", "FR", "GB", "NG",
						 "ID", "MX", "PL", "ES", "IT", "CA", "KR", "SE" };
	static const char *const cities[] = { "Austin", "Berlin", "Recife",      "Pune",
					      "Osaka",  "Lyon",   "K\xc3\xb6ln", "Lagos" };

	output_text(out, ",\"user\":{\"id\":");
	output_number(out, rng_below(rng, 1000000));
	output_member(out, ",\"country\":\"", countries, COUNT_OF(countries), rng);
	if (rng_below(rng, 4) > 0)
		output_member(out, ",\"city\":\"", cities, COUNT_OF(cities), rng);
	output_text(out, rng_below(rng, 8) > 0 ? ",\"pro\":false}" : ",\"pro\":true}");
}

static void output_page(struct output *out, struct rng *rng)
{
	output_text(out, ",\"page\":{\"url\":\"https://example.com/");
	output_word(out, 1 + rng_below(rng, 100000));
	output_text(out, "\",\"tags\":[");
	for (uint32_t left = rng_below(rng, 4); left > 0; left--) {
		output_char(out, '"');
		output_word(out, 1 + rng_below(rng, 200));
		output_text(out, left > 1 ? "\"," : "\"");
	}
	output_text(out, "]}");
}

/* Lines differ in shape, as real ones do: a field may be absent or null, and arrays vary. */
static void generate_events(struct output *out, struct rng *rng, double scale)
{
	static const char *const types[] = { "view", "click", "search", "cart", "purchase" };

	for (uint64_t i = 0; i < scaled(600e3, scale); i++) {
		output_text(out, "{\"id\":");
		output_number(out, rng_next(rng) >> 28);
		output_text(out, ",\"ts\":\"2024-03-01T");
		output_fixed_width(out, rng_below(rng, 24), 2);
		for (int part = 0; part < 2; part++) {
			output_char(out, ':');
			output_fixed_width(out, rng_below(rng, 60), 2);
		}
		output_member(out, "Z\",\"type\":\"", types, COUNT_OF(types), rng);
		output_user(out, rng);
		output_page(out, rng);
		output_text(out, ",\"ms\":");
		if (rng_below(rng, 50) > 0)
			output_number(out, rng_below(rng, 5000));
		else
			output_text(out, "null");
		output_char(out, '}');
		output_end_line(out);
	}
}

const struct kind table_kinds[] = {
	{ "events", generate_events, "600,000 nested objects in JSON Lines; 125 MB" },
	{ "orders", generate_orders, "40M rows of CSV with 10M keys, drawn evenly; 1.3 GB" },
	{ "customers", generate_customers, "10M rows of CSV, one for each of those keys; 0.2 GB" },
	{ NULL },
};
