#include "apps/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

const char *parse_switch(spw_job *job, void *target, const char *value)
{
	*(bool *)target = true;
	return NULL;
}

const char *parse_text(spw_job *job, void *target, const char *value)
{
	*(const char **)target = value;
	return *value ? NULL : "the value is empty";
}

const char *parse_count(spw_job *job, void *target, const char *value)
{
	char *end;

	errno = 0;
	*(int64_t *)target = strtoll(value, &end, 10);
	if (!isdigit((unsigned char)*value) || *end)
		return "expected a whole number without a sign";
	return errno ? "the number is too large" : NULL;
}

const char *parse_positive(spw_job *job, void *target, const char *value)
{
	const char *problem = parse_count(job, target, value);

	return !problem && *(int64_t *)target == 0 ? "expected at least 1" : problem;
}

const char *parse_setting(spw_job *job, void *target, const char *value)
{
	return spw_job_set(job, target, value ? value : "yes") < 0 ? spw_job_error(job) : NULL;
}
