#include "engine/query/operators/program.h"

#include "engine/query/functions/function.h"

#define LISTS_OF(step)                                                                             \
	{                                                                                          \
		&(step)->carried, &(step)->joined, &(step)->columns, &(step)->values,              \
			&(step)->keys, &(step)->conditions                                         \
	}

_Static_assert(sizeof(struct sql_step_numbers) == 48, "the numbers of a step have padding");

/* A type or a column is spelled out where it first occurs, and later known by its number. */
struct packer {
	struct sql_text out;
	struct sql_list types;
	uint32_t *slots; /* by a column's number: one more than its new one */
	uint32_t slot_count;
};

static void put_number(struct packer *packer, size_t number)
{
	uint8_t *start = (uint8_t *)sql_text_room(&packer->out, SPW_VARINT_BOUND);

	packer->out.size += (size_t)(spw_varint_put(start, number) - start);
}

static void put_bytes(struct packer *packer, struct spw_slice bytes)
{
	put_number(packer, bytes.size);
	sql_text_add(&packer->out, bytes);
}

static void put_type(struct packer *packer, const struct spw_type *type)
{
	size_t index = 0;

	while (index < packer->types.count && !spw_type_equal(packer->types.items[index], type))
		index++;
	put_number(packer, index);
	if (index == packer->types.count) {
		sql_add(packer->out.context, &packer->types, type);
		put_bytes(packer, spw_string(sql_type_name(packer->out.context, type)));
	}
}

static void put_exprs(struct packer *packer, struct sql_list exprs);

static void put_expr(struct packer *packer, const struct sql_expr *expr)
{
	assert(expr->kind < SQL_PARAMETER);
	put_number(packer, expr->kind);
	put_type(packer, expr->type);
	if (expr->kind == SQL_COLUMN) {
		if (packer->slots[expr->number] == 0)
			packer->slots[expr->number] = ++packer->slot_count;
		put_number(packer, packer->slots[expr->number] - 1);
	} else if (expr->kind == SQL_CONSTANT) {
		put_number(packer, expr->constant.is_null);
		put_bytes(packer, sql_expr_class(expr) == SQL_BYTES
					  ? expr->constant.value.bytes
					  : spw_bytes(&expr->constant.value,
						      sql_size_of(sql_expr_class(expr))));
	} else {
		put_number(packer,
			   expr->function != NULL ? sql_function_number(expr->function) + 1 : 0);
		put_number(packer, expr->flags);
		put_bytes(packer, spw_int_value(&expr->number));
		put_exprs(packer, expr->args);
	}
}

static void put_exprs(struct packer *packer, struct sql_list exprs)
{
	put_number(packer, exprs.count);
	SQL_EACH (const struct sql_expr, expr, exprs)
		put_expr(packer, expr);
}

struct spw_slice sql_program_pack(struct sql_context *context, struct sql_list steps)
{
	struct packer packer = { { context },
				 .slots = sql_take_zeros(context, (size_t)context->column_count *
									  sizeof(uint32_t)) };

	put_number(&packer, steps.count);
	SQL_EACH (struct sql_step, step, steps) {
		struct sql_list *lists[] = LISTS_OF(step);

		put_bytes(&packer, spw_bytes(&step->numbers, sizeof(step->numbers)));
		for (size_t i = 0; i < SPW_COUNT(lists); i++)
			put_exprs(&packer, *lists[i]);
	}
	return sql_text_slice(&packer.out);
}

struct unpacker {
	struct sql_context *context;
	const uint8_t *at;
	struct sql_list types, columns;
};

static size_t take_number(struct unpacker *unpacker)
{
	size_t number;

	unpacker->at = spw_varint_get(unpacker->at, &number);
	return number;
}

static struct spw_slice take_bytes(struct unpacker *unpacker)
{
	size_t size = take_number(unpacker);

	unpacker->at += size;
	return spw_bytes(unpacker->at - size, size);
}

static const struct spw_type *take_type(struct unpacker *unpacker)
{
	struct sql_context *context = unpacker->context;
	size_t index = take_number(unpacker);

	if (index == unpacker->types.count)
		sql_add(context, &unpacker->types,
			sql_need(context,
				 spw_type_parse(&context->arena,
						sql_copy(context, take_bytes(unpacker)).data)));
	return sql_at(unpacker->types, index);
}

static struct sql_list take_exprs(struct unpacker *unpacker);

static struct sql_expr *take_expr(struct unpacker *unpacker)
{
	struct sql_context *context = unpacker->context;
	struct sql_expr model = { .kind = (enum sql_expr_kind)take_number(unpacker) };
	size_t number;

	model.type = take_type(unpacker);
	number = take_number(unpacker);
	if (model.kind == SQL_COLUMN) {
		if (number == unpacker->columns.count)
			sql_add(context, &unpacker->columns, sql_column(context, model.type, NULL));
		return sql_at(unpacker->columns, number);
	}
	if (model.kind == SQL_CONSTANT) {
		struct sql_item item = { .value.bytes = take_bytes(unpacker), .is_null = number };

		if (sql_class_of(model.type) != SQL_BYTES)
			memmove(&item.value, item.value.bytes.data, item.value.bytes.size);
		return sql_constant(context, model.type, item);
	}
	model.function = number > 0 ? sql_function_at((uint32_t)number - 1) : NULL;
	model.flags = (unsigned)take_number(unpacker);
	model.number = spw_value_int(take_bytes(unpacker));
	return sql_expr_with(context, &model, take_exprs(unpacker));
}

static struct sql_list take_exprs(struct unpacker *unpacker)
{
	struct sql_list exprs = { 0 };

	for (size_t left = take_number(unpacker); left > 0; left--)
		sql_add(unpacker->context, &exprs, take_expr(unpacker));
	return exprs;
}

struct sql_step *sql_program_unpack(struct sql_context *context, const void *packed, size_t *count)
{
	struct unpacker unpacker = { context, packed };
	struct sql_step *steps;

	assert(context->column_count == 0);
	*count = take_number(&unpacker);
	steps = sql_new(context, *count * sizeof(*steps));
	for (struct sql_step *step = steps; step < steps + *count; step++) {
		struct sql_list *lists[] = LISTS_OF(step);

		memcpy(&step->numbers, take_bytes(&unpacker).data, sizeof(step->numbers));
		for (size_t i = 0; i < SPW_COUNT(lists); i++)
			*lists[i] = take_exprs(&unpacker);
	}
	return steps;
}
