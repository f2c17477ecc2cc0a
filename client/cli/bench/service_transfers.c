/* Moving a gibibyte. Each row reads all of it back and compares. */
#include "bench/service.h"

#include "bench/inputs.h"

#include <gridd/ops.h>
#include <math.h>
#include <nng/nng.h>
#include <nng/protocol/pipeline0/pull.h>
#include <nng/protocol/pipeline0/push.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = TRANSFER_BYTES / sizeof(uint64_t), SEED = 6, PARTS = 32, BARE_CHUNK_BYTES = 1 << 20 };

struct transfer {
    gridd *g;
    gridd_array array;
    uint64_t *words;
};

static void fill(uint64_t *words) {
    for (size_t i = 0; i < WORDS; i++)
        words[i] = random_bits(SEED, i) >> 2; /* finite as a double */
}

static outcome check(const uint64_t *words) {
    for (size_t i = 0; i < WORDS; i++)
        if (words[i] != random_bits(SEED, i) >> 2)
            return fail("word %zu has changed on its way to the device and back", i);
    return DONE;
}

static bool upload(void *context) {
    const struct transfer *transfer = context;
    gridd_set(transfer->g, transfer->array, transfer->words, TRANSFER_BYTES);
    return check_call(transfer->g, gridd_wait(transfer->g, GRIDD_FOREVER)) == DONE;
}

static bool download(void *context) {
    const struct transfer *transfer = context;
    return check_call(transfer->g, gridd_get(transfer->g, transfer->array, transfer->words, TRANSFER_BYTES)) == DONE;
}

static outcome time_one_way(gridd *g, uint64_t *words, bool downward, double *gb_per_s) {
    struct transfer transfer = {g, gridd_zeros(g, GRIDD_I64, GRIDD_SHAPE(WORDS)), words};
    if (!words)
        return fail("there is no memory for a buffer of 1 GiB");
    fill(words);
    if (!upload(&transfer))
        return FAILED;
    *gb_per_s = TRANSFER_BYTES / median_seconds(downward ? download : upload, &transfer) / 1e9;
    memset(words, 0, TRANSFER_BYTES);
    return download(&transfer) ? check(words) : FAILED;
}

static outcome time_ordinary(gridd *g, bool downward, double *gb_per_s) {
    uint64_t *words = malloc(TRANSFER_BYTES);
    const outcome result = time_one_way(g, words, downward, gb_per_s);
    free(words);
    return result;
}

static uint64_t *shared_words(gridd *g, struct figures *figures) {
    uint64_t *words = gridd_host_alloc(g, TRANSFER_BYTES);
    if (gridd_host_is_shared(g, words))
        return words;
    figures->why_not = "it needs a local daemon with enough room under --max-pinned";
    return NULL;
}

outcome time_transfer(const struct setting *setting, int variant, struct figures *figures) {
    if (variant & ORDINARY)
        return time_ordinary(setting->g, variant & DOWNWARD, &figures->value);
    uint64_t *words = shared_words(setting->g, figures);
    return words ? time_one_way(setting->g, words, variant & DOWNWARD, &figures->value) : DONE;
}

/* ---- Up, through a job and down, part by part, from one thread ---- */

struct pipeline {
    gridd *g;
    uint64_t *from, *to;
    gridd_array x[2], y[2];
};

static bool run_pipeline(void *context) {
    const struct pipeline *pipeline = context;
    gridd *g = pipeline->g;
    gridd_stencil_options identity = gridd_stencil_defaults();
    for (size_t part = 0; part < PARTS; part++) {
        const size_t first = part * (WORDS / PARTS);
        identity.out = pipeline->y[part % 2];
        gridd_start_write(g, pipeline->x[part % 2], 0, pipeline->from + first, TRANSFER_BYTES / PARTS);
        gridd_stencil(g, pipeline->x[part % 2], 1, (const int64_t[][3]){{0}}, (const gridd_complex[]){1}, &identity);
        gridd_start_read(g, identity.out, 0, pipeline->to + first, TRANSFER_BYTES / PARTS);
    }
    return check_call(g, gridd_wait(g, GRIDD_FOREVER)) == DONE;
}

outcome time_both_ways(const struct setting *setting, int variant, struct figures *figures) {
    (void)variant;
    gridd *g = setting->g;
    struct pipeline pipeline = {.g = g, .from = shared_words(g, figures), .to = shared_words(g, figures)};
    if (!pipeline.from || !pipeline.to)
        return DONE;
    for (int i = 0; i < 2; i++) {
        pipeline.x[i] = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(WORDS / PARTS / 128 / 128, 128, 128));
        pipeline.y[i] = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(WORDS / PARTS / 128 / 128, 128, 128));
    }
    fill(pipeline.from);
    figures->value = 2 * TRANSFER_BYTES / median_seconds(run_pipeline, &pipeline) / 1e9;
    return check(pipeline.to);
}

/* ---- Over loopback TCP, beside nng alone with one copy at each end ---- */

double be_bare_receiver(const struct destination *destination, int variant) {
    (void)destination, (void)variant;
    nng_socket socket;
    nng_listener listener;
    int port = 0;
    if (nng_pull0_open(&socket) != 0 || nng_listen(socket, "tcp://127.0.0.1:0", &listener, 0) != 0 ||
        nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port) != 0)
        return NAN;
    char *landing = need(malloc(TRANSFER_BYTES));
    report_ready_and_wait(port);
    nng_msg *message = NULL;
    for (size_t at = 0; nng_recvmsg(socket, &message, 0) == 0; nng_msg_free(message)) {
        if (nng_msg_len(message) != BARE_CHUNK_BYTES)
            continue;
        memcpy(landing + at, nng_msg_body(message), BARE_CHUNK_BYTES);
        at = (at + BARE_CHUNK_BYTES) % TRANSFER_BYTES;
        if (at == 0 && (printf("%d\n", landing[0]) < 0 || fflush(stdout) != 0))
            break;
    }
    free(landing);
    return NAN;
}

struct bare_sender {
    nng_socket socket;
    struct child receiver;
    uint64_t *words;
};

static bool send_bare(void *context) {
    const struct bare_sender *sender = context;
    for (size_t at = 0; at < TRANSFER_BYTES; at += BARE_CHUNK_BYTES)
        if (nng_send(sender->socket, (char *)sender->words + at, BARE_CHUNK_BYTES, 0) != 0)
            return false;
    return !isnan(await_child(&sender->receiver));
}

static double bare_gb_per_s(const struct destination *destination) {
    struct bare_sender sender = {NNG_SOCKET_INITIALIZER, .words = need(malloc(TRANSFER_BYTES))};
    double seconds = NAN;
    fill(sender.words);
    start_child(destination, "bare-receiver", &sender.receiver);
    char *url = new_text("tcp://127.0.0.1:%.0f", await_child(&sender.receiver));
    let_child_go(&sender.receiver);
    if (nng_push0_open(&sender.socket) == 0 && nng_socket_set_int(sender.socket, NNG_OPT_SENDBUF, 32) == 0 &&
        nng_socket_set_ms(sender.socket, NNG_OPT_SENDTIMEO, 10000) == 0 && nng_dial(sender.socket, url, NULL, 0) == 0)
        seconds = median_seconds(send_bare, &sender);
    nng_close(sender.socket);
    finish_child(&sender.receiver, false);
    free(url);
    free(sender.words);
    return TRANSFER_BYTES / seconds / 1e9;
}

static const char *loopback_url(const json_t *status) {
    size_t i;
    const json_t *url;
    json_array_foreach(json_object_get(status, "urls"), i, url) {
        if (strstr(json_string_value(url), "tcp://127.0.0.1:"))
            return json_string_value(url);
    }
    return NULL;
}

outcome time_tcp_upload(const struct setting *setting, int variant, struct figures *figures) {
    (void)variant;
    const char *url = setting->is_local ? loopback_url(setting->status) : NULL;
    if (!url) {
        figures->why_not = "it needs a local daemon that also has --listen tcp://127.0.0.1:0";
        return DONE;
    }
    gridd *g = NULL;
    outcome result = open_session(&(struct destination){url, setting->destination.device}, &g);
    if (result == DONE)
        result = time_ordinary(g, false, &figures->value);
    gridd_close(g);
    if (result == DONE)
        figures->baseline = bare_gb_per_s(&setting->destination);
    return result;
}
