/* The flags come first. Each list follows as a count, and names that end with NUL. */
#include "formats/table/request.h"

int spw_table_request_pack(struct spw_env *env, const struct spw_table_request *request,
			   struct spw_buffer *packed)
{
	int rc = spw_buffer_append(env, packed, &request->flags, sizeof(request->flags));

	for (size_t i = 0; i < SPW_LIST_COUNT && rc == SPW_OK; i++) {
		const struct spw_name_list *list = &request->lists[i];
		uint64_t count = spw_name_list_view(list).count;

		rc = spw_buffer_append(env, packed, &count, sizeof(count));
		if (rc == SPW_OK && count > 0)
			rc = spw_buffer_append(env, packed, list->text.data, list->text.size);
	}
	return rc;
}

int spw_table_request_unpack(struct spw_env *env, struct spw_table_request *request,
			     const void *packed)
{
	const char *next = (const char *)packed + sizeof(request->flags);
	int rc = SPW_OK;

	memcpy(&request->flags, packed, sizeof(request->flags));
	for (size_t i = 0; i < SPW_LIST_COUNT && rc == SPW_OK; i++) {
		uint64_t count = spw_load64(next);

		for (next += sizeof(count); count > 0 && rc == SPW_OK; count--) {
			rc = spw_name_list_add(env, &request->lists[i], spw_string(next));
			next += strlen(next) + 1;
		}
	}
	return rc;
}

void spw_table_request_release(struct spw_env *env, struct spw_table_request *request)
{
	for (size_t i = 0; i < SPW_LIST_COUNT; i++)
		spw_name_list_release(env, &request->lists[i]);
}
