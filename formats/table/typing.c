#include "formats/table/typing.h"

int spw_typing_init(struct spw_env *env, struct spw_typing *typing,
		    const struct spw_table_request *request)
{
	struct spw_names types = spw_request_list(request, SPW_LIST_TYPES);
	struct spw_names names = spw_request_list(request, SPW_LIST_WRITTEN);
	int rc = SPW_OK;

	typing->arena.env = typing->parser.env = env;
	if (types.count == 0)
		return SPW_OK;
	typing->columns = spw_arena_take(&typing->arena, types.count * sizeof(*typing->columns));
	typing->vectors = spw_arena_take(&typing->arena, types.count * sizeof(*typing->vectors));
	if (typing->columns == NULL || typing->vectors == NULL)
		return SPW_EMEMORY;
	for (size_t i = 0; i < types.count && rc == SPW_OK; i++) {
		struct spw_typed_column *column = &typing->columns[typing->count];
		const struct spw_type *type;

		if (types.items[i][0] == '\0')
			continue;
		type = spw_type_named(&typing->arena,
				      spw_type_parse(&typing->arena, types.items[i]),
				      names.items[i]);
		if (type == NULL)
			return (int)env->error.code;
		typing->count++;
		column->written = i;
		column->is_declared = spw_name_list_index(&request->lists[SPW_LIST_DECLARED],
							  spw_string(names.items[i])) >= 0;
		rc = spw_builder_init(env, &column->builder, type);
	}
	return rc;
}

void spw_typing_release(struct spw_env *env, struct spw_typing *typing)
{
	for (size_t i = 0; i < typing->count; i++)
		spw_builder_release(env, &typing->columns[i].builder);
	spw_buffer_release(env, &typing->parser.room);
	spw_buffer_release(env, &typing->room);
	spw_arena_release(&typing->arena);
}
