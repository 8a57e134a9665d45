/*
 * engine/query/vectors/vector.h - the values of one expression in a batch of rows.
 *
 * A vector is dense, and lies in scratch memory. It is never changed once it has been handed on,
 * so it may be shared.
 *
 * Invariant: a row that is null holds zero, or no bytes.
 */
#ifndef SPW_ENGINE_QUERY_VECTORS_VECTOR_H
#define SPW_ENGINE_QUERY_VECTORS_VECTOR_H

#include "engine/query/vectors/values.h"

#define SQL_BATCH_ROWS 2048
/* A vector has room for a multiple of so many rows, so a simple loop needs no tail. */
#define SQL_STRIDE 8

struct sql_vector {
	union {
		void *data;
		int64_t *integers;
		spw_int128 *wides;
		double *reals;
		struct spw_slice *bytes;
	};
	uint8_t *nulls; /* 0 or 1 for each row. NULL if none is null. */
};

static inline size_t sql_strides(size_t count)
{
	return (count + SQL_STRIDE - 1) & ~(size_t)(SQL_STRIDE - 1);
}

static inline struct sql_vector sql_vector_new(struct sql_context *context, enum sql_class class,
					       size_t count)
{
	return (struct sql_vector){ .data = sql_take(context,
						     sql_strides(count) * sql_size_of(class)) };
}

static inline uint32_t *sql_rows_new(struct sql_context *context, size_t count)
{
	return sql_take(context, (count + 1) * sizeof(uint32_t));
}

static inline bool sql_is_null_at(struct sql_vector vector, size_t row)
{
	return vector.nulls != NULL && vector.nulls[row];
}

static inline union sql_value sql_value_at(struct sql_vector vector, enum sql_class class,
					   size_t row)
{
	union sql_value value;

	if (sql_size_of(class) == sizeof(value))
		memcpy(&value, (const char *)vector.data + row * sizeof(value), sizeof(value));
	else
		value.wide = spw_load64((const char *)vector.data + row * sizeof(int64_t));
	return value;
}

static inline struct sql_item sql_item_at(struct sql_vector vector, enum sql_class class,
					  size_t row)
{
	return (struct sql_item){ sql_value_at(vector, class, row), sql_is_null_at(vector, row) };
}

static inline void sql_value_set(struct sql_vector vector, enum sql_class class, size_t row,
				 union sql_value value)
{
	if (sql_size_of(class) == sizeof(value))
		memcpy((char *)vector.data + row * sizeof(value), &value, sizeof(value));
	else
		memcpy((char *)vector.data + row * sizeof(int64_t), &value, sizeof(int64_t));
}

/* Makes a row null, in a vector that has room for `count` rows. */
void sql_null_set(struct sql_context *context, struct sql_vector *vector,
		  const struct spw_type *type, size_t row, size_t count);

static inline void sql_item_set(struct sql_context *context, struct sql_vector *vector,
				const struct spw_type *type, size_t row, struct sql_item item,
				size_t count)
{
	if (item.is_null)
		sql_null_set(context, vector, type, row, count);
	else
		sql_value_set(*vector, sql_class_of(type), row, item.value);
}

struct sql_vector sql_repeat(struct sql_context *context, enum sql_class class,
			     struct sql_item item, size_t count);

/* A vector of these rows of another. */
struct sql_vector sql_gather(struct sql_context *context, enum sql_class class,
			     struct sql_vector from, const uint32_t *rows, size_t count);

/* The reverse. `to` must have its `nulls`. */
void sql_scatter(enum sql_class class, struct sql_vector to, struct sql_vector from,
		 const uint32_t *rows, size_t count);

/* sql_gather() from a table's vector. Without `rows`, it takes the first `count`. */
struct sql_vector sql_import(struct sql_context *context, const struct spw_vector *from,
			     const uint32_t *rows, size_t count);

/*
 * Lists the rows in which no vector is null, and lowers `*count` to their number. NULL if that is
 * all of them.
 */
const uint32_t *sql_full_rows(struct sql_context *context, const struct sql_vector *vectors,
			      size_t vector_count, size_t *count);

#endif
