/*
 * apps/stream/shipping.h - the files that appear in each task's directory.
 *
 * They are a list of NAME=PATH, in which every path is absolute.
 */
#ifndef SPILLWAY_STREAM_SHIPPING_H
#define SPILLWAY_STREAM_SHIPPING_H

#include "apps/stream/list.h"

/* Adds PATH or PATH#NAME. Returns what is wrong, or NULL. */
const char *shipping_add(struct list *shipped, const char *entry);

/*
 * Adds what a file or a directory holds to a hash, and what it mentions (mentions.h) to a set.
 * Where it lies does not count. Returns what is wrong, or NULL.
 */
const char *hash_contents(const char *path, uint64_t *hash, unsigned *mentions);

/* Likewise for every shipped file, with its name. */
const char *shipping_hash(const struct list *shipped, uint64_t *hash, unsigned *mentions);

/* Makes the task's directory and fills it. With nothing shipped, the path is NULL. */
int shipping_deliver(spw_call *call, const struct list *shipped, const char **directory);

#endif
