/*
 * apps/sort/columns.c - the sort keys of a table's rows.
 *
 * A number here is what the other table commands take for one, and not what GNU sort
 * does: it may have an exponent, and text in its place is an error instead of a zero.
 */
#include "apps/sort/columns.h"

#include "apps/sort_keys/encode.h"

/* A byte for its class, and the number. */
#define NUMBER_SIZE (1 + SPW_DECIMAL_KEY_SIZE)

enum { NAME_ROOM = 64 };

/* A function's configuration, so it holds no pointers and has no padding. */
struct row_encoding {
	uint32_t count;
	uint32_t decimal_comma;
	uint64_t floating; /* a bit for each column whose type has NaN and infinities */
	uint32_t flags[SPW_MOST_CELLS];
	char names[SPW_MOST_CELLS][NAME_ROOM]; /* for messages, so a long one may be cut */
};

/* Takes ":n", ":r" or ":nr" off a name. Any other colon is part of it. */
static uint32_t take_letters(char *name)
{
	char *colon = strrchr(name, ':');
	uint32_t flags = 0;

	if (!colon || colon == name || !colon[1] || colon[1 + strspn(colon + 1, "nr")])
		return 0;
	*colon = '\0';
	for (const char *letter = colon + 1; *letter; letter++)
		flags |= key_flag_of(*letter, 0);
	return flags;
}

const char *parse_columns(spw_job *job, void *target, const char *value)
{
	struct column_order *order = target;
	size_t first = order->names.count;
	const char *problem = parse_names(job, &order->names, value);

	if (order->names.count > SPW_MOST_CELLS)
		return "there may be at most 64 columns";
	/* parse_names() made copies, so the letters may be cut off in place. */
	for (size_t i = first; i < order->names.count; i++)
		order->flags[i] = take_letters((char *)order->names.items[i]);
	return problem;
}

const char *column_order_settle(struct column_order *order, uint32_t flags)
{
	for (size_t i = 0; i < order->names.count; i++) {
		if (order->flags[i] == 0)
			order->flags[i] = flags;
	}
	return key_flags_check(flags);
}

enum number_class { CLASS_EMPTY, CLASS_LEAST, CLASS_FINITE, CLASS_GREATEST, CLASS_NAN };

static enum number_class class_of_special(struct spw_slice cell)
{
	static const char *const texts[] = {
		[CLASS_LEAST] = "-Infinity", [CLASS_GREATEST] = "Infinity", [CLASS_NAN] = "NaN"
	};

	for (enum number_class class = CLASS_LEAST; class <= CLASS_NAN; class ++) {
		if (texts[class] && cell.size == strlen(texts[class]) &&
		    memcmp(cell.data, texts[class], cell.size) == 0)
			return class;
	}
	return CLASS_EMPTY;
}

/* False if the cell is neither empty nor a number. */
static bool put_number(uint8_t *out, const struct row_encoding *encoding, const struct spw_row *row,
		       size_t column, struct spw_slice cell)
{
	bool decimal_comma = encoding->decimal_comma && !(row->literals >> column & 1);
	bool reverse = encoding->flags[column] & KEY_REVERSE;
	struct spw_decimal number;

	memset(out, 0, NUMBER_SIZE);
	if (spw_decimal_parse(cell, decimal_comma, &number)) {
		out[0] = CLASS_FINITE;
		spw_decimal_key(out + 1, &number);
	} else if (encoding->floating >> column & 1) {
		out[0] = class_of_special(cell);
	}
	if (cell.size > 0 && out[0] == CLASS_EMPTY)
		return false;
	for (size_t i = 0; reverse && i < NUMBER_SIZE; i++)
		out[i] = (uint8_t)~out[i];
	return true;
}

static int encode_row(spw_call *call, const struct row_encoding *encoding,
		      const struct spw_row *row)
{
	static const struct key_spec whole_less_blanks = { .flags = KEY_SKIP_START_BLANKS };
	size_t bound = row->text.size;
	uint8_t *out;
	void *room;
	int result;

	for (size_t i = 0; i < encoding->count; i++)
		bound += key_bound(encoding->flags[i], row->cells[i].size) + NUMBER_SIZE;
	result = spw_emit_reserve(call, bound, &room);
	if (result < 0)
		return result;

	out = room;
	for (size_t i = 0; i < encoding->count; i++) {
		struct spw_slice cell = row->cells[i];
		uint32_t flags = encoding->flags[i];

		if (flags & KEY_SKIP_START_BLANKS)
			cell = key_locate(&whole_less_blanks, spw_string(""), cell);
		if (!(flags & KEY_NUMERIC))
			out += key_encode(out, flags, cell);
		else if (put_number(out, encoding, row, i, cell))
			out += NUMBER_SIZE;
		else
			return spw_reject_number(call, row->cells, encoding->names[i], cell);
	}
	memcpy(out, row->text.data, row->text.size);
	spw_emit_commit(call, (size_t)(out - (uint8_t *)room), row->text.size);
	return SPW_OK;
}

static int encode_rows(spw_call *call, const struct spw_row *rows, size_t count)
{
	const struct row_encoding *encoding = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = encode_row(call, encoding, &rows[i]);
	return result;
}

spw_dataset *column_order_read(struct invocation *invocation, const struct column_order *order)
{
	struct row_encoding encoding = {
		.count = (uint32_t)order->names.count,
		.decimal_comma = table_settings.options.decimal_comma,
	};
	struct spw_closure closure = { .config = &encoding, .config_size = sizeof(encoding) };
	spw_table *table = open_operands(invocation, names_of(&order->names));

	for (size_t i = 0; table && i < encoding.count; i++) {
		const char *name = order->names.items[i];
		const struct spw_type *type = spw_table_type(table, name);

		encoding.flags[i] = order->flags[i];
		/* A column whose type is a number needs no letter to say so. */
		if (type && spw_kind_is_number(type->kind) && (order->flags[i] & ~KEY_REVERSE) == 0)
			encoding.flags[i] |= KEY_NUMERIC;
		encoding.floating |= (uint64_t)(type && spw_kind_is_floating(type->kind)) << i;
		memcpy(encoding.names[i], name, strnlen(name, NAME_ROOM - 1));
	}
	return map_table(invocation, table, names_of(&order->names), true, encode_rows, &closure);
}
