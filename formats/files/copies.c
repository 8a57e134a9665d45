#include "formats/files/copies.h"

#include "formats/files/decoder.h"

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <time.h>

#define USUAL_EXPANSION 4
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
	int rc;
};

static bool is_archive(const struct spw_input *input, const struct spw_input_file *file)
{
	return spw_input_archive(input, file) != SPW_NO_ARCHIVE;
}

void spw_copies_want(struct spw_input *input, struct spw_compression compression,
		     const char *encoding)
{
	input->compression = compression;
	input->encoding = encoding;
	for (size_t i = 0; i < spw_input_count(input); i++) {
		struct spw_input_file *file = &spw_input_files(input)[i];

		if (encoding != NULL || is_archive(input, file))
			file->copy.state = SPW_COPY_WANTED;
	}
}

size_t spw_copies_wanted(const struct spw_input *input)
{
	size_t count = 0;

	for (size_t i = 0; i < spw_input_count(input); i++)
		count += spw_input_files(input)[i].copy.state == SPW_COPY_WANTED;
	return count;
}

uint64_t spw_copies_guess_file_size(const struct spw_input *input, size_t index)
{
	const struct spw_input_file *file = &spw_input_files(input)[index];
	bool expands = file->copy.state != SPW_COPY_NONE && is_archive(input, file);

	return file->stored_size * (expands ? USUAL_EXPANSION : 1);
}

uint64_t spw_copies_guess_size(const struct spw_input *input)
{
	uint64_t size = 0;

	for (size_t i = 0; i < spw_input_count(input); i++)
		size += spw_copies_guess_file_size(input, i) + 1;
	return size;
}

static int copy_file(struct crew *crew, struct spw_decoder *decoder, struct spw_input_file *file)
{
	int rc = spw_decoder_begin(decoder, file);

	while (rc == SPW_OK && !atomic_load(&crew->stop)) {
		uint64_t before = decoder->consumed;

		rc = spw_decoder_step(decoder);
		atomic_fetch_add(&crew->consumed, decoder->consumed - before);
	}
	if (rc == SPW_DONE)
		spw_decoder_note(decoder, file, SPW_COPY_MADE);
	/* A file whose window is too large for one thread's share is left for a lone thread. */
	return rc >= 0 || (rc == SPW_EMEMORY && !crew->alone) ? SPW_OK : rc;
}

static void *work(void *argument)
{
	struct member *member = argument;
	struct crew *crew = member->crew;
	struct spw_decoder decoder;
	int rc = spw_decoder_open(&decoder, &member->env, crew->input, member->copy_id);

	while (rc == SPW_OK && !atomic_load(&crew->stop)) {
		size_t index = atomic_fetch_add(&crew->next_file, 1);

		if (index >= spw_input_count(crew->input))
			break;
		if (spw_input_files(crew->input)[index].copy.state == SPW_COPY_WANTED)
			rc = copy_file(crew, &decoder, &spw_input_files(crew->input)[index]);
	}
	/* A network file system shows others what was written only after this. */
	if (rc == SPW_OK)
		rc = spw_file_close(&member->env, &decoder.copy);
	if (rc < 0)
		atomic_store(&crew->stop, true);
	spw_decoder_release(&decoder);
	spw_env_release(&member->env);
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
		if (spw_input_files(input)[i].copy.state == SPW_COPY_WANTED)
			crew.total += spw_input_files(input)[i].stored_size;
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
	spw_input_lay_out(input, 0);
	return rc;
}

void spw_copy_drop(struct spw_env *env, struct spw_input_file *file)
{
	if (!spw_input_file_has_copy(file))
		return;
	/* Copies share a file, which goes with the first. If that fails, the next sweep takes it.
	 */
	if (file->copy.offset == 0)
		(void)spw_try_remove(env, spw_copy_path(env, file->copy.id).text);
	file->copy.state = SPW_COPY_WANTED;
}

void spw_copies_drop(struct spw_env *env, struct spw_input *input)
{
	for (size_t i = 0; i < spw_input_count(input); i++)
		spw_copy_drop(env, &spw_input_files(input)[i]);
}

int spw_copy_seal(struct spw_env *env, uint64_t id)
{
	struct spw_file seal;
	int rc = spw_file_open(env, &seal, spw_seal_path(env, id).text, O_WRONLY | O_CREAT);

	return rc < 0 ? rc : spw_file_close(env, &seal);
}

int spw_copy_find_seal(struct spw_env *env, uint64_t id, bool *sealed)
{
	struct spw_path_status seal;
	int rc = spw_path_examine(env, spw_seal_path(env, id).text, SPW_KEEP_LINKS, &seal);

	*sealed = seal.kind != SPW_PATH_ABSENT;
	return rc;
}

int spw_copies_catch_up(struct spw_env *env, struct spw_input *input)
{
	size_t count = spw_input_count(input);
	struct spw_input_file *last = count > 0 ? &spw_input_files(input)[count - 1] : NULL;
	struct spw_path_status status;
	bool sealed = false;
	int cause;
	int rc = SPW_OK;

	if (last != NULL && last->copy.state == SPW_COPY_GROWING)
		rc = spw_copy_find_seal(env, last->copy.id, &sealed);
	if (!sealed)
		return rc;
	cause = spw_try_examine(env, spw_copy_path(env, last->copy.id).text, SPW_KEEP_LINKS,
				&status);
	if (cause != 0)
		return spw_io_result(env, cause, "examining the decoded copy of",
				     spw_input_text(input, last->name));
	last->size = status.size - last->copy.offset;
	last->copy.state = SPW_COPY_MADE;
	spw_input_lay_out(input, count - 1);
	return SPW_OK;
}
