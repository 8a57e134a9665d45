/*
 * apps/python/native/keys.c - a key is a tag that orders the types, and then its value.
 *
 * A number is its floor, in as few bytes as its tag tells, and then its fraction, if any.
 * Text is UTF-8, which sorts by code point as Python does, and ends in a zero byte. No key
 * starts with another, so inverting the bytes reverses the order.
 */
#include "apps/python/native/keys.h"

#include "apps/python/native/values.h"

#include <math.h>

enum tag {
	TAG_END,
	TAG_NONE,
	TAG_MINUS_INFINITY,
	TAG_HUGE_NEGATIVE,
	TAG_NEGATIVE = TAG_HUGE_NEGATIVE + 9, /* less the number of bytes */
	TAG_POSITIVE,                         /* plus the number of bytes */
	TAG_HUGE_POSITIVE = TAG_POSITIVE + 9,
	TAG_INFINITY,
	TAG_NAN,
	TAG_STR,
	TAG_BYTES,
	TAG_TUPLE,
	TAG_STAND_IN,
	TAG_PLACE, /* neither a tag above nor the inverse of one */
};

enum { WHOLE, FRACTIONAL };
enum { BELOW, EXACTLY, ABOVE };
enum { ESCAPE = 1, PLACE_SIZE = 5 };
enum { MARK_EQUAL = VALUE_TAG_LIMIT, MARK_SHARED, MARK_SIZE = 5 };

#define SIGN_BIT ((uint64_t)1 << 63)

static int put_big_endian(struct bytes *out, uint8_t tag, uint64_t number, unsigned size)
{
	uint8_t *to = bytes_room(out, 1 + size);

	if (to == NULL)
		return -1;
	to[0] = tag;
	for (unsigned i = size; i > 0; i--, number >>= 8)
		to[i] = (uint8_t)number;
	out->size += 1 + size;
	return 0;
}

static uint64_t big_endian(const uint8_t *bytes, unsigned size, uint64_t fill)
{
	for (unsigned i = 0; i < size; i++)
		fill = fill << 8 | bytes[i];
	return fill;
}

static int put_small_floor(struct bytes *out, int64_t floor)
{
	uint64_t magnitude = (uint64_t)(floor < 0 ? ~floor : floor);
	unsigned size = magnitude == 0 ? 0 : (unsigned)(71 - __builtin_clzll(magnitude)) / 8;

	return put_big_endian(out, (uint8_t)(floor < 0 ? TAG_NEGATIVE - size : TAG_POSITIVE + size),
			      (uint64_t)floor, size);
}

static int put_huge_floor(struct bytes *out, PyObject *floor, bool negative)
{
	PyObject *digits = PyNumber_ToBase(floor, 16);
	Py_ssize_t size;
	const char *text = digits != NULL ? PyUnicode_AsUTF8AndSize(digits, &size) : NULL;
	size_t start = out->size + 1;
	int rc = -1;

	if (text != NULL)
		rc = put_big_endian(out, negative ? TAG_HUGE_NEGATIVE : TAG_HUGE_POSITIVE,
				    (uint64_t)size, 8);
	if (rc == 0)
		rc = bytes_add(out, text, (size_t)size);
	for (size_t i = start; negative && rc == 0 && i < out->size; i++)
		out->data[i] ^= 0xff;
	Py_XDECREF(digits);
	return rc < 0 ? -1 : KEY_EQUAL;
}

static int put_floor(struct bytes *out, PyObject *floor)
{
	int overflow;
	int64_t number = PyLong_AsLongLongAndOverflow(floor, &overflow);

	return overflow == 0 ? put_small_floor(out, number)
			     : put_huge_floor(out, floor, overflow < 0);
}

static int put_int(struct bytes *out, PyObject *key)
{
	int fidelity = put_floor(out, key);

	return fidelity < 0 || bytes_add_one(out, WHOLE) < 0 ? -1 : fidelity;
}

static int put_double(struct bytes *out, uint8_t tag, double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return put_big_endian(out, tag, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT, 8);
}

/* The number is `nearest` plus `rest`, which is 0 for a float. */
static int put_fraction(struct bytes *out, double nearest, double rest)
{
	if (put_double(out, FRACTIONAL, nearest) < 0)
		return -1;
	return rest == 0 ? bytes_add_one(out, EXACTLY)
			 : put_double(out, rest < 0 ? BELOW : ABOVE, rest);
}

static int put_float(struct bytes *out, double number)
{
	PyObject *whole;
	int rc;

	if (isnan(number))
		return bytes_add_one(out, TAG_NAN) < 0 ? -1 : KEY_EQUAL;
	if (isinf(number))
		return bytes_add_one(out, number < 0 ? TAG_MINUS_INFINITY : TAG_INFINITY) < 0
			       ? -1
			       : KEY_EQUAL;
	if (number != floor(number))
		return put_small_floor(out, (int64_t)floor(number)) < 0
			       ? -1
			       : put_fraction(out, number, 0);
	whole = PyLong_FromDouble(number);
	rc = whole != NULL ? put_int(out, whole) : -1;
	Py_XDECREF(whole);
	return rc < 0 ? -1 : KEY_EQUAL;
}

static int put_ratio(struct bytes *out, PyObject *parts)
{
	PyObject *whole;
	double nearest;
	double rest;

	if (!PyArg_ParseTuple(parts, "O!dd", &PyLong_Type, &whole, &nearest, &rest) ||
	    put_floor(out, whole) < 0 || put_fraction(out, nearest, rest) < 0)
		return -1;
	return KEY_SHARED;
}

static int put_text(struct bytes *out, uint8_t tag, const char *text, Py_ssize_t size)
{
	uint8_t *to = bytes_room(out, 2 * (size_t)size + 2);

	if (to == NULL)
		return -1;
	*to++ = tag;
	for (Py_ssize_t i = 0; i < size; i++) {
		uint8_t byte = (uint8_t)text[i];

		if (byte <= ESCAPE) {
			*to++ = ESCAPE;
			byte++;
		}
		*to++ = byte;
	}
	*to++ = TAG_END;
	out->size = (size_t)(to - out->data);
	return KEY_PLAIN;
}

static int put_str(struct bytes *out, PyObject *key)
{
	PyObject *encoded;
	int rc;

	if (PyUnicode_IS_COMPACT_ASCII(key))
		return put_text(out, TAG_STR, PyUnicode_DATA(key), PyUnicode_GET_LENGTH(key));
	encoded = PyUnicode_AsEncodedString(key, "utf-8", "surrogatepass");
	if (encoded == NULL)
		return -1;
	rc = put_text(out, TAG_STR, PyBytes_AS_STRING(encoded), PyBytes_GET_SIZE(encoded));
	Py_DECREF(encoded);
	return rc;
}

static int worse(int fidelity, int other)
{
	if (fidelity < 0 || other < 0)
		return -1;
	return fidelity > other ? fidelity : other;
}

static int put_tuple(struct bytes *out, PyObject *key, bool ordering)
{
	int fidelity = bytes_add_one(out, TAG_TUPLE);

	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key) && fidelity >= 0; i++)
		fidelity = worse(fidelity, key_put(out, PyTuple_GET_ITEM(key, i), ordering));
	return worse(fidelity, bytes_add_one(out, TAG_END));
}

static int put_stand_in(struct bytes *out, PyObject *key, bool ordering)
{
	PyObject *answer = PyObject_CallFunctionObjArgs(helpers.stand_in, key,
							ordering ? Py_True : Py_False, NULL);
	PyObject *stand_in;
	int told;
	int fidelity = -1;

	if (answer != NULL && PyArg_ParseTuple(answer, "iO", &told, &stand_in)) {
		if (told == KEY_RATIO)
			fidelity = put_ratio(out, stand_in);
		else if (told == KEY_EQUAL || bytes_add_one(out, TAG_STAND_IN) == 0)
			fidelity = worse(told, key_put(out, stand_in, ordering));
	}
	Py_XDECREF(answer);
	return fidelity;
}

int key_put(struct bytes *out, PyObject *key, bool ordering)
{
	const PyTypeObject *type = Py_TYPE(key);
	int fidelity;

	if (type == &PyUnicode_Type)
		return put_str(out, key);
	if (type == &PyLong_Type)
		return put_int(out, key);
	if (type == &PyBool_Type)
		return worse(KEY_EQUAL, put_int(out, key));
	if (type == &PyFloat_Type)
		return put_float(out, PyFloat_AS_DOUBLE(key));
	if (type == &PyBytes_Type)
		return put_text(out, TAG_BYTES, PyBytes_AS_STRING(key), PyBytes_GET_SIZE(key));
	if (key == Py_None)
		return bytes_add_one(out, TAG_NONE);
	if (Py_EnterRecursiveCall(" in a key") != 0)
		return -1;
	fidelity = type == &PyTuple_Type ? put_tuple(out, key, ordering)
					 : put_stand_in(out, key, ordering);
	Py_LeaveRecursiveCall();
	return fidelity;
}

int key_put_place(struct bytes *out, uint32_t partition)
{
	return put_big_endian(out, TAG_PLACE, partition, PLACE_SIZE - 1);
}

/* From here on the bytes are the engine's copy of what was written above, and are trusted. */

static bool is_tag_of_small_number(uint8_t tag)
{
	return tag > TAG_HUGE_NEGATIVE && tag < TAG_HUGE_POSITIVE;
}

static int64_t take_floor(const uint8_t **at)
{
	const uint8_t *tag = *at;
	bool negative = *tag <= TAG_NEGATIVE;
	unsigned size = (unsigned)(negative ? TAG_NEGATIVE - *tag : *tag - TAG_POSITIVE);

	*at += 1 + size;
	return (int64_t)big_endian(tag + 1, size, negative ? UINT64_MAX : 0);
}

int64_t key_hash(struct spw_slice key)
{
	const uint8_t *at = key.data;

	if (*at == TAG_NONE)
		return 0;
	if (is_tag_of_small_number(*at)) {
		int64_t whole = take_floor(&at);

		if (*at == WHOLE)
			return whole;
	}
	return (int64_t)(((spw_hash(key.data, key.size, 0) >> 32) * UINT32_MAX) >> 32);
}

uint32_t key_partition(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	const uint8_t *at = key.data;
	int64_t partition;

	assert(key.size > 0);
	if (*at == TAG_PLACE)
		partition = (int64_t)big_endian(at + 1, PLACE_SIZE - 1, 0);
	else
		partition = key_hash(key) % partitions;
	assert(partition < partitions);
	return (uint32_t)(partition < 0 ? partition + partitions : partition);
}

static PyObject *take_number(const uint8_t **at)
{
	int64_t whole = take_floor(at);
	uint64_t bits;
	double number;

	if (*(*at)++ == WHOLE)
		return PyLong_FromLongLong(whole);
	bits = big_endian(*at, 8, 0);
	bits = bits & SIGN_BIT ? bits ^ SIGN_BIT : ~bits;
	*at += 9;
	memcpy(&number, &bits, sizeof(number));
	return PyFloat_FromDouble(number);
}

static PyObject *text_object(uint8_t tag, const char *text, size_t size)
{
	return tag == TAG_STR ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogatepass")
			      : PyBytes_FromStringAndSize(text, (Py_ssize_t)size);
}

static PyObject *take_text(const uint8_t **at)
{
	uint8_t tag = **at;
	const char *text = (const char *)*at + 1;
	size_t size = strlen(text);
	size_t kept = 0;
	PyObject *object;
	char *copy;

	*at += size + 2;
	if (memchr(text, ESCAPE, size) == NULL)
		return text_object(tag, text, size);
	copy = PyMem_Malloc(size);
	if (copy == NULL)
		return PyErr_NoMemory();
	for (size_t i = 0; i < size; i++)
		copy[kept++] = (char)(text[i] == ESCAPE ? text[++i] - 1 : text[i]);
	object = text_object(tag, copy, kept);
	PyMem_Free(copy);
	return object;
}

static PyObject *take_key(const uint8_t **at);

static PyObject *take_tuple(const uint8_t **at)
{
	PyObject *items = PyList_New(0);

	++*at;
	while (items != NULL && **at != TAG_END) {
		if (list_add(items, take_key(at)) < 0)
			Py_CLEAR(items);
	}
	++*at;
	if (items != NULL)
		Py_SETREF(items, PyList_AsTuple(items));
	return items;
}

static PyObject *take_key(const uint8_t **at)
{
	if (**at == TAG_STR || **at == TAG_BYTES)
		return take_text(at);
	if (is_tag_of_small_number(**at))
		return take_number(at);
	if (**at == TAG_TUPLE)
		return take_tuple(at);
	/* Any other key has its original in front of the value, and is never decoded. */
	assert(**at == TAG_NONE);
	++*at;
	Py_RETURN_NONE;
}

int pair_put_original(struct bytes *out, PyObject *key, int fidelity)
{
	size_t start = out->size;
	uint32_t size;

	if (fidelity == KEY_PLAIN)
		return 0;
	if (put_big_endian(out, fidelity == KEY_EQUAL ? MARK_EQUAL : MARK_SHARED, 0, 4) < 0 ||
	    value_put(out, key) < 0)
		return -1;
	/* The engine refuses a record long before this overflows. */
	size = (uint32_t)(out->size - start - MARK_SIZE);
	memcpy(out->data + start + 1, &size, sizeof(size));
	return 0;
}

struct stored_value pair_split(struct spw_slice stored)
{
	const uint8_t *mark = stored.data;
	uint32_t size;

	if (*mark < VALUE_TAG_LIMIT)
		return (struct stored_value){ .value = stored };
	memcpy(&size, mark + 1, sizeof(size));
	return (struct stored_value){
		.original = spw_bytes(mark + MARK_SIZE, size),
		.value = spw_bytes(mark + MARK_SIZE + size, stored.size - MARK_SIZE - size),
		.shares_key = *mark == MARK_SHARED,
	};
}

PyObject *pair_key(struct spw_slice key, const struct stored_value *stored)
{
	const uint8_t *at = key.data;

	if (stored->original.size > 0)
		return value_of(stored->original);
	if (*at == TAG_PLACE)
		at += PLACE_SIZE;
	return take_key(&at);
}
