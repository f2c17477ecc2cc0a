/* What a client on the daemon's own machine adds to the protocol: a side socket that passes memory, and two rings in
 * such memory that carry the messages. docs/protocol.md describes it. Not installed. */
#ifndef GRIDD_LOCAL_H
#define GRIDD_LOCAL_H

#include <gridd/wire.h>

#include <limits.h>
#include <linux/futex.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The side socket's path is that of the nng socket, with this after it. */
#define LOCAL_SUFFIX ".shm"

enum {
    LOCAL_RING_BYTES = 2 << 20,
    LOCAL_READ_BYTES = 64 << 10 /* of array data in a reply, so that a full window of them fits the ring */
};

/* ---- The side socket ---- */

enum local_code {
    LOCAL_DOORBELL = 1, /* there are requests in the ring; not answered */
    LOCAL_ATTACH = 2,   /* brings the local_page of the session that has this token */
    LOCAL_SHARE = 3     /* brings a region for array data */
};

struct local_packet {
    uint8_t code;
    uint8_t token[WIRE_TOKEN_BYTES];
};

struct local_answer {
    uint64_t region; /* the number of a shared one */
    uint32_t status;
    char message[244];
};

/* A packet with room for the descriptor that goes with it. */
struct local_envelope {
    struct msghdr header;
    struct iovec part;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void local_envelope_init(struct local_envelope *envelope, struct local_packet *packet) {
    *envelope = (struct local_envelope){.part = {packet, sizeof *packet}};
    envelope->header.msg_iov = &envelope->part;
    envelope->header.msg_iovlen = 1;
    envelope->header.msg_control = envelope->control;
    envelope->header.msg_controllen = CMSG_LEN(sizeof(int)); /* the kernel closes any further descriptors */
}

/* ---- The rings ---- */

/* Records follow each other without gaps, and wrap around. Both counts are bytes since the start. */
struct local_ring {
    alignas(64) atomic_uint_least64_t written;
    alignas(64) atomic_uint_least64_t consumed;
    alignas(64) uint8_t bytes[LOCAL_RING_BYTES];
};

/* Followed by its message. */
struct local_record {
    uint32_t bytes;
    uint32_t id;     /* a reply has its request's; a request with 0 gets none */
    int64_t sent_at; /* in nanoseconds of CLOCK_MONOTONIC, or 0 */
};

/* A count that changes whenever there is news for the client's threads. */
struct local_bell {
    atomic_uint rings, sleepers;
};

struct local_page {
    alignas(64) struct local_bell bell;
    alignas(64) atomic_uint attended; /* 0 if the daemon will not look at the requests without a doorbell */
    atomic_uint abandoned;            /* the client is closing, and wants none of the requests that are left */
    struct local_ring requests, replies;
};

static inline size_t local_before_wrap(uint64_t position, size_t bytes) {
    const size_t left = LOCAL_RING_BYTES - position % LOCAL_RING_BYTES;
    return bytes < left ? bytes : left;
}

/* Each moves at most LOCAL_RING_BYTES, and gives the position after them. */
static inline uint64_t local_copy_in(struct local_ring *ring, uint64_t position, const void *from, size_t bytes) {
    const size_t first = local_before_wrap(position, bytes);
    memcpy(ring->bytes + position % LOCAL_RING_BYTES, from, first);
    memcpy(ring->bytes, (const char *)from + first, bytes - first);
    return position + bytes;
}

static inline uint64_t local_copy_out(const struct local_ring *ring, uint64_t position, void *to, size_t bytes) {
    const size_t first = local_before_wrap(position, bytes);
    memcpy(to, ring->bytes + position % LOCAL_RING_BYTES, first);
    memcpy((char *)to + first, ring->bytes, bytes - first);
    return position + bytes;
}

static inline void local_ring_bell(struct local_bell *bell) {
    bell->rings++;
    if (bell->sleepers)
        syscall(SYS_futex, &bell->rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static inline int64_t local_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
