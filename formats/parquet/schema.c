/*
 * A footer lists the elements of its schema depth first. Lists and maps are groups around a
 * repeated element, and writers have differed in how: the rules here are those of the
 * specification's section on backward compatibility.
 */
#include "formats/parquet/schema.h"

#define MALFORMED "its schema is malformed"

struct reading {
	struct spw_thrift_reader *reader;
	struct spw_arena *arena;
	const struct spw_element *next, *end;
	size_t leaf_count;
};

struct levels {
	uint8_t repetition, reached, defined;
	uint8_t depth;
};

static void *refuse(const struct reading *reading, const char *fault)
{
	spw_thrift_refuse(reading->reader, fault);
	return NULL;
}

static struct spw_node *new_node(struct reading *reading, const struct spw_type *type,
				 struct levels levels)
{
	struct spw_node *node = type != NULL ? spw_arena_take(reading->arena, sizeof(*node)) : NULL;

	if (node != NULL)
		*node = (struct spw_node){ *type, levels.repetition, levels.reached,
					   levels.defined };
	else if (reading->reader->rc == SPW_OK)
		reading->reader->rc = SPW_EMEMORY;
	return node;
}

/* The levels of the items of a list that has these. */
static struct levels inside(struct levels list)
{
	return (struct levels){ list.repetition + 1, list.defined + 1, list.defined + 1,
				list.depth + 1 };
}

static struct spw_node *read_field(struct reading *reading, struct levels parent);
static struct spw_node *read_value(struct reading *reading, struct levels levels);

static struct spw_node *read_leaf(struct reading *reading, struct levels levels)
{
	const struct spw_element *element = reading->next++;
	struct spw_node *node;

	if (element->physical == PHYSICAL_NONE)
		return refuse(reading, "a group in its schema has no columns");
	node = new_node(reading, spw_type_new(reading->arena, spw_element_type(element)), levels);
	if (node == NULL)
		return NULL;
	node->physical = element->physical;
	node->width = spw_element_width(element);
	node->leaf = (uint32_t)reading->leaf_count++;
	node->is_too_precise =
		node->type.kind == SPW_KIND_DECIMAL &&
		spw_max(element->annotation.first, element->annotation.second) > SPW_LONG_DECIMAL;
	return node;
}

static struct spw_node *read_struct(struct reading *reading, struct levels levels)
{
	size_t count = reading->next++->children;
	struct spw_type model = { .name = "", .kind = SPW_KIND_STRUCT, .child_count = count };
	struct levels inner = levels;
	const struct spw_type **fields;

	if (count > (size_t)(reading->end - reading->next))
		return refuse(reading, MALFORMED);
	fields = spw_arena_take(reading->arena, count * sizeof(void *));
	inner.depth++;
	for (size_t i = 0; fields != NULL && i < count; i++) {
		const struct spw_node *field = read_field(reading, inner);

		if (field == NULL)
			return NULL;
		fields[i] = &field->type;
	}
	model.children = fields;
	return new_node(reading, fields != NULL ? &model : NULL, levels);
}

static struct spw_node *new_list(struct reading *reading, enum spw_kind kind, struct spw_node *item,
				 struct levels levels)
{
	const struct spw_type *child;

	if (item == NULL)
		return NULL;
	item->type.name = kind == SPW_KIND_MAP ? "key_value" : "element";
	child = &item->type;
	return new_node(reading, spw_type_nest(reading->arena, kind, &child, 1), levels);
}

/* For a repeated element that is itself the item. */
static struct spw_node *read_repeats(struct reading *reading, struct levels list)
{
	struct spw_node *item = read_value(reading, inside(list));

	if (item != NULL)
		item->type.required = true;
	return new_list(reading, SPW_KIND_ARRAY, item, list);
}

static struct spw_node *read_map(struct reading *reading, struct levels levels)
{
	struct spw_node *entries = read_struct(reading, inside(levels));

	if (entries == NULL)
		return NULL;
	entries->type.required = true;
	/* Nodes are immutable only once the schema has been read. */
	((struct spw_type *)entries->type.children[0])->name = "key";
	((struct spw_type *)entries->type.children[1])->name = "value";
	return new_list(reading, SPW_KIND_MAP, entries, levels);
}

/* Whether the repeated element only wraps the item. */
static bool is_wrapper(const struct reading *reading, const struct spw_element *list)
{
	const struct spw_element *repeated = reading->next;
	size_t size = strlen(list->name);

	if (repeated->children != 1 || repeated + 1 == reading->end ||
	    repeated[1].repetition == REPETITION_REPEATED || strcmp(repeated->name, "array") == 0)
		return false;
	return strncmp(repeated->name, list->name, size) != 0 ||
	       strcmp(repeated->name + size, "_tuple") != 0;
}

/* Takes the next element, whatever its repetition, and all below it. */
static struct spw_node *read_value(struct reading *reading, struct levels levels)
{
	const struct spw_element *element = reading->next;
	unsigned logical = element->annotation.logical;

	if (levels.depth >= SPW_TYPE_DEPTH_LIMIT)
		return refuse(reading, "its columns are nested deeper than the limit of 64");
	if (element->children == 0)
		return read_leaf(reading, levels);
	if ((logical != LOGICAL_LIST && logical != LOGICAL_MAP) || element->children != 1 ||
	    element + 1 == reading->end || element[1].repetition != REPETITION_REPEATED)
		return read_struct(reading, levels);
	reading->next++;
	if (logical == LOGICAL_MAP && reading->next->children == 2)
		return read_map(reading, levels);
	if (!is_wrapper(reading, element))
		return read_repeats(reading, levels);
	reading->next++;
	return new_list(reading, SPW_KIND_ARRAY, read_field(reading, inside(levels)), levels);
}

static struct spw_node *read_field(struct reading *reading, struct levels parent)
{
	const struct spw_element *element = reading->next;
	struct spw_node *node;

	if (element == reading->end)
		return refuse(reading, MALFORMED);
	parent.defined += element->repetition == REPETITION_OPTIONAL;
	node = element->repetition == REPETITION_REPEATED ? read_repeats(reading, parent)
							  : read_value(reading, parent);
	if (node != NULL) {
		node->type.name = element->name;
		node->type.required = element->repetition != REPETITION_OPTIONAL;
	}
	return node;
}

void spw_schema_read(struct spw_thrift_reader *reader, uint64_t count, struct spw_arena *arena,
		     struct spw_schema *schema)
{
	struct spw_buffer elements = { 0 };
	struct spw_buffer name = { 0 };

	if (count == 0)
		spw_thrift_refuse(reader, MALFORMED);
	for (uint64_t i = 0; i < count && reader->rc == SPW_OK; i++) {
		struct spw_element element;

		spw_element_read(reader, arena, &name, &element);
		if (reader->rc == SPW_OK)
			reader->rc = spw_buffer_append(reader->env, &elements, &element,
						       sizeof(element));
	}
	if (reader->rc == SPW_OK && elements.data != NULL) {
		const struct spw_element *first = SPW_ITEMS(elements, struct spw_element);
		struct reading reading = { reader, arena, first, first + count };
		const struct spw_node *root = read_struct(&reading, (struct levels){ 0 });

		if (root == NULL || reading.next != reading.end)
			spw_thrift_refuse(reader, MALFORMED);
		else
			*schema = (struct spw_schema){ &root->type, reading.leaf_count };
	}
	spw_buffer_release(reader->env, &name);
	spw_buffer_release(reader->env, &elements);
}

size_t spw_count_leaves(const struct spw_type *type)
{
	size_t count = !spw_kind_is_nested(type->kind);

	for (size_t i = 0; i < type->child_count; i++)
		count += spw_count_leaves(type->children[i]);
	return count;
}

/* Writing */

static size_t count_elements(const struct spw_type *type)
{
	size_t count = 1 + (type->kind == SPW_KIND_ARRAY);

	for (size_t i = 0; i < type->child_count; i++)
		count += count_elements(type->children[i]);
	return count;
}

static void write_field(struct spw_thrift_writer *writer, const struct spw_type *type,
			bool is_repeated)
{
	struct spw_element element = { type->name, PHYSICAL_NONE, .children = type->child_count };
	const struct spw_element items = { SPW_LIST_GROUP, PHYSICAL_NONE, REPETITION_REPEATED,
					   .children = 1 };

	if (!spw_kind_is_nested(type->kind))
		element = spw_element_of(type);
	else if (type->kind != SPW_KIND_STRUCT)
		element.annotation.logical =
			type->kind == SPW_KIND_MAP ? LOGICAL_MAP : LOGICAL_LIST;
	element.repetition = type->required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
	if (is_repeated)
		element.repetition = REPETITION_REPEATED;
	spw_element_write(writer, &element, false);
	if (type->kind == SPW_KIND_ARRAY)
		spw_element_write(writer, &items, false);
	for (size_t i = 0; i < type->child_count; i++)
		write_field(writer, type->children[i], type->kind == SPW_KIND_MAP);
}

void spw_schema_write(struct spw_thrift_writer *writer, const struct spw_type *columns)
{
	const struct spw_element root = { "schema", PHYSICAL_NONE,
					  .children = columns->child_count };

	spw_thrift_put_list(writer, FILE_SCHEMA, THRIFT_STRUCT, count_elements(columns));
	spw_element_write(writer, &root, true);
	for (size_t i = 0; i < columns->child_count; i++)
		write_field(writer, columns->children[i], false);
}
