/*
 * tests/bench/sort_loops.c - the least that an external sort of lines must compute, on one core.
 *
 *   sort_loops FILE
 *
 * It times the engine's own loops on the start of the file, with no engine and no disk around them.
 * They merge nothing and check nothing. It prints JSON, with seconds for each byte of input.
 */
#include "formats/scan/scan.h"
#include "spill/run.h"
#include "spill/sorter.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define MEMORY (128 * SPW_MIB)
#define SAMPLE_SIZE (400 * SPW_MIB)
#define READ_SIZE (256 * SPW_KIB)
#define LONGEST_LINE (SPW_BLOCK_SIZE / 2)

/* Packs sorted lines into blocks, each without what it shares with the line before. */
struct packer {
	struct spw_sink sink;
	size_t size;
	double compressing, decompressing; /* seconds */
	uint64_t packed_bytes, compressed_bytes;
	uint8_t block[SPW_BLOCK_SIZE + SPW_PADDING];
	uint8_t frame[SPW_BLOCK_SIZE];
};

static int end_block(struct packer *packer)
{
	struct spw_env *env = packer->sink.env;
	double start = spw_now();
	size_t size = spw_codec_compress(env, spw_bytes(packer->block, packer->size), packer->frame,
					 sizeof(packer->frame));
	double compressed = spw_now();
	int rc = SPW_OK;

	if (size > 0)
		rc = spw_codec_decompress(env, spw_bytes(packer->frame, size), packer->block,
					  packer->size);
	packer->compressing += compressed - start;
	packer->decompressing += spw_now() - compressed;
	packer->packed_bytes += packer->size;
	packer->compressed_bytes += size > 0 ? size : packer->size;
	packer->size = 0;
	return rc;
}

static int pack(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct packer *packer = (struct packer *)sink;
	struct spw_slice last = { records[0].key.data, 0 };
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		struct spw_slice line = records[i].key;
		size_t shared =
			spw_common_prefix(last.data, line.data, spw_min(last.size, line.size));
		uint8_t *to;

		if (line.size > LONGEST_LINE)
			return spw_error_set(&sink->env->error, SPW_EDATA, "a line is too long");
		if (packer->size + line.size + SPW_RECORD_HEADER_BOUND > SPW_BLOCK_SIZE)
			rc = end_block(packer);
		to = spw_varint_put(packer->block + packer->size, shared);
		to = spw_varint_put(to, line.size - shared);
		spw_copy(to, (const uint8_t *)line.data + shared, line.size - shared);
		packer->size = (size_t)(to - packer->block) + line.size - shared;
		last = line;
	}
	return rc;
}

/* Advances `*offset` past the whole lines of one read. */
static int sort_more(struct spw_sink *sorter, struct spw_file *file, uint64_t *offset)
{
	static uint8_t text[READ_SIZE + SPW_PADDING];
	struct spw_record lines[SPW_BATCH];
	size_t taken = 0;
	size_t size;
	int rc = spw_file_read(sorter->env, file, text, READ_SIZE, *offset, &size);

	while (rc == SPW_OK) {
		struct spw_scan scan = spw_scanner_best()->split_lines(text + taken, size - taken,
								       '\n', false, lines);

		if (scan.count == 0)
			break;
		taken += scan.size;
		rc = spw_sink_push(sorter, lines, scan.count);
	}
	*offset += taken;
	return rc == SPW_OK && taken == 0 ? SPW_DONE : rc;
}

static int measure(struct spw_sink *sorter, struct packer *packer, struct spw_file *file)
{
	double start = spw_now();
	uint64_t offset = 0;
	double bytes;
	int rc = SPW_OK;

	while (rc == SPW_OK && offset < SAMPLE_SIZE)
		rc = sort_more(sorter, file, &offset);
	if (rc >= 0)
		rc = spw_sink_flush(sorter);
	if (rc == SPW_OK)
		rc = end_block(packer);
	if (rc < 0)
		return rc;
	bytes = (double)spw_max(offset, 1);
	printf("{\"sort\": %g, \"compress\": %g, \"decompress\": %g, \"packed\": %g, \"compressed\": %g}\n",
	       (spw_now() - start - packer->compressing - packer->decompressing) / bytes,
	       packer->compressing / bytes, packer->decompressing / bytes,
	       (double)packer->packed_bytes / bytes, (double)packer->compressed_bytes / bytes);
	return SPW_OK;
}

int main(int count, char **arguments)
{
	static const struct spw_sink_ops ops = { pack };
	struct spw_file file = { 0 };
	struct spw_sink *sorter;
	struct packer *packer;
	struct spw_env env;
	int rc;

	if (count != 2) {
		(void)fputs("usage: sort_loops FILE\n", stderr);
		return EXIT_FAILURE;
	}
	spw_env_init(&env, MEMORY);
	packer = spw_sink_new_last(&env, &ops, sizeof(*packer));
	sorter = spw_sorter_new((struct spw_sink *)packer, SPW_MIB);
	rc = sorter != NULL ? spw_codec_prepare(&env) : SPW_EMEMORY;
	if (rc == SPW_OK)
		rc = spw_file_open(&env, &file, arguments[1], O_RDONLY);
	if (rc == SPW_OK)
		rc = measure(sorter, packer, &file);
	if (rc < 0)
		(void)fprintf(stderr, "sort_loops: %s\n", env.error.message);
	spw_file_release(&env, &file);
	spw_sink_free(sorter);
	spw_env_release(&env);
	return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
