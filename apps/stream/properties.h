/* apps/stream/properties.h - Hadoop's job properties, as a list of NAME=VALUE. */
#ifndef SPILLWAY_STREAM_PROPERTIES_H
#define SPILLWAY_STREAM_PROPERTIES_H

#include "apps/stream/list.h"

/* The properties that several files use, or that had another name in older Hadoops. */
#define MAP_COUNT "mapreduce.job.maps"
#define REDUCE_COUNT "mapreduce.job.reduces"
#define LEAST_SPLIT "mapreduce.input.fileinputformat.split.minsize"
#define INPUT_SEPARATOR "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
#define OUTPUT_SEPARATOR "mapreduce.output.textoutputformat.separator"
#define KEY_SEPARATOR "mapreduce.map.output.key.field.separator"
#define PARTITIONER_CLASS "mapreduce.job.partitioner.class"
#define PARTITIONER_OPTIONS "mapreduce.partition.keypartitioner.options"
#define COMPARATOR_CLASS "mapreduce.job.output.key.comparator.class"
#define COMPARATOR_OPTIONS "mapreduce.partition.keycomparator.options"
#define INPUT_FORMAT_CLASS "mapreduce.job.inputformat.class"
#define OUTPUT_FORMAT_CLASS "mapreduce.job.outputformat.class"
#define COMPRESS_OUTPUT "mapreduce.output.fileoutputformat.compress"
#define OUTPUT_CODEC "mapreduce.output.fileoutputformat.compress.codec"
#define MAP_ATTEMPTS "mapreduce.map.maxattempts"
#define REDUCE_ATTEMPTS "mapreduce.reduce.maxattempts"
#define TASK_TIMEOUT "mapreduce.task.timeout"

/* Takes NAME=VALUE, with a name old or new. Returns what is wrong, or NULL. */
const char *property_define(struct list *properties, const char *definition);

/* Hands those named fs.s3a.* to the library, through the environment. Returns likewise. */
const char *properties_pass_on_s3a(const struct list *properties);

/* Adds a variable under the property's name, and under its old name. False when out of memory. */
bool property_export(struct list *variables, const char *name, const char *format, ...)
	SPW_PRINTF(3, 4);

/* Reads properties, and keeps the first thing that is wrong with them. */
struct property_reader {
	const struct list *properties;
	const char *problem;
};

const char *property_text(struct property_reader *reader, const char *name, const char *usual);
bool property_switch(struct property_reader *reader, const char *name, bool usual);
int64_t property_number(struct property_reader *reader, const char *name, int64_t usual,
			int64_t least);

/*
 * Returns the index of the value in `choices`, which ends with NULL, or 0 if the property is unset.
 * A class of Hadoop's matches without its package, since most exist in two packages.
 */
unsigned property_choice(struct property_reader *reader, const char *name,
			 const char *const *choices);

/* Whether `name` is this class of Hadoop's, with or without its package. */
bool names_class(const char *name, const char *last_name);

#endif
