/* Lends each busy session a thread and streams, until it has been without work for a moment. So an operation can be
 * plain code that waits. Every call here, and the callback, happen on the loop's thread. */
#ifndef CORE_WORKERS_H
#define CORE_WORKERS_H

#include "session.h"

#include <uv.h>

struct workers;

/* A closed session has let go of all it held, and is the callee's to free. */
typedef void session_gone_callback(void *context, struct session *session);

/* Stop `*workers` after a failure too. */
gridd_status workers_start(uv_loop_t *loop, struct devices *devices, session_gone_callback *callback, void *context,
                           struct workers **workers, struct error *error);
/* Once all sessions are gone. The loop must run again to finish it. */
void workers_stop(struct workers *workers);

/* Call when the session's inbox has a new request. */
void workers_wake(struct workers *workers, struct session *session);
/* Stops the session at its next pause, and leaves the rest of its inbox. */
void workers_close(struct workers *workers, struct session *session);

#endif
