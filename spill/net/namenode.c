#include "spill/net/namenode.h"

#include "spill/hash.h"
#include "spill/net/session.h"
#include "spill/net/settings_file.h"
#include "spill/net/text.h"
#include "spill/net/xml.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define HTTP_PORT "9870"
#define HTTPS_PORT "9871"
#define VALUE_SIZE 272

struct configuration {
	char *files[2]; /* core-site.xml and hdfs-site.xml, or NULL */
	bool is_secure;
};

struct lookup {
	const char *wanted;
	char *found;
	bool is_wanted;
	char value[VALUE_SIZE];
};

static bool take_element(void *argument, const char *name, char *text)
{
	struct lookup *lookup = argument;

	text = spw_trim(text);
	if (strcmp(name, "name") == 0) {
		lookup->is_wanted = strcmp(text, lookup->wanted) == 0;
	} else if (strcmp(name, "value") == 0) {
		(void)spw_copy_string(lookup->value, VALUE_SIZE, text);
	} else if (strcmp(name, "property") == 0) {
		if (lookup->is_wanted)
			memcpy(lookup->found, lookup->value, VALUE_SIZE);
		/* The next property may have no value. */
		lookup->value[0] = '\0';
	}
	return true;
}

/* Gives the last value of the property whose name is formatted, or an empty one. */
SPW_PRINTF(3, 4)
static bool look_up(const struct configuration *configuration, char value[VALUE_SIZE],
		    const char *format, ...)
{
	char name[3 * VALUE_SIZE];
	struct lookup lookup = { name, value };
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	value[0] = '\0';
	for (size_t i = 0; i < SPW_COUNT(configuration->files); i++) {
		if (configuration->files[i] != NULL)
			(void)spw_xml_visit(spw_string(configuration->files[i]), take_element,
					    &lookup);
	}
	return value[0] != '\0';
}

static int read_configuration(struct spw_env *env, struct configuration *configuration)
{
	static const char *const names[] = { "core-site.xml", "hdfs-site.xml" };
	const char *folder = spw_variable(env, "HADOOP_CONF_DIR");
	int cause = 0;

	for (size_t i = 0; folder != NULL && cause == 0 && i < SPW_COUNT(names); i++) {
		char path[PATH_MAX];

		cause = spw_path_join(path, folder, names[i]);
		if (cause == 0)
			cause = spw_read_settings(env, path, &configuration->files[i]);
	}
	return cause;
}

/* Takes the host from the first address, and the port from the second, if that has one. */
static void add_address(struct spw_namenodes *namenodes, bool is_secure, const char *with_host,
			const char *with_port)
{
	const char *port = with_port + spw_host_length(with_port);

	if (*port == '\0')
		port = is_secure ? ":" HTTPS_PORT : ":" HTTP_PORT;
	if (namenodes->count < SPW_MOST_NAMENODES)
		(void)snprintf(namenodes->addresses[namenodes->count++],
			       sizeof(*namenodes->addresses), "%s://%.*s%.8s",
			       is_secure ? "https" : "http", spw_host_length(with_host), with_host,
			       port);
}

/* A name service stands for several NameNodes, of which one is active, or else for a single one. */
static void add_name_service(struct spw_namenodes *namenodes,
			     const struct configuration *configuration, const char *service)
{
	const char *protocol = configuration->is_secure ? "https" : "http";
	char ids[VALUE_SIZE], address[VALUE_SIZE];
	char *rest = ids;

	(void)look_up(configuration, ids, "dfs.ha.namenodes.%s", service);
	for (const char *id; (id = strsep(&rest, ", ")) != NULL;) {
		if (look_up(configuration, address, "dfs.namenode.%s-address.%s%s%s", protocol,
			    service, *id != '\0' ? "." : "", id))
			add_address(namenodes, configuration->is_secure, address, address);
	}
}

/* An hdfs:// path has the port for RPC. The HTTP address in the settings is the default cluster's.
 */
static void add_by_rpc_address(struct spw_namenodes *namenodes,
			       const struct configuration *configuration, const char *authority,
			       const char *default_authority)
{
	int length = spw_host_length(authority);
	bool is_default = *default_authority == '\0' ||
			  (spw_host_length(default_authority) == length &&
			   strncasecmp(default_authority, authority, (size_t)length) == 0);
	char address[VALUE_SIZE] = "";
	bool names_host;

	if (is_default)
		(void)look_up(configuration, address, "dfs.namenode.%s-address",
			      configuration->is_secure ? "https" : "http");
	names_host = *default_authority != '\0' && spw_host_length(address) > 0 &&
		     !spw_starts_with(address, "0.0.0.0:");
	add_address(namenodes, configuration->is_secure, names_host ? address : authority, address);
}

static int resolve(struct spw_env *env, struct configuration *configuration, const char *path,
		   const char *authority, struct spw_namenodes *namenodes)
{
	bool is_for_rpc = strncasecmp(path, "hdfs:", strlen("hdfs:")) == 0;
	struct spw_url_parts usual = { .authority = "" };
	char value[VALUE_SIZE];

	if (is_for_rpc && look_up(configuration, value, "dfs.http.policy"))
		configuration->is_secure = strcasecmp(value, "HTTPS_ONLY") == 0;
	if (look_up(configuration, value, "fs.defaultFS") && spw_starts_with(value, "hdfs://"))
		(void)spw_url_split(value, &usual);
	if (*authority == '\0') {
		authority = usual.authority;
		is_for_rpc = true;
	}
	if (*authority == '\0')
		return spw_refusal(env, ENODEV,
				   "it names no NameNode, and HADOOP_CONF_DIR has no fs.defaultFS");
	add_name_service(namenodes, configuration, authority);
	if (namenodes->count == 0 && is_for_rpc)
		add_by_rpc_address(namenodes, configuration, authority, usual.authority);
	else if (namenodes->count == 0)
		add_address(namenodes, configuration->is_secure, authority, authority);
	return spw_session_save(env, SPW_SESSION_HADOOP, namenodes, sizeof(*namenodes));
}

int spw_namenodes_find(struct spw_env *env, const char *path, struct spw_namenodes *namenodes)
{
	struct configuration configuration = { .is_secure = *path == 's' || *path == 'S' };
	struct spw_url_parts url;
	int cause = spw_url_split(path, &url);
	uint64_t key = spw_hash(url.authority, strlen(url.authority), spw_scheme_length(path));

	if (cause != 0)
		return cause;
	spw_session_load(env, SPW_SESSION_HADOOP, namenodes, sizeof(*namenodes));
	if (namenodes->count > 0 && namenodes->key == key)
		return 0;
	*namenodes = (struct spw_namenodes){ .key = key };
	cause = read_configuration(env, &configuration);
	if (cause == 0)
		cause = resolve(env, &configuration, path, url.authority, namenodes);
	for (size_t i = 0; i < SPW_COUNT(configuration.files); i++)
		free(configuration.files[i]);
	return cause;
}

void spw_namenodes_fail_over(struct spw_env *env, struct spw_namenodes *namenodes)
{
	namenodes->active = (namenodes->active + 1) % namenodes->count;
	/* If this fails, other requests find out for themselves. */
	(void)spw_session_save(env, SPW_SESSION_HADOOP, namenodes, sizeof(*namenodes));
}
