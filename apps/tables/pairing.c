/*
 * apps/tables/pairing.c - the functions of join's one shuffle.
 *
 * Each row is written as its part of the output before the shuffle, so pairing two rows is
 * putting them side by side. The right rows of a key are read again for each left row;
 * they are a stream, so a key may have more of them than memory holds.
 *
 * A shuffled value is a byte and then the row's text. So that the key is not shuffled twice, it is
 * cut out of the text where that is possible: the byte is then one more than the offset of the
 * cut, and otherwise 0. If the output can show them, a right row's `literals` follow the text.
 */
#include "apps/tables/pairing.h"

#include "apps/common/scratch.h"
#include "apps/common/varint.h"
#include "apps/tables/lone_key.h"

#define FURTHEST_CUT 254

struct mapping {
	struct key_shape key;
	uint8_t side;
	bool keeps_lone_rows;
	bool is_json;
	bool adds_literals;
	bool has_marks;
};

/*
 * A key with an empty cell must match nothing. Where both sides keep such rows, a tuple therefore
 * ends with its side. A key of one cell starts with a *mark*: its side if it is empty, or else
 * this.
 */
enum { FILLED = RIGHT + 1 };

static bool has_marks(const struct pairing *pairing)
{
	return !pairing->key.is_tuple && (pairing->keeps & KEEPS_LONE_LEFT) &&
	       (pairing->keeps & KEEPS_LONE_RIGHT);
}

static bool shows_literals(const struct pairing *pairing)
{
	return has_literals(pairing->dialect) || pairing->has_nested_key;
}

/* For bytes that the engine has lent. It may write SPW_LENT_PADDING bytes too many. */
static inline char *copy_lent(char *out, const void *bytes, size_t size)
{
	if (size > SPW_LENT_PADDING)
		return mempcpy(out, bytes, size);
	memcpy(out, bytes, SPW_LENT_PADDING);
	return out + size;
}

static bool has_empty_cell(const struct spw_slice *cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (cells[i].size == 0)
			return true;
	}
	return false;
}

/* An object less its braces, so that the members of two can be joined by a comma. */
static struct spw_slice members_of(struct spw_slice object)
{
	const char *text = object.data;

	if (object.size == 0 || !memchr(text, '"', object.size))
		return spw_bytes(text, 0);
	return spw_bytes(text + 1, object.size - 2);
}

static char *put_value(char *out, const struct mapping *mapping, const struct spw_row *row)
{
	struct spw_slice text = mapping->is_json ? members_of(row->text) : row->text;
	struct spw_slice key = row->cells[0];
	size_t offset = (uintptr_t)key.data - (uintptr_t)text.data;
	bool cuts = !mapping->key.is_tuple && text.size > 0 && offset <= FURTHEST_CUT &&
		    offset + key.size <= text.size;

	*out++ = (char)(cuts ? offset + 1 : 0);
	if (cuts) {
		out = copy_lent(out, text.data, offset);
		out = copy_lent(out, (const char *)key.data + key.size,
				text.size - offset - key.size);
	} else if (text.size > 0) {
		out = copy_lent(out, text.data, text.size);
	}
	if (mapping->adds_literals)
		out = mempcpy(out, &row->literals, sizeof(row->literals));
	return out;
}

static int key_rows(spw_call *call, const struct spw_row *rows, size_t count)
{
	const struct mapping *mapping = spw_config(call);

	for (const struct spw_row *row = rows; row < rows + count; row++) {
		bool never_joins = has_empty_cell(row->cells, mapping->key.count);
		size_t bound = key_bound(mapping->key, row->cells) + row->text.size + 2 +
			       sizeof(row->literals) + SPW_LENT_PADDING;
		char *value;
		void *room;
		int result;

		if (never_joins && !mapping->keeps_lone_rows)
			continue;
		result = spw_emit_reserve(call, bound, &room);
		if (result < 0)
			return result;
		*(char *)room = (char)(never_joins ? mapping->side : FILLED);
		value = put_key((char *)room + mapping->has_marks, mapping->key, row->cells);
		if (never_joins && mapping->key.is_tuple)
			*value++ = (char)mapping->side;
		spw_emit_commit(call, (size_t)(value - (char *)room),
				(size_t)(put_value(value, mapping, row) - value));
	}
	return SPW_OK;
}

/* One key's rows on their way out. */
struct meeting {
	spw_call *call;
	const struct pairing *pairing;
	struct spw_slice key;
};

static inline char *put_text(char *out, struct spw_slice key, struct spw_slice value)
{
	const char *bytes = value.data;
	size_t cut = (unsigned char)bytes[0];

	if (cut == 0)
		return copy_lent(out, bytes + 1, value.size - 1);
	out = copy_lent(out, bytes + 1, cut - 1);
	if (key.size > 0)
		out = copy_lent(out, key.data, key.size);
	return copy_lent(out, bytes + cut, value.size - cut);
}

static size_t row_bound(const struct meeting *meeting, const struct spw_slice *left,
			const struct spw_slice *right)
{
	const struct pairing *pairing = meeting->pairing;
	size_t size = 2 * meeting->key.size + pairing->widths[LEFT] + pairing->widths[RIGHT] +
		      (right ? right->size : 0) + sizeof("{,}") + SPW_EMPTY_ROW_MARK_SIZE +
		      SPW_LENT_PADDING;

	return size + (left ? left->size : lone_key_bound(pairing, meeting->key.size));
}

/* In the next three functions either value may be NULL. */

static int write_object(const struct meeting *meeting, const struct spw_slice *left,
			const struct spw_slice *right, uint64_t literals, char **out)
{
	char *start = *out + 1;
	char *end = start;
	int result = SPW_OK;

	**out = '{';
	if (left)
		end = put_text(end, meeting->key, *left);
	else
		result = put_lone_key(meeting->call, meeting->key, literals, &end);
	if (right && right->size > 1) {
		*end = ',';
		end = put_text(end + (end > start), meeting->key, *right);
	}
	*end = '}';
	*out = end + 1;
	return result;
}

static inline int write_separated(const struct meeting *meeting, const struct spw_slice *left,
				  const struct spw_slice *right, uint64_t literals, char **out)
{
	const struct pairing *pairing = meeting->pairing;
	int result = SPW_OK;

	if (left)
		*out = put_text(*out, meeting->key, *left);
	else
		result = put_lone_key(meeting->call, meeting->key, literals, out);
	if (pairing->widths[RIGHT] == 0)
		return result;
	if (is_packed(pairing->dialect)) {
		*out = right ? put_text(*out, meeting->key, *right)
			     : (char *)memset(*out, 0, pairing->widths[RIGHT]) +
				       pairing->widths[RIGHT];
		return result;
	}
	if (pairing->widths[LEFT] > 0)
		*(*out)++ = pairing->dialect.separator;
	if (right) {
		*out = put_text(*out, meeting->key, *right);
	} else {
		memset(*out, pairing->dialect.separator, pairing->widths[RIGHT] - 1);
		*out += pairing->widths[RIGHT] - 1;
	}
	return result;
}

static inline int write_row(const struct meeting *meeting, const struct spw_slice *left,
			    const struct spw_slice *right)
{
	const struct pairing *pairing = meeting->pairing;
	struct spw_slice right_text;
	uint64_t literals = 0;
	void *room;
	int result = spw_emit_reserve(meeting->call, row_bound(meeting, left, right), &room);
	char *end = room;

	if (result < 0)
		return result;
	if (right && shows_literals(pairing)) {
		right_text = spw_bytes(right->data, right->size - sizeof(literals));
		memcpy(&literals, (const char *)right_text.data + right_text.size,
		       sizeof(literals));
		right = &right_text;
	}
	if (is_json(pairing->dialect)) {
		result = write_object(meeting, left, right, literals, &end);
	} else {
		result = write_separated(meeting, left, right, literals, &end);
		if (!is_packed(pairing->dialect))
			end = mark_if_empty(pairing->dialect, room, end);
	}
	spw_emit_commit(meeting->call, (size_t)(end - (char *)room), 0);
	return result;
}

static int write_pair(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	struct meeting meeting = { call, spw_config(call), left ? left->key : right->key };

	take_bytes(&meeting.key, has_marks(meeting.pairing));
	return write_row(&meeting, left ? &left->value : NULL, right ? &right->value : NULL);
}

static enum spw_join_kind kind_of(const struct pairing *pairing)
{
	if (!(pairing->keeps & KEEPS_PAIRS))
		return pairing->keeps & KEEPS_MATCHED_LEFT ? SPW_SEMI_JOIN : SPW_ANTI_JOIN;
	if (pairing->keeps & KEEPS_LONE_LEFT)
		return pairing->keeps & KEEPS_LONE_RIGHT ? SPW_FULL_JOIN : SPW_LEFT_JOIN;
	return pairing->keeps & KEEPS_LONE_RIGHT ? SPW_RIGHT_JOIN : SPW_INNER_JOIN;
}

spw_dataset *pair_rows(spw_table *const tables[2], const struct spw_query queries[2],
		       const struct pairing *pairing)
{
	struct spw_closure closure = { .config = pairing,
				       .config_size = sizeof(*pairing),
				       .state_size = sizeof(struct scratch) };
	spw_dataset *sides[2];

	for (int side = LEFT; side <= RIGHT; side++) {
		struct mapping mapping = { pairing->key,
					   (uint8_t)side,
					   (pairing->keeps >> side & 1) != 0,
					   is_json(pairing->dialect),
					   side == RIGHT && shows_literals(pairing),
					   has_marks(pairing) };
		struct spw_closure keying = { .config = &mapping,
					      .config_size = sizeof(mapping),
					      .promises = SPW_IGNORES_ROW_POSITIONS };

		sides[side] = spw_table_map(tables[side], &queries[side], key_rows, &keying);
	}
	return spw_join(sides[LEFT], sides[RIGHT], kind_of(pairing), write_pair, &closure, NULL);
}
