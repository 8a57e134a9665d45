/* tests/fuzz/sort_keys.c - a -k specification, and two lines to compare by it. */
#include "apps/sort_keys/encode.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define BLANKS " \t\n"
#define DIGITS "0123456789"

/* Written out and read again, a specification is the same. */
static void check_spec(const struct key_spec *spec)
{
	char text[sizeof("4294967295.4294967295,") * 2 + sizeof("bdfghiMnrV")];
	char *to = text + sprintf(text, "%u.%u", spec->fields_before + 1, spec->bytes_before + 1);
	struct key_spec again;

	for (const char *letter = "bdfghiMnrV"; *letter != '\0'; letter++) {
		if (spec->flags & key_flag_of(*letter, KEY_SKIP_START_BLANKS))
			*to++ = *letter;
	}
	*to = '\0';
	if (spec->last_field > 0)
		(void)sprintf(to, ",%u.%u%s", spec->last_field, spec->last_byte,
			      spec->flags & KEY_SKIP_END_BLANKS ? "b" : "");
	require(key_spec_parse(text, &again) == NULL);
	require(memcmp(&again, spec, sizeof(again)) == 0);
}

/* The orders, by direct comparison */

static struct spw_slice filtered(uint32_t flags, struct spw_slice text)
{
	char *kept = scratch(text.size + 1);
	size_t size = 0;

	while (text.size > 0) {
		int byte = take_byte(&text);

		if (flags & KEY_DICTIONARY ? isalnum(byte) || key_is_blank((uint8_t)byte)
					   : !(flags & KEY_PRINTABLE) || isprint(byte))
			kept[size++] = (char)(flags & KEY_FOLD_CASE ? toupper(byte) : byte);
	}
	return spw_bytes(kept, size);
}

struct number {
	int sign, unit;
	struct spw_slice whole, fraction;
};

static struct number number_of(const char *text)
{
	static const char units[] = "KMGTPEZYRQ";
	struct number number = { .fraction = spw_string("") };
	const char *unit;

	text += strspn(text, BLANKS);
	number.sign = *text == '-' ? -1 : 1;
	text += *text == '-';
	text += strspn(text, "0");
	number.whole = spw_bytes(text, strspn(text, DIGITS));
	text += number.whole.size;
	if (*text == '.') {
		const char *fraction = text + 1;
		size_t size = strspn(fraction, DIGITS);

		text = fraction + size;
		while (size > 0 && fraction[size - 1] == '0')
			size--;
		number.fraction = spw_bytes(fraction, size);
	}
	if (number.whole.size + number.fraction.size == 0)
		number.sign = 0;
	unit = memchr(units, *text == 'k' ? 'K' : *text, strlen(units));
	number.unit = unit != NULL ? number.sign * (int)(unit - units + 1) : 0;
	return number;
}

static int compare_numbers(struct number a, struct number b, bool by_unit)
{
	int order = (int)a.whole.size - (int)b.whole.size;

	if (by_unit && a.unit != b.unit)
		return a.unit - b.unit;
	if (a.sign != b.sign)
		return a.sign - b.sign;
	if (order == 0)
		order = spw_compare(a.whole, b.whole);
	return a.sign * (order != 0 ? order : spw_compare(a.fraction, b.fraction));
}

/* No number, then the NaNs, then all the others. */
static int general_rank(const char *text, long double *value)
{
	char *end;

	*value = strtold(text, &end);
	if (end == text)
		return 0;
	return isnan(*value) ? 1 + !signbit(*value) : 3;
}

static int compare_general(const char *left, const char *right)
{
	long double a, b;
	int order = general_rank(left, &a) - general_rank(right, &b);

	return order != 0 ? order : (a > b) - (a < b);
}

static int month_of(const char *text)
{
	static const char *const names[] = { "jan", "feb", "mar", "apr", "may", "jun",
					     "jul", "aug", "sep", "oct", "nov", "dec" };

	for (size_t i = 0; i < SPW_COUNT(names); i++) {
		if (strncasecmp(text + strspn(text, BLANKS), names[i], 3) == 0)
			return (int)i + 1;
	}
	return 0;
}

static int compare_directly(uint32_t flags, struct spw_slice a, struct spw_slice b)
{
	a = filtered(flags, a);
	b = filtered(flags, b);
	if (flags & (KEY_NUMERIC | KEY_HUMAN))
		return compare_numbers(number_of(a.data), number_of(b.data), flags & KEY_HUMAN);
	if (flags & KEY_GENERAL)
		return compare_general(a.data, b.data);
	return flags & KEY_MONTH ? month_of(a.data) - month_of(b.data) : spw_compare(a, b);
}

/* The orders, by encoding */

static struct spw_slice encoded(uint32_t flags, struct spw_slice key)
{
	void *room = scratch(key_bound(flags, key.size));

	return spw_bytes(room, key_encode(room, flags, exact_copy(key)));
}

static int compare_encodings(uint32_t flags, struct spw_slice a, struct spw_slice b)
{
	a = encoded(flags, a);
	b = encoded(flags, b);
	/* Neither is a prefix of the other. */
	require(a.size == b.size || memcmp(a.data, b.data, spw_min(a.size, b.size)) != 0);
	return sign_of(spw_compare(a, b));
}

static void fuzz_sort_keys(struct spw_env *env, struct spw_slice input)
{
	const char *text = string_copy(take_line(&input));
	struct spw_slice separator = exact_copy(take_line(&input));
	struct spw_slice keys[2];
	struct key_spec spec;
	uint32_t flags;
	int order;

	if (key_spec_parse(text, &spec) != NULL)
		return;
	check_spec(&spec);
	for (size_t i = 0; i < SPW_COUNT(keys); i++) {
		struct spw_slice line = exact_copy(take_line(&input));

		keys[i] = key_locate(&spec, separator, line);
		require(lies_within(keys[i], line));
	}
	flags = spec.flags & ~(uint32_t)KEY_REVERSE;
	order = compare_encodings(flags, keys[0], keys[1]);
	require(compare_encodings(flags | KEY_REVERSE, keys[0], keys[1]) == -order);
	if (!(flags & KEY_VERSION))
		require(sign_of(compare_directly(flags, keys[0], keys[1])) == order);
}

const struct target sort_keys_target = {
	"sort_keys",
	fuzz_sort_keys,
	{ SEED("2.2bdf,3.1b\n\na  Bc-d e\nx\tbC d"),
	  SEED("2,2n\n::\na::-12.50::b\nb::-0012345678901234567890.5"), SEED("1h\n\n2.5K\n3M"),
	  SEED("1gr\n\n0x1p-3\n-nan"), SEED("1M\n,\n feb\nDEC"),
	  SEED("1V\n\nlib-1.02~rc1.tar.gz\n.lib-1.2a.tar") },
};
