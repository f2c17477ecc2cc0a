#include "service.h"
#include "control.h"
#include "log.h"
#include "messages.h"
#include "side.h"

enum {
    /* When the accepted work is done, clients may fetch their results: until they pause, but not for ever. */
    QUIET_MILLISECONDS = 1000,
    LINGER_MILLISECONDS = 60000,
    DRAIN_POLL_MILLISECONDS = 50 /* local clients' messages do not pass through the loop, so it has to look */
};

enum phase { SERVING, DRAINING, HUNG_UP };

struct service {
    struct service_options options;
    uv_loop_t loop;
    uv_signal_t signals[2];
    uv_timer_t timer; /* for the idle time while serving; for looking at the clients while draining */
    struct transport *transport;
    struct side side;
    struct workers *workers;
    struct client *clients;
    enum phase phase;
    uint64_t started_at;
    uint64_t answered, active_at, linger_until; /* while draining */
};

/* ---- Stopping ---- */

static void hang_up(struct service *service) {
    service->phase = HUNG_UP;
    uv_timer_stop(&service->timer);
    transport_hang_up(service->transport);
    if (!service->clients)
        uv_stop(&service->loop);
}

static void on_idle_time(uv_timer_t *timer) {
    struct service *service = timer->data;
    LOG("stopping: no client for %g s", service->options.idle_exit_seconds);
    hang_up(service);
}

/* Call whenever a client comes or goes, or the phase changes. */
static void review(struct service *service) {
    if (service->phase != SERVING && !service->clients)
        hang_up(service);
    else if (service->phase == SERVING && !service->clients && service->options.idle_exit_seconds > 0)
        uv_timer_start(&service->timer, on_idle_time, (uint64_t)(service->options.idle_exit_seconds * 1000), 0);
    else if (service->phase == SERVING)
        uv_timer_stop(&service->timer);
}

static void on_drain_poll(uv_timer_t *timer) {
    struct service *service = timer->data;
    const uint64_t now = uv_now(&service->loop);
    uint64_t answered = 0;
    bool unfinished = false, busy = false;
    for (const struct client *client = service->clients; client; client = client->next) {
        unfinished |= client_has_accepted_work(client);
        busy |= client->in_hand;
        answered += client->answered;
    }
    if (unfinished || busy || answered != service->answered)
        service->active_at = now;
    service->answered = answered;
    if (unfinished)
        service->linger_until = now + LINGER_MILLISECONDS;
    if (now >= service->active_at + QUIET_MILLISECONDS || now >= service->linger_until)
        hang_up(service);
}

static void on_signal(uv_signal_t *signal, int number) {
    struct service *service = signal->data;
    if (service->phase != SERVING) {
        LOG("%s again: dropping the jobs that are not done", strsignal(number));
        hang_up(service);
        return;
    }
    service->phase = DRAINING;
    for (struct client *client = service->clients; client; client = client->next) {
        client_stop_accepting(client);
        if (client_has_accepted_work(client)) /* its doorbell may never come */
            workers_wake(service->workers, client->session);
    }
    LOG("%s: finishing accepted work, then stopping", strsignal(number));
    service->active_at = uv_now(&service->loop);
    service->linger_until = service->active_at + LINGER_MILLISECONDS;
    uv_timer_start(&service->timer, on_drain_poll, DRAIN_POLL_MILLISECONDS, DRAIN_POLL_MILLISECONDS);
    review(service);
}

/* ---- Messages ---- */

static gridd_status enqueue(struct service *service, struct exchange *exchange, const struct wire_command *last) {
    struct client *client = *exchange->client;
    TRY(reply_begin(&exchange->request, reply_room_for(last), &exchange->reply));
    TRY(client_enqueue(client, exchange));
    workers_wake(service->workers, client->session);
    return GRIDD_OK;
}

static void answer_at_once(struct service *service, struct exchange *exchange, const struct wire_command *command) {
    const struct control control = {&service->options, service->transport, service->clients, service->phase != SERVING,
                                    (double)(uv_now(&service->loop) - service->started_at) / 1000};
    if (control_answer(&control, exchange, command) != GRIDD_OK || command->code != WIRE_HELLO)
        return;
    (*exchange->client)->next = service->clients;
    service->clients = *exchange->client;
    review(service);
}

static void on_received(void *context, struct exchange *exchange) {
    struct service *service = context;
    struct request *request = &exchange->request;
    struct wire_command last;
    if (message_decode(nng_msg_body(exchange->message), nng_msg_len(exchange->message), request, &last) == GRIDD_OK) {
        if (!*exchange->client && last.code != WIRE_HELLO && last.code != WIRE_QUERY)
            FAIL(&request->failure, GRIDD_EPROTOCOL, "there is no session: the first message must be a hello");
        else if (wire_is_control(last.code))
            answer_at_once(service, exchange, &last);
        else if (enqueue(service, exchange, &last) == GRIDD_OK)
            return;
    }
    exchange->reply = reply_end(exchange->reply, request);
    transport_reply(service->transport, exchange);
}

static void on_departed(void *context, struct client *client) {
    const struct service *service = context;
    client->departed = true;
    side_unlink(client);
    workers_close(service->workers, client->session);
}

static void on_session_gone(void *context, struct session *session) {
    struct service *service = context;
    struct client *client = (struct client *)session->inbox, **link = &service->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    client_close(client);
    review(service);
}

/* ---- The loop ---- */

static gridd_status start(struct service *service, struct error *error) {
    const struct transport_events from_clients = {service, on_received, on_departed};
    TRY(workers_start(&service->loop, service->options.devices, on_session_gone, service, &service->workers, error));
    TRY(transport_open(&service->loop, from_clients, &service->transport, error));
    service->side = (struct side){.loop = &service->loop, .workers = service->workers, .clients = &service->clients};
    for (int i = 0; i < service->options.address_count; i++) {
        struct address *address = &service->options.addresses[i];
        if (address->path)
            TRY(side_listen(&service->side, address, error));
        TRY(transport_listen(service->transport, address, error));
    }
    LOG("ready");
    service->options.on_ready();
    uv_update_time(&service->loop);
    service->started_at = uv_now(&service->loop);
    review(service);
    return GRIDD_OK;
}

gridd_status service_run(const struct service_options *options, struct error *error) {
    struct service service = {.options = *options};
    const int result = uv_loop_init(&service.loop);
    if (result != 0)
        return FAIL(error, GRIDD_ENOMEM, "cannot start the event loop: %s", uv_strerror(result));
    uv_timer_init(&service.loop, &service.timer);
    service.timer.data = &service;
    for (int i = 0; i < 2; i++) {
        uv_signal_init(&service.loop, &service.signals[i]);
        service.signals[i].data = &service;
        uv_signal_start(&service.signals[i], on_signal, i == 0 ? SIGTERM : SIGINT);
    }

    const gridd_status status = start(&service, error);
    if (status != GRIDD_OK)
        hang_up(&service);
    uv_run(&service.loop, UV_RUN_DEFAULT);

    transport_close(service.transport);
    side_close(&service.side);
    workers_stop(service.workers);
    uv_close((uv_handle_t *)&service.timer, NULL);
    for (int i = 0; i < 2; i++)
        uv_close((uv_handle_t *)&service.signals[i], NULL);
    uv_run(&service.loop, UV_RUN_DEFAULT);
    uv_loop_close(&service.loop);
    nng_fini();
    return status;
}
