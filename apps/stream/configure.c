/* apps/stream/configure.c - what a job's flags and properties mean. */
#include "apps/cli/job.h"
#include "apps/stream/mentions.h"
#include "apps/stream/problem.h"
#include "apps/stream/properties.h"
#include "apps/stream/shipping.h"
#include "apps/stream/streaming.h"

#include <limits.h>
#include <strings.h>

#define PARTITION_FIELDS "num.key.fields.for.partition"
#define TRUNCATE_LIMIT "stream.jobconf.truncate.limit"

enum { MIB = 1 << 20, USUAL_ATTEMPTS = 4, USUAL_TIMEOUT_MILLISECONDS = 600000 };
/* Parts are numbered with five digits. */
enum { MOST_REDUCERS = 100000 };
/* By default a small file is one map task, and a medium one has enough for every worker. */
enum { USUAL_MAPS = 8, USUAL_LEAST_SPLIT = 4 * MIB, BLOCK_SIZE = 32 * MIB };

struct streaming streaming;

static uint32_t at_most_32_bits(int64_t number)
{
	return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}

/* Hadoop takes \t as two characters, but a user who writes it means a tab. */
static struct spw_slice read_separator(struct property_reader *reader, const char *name)
{
	const char *text = property_text(reader, name, "\t");

	return spw_string(strcmp(text, "\\t") == 0 ? "\t" : text);
}

static struct spw_slice read_divider(struct property_reader *reader, const char *name)
{
	struct spw_slice separator = read_separator(reader, name);

	if (separator.size == 0 && !reader->problem)
		reader->problem = problem("%s cannot be empty", name);
	return separator;
}

static bool read_keys_only(struct property_reader *reader, const char *name)
{
	static const char *const formats[] = { "text", "keyonlytext", NULL };

	return property_choice(reader, name, formats) == 1;
}

struct protocol_names {
	const char *input, *input_separator, *output, *output_separator, *key_fields, *attempts;
};

static const struct protocol_names map_names = {
	"stream.map.input",
	"stream.map.input.field.separator",
	"stream.map.output",
	"stream.map.output.field.separator",
	"stream.num.map.output.key.fields",
	MAP_ATTEMPTS,
};

static const struct protocol_names reduce_names = {
	"stream.reduce.input",
	"stream.reduce.input.field.separator",
	"stream.reduce.output",
	"stream.reduce.output.field.separator",
	"stream.num.reduce.output.key.fields",
	REDUCE_ATTEMPTS,
};

static struct protocol read_protocol(struct property_reader *reader,
				     const struct protocol_names *names)
{
	struct protocol protocol = { .sends_keys = true, .saved_joiner = spw_string("") };

	protocol.sends_values = !read_keys_only(reader, names->input);
	protocol.joiner = protocol.sends_values ? read_separator(reader, names->input_separator)
						: spw_string("");
	protocol.printed.separator = read_divider(reader, names->output_separator);
	if (!read_keys_only(reader, names->output)) {
		protocol.printed.key_fields =
			(uint64_t)property_number(reader, names->key_fields, 1, 1);
		protocol.saved_joiner = streaming.output_separator;
	}
	protocol.attempts =
		at_most_32_bits(property_number(reader, names->attempts, USUAL_ATTEMPTS, 1));
	return protocol;
}

static void read_input(struct property_reader *reader)
{
	static const char *const formats[] = { "TextInputFormat", "KeyValueTextInputFormat", NULL };
	bool keyed = property_choice(reader, INPUT_FORMAT_CLASS, formats) == 1;
	int64_t usual_least = property_text(reader, MAP_COUNT, NULL) ? 1 : USUAL_LEAST_SPLIT;

	streaming.split.count = at_most_32_bits(property_number(reader, MAP_COUNT, USUAL_MAPS, 0));
	streaming.split.least = (uint64_t)property_number(reader, LEAST_SPLIT, usual_least, 0);
	streaming.split.most = BLOCK_SIZE;
	if (!property_text(reader, MAP_COUNT, NULL) && !property_text(reader, LEAST_SPLIT, NULL))
		streaming.split.archive_slice = BLOCK_SIZE;
	if (keyed)
		streaming.input = (struct line_format){
			.separator = spw_bytes(read_divider(reader, INPUT_SEPARATOR).data, 1),
			.key_fields = 1,
		};
	if (property_switch(reader, "stream.map.input.ignoreKey", !keyed)) {
		streaming.map.sends_keys = false;
		streaming.map.sends_values = true;
		streaming.map.joiner = spw_string("");
	}
}

static void read_output(struct property_reader *reader)
{
	static const char *const formats[] = { "TextOutputFormat", NULL };
	static const char *const codecs[] = { "GzipCodec", "ZStandardCodec", NULL };
	static const char *const suffixes[] = { ".gz", ".zst" };

	property_choice(reader, OUTPUT_FORMAT_CLASS, formats);
	streaming.output_separator = read_separator(reader, OUTPUT_SEPARATOR);
	if (property_switch(reader, COMPRESS_OUTPUT, false))
		streaming.suffix = suffixes[property_choice(reader, OUTPUT_CODEC, codecs)];
	streaming.marks_success =
		property_switch(reader, "mapreduce.fileoutputcommitter.marksuccessfuljobs", true);
}

static void read_reduction(struct property_reader *reader)
{
	const char *reducer = streaming.flags.reducer ? streaming.flags.reducer : "";
	bool automatic = strcmp(property_text(reader, REDUCE_COUNT, ""), "auto") == 0;
	int64_t count = automatic ? 1 : property_number(reader, REDUCE_COUNT, 1, 0);

	if (count > MOST_REDUCERS && !reader->problem)
		reader->problem = problem("a job may have at most %d reducers", MOST_REDUCERS);
	if (count == 0 || strcmp(reducer, "NONE") == 0)
		return;
	streaming.reduction = automatic ? REDUCE_KEY_RANGES : REDUCE_PARTITIONS;
	streaming.order.partitions = (uint32_t)count;
	streaming.aggregates = strcasecmp(reducer, "aggregate") == 0;
}

static void read_key_options(struct property_reader *reader, const char *name,
			     struct key_specs *specs)
{
	if (!reader->problem)
		reader->problem = key_specs_parse(property_text(reader, name, ""), specs);
}

static void read_order(struct property_reader *reader)
{
	static const char *const partitioners[] = { "HashPartitioner", "KeyFieldBasedPartitioner",
						    NULL };
	static const char *const comparators[] = { "Text$Comparator", "KeyFieldBasedComparator",
						   NULL };
	struct order *order = &streaming.order;
	uint32_t fields = at_most_32_bits(property_number(reader, PARTITION_FIELDS, 0, 0));

	order->separator = read_divider(reader, KEY_SEPARATOR);
	if (property_choice(reader, PARTITIONER_CLASS, partitioners) == 1) {
		if (fields > 0)
			order->partition_by = (struct key_specs){ { { .last_field = fields } }, 1 };
		else
			read_key_options(reader, PARTITIONER_OPTIONS, &order->partition_by);
		order->partitioner = order->partition_by.count > 0 ? BY_KEY_FIELDS : BY_JAVA_STRING;
	}
	if (property_choice(reader, COMPARATOR_CLASS, comparators) == 1)
		read_key_options(reader, COMPARATOR_OPTIONS, &order->sort_by);
}

static int read_longest_property(struct property_reader *reader)
{
	int64_t longest;

	if (strcmp(property_text(reader, TRUNCATE_LIMIT, "-1"), "-1") == 0)
		return -1;
	longest = property_number(reader, TRUNCATE_LIMIT, 0, 0);
	return longest < INT_MAX ? (int)longest : -1;
}

static const char *read_properties(void)
{
	struct property_reader reader = { &streaming.flags.properties, NULL };

	read_output(&reader);
	streaming.map = read_protocol(&reader, &map_names);
	streaming.reduce = read_protocol(&reader, &reduce_names);
	read_input(&reader);
	read_reduction(&reader);
	read_order(&reader);
	streaming.longest_property = read_longest_property(&reader);
	streaming.reporter_prefix =
		property_text(&reader, "stream.stderr.reporter.prefix", "reporter:");
	streaming.timeout =
		(double)property_number(&reader, TASK_TIMEOUT, USUAL_TIMEOUT_MILLISECONDS, 0) / 1e3;
	streaming.ignores_status =
		!property_switch(&reader, "stream.non.zero.exit.is.failure", true);
	return reader.problem;
}

static const char *prepare(struct program *program, const char *text, const char *identity_class)
{
	if (!text || names_class(text, identity_class))
		return NULL;
	return program_prepare(program, text, &streaming.flags.shipped);
}

static const char *prepare_programs(void)
{
	const struct streaming_flags *flags = &streaming.flags;
	const char *wrong = prepare(&streaming.mapper, flags->mapper, "IdentityMapper");
	struct order *order = &streaming.order;

	if (wrong || streaming.reduction == NO_REDUCERS)
		return wrong;
	/* Without a mapper, the keys are the lines' offsets, which sort and hash as numbers. */
	if (streaming.mapper.arguments.count == 0 && streaming.input.key_fields == 0) {
		order->partitioner = BY_NUMBER;
		order->sort_by = (struct key_specs){ { { .flags = KEY_NUMERIC } }, 1 };
	}
	if (streaming.aggregates)
		return flags->combiner || order->sort_by.count > 0
			       ? "-reducer aggregate needs a mapper, and takes no combiner or "
				 "comparator"
			       : NULL;
	wrong = prepare(&streaming.combiner, flags->combiner, "IdentityReducer");
	return wrong ? wrong : prepare(&streaming.reducer, flags->reducer, "IdentityReducer");
}

/*
 * A mapper that sees nothing of its split's bounds can get an archive in slices, with no decoded
 * copy. One that has no use for its number is not told it in an incremental job, where the numbers
 * shift: a use that was overlooked then shows, and does not give stale numbers.
 */
static void heed_mentions(void)
{
	streaming.mentions |= streaming.mapper.mentions | streaming.combiner.mentions;
	for (size_t i = 0; i < streaming.flags.variables.count; i++)
		streaming.mentions |= mentions_in_text(streaming.flags.variables.items[i]);
	streaming.numbers_maps = !job_is_incremental() || (streaming.mentions & MENTIONS_TASK);
	if (streaming.reduction == NO_REDUCERS ||
	    (streaming.mentions & (MENTIONS_RANGE | MENTIONS_TASK)))
		streaming.split.archive_slice = 0;
}

const char *streaming_configure(void)
{
	const struct streaming_flags *flags = &streaming.flags;
	const char *wrong = read_properties();

	if (!wrong)
		wrong = prepare_programs();
	streaming.identity = list_hash(&flags->properties, list_hash(&flags->variables, 0));
	if (!wrong)
		wrong = shipping_hash(&flags->shipped, &streaming.identity, &streaming.mentions);
	heed_mentions();
	return wrong;
}
