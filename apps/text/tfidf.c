/* apps/text/tfidf.c - how much each term says about each document. */
#include "apps/common/digits.h"
#include "apps/text/corpus.h"

enum { KEPT_WEIGHTS = 4096 };

struct weight_cell {
	uint64_t count;
	uint64_t frequency;
	uint8_t size;
	unsigned char text[DIGITS_BOUND];
};

struct row_writer {
	struct scratch name;
	/* Few pairs of count and frequency occur, so this caches their weights as text. */
	struct weight_cell weights[KEPT_WEIGHTS];
};

/* Nine significant digits, and never an exponent. */
static unsigned char *put_weight(unsigned char *to, double weight)
{
	size_t decimals = 0;
	double scale = 1;

	for (; weight > 0 && weight * scale < 1e8; decimals++)
		scale *= 10;
	return put_decimal(to, (uint64_t)llrint(weight * scale), decimals);
}

static const struct weight_cell *weight_cell(spw_call *call, const struct term *term)
{
	const uint64_t *documents = spw_config(call);
	struct row_writer *writer = spw_state(call);
	uint64_t count = term->entry.count;
	struct weight_cell *cell =
		&writer->weights[(term->frequency + count * 1543) % KEPT_WEIGHTS];

	if (cell->count != count || cell->frequency != term->frequency) {
		cell->count = count;
		cell->frequency = term->frequency;
		cell->size = (uint8_t)(put_weight(cell->text, term_weight(term, *documents)) -
				       cell->text);
	}
	return cell;
}

static int emit_rows(spw_call *call, struct spw_slice name, struct spw_slice bag)
{
	struct scratch *first = &((struct row_writer *)spw_state(call))->name;
	struct term term;
	int result;

	first->size = 0;
	result = append_name_cell(call, first, &name);
	while (result == SPW_OK && term_take(&bag, &term)) {
		struct spw_slice text = term.entry.term;
		const struct weight_cell *weight = weight_cell(call, &term);
		unsigned char *to;
		void *row;

		if (text.size == 0)
			continue;
		result = spw_emit_reserve(call, first->size + text.size + 1 + DIGITS_BOUND, &row);
		if (result < 0)
			break;
		to = mempcpy(mempcpy(row, first->data, first->size), text.data, text.size);
		*to++ = '\t';
		memcpy(to, weight->text, sizeof(weight->text));
		spw_emit_commit(call, (size_t)(to + weight->size - (unsigned char *)row), 0);
	}
	return result;
}

static int plan_tfidf(struct invocation *invocation)
{
	struct corpus corpus;
	struct spw_closure closure = {
		.config = &corpus.documents,
		.config_size = sizeof(corpus.documents),
		.state_size = sizeof(struct row_writer),
	};
	int result = corpus_read(invocation, &corpus);

	if (result < 0)
		return result;
	return save_output(invocation, spw_flat_map(corpus.bags, emit_rows, &closure),
			   SPW_VALUE_OMITTED);
}

static const struct command_option options[] = { DOCUMENT_OPTIONS, { 0 } };

const struct command tfidf_command = {
	.name = "tfidf",
	.operands = "[INPUT...]",
	.summary = "Weigh each term of each document by TF-IDF",
	.details = "Writes 'document term weight', where the weight is the term's count in the\n"
		   "document times ln(documents / documents with the term). By default a document\n"
		   "is a file.",
	.options = options,
	.reads_tables = true,
	.check = check_documents,
	.plan = plan_tfidf,
};
