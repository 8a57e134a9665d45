/*
 * formats/parquet/footer.c - Parquet as an output format: the magic in front, and the footer
 * behind.
 *
 * The footer grows with the data, so it leaves in pieces. It gives the numbers of rows and row
 * groups before the list of those, so the notes are read twice.
 */
#include "formats/parquet/schema.h"
#include "formats/parquet/writer.h"

#define PIECE_SIZE (32 * SPW_KIB)
#define FORMAT_VERSION 2 /* which has the delta encodings */
#define WRITER_NAME "spillway version " PACKAGE_VERSION

struct footer {
	struct spw_thrift_writer thrift;
	struct spw_buffer piece;
	struct spw_byte_sink out;
	uint64_t size; /* of the pieces that have left */
	const struct spw_type *columns;
	uint64_t rows, groups;

	/* In the current row group */
	struct spw_slice notes;
	uint64_t offset, raw_size;
	const char *path[2 * SPW_TYPE_DEPTH_LIMIT + 2];
};

static void put_number(struct footer *footer, int id, uint64_t number)
{
	spw_thrift_put_integer(&footer->thrift, id, THRIFT_I64, (int64_t)number);
}

static void send_piece(struct footer *footer)
{
	if (footer->thrift.rc == SPW_OK)
		footer->thrift.rc =
			footer->out.write(footer->out.target, spw_buffer_slice(&footer->piece));
	footer->size += footer->piece.size;
	footer->piece.size = 0;
}

static void put_statistics(struct footer *footer, const struct spw_chunk_note *note)
{
	struct spw_slice least = spw_take_bytes(&footer->notes, note->bound_sizes[0]);
	struct spw_slice greatest = spw_take_bytes(&footer->notes, note->bound_sizes[1]);

	spw_thrift_begin(&footer->thrift, COLUMN_STATISTICS);
	put_number(footer, STATISTICS_NULLS, note->nulls);
	if (note->has_bounds) {
		spw_thrift_put_binary(&footer->thrift, STATISTICS_MAX, greatest);
		spw_thrift_put_binary(&footer->thrift, STATISTICS_MIN, least);
	}
	spw_thrift_end(&footer->thrift);
}

static void put_chunk(struct footer *footer, const struct spw_type *type, size_t depth)
{
	struct spw_thrift_writer *thrift = &footer->thrift;
	struct spw_chunk_note note;

	memcpy(&note, spw_take_bytes(&footer->notes, sizeof(note)).data, sizeof(note));
	spw_thrift_begin(thrift, SPW_THRIFT_ITEM);
	put_number(footer, CHUNK_OFFSET, 0);
	spw_thrift_begin(thrift, CHUNK_COLUMN);
	spw_thrift_put_integer(thrift, COLUMN_PHYSICAL, THRIFT_I32, spw_element_of(type).physical);
	spw_thrift_put_list(thrift, COLUMN_ENCODINGS, THRIFT_I32,
			    __builtin_popcount(note.encodings));
	for (unsigned left = note.encodings; left != 0; left &= left - 1)
		spw_thrift_put_integer(thrift, SPW_THRIFT_ITEM, THRIFT_I32, __builtin_ctz(left));
	spw_thrift_put_list(thrift, COLUMN_PATH, THRIFT_BINARY, depth);
	for (size_t i = 0; i < depth; i++)
		spw_thrift_put_binary(thrift, SPW_THRIFT_ITEM, spw_string(footer->path[i]));
	spw_thrift_put_integer(thrift, COLUMN_CODEC, THRIFT_I32, CODEC_ZSTD);
	put_number(footer, COLUMN_ENTRIES, note.entries);
	put_number(footer, COLUMN_SIZE, note.size);
	put_number(footer, COLUMN_STORED_SIZE, note.stored_size);
	put_number(footer, COLUMN_DATA_OFFSET, footer->offset + note.dictionary_size);
	if (note.dictionary_size > 0)
		put_number(footer, COLUMN_DICTIONARY_OFFSET, footer->offset);
	put_statistics(footer, &note);
	spw_thrift_end(thrift);
	spw_thrift_end(thrift);
	footer->offset += note.stored_size;
	footer->raw_size += note.size;
	if (footer->piece.size >= PIECE_SIZE)
		send_piece(footer);
}

/* `depth` names of the path to the type are set. */
static void put_chunks(struct footer *footer, const struct spw_type *type, size_t depth)
{
	if (!spw_kind_is_nested(type->kind))
		put_chunk(footer, type, depth);
	if (type->kind == SPW_KIND_ARRAY)
		footer->path[depth++] = SPW_LIST_GROUP;
	for (size_t i = 0; i < type->child_count; i++) {
		assert(depth < SPW_COUNT(footer->path));
		footer->path[depth] = type->children[i]->name;
		put_chunks(footer, type->children[i], depth + 1);
	}
}

static struct spw_group_note take_group(struct spw_slice *notes)
{
	struct spw_group_note group;

	memcpy(&group, spw_take_bytes(notes, sizeof(group)).data, sizeof(group));
	return group;
}

static int count_group(void *argument, uint64_t end, struct spw_slice note)
{
	struct footer *footer = argument;

	footer->rows += take_group(&note).rows;
	footer->groups++;
	return SPW_OK;
}

static int put_group(void *argument, uint64_t end, struct spw_slice note)
{
	struct footer *footer = argument;
	struct spw_group_note group = take_group(&note);

	footer->notes = note;
	footer->offset = end - group.stored_size;
	footer->raw_size = 0;
	spw_thrift_begin(&footer->thrift, SPW_THRIFT_ITEM);
	spw_thrift_put_list(&footer->thrift, GROUP_CHUNKS, THRIFT_STRUCT,
			    spw_count_leaves(footer->columns));
	put_chunks(footer, footer->columns, 0);
	assert(footer->offset == end && footer->notes.size == 0);
	put_number(footer, GROUP_SIZE, footer->raw_size);
	put_number(footer, GROUP_ROWS, group.rows);
	put_number(footer, GROUP_OFFSET, end - group.stored_size);
	put_number(footer, GROUP_STORED_SIZE, group.stored_size);
	spw_thrift_end(&footer->thrift);
	return footer->thrift.rc;
}

static struct spw_slice take_text(struct spw_slice *texts)
{
	struct spw_slice text = spw_string(texts->data);

	spw_take_bytes(texts, text.size + 1);
	return text;
}

static void put_properties(struct spw_thrift_writer *thrift, struct spw_slice texts)
{
	size_t count = 0;

	for (struct spw_slice rest = texts; rest.size > 0; take_text(&rest))
		count++;
	if (count > 0)
		spw_thrift_put_list(thrift, FILE_PROPERTIES, THRIFT_STRUCT, count / 2);
	while (texts.size > 0) {
		spw_thrift_begin(thrift, SPW_THRIFT_ITEM);
		spw_thrift_put_binary(thrift, PROPERTY_KEY, take_text(&texts));
		spw_thrift_put_binary(thrift, PROPERTY_VALUE, take_text(&texts));
		spw_thrift_end(thrift);
	}
}

/* Readers trust the statistics only of a leaf that is said to have its type's usual order. */
static void put_orders(struct spw_thrift_writer *thrift, size_t leaves)
{
	spw_thrift_put_list(thrift, FILE_ORDERS, THRIFT_STRUCT, leaves);
	for (; leaves > 0; leaves--) {
		spw_thrift_begin(thrift, SPW_THRIFT_ITEM);
		spw_thrift_begin(thrift, 1);
		spw_thrift_end(thrift);
		spw_thrift_end(thrift);
	}
}

static int put_footer(struct footer *footer, struct spw_notes notes, struct spw_slice properties)
{
	struct spw_thrift_writer *thrift = &footer->thrift;
	uint8_t tail[sizeof(uint32_t) + SPW_PARQUET_MAGIC_SIZE + SPW_PADDING] =
		"size" SPW_PARQUET_MAGIC;
	int rc = notes.scan(notes.source, count_group, footer);

	spw_thrift_begin(thrift, SPW_THRIFT_ITEM);
	spw_thrift_put_integer(thrift, FILE_VERSION, THRIFT_I32, FORMAT_VERSION);
	spw_schema_write(thrift, footer->columns);
	put_number(footer, FILE_ROWS, footer->rows);
	spw_thrift_put_list(thrift, FILE_GROUPS, THRIFT_STRUCT, footer->groups);
	if (rc == SPW_OK)
		rc = notes.scan(notes.source, put_group, footer);
	if (rc != SPW_OK)
		return rc;
	put_properties(thrift, properties);
	spw_thrift_put_binary(thrift, FILE_WRITER, spw_string(WRITER_NAME));
	put_orders(thrift, spw_count_leaves(footer->columns));
	spw_thrift_end(thrift);
	send_piece(footer);
	if (thrift->rc == SPW_OK && footer->size > INT32_MAX)
		return spw_error_set(
			&thrift->env->error, SPW_EDATA,
			"the footer is past Parquet's limit of 2 GiB; give more --parts");
	spw_store32(tail, (uint32_t)footer->size);
	return thrift->rc != SPW_OK
		       ? thrift->rc
		       : footer->out.write(footer->out.target,
					   spw_bytes(tail, sizeof(tail) - SPW_PADDING));
}

static int write_footer(struct spw_env *env, const struct spw_output_style *style,
			struct spw_notes notes, struct spw_byte_sink out)
{
	struct spw_arena arena = { .env = env };
	struct spw_slice header = style->header;
	struct footer footer = { .thrift = { env, &footer.piece }, .out = out };
	int rc;

	footer.columns = spw_type_parse(&arena, take_text(&header).data);
	rc = footer.columns != NULL ? put_footer(&footer, notes, header) : (int)env->error.code;
	spw_buffer_release(env, &footer.piece);
	spw_arena_release(&arena);
	return rc;
}

static int ends(struct spw_env *env, const struct spw_output_style *style, struct spw_buffer *head,
		struct spw_buffer *tail)
{
	return spw_buffer_assign(env, head, spw_string(SPW_PARQUET_MAGIC));
}

const struct spw_output_format spw_parquet_output = {
	.name = "parquet",
	.new_encoder = spw_raw_encoder_new,
	.ends = ends,
	.footer = write_footer,
};
