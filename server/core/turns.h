/* Shares a device's time among its sessions.
 *
 * Short bursts of work on a GPU run at once, beside whatever else. A session that keeps the device busy for longer
 * needs the device's turn, which goes to the one that has had the least time. On the CPU all work needs it. */
#ifndef CORE_TURNS_H
#define CORE_TURNS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Times are in nanoseconds. */

/* A device's. */
struct turns {
    pthread_mutex_t lock;
    bool always_needed, taken;
    struct seat *waiting;            /* the least used first */
    atomic_int_least64_t clock;      /* the least that those who want the turn have used */
    atomic_int_least64_t challenger; /* what the first in `waiting` has used, or INT64_MAX */
};

/* A session's. */
struct seat {
    struct turns *turns;
    struct seat *next;
    pthread_cond_t called;
    bool working, heavy, has_turn;
    int64_t used, working_since;
    int64_t waited; /* for the turn, in all */
    /* All its working time; while it works, that less the start of this stretch, and so negative. One number, so that
     * another thread never sees a stretch twice or not at all. */
    atomic_int_least64_t busy;
};

void turns_init(struct turns *turns, bool always_needed);
void seat_init(struct seat *seat, struct turns *turns);
void seat_destroy(struct seat *seat);

/* Before a launch. May wait for the turn. */
void seat_begin_work(struct seat *seat);
/* Whether the session should let its work run out, and then end it. */
bool seat_should_pause(struct seat *seat);
/* When the session's kernels are done. `paused` says that it has more to do. */
void seat_end_work(struct seat *seat, bool paused);

/* How long the session has had work on the device, so far. From any thread. */
int64_t seat_busy_time(const struct seat *seat);

#endif
