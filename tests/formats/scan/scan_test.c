/* tests/formats/scan/scan_test.c - each scanner against byte loops, and so against the other. */
#include "formats/scan/scan.h"
#include "tests/spill/support.h"

#include <ctype.h>
#include <stdlib.h>

enum { ROUNDS = 1500, LONGEST = 40000, REACH = 32767 };

typedef void check_fn(const struct spw_scanner *scanner, const uint8_t *text, size_t size);

static void assert_key(const struct spw_record *record, const uint8_t *data, size_t size)
{
	assert_ptr_equal(record->key.data, data);
	assert_int_equal(record->key.size, size);
	assert_int_equal(record->value.size, 0);
	assert_int_equal(spw_load64(record->value.data), 0);
}

static void check_lines(const struct spw_scanner *scanner, const uint8_t *text, size_t size)
{
	uint8_t delimiter = random_below(2) ? '\n' : '\0';
	bool drop_cr = random_below(2);
	struct spw_record records[SPW_BATCH];
	struct spw_scan scan = scanner->split_lines(text, size, delimiter, drop_cr, records);
	size_t count = 0;
	size_t start = 0;

	for (size_t at = 0; at < spw_min(size, REACH) && count < SPW_BATCH; at++) {
		bool has_cr = drop_cr && at > start && text[at - 1] == '\r';

		if (text[at] != delimiter)
			continue;
		assert_true(count < scan.count);
		assert_key(&records[count++], text + start, at - start - has_cr);
		start = at + 1;
	}
	assert_int_equal(scan.count, count);
	assert_int_equal(scan.size, start);
}

static void check_words(const struct spw_scanner *scanner, const uint8_t *text, size_t size)
{
	struct spw_record records[SPW_BATCH];
	struct spw_scan scan = scanner->split_words(text, size, records);
	size_t count = 0;
	size_t start = 0;
	size_t last_end = 0;

	for (size_t at = 0; at < spw_min(size, REACH); at++) {
		if (!isspace(text[at]))
			continue;
		if (at > start && count == SPW_BATCH)
			break;
		if (at > start) {
			assert_true(count < scan.count);
			assert_key(&records[count++], text + start, at - start);
			last_end = at;
		}
		start = at + 1;
	}
	assert_int_equal(scan.count, count);
	assert_in_range(scan.size, count == SPW_BATCH ? last_end : start, start);
}

static void check_searches(const struct spw_scanner *scanner, const uint8_t *text, size_t size)
{
	uint8_t byte = size > 0 ? text[random_below(size)] : 0;
	size_t first_space = 0;
	size_t count = 0;

	while (first_space < size && !isspace(text[first_space]))
		first_space++;
	for (size_t at = 0; at < size; at++)
		count += text[at] == byte;
	assert_int_equal(scanner->find_space(text, size), first_space);
	assert_int_equal(scanner->count_byte(text, size, byte), count);
}

/* Separators from every byte to none, in the padding too, with any other byte between them. */
static void draw_text(uint8_t *text, size_t size)
{
	static const uint8_t separators[] = { ' ', '\t', '\n', '\n', '\v', '\f', '\r', '\r', 0 };
	uint64_t rarity = UINT64_C(1) << random_below(random_below(4) ? 5 : 17);
	bool alternating = random_below(10) == 0;

	random_fill(text, size);
	for (size_t at = 0; at < size; at++) {
		if (alternating ? at % 2 : random_below(rarity) == 0)
			text[at] = separators[random_below(sizeof(separators))];
		else if (isspace(text[at]) || text[at] == 0)
			text[at] |= 0x80;
	}
}

static void check_both_scanners(check_fn *check)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		size_t size = round < 200 ? round : random_below(round % 16 ? 2000 : LONGEST);
		uint8_t *text = malloc(size + SPW_PADDING);

		assert_non_null(text);
		draw_text(text, size + SPW_PADDING);
		check(spw_scanner_best(), text, size);
		check(spw_scanner_portable(), text, size);
		free(text);
	}
}

static void lines_are_split(void **state)
{
	(void)state;
	check_both_scanners(check_lines);
}

static void words_are_split(void **state)
{
	(void)state;
	check_both_scanners(check_words);
}

static void bytes_are_found_and_counted(void **state)
{
	(void)state;
	check_both_scanners(check_searches);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(lines_are_split),
		env_test(words_are_split),
		env_test(bytes_are_found_and_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
