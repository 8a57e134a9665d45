/*
 * spillway/columns.h - types, and batches of typed columns.
 *
 * A vector's buffers are laid out as in Arrow's C data interface, with an offset of 0.
 * spillway/table.h reads tables as such batches.
 */
#ifndef SPILLWAY_COLUMNS_H
#define SPILLWAY_COLUMNS_H

#include <spillway/record.h>

/* Each comment tells what a vector's `values` are, where the name does not. */
enum spw_kind {
	SPW_KIND_NULL,    /* none: every row is null */
	SPW_KIND_BOOLEAN, /* bits, as in `validity` */

	SPW_KIND_INT8,
	SPW_KIND_INT16,
	SPW_KIND_INT32,
	SPW_KIND_INT64,
	SPW_KIND_UINT8,
	SPW_KIND_UINT16,
	SPW_KIND_UINT32,
	SPW_KIND_UINT64,
	SPW_KIND_DECIMAL, /* the digits: int64_t up to a precision of 18, else 128 bits */
	SPW_KIND_FLOAT16,
	SPW_KIND_FLOAT,
	SPW_KIND_DOUBLE,

	SPW_KIND_DATE,        /* int32_t: days since 1970 */
	SPW_KIND_TIME,        /* since midnight: int32_t at a scale of 3, else int64_t */
	SPW_KIND_TIMESTAMP,   /* int64_t: since 1970 */
	SPW_KIND_TIMESTAMP96, /* Parquet's INT96: int64_t nanoseconds, then an int32_t Julian day */
	SPW_KIND_INTERVAL,    /* int32_t months, int32_t days, int64_t nanoseconds */
	SPW_KIND_UUID,
	SPW_KIND_FIXED_BINARY,

	/* These have `offsets` into `values`. */
	SPW_KIND_BINARY,
	SPW_KIND_STRING,
	SPW_KIND_JSON,

	/* These have `children`, and the first two have `offsets` into their one child. */
	SPW_KIND_ARRAY,
	SPW_KIND_MAP, /* its child is a struct of a key and a value */
	SPW_KIND_STRUCT,
};

/* Only the library makes these, so later versions may add members. */
struct spw_type {
	const char *name; /* of the column or field that has the type */
	uint8_t kind;     /* an enum spw_kind */
	uint8_t precision;
	uint8_t scale;  /* decimals of a decimal, or of the seconds in a time: 3, 6 or 9 */
	bool zoned;     /* a time is in UTC, and not on some local clock */
	bool required;  /* it is null only where its parent is */
	uint32_t width; /* of a value in bytes, or 0 if the kind has no such width */
	size_t child_count;
	const struct spw_type *const *children;
};

static inline bool spw_kind_is_number(unsigned kind)
{
	return kind >= SPW_KIND_INT8 && kind <= SPW_KIND_DOUBLE;
}

static inline bool spw_kind_is_floating(unsigned kind)
{
	return kind >= SPW_KIND_FLOAT16 && kind <= SPW_KIND_DOUBLE;
}

struct spw_vector {
	const struct spw_type *type;
	size_t length, null_count;
	const uint8_t *validity; /* a bit for each row, the lowest first; NULL if none is null */
	const int32_t *offsets;  /* length + 1 of them */
	const void *values;
	const struct spw_vector *children;
	void *reserved[2];
};

static inline bool spw_bit(const void *bits, size_t index)
{
	return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static inline bool spw_vector_is_null(const struct spw_vector *vector, size_t row)
{
	return vector->validity != NULL && !spw_bit(vector->validity, row);
}

/* The bytes of a value that has a width, or of a binary, a string or JSON. */
static inline struct spw_slice spw_vector_bytes(const struct spw_vector *vector, size_t row)
{
	const char *values = (const char *)vector->values;
	size_t width = vector->type->width;

	if (width > 0)
		return spw_bytes(values + row * width, width);
	return spw_bytes(values + vector->offsets[row],
			 (size_t)(vector->offsets[row + 1] - vector->offsets[row]));
}

/* Some rows of one file. Rows that fail a condition stay in the vectors, but are not selected. */
struct spw_batch {
	const struct spw_vector *columns;
	size_t column_count;
	size_t count;              /* of selected rows */
	const uint32_t *selection; /* their indexes, rising; NULL if all rows are selected */
};

/* The index in the vectors of a selected row. */
static inline size_t spw_batch_row(const struct spw_batch *batch, size_t number)
{
	return batch->selection != NULL ? batch->selection[number] : number;
}

#endif
