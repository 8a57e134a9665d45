/*
 * formats/parquet/format.h - the numbers that Parquet's specification assigns.
 *
 * A file is a magic, *row groups*, a *footer* that describes them, the footer's size and the magic
 * again. A row group has a *chunk* for each *leaf* of the schema, and a chunk is a series of pages.
 * A page holds *entries*. Each has a repetition level, which tells at which depth of lists it
 * starts a new item, and a definition level, which tells how far down from the root it is not null.
 * An entry at the greatest definition level also has a value.
 */
#ifndef SPW_FORMATS_PARQUET_FORMAT_H
#define SPW_FORMATS_PARQUET_FORMAT_H

#define SPW_PARQUET_MAGIC "PAR1"
#define SPW_PARQUET_ENCRYPTED_MAGIC "PARE"
#define SPW_PARQUET_MAGIC_SIZE ((size_t)4)

enum spw_physical {
	PHYSICAL_BOOLEAN,
	PHYSICAL_INT32,
	PHYSICAL_INT64,
	PHYSICAL_INT96,
	PHYSICAL_FLOAT,
	PHYSICAL_DOUBLE,
	PHYSICAL_BYTES,
	PHYSICAL_FIXED_BYTES,
	PHYSICAL_NONE, /* of a group; not stored */
};

enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED };

/* The members of the union LogicalType. */
enum spw_logical {
	LOGICAL_NONE,
	LOGICAL_STRING,
	LOGICAL_MAP,
	LOGICAL_LIST,
	LOGICAL_ENUM,
	LOGICAL_DECIMAL,
	LOGICAL_DATE,
	LOGICAL_TIME,
	LOGICAL_TIMESTAMP,
	LOGICAL_INTERVAL, /* reserved: it exists only as a converted type */
	LOGICAL_INTEGER,
	LOGICAL_NULL,
	LOGICAL_JSON,
	LOGICAL_BSON,
	LOGICAL_UUID,
	LOGICAL_FLOAT16,
};

enum spw_encoding {
	ENCODING_PLAIN = 0,
	ENCODING_PLAIN_DICTIONARY = 2,
	ENCODING_RLE = 3,
	ENCODING_BIT_PACKED = 4,
	ENCODING_DELTA = 5,
	ENCODING_DELTA_LENGTH = 6,
	ENCODING_DELTA_BYTES = 7,
	ENCODING_DICTIONARY = 8,
	ENCODING_BYTE_STREAMS = 9,
};

enum spw_page_codec {
	CODEC_NONE,
	CODEC_SNAPPY,
	CODEC_GZIP,
	CODEC_LZO,
	CODEC_BROTLI,
	CODEC_LZ4,
	CODEC_ZSTD,
	CODEC_LZ4_RAW,
};

/* The two kinds of level, in the order that a page has them. */
enum { SPW_REPETITIONS, SPW_DEFINITIONS };

enum spw_page_kind { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 };

/* The ids of the fields of each struct of the metadata */

enum { FILE_VERSION = 1, FILE_SCHEMA, FILE_ROWS, FILE_GROUPS, FILE_PROPERTIES, FILE_WRITER };
enum { FILE_ORDERS = 7, FILE_ENCRYPTION };
enum { PROPERTY_KEY = 1, PROPERTY_VALUE };

enum { ELEMENT_PHYSICAL = 1, ELEMENT_LENGTH, ELEMENT_REPETITION, ELEMENT_NAME, ELEMENT_CHILDREN };
enum { ELEMENT_CONVERTED = 6, ELEMENT_SCALE, ELEMENT_PRECISION, ELEMENT_LOGICAL = 10 };

enum { GROUP_CHUNKS = 1, GROUP_SIZE, GROUP_ROWS, GROUP_OFFSET = 5, GROUP_STORED_SIZE };
enum { CHUNK_PATH = 1, CHUNK_OFFSET, CHUNK_COLUMN };

enum { COLUMN_PHYSICAL = 1, COLUMN_ENCODINGS, COLUMN_PATH, COLUMN_CODEC, COLUMN_ENTRIES };
enum { COLUMN_SIZE = 6, COLUMN_STORED_SIZE, COLUMN_DATA_OFFSET = 9 };
enum { COLUMN_DICTIONARY_OFFSET = 11, COLUMN_STATISTICS };

enum { STATISTICS_OLD_MAX = 1, STATISTICS_OLD_MIN, STATISTICS_NULLS };
enum { STATISTICS_MAX = 5, STATISTICS_MIN };

enum { HEADER_KIND = 1, HEADER_SIZE, HEADER_STORED_SIZE, HEADER_CHECKSUM, HEADER_DATA };
enum { HEADER_DICTIONARY = 7, HEADER_DATA_V2 };
/* A dictionary's header has the first two of these. */
enum { DATA_ENTRIES = 1, DATA_ENCODING, DATA_DEFINITION_ENCODING, DATA_REPETITION_ENCODING };
enum { V2_ENTRIES = 1, V2_ENCODING = 4, V2_DEFINITION_SIZE, V2_REPETITION_SIZE };
enum { V2_IS_COMPRESSED = 7 };

#endif
