/* A cooked REP socket: a raw one drops replies to a slow reader. Exactly one context receives at a time, which keeps
 * each client's order; it then stays with its message until the reply has gone, and a spare one receives next. */
#include "transport.h"
#include "clock.h"
#include "log.h"

#include <nng/protocol/reqrep0/rep.h>
#include <nng/supplemental/util/idhash.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    /* Up to here an oversized message is read and refused in words. Past it nng drops the connection. */
    READ_LIMIT_BYTES = 2 * WIRE_MESSAGE_BYTES,
    /* A client can have a reply, and send anew, before nng has told us that the reply is out. */
    UNANSWERED_LIMIT = 2 * WIRE_WINDOW
};

/* For the loop: a message or its reply, or without either the peer's departure. */
struct event {
    struct event *next;
    struct peer *peer;
    struct carrier *carrier;
    bool answered;
};

struct peer {
    struct event departure; /* made beforehand, so that it cannot be lost for want of memory */
    nng_pipe pipe;
    int references; /* one until the loop has seen it depart, and one for each unanswered message */
    bool overran;
    struct client *client;
};

struct carrier {
    struct exchange exchange; /* first, so that an exchange leads here */
    struct event arrival;
    struct transport *transport;
    struct carrier *next, *next_spare;
    nng_ctx context;
    nng_aio *aio;
    bool sending;
};

struct transport {
    struct transport_events events;
    nng_socket socket;
    uv_async_t wake_loop;
    pthread_mutex_t lock; /* over the rest, and peers' references */
    nng_id_map *peers;    /* by pipe */
    struct event *first_event, *last_event;
    struct carrier *carriers, *spares;
    bool hung_up;
};

static void on_aio(void *argument);

/* ---- With the lock held ---- */

static void post(struct transport *transport, struct event *event) {
    event->next = NULL;
    *(transport->first_event ? &transport->last_event->next : &transport->first_event) = event;
    transport->last_event = event;
    uv_async_send(&transport->wake_loop);
}

static void let_go(struct peer *peer) {
    if (--peer->references == 0)
        free(peer);
}

static struct carrier *take_spare(struct transport *transport) {
    struct carrier *carrier = transport->spares;
    if (carrier) {
        transport->spares = carrier->next_spare;
        return carrier;
    }
    carrier = calloc(1, sizeof *carrier);
    if (!carrier || nng_aio_alloc(&carrier->aio, on_aio, carrier) != 0 ||
        nng_ctx_open(&carrier->context, transport->socket) != 0) {
        if (carrier)
            nng_aio_free(carrier->aio);
        free(carrier);
        return NULL;
    }
    carrier->transport = transport;
    carrier->next = transport->carriers;
    return transport->carriers = carrier;
}

/* Gives the carrier that is to receive next, or NULL if the message is turned away. */
static struct carrier *admit(struct carrier *carrier, nng_msg *message) {
    struct transport *transport = carrier->transport;
    struct peer *peer = nng_id_get(transport->peers, (uint64_t)nng_pipe_id(nng_msg_get_pipe(message)));
    if (!peer || peer->overran || transport->hung_up) /* messages still arrive after their sender has gone */
        return NULL;
    struct carrier *next = peer->references > UNANSWERED_LIMIT ? NULL : take_spare(transport);
    if (!next) {
        peer->overran = true;
        return NULL;
    }
    peer->references++;
    carrier->exchange = (struct exchange){
        .request.submitted_at = clock_now(), .message = message, .pipe = peer->pipe, .client = &peer->client};
    carrier->arrival = (struct event){.peer = peer, .carrier = carrier};
    post(transport, &carrier->arrival);
    return next;
}

/* ---- On nng's threads ---- */

static void retire(struct carrier *carrier) {
    struct transport *transport = carrier->transport;
    pthread_mutex_lock(&transport->lock);
    let_go(carrier->arrival.peer);
    carrier->sending = false;
    carrier->next_spare = transport->spares;
    transport->spares = carrier;
    pthread_mutex_unlock(&transport->lock);
}

static void on_received(struct carrier *carrier) {
    struct transport *transport = carrier->transport;
    nng_msg *message = nng_aio_get_msg(carrier->aio);
    pthread_mutex_lock(&transport->lock);
    struct carrier *next = admit(carrier, message);
    pthread_mutex_unlock(&transport->lock);
    if (!next) {
        nng_pipe_close(nng_msg_get_pipe(message));
        nng_msg_free(message);
        next = carrier;
    }
    nng_ctx_recv(next->context, next->aio);
}

static void on_aio(void *argument) {
    struct carrier *carrier = argument;
    /* The lock also shows ThreadSanitizer an order that is hidden inside nng. */
    pthread_mutex_lock(&carrier->transport->lock);
    const bool sending = carrier->sending;
    pthread_mutex_unlock(&carrier->transport->lock);
    const int result = nng_aio_result(carrier->aio);
    if (sending) {
        if (result != 0)
            nng_msg_free(nng_aio_get_msg(carrier->aio));
        retire(carrier);
    } else if (result == 0) {
        on_received(carrier);
    } else if (result != NNG_ECLOSED && result != NNG_ECANCELED) {
        nng_ctx_recv(carrier->context, carrier->aio);
    }
}

static void on_pipe_added(nng_pipe pipe, nng_pipe_ev event, void *argument) {
    (void)event;
    struct transport *transport = argument;
    struct peer *peer = malloc(sizeof *peer);
    pthread_mutex_lock(&transport->lock);
    if (peer)
        *peer = (struct peer){.departure.peer = peer, .pipe = pipe, .references = 1};
    const bool known =
        peer && !transport->hung_up && nng_id_set(transport->peers, (uint64_t)nng_pipe_id(pipe), peer) == 0;
    pthread_mutex_unlock(&transport->lock);
    if (!known) {
        free(peer);
        nng_pipe_close(pipe);
    }
}

static void on_pipe_removed(nng_pipe pipe, nng_pipe_ev event, void *argument) {
    (void)event;
    struct transport *transport = argument;
    pthread_mutex_lock(&transport->lock);
    struct peer *peer = nng_id_get(transport->peers, (uint64_t)nng_pipe_id(pipe));
    if (peer) {
        nng_id_remove(transport->peers, (uint64_t)nng_pipe_id(pipe));
        post(transport, &peer->departure);
    }
    pthread_mutex_unlock(&transport->lock);
}

/* ---- On the loop ---- */

static void depart(struct transport *transport, struct peer *peer) {
    struct client *client = peer->client;
    pthread_mutex_lock(&transport->lock);
    const bool overran = peer->overran;
    let_go(peer);
    pthread_mutex_unlock(&transport->lock);
    if (overran)
        LOG("cut off a client that had more than %d messages unanswered or unread", WIRE_WINDOW);
    if (client)
        transport->events.departed(transport->events.context, client);
}

static void send_reply(struct transport *transport, struct carrier *carrier) {
    const struct exchange *exchange = &carrier->exchange;
    if (!exchange->reply || transport->hung_up) {
        nng_msg_free(exchange->reply);
        nng_pipe_close(carrier->arrival.peer->pipe);
        retire(carrier);
        return;
    }
    nng_aio_set_msg(carrier->aio, exchange->reply);
    pthread_mutex_lock(&transport->lock);
    carrier->sending = true;
    pthread_mutex_unlock(&transport->lock);
    nng_ctx_send(carrier->context, carrier->aio);
}

static void deliver_events(uv_async_t *wake) {
    struct transport *transport = wake->data;
    pthread_mutex_lock(&transport->lock);
    struct event *next = transport->first_event;
    transport->first_event = NULL;
    pthread_mutex_unlock(&transport->lock);
    while (next) {
        const struct event event = *next; /* handling it may free or reuse it */
        next = event.next;
        if (event.answered)
            send_reply(transport, event.carrier);
        else if (event.carrier)
            transport->events.received(transport->events.context, &event.carrier->exchange);
        else
            depart(transport, event.peer);
    }
}

/* Through the loop, as a send must not meet the hang-up. */
void transport_reply(struct transport *transport, struct exchange *exchange) {
    struct carrier *carrier = (struct carrier *)exchange;
    nng_msg_free(exchange->message);
    pthread_mutex_lock(&transport->lock);
    carrier->arrival.answered = true;
    post(transport, &carrier->arrival);
    pthread_mutex_unlock(&transport->lock);
}

gridd_status transport_open(uv_loop_t *loop, struct transport_events events, struct transport **transport,
                            struct error *error) {
    struct transport *made = calloc(1, sizeof *made);
    if (!made || uv_async_init(loop, &made->wake_loop, deliver_events) != 0) {
        free(made);
        return FAIL(error, GRIDD_ENOMEM, "cannot open a socket: out of memory or descriptors");
    }
    *transport = made->wake_loop.data = made;
    made->events = events;
    pthread_mutex_init(&made->lock, NULL);
    nng_init_set_parameter(NNG_INIT_MAX_TASK_THREADS, 4);
    nng_init_set_parameter(NNG_INIT_MAX_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_MAX_POLLER_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
    int result = nng_rep0_open(&made->socket);
    if (result != 0 || (result = nng_id_map_alloc(&made->peers, 0, 0, 0)) != 0 ||
        (result = nng_socket_set_size(made->socket, NNG_OPT_RECVMAXSZ, READ_LIMIT_BYTES)) != 0 ||
        (result = nng_pipe_notify(made->socket, NNG_PIPE_EV_ADD_PRE, on_pipe_added, made)) != 0 ||
        (result = nng_pipe_notify(made->socket, NNG_PIPE_EV_REM_POST, on_pipe_removed, made)) != 0)
        return FAIL(error, GRIDD_ENOMEM, "cannot open a socket: %s", nng_strerror(result));
    pthread_mutex_lock(&made->lock);
    const struct carrier *first = take_spare(made);
    pthread_mutex_unlock(&made->lock);
    if (!first)
        return FAIL(error, GRIDD_ENOMEM, "cannot open a socket: out of memory");
    nng_ctx_recv(first->context, first->aio);
    return GRIDD_OK;
}

gridd_status transport_listen(struct transport *transport, struct address *address, struct error *error) {
    nng_listener listener;
    int port = 0, result = nng_listener_create(&listener, transport->socket, address->url);
    if (result == 0)
        result = address->path ? nng_listener_set_int(listener, NNG_OPT_IPC_PERMISSIONS, 0660)
                               : nng_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true);
    if (result != 0 || (result = nng_listener_start(listener, 0)) != 0)
        return FAIL(error, GRIDD_EINVAL, "cannot listen on %.300s: %s", address->url, nng_strerror(result));
    char *colon = strrchr(address->url, ':');
    if (strcmp(colon, ":0") == 0 && nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port) == 0)
        (void)snprintf(colon, sizeof address->url - (size_t)(colon - address->url), ":%d", port);
    LOG("listening on %s", address->url);
    return GRIDD_OK;
}

void transport_hang_up(struct transport *transport) {
    if (!transport || transport->hung_up)
        return;
    pthread_mutex_lock(&transport->lock);
    transport->hung_up = true;
    pthread_mutex_unlock(&transport->lock);
    for (const struct carrier *carrier = transport->carriers; carrier; carrier = carrier->next)
        nng_aio_stop(carrier->aio);
    nng_close(transport->socket);
}

static void free_transport(uv_handle_t *wake) {
    struct transport *transport = wake->data;
    while (transport->carriers) {
        struct carrier *carrier = transport->carriers;
        transport->carriers = carrier->next;
        nng_aio_free(carrier->aio);
        free(carrier);
    }
    if (transport->peers)
        nng_id_map_free(transport->peers);
    pthread_mutex_destroy(&transport->lock);
    free(transport);
}

void transport_close(struct transport *transport) {
    if (!transport)
        return;
    while (transport->first_event) /* the last replies, and clients that never had a session */
        deliver_events(&transport->wake_loop);
    uv_close((uv_handle_t *)&transport->wake_loop, free_transport);
}
