#include "formats/json/paths.h"

struct route {
	size_t path, head;
	const char *rest; /* the path inside the head's value, or NULL for that value itself */
};

static int add_route(struct spw_env *env, struct spw_json_paths *paths, const char *path,
		     const char *head_end)
{
	struct spw_slice head = spw_bytes(path, (size_t)(head_end - path));
	struct route route = { .path = paths->count, .rest = *head_end ? head_end + 1 : NULL };
	int rc = spw_name_list_include(env, &paths->heads, head);

	if (rc < 0)
		return rc;
	route.head = (size_t)spw_name_list_index(&paths->heads, head);
	return spw_buffer_append(env, &paths->routes, &route, sizeof(route));
}

int spw_json_paths_add(struct spw_env *env, struct spw_json_paths *paths, struct spw_names names,
		       bool may_nest)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < names.count && rc == SPW_OK; i++, paths->count++) {
		const char *path = names.items[i];

		rc = add_route(env, paths, path, strchr(path, '\0'));
		for (const char *dot = strchr(path, '.'); may_nest && dot != NULL && rc == SPW_OK;
		     dot = strchr(dot + 1, '.'))
			rc = add_route(env, paths, path, dot);
	}
	if (rc < 0)
		return rc;
	return spw_buffer_reserve(env, &paths->values,
				  spw_name_list_count(&paths->heads) * sizeof(struct spw_slice));
}

void spw_json_paths_release(struct spw_env *env, struct spw_json_paths *paths)
{
	spw_name_list_release(env, &paths->heads);
	spw_buffer_release(env, &paths->values);
	spw_buffer_release(env, &paths->routes);
	spw_buffer_release(env, &paths->scratch);
}

/* Recurses once for each dot in the path, however deep the data is. */
int spw_json_find(struct spw_env *env, struct spw_slice object, const char *path,
		  struct spw_buffer *scratch, struct spw_slice *value)
{
	struct spw_json_scanner scanner = spw_json_scan(object);
	struct spw_json_member member;
	size_t path_size = strlen(path);
	size_t head_size = 0; /* of the name under which `*value` was found */
	int rc = SPW_OK;

	*value = spw_bytes(object.data, 0);
	while (rc == SPW_OK && spw_json_next(&scanner, &member)) {
		struct spw_slice name;

		rc = spw_json_name(env, &member, scratch, &name);
		if (rc < 0 || name.size > path_size || memcmp(name.data, path, name.size) != 0 ||
		    (value->size > 0 && name.size != head_size))
			continue;
		head_size = name.size;
		if (name.size == path_size)
			*value = member.value;
		else if (path[name.size] == '.')
			rc = spw_json_find(env, member.value, path + name.size + 1, scratch, value);
	}
	return rc;
}

static int find_heads(struct spw_env *env, struct spw_json_paths *paths,
		      struct spw_json_scanner *scanner)
{
	struct spw_slice *values = SPW_ITEMS(paths->values, struct spw_slice);
	struct spw_json_member member;

	for (size_t i = 0; i < spw_name_list_count(&paths->heads); i++)
		values[i].size = 0;
	while (spw_json_next(scanner, &member)) {
		struct spw_slice name;
		int rc = spw_json_name(env, &member, &paths->scratch, &name);
		int head;

		if (rc < 0)
			return rc;
		head = spw_name_list_index(&paths->heads, name);
		if (head >= 0)
			values[head] = member.value;
	}
	return SPW_OK;
}

int spw_json_paths_find(struct spw_env *env, struct spw_json_paths *paths,
			struct spw_json_scanner *scanner, struct spw_slice *values)
{
	const struct route *routes = SPW_ITEMS(paths->routes, struct route);
	int rc = find_heads(env, paths, scanner);

	for (size_t i = 0; i < paths->count; i++)
		values[i] = spw_bytes(scanner->start, 0);
	for (size_t i = 0; i < SPW_LENGTH(paths->routes, struct route) && rc == SPW_OK; i++) {
		struct spw_slice found = SPW_ITEMS(paths->values, struct spw_slice)[routes[i].head];
		struct spw_slice *value = &values[routes[i].path];

		if (found.size > 0 && routes[i].rest != NULL)
			rc = spw_json_find(env, found, routes[i].rest, &paths->scratch, &found);
		/* If a line has both "a.b" and a b inside a, the earlier counts. */
		if (found.size > 0 && (value->size == 0 || found.data < value->data))
			*value = found;
	}
	return rc;
}
