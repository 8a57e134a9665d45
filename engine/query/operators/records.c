/* engine/query/operators/records.c - the steps that read rows from records, and that write them as
 * records. */
#include "engine/query/operators/packet.h"
#include "engine/query/operators/pipeline.h"
#include "engine/query/vectors/keys.h"
#include "formats/typed/line.h"

static void read_range(struct sql_step *step, const struct spw_record *records, size_t count)
{
	struct sql_frame *frame = sql_step_frame(step, count);
	struct sql_vector numbers = sql_vector_new(frame->context, SQL_INTEGER, count);

	for (size_t i = 0; i < count; i++)
		numbers.integers[i] = spw_value_int(records[i].value);
	sql_frame_set(frame, step->columns.items[0], numbers);
	sql_pass_on(step, frame);
}

const struct sql_step_ops sql_range_step = { .read = read_range };

void sql_lay_out_carried(struct sql_step *step)
{
	struct sql_layout *layout = SQL_NEW(sql_context_in(step), struct sql_layout);

	*layout = sql_layout_of(sql_context_in(step), step->carried);
	step->state = layout;
}

static void read_rows(struct sql_step *step, const struct spw_record *records, size_t count)
{
	struct sql_frame *frame = sql_step_frame(step, count);
	const uint8_t **rows = sql_take(frame->context, count * sizeof(*rows));

	for (size_t i = 0; i < count; i++)
		rows[i] = records[i].value.data;
	sql_frame_set_fields(frame, step->state, rows);
	if (step->columns.count > 0) {
		struct sql_vector keys = sql_vector_new(frame->context, SQL_INTEGER, count);

		for (size_t i = 0; i < count; i++) {
			if (records[i].key.size > 0)
				keys.integers[i] = sql_join_key_of(records[i].key);
			else
				sql_null_set(frame->context, &keys, &sql_bigint, i, count);
		}
		sql_frame_set(frame, step->columns.items[0], keys);
	}
	sql_pass_on(step, frame);
}

const struct sql_step_ops sql_read_rows_step = { sql_lay_out_carried, .read = read_rows };

struct spw_slice *sql_carried_rows(struct sql_step *step, struct sql_frame *frame)
{
	return sql_rows_write(frame->context, step->state, sql_evaluate_all(frame, step->carried),
			      frame->count);
}

static void write_rows(struct sql_step *step, struct sql_frame *frame)
{
	struct sql_expr *const *keys = (struct sql_expr *const *)step->keys.items;
	struct sql_vector *vectors = sql_take(frame->context, step->keys.count * sizeof(*vectors));
	enum sql_class *classes = sql_take(frame->context, step->keys.count * sizeof(*classes));
	const struct spw_slice *rows = sql_carried_rows(step, frame);

	for (size_t i = 0; i < step->keys.count; i++) {
		vectors[i] = sql_evaluate(frame, sql_arg(keys[i], 0));
		classes[i] = sql_expr_class(keys[i]);
	}
	for (size_t row = 0; row < frame->count; row++) {
		size_t bound = rows[row].size;
		uint8_t *room, *out;

		for (size_t i = 0; i < step->keys.count; i++)
			bound += sql_key_bound(classes[i],
					       sql_value_at(vectors[i], classes[i], row));
		out = room = sql_record_room(step, bound);
		for (size_t i = 0; i < step->keys.count; i++)
			out = sql_key_put(out, classes[i], sql_item_at(vectors[i], classes[i], row),
					  keys[i]->flags);
		sql_record_commit(step, room, out, mempcpy(out, rows[row].data, rows[row].size));
	}
}

const struct sql_step_ops sql_write_rows_step = { sql_lay_out_carried, write_rows };

static void write_keyed(struct sql_step *step, struct sql_frame *frame)
{
	struct sql_vector keys = sql_evaluate(frame, step->keys.items[0]);
	const struct spw_slice *rows = sql_carried_rows(step, frame);

	for (size_t row = 0; row < frame->count; row++) {
		bool is_null = sql_is_null_at(keys, row);
		uint8_t *room, *value;

		if (is_null && step->numbers.join != SQL_LEFT)
			continue;
		room = sql_record_room(step, sizeof(int64_t) + rows[row].size);
		value = is_null ? room : sql_join_key_put(room, keys.integers[row]);
		spw_copy(value, rows[row].data, rows[row].size);
		sql_record_commit(step, room, value, value + rows[row].size);
	}
}

const struct sql_step_ops sql_write_keyed_step = { sql_lay_out_carried, write_keyed };

/* The rows of the result are keys without values. */

static void emit_key(struct sql_step *step, struct spw_slice key)
{
	uint8_t *room = sql_record_room(step, key.size);
	uint8_t *end = mempcpy(room, key.data, key.size);

	sql_record_commit(step, room, end, end);
}

static void write_packed(struct sql_step *step, struct sql_frame *frame)
{
	const struct sql_vector *vectors = sql_evaluate_all(frame, step->carried);
	struct sql_text packed = { frame->context };

	for (size_t row = 0; row < frame->count; row++) {
		packed.size = 0;
		for (size_t i = 0; i < step->carried.count; i++) {
			const struct sql_expr *column = step->carried.items[i];

			sql_item_put(&packed, column->type,
				     sql_item_at(vectors[i], sql_expr_class(column), row));
		}
		emit_key(step, sql_text_slice(&packed));
	}
}

const struct sql_step_ops sql_write_packed_step = { .push = write_packed };

struct liner {
	struct spw_line line;
	struct spw_buffer text;
};

static void release_liner(struct spw_env *env, void *object)
{
	struct liner *liner = object;

	spw_buffer_release(env, &liner->line.text);
	spw_buffer_release(env, &liner->text);
}

static void start_text(struct sql_step *step)
{
	struct liner *liner = step->state = SQL_NEW(sql_context_in(step), struct liner);

	liner->line =
		(struct spw_line){ sql_context_in(step)->env, step->numbers.dialect, &liner->text };
	sql_defer(sql_context_in(step), release_liner, liner);
}

static void write_text(struct sql_step *step, struct sql_frame *frame)
{
	struct sql_context *context = frame->context;
	const struct sql_vector *vectors = sql_evaluate_all(frame, step->carried);
	struct liner *liner = step->state;

	for (size_t row = 0; row < frame->count; row++) {
		liner->text.size = 0;
		spw_line_begin(&liner->line);
		for (size_t i = 0; i < step->carried.count; i++) {
			const struct sql_expr *column = step->carried.items[i];
			const struct sql_expr *label = step->keys.items[i];
			struct sql_item item = sql_item_at(vectors[i], sql_expr_class(column), row);
			bool is_literal = true;
			struct spw_slice text = item.is_null
							? sql_no_bytes()
							: sql_value_text(context, column->type,
									 item.value, &is_literal);

			sql_check(context,
				  spw_line_put(&liner->line, label->constant.value.bytes.data, text,
					       is_literal));
		}
		sql_check(context, spw_line_end(&liner->line, false));
		emit_key(step, spw_buffer_slice(&liner->text));
	}
	if (liner->line.escaped > 0)
		sql_check(context, spw_counter_add(step->pipeline->call, SPW_ESCAPED_CELLS,
						   (int64_t)liner->line.escaped));
	liner->line.escaped = 0;
}

const struct sql_step_ops sql_write_text_step = { start_text, write_text };
