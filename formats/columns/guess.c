#include "formats/columns/guess.h"

#include "formats/columns/times.h"
#include "formats/json/json.h"
#include "spill/ascii.h"

#include <float.h>
#include <strings.h>

/*
 * An object with more members is taken for a map with data as keys. It stays JSON text, as does
 * whatever is nested deeper than DEEPEST.
 */
#define MOST_MEMBERS 500
#define DEEPEST 24
/* Numbers with more decimals are taken for measurements, and not for amounts. */
#define MOST_EXACT_DECIMALS 9
#define MICROSECOND_SCALE 6

enum sign {
	/* Sorts of value */
	HAS_TEXT = 1 << 0,
	HAS_BOOLEAN = 1 << 1,
	HAS_NUMBER = 1 << 2,
	HAS_DATE = 1 << 3,
	HAS_LOCAL_TIME = 1 << 4,
	HAS_ZONED_TIME = 1 << 5,
	HAS_ARRAY = 1 << 6,
	HAS_OBJECT = 1 << 7,
	SORTS = (1 << 8) - 1,

	NEEDS_DOUBLE = 1 << 8,   /* an exponent, NaN or an infinity */
	LIKES_DOUBLE = 1 << 9,   /* a fraction in JSON, or a long one */
	BEYOND_DOUBLE = 1 << 10, /* more digits than that holds */
	BEYOND_WORD = 1 << 11,   /* an integer, or a time in nanoseconds */
	IS_SHAPELESS = 1 << 12,  /* its arrays and objects have no one shape */
};

bool spw_boolean_parse(struct spw_slice text, bool *value)
{
	*value = text.size == strlen("true");
	return text.size == strlen(*value ? "true" : "false") &&
	       strncasecmp(text.data, *value ? "true" : "false", text.size) == 0;
}

/* The facts of one cell */

static size_t count_digits(const char *text, const char *end)
{
	const char *at = text;

	while (at < end && spw_is_digit(*at))
		at++;
	return (size_t)(at - text);
}

static bool fits_double(struct spw_cell cell)
{
	static const struct spw_type type = { .kind = SPW_KIND_DOUBLE, .width = sizeof(double) };
	double number;

	return spw_number_parse(&type, cell.text, cell.form == SPW_CELL_COMMA_TEXT, &number);
}

static unsigned signs_of_digits(struct spw_cell cell, size_t decimals)
{
	struct spw_decimal number;
	spw_int128 magnitude;

	/* The sign and the point aside, so short a number is within every limit. */
	if (cell.text.size <= DBL_DIG)
		return 0;
	if (!spw_decimal_parse(cell.text, cell.form == SPW_CELL_COMMA_TEXT, &number) ||
	    number.exponent > 0)
		return BEYOND_DOUBLE | BEYOND_WORD;
	magnitude = number.digits < 0 ? -number.digits : number.digits;
	if (decimals > 0)
		return magnitude >= spw_power_of_ten(DBL_DECIMAL_DIG) ? BEYOND_DOUBLE : 0;
	return (magnitude >> DBL_MANT_DIG != 0 ? BEYOND_DOUBLE : 0) |
	       (number.digits != (int64_t)number.digits ? BEYOND_WORD : 0);
}

/* 007 and +49 are text, since a number would lose a part of them. */
static bool read_number(struct spw_cell cell, struct spw_facts *facts)
{
	const char *text = cell.text.data;
	const char *end = text + cell.text.size;
	const char *first = text + (*text == '-');
	size_t whole = count_digits(first, end);
	const char *rest = first + whole;
	size_t decimals = 0;

	if (rest < end && *rest == (cell.form == SPW_CELL_COMMA_TEXT ? ',' : '.'))
		decimals = count_digits(rest + 1, end);
	rest += decimals > 0 ? decimals + 1 : 0;
	if (*text == '+' || (whole > 1 && *first == '0'))
		return false;
	*facts = (struct spw_facts){ HAS_NUMBER | NEEDS_DOUBLE };
	if (whole + decimals == 0)
		return spw_special_number_parse(cell.text, &(double){ 0 });
	if (rest < end)
		return (*rest | ' ') == 'e' && count_digits(end - 1, end) > 0 && fits_double(cell);
	*facts = (struct spw_facts){ HAS_NUMBER | signs_of_digits(cell, decimals),
				     spw_min(whole - (*first == '0'), UINT8_MAX),
				     spw_min(decimals, UINT8_MAX) };
	if (decimals > (cell.form == SPW_CELL_JSON ? 0 : MOST_EXACT_DECIMALS))
		facts->signs |= LIKES_DOUBLE;
	return true;
}

static bool read_moment(struct spw_slice text, struct spw_facts *facts)
{
	struct spw_moment moment;

	if (count_digits(text.data, (const char *)text.data + text.size) == 0 ||
	    !spw_moment_parse(text, &moment))
		return false;
	*facts = (struct spw_facts){ HAS_DATE, .decimals = moment.decimals };
	if (moment.has_time)
		facts->signs = moment.zoned ? HAS_ZONED_TIME : HAS_LOCAL_TIME;
	if (moment.nanoseconds != (int64_t)moment.nanoseconds)
		facts->signs |= BEYOND_WORD;
	return true;
}

static struct spw_facts facts_of(struct spw_cell cell)
{
	int first = cell.text.size > 0 ? *(const char *)cell.text.data : '\0';
	struct spw_facts facts;

	if (cell.form == SPW_CELL_NULL)
		return (struct spw_facts){ 0 };
	if (cell.form == SPW_CELL_JSON && (first == '[' || first == '{'))
		return (struct spw_facts){ first == '[' ? HAS_ARRAY : HAS_OBJECT };
	if (cell.form != SPW_CELL_STRING && cell.text.size > 0 && read_number(cell, &facts))
		return facts;
	if (cell.form != SPW_CELL_STRING && spw_boolean_parse(cell.text, &(bool){ false }))
		return (struct spw_facts){ HAS_BOOLEAN };
	return read_moment(cell.text, &facts) ? facts : (struct spw_facts){ HAS_TEXT };
}

/* From facts to a type that is not nested */

static struct spw_type settle_number(struct spw_facts facts)
{
	unsigned digits = facts.whole_digits + facts.decimals;

	if (!(facts.signs & (NEEDS_DOUBLE | BEYOND_WORD)) && facts.decimals == 0)
		return (struct spw_type){ .kind = SPW_KIND_INT64 };
	if ((facts.signs & (NEEDS_DOUBLE | LIKES_DOUBLE)) && !(facts.signs & BEYOND_DOUBLE))
		return (struct spw_type){ .kind = SPW_KIND_DOUBLE };
	if ((facts.signs & NEEDS_DOUBLE) || digits > SPW_LONG_DECIMAL)
		return (struct spw_type){ .kind = SPW_KIND_STRING };
	return (struct spw_type){ .kind = SPW_KIND_DECIMAL,
				  .precision = digits <= SPW_SHORT_DECIMAL ? SPW_SHORT_DECIMAL
									   : SPW_LONG_DECIMAL,
				  .scale = facts.decimals };
}

static struct spw_type settle_scalar(struct spw_facts facts)
{
	unsigned sorts = facts.signs & SORTS;
	bool is_fine = facts.decimals > MICROSECOND_SCALE;

	if (sorts == 0 || sorts == HAS_BOOLEAN)
		return (struct spw_type){ .kind = sorts == 0 ? SPW_KIND_NULL : SPW_KIND_BOOLEAN };
	if (sorts == HAS_NUMBER)
		return settle_number(facts);
	if (sorts == HAS_DATE)
		return (struct spw_type){ .kind = SPW_KIND_DATE };
	if (((sorts & ~HAS_DATE) == HAS_LOCAL_TIME || sorts == HAS_ZONED_TIME) &&
	    !(is_fine && (facts.signs & BEYOND_WORD)))
		return (struct spw_type){ .kind = SPW_KIND_TIMESTAMP,
					  .scale = is_fine ? SPW_NANOSECOND_SCALE
							   : MICROSECOND_SCALE,
					  .zoned = sorts == HAS_ZONED_TIME };
	return (struct spw_type){ .kind = sorts & (HAS_ARRAY | HAS_OBJECT) ? SPW_KIND_JSON
									   : SPW_KIND_STRING };
}

bool spw_guess_admits(const struct spw_type *type, struct spw_cell cell)
{
	struct spw_facts facts = facts_of(cell);
	unsigned sort = facts.signs & SORTS;

	if (sort == 0)
		return true;
	switch (type->kind) {
	case SPW_KIND_JSON:
		return true;
	case SPW_KIND_STRING:
		return !(sort & (HAS_ARRAY | HAS_OBJECT));
	case SPW_KIND_DOUBLE:
		return sort == HAS_NUMBER && !(facts.signs & BEYOND_DOUBLE);
	case SPW_KIND_DECIMAL:
		return sort == HAS_NUMBER && !(facts.signs & NEEDS_DOUBLE) &&
		       facts.decimals <= type->scale &&
		       facts.whole_digits <= type->precision - type->scale;
	case SPW_KIND_TIMESTAMP:
		return (type->zoned ? sort == HAS_ZONED_TIME
				    : sort & (HAS_DATE | HAS_LOCAL_TIME)) &&
		       facts.decimals <= type->scale;
	default:
		return settle_scalar(facts).kind == type->kind;
	}
}

/* Trees of guesses */

static struct spw_guess *parts_of(const struct spw_guess *guess)
{
	return SPW_ITEMS(guess->parts, struct spw_guess);
}

static size_t part_count(const struct spw_guess *guess)
{
	return SPW_LENGTH(guess->parts, struct spw_guess);
}

void spw_guess_release(struct spw_env *env, struct spw_guess *guess)
{
	for (size_t i = 0; i < part_count(guess); i++)
		spw_guess_release(env, &parts_of(guess)[i]);
	spw_buffer_release(env, &guess->parts);
	spw_name_list_release(env, &guess->names);
}

/* Returns whether the guess still has parts to follow. */
static bool note(struct spw_env *env, struct spw_guess *guess, struct spw_facts facts)
{
	struct spw_facts *own = &guess->facts;
	unsigned sorts;

	own->signs |= facts.signs;
	own->whole_digits = spw_max(own->whole_digits, facts.whole_digits);
	own->decimals = spw_max(own->decimals, facts.decimals);
	sorts = own->signs & (SORTS | IS_SHAPELESS);
	if (sorts == HAS_ARRAY || sorts == HAS_OBJECT)
		return true;
	if (guess->parts.size > 0)
		spw_guess_release(env, guess);
	return false;
}

/* The part with this name, which is made if need be. NULL if that has made the guess shapeless. */
static int find_part(struct spw_env *env, struct spw_guess *guess, struct spw_slice name,
		     struct spw_guess **part)
{
	static const struct spw_guess empty;
	int index = spw_name_list_index(&guess->names, name);
	int rc = SPW_OK;

	*part = NULL;
	if (index < 0 && part_count(guess) == MOST_MEMBERS)
		note(env, guess, (struct spw_facts){ IS_SHAPELESS });
	if (guess->facts.signs & IS_SHAPELESS)
		return SPW_OK;
	if (index < 0) {
		index = (int)part_count(guess);
		rc = spw_name_list_add(env, &guess->names, name);
		if (rc == SPW_OK)
			rc = spw_buffer_append(env, &guess->parts, &empty, sizeof(empty));
	}
	if (rc == SPW_OK)
		*part = &parts_of(guess)[index];
	return rc;
}

static int add_cell(struct spw_env *env, struct spw_guess *guess, struct spw_cell cell,
		    struct spw_buffer *room, unsigned depth);

static int add_part(struct spw_env *env, struct spw_guess *guess, struct spw_slice name,
		    struct spw_slice value, struct spw_buffer *room, unsigned depth)
{
	char *text = (char *)room->data;
	struct spw_guess *part;
	int rc = find_part(env, guess, name, &part);

	return part == NULL ? rc
			    : add_cell(env, part, spw_cell_of_json(value, &text), room, depth + 1);
}

static int add_cell(struct spw_env *env, struct spw_guess *guess, struct spw_cell cell,
		    struct spw_buffer *room, unsigned depth)
{
	struct spw_json_scanner scanner = spw_json_scan(cell.text);
	struct spw_json_member member;
	struct spw_facts facts;
	int rc;

	if ((guess->facts.signs & HAS_TEXT) && cell.form != SPW_CELL_JSON)
		return SPW_OK;
	facts = facts_of(cell);
	if (depth == DEEPEST)
		facts.signs |= IS_SHAPELESS;
	if (!note(env, guess, facts) || facts.signs == 0)
		return SPW_OK;
	/* Nothing inside the cell is larger than it, so the room never moves below this. */
	rc = spw_buffer_reserve(env, room, cell.text.size);
	if (facts.signs & HAS_ARRAY) {
		while (rc == SPW_OK && spw_json_next_item(&scanner, &member.value))
			rc = add_part(env, guess, spw_string(""), member.value, room, depth);
		return rc;
	}
	while (rc == SPW_OK && spw_json_next(&scanner, &member)) {
		struct spw_slice name;

		rc = spw_json_name(env, &member, room, &name);
		if (rc == SPW_OK)
			rc = add_part(env, guess, name, member.value, room, depth);
	}
	return rc;
}

int spw_guess_add(struct spw_env *env, struct spw_guess *guess, struct spw_cell cell,
		  struct spw_buffer *room)
{
	return add_cell(env, guess, cell, room, 0);
}

/* The facts, the number of parts, and for each of those its name and then the same. */
int spw_guess_pack(struct spw_env *env, const struct spw_guess *guess, struct spw_buffer *packed)
{
	uint32_t count = (uint32_t)part_count(guess);
	int rc = spw_buffer_append(env, packed, &guess->facts, sizeof(guess->facts));

	if (rc == SPW_OK)
		rc = spw_buffer_append(env, packed, &count, sizeof(count));
	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		const char *name = spw_name_list_view(&guess->names).items[i];

		rc = spw_buffer_append(env, packed, name, strlen(name) + 1);
		if (rc == SPW_OK)
			rc = spw_guess_pack(env, &parts_of(guess)[i], packed);
	}
	return rc;
}

int spw_guess_merge(struct spw_env *env, struct spw_guess *guess, struct spw_slice *packed)
{
	struct spw_facts facts;
	uint32_t count;
	bool has_parts;
	int rc = SPW_OK;

	memcpy(&facts, spw_take_bytes(packed, sizeof(facts)).data, sizeof(facts));
	count = spw_load32(spw_take_bytes(packed, sizeof(count)).data);
	has_parts = note(env, guess, facts);
	for (; count > 0 && rc == SPW_OK; count--) {
		struct spw_slice name = spw_string(packed->data);
		struct spw_guess unwanted = { .facts.signs = IS_SHAPELESS };
		struct spw_guess *part = NULL;

		spw_take_bytes(packed, name.size + 1);
		if (has_parts)
			rc = find_part(env, guess, name, &part);
		if (rc == SPW_OK)
			rc = spw_guess_merge(env, part != NULL ? part : &unwanted, packed);
	}
	return rc;
}

struct spw_type *spw_guess_settle(struct spw_arena *arena, const struct spw_guess *guess)
{
	static const struct spw_guess no_items;
	unsigned sorts = guess->facts.signs & (SORTS | IS_SHAPELESS);
	size_t count = sorts == HAS_ARRAY ? 1 : part_count(guess);
	const struct spw_type **parts;

	if (count == 0)
		return spw_type_new(arena, settle_scalar(guess->facts));
	parts = spw_arena_take(arena, count * sizeof(void *));
	for (size_t i = 0; parts != NULL && i < count; i++) {
		const char *name =
			sorts == HAS_ARRAY ? "element" : spw_name_list_view(&guess->names).items[i];
		struct spw_type *part = spw_guess_settle(
			arena, part_count(guess) > 0 ? &parts_of(guess)[i] : &no_items);

		if (part == NULL ||
		    (part->name = spw_arena_string(arena, spw_string(name))) == NULL)
			return NULL;
		parts[i] = part;
	}
	return parts == NULL
		       ? NULL
		       : spw_type_nest(arena, sorts == HAS_ARRAY ? SPW_KIND_ARRAY : SPW_KIND_STRUCT,
				       parts, count);
}
