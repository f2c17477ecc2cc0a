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
static gridd_status ask_control(gridd *g, struct wire_command command, struct question *question, int64_t deadline) {
    if (command.text && strlen(command.text) >= WIRE_MAX_TEXT)
        return SET_FAILURE(&question->failure, GRIDD_EINVAL, "the name '%.40s...' is too long", command.text);
    if (gridd__await_room(g, &command, NO_DEADLINE) == GRIDD_OK)
        gridd__ask(g, &command, question, NULL);
    if (gridd__await_answers(g, question, deadline) == GRIDD_ETIMEOUT)
        SET_FAILURE(&question->failure, GRIDD_ECONNECT, "the daemon at %s does not answer; is it frozen?", g->url);
    else if (question->failure.status == GRIDD_OK)
        question->failure = g->lost;
    return question->failure.status;
}

static gridd_status join(gridd *g, const char *url, const char *device) {
    const gridd_status opened = gridd__open_socket(g, url);
    if (opened != GRIDD_OK)
        return opened;
    struct question hello = {0};
    const struct wire_command command = {.code = WIRE_HELLO, .text = device ? device : ""};
    pthread_mutex_lock(&g->lock);
    const gridd_status status = ask_control(g, command, &hello, gridd__deadline(HELLO_SECONDS));
    pthread_mutex_unlock(&g->lock);
    if (status == GRIDD_OK) {
        struct wire_reader in = {nng_msg_body(hello.answer), nng_msg_len(hello.answer), NULL};
        (void)snprintf(g->device, sizeof g->device, "%s", wire_take_text(&in));
        (void)snprintf(g->fallback_reason, sizeof g->fallback_reason, "%s", wire_take_text(&in));
        const uint8_t *token = wire_take(&in, WIRE_TOKEN_BYTES);
        if (token)
            gridd__attach_rings(g, token);
    } else {
        gridd__close_socket(g);
        g->lost = hello.failure;
    }
    nng_msg_free(hello.answer);
    return status;
}

static gridd *new_connection(void) {
    gridd *g = calloc(1, sizeof *g);
    if (!g)
        return NULL;
    g->bell = &g->own_bell;
    pthread_mutex_init(&g->side_lock, NULL);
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
    gridd__close_socket(g);
    gridd__detach_rings(g);
    gridd__free_buffers(g);
    while (g->callers) {
        struct caller *caller = g->callers;
        g->callers = caller->next;
        free(caller);
    }
    while (g->discards) {
        struct discard *discard = g->discards;
        g->discards = discard->next;
        free(discard);
    }
    pthread_mutex_destroy(&g->side_lock);
    pthread_mutex_destroy(&g->lock);
    free(g);
}

void gridd_disconnect(gridd *g) {
    if (!gridd__enter(g))
        return;
    const bool first = !g->disconnected;
    g->disconnected = true;
    if (g->lost.status == GRIDD_OK)
        SET_FAILURE(&g->lost, GRIDD_ELOST, "this process has ended the connection, and its arrays are gone");
    local_ring_bell(g->bell);
    gridd__abandon_rings(g);
    gridd__leave(g, GRIDD_OK);
    if (first)
        gridd__hang_up(g);
}

void gridd_set_wait_callback(gridd *g, void (*callback)(void *context), void *context) {
    if (!gridd__enter(g))
        return;
    g->wait_callback = callback;
    g->wait_context = context;
    gridd__leave(g, GRIDD_OK);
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

static gridd_status leave_after(gridd *g, struct caller *caller, const struct question *question) {
    nng_msg_free(question->answer);
    return gridd__leave(g, question->failure.status == GRIDD_OK ? GRIDD_OK : gridd__tell(caller, &question->failure));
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
    } else if (ask_control(g, (struct wire_command){.code = WIRE_QUERY, .text = topic}, &query, NO_DEADLINE) ==
               GRIDD_OK) {
        *json = strndup(nng_msg_body(query.answer), nng_msg_len(query.answer));
        if (!*json)
            SET_FAILURE(&query.failure, GRIDD_ENOMEM, "this process is out of memory");
    }
    return leave_after(g, caller, &query);
}

gridd_status gridd_cancel(gridd *g) {
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return gridd__unusable();
    struct question cancel = {0};
    ask_control(g, (struct wire_command){.code = WIRE_CANCEL, .number = g->commands}, &cancel, NO_DEADLINE);
    return leave_after(g, caller, &cancel);
}

gridd_status gridd_ask_progress(gridd *g, gridd_progress *progress) {
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return gridd__unusable();
    struct question question = {0};
    if (!progress) {
        SET_FAILURE(&question.failure, GRIDD_EINVAL, "gridd_ask_progress: `progress` is NULL");
    } else if (ask_control(g, (struct wire_command){.code = WIRE_PROGRESS}, &question, NO_DEADLINE) == GRIDD_OK) {
        struct wire_reader in = {nng_msg_body(question.answer), nng_msg_len(question.answer), NULL};
        progress->jobs_left = g->jobs - wire_take_integer(&in, 8);
        const uint64_t fraction_bits = wire_take_integer(&in, 8);
        memcpy(&progress->fraction, &fraction_bits, sizeof fraction_bits);
    }
    return leave_after(g, caller, &question);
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
