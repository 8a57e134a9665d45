#include "formats/parquet/distinct.h"

#include "spill/hash.h"

/* Readers hold a dictionary for each column, so these limits also serve them. */
#define MOST_VALUES 65536
#define GREATEST_SIZE (768 * SPW_KIB)

#define FIRST_BITS 10
#define SPARSE_BITS 14 /* a table up to this size is kept emptier, which spares it collisions */
#define HASHED (UINT64_C(0xff) << 56)

SPW_INLINE size_t slot_of(uint64_t key, unsigned shift)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> shift;
}

static int resize(struct spw_env *env, struct spw_distinct_values *distinct, unsigned bits)
{
	size_t size = sizeof(uint32_t) << bits;
	int rc = spw_buffer_reserve(env, &distinct->slots, size);
	uint32_t *slots = SPW_ITEMS(distinct->slots, uint32_t);

	if (rc < 0)
		return rc;
	memset(slots, 0, size);
	distinct->shift = 64 - bits;
	for (size_t i = 0; i < distinct->count; i++) {
		size_t slot = slot_of(SPW_ITEMS(distinct->keys, uint64_t)[i], distinct->shift);

		while (slots[slot] != 0)
			slot = (slot + 1) & (UINT64_MAX >> distinct->shift);
		slots[slot] = (uint32_t)i + 1;
	}
	return SPW_OK;
}

static int insert(struct spw_env *env, struct spw_distinct_values *distinct, size_t slot,
		  uint64_t key, struct spw_slice plain)
{
	uint32_t start = (uint32_t)distinct->values.size;
	unsigned bits = 64 - distinct->shift;
	int rc;

	if (distinct->count == MOST_VALUES || start + plain.size > GREATEST_SIZE)
		return SPW_DONE;
	rc = spw_buffer_append(env, &distinct->keys, &key, sizeof(key));
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &distinct->starts, &start, sizeof(start));
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &distinct->values, plain.data, plain.size);
	if (rc < 0)
		return rc;
	SPW_ITEMS(distinct->slots, uint32_t)[slot] = (uint32_t)++distinct->count;
	if (distinct->count * (bits <= SPARSE_BITS ? 16 : 2) > (size_t)1 << bits)
		return resize(env, distinct, bits + 1);
	return SPW_OK;
}

/* `plain` has the value's length in front if `width` is 0. */
SPW_INLINE uint64_t key_of(struct spw_slice plain, size_t width, bool *is_hashed)
{
	const uint8_t *bytes = (const uint8_t *)plain.data + (width == 0 ? sizeof(uint32_t) : 0);
	size_t size = width == 0 ? plain.size - sizeof(uint32_t) : width;
	uint64_t word = spw_load64(bytes);

	*is_hashed = width != sizeof(word) && size >= sizeof(word);
	if (width == sizeof(word))
		return word;
	if (size < sizeof(word))
		return (word & ((UINT64_C(1) << 8 * size) - 1)) | size << 56;
	return spw_hash(bytes, size, 0) | HASHED;
}

SPW_INLINE int index_all(struct spw_env *env, struct spw_distinct_values *distinct,
			 const uint8_t *values, size_t count, size_t width, uint32_t *indexes)
{
	for (size_t i = 0; i < count; i++) {
		const uint32_t *slots = SPW_ITEMS(distinct->slots, uint32_t);
		struct spw_slice plain = spw_bytes(
			values, width > 0 ? width : sizeof(uint32_t) + spw_load32(values));
		bool is_hashed;
		uint64_t key = key_of(plain, width, &is_hashed);
		size_t slot = slot_of(key, distinct->shift);

		for (;; slot = (slot + 1) & (UINT64_MAX >> distinct->shift)) {
			uint32_t index = slots[slot] - 1;
			size_t start;
			int rc;

			if (SPW_UNLIKELY(slots[slot] == 0)) {
				indexes[i] = (uint32_t)distinct->count;
				rc = insert(env, distinct, slot, key, plain);
				if (rc != SPW_OK)
					return rc;
				break;
			}
			indexes[i] = index;
			if (SPW_ITEMS(distinct->keys, uint64_t)[index] != key)
				continue;
			start = is_hashed ? SPW_ITEMS(distinct->starts, uint32_t)[index] : 0;
			/* Lengths come first, so this stays inside the dictionary's value. */
			if (!is_hashed ||
			    spw_equal(spw_bytes(distinct->values.data + start, plain.size), plain))
				break;
		}
		values += plain.size;
	}
	return SPW_OK;
}

SPW_HOT static int index_by_width(struct spw_env *env, struct spw_distinct_values *distinct,
				  const uint8_t *values, size_t count, size_t width,
				  uint32_t *indexes)
{
	switch (width) {
	case 0:
		return index_all(env, distinct, values, count, 0, indexes);
	case sizeof(uint32_t):
		return index_all(env, distinct, values, count, sizeof(uint32_t), indexes);
	case sizeof(uint64_t):
		return index_all(env, distinct, values, count, sizeof(uint64_t), indexes);
	default:
		return index_all(env, distinct, values, count, width, indexes);
	}
}

int spw_distinct_index(struct spw_env *env, struct spw_distinct_values *distinct,
		       const uint8_t *values, size_t count, size_t width, uint32_t *indexes)
{
	int rc = distinct->count == 0 ? resize(env, distinct, FIRST_BITS) : SPW_OK;

	return rc < 0 ? rc : index_by_width(env, distinct, values, count, width, indexes);
}

void spw_distinct_clear(struct spw_distinct_values *distinct)
{
	distinct->count = 0;
	distinct->values.size = distinct->keys.size = distinct->starts.size = 0;
}

void spw_distinct_release(struct spw_env *env, struct spw_distinct_values *distinct)
{
	spw_buffer_release(env, &distinct->values);
	spw_buffer_release(env, &distinct->keys);
	spw_buffer_release(env, &distinct->starts);
	spw_buffer_release(env, &distinct->slots);
}
