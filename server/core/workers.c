#include "workers.h"
#include "clock.h"
#include "log.h"
#include "pace.h"

#include <errno.h>
#include <stdlib.h>

enum {
    STANDING_ON_GPU = 8,    /* made before the daemon is ready; further ones come and go */
    FREELY_HIRED = 32,      /* beyond these, sessions wait for each other's workers between two messages */
    HIRE_MILLISECONDS = 10, /* but those may all be in long jobs, so while any waits, one is added this often */
    MAX_WORKERS = 2048,
    SPARE_SECONDS = 2,
    LINGER = 250 * MICROSECOND /* a client that waits for each result is back by then, and need wake nobody */
};

struct worker {
    struct crew *crew;
    struct stream *streams[LANE_COUNT]; /* kept when the thread ends, as closing them stalls a GPU */
    pthread_t thread;
    pthread_cond_t called;
    struct worker *next_idle;
    bool standing, joinable, running, idle;
};

/* A device's workers, and the sessions that wait for one. */
struct crew {
    struct workers *workers;
    struct device *device;
    pthread_mutex_t lock;
    struct worker at[MAX_WORKERS];
    struct worker *idle; /* the last to have worked first */
    struct session *first_waiting, *last_waiting;
    atomic_bool short_handed;
    int running;
    bool stopping, complained;
};

struct workers {
    session_gone_callback *on_gone;
    void *context;
    uv_async_t wake_loop;
    uv_timer_t hiring;
    _Atomic(struct session *) gone;
    int crew_count;
    struct crew crews[];
};

/* ---- With the crew's lock held ---- */

static void line_up(struct crew *crew, struct session *session) {
    session->next = NULL;
    *(crew->first_waiting ? &crew->last_waiting->next : &crew->first_waiting) = session;
    crew->last_waiting = session;
}

static void leave_idle(struct worker *worker) {
    struct worker **link = &worker->crew->idle;
    while (*link != worker)
        link = &(*link)->next_idle;
    *link = worker->next_idle;
    worker->idle = false;
}

/* False if the thread is to end. */
static bool await_call(struct worker *worker) {
    struct crew *crew = worker->crew;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += SPARE_SECONDS;
    worker->idle = true;
    worker->next_idle = crew->idle;
    crew->idle = worker;
    for (int result = 0; worker->idle && !crew->stopping && result != ETIMEDOUT;)
        result = worker->standing ? pthread_cond_wait(&worker->called, &crew->lock)
                                  : pthread_cond_timedwait(&worker->called, &crew->lock, &deadline);
    if (!worker->idle)
        return true;
    leave_idle(worker);
    return false;
}

static struct session *next_session(struct worker *worker) {
    struct crew *crew = worker->crew;
    while (!crew->first_waiting)
        if (!await_call(worker))
            return NULL;
    struct session *session = crew->first_waiting;
    crew->first_waiting = session->next;
    if (!crew->first_waiting)
        crew->short_handed = false;
    session->woken = false;
    return session;
}

/* ---- On a worker ---- */

/* Says whether the inbox was left empty. */
static bool serve(const struct crew *crew, struct session *session) {
    struct inbox *inbox = session->inbox;
    for (int64_t quiet_since = 0; !session->closing;) {
        struct request *request = inbox->take(inbox);
        if (request) {
            session_execute(session, request);
            inbox->answer(inbox, request);
            quiet_since = 0;
            if (crew->short_handed)
                return false;
            continue;
        }
        const int64_t now = clock_now();
        quiet_since = quiet_since ? quiet_since : now;
        if (session_is_idle(session) && (now - quiet_since > LINGER || crew->short_handed) && inbox->rest(inbox))
            return true;
        pace_pause(now - quiet_since);
    }
    return false;
}

static void report_gone(struct workers *workers, struct session *session) {
    session->next = workers->gone;
    while (!atomic_compare_exchange_weak(&workers->gone, &session->next, session)) {
    }
    uv_async_send(&workers->wake_loop);
}

static gridd_status open_streams(struct worker *worker, struct error *error) {
    struct backend *backend = worker->crew->device->backend;
    for (enum lane lane = LANE_WORK; lane < LANE_COUNT; lane++)
        if (!worker->streams[lane])
            TRY(backend->calls->open_stream(backend, &worker->streams[lane], error));
    return GRIDD_OK;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    struct error error;
    const bool equipped = open_streams(worker, &error) == GRIDD_OK;
    pthread_mutex_lock(&crew->lock);
    if (!equipped && !crew->complained)
        LOG("cannot add a worker to %s: %s", crew->device->name, error.message);
    crew->complained = !equipped;
    for (struct session *session = NULL; equipped && (session = next_session(worker));) {
        pthread_mutex_unlock(&crew->lock);
        crew->device->busy_sessions++;
        session_use_streams(session, worker->streams);
        const bool rests = serve(crew, session), closing = session->closing;
        session_return_streams(session);
        crew->device->busy_sessions--;
        if (closing)
            session_release(session);
        pthread_mutex_lock(&crew->lock); /* also when closing: the loop may still be in workers_close */
        if (closing)
            report_gone(crew->workers, session);
        else if (rests && !session->woken)
            session->scheduled = false;
        else
            line_up(crew, session);
    }
    worker->running = false;
    crew->running--;
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* ---- On the loop ---- */

/* With the crew's lock held. */
static bool start_thread(struct crew *crew) {
    struct worker *worker = crew->at;
    while (worker < crew->at + MAX_WORKERS && worker->running)
        worker++;
    if (worker == crew->at + MAX_WORKERS)
        return false;
    if (worker->joinable)
        pthread_join(worker->thread, NULL);
    worker->running = worker->joinable = pthread_create(&worker->thread, NULL, work, worker) == 0;
    crew->running += worker->running;
    return worker->running;
}

static void hire_for_those_waiting(uv_timer_t *timer) {
    struct workers *workers = timer->data;
    bool any_waits = false;
    for (struct crew *crew = workers->crews; crew < workers->crews + workers->crew_count; crew++) {
        pthread_mutex_lock(&crew->lock);
        if (crew->first_waiting && !crew->idle) {
            crew->short_handed = any_waits = true;
            start_thread(crew);
        }
        pthread_mutex_unlock(&crew->lock);
    }
    if (!any_waits)
        uv_timer_stop(timer);
}

static void wake(struct workers *workers, struct session *session, bool closing) {
    struct crew *crew = &workers->crews[session->device - workers->crews[0].device];
    pthread_mutex_lock(&crew->lock);
    if (closing)
        session->closing = true;
    session->woken = true;
    if (!session->scheduled) {
        session->scheduled = true;
        line_up(crew, session);
        struct worker *worker = crew->idle;
        if (worker) {
            leave_idle(worker);
            pthread_cond_signal(&worker->called);
        } else {
            if (crew->running >= FREELY_HIRED || !start_thread(crew))
                crew->short_handed = true;
            if (!uv_is_active((uv_handle_t *)&workers->hiring))
                uv_timer_start(&workers->hiring, hire_for_those_waiting, HIRE_MILLISECONDS, HIRE_MILLISECONDS);
        }
    }
    pthread_mutex_unlock(&crew->lock);
}

void workers_wake(struct workers *workers, struct session *session) {
    wake(workers, session, false);
}

void workers_close(struct workers *workers, struct session *session) {
    wake(workers, session, true);
}

static void on_gone(uv_async_t *wake_loop) {
    struct workers *workers = wake_loop->data;
    for (struct session *next = atomic_exchange(&workers->gone, NULL); next;) {
        struct session *session = next;
        next = session->next;
        workers->on_gone(workers->context, session);
    }
}

static gridd_status hire_standing(struct crew *crew, struct error *error) {
    for (int i = 0; i < (crew->device->is_gpu ? STANDING_ON_GPU : 1); i++) {
        crew->at[i].standing = true;
        TRY(open_streams(&crew->at[i], error));
        pthread_mutex_lock(&crew->lock);
        const bool started = start_thread(crew);
        pthread_mutex_unlock(&crew->lock);
        if (!started)
            return FAIL(error, GRIDD_ENOMEM, "cannot start a worker: out of memory or threads");
    }
    return GRIDD_OK;
}

gridd_status workers_start(uv_loop_t *loop, struct devices *devices, session_gone_callback *callback, void *context,
                           struct workers **workers, struct error *error) {
    struct workers *made = calloc(1, sizeof *made + (size_t)devices->count * sizeof(struct crew));
    if (!made || uv_async_init(loop, &made->wake_loop, on_gone) != 0) {
        free(made);
        return FAIL(error, GRIDD_ENOMEM, "cannot make workers: out of memory or descriptors");
    }
    uv_timer_init(loop, &made->hiring);
    *workers = made->wake_loop.data = made->hiring.data = made;
    made->on_gone = callback;
    made->context = context;
    while (made->crew_count < devices->count) {
        struct crew *crew = &made->crews[made->crew_count];
        crew->workers = made;
        crew->device = &devices->at[made->crew_count++];
        pthread_mutex_init(&crew->lock, NULL);
        for (struct worker *worker = crew->at; worker < crew->at + MAX_WORKERS; worker++) {
            worker->crew = crew;
            pthread_cond_init(&worker->called, NULL);
        }
        TRY(hire_standing(crew, error));
    }
    return GRIDD_OK;
}

static void dismiss(struct crew *crew) {
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    for (struct worker *worker = crew->idle; worker; worker = worker->next_idle)
        pthread_cond_signal(&worker->called);
    pthread_mutex_unlock(&crew->lock);
    for (struct worker *worker = crew->at; worker < crew->at + MAX_WORKERS; worker++) {
        if (worker->joinable)
            pthread_join(worker->thread, NULL);
        for (enum lane lane = LANE_WORK; lane < LANE_COUNT; lane++)
            if (worker->streams[lane])
                crew->device->backend->calls->close_stream(worker->streams[lane]);
        pthread_cond_destroy(&worker->called);
    }
    pthread_mutex_destroy(&crew->lock);
}

static void free_workers(uv_handle_t *wake_loop) {
    free(wake_loop->data);
}

static void close_wake_loop(uv_handle_t *hiring) {
    struct workers *workers = hiring->data;
    uv_close((uv_handle_t *)&workers->wake_loop, free_workers);
}

void workers_stop(struct workers *workers) {
    if (!workers)
        return;
    for (int i = 0; i < workers->crew_count; i++)
        dismiss(&workers->crews[i]);
    uv_close((uv_handle_t *)&workers->hiring, close_wake_loop);
}
