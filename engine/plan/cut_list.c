/* A list is its pin, or 0; then for each sorted leg the unit, the cuts and a closing entry. */
#include "engine/plan/cut_list.h"

#include <assert.h>

enum entry_kind { CUT_INSIDE, CUT_PARTITION, END_OF_LEG };

/* Followed by the key. */
struct __attribute__((packed)) entry {
	uint64_t position;
	uint32_t run;
	uint16_t key_size;
	uint8_t kind;
};

int spw_cut_list_begin(struct spw_env *env, struct spw_buffer *list)
{
	const uint64_t unpinned = 0;

	return spw_buffer_assign(env, list, spw_bytes(&unpinned, sizeof(unpinned)));
}

int spw_cut_list_begin_leg(struct spw_env *env, struct spw_buffer *list, size_t *leg)
{
	const uint64_t unit = 0;

	*leg = list->size;
	return spw_buffer_append(env, list, &unit, sizeof(unit));
}

int spw_cut_list_add(struct spw_env *env, struct spw_buffer *list, struct spw_listed_cut listed)
{
	struct spw_cut cut = listed.cut;
	struct entry entry = { cut.position, cut.run, cut.key.size,
			       listed.starts_partition ? CUT_PARTITION : CUT_INSIDE };
	int rc = spw_buffer_append(env, list, &entry, sizeof(entry));

	assert(entry.key_size == cut.key.size);
	return rc < 0 ? rc : spw_buffer_append(env, list, cut.key.data, cut.key.size);
}

int spw_cut_list_end_leg(struct spw_env *env, struct spw_buffer *list, size_t leg, uint64_t unit)
{
	const struct entry entry = { .kind = END_OF_LEG };

	memcpy(list->data + leg, &unit, sizeof(unit));
	return spw_buffer_append(env, list, &entry, sizeof(entry));
}

/* Never 0. A leg with two inputs is cut only at keys, so the first input is all that matters. */
static uint64_t hash_runs(const struct spw_plan *plan)
{
	struct spw_digest digest = { 0 };

	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		const struct spw_leg *leg = spw_plan_leg(plan, i);

		for (size_t j = 0; leg->sorted_inputs > 0 && j < leg->runs[0].count; j++)
			spw_digest_add_number(&digest, leg->runs[0].segments[j].id);
	}
	return digest.low | 1;
}

bool spw_cut_list_pin(struct spw_buffer *list, const struct spw_plan *plan)
{
	uint64_t pin;

	if (spw_load64(list->data) != 0)
		return false;
	pin = hash_runs(plan);
	memcpy(list->data, &pin, sizeof(pin));
	return true;
}

bool spw_cut_list_fits(const struct spw_buffer *list, const struct spw_plan *plan)
{
	uint64_t pin;

	if (list->size < sizeof(pin))
		return false;
	pin = spw_load64(list->data);
	return pin == 0 || pin == hash_runs(plan);
}

static const uint8_t *take_bytes(struct spw_slice *list, size_t size)
{
	const uint8_t *bytes = list->data;

	size = spw_min(size, list->size);
	*list = spw_bytes(bytes + size, list->size - size);
	return bytes;
}

struct spw_slice spw_cut_list_legs(const struct spw_buffer *list)
{
	struct spw_slice legs = spw_buffer_slice(list);

	take_bytes(&legs, sizeof(uint64_t));
	return legs;
}

uint64_t spw_cut_list_take_unit(struct spw_slice *list)
{
	return spw_max(spw_load64(take_bytes(list, sizeof(uint64_t))), 1);
}

bool spw_cut_list_take(struct spw_slice *list, struct spw_listed_cut *listed)
{
	struct entry entry;

	if (list->size < sizeof(entry))
		return false;
	memcpy(&entry, take_bytes(list, sizeof(entry)), sizeof(entry));
	listed->cut.key.size = spw_min(entry.key_size, list->size);
	listed->cut.key.data = take_bytes(list, entry.key_size);
	listed->cut.run = entry.run;
	listed->cut.position = entry.position;
	listed->starts_partition = entry.kind == CUT_PARTITION;
	return entry.kind != END_OF_LEG;
}
