/*
 * spillway/key.h - keys whose byte order is the order of the values in them.
 *
 * A key is a tuple: encoded fields, one after another. Each field tells its own
 * type and length, so tuples compare field by field. Between types, null comes
 * first, then integers, floats and strings.
 */
#ifndef SPILLWAY_KEY_H
#define SPILLWAY_KEY_H

#include <spillway/record.h>

enum spw_order { SPW_ASCENDING, SPW_DESCENDING };

/*
 * The room to give a field. A number needs all nine bytes even where its field is shorter:
 * writing it may change the bytes that follow.
 */
#define SPW_KEY_NUMBER_BOUND ((size_t)9)
#define SPW_KEY_STRING_BOUND(size) (2 * (size_t)(size) + 2)

/* Each writes a field at `out` and returns its size. */
SPW_API size_t spw_key_put_null(void *out, enum spw_order order);
SPW_API size_t spw_key_put_int(void *out, int64_t value, enum spw_order order);
/* -0.0 becomes 0.0. All NaNs are one value, above infinity. */
SPW_API size_t spw_key_put_float(void *out, double value, enum spw_order order);
SPW_API size_t spw_key_put_string(void *out, struct spw_slice value, enum spw_order order);

/*
 * Each takes the first field off `key`, in either order. They return false, and
 * leave `key` alone, if it does not start with a whole field of their type.
 */
SPW_API bool spw_key_get_null(struct spw_slice *key);
SPW_API bool spw_key_get_int(struct spw_slice *key, int64_t *value);
SPW_API bool spw_key_get_float(struct spw_slice *key, double *value);
/* `out` needs room for key->size bytes. */
SPW_API bool spw_key_get_string(struct spw_slice *key, void *out, size_t *size);
SPW_API bool spw_key_skip(struct spw_slice *key);

/* XXH3, the same on every machine: for partition functions, tables and seeded choices. */
SPW_API uint64_t spw_hash(const void *data, size_t size, uint64_t seed);

#endif
