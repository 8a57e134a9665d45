#include "formats/files/source.h"

#include "formats/files/copies.h"

#include <stdio.h>

#define BYTES_PER_PARTITION (32 * SPW_MIB)

const char *spw_source_next_path(const struct spw_source *source, const char *path)
{
	const char *first = source->paths.data;
	size_t at = path == NULL ? 0 : (size_t)(path - first) + strlen(path) + 1;

	return at < source->paths.size ? first + at : NULL;
}

int spw_files_list(struct spw_env *env, struct spw_source *source,
		   const struct spw_listing_options *options)
{
	source->files.read_elsewhere = options->read_elsewhere;
	/* Listing uses up standard input, so a second call must go on where the first failed. */
	while (source->paths_listed < source->paths.size) {
		const char *path = (const char *)source->paths.data + source->paths_listed;
		int rc = spw_input_add(env, &source->files, path);

		if (rc < 0)
			return rc;
		source->paths_listed += strlen(path) + 1;
	}
	return SPW_OK;
}

int spw_files_list_decoded(struct spw_env *env, struct spw_source *source,
			   const struct spw_listing_options *options)
{
	int rc = spw_files_list(env, source, options);

	if (rc == SPW_OK)
		spw_input_set_decoding(&source->files, options->compression, options->encoding);
	return rc;
}

int spw_files_list_text(struct spw_env *env, struct spw_source *source,
			const struct spw_listing_options *options)
{
	int rc = spw_files_list_decoded(env, source, options);

	source->is_sequential = true;
	return rc < 0 ? rc : spw_input_check_names(env, &source->files);
}

uint64_t spw_files_partitions(const struct spw_source *source)
{
	uint64_t size = spw_copies_guess_size(&source->files);

	return spw_round_up(size, BYTES_PER_PARTITION) / BYTES_PER_PARTITION;
}

uint64_t spw_files_size(const struct spw_source *source)
{
	return source->files.size;
}

void spw_files_summarize(const struct spw_source *source, char *text, size_t size)
{
	const char *first = spw_source_next_path(source, NULL);

	if (first == NULL)
		(void)snprintf(text, size, "no files");
	else
		(void)snprintf(text, size, "%s %s%s", source->format->label, first,
			       spw_source_next_path(source, first) != NULL ? "..." : "");
}

void spw_files_describe(const struct spw_source *source, uint64_t start, uint64_t end, char *text,
			size_t size)
{
	spw_input_describe(&source->files, start, end, text, size);
}
