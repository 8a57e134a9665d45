#include "spill/net/variables.h"

#include "spill/fs/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define LONGEST_NAME 255

static bool is_for_network(const char *variable)
{
	/* SPILLWAY_HELD_ is for a host's own secrets, which reach its fork server in the same way.
	 */
	static const char *const starts[] = {
		"AWS_",           "HADOOP_",           "HOME=",           "SPILLWAY_FS_",
		"SPILLWAY_HELD_", "SPILLWAY_NETWORK_", "SPILLWAY_LEASE_", "SSL_CERT_",
		"CURL_CA_BUNDLE="
	};
	size_t length = strcspn(variable, "=");

	if (variable[length] != '=' || length > LONGEST_NAME)
		return false;
	for (size_t i = 0; i < SPW_COUNT(starts); i++) {
		if (spw_starts_with(variable, starts[i]))
			return true;
	}
	return length > strlen("_proxy") &&
	       strncasecmp(variable + length - strlen("_proxy"), "_proxy", strlen("_proxy")) == 0;
}

size_t spw_variables_gather(char *list, size_t capacity)
{
	size_t total = 0;

	for (char **variable = environ; variable != NULL && *variable != NULL; variable++) {
		size_t size = is_for_network(*variable) ? strlen(*variable) + 1 : 0;

		if (size > 0 && total + size <= capacity)
			memcpy(list + total, *variable, size);
		total += size;
	}
	return total;
}

/* Returns the value. */
static const char *split(const char *variable, char name[LONGEST_NAME + 1])
{
	int length = (int)strcspn(variable, "=");

	(void)snprintf(name, LONGEST_NAME + 1, "%.*s", length, variable);
	return variable + length + 1;
}

bool spw_variables_adopt(struct spw_slice list)
{
	char name[LONGEST_NAME + 1];

	for (size_t i = 0; environ[i] != NULL;) {
		if (!is_for_network(environ[i])) {
			i++;
			continue;
		}
		(void)split(environ[i], name);
		if (unsetenv(name) != 0)
			return false;
	}
	for (const char *variable; (variable = spw_take_string(&list)) != NULL;) {
		const char *value = split(variable, name);

		if (setenv(name, value, 1) != 0)
			return false;
	}
	return true;
}
