/*
 * apps/python/native/keys.h - keys whose bytes compare as the objects do.
 *
 * Objects that are == get the same bytes, so 1, 1.0 and True meet in one group. The bytes
 * decode to the plainest of them; a pair with any other carries it in front of its value.
 */
#ifndef SPILLWAY_PYTHON_KEYS_H
#define SPILLWAY_PYTHON_KEYS_H

#include "apps/python/native/native.h"

/* How much a key's bytes say about it, from most to least. */
enum fidelity {
	KEY_PLAIN,    /* they decode to it */
	KEY_EQUAL,    /* only objects equal to it have them */
	KEY_SHARED,   /* unequal objects may have them too */
	KEY_UNSTABLE, /* the same, and they depend on this interpreter's hash seed */
	KEY_RATIO,    /* from the helper alone: a number that no float holds */
};

/* Returns the fidelity. With `ordering`, takes lists and refuses what has no known order. */
int key_put(struct bytes *out, PyObject *key, bool ordering);

/* Written before a key, sends it to this partition. */
int key_put_place(struct bytes *out, uint32_t partition);

/* A whole number's own value, as in PySpark. For other keys, a hash that no start changes. */
int64_t key_hash(struct spw_slice key);

/* The key's place if it has one, or else the remainder of its hash. */
spw_partition_fn key_partition;

/* Writes what has to go in front of the value for a key of this fidelity. */
int pair_put_original(struct bytes *out, PyObject *key, int fidelity);

/* The stored value of a pair. */
struct stored_value {
	struct spw_slice original; /* the key as a value, or empty */
	struct spw_slice value;
	bool shares_key; /* with unequal keys, perhaps */
};

struct stored_value pair_split(struct spw_slice stored);

PyObject *pair_key(struct spw_slice key, const struct stored_value *stored);

#endif
