#include "engine/executor/cluster/frame.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static size_t missing_bytes(const struct spw_buffer *message)
{
	size_t size = sizeof(struct spw_frame);

	if (message->size >= size)
		size += spw_frame_of(message)->size;
	return size - message->size;
}

/* True for bytes that are no frame, such as a greeting that a site's login script prints. */
static bool is_noise(const struct spw_buffer *message)
{
	return message->size >= sizeof(struct spw_frame) &&
	       spw_frame_of(message)->kind >= SPW_FRAME_KINDS;
}

int spw_frame_receive(struct spw_env *env, int fd, struct spw_buffer *message)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	if (missing_bytes(message) == 0)
		message->size = 0;
	for (size_t missing; (missing = missing_bytes(message)) > 0;) {
		int rc = spw_buffer_grow(env, message, missing);
		ssize_t got;

		if (rc < 0)
			return rc;
		if (poll(&readable, 1, 0) <= 0)
			return SPW_DONE;
		got = read(fd, message->data + message->size, missing);
		if (got < 0 && errno == EINTR)
			return SPW_DONE;
		if (got <= 0)
			return SPW_EPIPE;
		message->size += (size_t)got;
		if (is_noise(message))
			return SPW_EPIPE;
	}
	return SPW_OK;
}
