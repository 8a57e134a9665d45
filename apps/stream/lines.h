/* apps/stream/lines.h - Hadoop's text protocol: lines, and the key and value in each. */
#ifndef SPILLWAY_STREAM_LINES_H
#define SPILLWAY_STREAM_LINES_H

#include <spillway.h>

/* LF, CRLF and a lone CR all end a line. */
struct lines {
	const char *at, *end;
	bool has_returns;
};

static inline struct lines lines_of(struct spw_slice text)
{
	const char *start = text.data;

	return (struct lines){ start, start + text.size, memchr(start, '\r', text.size) != NULL };
}

static inline bool lines_next(struct lines *lines, struct spw_slice *line)
{
	const char *at = lines->at;

	if (at == lines->end)
		return false;
	if (lines->has_returns) {
		while (at < lines->end && *at != '\n' && *at != '\r')
			at++;
	} else {
		at = memchr(at, '\n', (size_t)(lines->end - at));
		at = at ? at : lines->end;
	}
	*line = spw_bytes(lines->at, (size_t)(at - lines->at));
	at += at < lines->end && *at == '\r';
	at += at < lines->end && *at == '\n';
	lines->at = at;
	return true;
}

/* How lines divide: the key ends at the `key_fields`th separator, or with the line. */
struct line_format {
	struct spw_slice separator; /* not empty */
	uint64_t key_fields;        /* 0: the line is a key, and there is no value at all */
};

static inline struct spw_record line_divide(const struct line_format *format, struct spw_slice line)
{
	struct spw_slice separator = format->separator;
	const char *end = (const char *)line.data + line.size;
	const char *at = line.data;

	for (uint64_t left = format->key_fields; left > 0; left--) {
		const char *found =
			separator.size == 1
				? memchr(at, *(const char *)separator.data, (size_t)(end - at))
				: memmem(at, (size_t)(end - at), separator.data, separator.size);

		if (!found)
			break;
		at = found + separator.size;
		if (left == 1)
			return (struct spw_record){
				spw_bytes(line.data, (size_t)(found - (const char *)line.data)),
				spw_bytes(at, (size_t)(end - at)),
			};
	}
	return (struct spw_record){ line, spw_bytes(end, 0) };
}

/* Returns the end of the copy. */
static inline char *put_bytes(char *out, struct spw_slice bytes)
{
	if (bytes.size == 1)
		*out = *(const char *)bytes.data;
	else
		memcpy(out, bytes.data, bytes.size);
	return out + bytes.size;
}

/* Emits a record whose key is the pair as a line of a part file. */
static inline int emit_joined(spw_call *call, struct spw_record pair, struct spw_slice separator)
{
	size_t size = pair.key.size + separator.size + pair.value.size;
	void *room;
	int result = spw_emit_reserve(call, size, &room);

	if (result < 0)
		return result;
	put_bytes(put_bytes(put_bytes(room, pair.key), separator), pair.value);
	spw_emit_commit(call, size, 0);
	return SPW_OK;
}

#endif
