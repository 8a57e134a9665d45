#include "apps/sort/order.h"

#include "apps/sort_keys/encode.h"

#include <assert.h>

enum {
	COUNT_WIDTH = 7,  /* as in `uniq -c` */
	COUNT_BOUND = 21, /* twenty digits and a space */
};

const char *line_order_settle(struct line_order *order, uint32_t flags)
{
	const char *problem = NULL;

	assert(order->key_count <= MOST_SORT_KEYS);
	order->reverse = flags & KEY_REVERSE;
	if (order->key_count == 0 && (flags & ~(uint32_t)KEY_REVERSE))
		order->key_count = 1;
	/* As in GNU sort, only a key without letters of its own takes the global ones. */
	for (size_t i = 0; i < order->key_count && !problem; i++) {
		if (order->keys[i].flags == 0)
			order->keys[i].flags = flags;
		problem = key_flags_check(order->keys[i].flags);
	}
	/* Whole lines that tie are the same bytes, so their order cannot show. */
	order->stable = order->key_count > 0 && (order->stable || order->unique);
	return problem;
}

/* From lines to records */

/* Finds the text of each key, and returns the room that encode_line() needs. */
static inline size_t locate_keys(const struct line_order *order, struct spw_slice line,
				 struct spw_slice *texts)
{
	struct spw_slice separator = spw_bytes(&order->separator, order->has_separator);
	size_t bound = order->reverse ? SPW_KEY_STRING_BOUND(line.size) : line.size;

	for (size_t i = 0; i < order->key_count; i++) {
		texts[i] = key_locate(&order->keys[i], separator, line);
		bound += key_bound(order->keys[i].flags, texts[i].size);
	}
	return bound + sizeof(int64_t);
}

/* Writes the record's key at `out`, and its value straight after. */
static inline struct spw_record encode_line(uint8_t *out, const struct line_order *order,
					    struct spw_slice line, const struct spw_slice *texts)
{
	int64_t line_start;
	size_t size = 0;

	for (size_t i = 0; i < order->key_count; i++)
		size += key_encode(out + size, order->keys[i].flags, texts[i]);
	if (order->stable) {
		memcpy(out + size, line.data, line.size);
		return (struct spw_record){ { out, size }, { out + size, line.size } };
	}
	line_start = (int64_t)size;
	if (order->reverse) {
		size += spw_key_put_string(out + size, line, SPW_DESCENDING);
	} else {
		memcpy(out + size, line.data, line.size);
		size += line.size;
	}
	memcpy(out + size, &line_start, sizeof(line_start));
	return (struct spw_record){
		{ out, size },
		{ out + size, line_start > 0 ? spw_int_value(&line_start).size : 0 },
	};
}

static int encode_lines(spw_call *call, const struct spw_record *lines, size_t count)
{
	const struct line_order *order = spw_config(call);
	struct spw_slice texts[MOST_SORT_KEYS];

	for (size_t i = 0; i < count; i++) {
		struct spw_record record;
		void *room;
		int result = spw_emit_reserve(call, locate_keys(order, lines[i].key, texts), &room);

		if (result < 0)
			return result;
		record = encode_line(room, order, lines[i].key, texts);
		spw_emit_commit(call, record.key.size, record.value.size);
	}
	return SPW_OK;
}

static bool is_byte_order(const struct line_order *order)
{
	return order->key_count == 0 && !order->reverse;
}

spw_dataset *line_order_encode(spw_dataset *lines, const struct line_order *order)
{
	struct spw_closure closure = line_order_closure(order);

	return is_byte_order(order) ? lines : spw_map_batches(lines, encode_lines, &closure);
}

int line_order_record(spw_call *call, const struct line_order *order, struct spw_slice line,
		      struct scratch *scratch, struct spw_record *record)
{
	struct spw_slice texts[MOST_SORT_KEYS];
	int result;

	*record = (struct spw_record){ line, spw_string("") };
	if (is_byte_order(order))
		return SPW_OK;
	result = scratch_reset(call, scratch, locate_keys(order, line, texts));
	if (result == SPW_OK)
		*record = encode_line(scratch->data, order, line, texts);
	return result;
}

/* From records to lines */

/* Finds the line in its record. In the key of a reversed order, it is still encoded. */
static struct spw_slice stored_line(const struct line_order *order, struct spw_record record)
{
	size_t start;

	if (order->stable)
		return record.value;
	start = order->key_count > 0 ? (size_t)spw_value_int(record.value) : 0;
	assert(start <= record.key.size);
	return spw_bytes((const char *)record.key.data + start, record.key.size - start);
}

static inline int emit_line(spw_call *call, const struct line_order *order, struct spw_slice prefix,
			    struct spw_slice stored)
{
	size_t size = stored.size;
	char *line;
	void *room;
	int result = spw_emit_reserve(call, prefix.size + size, &room);

	if (result < 0)
		return result;
	line = mempcpy(room, prefix.data, prefix.size);
	if (order->stable || !order->reverse)
		memcpy(line, stored.data, size);
	else if (!spw_key_get_string(&stored, line, &size))
		return spw_fail(call, "a sorted line has lost its encoding");
	spw_emit_commit(call, prefix.size + size, 0);
	return SPW_OK;
}

int line_order_emit(spw_call *call, const struct line_order *order, struct spw_slice prefix,
		    struct spw_record record)
{
	return emit_line(call, order, prefix, stored_line(order, record));
}

static int decode_lines(spw_call *call, const struct spw_record *records, size_t count)
{
	const struct line_order *order = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = emit_line(call, order, spw_string(""), stored_line(order, records[i]));
	return result;
}

/* Counting */

/* printf("%7d ") would cost more than sorting the line did. */
static int emit_counted(spw_call *call, const struct line_order *order, uint64_t count,
			struct spw_slice stored)
{
	char text[COUNT_BOUND];
	size_t width = COUNT_WIDTH;

	for (uint64_t excess = count / 10000000; excess > 0; excess /= 10)
		width++;
	memset(text, ' ', sizeof(text));
	for (size_t place = width; count > 0; count /= 10)
		text[--place] = (char)('0' + count % 10);
	return emit_line(call, order, spw_bytes(text, width + 1), stored);
}

/* Takes one record for each distinct line. Unless the order is unique, its value is the count. */
static int decode_counted(spw_call *call, const struct spw_record *records, size_t count)
{
	const struct line_order *order = spw_config(call);
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		int64_t copies = order->unique ? 1 : spw_value_int(records[i].value);

		result =
			emit_counted(call, order, (uint64_t)copies, stored_line(order, records[i]));
	}
	return result;
}

/* Lines with equal keys */

static bool next_record(struct spw_slice key, spw_values *values, record_restorer *restore,
			struct spw_record *record)
{
	record->key = key;
	if (!spw_values_next(values, &record->value))
		return false;
	if (restore)
		restore(record);
	return true;
}

/* Equal lines have equal keys, but in a stable order other lines may come between them. */
static int count_neighbours(spw_call *call, struct spw_slice key, spw_values *values,
			    record_restorer *restore)
{
	const struct line_order *order = spw_config(call);
	struct scratch *kept = spw_state(call);
	struct spw_record record;
	uint64_t copies = 0;
	int result = SPW_OK;

	while (result == SPW_OK && next_record(key, values, restore, &record)) {
		struct spw_slice line = stored_line(order, record);

		if (copies > 0 && compare_bytes(scratch_bytes(kept), line) != 0) {
			result = emit_counted(call, order, copies, scratch_bytes(kept));
			copies = 0;
		}
		if (copies++ == 0 && result == SPW_OK)
			result = scratch_assign(call, kept, line);
	}
	if (result != SPW_OK || copies == 0)
		return result;
	return emit_counted(call, order, copies, scratch_bytes(kept));
}

int line_order_write_group(spw_call *call, struct spw_slice key, spw_values *values,
			   record_restorer *restore)
{
	const struct line_order *order = spw_config(call);
	struct scratch *last_key = spw_state(call);
	struct spw_record record;
	int result = SPW_OK;

	if (order->count && !order->unique)
		return count_neighbours(call, key, values, restore);
	for (size_t i = 0; result == SPW_OK && next_record(key, values, restore, &record); i++) {
		if (order->unique && i > 0 &&
		    compare_bytes(scratch_bytes(last_key), record.key) == 0)
			continue;
		if (order->count)
			result = emit_counted(call, order, 1, stored_line(order, record));
		else
			result = line_order_emit(call, order, spw_string(""), record);
		if (order->unique && result == SPW_OK)
			result = scratch_assign(call, last_key, record.key);
	}
	return result;
}

static int write_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	return line_order_write_group(call, key, values, NULL);
}

spw_dataset *line_order_sort(spw_dataset *lines, const struct line_order *order,
			     enum spw_value_format *format)
{
	struct spw_shuffle_options shuffle = { .combine = order->unique ? spw_keep_first : NULL };
	struct spw_closure closure = line_order_closure(order);
	spw_dataset *records = line_order_encode(lines, order);

	*format = order->stable && !order->count ? SPW_VALUE_ONLY : SPW_VALUE_OMITTED;
	if (order->count && !order->unique && order->key_count == 0)
		return spw_map_batches(spw_count_by_key(records, NULL), decode_counted, &closure);
	if (order->count && !order->unique) {
		closure.state_size = sizeof(struct scratch);
		return spw_group_by_key(records, write_group, &closure, NULL);
	}
	records = spw_sort_by_key(records, &shuffle);
	if (order->count)
		return spw_map_batches(records, decode_counted, &closure);
	if (order->stable || is_byte_order(order))
		return records;
	return spw_map_batches(records, decode_lines, &closure);
}
