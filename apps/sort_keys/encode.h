/*
 * apps/sort_keys/encode.h - GNU sort's orders in the C locale, as bytes.
 *
 * Encodings compare as bytes the way that their texts compare, and are equal exactly if
 * those tie. None is a prefix of another, so keys can follow each other, and anything
 * can follow them. They cannot be decoded.
 */
#ifndef SPILLWAY_SORT_KEYS_ENCODE_H
#define SPILLWAY_SORT_KEYS_ENCODE_H

#include "apps/sort_keys/spec.h"

/* The room that key_encode() needs for a text of this size, including its working space. */
size_t key_bound(uint32_t flags, size_t size);

/* Writes `text` in the order of these flags, and returns the size. */
size_t key_encode(void *out, uint32_t flags, struct spw_slice text);

#endif
