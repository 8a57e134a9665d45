#include "engine/report/history.h"

_Static_assert(2 * SPW_HISTORY_ROWS < SPW_HISTORY_BARS / 2, "joining must be able to make room");

static uint64_t coarser(uint64_t grain)
{
	return grain > 0 ? 2 * grain : 1;
}

static void join_bars(struct spw_history *history)
{
	struct spw_bar *latest[SPW_HISTORY_ROWS][2] = { 0 };
	uint64_t grain = history->bar_grain;
	size_t kept = 0;

	for (size_t i = 0; i < history->bar_count; i++) {
		struct spw_bar bar = history->bars[i];
		struct spw_bar **before = &latest[bar.row][bar.failed];

		if (*before != NULL && (*before)->end / grain == bar.end / grain) {
			(*before)->start = spw_min((*before)->start, bar.start);
			(*before)->end = bar.end;
			(*before)->tasks += bar.tasks;
			(*before)->last_stage = bar.last_stage;
		} else {
			*before = &history->bars[kept++];
			**before = bar;
		}
	}
	history->bar_count = kept;
}

void spw_history_add_bar(struct spw_history *history, struct spw_bar bar)
{
	history->bars[history->bar_count++] = bar;
	if (history->bar_count < SPW_HISTORY_BARS)
		return;
	if (history->bar_grain > 0)
		join_bars(history);
	while (history->bar_count > SPW_HISTORY_BARS / 4 * 3) {
		history->bar_grain = coarser(history->bar_grain);
		join_bars(history);
	}
}

static void join_samples(struct spw_history *history)
{
	uint64_t grain = history->sample_grain;
	size_t kept = 1;

	for (size_t i = 1; i < history->sample_count; i++) {
		struct spw_sample sample = history->samples[i];
		struct spw_sample *before = &history->samples[kept - 1];

		if (before->time / grain == sample.time / grain) {
			sample.memory = spw_max(sample.memory, before->memory);
			*before = sample;
		} else {
			history->samples[kept++] = sample;
		}
	}
	history->sample_count = kept;
}

void spw_history_add_sample(struct spw_history *history, struct spw_sample sample)
{
	history->samples[history->sample_count++] = sample;
	if (history->sample_count < SPW_HISTORY_SAMPLES)
		return;
	if (history->sample_grain > 0)
		join_samples(history);
	while (history->sample_count > SPW_HISTORY_SAMPLES / 4 * 3) {
		history->sample_grain = coarser(history->sample_grain);
		join_samples(history);
	}
}
