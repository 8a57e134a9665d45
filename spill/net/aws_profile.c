#include "spill/net/aws_profile.h"

#include "spill/net/session.h"
#include "spill/net/settings_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t\r"

/* Takes what lies between the brackets. */
static bool is_section_of(const struct spw_aws_profile *profile, char *title)
{
	title[strcspn(title, "]")] = '\0';
	title = spw_trim(title);
	if (spw_starts_with(title, "profile "))
		title = spw_trim(title + strlen("profile "));
	return strcmp(title, profile->name) == 0;
}

/* Returns whether the text has the profile. Lines below a service other than S3 are left out. */
static bool take_settings(struct spw_aws_profile *profile, char *text)
{
	bool was_found = false, is_inside = false, is_for_other_service = false;

	for (char *line; (line = strsep(&text, "\n")) != NULL;) {
		bool is_indented = strspn(line, BLANKS) > 0;
		char *value = strchr(line, '=');

		line += strspn(line, BLANKS);
		if (*line == '[') {
			is_inside = is_section_of(profile, line + 1);
			is_for_other_service = false;
			was_found |= is_inside;
		} else if (is_inside && value != NULL && *line != '#' && *line != ';' &&
			   !(is_indented && is_for_other_service)) {
			*value = '\0';
			value = spw_trim(value + 1);
			line = spw_trim(line);
			is_for_other_service = *value == '\0' && strcmp(line, "s3") != 0;
			spw_text_add(&profile->settings, "%s%c%s%c", line, '\0', value, '\0');
		}
	}
	return was_found;
}

static int read_file(struct spw_env *env, struct spw_aws_profile *profile, const char *variable,
		     const char *usual_name, bool *was_found)
{
	const char *home = spw_variable(env, "HOME");
	char path[PATH_MAX];
	char *text;
	int cause;

	if (spw_variable(env, variable) != NULL)
		(void)snprintf(path, sizeof(path), "%s", spw_variable(env, variable));
	else
		(void)snprintf(path, sizeof(path), "%s/.aws/%s", home != NULL ? home : "",
			       usual_name);
	cause = spw_read_settings(env, path, &text);
	if (cause == 0 && text != NULL)
		*was_found |= take_settings(profile, text + strspn(text, "\xef\xbb\xbf"));
	free(text);
	return cause;
}

int spw_aws_profile_read(struct spw_env *env, struct spw_aws_profile *profile)
{
	const char *named = spw_variable(env, "AWS_PROFILE");
	bool was_found = false;
	int cause;

	profile->name = named != NULL ? named : "default";
	spw_text_clear(&profile->settings);
	cause = read_file(env, profile, "AWS_SHARED_CREDENTIALS_FILE", "credentials", &was_found);
	if (cause == 0)
		cause = read_file(env, profile, "AWS_CONFIG_FILE", "config", &was_found);
	if (cause == 0 && profile->settings.is_cut)
		return spw_refusal(env, ENOKEY, "the AWS profile %s is too long", profile->name);
	if (cause == 0 && !was_found && strcmp(profile->name, "default") != 0)
		return spw_refusal(env, ENOKEY, "AWS_PROFILE is %s, but there is no such profile",
				   profile->name);
	return cause;
}

const char *spw_aws_profile_get(const struct spw_aws_profile *profile, const char *name)
{
	const char *end = profile->settings.data + profile->settings.size;

	for (const char *at = profile->settings.data; at < end;) {
		const char *value = at + strlen(at) + 1;

		if (strcasecmp(at, name) == 0 && *value != '\0')
			return value;
		at = value + strlen(value) + 1;
	}
	return NULL;
}
