/* spillway/record.h - records, and the results that every call shares. */
#ifndef SPILLWAY_RECORD_H
#define SPILLWAY_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define SPW_API extern "C" __attribute__((visibility("default")))
#else
#define SPW_API extern __attribute__((visibility("default")))
#endif
#define SPW_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Calls that can fail return one of these. Failures are negative. */
enum spw_result {
	SPW_OK = 0,
	SPW_DONE = 1,        /* a stream has ended, or a function wants no more input */
	SPW_EINVAL = -1,     /* a wrong argument or option, or a NULL dataset */
	SPW_EMEMORY = -2,    /* the work does not fit the memory budget */
	SPW_EIO = -3,        /* a system call failed: a missing file, a full disk */
	SPW_EDATA = -4,      /* the input is malformed, or changed while it was read */
	SPW_ECORRUPT = -5,   /* a stored file is damaged and could not be rebuilt */
	SPW_EBUSY = -6,      /* another copy of the job holds its work directory */
	SPW_ECRASHED = -7,   /* one task's worker or command failed on every attempt */
	SPW_ECANCELLED = -8, /* spw_job_cancel() was called */
	SPW_EPIPE = -9,      /* the reader of the output went away */
	SPW_ETYPE = -10,     /* a cell does not fit its inferred type: see spw_table_widen() */
};

/* Borrowed bytes: not terminated, not aligned. */
struct spw_slice {
	const void *data;
	size_t size;
};

/*
 * So many readable bytes follow what a function is lent by spw_join() or spw_table_map(), unless
 * that is empty. A function can therefore copy short strings in blocks of a fixed size.
 */
#define SPW_LENT_PADDING 32

/* Keys compare as unsigned bytes; spillway/key.h encodes other orders. */
struct spw_record {
	struct spw_slice key;
	struct spw_slice value;
};

static inline struct spw_slice spw_bytes(const void *data, size_t size)
{
	struct spw_slice slice = { data, size };

	return slice;
}

static inline struct spw_slice spw_string(const char *text)
{
	return spw_bytes(text, strlen(text));
}

/*
 * An integer value is little-endian two's complement in at most eight bytes, so
 * any signed C integer is one. This returns the shortest form of `*number`,
 * which points into it.
 */
static inline struct spw_slice spw_int_value(const int64_t *number)
{
	uint64_t magnitude = (uint64_t)(*number < 0 ? ~*number : *number);

	return spw_bytes(number, (size_t)(71 - __builtin_clzll(magnitude << 1 | 1)) / 8);
}

/* Reads an integer value. An empty value is 0; bytes past the eighth are ignored. */
static inline int64_t spw_value_int(struct spw_slice value)
{
	const unsigned char *bytes = (const unsigned char *)value.data;
	size_t left = value.size < 8 ? value.size : 8;
	int64_t number;

	if (left == 0)
		return 0;
	left--;
	number = bytes[left] < 128 ? bytes[left] : bytes[left] - 256;
	while (left > 0)
		number = number * 256 + bytes[--left];
	return number;
}

#endif
