#include "engine/task/rekey.h"

#include "engine/task/call.h"
#include "spill/combiner.h"

#include <spillway/key.h>

static int wrap(spw_call *call, const struct spw_record *records, size_t count,
		enum spw_order order, bool with_value)
{
	for (size_t i = 0; i < count; i++) {
		struct spw_slice value = records[i].value;
		size_t moved = with_value ? value.size : 0;
		size_t size;
		void *room;
		int rc = spw_emit_reserve(
			call, SPW_KEY_STRING_BOUND(records[i].key.size) + value.size, &room);

		if (rc < 0)
			return rc;
		size = spw_key_put_string(room, records[i].key, order);
		spw_copy((uint8_t *)room + size, value.data, value.size);
		spw_emit_commit(call, size + moved, value.size - moved);
	}
	return SPW_OK;
}

static int reverse_push(spw_call *call, struct spw_record *records, size_t count)
{
	return wrap(call, records, count, SPW_DESCENDING, false);
}

static int whole_push(spw_call *call, struct spw_record *records, size_t count)
{
	return wrap(call, records, count, SPW_ASCENDING, true);
}

static int restore_push(spw_call *call, struct spw_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct spw_slice rest = records[i].key;
		struct spw_slice value = records[i].value;
		size_t size = 0;
		void *room;
		int rc = spw_emit_reserve(call, rest.size + value.size, &room);

		if (rc < 0)
			return rc;
		(void)spw_key_get_string(&rest, room, &size);
		if (rest.size > 0)
			value = rest;
		spw_copy((uint8_t *)room + size, value.data, value.size);
		spw_emit_commit(call, size, value.size);
	}
	return SPW_OK;
}

const struct spw_operator spw_reverse_keys = { .name = "reverse_keys", .push = reverse_push };
const struct spw_operator spw_whole_keys = { .name = "whole_keys", .push = whole_push };
const struct spw_operator spw_restore_keys = { .name = "restore_keys", .push = restore_push };

static int ones_push(spw_call *call, struct spw_record *records, size_t count)
{
	spw_set_ones(records, count);
	return spw_call_forward(call, records, count);
}

const struct spw_operator spw_ones = { .name = "ones", .push = ones_push, .sets_ones = true };
