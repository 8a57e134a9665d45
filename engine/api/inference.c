/* Each task emits a record for each column: its index, and the guess from that task's rows. */
#include "engine/api/inference.h"

#include "engine/api/build.h"
#include "engine/task/call.h"

static int begin_guessing(spw_call *call)
{
	struct spw_inference *inference = spw_state(call);

	inference->env = call->sink.env;
	return spw_inference_init(inference, spw_config(call), call->function.config.size);
}

static int guess(spw_call *call, const struct spw_record *rows, size_t count)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_inference_add(spw_state(call), rows[i].value);
	return spw_call_note(call, rc);
}

static int emit_guesses(spw_call *call)
{
	struct spw_inference *inference = spw_state(call);
	struct spw_buffer *packed = &inference->room;
	int rc = SPW_OK;

	for (uint32_t i = 0; i < inference->count && rc == SPW_OK; i++) {
		if (inference->guesses[i].facts.signs == 0)
			continue;
		packed->size = 0;
		rc = spw_guess_pack(inference->env, &inference->guesses[i], packed);
		if (rc == SPW_OK)
			rc = spw_emit(call, spw_bytes(&i, sizeof(i)), spw_buffer_slice(packed));
	}
	return spw_call_note(call, rc);
}

static void release_guesses(spw_call *call)
{
	spw_inference_release(spw_state(call));
}

int spw_infer(spw_job *job, spw_dataset *rows, struct spw_inference *inference)
{
	struct spw_closure closure = { .config = inference->is_wanted,
				       .config_size = inference->count,
				       .state_size = sizeof(*inference),
				       .begin = begin_guessing,
				       .end = emit_guesses,
				       .release = release_guesses };
	spw_dataset *guesses = spw_map_batches(rows, guess, &closure);
	spw_iterator *iterator = NULL;
	struct spw_record record;
	int rc = guesses != NULL ? spw_collect(guesses, &iterator) : (int)job->env.error.code;

	while (rc == SPW_OK && (rc = spw_iterator_next(iterator, &record)) == SPW_OK)
		rc = spw_guess_merge(inference->env,
				     &inference->guesses[spw_load32(record.key.data)],
				     &record.value);
	spw_iterator_free(iterator);
	return rc < 0 ? rc : SPW_OK;
}
