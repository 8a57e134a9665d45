#include "engine/schedule/portions.h"

/* All the running errands aim for this part of the ring, each within these sizes or one grain. */
#define RING_FRACTION 5
#define LEAST_TEXT SPW_MIB
#define GREATEST_TEXT (8 * SPW_MIB)
/* A portion may come out so many times as large, where the archive expands more than it did so far.
 */
#define SLACK 8
/* What an errand takes beside its decoder. */
#define OTHER_MEMORY (2 * SPW_MIB)

static struct spw_portion_ticket *tickets_of(const struct spw_portions *portions)
{
	return SPW_ITEMS(portions->tickets, struct spw_portion_ticket);
}

static size_t ticket_count(const struct spw_portions *portions)
{
	return SPW_LENGTH(portions->tickets, struct spw_portion_ticket);
}

/* A few more than the workers, so that none waits for a slow one. */
static size_t most_tickets(const struct spw_portions *portions)
{
	return portions->shares->workers + portions->shares->workers / 4 + 1;
}

/* Its text is 0 unless the workers can decode portions. */
static struct spw_grain grain_of(const struct spw_portions *portions)
{
	const struct spw_decoder *decoder = portions->decoder;

	if (portions->shares->workers < 2 || !spw_decoder_can_restart(decoder) ||
	    spw_unpacker_memory(decoder->unpacker) + OTHER_MEMORY > portions->shares->each)
		return (struct spw_grain){ 0 };
	return spw_unpacker_grain(decoder->unpacker);
}

static struct spw_portion_order next_order(const struct spw_portions *portions)
{
	const struct spw_decoder *decoder = portions->decoder;
	struct spw_portion_order order = { .grain = grain_of(portions) };
	uint64_t place = spw_decoder_place(decoder);
	uint64_t part = decoder->input->ring_reach / RING_FRACTION / most_tickets(portions);
	uint64_t text = spw_max(order.grain.text, spw_clamp(part, LEAST_TEXT, GREATEST_TEXT));
	double stored_per_text = (double)place / (double)spw_max(decoder->offset, 1);

	order.from = spw_max(portions->next, place);
	order.to = order.from + 1 + (uint64_t)((double)text * stored_per_text);
	order.to = spw_min(order.to, decoder->file->stored_size);
	order.most_text = text * SLACK;
	return order;
}

bool spw_portions_can_give(const struct spw_portions *portions)
{
	struct spw_portion_order order = next_order(portions);
	size_t most = most_tickets(portions);
	uint64_t lead = order.from - spw_decoder_place(portions->decoder);

	return order.grain.text > 0 && order.from < order.to && ticket_count(portions) < most &&
	       (lead / most < order.to - order.from ||
		order.to == portions->decoder->file->stored_size);
}

int spw_portions_give(struct spw_portions *portions, uint64_t file, struct spw_portion_order *order)
{
	struct spw_env *env = portions->decoder->env;
	struct spw_portion_ticket ticket = { .file = file };
	int rc = spw_ring_recycle(portions->ring, spw_body_path(env, file).text);

	*order = next_order(portions);
	ticket.from = order->from;
	portions->next = order->to;
	return rc < 0 ? rc : spw_buffer_append(env, &portions->tickets, &ticket, sizeof(ticket));
}

/* A file that stays is swept away with the directory. */
static void remove_text(const struct spw_portions *portions, uint64_t file)
{
	struct spw_env *env = portions->decoder->env;

	(void)spw_try_remove(env, spw_body_path(env, file).text);
}

void spw_portions_accept(struct spw_portions *portions, uint64_t file,
			 const struct spw_portion *portion)
{
	for (size_t i = 0; i < ticket_count(portions); i++) {
		struct spw_portion_ticket *ticket = &tickets_of(portions)[i];

		if (ticket->file == file) {
			ticket->is_done = true;
			ticket->portion = *portion;
			return;
		}
	}
	remove_text(portions, file);
}

/* SPW_DONE if the decoder has yet to reach the portion. One that it has passed is dropped. */
static int adopt_or_drop(struct spw_portions *portions, const struct spw_portion_ticket *ticket)
{
	struct spw_decoder *decoder = portions->decoder;
	const struct spw_portion *portion = &ticket->portion;
	struct spw_chunk chunk = { decoder->offset, decoder->offset };
	struct spw_restart_point point;

	if (spw_decoder_is_at_boundary(decoder, &point) && spw_portion_continue(portion, &point)) {
		spw_decoder_skip_to(decoder, &point);
		chunk.end = decoder->offset;
	} else if (portion->last.offset > 0 && portion->first.offset > spw_decoder_place(decoder)) {
		return SPW_DONE;
	}
	if (chunk.start < chunk.end)
		return spw_ring_adopt(portions->ring,
				      spw_body_path(decoder->env, ticket->file).text, chunk);
	remove_text(portions, ticket->file);
	return SPW_OK;
}

int spw_portions_adopt(struct spw_portions *portions)
{
	struct spw_portion_ticket *oldest = tickets_of(portions);
	struct spw_decoder *decoder = portions->decoder;
	int rc = SPW_OK;

	while (ticket_count(portions) > 0 && oldest->is_done &&
	       (rc = adopt_or_drop(portions, oldest)) == SPW_OK) {
		portions->tickets.size -= sizeof(*oldest);
		memmove(oldest, oldest + 1, portions->tickets.size);
	}
	if (ticket_count(portions) > 0)
		decoder->stop = oldest->is_done ? oldest->portion.first.offset : oldest->from;
	else
		decoder->stop = grain_of(portions).text > 0 ? portions->next : UINT64_MAX;
	return rc < 0 ? rc : spw_decoder_check_size(decoder);
}

bool spw_portions_have_stopped(const struct spw_portions *portions)
{
	struct spw_restart_point point;

	return portions->decoder->stop != UINT64_MAX &&
	       spw_decoder_is_at_boundary(portions->decoder, &point) &&
	       point.offset >= portions->decoder->stop && point.kind == grain_of(portions).kind;
}

bool spw_portions_are_awaited(const struct spw_portions *portions)
{
	return ticket_count(portions) > 0 && !tickets_of(portions)->is_done &&
	       spw_portions_have_stopped(portions);
}

bool spw_portions_are_due(const struct spw_portions *portions)
{
	return ticket_count(portions) == 0 && spw_portions_have_stopped(portions) &&
	       spw_portions_can_give(portions);
}

void spw_portions_abandon(struct spw_portions *portions)
{
	for (size_t i = 0; i < ticket_count(portions); i++)
		remove_text(portions, tickets_of(portions)[i].file);
	spw_buffer_release(portions->decoder->env, &portions->tickets);
	portions->next = 0;
}
