#include "service.h"
#include "core/scheduler.h"
#include "log.h"
#include "messages.h"
#include "status.h"
#include "transport.h"

#include <stdlib.h>

enum {
    /* When the accepted work is done, clients may fetch their results: until they pause, but not for ever. */
    QUIET_MILLISECONDS = 1000,
    LINGER_MILLISECONDS = 60000
};

enum phase { SERVING, DRAINING, HUNG_UP };

struct service {
    struct service_options options;
    uv_loop_t loop;
    uv_signal_t signals[2];
    uv_timer_t timer; /* the idle time while serving; the time for fetching results while draining */
    struct transport *transport;
    struct scheduler *scheduler;
    enum phase phase;
    int sessions, accepted; /* `accepted` counts the unfinished requests that came in time */
    uint64_t started_at, linger_until;
};

/* ---- Stopping ---- */

static void on_timer(uv_timer_t *timer);

static void hang_up(struct service *service) {
    service->phase = HUNG_UP;
    uv_timer_stop(&service->timer);
    transport_hang_up(service->transport);
    if (service->sessions == 0)
        uv_stop(&service->loop);
}

/* Call whenever the sessions, the accepted work or the phase change. */
static void review(struct service *service) {
    const uint64_t now = uv_now(&service->loop);
    const bool deserted = service->sessions == 0;
    uv_timer_stop(&service->timer);
    if (service->phase == SERVING) {
        if (deserted && service->options.idle_exit_seconds > 0)
            uv_timer_start(&service->timer, on_timer, (uint64_t)(service->options.idle_exit_seconds * 1000), 0);
    } else if (deserted || (service->linger_until && now >= service->linger_until)) {
        hang_up(service);
    } else if (service->phase == DRAINING && service->accepted == 0) {
        if (!service->linger_until)
            service->linger_until = now + LINGER_MILLISECONDS;
        uv_timer_start(&service->timer, on_timer, QUIET_MILLISECONDS, 0);
    }
}

static void on_timer(uv_timer_t *timer) {
    struct service *service = timer->data;
    if (service->phase == SERVING)
        LOG("stopping: no client for %g s", service->options.idle_exit_seconds);
    hang_up(service);
}

static void on_signal(uv_signal_t *signal, int number) {
    struct service *service = signal->data;
    if (service->phase != SERVING) {
        LOG("%s again: dropping the jobs that have not begun", strsignal(number));
        hang_up(service);
        return;
    }
    LOG("%s: finishing accepted work, then stopping", strsignal(number));
    service->phase = DRAINING;
    review(service);
}

/* ---- Messages ---- */

static void reply(struct service *service, struct exchange *exchange) {
    exchange->reply = reply_end(exchange->reply, &exchange->request);
    transport_reply(service->transport, exchange);
}

static gridd_status begin_reply(struct exchange *exchange, size_t bytes) {
    exchange->reply = reply_begin(bytes, &exchange->request.answer);
    return exchange->reply ? GRIDD_OK
                           : FAIL(&exchange->request.failure, GRIDD_ELOST, "the daemon is out of host memory");
}

static gridd_status greet(struct service *service, struct exchange *exchange, const char *wanted) {
    struct error *error = &exchange->request.failure;
    struct devices *devices = service->options.devices;
    struct device *device = NULL;
    if (*exchange->session)
        return FAIL(error, GRIDD_EPROTOCOL, "this connection has said hello before");
    if (service->phase != SERVING)
        return FAIL(error, GRIDD_ESHUTDOWN, "the daemon is stopping and takes no new sessions; connect again later");
    TRY(devices_pick(devices, wanted, &device, error));
    TRY(begin_reply(exchange, sizeof device->name + sizeof devices->gpu_absent));
    *exchange->session = scheduler_open_session(device);
    if (!*exchange->session)
        return FAIL(error, GRIDD_ENOMEM, "the daemon is out of host memory");
    wire_put_text(&exchange->request.answer, device->name);
    wire_put_text(&exchange->request.answer, wanted[0] ? "" : devices->gpu_absent);
    service->sessions++;
    review(service);
    return GRIDD_OK;
}

static gridd_status answer_query(struct service *service, struct exchange *exchange, const char *topic) {
    const double uptime = (double)(uv_now(&service->loop) - service->started_at) / 1000;
    char *json = NULL;
    if (strcmp(topic, "status") == 0)
        json = status_json(service->options.devices, service->phase != SERVING, uptime);
    else if (strcmp(topic, "operations") == 0)
        json = op_table_json();
    else
        return FAIL(&exchange->request.failure, GRIDD_EINVAL, "unknown topic '%.100s'; there are: status, operations",
                    topic);
    if (!json)
        return FAIL(&exchange->request.failure, GRIDD_ENOMEM, "the daemon is out of host memory");
    const gridd_status status = begin_reply(exchange, strlen(json));
    if (status == GRIDD_OK)
        wire_put(&exchange->request.answer, json, strlen(json));
    free(json);
    return status;
}

static gridd_status enqueue(struct service *service, struct exchange *exchange, const struct wire_command *last) {
    struct request *request = &exchange->request;
    if (!*exchange->session)
        return FAIL(&request->failure, GRIDD_EPROTOCOL, "there is no session: the first message must be a hello");
    TRY(begin_reply(exchange, reply_room_for(last)));
    request->too_late = service->phase != SERVING;
    service->accepted += !request->too_late;
    scheduler_submit(service->scheduler, *exchange->session, request);
    return GRIDD_OK;
}

static void on_received(void *context, struct exchange *exchange) {
    struct service *service = context;
    struct request *request = &exchange->request;
    struct wire_command last;
    if (message_decode(exchange->message, &request->commands, &last, &request->failure) == GRIDD_OK) {
        if (last.code == WIRE_HELLO)
            greet(service, exchange, last.text);
        else if (last.code == WIRE_QUERY)
            answer_query(service, exchange, last.text);
        else if (enqueue(service, exchange, &last) == GRIDD_OK)
            return;
    }
    reply(service, exchange);
}

static void on_request_done(void *context, struct request *request) {
    struct service *service = context;
    service->accepted -= !request->too_late;
    reply(service, (struct exchange *)request);
    if (service->phase == DRAINING)
        review(service);
}

static void on_departed(void *context, struct session *session) {
    const struct service *service = context;
    scheduler_close_session(service->scheduler, session);
}

static void on_session_gone(void *context) {
    struct service *service = context;
    service->sessions--;
    review(service);
}

/* ---- The loop ---- */

static gridd_status start(struct service *service, struct error *error) {
    const struct scheduler_events from_workers = {service, on_request_done, on_session_gone};
    const struct transport_events from_clients = {service, on_received, on_departed};
    TRY(scheduler_start(&service->loop, service->options.devices, from_workers, &service->scheduler, error));
    TRY(transport_open(&service->loop, from_clients, &service->transport, error));
    for (int i = 0; i < service->options.address_count; i++)
        TRY(transport_listen(service->transport, &service->options.addresses[i], error));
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
    scheduler_stop(service.scheduler);
    uv_close((uv_handle_t *)&service.timer, NULL);
    for (int i = 0; i < 2; i++)
        uv_close((uv_handle_t *)&service.signals[i], NULL);
    uv_run(&service.loop, UV_RUN_DEFAULT);
    uv_loop_close(&service.loop);
    nng_fini();
    return status;
}
