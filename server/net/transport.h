/* Brings clients' messages from nng's threads to the loop, in order, and takes one reply back for each. */
#ifndef NET_TRANSPORT_H
#define NET_TRANSPORT_H

#include "address.h"
#include "core/session.h"

#include <nng/nng.h>
#include <uv.h>

struct client;
struct transport;

/* One message and its reply. */
struct exchange {
    struct request request;   /* first, so that a finished request leads here */
    nng_msg *message, *reply; /* the transport frees both */
    nng_pipe pipe;
    struct client **client; /* a place that lasts as long as the sender's connection, NULL at first */
    struct exchange *next;  /* for the holder's use */
};

/* Called on the loop's thread. */
struct transport_events {
    void *context;
    /* Each must be followed by transport_reply, sooner or later. */
    void (*received)(void *context, struct exchange *exchange);
    /* After the last of that client's messages. */
    void (*departed)(void *context, struct client *client);
};

gridd_status transport_open(uv_loop_t *loop, struct transport_events events, struct transport **transport,
                            struct error *error);
/* A port of 0 in the address is replaced by the one taken. */
gridd_status transport_listen(struct transport *transport, struct address *address, struct error *error);

/* Sends exchange->reply. If there is none, the client is cut off rather than left waiting. From any thread. */
void transport_reply(struct transport *transport, struct exchange *exchange);

/* Closes all connections, whose departures follow on the loop. */
void transport_hang_up(struct transport *transport);
/* After the hang-up, and once all exchanges are replied to. The loop must run again to finish it. */
void transport_close(struct transport *transport);

#endif
