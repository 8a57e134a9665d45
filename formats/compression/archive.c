#include "formats/compression/archive.h"

#include <strings.h>

/* The bytes, if any, that tell a zlib stream from text which happens to start like one. */
#define ZLIB_SAMPLE 256

static const char *const archive_names[] = {
	[SPW_NO_ARCHIVE] = "none", [SPW_GZIP] = "gzip", [SPW_ZSTD] = "zstd",
	[SPW_BZIP2] = "bzip2",     [SPW_XZ] = "xz",     [SPW_DEFLATE] = "deflate",
	[SPW_LZ4] = "lz4",
};

static const char parquet[] = "Parquet";

/* Some entries name no archive. Those formats are recognised only in order to be refused. */
static const struct extension {
	const char *text;
	enum spw_archive archive;
	const char *foreign;
} extensions[] = {
	{ "gz", SPW_GZIP },
	{ "zst", SPW_ZSTD },
	{ "zstd", SPW_ZSTD },
	{ "bz2", SPW_BZIP2 },
	{ "xz", SPW_XZ },
	{ "deflate", SPW_DEFLATE },
	{ "lz4", SPW_LZ4 },
	{ "snappy", .foreign = "Snappy" },
	{ "lzo", .foreign = "LZO" },
	{ "lzma", .foreign = "LZMA" },
	{ "zip", .foreign = "ZIP" },
	{ "7z", .foreign = "7-Zip" },
	{ "avro", .foreign = "Avro" },
	{ "orc", .foreign = "ORC" },
	{ "parquet", .foreign = parquet },
	{ "feather", .foreign = "Arrow" },
	{ "xlsx", .foreign = "Excel" },
	{ "ods", .foreign = "OpenDocument" },
};

#define BYTES(text) .bytes = { text, sizeof(text) - 1 }

/* No text starts with any of these. A "?" stands for any byte. */
static const struct signature {
	struct spw_slice bytes;
	enum spw_archive archive;
	const char *foreign;
} signatures[] = {
	{ BYTES("\x1f\x8b\x08"), SPW_GZIP },
	{ BYTES("\x28\xb5\x2f\xfd"), SPW_ZSTD },
	{ BYTES("\x50\x2a\x4d\x18"), SPW_ZSTD }, /* a skippable frame, as pzstd writes first */
	{ BYTES("BZh?1AY&SY"), SPW_BZIP2 },
	{ BYTES("BZh?\x17\x72\x45\x38\x50\x90"), SPW_BZIP2 }, /* an empty one */
	{ BYTES("\xfd\x37zXZ\0"), SPW_XZ },
	{ BYTES("\x04\x22\x4d\x18"), SPW_LZ4 },
	{ BYTES("\xff\x06\0\0sNaPpY"), .foreign = "Snappy" },
	{ BYTES("\x82SNAPPY\0"), .foreign = "Snappy" },
	{ BYTES("\x89LZO\0"), .foreign = "LZO" },
	{ BYTES("PK\x03\x04"), .foreign = "ZIP or Excel" },
	{ BYTES("7z\xbc\xaf\x27\x1c"), .foreign = "7-Zip" },
	{ BYTES("Obj\x01?\x14"), .foreign = "Avro" },
	{ BYTES("Obj\x01?\x16"), .foreign = "Avro" },
	{ BYTES("PAR1\x15"), .foreign = parquet },
	{ BYTES("ARROW1\0\0"), .foreign = "Arrow" },
};

static struct extension find_extension(const char *text)
{
	for (size_t i = 0; i < SPW_COUNT(extensions); i++) {
		if (strcasecmp(text, extensions[i].text) == 0)
			return extensions[i];
	}
	return (struct extension){ .archive = SPW_NO_ARCHIVE };
}

static struct extension extension_of(const char *name)
{
	const char *dot = name != NULL ? strrchr(name, '.') : NULL;

	return find_extension(dot != NULL ? dot + 1 : "");
}

enum spw_archive spw_archive_of(const char *name)
{
	return extension_of(name).archive;
}

const char *spw_archive_name(enum spw_archive archive)
{
	return archive_names[archive];
}

bool spw_compression_parse(const char *text, struct spw_compression *compression)
{
	struct spw_compression parsed = { .archive = find_extension(text).archive };

	parsed.given = parsed.archive != SPW_NO_ARCHIVE;
	for (size_t i = 0; i < SPW_COUNT(archive_names); i++) {
		if (strcasecmp(text, archive_names[i]) == 0)
			parsed = (struct spw_compression){ true, (enum spw_archive)i };
	}
	if (!parsed.given && strcasecmp(text, "auto") != 0)
		return false;
	*compression = parsed;
	return true;
}

static int refuse_parquet(struct spw_error *error, const char *name)
{
	return spw_error_set(error, SPW_EDATA,
			     "%s is Parquet, which cannot be read as lines, or beside text files; "
			     "name its columns with --by or --text, or run spillway convert",
			     name);
}

int spw_check_input_name(struct spw_error *error, const char *name)
{
	const char *foreign = extension_of(name).foreign;

	if (foreign == NULL)
		return SPW_OK;
	if (foreign == parquet)
		return refuse_parquet(error, name);
	return spw_error_set(error, SPW_EDATA,
			     "%s: %s files cannot be read; convert it to text, CSV or JSON Lines, "
			     "or add --compression none if it is text already",
			     name, foreign);
}

int spw_check_output_name(struct spw_error *error, const char *path, const char *ending)
{
	struct extension extension = extension_of(ending);
	enum spw_archive archive = extension.archive;

	if (extension.foreign == parquet)
		return spw_error_set(error, SPW_EINVAL,
				     "%s: lines cannot be written as Parquet, only tables; "
				     "end the name in .txt or .tsv",
				     path);
	if (extension.foreign != NULL)
		return spw_error_set(
			error, SPW_EINVAL,
			"%s: %s files cannot be written; end the name in .txt, .csv or "
			".jsonl, and add .gz or .zst to compress it",
			path, extension.foreign);
	if (archive == SPW_NO_ARCHIVE || archive == SPW_GZIP || archive == SPW_ZSTD)
		return SPW_OK;
	return spw_error_set(error, SPW_EINVAL,
			     "%s: %s can be read but not written; end the name in .gz or .zst",
			     path, spw_archive_name(archive));
}

static bool bears(struct spw_slice start, struct spw_slice signature)
{
	const char *wanted = signature.data;

	if (start.size < signature.size)
		return false;
	for (size_t i = 0; i < signature.size; i++) {
		if (wanted[i] != '?' && wanted[i] != ((const char *)start.data)[i])
			return false;
	}
	return true;
}

/* Its header is only two bytes, such as "x^". So bytes that no text has must follow too. */
static bool looks_like_zlib(struct spw_slice start)
{
	const uint8_t *bytes = start.data;
	bool has_control = false;
	bool has_high = false;

	if (start.size < 2 || bytes[0] != 0x78 || (bytes[0] << 8 | bytes[1]) % 31 != 0 ||
	    (bytes[1] & 0x20) != 0)
		return false;
	for (size_t i = 2; i < spw_min(start.size, ZLIB_SAMPLE); i++) {
		has_control |= bytes[i] < '\t' && bytes[i] != '\1'; /* Hive separates cells by 1 */
		has_high |= bytes[i] >= 0x80;
	}
	return has_control && (has_high || bytes[1] >= 0x80);
}

static int refuse_archive(struct spw_error *error, const char *name, enum spw_archive archive)
{
	return spw_error_set(error, SPW_EDATA,
			     "%s holds %s data, not text; read it with --compression %s", name,
			     spw_archive_name(archive), spw_archive_name(archive));
}

int spw_check_text_start(struct spw_error *error, const char *name, struct spw_slice start)
{
	for (size_t i = 0; i < SPW_COUNT(signatures); i++) {
		if (!bears(start, signatures[i].bytes))
			continue;
		if (signatures[i].foreign == NULL)
			return refuse_archive(error, name, signatures[i].archive);
		if (signatures[i].foreign == parquet)
			return refuse_parquet(error, name);
		return spw_error_set(error, SPW_EDATA,
				     "%s holds %s data, not text; convert it to text, CSV or JSON "
				     "Lines",
				     name, signatures[i].foreign);
	}
	return looks_like_zlib(start) ? refuse_archive(error, name, SPW_DEFLATE) : SPW_OK;
}
