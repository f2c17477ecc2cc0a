#include "scheduler.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

struct crew;

/* A thread with a stream. The loop sets its turn, posts `go`, and keeps away until `done`. */
struct worker {
    struct crew *crew;
    struct worker *next, *next_idle;
    struct stream *stream;
    pthread_t thread;
    bool started;
    sem_t go;
    uv_async_t wake_loop;
    atomic_bool done;
    struct session *session; /* NULL ends the thread */
    struct request *request; /* NULL releases the session */
};

/* A device's workers, and the sessions that wait for one. */
struct crew {
    struct scheduler *scheduler;
    struct backend *backend;
    struct worker *workers, *idle;
    struct session *first_waiting, *last_waiting;
};

struct scheduler {
    struct scheduler_events events;
    struct devices *devices;
    struct crew crews[MAX_DEVICES];
};

static void *work(void *argument) {
    struct worker *worker = argument;
    for (;;) {
        if (sem_wait(&worker->go) != 0)
            continue;
        if (!worker->session)
            return NULL;
        if (worker->request)
            session_execute(worker->session, worker->stream, worker->request);
        else
            session_release(worker->session, worker->stream);
        worker->done = true;
        uv_async_send(&worker->wake_loop);
    }
}

static struct request *pop_request(struct session *session) {
    struct request *request = session->first;
    if (request)
        session->first = request->next;
    return request;
}

static void hand_out_turns(struct crew *crew) {
    while (crew->idle && crew->first_waiting) {
        struct worker *worker = crew->idle;
        crew->idle = worker->next_idle;
        worker->session = crew->first_waiting;
        crew->first_waiting = worker->session->next_waiting;
        worker->request = pop_request(worker->session);
        sem_post(&worker->go);
    }
}

static void wait_for_turn(struct scheduler *scheduler, struct session *session) {
    struct crew *crew = &scheduler->crews[session->device - scheduler->devices->at];
    if (session->scheduled)
        return;
    session->scheduled = true;
    session->next_waiting = NULL;
    *(crew->first_waiting ? &crew->last_waiting->next_waiting : &crew->first_waiting) = session;
    crew->last_waiting = session;
    hand_out_turns(crew);
}

static void on_turn_done(uv_async_t *wake) {
    struct worker *worker = wake->data;
    if (!atomic_exchange(&worker->done, false))
        return;
    struct crew *crew = worker->crew;
    struct session *session = worker->session;
    struct request *request = worker->request;
    const struct scheduler_events events = crew->scheduler->events;
    worker->next_idle = crew->idle;
    crew->idle = worker;
    session->scheduled = false;
    if (request && (session->first || session->closing))
        wait_for_turn(crew->scheduler, session);
    hand_out_turns(crew);
    if (request) {
        events.request_done(events.context, request);
        return;
    }
    session->device->sessions--;
    free(session);
    events.session_gone(events.context);
}

struct session *scheduler_open_session(struct device *device) {
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return NULL;
    session->device = session->arrays.device = device;
    device->sessions++;
    return session;
}

void scheduler_submit(struct scheduler *scheduler, struct session *session, struct request *request) {
    request->next = NULL;
    *(session->first ? &session->last->next : &session->first) = request;
    session->last = request;
    wait_for_turn(scheduler, session);
}

void scheduler_close_session(struct scheduler *scheduler, struct session *session) {
    session->closing = true;
    for (struct request *request = NULL; (request = pop_request(session));)
        scheduler->events.request_done(scheduler->events.context, request);
    wait_for_turn(scheduler, session);
}

static gridd_status hire(uv_loop_t *loop, struct crew *crew, struct error *error) {
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker || uv_async_init(loop, &worker->wake_loop, on_turn_done) != 0) {
        free(worker);
        return FAIL(error, GRIDD_ENOMEM, "cannot make a worker: out of memory or descriptors");
    }
    worker->wake_loop.data = worker;
    worker->crew = crew;
    worker->next = worker->next_idle = crew->workers;
    crew->workers = crew->idle = worker;
    sem_init(&worker->go, 0, 0);
    TRY(crew->backend->calls->open_stream(crew->backend, &worker->stream, error));
    const int result = pthread_create(&worker->thread, NULL, work, worker);
    worker->started = result == 0;
    return worker->started ? GRIDD_OK : FAIL(error, GRIDD_ENOMEM, "cannot start a worker: %s", strerror(result));
}

gridd_status scheduler_start(uv_loop_t *loop, struct devices *devices, struct scheduler_events events,
                             struct scheduler **scheduler, struct error *error) {
    *scheduler = calloc(1, sizeof **scheduler);
    if (!*scheduler)
        return FAIL(error, GRIDD_ENOMEM, "out of memory");
    (*scheduler)->events = events;
    (*scheduler)->devices = devices;
    for (int d = 0; d < devices->count; d++) {
        struct crew *crew = &(*scheduler)->crews[d];
        *crew = (struct crew){.scheduler = *scheduler, .backend = devices->at[d].backend};
        for (int i = 0; i < crew->backend->streams; i++)
            TRY(hire(loop, crew, error));
    }
    return GRIDD_OK;
}

static void free_worker(uv_handle_t *wake) {
    free(wake->data);
}

void scheduler_stop(struct scheduler *scheduler) {
    for (int d = 0; scheduler && d < scheduler->devices->count; d++) {
        const struct crew *crew = &scheduler->crews[d];
        for (struct worker *worker = crew->workers; worker; worker = worker->next) {
            worker->session = NULL;
            sem_post(&worker->go);
            if (worker->started)
                pthread_join(worker->thread, NULL);
            if (worker->stream)
                crew->backend->calls->close_stream(worker->stream);
            sem_destroy(&worker->go);
            uv_close((uv_handle_t *)&worker->wake_loop, free_worker);
        }
    }
    free(scheduler);
}
