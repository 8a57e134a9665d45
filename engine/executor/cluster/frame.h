/*
 * engine/executor/cluster/frame.h - what the coordinator and a node say to each other.
 *
 * Both run the same executable, so frames are plain structs. spark_bridge.py has
 * the same numbers and layouts.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_FRAME_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_FRAME_H

#include "engine/task/attempt.h"

/* Set in a node's process: to a file in the work directory, to the URL of its mirror, or in a fork
 * server to SPW_LOCAL_NODE.
 */
#define SPW_NODE_VARIABLE "SPILLWAY_NODE"
#define SPW_LOCAL_NODE "local"
/* A node's ends of the pipes. Its standard streams belong to the program. */
#define SPW_NODE_INPUT 3
#define SPW_NODE_OUTPUT 4

enum spw_frame_kind {
	/* To a node */
	SPW_FRAME_TASK = 1, /* struct spw_task_order */
	SPW_FRAME_CANCEL,   /* attempt 0 cancels all, at the end of a phase */
	/* From a node */
	SPW_FRAME_HELLO, /* struct spw_hello */
	SPW_FRAME_BEAT,
	SPW_FRAME_RESULT, /* struct spw_task_result and its sections */
	SPW_FRAME_LOSS,   /* text: what became of the worker; of attempt 0, of the whole link */
	/* To and from a fork server */
	SPW_FRAME_DIRECTORY, /* a string: the work directory, which was unknown when it started */
	SPW_FRAME_IDLE,      /* after the end of a phase: its workers are gone */
	/* These two hold secrets, which no parcel may, and the program may change them at any time.
	 */
	SPW_FRAME_VARIABLES, /* a list, as in spill/net/variables.h */
	SPW_FRAME_URLS,      /* what spw_session_urls() gives */
	SPW_FRAME_KINDS,
};

struct spw_frame {
	uint32_t kind;
	uint32_t size; /* of what follows */
	uint64_t attempt;
};

struct spw_hello {
	uint32_t nodes;
	uint32_t cores; /* the most tasks that all of them may have at once */
};

struct spw_task_order {
	uint64_t workers; /* for each node */
	uint64_t parcel;
	struct spw_assignment assignment;
};

/*
 * Reads what has arrived, without blocking. SPW_OK when `message` is one whole frame,
 * which the next call replaces; SPW_DONE before that; SPW_EPIPE if none can come.
 */
int spw_frame_receive(struct spw_env *env, int fd, struct spw_buffer *message);

static inline const struct spw_frame *spw_frame_of(const struct spw_buffer *message)
{
	return SPW_ITEMS(*message, struct spw_frame);
}

#endif
