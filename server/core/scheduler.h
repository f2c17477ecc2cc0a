/* Lends each device's workers to its sessions, one message a turn, in the order that they came to wait.
 * Every call here, and both callbacks, happen on the loop's thread. */
#ifndef CORE_SCHEDULER_H
#define CORE_SCHEDULER_H

#include "session.h"

#include <uv.h>

struct scheduler;

struct scheduler_events {
    void *context;
    /* Every submitted request comes back here, those of a closed session too. */
    void (*request_done)(void *context, struct request *request);
    /* A closed session has let go of all it held. */
    void (*session_gone)(void *context);
};

/* Stop `*scheduler` after a failure too. */
gridd_status scheduler_start(uv_loop_t *loop, struct devices *devices, struct scheduler_events events,
                             struct scheduler **scheduler, struct error *error);
/* Once all sessions are gone. The loop must run again to finish it. */
void scheduler_stop(struct scheduler *scheduler);

/* NULL if memory is short. */
struct session *scheduler_open_session(struct device *device);
void scheduler_submit(struct scheduler *scheduler, struct session *session, struct request *request);
/* Drops the session's queue, stops it after its present command, and frees it. */
void scheduler_close_session(struct scheduler *scheduler, struct session *session);

#endif
