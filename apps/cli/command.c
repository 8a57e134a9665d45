#include "apps/cli/command.h"

spw_dataset *read_inputs(const struct invocation *invocation, enum spw_text_unit unit)
{
	struct spw_text_options options = { .unit = unit };

	return spw_read_text(invocation->job, invocation->operands, invocation->operand_count,
			     &options);
}

spw_dataset *read_exact_lines(struct invocation *invocation, bool nul_terminated)
{
	invocation->save.nul_terminated = nul_terminated;
	return read_inputs(invocation, nul_terminated ? SPW_NUL_LINES : SPW_RAW_LINES);
}

int expect_output(const struct invocation *invocation)
{
	struct spw_save_options options = invocation->save;

	options.parts = invocation->parts > 0;
	return spw_expect_output(invocation->job, invocation->output, &options);
}

int save_output(const struct invocation *invocation, spw_dataset *result,
		enum spw_value_format format)
{
	struct spw_save_options options = invocation->save;

	options.format = format;
	options.parts = invocation->parts > 0;
	if (options.parts)
		result = spw_split(result, invocation->parts);
	return spw_save_text(result, invocation->output, &options);
}
