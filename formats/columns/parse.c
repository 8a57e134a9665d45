#include "formats/columns/parse.h"

#include "formats/columns/guess.h"
#include "formats/columns/print.h"
#include "formats/columns/times.h"
#include "formats/json/json.h"
#include "formats/scan/masks.h"

#include <ctype.h>
#include <utf8proc.h>

/* Any cell of any type */

bool spw_is_utf8(struct spw_slice text)
{
	const uint8_t *at = text.data;
	const uint8_t *end = at + text.size;

	while (at < end) {
		uint64_t high = spw_load64(at) & SPW_EVERY_BYTE(0x80);
		utf8proc_ssize_t size;
		int32_t character;

		at += high == 0 ? sizeof(high) : (size_t)__builtin_ctzll(high) / 8;
		if (high == 0 || at >= end)
			continue;
		size = utf8proc_iterate(at, end - at, &character);
		if (size < 0)
			return false;
		at += size;
	}
	return true;
}

static bool parse_hex(const char *text, uint8_t *byte)
{
	*byte = 0;
	for (size_t i = 0; i < 2; i++) {
		if (!isxdigit((unsigned char)text[i]))
			return false;
		*byte = (uint8_t)(16 * *byte +
				  (text[i] <= '9' ? text[i] - '0' : (text[i] | ' ') - 'a' + 10));
	}
	return true;
}

static bool parse_uuid(struct spw_slice text, uint8_t *value)
{
	const char *at = text.data;

	if (text.size != sizeof("01234567-89ab-cdef-0123-456789abcdef") - 1)
		return false;
	for (size_t i = 0; i < 16; i++, at += 2) {
		if ((i >= 4 && i <= 10 && i % 2 == 0 && *at++ != '-') || !parse_hex(at, &value[i]))
			return false;
	}
	return true;
}

/* Undoes each \xHH, and writes no more than `room` bytes. Returns how many there are in all. */
static size_t parse_binary(struct spw_slice text, uint8_t *out, size_t room)
{
	const char *at = text.data;
	const char *end = at + text.size;
	size_t size = 0;

	for (; at < end; size++) {
		uint8_t byte;

		if (end - at >= 4 && at[0] == '\\' && at[1] == 'x' && parse_hex(at + 2, &byte))
			at += 4;
		else
			byte = (uint8_t)*at++;
		if (size < room)
			out[size] = byte;
	}
	return size;
}

static bool parse_fixed(const struct spw_type *type, struct spw_cell cell, uint8_t *value)
{
	if (spw_kind_is_number(type->kind))
		return spw_number_parse(type, cell.text, cell.form == SPW_CELL_COMMA_TEXT, value);
	if (spw_kind_is_temporal(type->kind))
		return spw_temporal_parse(type, spw_json_trim(cell.text), value);
	if (type->kind == SPW_KIND_UUID)
		return parse_uuid(cell.text, value);
	return parse_binary(cell.text, value, type->width) == type->width;
}

static int add_bytes(struct spw_cell_parser *parser, struct spw_builder *builder,
		     struct spw_cell cell)
{
	struct spw_buffer *values = &builder->values;
	unsigned kind = builder->type->kind;
	int rc;

	if (kind == SPW_KIND_BINARY) {
		rc = spw_buffer_grow(parser->env, values, cell.text.size);
		if (rc == SPW_OK)
			values->size += parse_binary(cell.text, values->data + values->size,
						     cell.text.size);
	} else if (!spw_is_utf8(cell.text)) {
		return SPW_DONE;
	} else if (kind == SPW_KIND_JSON && cell.form != SPW_CELL_JSON &&
		   (cell.form == SPW_CELL_STRING || !spw_json_is_value(cell.text))) {
		rc = spw_string_print(parser->env, values, cell.text);
	} else {
		return spw_builder_add_bytes(parser->env, builder, cell.text);
	}
	if (rc == SPW_OK)
		spw_builder_end_row(builder);
	return rc;
}

static int add_scalar(struct spw_cell_parser *parser, struct spw_builder *builder,
		      struct spw_cell cell)
{
	const struct spw_type *type = builder->type;
	bool value;

	if (parser->is_strict && !(type->kind == SPW_KIND_STRING && cell.form != SPW_CELL_JSON) &&
	    !spw_guess_admits(type, cell))
		return SPW_DONE;
	if (spw_kind_has_bytes(type->kind))
		return add_bytes(parser, builder, cell);
	if (type->kind == SPW_KIND_BOOLEAN) {
		if (cell.text.size == 1 && (*(const char *)cell.text.data | 1) == '1')
			value = *(const char *)cell.text.data == '1';
		else if (!spw_boolean_parse(spw_json_trim(cell.text), &value))
			return SPW_DONE;
		spw_builder_add_boolean(builder, value);
		return SPW_OK;
	}
	if (type->kind == SPW_KIND_NULL || !parse_fixed(type, cell, spw_builder_next(builder)))
		return SPW_DONE;
	builder->length++;
	return SPW_OK;
}

/* Strings inside a nested cell are decoded at `room`, which has the cell's size to spare. */
static int add_cell(struct spw_cell_parser *parser, struct spw_builder *builder,
		    struct spw_cell cell, char *room);

static int add_json(struct spw_cell_parser *parser, struct spw_builder *builder,
		    struct spw_slice value, char *room)
{
	struct spw_cell cell = { value, SPW_CELL_JSON };

	if (builder->type->kind != SPW_KIND_JSON || *(const char *)value.data == 'n')
		cell = spw_cell_of_json(value, &room);
	return add_cell(parser, builder, cell, room);
}

static int add_entry(struct spw_cell_parser *parser, struct spw_builder *entries,
		     const struct spw_json_member *member, char *room)
{
	int rc = spw_builder_reserve(parser->env, entries, 1);

	if (rc == SPW_OK)
		rc = add_json(parser, &entries->children[0], member->name, room);
	if (rc == SPW_OK)
		rc = add_json(parser, &entries->children[1], member->value, room);
	entries->length += rc == SPW_OK;
	return rc;
}

static int add_fields(struct spw_cell_parser *parser, struct spw_builder *builder,
		      struct spw_json_scanner *scanner, char *room)
{
	struct spw_json_member member;
	int index = -1;
	int rc = SPW_OK;

	while (rc == SPW_OK && spw_json_next(scanner, &member)) {
		index = spw_type_field(builder->type, spw_json_name_at(&member, room),
				       (size_t)index + 1);
		if (index < 0) {
			rc = parser->is_strict ? SPW_DONE : SPW_OK;
			continue;
		}
		/* The last of a repeated name counts. */
		if (builder->children[index].length > builder->length)
			spw_builder_truncate(&builder->children[index], builder->length);
		rc = add_json(parser, &builder->children[index], member.value, room);
	}
	for (size_t i = 0; i < builder->type->child_count && rc == SPW_OK; i++) {
		if (builder->children[i].length == builder->length)
			rc = add_cell(parser, &builder->children[i], (struct spw_cell){ 0 }, room);
	}
	builder->length += rc == SPW_OK;
	return rc;
}

static int add_nested(struct spw_cell_parser *parser, struct spw_builder *builder,
		      struct spw_cell cell, char *room)
{
	unsigned kind = builder->type->kind;
	struct spw_json_scanner scanner = spw_json_scan(spw_json_trim(cell.text));
	struct spw_json_member member;
	int rc = SPW_OK;

	if (cell.form != SPW_CELL_JSON &&
	    (parser->is_strict || !spw_json_is_value(spw_json_trim(cell.text))))
		return SPW_DONE;
	if (*scanner.start != (kind == SPW_KIND_ARRAY ? '[' : '{'))
		return SPW_DONE;
	if (kind == SPW_KIND_STRUCT)
		return add_fields(parser, builder, &scanner, room);
	while (kind == SPW_KIND_ARRAY && rc == SPW_OK &&
	       spw_json_next_item(&scanner, &member.value))
		rc = add_json(parser, builder->children, member.value, room);
	while (kind == SPW_KIND_MAP && rc == SPW_OK && spw_json_next(&scanner, &member))
		rc = add_entry(parser, builder->children, &member, room);
	if (rc == SPW_OK)
		spw_builder_end_row(builder);
	return rc;
}

static int add_cell(struct spw_cell_parser *parser, struct spw_builder *builder,
		    struct spw_cell cell, char *room)
{
	int rc = spw_builder_reserve(parser->env, builder, 1);

	if (rc < 0)
		return rc;
	if (cell.form == SPW_CELL_NULL)
		return builder->type->required ? SPW_DONE
					       : spw_builder_add_null(parser->env, builder);
	if (cell.form == SPW_CELL_VALUE)
		return spw_value_unpack(parser->env, builder, cell.text);
	if (spw_kind_is_nested(builder->type->kind))
		return add_nested(parser, builder, cell, room);
	return add_scalar(parser, builder, cell);
}

int spw_cell_parse(struct spw_cell_parser *parser, struct spw_builder *builder,
		   struct spw_cell cell)
{
	size_t length = builder->length;
	int rc = SPW_OK;

	if (spw_kind_is_nested(builder->type->kind) && cell.form != SPW_CELL_VALUE &&
	    cell.form != SPW_CELL_NULL && memchr(cell.text.data, '\\', cell.text.size) != NULL) {
		/* Strings may hold JSON in turn, so each level may have to unescape it. */
		size_t levels = parser->is_strict ? 1 : spw_type_depth(builder->type);

		rc = spw_buffer_reserve(parser->env, &parser->room, levels * cell.text.size);
	}
	if (rc == SPW_OK)
		rc = add_cell(parser, builder, cell, (char *)parser->room.data);
	if (rc != SPW_OK)
		spw_builder_truncate(builder, length);
	return rc;
}

int spw_cell_refuse(struct spw_env *env, const struct spw_type *column, struct spw_cell cell)
{
	enum { CELL_SHOWN = 40 };
	struct spw_buffer notation = { 0 };
	bool is_void = column->kind == SPW_KIND_NULL;
	int rc = spw_type_print(env, &notation, column);

	if (cell.form == SPW_CELL_NULL || cell.form == SPW_CELL_VALUE)
		cell.text = spw_string("");
	if (rc == SPW_OK && !spw_is_utf8(cell.text))
		rc = spw_error_set(
			&env->error, SPW_EDATA,
			"a cell in column '%s' is not UTF-8; name the input's --encoding",
			column->name);
	else if (rc == SPW_OK)
		rc = spw_error_set(
			&env->error, SPW_EDATA, "'%.*s%s' in column '%s' is %s %.200s",
			(int)spw_min(cell.text.size, CELL_SHOWN), (const char *)cell.text.data,
			cell.text.size > CELL_SHOWN ? "..." : "", column->name,
			is_void ? "not" : "no", is_void ? "null" : (const char *)notation.data);
	spw_buffer_release(env, &notation);
	return rc;
}

/*
 * Short cuts for the commonest cells. Each takes only what fits a strict parser too, and leaves the
 * rest to the general code.
 */

/* One to eight digits, all at once: each step joins neighbouring lanes of the word. */
SPW_INLINE bool parse_eight(uint64_t word, size_t count, uint64_t *number)
{
	word = (word ^ SPW_EVERY_BYTE('0')) << (64 - 8 * count);
	if ((((word + SPW_EVERY_BYTE(0x76)) | word) & SPW_EVERY_BYTE(0x80)) != 0)
		return false;
	word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
	*number = (word * 10000 + (word >> 32)) & UINT32_MAX;
	return true;
}

/* Up to sixteen digits, with no needless zero in front. */
SPW_INLINE bool parse_whole(const uint8_t *text, size_t count, uint64_t *number)
{
	uint64_t low;

	if ((*text == '0') & (count > 1))
		return false;
	if (SPW_LIKELY(count - 1 < 8))
		return parse_eight(spw_load64(text), count, number);
	if (count - 1 >= 16 || !parse_eight(spw_load64(text), count - 8, number) ||
	    !parse_eight(spw_load64(text + count - 8), 8, &low))
		return false;
	*number = *number * 100000000 + low;
	return true;
}

/* For a type of eight bytes, and a cell with exactly its decimals, which are eight at most. */
SPW_INLINE bool parse_scaled(struct spw_cell cell, size_t scale, uint64_t unit, size_t most_whole,
			     int64_t *value)
{
	const uint8_t *text = cell.text.data;
	bool is_negative = *text == '-';
	size_t whole = cell.text.size - is_negative - (scale > 0 ? scale + 1 : 0);
	uint64_t number;
	uint64_t fraction = 0;

	text += is_negative;
	if (whole > most_whole || !parse_whole(text, whole, &number))
		return false;
	if (scale > 0 &&
	    (text[whole] != '.' || !parse_eight(spw_load64(text + whole + 1), scale, &fraction)))
		return false;
	number = number * unit + fraction;
	*value = (int64_t)(is_negative ? -number : number);
	return true;
}

SPW_INLINE size_t add_scaled(struct spw_builder *builder, const struct spw_cell *cells,
			     size_t count, size_t scale, size_t most_whole)
{
	int64_t *values = (int64_t *)(void *)spw_builder_next(builder);
	uint64_t unit = (uint64_t)spw_power_of_ten(scale);
	size_t done = 0;

	while (done < count &&
	       (cells[done].form == SPW_CELL_TEXT ||
		(scale == 0 && cells[done].form == SPW_CELL_JSON)) &&
	       parse_scaled(cells[done], scale, unit, most_whole, &values[done]))
		done++;
	builder->length += done;
	return done;
}

SPW_INLINE bool is_text(struct spw_cell cell)
{
	return cell.form >= SPW_CELL_TEXT && cell.form <= SPW_CELL_STRING;
}

static size_t add_dates(struct spw_builder *builder, const struct spw_cell *cells, size_t count)
{
	int32_t *values = (int32_t *)(void *)spw_builder_next(builder);
	size_t done = 0;

	while (done < count && is_text(cells[done]) &&
	       spw_date_parse(cells[done].text, &values[done]))
		done++;
	builder->length += done;
	return done;
}

/* Copies first, and then checks all the text at once. No character may span two cells. */
SPW_INLINE size_t add_strings(struct spw_builder *builder, const struct spw_cell *cells,
			      size_t count)
{
	struct spw_buffer *values = &builder->values;
	int32_t *ends = SPW_ITEMS(builder->offsets, int32_t) + builder->length + 1;
	uint8_t *bytes = values->data;
	size_t capacity = values->capacity;
	size_t size = values->size;
	size_t done = 0;

	for (; done < count && is_text(cells[done]); done++) {
		struct spw_slice text = cells[done].text;

		if (size + text.size > capacity || (*(const uint8_t *)text.data & 0xc0) == 0x80)
			break;
		spw_copy(bytes + size, text.data, text.size);
		size += text.size;
		ends[done] = (int32_t)size;
	}
	if (!spw_is_utf8(spw_bytes(bytes + values->size, size - values->size)))
		return 0;
	values->size = size;
	builder->length += done;
	return done;
}

/* Returns how many of the first cells it has added. */
SPW_HOT static size_t add_common(struct spw_builder *builder, const struct spw_cell *cells,
				 size_t count)
{
	const struct spw_type *type = builder->type;

	if (type->kind == SPW_KIND_INT64)
		return add_scaled(builder, cells, count, 0, SPW_SHORT_DECIMAL);
	if (type->kind == SPW_KIND_DECIMAL && type->width == sizeof(int64_t) && type->scale <= 8)
		return add_scaled(builder, cells, count, type->scale,
				  type->precision - type->scale);
	if (type->kind == SPW_KIND_DATE)
		return add_dates(builder, cells, count);
	return type->kind == SPW_KIND_STRING ? add_strings(builder, cells, count) : 0;
}

int spw_cells_parse(struct spw_cell_parser *parser, struct spw_builder *builder,
		    const struct spw_cell *cells, size_t count, size_t *done)
{
	int rc = spw_builder_reserve(parser->env, builder, count);

	for (*done = 0; rc == SPW_OK; *done += rc == SPW_OK) {
		*done += add_common(builder, cells + *done, count - *done);
		if (*done == count)
			break;
		rc = spw_cell_parse(parser, builder, cells[*done]);
	}
	return rc;
}
