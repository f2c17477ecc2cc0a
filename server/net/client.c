#include "client.h"
#include "clock.h"
#include "log.h"
#include "messages.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static struct exchange *dequeue(struct client *client) {
    pthread_mutex_lock(&client->lock);
    struct exchange *exchange = client->first;
    if (exchange)
        client->first = exchange->next;
    pthread_mutex_unlock(&client->lock);
    return exchange;
}

/* ---- The inbox, on a worker ---- */

static void cut_off_if_at_fault(struct client *client, const struct ring *ring) {
    if (!ring_fault(ring) || atomic_exchange(&client->cut_off, true))
        return;
    LOG("cut off a client that sent %s", ring_fault(ring));
    nng_pipe_close(client->pipe);
}

static struct request *take(struct inbox *inbox) {
    struct client *client = (struct client *)inbox;
    struct ring *ring = client->ring;
    struct request *request = ring ? ring_take(ring, &client->taken) : (struct request *)dequeue(client);
    if (ring)
        cut_off_if_at_fault(client, ring);
    if (!request)
        return NULL;
    client->taken += !ring;
    request->too_late = client->taken > client->cutoff;
    client->in_hand = true;
    return request;
}

static void answer(struct inbox *inbox, struct request *request) {
    struct client *client = (struct client *)inbox;
    struct ring *ring = client->ring;
    if (ring) {
        ring_answer(ring);
        cut_off_if_at_fault(client, ring);
    } else {
        struct exchange *exchange = (struct exchange *)request;
        exchange->reply = reply_end(exchange->reply, request);
        transport_reply(client->transport, exchange);
    }
    client->answered = client->taken;
    client->in_hand = false;
}

/* The loop wakes the session for each message that it queues. */
static bool rest(struct inbox *inbox) {
    struct ring *ring = ((struct client *)inbox)->ring;
    return !ring || ring_rest(ring);
}

/* ---- On the loop ---- */

static struct identity identify(nng_pipe pipe) {
    uint64_t uid = 0, pid = 0;
    if (nng_pipe_get_uint64(pipe, NNG_OPT_PEER_UID, &uid) != 0 ||
        nng_pipe_get_uint64(pipe, NNG_OPT_PEER_PID, &pid) != 0)
        return (struct identity){0};
    struct identity identity = {.is_known = true, .uid = (uid_t)uid, .pid = (pid_t)pid};
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/comm", identity.pid);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return identity;
    const ssize_t bytes = read(file, identity.program, sizeof identity.program);
    close(file);
    identity.program[bytes > 0 ? bytes - 1 : 0] = '\0'; /* the end of the line */
    for (char *c = identity.program; *c; c++) /* a process names itself, and others' terminals show the name */
        if (*c < ' ' || *c > '~')
            *c = '?';
    return identity;
}

struct client *client_open(struct transport *transport, nng_pipe pipe, struct device *device,
                           struct pinned_budget *budget) {
    struct client *client = calloc(1, sizeof *client);
    if (!client || uv_random(NULL, NULL, client->token, sizeof client->token, 0, NULL) != 0 ||
        !(client->session = session_open(device, budget, &client->inbox))) {
        free(client);
        return NULL;
    }
    nng_sockaddr own;
    const bool is_local = nng_pipe_get_addr(pipe, NNG_OPT_LOCADDR, &own) == 0 && own.s_family == NNG_AF_IPC;
    client->inbox = (struct inbox){take, answer, rest, is_local};
    client->transport = transport;
    client->pipe = pipe;
    if (is_local)
        client->identity = identify(pipe);
    client->opened_at = clock_now();
    client->cutoff = UINT64_MAX;
    pthread_mutex_init(&client->lock, NULL);
    device->sessions++;
    return client;
}

void client_close(struct client *client) {
    for (struct exchange *exchange = NULL; (exchange = dequeue(client));) {
        nng_msg_free(exchange->reply);
        exchange->reply = NULL;
        transport_reply(client->transport, exchange);
    }
    ring_close(client->ring);
    pthread_mutex_destroy(&client->lock);
    client->session->device->sessions--;
    free(client->session);
    free(client);
}

gridd_status client_enqueue(struct client *client, struct exchange *exchange) {
    if (client->ring)
        return FAIL(&exchange->request.failure, GRIDD_EPROTOCOL, "this session's queued commands go through its ring");
    client->queued++;
    exchange->next = NULL;
    pthread_mutex_lock(&client->lock);
    *(client->first ? &client->last->next : &client->first) = exchange;
    client->last = exchange;
    pthread_mutex_unlock(&client->lock);
    return GRIDD_OK;
}

gridd_status client_attach(struct client *client, int file, struct error *error) {
    struct ring *ring = NULL;
    if (client->queued > 0 || client->ring)
        return FAIL(error, GRIDD_EPROTOCOL, "rings must be attached once, and before any queued command");
    TRY(ring_open(file, &ring, error));
    client->ring = ring;
    return GRIDD_OK;
}

void client_stop_accepting(struct client *client) {
    const struct ring *ring = client->ring;
    client->cutoff = ring ? ring_arrived(ring) : client->queued;
}
