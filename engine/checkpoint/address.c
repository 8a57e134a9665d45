#include "engine/checkpoint/address.h"

#include "engine/checkpoint/workdir_lock.h"
#include "engine/checkpoint/workdir_names.h"

#include <errno.h>
#include <stdio.h>

struct search {
	struct spw_env *env;
	const struct spw_address *address;
	char *path;
	unsigned candidates;
	bool is_sure;
};

static bool read_address(struct spw_env *env, const char *directory, struct spw_address *address)
{
	char bytes[sizeof(*address) + 2] = { 0 };
	const char *folder = bytes + sizeof(address->name);
	char path[PATH_MAX];
	size_t got = 0;

	if (spw_path_join(path, directory, SPW_ADDRESS_NAME) != 0 ||
	    spw_try_read_start(env, path, bytes, sizeof(*address), &got) != 0)
		return false;
	memcpy(&address->name, bytes, sizeof(address->name));
	(void)snprintf(address->folder, PATH_MAX, "%.*s", PATH_MAX - 1, folder);
	(void)snprintf(address->parent, PATH_MAX, "%.*s", PATH_MAX - 1,
		       folder + strlen(folder) + 1);
	return address->parent[0] != '\0';
}

static size_t shared_length(const struct spw_address *address)
{
	size_t length = 0;

	while (address->folder[length] != '\0' &&
	       address->folder[length] == address->parent[length])
		length++;
	return length;
}

/* Whether the same way leads from the parent to the folder in both. */
static bool lie_alike(const struct spw_address *a, const struct spw_address *b)
{
	return strcmp(a->folder + shared_length(a), b->folder + shared_length(b)) == 0 &&
	       strcmp(a->parent + shared_length(a), b->parent + shared_length(b)) == 0;
}

static bool consider(void *argument, const char *name)
{
	struct search *search = argument;
	const struct spw_address *ours = search->address;
	struct spw_path_status status;
	struct spw_address theirs;
	char path[PATH_MAX];
	bool was_carried;

	if (!spw_ends_with(name, SPW_WORKDIR_SUFFIX) ||
	    spw_path_join(path, ours->parent, name) != 0)
		return true;
	if (!read_address(search->env, path, &theirs) || theirs.name != ours->name ||
	    spw_workdir_locked(search->env, path))
		return true;
	was_carried = strcmp(theirs.parent, ours->parent) != 0;
	if (!was_carried &&
	    spw_try_examine(search->env, theirs.folder, SPW_FOLLOW_LINKS, &status) != ENOENT)
		return true;
	memcpy(search->path, path, PATH_MAX);
	search->candidates++;
	search->is_sure = was_carried && lie_alike(ours, &theirs);
	return !search->is_sure;
}

int spw_address_find(struct spw_env *env, const struct spw_address *address, char path[PATH_MAX])
{
	struct search search = { env, address, path };

	/* A parent that may be written but not read just has nothing to adopt. */
	path[0] = '\0';
	(void)spw_try_list(env, address->parent, consider, &search);
	return search.is_sure || search.candidates == 1 ? SPW_OK : SPW_DONE;
}

int spw_address_write(struct spw_env *env, const struct spw_address *address, const char *directory)
{
	char bytes[sizeof(*address)];
	char *end = mempcpy(bytes, &address->name, sizeof(address->name));
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/" SPW_ADDRESS_NAME, directory);

	end = stpcpy(stpcpy(end, address->folder) + 1, address->parent) + 1;
	return rc < 0 ? rc : spw_path_write(env, path, spw_bytes(bytes, (size_t)(end - bytes)), 0);
}
