/* Messages to and from the daemon, over a raw REQ socket: unlike a cooked one it never sends a request again. */
#include "internal.h"

#include <errno.h>
#include <nng/protocol/reqrep0/req.h>
#include <stdatomic.h>

enum {
    CONTROL_SLOTS = 2, /* of the window, kept free so that a query passes a full queue */
    EAGER_FLIGHTS = 2, /* while this many messages keep the daemon busy, commands gather in the outbox */
    RESUME_BYTES = 2,  /* always left free in the outbox, as reporting a failure must not wait */
    DIAL_RETRIES = 2000
};

static atomic_bool forked;

static void note_fork(void) {
    forked = true;
}

bool gridd__forked(void) {
    return forked;
}

static void start_nng(void) {
    /* By default nng starts 30 threads on a large node, in every rank. */
    nng_init_set_parameter(NNG_INIT_MAX_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_MAX_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_MAX_POLLER_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
    pthread_atfork(NULL, NULL, note_fork);
}

static void lose(gridd *g, gridd_status status, const char *why) {
    if (g->lost.status == GRIDD_OK)
        SET_FAILURE(&g->lost, status, "lost the daemon at %s, and this connection's arrays with it: %.600s", g->url,
                    why);
    pthread_cond_broadcast(&g->changed);
}

/* ---- Sending ---- */

static size_t encoded_bytes(const struct wire_command *command) {
    struct wire_writer measure = {0};
    wire_put_command(&measure, command);
    return measure.used;
}

/* Adds a command to `*message`, which is made if NULL. */
static bool append(gridd *g, nng_msg **message, const struct wire_command *command) {
    const size_t start = *message ? nng_msg_len(*message) : WIRE_HEADER_BYTES;
    const size_t end = start + encoded_bytes(command);
    int result = *message ? 0 : nng_msg_alloc(message, end);
    if (result == 0 && nng_msg_capacity(*message) < end) /* nng itself would grow by just what is missing */
        result = nng_msg_reserve(*message, end + start);
    if (result != 0 || nng_msg_realloc(*message, end) != 0) {
        lose(g, GRIDD_ENOMEM, "this process is out of memory");
        return false;
    }
    struct wire_writer out = {nng_msg_body(*message), 0};
    wire_put_header(&out);
    out.used = start;
    wire_put_command(&out, command);
    return true;
}

/* The socket's buffer is larger than the window, so this never blocks. */
static void launch(gridd *g, nng_msg *message, struct flight flight) {
    flight.id = ++g->last_id | 0x80000000U; /* REP finds the end of the routing header by this bit */
    int result = nng_msg_header_append_u32(message, flight.id);
    if (result == 0)
        result = nng_sendmsg(g->socket, message, 0);
    if (result != 0) {
        nng_msg_free(message);
        lose(g, GRIDD_ELOST, nng_strerror(result));
        return;
    }
    struct flight *slot = g->flights;
    while (slot->id)
        slot++;
    *slot = flight;
    g->in_flight++;
    if (flight.question)
        flight.question->unanswered++;
}

static void launch_outbox(gridd *g, struct flight flight) {
    flight.last_command = g->commands;
    launch(g, g->outbox, flight);
    g->outbox = NULL;
}

static bool window_open(const gridd *g) {
    return g->in_flight < WIRE_WINDOW - CONTROL_SLOTS;
}

static void flush_if_due(gridd *g) {
    if (!g->outbox || g->lost.status != GRIDD_OK)
        return;
    if (g->in_flight < EAGER_FLIGHTS || (nng_msg_len(g->outbox) >= WIRE_CHUNK_BYTES && window_open(g)))
        launch_outbox(g, (struct flight){0});
}

struct timespec gridd__deadline(double seconds) {
    const double century = 3.2e9;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t nanoseconds = now.tv_nsec + (int64_t)((seconds < century ? seconds : century) * 1e9);
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

gridd_status gridd__await_change(gridd *g, const struct timespec *deadline) {
    if (g->lost.status != GRIDD_OK)
        return g->lost.status;
    const int result =
        deadline ? pthread_cond_timedwait(&g->changed, &g->lock, deadline) : pthread_cond_wait(&g->changed, &g->lock);
    return result == ETIMEDOUT ? GRIDD_ETIMEOUT : GRIDD_OK;
}

gridd_status gridd__await_room(gridd *g, const struct wire_command *command) {
    const size_t bytes = encoded_bytes(command);
    while (g->lost.status == GRIDD_OK) {
        const bool fits = !g->outbox || nng_msg_len(g->outbox) + bytes + RESUME_BYTES <= WIRE_MESSAGE_BYTES;
        if (wire_is_control(command->code) ? g->in_flight < WIRE_WINDOW
                                           : fits && (window_open(g) || !wire_is_question(command->code)))
            break;
        if (!fits && window_open(g))
            launch_outbox(g, (struct flight){0});
        else
            gridd__await_change(g, NULL);
    }
    return g->lost.status;
}

void gridd__queue(gridd *g, const struct wire_command *command) {
    g->commands++;
    if (append(g, &g->outbox, command))
        flush_if_due(g);
}

void gridd__ask(gridd *g, const struct wire_command *command, struct question *question, void *destination) {
    const struct flight flight = {.question = question, .destination = destination, .bytes = command->span.chunk_bytes};
    if (wire_is_control(command->code)) {
        nng_msg *message = NULL;
        if (append(g, &message, command))
            launch(g, message, flight);
    } else {
        g->commands++;
        if (append(g, &g->outbox, command))
            launch_outbox(g, flight);
    }
}

gridd_status gridd__await_answers(gridd *g, struct question *question, const struct timespec *deadline) {
    gridd_status status = GRIDD_OK;
    while (question->unanswered > 0 && status == GRIDD_OK)
        status = gridd__await_change(g, deadline);
    for (int i = 0; i < WIRE_WINDOW; i++) /* a late reply must not write into the caller's memory */
        if (g->flights[i].question == question)
            g->flights[i].question = NULL;
    return g->lost.status != GRIDD_OK ? g->lost.status : status;
}

/* ---- Receiving, on nng's threads ---- */

static void take_failure(gridd *g, struct wire_reader *in, gridd_status status, struct question *question) {
    const uint64_t command = wire_take_integer(in, 8);
    const char *message = wire_take_text(in);
    struct failure failure;
    SET_FAILURE(&failure, status, "%s", message);
    failure.command = command;
    if (question && question->failure.status == GRIDD_OK)
        question->failure = failure;
    if (command > g->resumed_after)
        g->stuck = failure;
    if (status == GRIDD_ELOST || status == GRIDD_EPROTOCOL)
        lose(g, status, message);
}

/* Keeps `*reply`, and sets it to NULL, if somebody wants it whole. */
static void take_reply(gridd *g, const struct flight *flight, nng_msg **reply) {
    struct wire_reader in = {nng_msg_body(*reply), nng_msg_len(*reply), NULL};
    wire_take_header(&in); /* a daemon that lacks our version says so in a failure, whose form never changes */
    const gridd_status status = (gridd_status)wire_take_integer(&in, 1);
    struct question *question = flight->question;
    if (status != GRIDD_OK) {
        take_failure(g, &in, status, question);
    } else if (question && flight->destination) {
        const void *chunk = wire_take(&in, flight->bytes);
        if (chunk)
            memcpy(flight->destination, chunk, flight->bytes);
    } else if (question && !in.fault) {
        nng_msg_trim(*reply, WIRE_REPLY_HEADER_BYTES);
        nng_msg_free(question->answer);
        question->answer = *reply;
        *reply = NULL;
    }
    if (in.fault)
        lose(g, GRIDD_EPROTOCOL, "its reply is malformed; is that a gridd daemon?");
    if (question)
        question->unanswered--;
    if (flight->last_command > g->confirmed)
        g->confirmed = flight->last_command;
}

static void on_reply(void *connection) {
    gridd *g = connection;
    const int result = nng_aio_result(g->receiver);
    nng_msg *reply = result == 0 ? nng_aio_get_msg(g->receiver) : NULL;
    uint32_t id = 0;
    pthread_mutex_lock(&g->lock);
    if (!reply)
        lose(g, GRIDD_ELOST, nng_strerror(result));
    else
        nng_msg_header_trim_u32(reply, &id);
    for (struct flight *flight = g->flights; id && flight < g->flights + WIRE_WINDOW; flight++) {
        if (flight->id != id)
            continue;
        take_reply(g, flight, &reply);
        *flight = (struct flight){0};
        g->in_flight--;
        flush_if_due(g);
        pthread_cond_broadcast(&g->changed);
        break;
    }
    pthread_mutex_unlock(&g->lock);
    nng_msg_free(reply);
    if (result == 0)
        nng_recv_aio(g->socket, g->receiver);
}

static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *connection) {
    gridd *g = connection;
    pthread_mutex_lock(&g->lock);
    const bool redialled = event == NNG_PIPE_EV_ADD_PRE && g->had_pipe;
    g->had_pipe = true;
    if (event == NNG_PIPE_EV_REM_POST)
        lose(g, GRIDD_ELOST, "it stopped or closed the connection; connect again");
    pthread_mutex_unlock(&g->lock);
    if (redialled) /* what is still in the socket's buffer must not reach a restarted daemon */
        nng_pipe_close(pipe);
}

/* ---- Opening and closing ---- */

static int dial(gridd *g, const char *url) {
    int result = nng_req0_open_raw(&g->socket);
    if (result != 0 || (result = nng_socket_set_int(g->socket, NNG_OPT_SENDBUF, 2 * WIRE_WINDOW)) != 0 ||
        (result = nng_socket_set_size(g->socket, NNG_OPT_RECVMAXSZ, WIRE_MESSAGE_BYTES)) != 0 ||
        (result = nng_socket_set_ms(g->socket, NNG_OPT_RECONNMINT, INT32_MAX)) != 0 ||
        (result = nng_pipe_notify(g->socket, NNG_PIPE_EV_ADD_PRE, on_pipe, g)) != 0 ||
        (result = nng_pipe_notify(g->socket, NNG_PIPE_EV_REM_POST, on_pipe, g)) != 0 ||
        (result = nng_aio_alloc(&g->receiver, on_reply, g)) != 0)
        return result;
    result = nng_dial(g->socket, url, NULL, 0);
    for (int retry = 0; result == NNG_EAGAIN && retry < DIAL_RETRIES; retry++) { /* the listener's backlog is full */
        nng_msleep(5);
        result = nng_dial(g->socket, url, NULL, 0);
    }
    return result;
}

gridd_status gridd__open_channel(gridd *g, const char *url) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_nng);
    g->lost.status = GRIDD_OK;
    (void)snprintf(g->url, sizeof g->url, "%s", url);
    const int result = dial(g, url);
    if (result == 0) {
        nng_recv_aio(g->socket, g->receiver);
        return GRIDD_OK;
    }
    gridd__close_channel(g);
    if (result == NNG_EINVAL || result == NNG_ENOTSUP || result == NNG_EADDRINVAL)
        return SET_FAILURE(&g->lost, GRIDD_ECONNECT,
                           "cannot use the URL '%s' (%s); write ipc:///path, of at most 107 bytes, or tcp://host:port",
                           g->url, nng_strerror(result));
    return SET_FAILURE(&g->lost, GRIDD_ECONNECT, "no daemon answers at %s (%s); start one with: gridd --listen %s",
                       g->url, nng_strerror(result), g->url);
}

void gridd__close_channel(gridd *g) {
    if (g->receiver)
        nng_aio_stop(g->receiver); /* first: nng aborts if a raw socket is closed during a receive */
    if (nng_socket_id(g->socket) > 0)
        nng_close(g->socket);
    nng_aio_free(g->receiver);
    nng_msg_free(g->outbox);
    g->socket = (nng_socket)NNG_SOCKET_INITIALIZER;
    g->receiver = NULL;
    g->outbox = NULL;
    g->had_pipe = false;
    g->in_flight = 0;
    memset(g->flights, 0, sizeof g->flights);
}
