/* Ordinary memory goes to and from a local daemon through slots of shared memory, small enough to stay in the cache.
 * While the device moves one slot, threads copy others: one thread alone cannot keep up with the bus. */
#include "internal.h"

#include <sched.h>

enum {
    SLOT_BYTES = 2 << 20,
    SMALLEST_CHUNK = 256 << 10,
    CHUNKS_WANTED = 8, /* so that a short transfer has something to overlap */
    BYTES_PER_THREAD = 2 << 20,
    MAX_THREADS = 8
};

/* One transfer. All of it is under the connection's lock. */
struct relay {
    gridd *g;
    struct caller *caller;
    char *data;
    struct wire_command next; /* the chunk that no thread has taken yet */
    size_t chunk_bytes;
    uint64_t sent_bytes;
    bool has_next, may_add_slots;
    gridd_status status;
    struct question *question;
};

static bool add_slot(gridd *g) {
    struct buffer buffer;
    g->adding_slot = true;
    pthread_mutex_unlock(&g->lock);
    const bool shared = gridd__share(g, SLOT_BYTES, &buffer);
    pthread_mutex_lock(&g->lock);
    g->adding_slot = false;
    if (shared)
        g->slots[g->slot_count++] = (struct slot){.buffer = buffer};
    local_ring_bell(g->bell);
    return shared;
}

bool gridd__can_stage(gridd *g) {
    while (g->slot_count == 0 && g->adding_slot && gridd__await_change(g, NO_DEADLINE) == GRIDD_OK) {
    }
    return g->slot_count > 0 || (g->page && g->lost.status == GRIDD_OK && add_slot(g));
}

static bool goes_on(const struct relay *relay) {
    const gridd *g = relay->g;
    return relay->has_next && relay->status == GRIDD_OK && relay->question->failure.status == GRIDD_OK &&
           g->lost.status == GRIDD_OK;
}

/* NULL if the transfer needs no more. Slots are made only when all are in use. */
static struct slot *hold_slot(struct relay *relay) {
    gridd *g = relay->g;
    while (goes_on(relay)) {
        gridd__ring_collect(g);
        for (struct slot *slot = g->slots; slot < g->slots + g->slot_count; slot++) {
            if (!slot->held && slot->last_command <= g->confirmed) {
                slot->held = true;
                return slot;
            }
        }
        if (relay->may_add_slots && g->slot_count < MAX_SLOTS && !g->adding_slot)
            relay->may_add_slots = add_slot(g);
        else
            gridd__await_change(g, NO_DEADLINE);
    }
    return NULL;
}

static void copy_chunk(const struct relay *relay, const struct wire_command *chunk, const struct slot *slot) {
    char *own = relay->data + chunk->span.chunk_start, *shared = slot->buffer.memory;
    pthread_mutex_unlock(&relay->g->lock);
    if (chunk->code == WIRE_UPLOAD)
        memcpy(shared, own, chunk->span.chunk_bytes);
    else
        memcpy(own, shared, chunk->span.chunk_bytes);
    pthread_mutex_lock(&relay->g->lock);
}

/* Chunks are sent in order, which spares the daemon clearing a new array. */
static void carry_up(struct relay *relay, const struct wire_command *chunk, struct slot *slot) {
    gridd *g = relay->g;
    copy_chunk(relay, chunk, slot);
    while (relay->sent_bytes < chunk->span.chunk_start && gridd__await_change(g, NO_DEADLINE) == GRIDD_OK) {
    }
    if (relay->status == GRIDD_OK)
        relay->status = gridd__admit_and_send(g, relay->caller, chunk);
    if (relay->status == GRIDD_OK)
        slot->last_command = g->commands;
    relay->sent_bytes += chunk->span.chunk_bytes;
    if (g->stuck.status != GRIDD_OK) /* the daemon would skip the rest */
        relay->has_next = false;
}

static void carry_down(struct relay *relay, const struct wire_command *chunk, const struct slot *slot) {
    gridd *g = relay->g;
    struct question question = {0};
    if (gridd__await_room(g, chunk, NO_DEADLINE) != GRIDD_OK)
        return;
    gridd__ask(g, chunk, &question, NULL);
    relay->caller->last_command = g->commands;
    if (gridd__await_answers(g, &question, NO_DEADLINE) == GRIDD_OK && question.failure.status == GRIDD_OK)
        copy_chunk(relay, chunk, slot);
    else if (relay->question->failure.status == GRIDD_OK)
        relay->question->failure = question.failure;
    nng_msg_free(question.answer);
}

static void carry(struct relay *relay) {
    for (struct slot *slot = NULL; (slot = hold_slot(relay));) {
        struct wire_command chunk = relay->next;
        chunk.region = slot->buffer.region;
        relay->has_next = gridd__next_chunk(&relay->next.span, relay->chunk_bytes);
        if (chunk.code == WIRE_UPLOAD)
            carry_up(relay, &chunk, slot);
        else
            carry_down(relay, &chunk, slot);
        slot->held = false;
        local_ring_bell(relay->g->bell);
    }
}

static void *help(void *argument) {
    struct relay *relay = argument;
    pthread_mutex_lock(&relay->g->lock);
    carry(relay);
    pthread_mutex_unlock(&relay->g->lock);
    return NULL;
}

/* Half the cores that this thread may use, but two if it has two: one copies while the other waits for the device. */
static int threads_for(uint64_t bytes) {
    cpu_set_t cores;
    const int usable = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 2 * MAX_THREADS;
    const int share = usable < 4 ? (usable + 2) / 2 : usable / 2, most = share < MAX_THREADS ? share : MAX_THREADS;
    return bytes / BYTES_PER_THREAD < (uint64_t)most ? (int)(bytes / BYTES_PER_THREAD) : most;
}

static int start_helpers(struct relay *relay, pthread_t helpers[MAX_THREADS]) {
    const int wanted = threads_for(relay->next.span.bytes) - 1;
    int started = 0;
    while (started < wanted && gridd__start_thread(&helpers[started], help, relay))
        started++;
    return started;
}

gridd_status gridd__stage(gridd *g, struct caller *caller, struct wire_command command, char *data,
                          struct question *question) {
    struct relay relay = {g, caller, data, command, SLOT_BYTES, .may_add_slots = true, .question = question};
    while (relay.chunk_bytes > SMALLEST_CHUNK && relay.chunk_bytes * CHUNKS_WANTED > command.span.bytes)
        relay.chunk_bytes /= 2;
    relay.has_next = gridd__next_chunk(&relay.next.span, relay.chunk_bytes);
    pthread_t helpers[MAX_THREADS];
    const int helper_count = start_helpers(&relay, helpers);
    carry(&relay);
    pthread_mutex_unlock(&g->lock);
    for (int i = 0; i < helper_count; i++)
        pthread_join(helpers[i], NULL);
    pthread_mutex_lock(&g->lock);
    return g->lost.status != GRIDD_OK ? gridd__tell(caller, &g->lost) : relay.status;
}
