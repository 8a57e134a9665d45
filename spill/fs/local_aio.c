/* spill/fs/local_aio.c - transfers that the kernel carries out while the process computes. */
#include "spill/fs/local.h"

#include <assert.h>
#include <errno.h>

/* Small, because all processes on the machine share fs.aio-max-nr. */
#define QUEUE_DEPTH 64

static bool has_context(struct spw_env *env)
{
	struct spw_io *io = &env->io;

	if (io->context == NULL && !io->context_refused)
		io->context_refused = spw_io_fault(env, SPW_IO_AIO_SETUP, "") != 0 ||
				      io_setup(QUEUE_DEPTH, &io->context) != 0;
	return !io->context_refused;
}

/* Waits for at least one completion, of any request. Returns a negated errno. */
static int reap(struct spw_env *env)
{
	struct io_event events[QUEUE_DEPTH];
	int count = io_getevents(env->io.context, 1, QUEUE_DEPTH, events, NULL);

	for (int i = 0; i < count; i++) {
		struct spw_request *request = events[i].data;

		request->in_flight = false;
		request->result = (int64_t)events[i].res;
		env->io.in_flight--;
	}
	return count >= 0 || count == -EINTR ? 0 : count;
}

void spw_local_submit(struct spw_env *env, struct spw_request *request)
{
	struct iocb *control = &request->control;
	int fd = request->file->fd;
	long long offset = (long long)request->offset;

	assert(request->file->direct && !request->in_flight);
	if (!has_context(env) || (env->io.in_flight == QUEUE_DEPTH && reap(env) < 0))
		return;
	if (request->step == SPW_IO_READ)
		io_prep_pread(control, fd, request->data, request->size, offset);
	else
		io_prep_pwrite(control, fd, request->data, request->size, offset);
	control->data = request;
	request->in_flight = io_submit(env->io.context, 1, &control) == 1;
	env->io.in_flight += request->in_flight;
}

void spw_io_abandon(struct spw_env *env, struct spw_request *request)
{
	while (request->in_flight) {
		int rc = reap(env);

		if (rc < 0) {
			request->in_flight = false;
			request->result = rc;
		}
	}
}

void spw_io_release(struct spw_env *env)
{
	if (env->io.context != NULL)
		(void)io_destroy(env->io.context);
	env->io.context = NULL;
}
