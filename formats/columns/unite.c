/* formats/columns/unite.c - one type for a column that files store in different ones. */
#include "formats/columns/type.h"

#define DOUBLE_DIGITS 15 /* a double holds any number of so many digits */

/* For integers and decimals: the most digits before the point. */
static unsigned whole_digits(const struct spw_type *type)
{
	static const uint8_t by_width[] = { [1] = 3, [2] = 5, [4] = 10, [8] = 19 };

	if (type->kind == SPW_KIND_DECIMAL)
		return type->precision - type->scale;
	return by_width[type->width] + (type->kind == SPW_KIND_UINT64);
}

/* Where no number type holds both without loss, their text does. `a` has the lesser kind. */
static struct spw_type unite_numbers(const struct spw_type *a, const struct spw_type *b)
{
	size_t width = spw_max(spw_type_signed_width(a), spw_type_signed_width(b));
	unsigned scale = spw_max(a->scale, b->scale);
	unsigned precision;

	if (spw_kind_is_floating(a->kind) ||
	    (spw_kind_is_unsigned(a->kind) && spw_kind_is_unsigned(b->kind)))
		return (struct spw_type){ .kind = b->kind };
	/* Writers that guess types store a column as 64-bit integers until it has a null. */
	if (spw_kind_is_floating(b->kind))
		return (struct spw_type){ .kind = a->kind != SPW_KIND_DECIMAL ||
								  a->precision <= DOUBLE_DIGITS
							  ? SPW_KIND_DOUBLE
							  : SPW_KIND_STRING };
	if (b->kind != SPW_KIND_DECIMAL && width <= sizeof(int64_t))
		return (struct spw_type){ .kind = SPW_KIND_INT8 + __builtin_ctzll(width) };
	precision = spw_max(whole_digits(a), whole_digits(b)) + scale;
	if (precision > SPW_LONG_DECIMAL)
		return (struct spw_type){ .kind = SPW_KIND_STRING };
	return (struct spw_type){ .kind = SPW_KIND_DECIMAL,
				  .precision = precision,
				  .scale = scale };
}

static bool is_bytes(const struct spw_type *type)
{
	return type->kind >= SPW_KIND_FIXED_BINARY && type->kind <= SPW_KIND_STRING;
}

/* For two different types, of which `a` has the lesser kind. */
static struct spw_type unite_scalars(const struct spw_type *a, const struct spw_type *b)
{
	struct spw_type finer = { .kind = b->kind,
				  .scale = spw_max(a->scale, b->scale),
				  .zoned = a->zoned || b->zoned };

	if (spw_kind_is_number(a->kind) && spw_kind_is_number(b->kind))
		return unite_numbers(a, b);
	if (spw_type_is_moment(a) && b->kind == SPW_KIND_TIMESTAMP96)
		return (struct spw_type){ .kind = SPW_KIND_TIMESTAMP96 };
	if ((spw_type_is_moment(a) && spw_type_is_moment(b)) ||
	    (a->kind == SPW_KIND_TIME && b->kind == a->kind))
		return finer;
	return (struct spw_type){ .kind = is_bytes(a) && is_bytes(b) ? SPW_KIND_BINARY
								     : SPW_KIND_STRING };
}

static const struct spw_type *as_optional(struct spw_arena *arena, const struct spw_type *type)
{
	struct spw_type model = *type;

	model.required = false;
	return type->required ? spw_type_new(arena, model) : type;
}

static struct spw_type *unite_children(struct spw_arena *arena, const struct spw_type *a,
				       const struct spw_type *b)
{
	const struct spw_type **fields =
		spw_new(arena->env, (a->child_count + b->child_count) * sizeof(void *));
	struct spw_type *united;
	size_t count = 0;

	if (fields == NULL)
		return NULL;
	for (; count < a->child_count; count++) {
		const struct spw_type *field = a->children[count];
		int twin = spw_type_field(b, spw_string(field->name), count);

		fields[count] = twin >= 0 ? spw_type_unite(arena, field, b->children[twin])
					  : as_optional(arena, field);
	}
	for (size_t i = 0; i < b->child_count; i++) {
		if (spw_type_field(a, spw_string(b->children[i]->name), i) < 0)
			fields[count++] = as_optional(arena, b->children[i]);
	}
	united = spw_type_nest(arena, a->kind, fields, count);
	spw_delete(arena->env, (void *)fields);
	return united;
}

const struct spw_type *spw_type_unite(struct spw_arena *arena, const struct spw_type *a,
				      const struct spw_type *b)
{
	struct spw_type *united;

	if (a->kind == SPW_KIND_NULL || b->kind == SPW_KIND_NULL)
		return as_optional(arena, a->kind == SPW_KIND_NULL ? b : a);
	if (a->kind == b->kind && spw_kind_is_nested(a->kind))
		united = unite_children(arena, a, b);
	else if (spw_type_equal(a, b))
		return b->required ? a : as_optional(arena, a);
	else
		united = spw_type_new(arena, a->kind < b->kind ? unite_scalars(a, b)
							       : unite_scalars(b, a));
	if (united != NULL) {
		united->name = a->name;
		united->required = a->required && b->required;
	}
	return united;
}
