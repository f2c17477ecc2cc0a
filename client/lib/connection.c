/* Finding a daemon, opening and closing a session, and the questions that bypass its queue. */
#include "internal.h"

#include <stdlib.h>

static const double HELLO_SECONDS = 10;

static const char *given_or_environment(const char *given, const char *variable) {
    if (!given || !given[0])
        given = getenv(variable);
    return given && given[0] ? given : NULL;
}

/* With the lock held. The caller frees question->answer. */
static gridd_status ask_control(gridd *g, enum wire_code code, const char *text, struct question *question,
                                const struct timespec *deadline) {
    const struct wire_command command = {.code = code, .text = text};
    if (strlen(text) >= WIRE_MAX_TEXT)
        return SET_FAILURE(&question->failure, GRIDD_EINVAL, "the name '%.40s...' is too long", text);
    if (gridd__await_room(g, &command) == GRIDD_OK)
        gridd__ask(g, &command, question, NULL);
    if (gridd__await_answers(g, question, deadline) == GRIDD_ETIMEOUT)
        SET_FAILURE(&question->failure, GRIDD_ECONNECT, "the daemon at %s does not answer; is it frozen?", g->url);
    else if (question->failure.status == GRIDD_OK)
        question->failure = g->lost;
    return question->failure.status;
}

static gridd_status join(gridd *g, const char *url, const char *device) {
    const gridd_status opened = gridd__open_channel(g, url);
    if (opened != GRIDD_OK)
        return opened;
    struct question hello = {0};
    const struct timespec deadline = gridd__deadline(HELLO_SECONDS);
    pthread_mutex_lock(&g->lock);
    const gridd_status status = ask_control(g, WIRE_HELLO, device ? device : "", &hello, &deadline);
    pthread_mutex_unlock(&g->lock);
    if (status == GRIDD_OK) {
        struct wire_reader in = {nng_msg_body(hello.answer), nng_msg_len(hello.answer), NULL};
        (void)snprintf(g->device, sizeof g->device, "%s", wire_take_text(&in));
        (void)snprintf(g->fallback_reason, sizeof g->fallback_reason, "%s", wire_take_text(&in));
    } else {
        gridd__close_channel(g);
        g->lost = hello.failure;
    }
    nng_msg_free(hello.answer);
    return status;
}

static gridd *new_connection(void) {
    gridd *g = calloc(1, sizeof *g);
    if (!g)
        return NULL;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&g->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&g->lock, NULL);
    /* A random start keeps another connection's array from passing for one of ours. */
    g->last_handle = (uint64_t)nng_random() << 30 ^ nng_random();
    return g;
}

gridd *gridd_connect_device(const char *url, const char *device) {
    gridd *g = gridd__forked() ? NULL : new_connection();
    if (!g)
        return NULL;
    url = given_or_environment(url, "GRIDD_URL");
    device = given_or_environment(device, "GRIDD_DEVICE");
    if (url)
        join(g, url, device);
    /* The node's daemon would reach GPUs that Slurm has not given to the job. */
    else if (getenv("SLURM_JOB_ID") || join(g, WIRE_NODE_URL, device) == GRIDD_ECONNECT)
        gridd__join_private_daemon(g, device, join);
    return g;
}

gridd *gridd_connect(const char *url) {
    return gridd_connect_device(url, NULL);
}

void gridd_close(gridd *g) {
    if (!g || gridd__forked())
        return;
    gridd__close_channel(g);
    while (g->callers) {
        struct caller *caller = g->callers;
        g->callers = caller->next;
        free(caller);
    }
    pthread_cond_destroy(&g->changed);
    pthread_mutex_destroy(&g->lock);
    free(g);
}

gridd_status gridd_connection_status(gridd *g) {
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return gridd__unusable();
    return gridd__leave(g, g->lost.status == GRIDD_OK ? GRIDD_OK : gridd__tell(caller, &g->lost));
}

const char *gridd_device(gridd *g) {
    return g ? g->device : "";
}

const char *gridd_fallback_reason(gridd *g) {
    return g ? g->fallback_reason : "";
}

gridd_status gridd_query(gridd *g, const char *topic, char **json) {
    if (json)
        *json = NULL;
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return gridd__unusable();
    struct question query = {0};
    if (!topic || !json) {
        SET_FAILURE(&query.failure, GRIDD_EINVAL, "gridd_query: `topic` or `json` is NULL");
    } else if (ask_control(g, WIRE_QUERY, topic, &query, NULL) == GRIDD_OK) {
        *json = strndup(nng_msg_body(query.answer), nng_msg_len(query.answer));
        if (!*json)
            SET_FAILURE(&query.failure, GRIDD_ENOMEM, "this process is out of memory");
    }
    nng_msg_free(query.answer);
    return gridd__leave(g, query.failure.status == GRIDD_OK ? GRIDD_OK : gridd__tell(caller, &query.failure));
}

const char *gridd_version(void) {
    return GRIDD_VERSION;
}

const char *gridd_status_name(gridd_status status) {
    switch (status) {
#define STATUS_NAME(name, number)                                                                                      \
    case name:                                                                                                         \
        return #name;
        GRIDD_STATUS_MAP(STATUS_NAME)
    }
    return "GRIDD_EUNKNOWN";
}
