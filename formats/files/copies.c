#include "formats/files/copies.h"

#include "formats/files/decoder.h"
#include "formats/files/witness.h"

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <time.h>

#define STEP_SIZE (256 * SPW_KIB)
#define LEAST_THREAD_MEMORY (6 * SPW_MIB)
#define WATCH_NANOSECONDS 100000000
#define NANOSECONDS_PER_SECOND 1000000000

/* What the threads share. Each writes only to the files that it has taken. */
struct crew {
	struct spw_input *input;
	uint64_t total; /* stored bytes */
	atomic_size_t next_file;
	atomic_uint_least64_t consumed;
	atomic_bool stop;
	bool alone; /* there is one thread, which has all the memory */
};

struct member {
	struct crew *crew;
	pthread_t thread;
	struct spw_env env;
	uint64_t copy_id;
	struct spw_file copy; /* holds the text of all its files, end to end */
	uint64_t copy_size;
	struct spw_buffer text;
	struct spw_witness_log witnesses; /* of the current file */
	int rc;
};

size_t spw_copies_wanted(const struct spw_input *input)
{
	size_t count = 0;

	for (size_t i = 0; i < spw_input_count(input); i++)
		count += spw_input_file(input, i)->decoding == SPW_TO_COPY;
	return count;
}

uint64_t spw_copies_guess_size(const struct spw_input *input)
{
	uint64_t size = 0;

	for (size_t i = 0; i < spw_input_count(input); i++)
		size += spw_input_guess_size(input, spw_input_file(input, i)) + 1;
	return size;
}

static int copy_some(struct member *member, struct spw_decoder *decoder)
{
	uint64_t consumed = decoder->consumed;
	uint64_t offset = decoder->offset;
	int decoded = spw_decoder_step(decoder, member->text.data, STEP_SIZE);
	size_t size = decoder->offset - offset;
	int rc;

	if (decoded < 0)
		return decoded;
	atomic_fetch_add(&member->crew->consumed, decoder->consumed - consumed);
	rc = spw_file_write(&member->env, &member->copy, member->text.data, size,
			    member->copy_size);
	member->copy_size += size;
	return rc < 0 ? rc : decoded;
}

static int copy_file(struct member *member, struct spw_decoder *decoder,
		     struct spw_input_file *file)
{
	struct crew *crew = member->crew;
	struct spw_copy copy = { member->copy_id, member->copy_size };
	int rc = spw_decoder_begin(decoder, crew->input, file);

	member->witnesses.bytes.size = 0;
	while (rc == SPW_OK && !atomic_load(&crew->stop))
		rc = copy_some(member, decoder);
	if (rc == SPW_DONE) {
		assert(decoder->consumed == file->stored_size);
		copy.checksum = spw_witness_latest(&member->witnesses);
		file->decoding = SPW_COPIED;
		file->copy = copy;
		file->size = decoder->offset;
	}
	/* A file whose window is too large for one thread's share is left for a lone thread. */
	return rc >= 0 || (rc == SPW_EMEMORY && !crew->alone) ? SPW_OK : rc;
}

static void *work(void *argument)
{
	struct member *member = argument;
	struct crew *crew = member->crew;
	struct spw_env *env = &member->env;
	struct spw_decoder decoder = { .env = env };
	int rc = spw_io_buffer_reserve(env, &member->text, STEP_SIZE);

	env->witnesses = &member->witnesses;
	if (rc == SPW_OK)
		rc = spw_file_open(env, &member->copy, spw_copy_path(env, member->copy_id).text,
				   O_WRONLY | O_CREAT | O_TRUNC);
	while (rc == SPW_OK && !atomic_load(&crew->stop)) {
		size_t index = atomic_fetch_add(&crew->next_file, 1);

		if (index >= spw_input_count(crew->input))
			break;
		if (spw_input_file(crew->input, index)->decoding == SPW_TO_COPY)
			rc = copy_file(member, &decoder, spw_input_file(crew->input, index));
	}
	/* A network file system shows others what was written only after this. */
	if (rc == SPW_OK)
		rc = spw_file_close(env, &member->copy);
	if (rc < 0)
		atomic_store(&crew->stop, true);
	spw_decoder_release(&decoder);
	spw_file_release(env, &member->copy);
	spw_io_buffer_release(env, &member->text);
	spw_buffer_release(env, &member->witnesses.bytes);
	spw_env_release(env);
	member->rc = rc;
	return NULL;
}

static bool ends_soon(pthread_t thread)
{
	struct timespec deadline = { 0 };

	(void)clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += WATCH_NANOSECONDS;
	deadline.tv_sec += deadline.tv_nsec / NANOSECONDS_PER_SECOND;
	deadline.tv_nsec %= NANOSECONDS_PER_SECOND;
	return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

/* Returns the first failure, which may be the `rc` that it is given. */
static int join(struct spw_env *env, struct member *member, const struct spw_copies_order *order,
		int rc)
{
	struct crew *crew = member->crew;

	while (!ends_soon(member->thread)) {
		if (rc == SPW_OK)
			rc = order->watch(order->argument, (double)atomic_load(&crew->consumed) /
								   (double)crew->total);
		if (rc < 0)
			atomic_store(&crew->stop, true);
	}
	if (rc < 0 || member->rc == SPW_OK)
		return rc;
	env->error = member->env.error;
	return member->rc;
}

static int run_crew(struct spw_env *env, struct spw_input *input,
		    const struct spw_copies_order *order, uint64_t first_id, unsigned count)
{
	struct crew crew = { .input = input, .total = 1, .alone = count == 1 };
	struct member *members = spw_new(env, count * sizeof(*members));
	unsigned started = 0;
	int cause = 0;
	int rc = SPW_OK;

	assert(count > 0);
	if (members == NULL)
		return SPW_EMEMORY;
	for (size_t i = 0; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->decoding == SPW_TO_COPY)
			crew.total += spw_input_file(input, i)->stored_size;
	}
	spw_budget_trim(env);
	while (started < count && cause == 0) {
		struct member *member = &members[started];

		*member = (struct member){ .crew = &crew, .copy_id = first_id + started };
		spw_env_init_child(&member->env, env, spw_budget_available(env) / count);
		cause = pthread_create(&member->thread, NULL, work, member);
		started += cause == 0;
	}
	if (started == 0)
		rc = spw_error_system(&env->error, cause, "starting a thread to decode the input");
	for (unsigned i = 0; i < started; i++)
		rc = join(env, &members[i], order, rc);
	spw_delete(env, members);
	return rc;
}

int spw_copies_make(struct spw_env *env, struct spw_input *input,
		    const struct spw_copies_order *order)
{
	size_t affordable = spw_budget_available(env) / LEAST_THREAD_MEMORY;
	unsigned threads = spw_min(spw_min(order->threads, affordable), spw_copies_wanted(input));
	int rc = threads > 1 ? run_crew(env, input, order, order->first_id + 1, threads) : SPW_OK;

	if (rc == SPW_OK && spw_copies_wanted(input) > 0)
		rc = run_crew(env, input, order, order->first_id, 1);
	return rc;
}

void spw_copies_drop(struct spw_env *env, struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = spw_input_file(input, i);

		if (file->decoding != SPW_COPIED)
			continue;
		/* Copies share a file. If it cannot be removed, the next sweep takes it. */
		if (file->copy.offset == 0)
			(void)spw_try_remove(env, spw_copy_path(env, file->copy.id).text);
		file->decoding = SPW_STREAMED;
	}
	input->is_dense = false;
	spw_input_lay_out(input, 0);
}
