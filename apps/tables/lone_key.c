#include "apps/tables/lone_key.h"

#include "apps/common/scratch.h"

#include <assert.h>

static const struct spw_dialect json = { .format = SPW_JSON_LINES, .separator = ',' };

/* A set of the key's cells has bit i set for cell i. */
typedef uint64_t cell_set;

struct lone_key {
	const struct pairing *pairing;
	struct spw_slice cells[SPW_MOST_CELLS];
	cell_set literals;
};

static const char *path_of(const struct lone_key *key, size_t cell)
{
	return name_pool_get(&key->pairing->key_labels, cell);
}

static size_t first_of(cell_set cells)
{
	assert(cells != 0);
	return (size_t)__builtin_ctzll(cells);
}

/* Every byte of a path may be a dot, which opens an object. */
static size_t object_bound(const struct pairing *pairing, size_t key_size)
{
	return cell_bound(json, pairing->key_labels.used, key_size) +
	       pairing->key.count * cell_bound(json, 0, 0);
}

size_t lone_key_bound(const struct pairing *pairing, size_t key_size)
{
	/* In CSV each quote of an object is doubled. */
	return (pairing->has_nested_key ? 2 : 1) * object_bound(pairing, key_size) +
	       pairing->widths[LEFT];
}

/* Those of `cells` whose paths start with the same `size` bytes as the first, up to a dot or their
 * end. */
static cell_set same_member(const struct lone_key *key, cell_set cells, size_t size)
{
	const char *path = path_of(key, first_of(cells));
	cell_set found = 0;

	for (; cells != 0; cells &= cells - 1) {
		const char *other = path_of(key, first_of(cells));

		if (strncmp(other, path, size) == 0 && (other[size] == '.' || other[size] == '\0'))
			found |= (cell_set)1 << first_of(cells);
	}
	return found;
}

/* Writes the JSON value at the first `depth` bytes of these cells' paths: {"id":3} for "u" of
 * "u.id". */
static void put_value(const struct lone_key *key, cell_set cells, size_t depth,
		      struct row_writer *out)
{
	size_t first = first_of(cells);

	if (path_of(key, first)[depth] == '\0') {
		write_value(out, key->cells[first], key->literals >> first & 1);
		return;
	}
	for (char opener = '{'; cells != 0; opener = ',') {
		const char *rest = path_of(key, first_of(cells)) + depth;
		size_t size = *rest ? 1 + strcspn(rest + 1, ".") : 0;
		cell_set member = same_member(key, cells, depth + size);

		/* A key that names both an object and a field inside it needs only the first. */
		if (size == 0) {
			cells &= cells - 1;
			continue;
		}
		*out->end++ = opener;
		write_value(out, spw_bytes(rest + 1, size - 1), false);
		*out->end++ = ':';
		put_value(key, member, depth + size, out);
		cells &= ~member;
	}
	*out->end++ = '}';
}

/* `room` has object_bound() bytes. */
static void put_column(const struct lone_key *key, cell_set cells, char *room,
		       struct row_writer *row)
{
	size_t first = first_of(cells);
	struct spw_slice label =
		spw_bytes(path_of(key, first), key->pairing->column_name_sizes[first]);
	struct row_writer object = { .dialect = json, .end = room };

	if (path_of(key, first)[label.size] == '\0') {
		write_cell(row, label, key->cells[first],
			   (key->literals >> first & 1) || key->cells[first].size == 0);
		return;
	}
	put_value(key, cells, label.size, &object);
	row->failed |= object.failed;
	write_cell(row, label, spw_bytes(room, (size_t)(object.end - room)), true);
}

/* Lowers `*column` to the first from `from` on that shows cells of the key, and returns those. */
static cell_set next_key_column(const struct pairing *pairing, int32_t from, int32_t *column)
{
	cell_set cells = 0;

	for (size_t i = 0; i < pairing->key.count; i++) {
		int32_t place = pairing->key_places[i];

		if (place < from || place > *column)
			continue;
		if (place < *column)
			cells = 0;
		cells |= (cell_set)1 << i;
		*column = place;
	}
	return cells;
}

int put_lone_key(spw_call *call, struct spw_slice key, uint64_t literals, char **out)
{
	const struct pairing *pairing = spw_config(call);
	struct row_writer row = { .dialect = pairing->dialect,
				  .end = *out,
				  .from_json = pairing->right_is_json,
				  .text_form = pairing->right_text_form,
				  .quotes_commas = pairing->quotes_commas };
	struct scratch *room = spw_state(call);
	struct lone_key lone;
	int result = scratch_reset(
		call, room,
		key.size + (pairing->has_nested_key ? object_bound(pairing, key.size) : 0));

	if (result < 0)
		return result;
	lone.pairing = pairing;
	lone.literals = literals;
	get_key(key, pairing->key, room->data, lone.cells);
	for (int32_t done = 0;;) {
		int32_t column = INT32_MAX;
		cell_set cells = next_key_column(pairing, done, &column);

		for (; !is_json(row.dialect) && done < column &&
		       (uint32_t)done < pairing->widths[LEFT];
		     done++)
			write_plain_cell(&row, spw_string(""));
		if (cells == 0)
			break;
		put_column(&lone, cells, (char *)room->data + key.size, &row);
		done = column + 1;
	}
	*out = row.end;
	return check_row(call, &row);
}
