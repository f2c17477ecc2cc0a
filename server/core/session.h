/* One client's arrays and its queue of messages. */
#ifndef CORE_SESSION_H
#define CORE_SESSION_H

#include "arrays.h"

/* One message's commands, which are known to decode, and what became of them. */
struct request {
    struct request *next;
    struct wire_reader commands;
    bool too_late;             /* it came after the daemon began to stop, so it may only read and free */
    struct wire_writer answer; /* has room for what the last command asks */
    struct error failure;
    uint64_t failed_command; /* the number of the command whose failure sticks to the session, else 0 */
};

struct session {
    struct device *device;
    atomic_bool closing;

    /* The loop's. */
    struct session *next_waiting;
    struct request *first, *last;
    bool scheduled; /* it has a worker or waits for one */

    /* Of the worker that has the session. */
    struct arrays arrays;
    uint64_t commands, jobs; /* how many have had their turn */
    struct error stuck;
    uint64_t stuck_command;
    double timed_seconds;
};

/* On a worker. Both return with the stream idle, so the session's next turn may be on another. */
void session_execute(struct session *session, struct stream *stream, struct request *request);
void session_release(struct session *session, struct stream *stream);

/* One WIRE_JOB, for session_execute. */
gridd_status session_run_job(struct session *session, const struct kernel_call *call,
                             const struct wire_command *command);

#endif
