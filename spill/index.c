#include "spill/index.h"

#include <assert.h>
#include <fcntl.h>

struct page_header {
	uint64_t checksum; /* of the rest of the page */
	uint32_t version;
	uint32_t used; /* this header included */
};

struct __attribute__((packed)) entry_header {
	uint64_t offset;
	uint64_t weight; /* of the segment's records before the block */
	uint16_t key_size;
};

static struct page_header *header_at(uint8_t *page)
{
	return (struct page_header *)(void *)page;
}

static uint64_t page_checksum(const uint8_t *page, const struct spw_segment *segment, size_t number)
{
	uint64_t offset = spw_segment_index_offset(segment) + number * SPW_PAGE;

	return spw_hash(page + sizeof(uint64_t), SPW_PAGE - sizeof(uint64_t),
			spw_checksum_seed(segment->id, offset, SPW_PAGE));
}

void spw_index_add(struct spw_buffer *index, uint64_t offset, uint64_t weight, struct spw_slice key)
{
	struct entry_header entry = { offset, weight, spw_min(key.size, SPW_INDEX_KEY_LIMIT) };
	size_t size = sizeof(entry) + entry.key_size;
	uint8_t *page = index->data + index->size - spw_min(index->size, SPW_PAGE);

	if (index->size == 0 || header_at(page)->used + size > SPW_PAGE) {
		page = index->data + index->size;
		index->size += SPW_PAGE;
		assert(index->size <= index->capacity);
		memset(page, 0, SPW_PAGE);
		header_at(page)->version = SPW_RUN_VERSION;
		header_at(page)->used = sizeof(struct page_header);
	}
	memcpy(page + header_at(page)->used, &entry, sizeof(entry));
	memcpy(page + header_at(page)->used + sizeof(entry), key.data, entry.key_size);
	header_at(page)->used += size;
}

void spw_index_seal(struct spw_buffer *index, struct spw_segment *segment)
{
	segment->index_pages = index->size / SPW_PAGE;
	for (size_t number = 0; number < segment->index_pages; number++) {
		uint8_t *page = index->data + number * SPW_PAGE;

		header_at(page)->checksum = page_checksum(page, segment, number);
	}
}

void spw_index_reader_init(struct spw_index_reader *reader, struct spw_env *env, struct spw_run run)
{
	*reader = (struct spw_index_reader){ .env = env, .run = run };
}

static int read_page(struct spw_index_reader *reader, const struct spw_segment *segment,
		     size_t number)
{
	struct spw_env *env = reader->env;
	const struct page_header *header = header_at(reader->page);
	struct spw_file file;
	size_t got;
	int rc = spw_file_open(env, &file, spw_segment_path(env, segment->id).text, O_RDONLY);

	if (rc < 0)
		return rc;
	rc = spw_file_read(env, &file, reader->page, SPW_PAGE,
			   spw_segment_index_offset(segment) + number * SPW_PAGE, &got);
	spw_file_release(env, &file);
	if (rc < 0)
		return rc;
	if (got < SPW_PAGE || header->checksum != page_checksum(reader->page, segment, number) ||
	    header->used > SPW_PAGE || header->used <= sizeof(*header))
		return spw_error_set(&env->error, SPW_ECORRUPT, "index page %zu fails its checksum",
				     number);
	if (header->version != SPW_RUN_VERSION)
		return spw_error_set(&env->error, SPW_EDATA,
				     "a run has format version %u, which needs a newer spillway",
				     header->version);
	return SPW_OK;
}

static int load_page(struct spw_index_reader *reader, size_t segment, size_t number)
{
	const struct spw_segment *segments = reader->run.segments;
	int rc = read_page(reader, &segments[segment], number);

	if (rc < 0)
		return spw_segment_blame(reader->env, &segments[segment], rc);
	for (; reader->segment < segment; reader->segment++)
		reader->segment_position += segments[reader->segment].weight;
	while (reader->segment > segment)
		reader->segment_position -= segments[--reader->segment].weight;
	reader->page_number = number;
	reader->next = sizeof(struct page_header);
	reader->end = header_at(reader->page)->used;
	return SPW_OK;
}

static int load_next_page(struct spw_index_reader *reader)
{
	if (reader->end == 0)
		return reader->run.count > 0 ? load_page(reader, 0, 0) : SPW_DONE;
	if (reader->page_number + 1 < reader->run.segments[reader->segment].index_pages)
		return load_page(reader, reader->segment, reader->page_number + 1);
	if (reader->segment + 1 < reader->run.count)
		return load_page(reader, reader->segment + 1, 0);
	return SPW_DONE;
}

int spw_index_next(struct spw_index_reader *reader, struct spw_index_entry *entry)
{
	struct entry_header stored;
	int rc = reader->next < reader->end ? SPW_OK : load_next_page(reader);

	if (rc != SPW_OK)
		return rc;
	memcpy(&stored, reader->page + reader->next, sizeof(stored));
	entry->place = (struct spw_place){ .segment = reader->segment,
					   .offset = stored.offset,
					   .position = reader->segment_position + stored.weight };
	entry->key = spw_bytes(reader->page + reader->next + sizeof(stored), stored.key_size);
	reader->next += sizeof(stored) + stored.key_size;
	if (reader->next <= reader->end &&
	    stored.offset < reader->run.segments[reader->segment].data_size)
		return SPW_OK;
	rc = spw_error_set(&reader->env->error, SPW_ECORRUPT, "an index entry is malformed");
	return spw_segment_blame(reader->env, &reader->run.segments[reader->segment], rc);
}

/* Loads the page with this number among all the run's pages. */
static int load_nth_page(struct spw_index_reader *reader, size_t number)
{
	size_t segment = 0;

	for (; number >= reader->run.segments[segment].index_pages; segment++)
		number -= reader->run.segments[segment].index_pages;
	return load_page(reader, segment, number);
}

/* Leaves the reader at the last page whose first block passes, or else at the first page. */
static int find_page(struct spw_index_reader *reader, spw_index_test *test, const void *argument)
{
	size_t low = 0;
	size_t high = spw_run_totals(reader->run).index_pages;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		struct spw_index_entry entry;
		int rc = load_nth_page(reader, middle);

		if (rc == SPW_OK)
			rc = spw_index_next(reader, &entry);
		if (rc != SPW_OK)
			return rc;
		if (test(&entry, argument))
			low = middle;
		else
			high = middle;
	}
	return load_nth_page(reader, low);
}

int spw_index_search(struct spw_env *env, struct spw_run run, spw_index_test *test,
		     const void *argument, struct spw_boundary *boundary)
{
	struct spw_index_reader reader;
	struct spw_index_entry entry;
	int rc;

	*boundary = (struct spw_boundary){ .found = false };
	if (run.count == 0)
		return SPW_OK;
	spw_index_reader_init(&reader, env, run);
	rc = find_page(&reader, test, argument);
	while (rc == SPW_OK && (rc = spw_index_next(&reader, &entry)) == SPW_OK) {
		if (!test(&entry, argument)) {
			if (entry.place.segment == boundary->last.segment)
				boundary->last_end = entry.place.offset;
			break;
		}
		boundary->found = true;
		boundary->last = entry.place;
		boundary->last_end = run.segments[entry.place.segment].data_size;
	}
	return rc < 0 ? rc : SPW_OK;
}
