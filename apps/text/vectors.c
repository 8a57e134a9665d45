#include "apps/text/vectors.h"

#include <stdlib.h>

struct weighing {
	uint64_t documents;
	struct vector_options options;
};

static int heavier_first(const void *first, const void *second)
{
	const struct component *a = first;
	const struct component *b = second;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->term > b->term) - (a->term < b->term);
}

static void shorten(struct vector_writer *writer)
{
	struct vector *vector = writer->vector.data;
	size_t count = component_count(scratch_bytes(&writer->vector));

	if (count <= MOST_COMPONENTS)
		return;
	qsort(vector->components, count, sizeof(struct component), heavier_first);
	writer->vector.size -= (count - MOST_COMPONENTS) * sizeof(struct component);
}

int vector_begin(spw_call *call, struct vector_writer *writer)
{
	static const struct vector empty = { .starts = true };

	return scratch_assign(call, &writer->vector, spw_bytes(&empty, sizeof(empty)));
}

int vector_add(spw_call *call, struct vector_writer *writer, uint64_t term, double weight)
{
	struct component component = { term,
				       (uint32_t)(weight / writer->length * UNIT_WEIGHT + 0.5) };
	size_t count = component_count(scratch_bytes(&writer->vector));

	if (component.weight == 0)
		return SPW_OK;
	if (count == (size_t)2 * MOST_COMPONENTS) {
		shorten(writer);
	} else if (count == MOST_COMPONENTS && !writer->shortens) {
		struct vector *vector = writer->vector.data;
		int result = spw_emit(call, writer->key, scratch_bytes(&writer->vector));

		if (result != SPW_OK)
			return result;
		vector->starts = false;
		writer->vector.size = sizeof(*vector);
	}
	return scratch_append(call, &writer->vector, spw_bytes(&component, sizeof(component)));
}

int vector_end(spw_call *call, struct vector_writer *writer)
{
	struct vector *vector = writer->vector.data;

	shorten(writer);
	vector->ends = true;
	return spw_emit(call, writer->key, scratch_bytes(&writer->vector));
}

/* Goes through the terms of a document that have any weight. `bag` starts empty. */
static bool next_term(const struct weighing *weighing, spw_values *bags, struct spw_slice *bag,
		      struct term *term)
{
	do {
		while (term_take(bag, term)) {
			if (term->frequency < weighing->documents &&
			    term->frequency <= weighing->options.most_frequent)
				return true;
		}
	} while (spw_values_next(bags, bag));
	return false;
}

static int weigh_document(spw_call *call, struct spw_slice name, spw_values *bags)
{
	const struct weighing *weighing = spw_config(call);
	struct vector_writer *writer = spw_state(call);
	struct spw_slice bag = { 0 };
	struct term term;
	double squares = 0;
	int result;

	while (next_term(weighing, bags, &bag, &term)) {
		double weight = term_weight(&term, weighing->documents);

		squares += weight * weight;
	}
	writer->key = name;
	writer->length = sqrt(squares);
	writer->shortens = weighing->options.shortens;
	result = spw_values_rewind(bags);
	if (result == SPW_OK)
		result = vector_begin(call, writer);
	while (result == SPW_OK && next_term(weighing, bags, &bag, &term)) {
		struct spw_slice text = term.entry.term;

		if (term.frequency >= weighing->options.least_frequent)
			result = vector_add(call, writer, spw_hash(text.data, text.size, 0),
					    term_weight(&term, weighing->documents));
	}
	return result != SPW_OK ? result : vector_end(call, writer);
}

spw_dataset *document_vectors(const struct corpus *corpus, struct vector_options options)
{
	struct weighing weighing = { corpus->documents, options };
	struct spw_closure closure = {
		.config = &weighing,
		.config_size = sizeof(weighing),
		.state_size = sizeof(struct vector_writer),
	};

	return spw_group_by_key(corpus->bags, weigh_document, &closure, NULL);
}
