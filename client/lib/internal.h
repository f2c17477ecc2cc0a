/* The inside of libgridd, from the bottom up: channel.c moves messages, session.c keeps order and failures, and
 * connection.c, arrays.c and jobs.c are the public calls. Names begin with gridd__ so that the static library claims
 * no others. */
#ifndef GRIDD_INTERNAL_H
#define GRIDD_INTERNAL_H

#include <gridd/gridd.h>
#include <gridd/wire.h>

#include <nng/nng.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

struct failure {
    gridd_status status;
    uint64_t command; /* the number of the command whose failure sticks to the session, else 0 */
    char message[WIRE_MAX_TEXT];
};

#define SET_FAILURE(failure, code, ...)                                                                                \
    ((void)snprintf((failure)->message, sizeof(failure)->message, __VA_ARGS__), (failure)->command = 0,                \
     (failure)->status = (code))

/* A caller waiting for the answers to its messages. */
struct question {
    int unanswered;
    struct failure failure;
    nng_msg *answer; /* the last one that had no destination; the asker frees it */
};

/* A message that has had no reply yet. */
struct flight {
    uint32_t id; /* 0 if the slot is free */
    uint64_t last_command;
    struct question *question;
    void *destination; /* of a chunk that is being read */
    size_t bytes;
};

/* What a connection knows of one thread. */
struct caller {
    struct caller *next;
    pthread_t thread;
    uint64_t serial; /* tells a new thread from a dead one with the same id */
    uint64_t last_command;
    struct failure owed; /* skipped a call of this thread, but was reported to another */
    char message[WIRE_MAX_TEXT];
};

struct gridd {
    pthread_mutex_t lock;
    pthread_cond_t changed;

    nng_socket socket;
    nng_aio *receiver;
    bool had_pipe;
    struct failure lost; /* why the connection does not stand */
    struct flight flights[WIRE_WINDOW];
    int in_flight;
    uint32_t last_id;
    nng_msg *outbox; /* commands not sent yet */

    uint64_t commands, confirmed; /* how many were queued, and how many the daemon has been through */
    uint64_t resumed_after;       /* failures up to this command have been reported */
    struct failure stuck;
    struct caller *callers;
    uint64_t last_handle;
    bool timing;

    char url[256], device[32], fallback_reason[WIRE_MAX_TEXT];
};

/* ---- channel.c. Open and close are called without the lock, the rest with it. A NULL deadline is none. ---- */

gridd_status gridd__open_channel(gridd *g, const char *url);
void gridd__close_channel(gridd *g);
/* True in the child of a process that had opened a channel: nng would abort there. */
bool gridd__forked(void);
struct timespec gridd__deadline(double seconds);
/* Waits for a reply or the loss of the connection. */
gridd_status gridd__await_change(gridd *g, const struct timespec *deadline);
/* Waits until `command` can be queued or asked without waiting again. */
gridd_status gridd__await_room(gridd *g, const struct wire_command *command);
void gridd__queue(gridd *g, const struct wire_command *command);
/* Sends a question or control command. A read's answer goes to `destination`. */
void gridd__ask(gridd *g, const struct wire_command *command, struct question *question, void *destination);
gridd_status gridd__await_answers(gridd *g, struct question *question, const struct timespec *deadline);

/* ---- session.c ---- */

/* Takes the lock and finds the calling thread. NULL, without the lock, if `g` cannot be used at all. */
struct caller *gridd__enter(gridd *g);
/* The status of a call for which gridd__enter gave NULL. */
gridd_status gridd__unusable(void);
/* Drops the lock. */
gridd_status gridd__leave(gridd *g, gridd_status status);
/* Returns a failure to the caller: gridd_message then has its words. */
gridd_status gridd__tell(struct caller *caller, const struct failure *failure);
/* Waits until gridd__send can take `command`, or says why the command is to be skipped. */
gridd_status gridd__admit(gridd *g, struct caller *caller, const struct wire_command *command);
void gridd__send(gridd *g, struct caller *caller, const struct wire_command *command);
/* Makes a fault that the library found stick to the session, in its place among the commands. */
gridd_status gridd__refuse(gridd *g, struct caller *caller, const struct failure *fault);
/* Waits for all commands so far and reports the failure that sticks, if any. */
gridd_status gridd__catch_up(gridd *g, struct caller *caller, const struct timespec *deadline);
/* Waits for a question's answers, and reports the failure that sticks or else the question's own. */
gridd_status gridd__hear(gridd *g, struct caller *caller, struct question *question);
/* Asks one question and waits. The caller frees `*answer`, which is NULL on failure. */
gridd_status gridd__consult(gridd *g, struct caller *caller, const struct wire_command *command, nng_msg **answer);

/* What a failed call returns as its array where there is no connection to number one. */
#define UNUSABLE_ARRAY ((gridd_array){UINT64_MAX})

/* ---- private_daemon.c ---- */

/* Calls `join` with the URL of this user's private daemon, which is started if none answers. Sets g->lost. */
gridd_status gridd__join_private_daemon(gridd *g, const char *device,
                                        gridd_status (*join)(gridd *g, const char *url, const char *device));

#endif
