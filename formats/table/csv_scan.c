/*
 * formats/table/csv_scan.c - the ends of cells and rows, 64 bytes at a time.
 *
 * A block becomes masks of its separators, newlines and quotes. The running parity of the
 * quotes hides what lies between them. That reading agrees with the walk as long as every
 * quote is where RFC 4180 puts one, which a few shifts check for the whole block.
 */
#include "formats/scan/masks.h"
#include "formats/table/csv.h"

#define REACH ((size_t)UINT16_MAX + 1 - SPW_MASK_BLOCK)

/* What one block leaves for the next: all ones or all zeros, and then single bits. */
struct carry {
	uint64_t inside;
	uint64_t may_open;
	uint64_t closed;
	uint64_t closed_then_cr;
};

struct block {
	uint64_t row_ends, cell_ends;
	uint64_t faults;
};

SPW_INLINE uint64_t running_parity(uint64_t bits)
{
#pragma GCC unroll 6
	for (unsigned shift = 1; shift < 64; shift *= 2)
		bits ^= bits << shift;
	return bits;
}

/* Marks the byte after each marked one. The mark after the last byte goes to the next block. */
SPW_INLINE uint64_t following(uint64_t bits, uint64_t *carry)
{
	uint64_t shifted = bits << 1 | *carry;

	*carry = bits >> 63;
	return shifted;
}

SPW_INLINE void apply_quotes(struct block *block, struct carry *carry, uint64_t quotes,
			     uint64_t returns)
{
	uint64_t inside = running_parity(quotes) ^ carry->inside;
	uint64_t closing = quotes & ~inside;
	uint64_t after_closing = following(closing, &carry->closed);

	carry->inside = -(inside >> 63);
	block->row_ends &= ~inside;
	block->cell_ends &= ~inside;
	returns &= after_closing & ~block->row_ends;
	block->faults = quotes & inside & ~following(block->cell_ends | closing, &carry->may_open);
	block->faults |= after_closing & ~(block->cell_ends | quotes | returns);
	block->faults |= following(returns, &carry->closed_then_cr) & ~block->row_ends;
}

SPW_INLINE void scan(spw_byte_mask_fn *byte_mask, const uint8_t *text, size_t size,
		     struct spw_csv_syntax syntax, bool mixed_ends, struct spw_csv_marks *marks)
{
	struct carry carry = { .may_open = 1 };
	bool has_quotes = false;
	size_t rows = 0;
	size_t cells = 0;

	size = spw_min(size, REACH);
	for (size_t at = 0; at < size && rows < SPW_BATCH && cells < SPW_CSV_MARKS;
	     at += SPW_MASK_BLOCK) {
		struct block block = { .row_ends = byte_mask(text + at, syntax.newline) };
		uint64_t quotes = syntax.quoted ? byte_mask(text + at, '"') : 0;
		uint64_t sound;

		if (mixed_ends)
			block.row_ends |= byte_mask(text + at, spw_other_newline(syntax));
		block.cell_ends = block.row_ends | byte_mask(text + at, syntax.separator);
		has_quotes |= quotes != 0;
		if (has_quotes)
			apply_quotes(&block, &carry, quotes, byte_mask(text + at, '\r'));
		else
			carry.may_open = block.cell_ends >> 63;
		sound = spw_mask_clip(~block.faults & (block.faults - 1), size - at);
		rows += spw_mask_list(marks->row_ends + rows, at, block.row_ends & sound);
		cells += spw_mask_list(marks->cell_ends + cells, at, block.cell_ends & sound);
		if (block.faults != 0)
			break;
	}
	marks->rows = spw_min(rows, SPW_BATCH);
	marks->cells = cells;
	marks->has_quotes = has_quotes;
}

void spw_csv_scan_portable(const uint8_t *text, size_t size, struct spw_csv_syntax syntax,
			   struct spw_csv_marks *marks)
{
	scan(spw_portable_byte_mask, text, size, syntax, syntax.mixed_ends, marks);
}

#ifdef __x86_64__
SPW_AVX2 static void scan_avx2(const uint8_t *text, size_t size, struct spw_csv_syntax syntax,
			       struct spw_csv_marks *marks)
{
	/* A constant keeps the test out of the usual loop. */
	if (syntax.mixed_ends)
		scan(spw_avx2_byte_mask, text, size, syntax, true, marks);
	else
		scan(spw_avx2_byte_mask, text, size, syntax, false, marks);
}
#endif

spw_csv_scan_fn *spw_csv_scanner(void)
{
#ifdef __x86_64__
	if (spw_has_avx2())
		return scan_avx2;
#endif
	return spw_csv_scan_portable;
}
