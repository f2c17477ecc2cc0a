/* A connection that has a session, and the inbox of that session: a queue of nng's messages, or a ring. */
#ifndef NET_CLIENT_H
#define NET_CLIENT_H

#include "ring.h"
#include "transport.h"

/* Who is at the other end. Only a local socket tells. */
struct identity {
    bool is_known;
    uid_t uid;
    pid_t pid;        /* 0 if it is outside the daemon's PID namespace */
    char program[16]; /* printable ASCII, or "" */
};

struct client {
    struct inbox inbox; /* first, so that it leads here */
    struct session *session;
    struct transport *transport;
    nng_pipe pipe;
    uint8_t token[WIRE_TOKEN_BYTES];

    struct identity identity;
    int64_t opened_at;

    /* The loop's. */
    struct client *next;
    struct side_link *link;
    bool departed;

    pthread_mutex_t lock; /* over the queue */
    struct exchange *first, *last;
    _Atomic(struct ring *) ring;

    /* Places in the inbox: counts of messages in the queue, or of bytes in the ring. */
    uint64_t queued;                /* the loop's */
    uint64_t taken;                 /* the worker's */
    atomic_uint_least64_t answered; /* the end of the last request that is done */
    atomic_uint_least64_t cutoff;   /* what ends beyond it came too late */
    atomic_bool in_hand, cut_off;
};

/* All on the loop. */

/* With a new session on `device`. NULL if memory is short. */
struct client *client_open(struct transport *transport, nng_pipe pipe, struct device *device,
                           struct pinned_budget *budget);
/* Once its session is gone. Frees that too. */
void client_close(struct client *client);

/* The exchange has its reply begun, and is answered later. */
gridd_status client_enqueue(struct client *client, struct exchange *exchange);
/* From now on the session's requests come through the rings in this file. */
gridd_status client_attach(struct client *client, int file, struct error *error);

/* Marks what has come so far as accepted, and all that follows as too late. */
void client_stop_accepting(struct client *client);

static inline bool client_has_accepted_work(const struct client *client) {
    return client->answered < client->cutoff && !client->departed;
}

#endif
