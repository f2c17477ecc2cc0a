#include "turns.h"
#include "clock.h"

/* Long beside the gap that a change of turns leaves on a GPU, and short enough for an interactive user. */
enum { SLICE = 2 * MILLISECOND };

void turns_init(struct turns *turns, bool always_needed) {
    pthread_mutex_init(&turns->lock, NULL);
    turns->always_needed = always_needed;
    turns->challenger = INT64_MAX;
}

void seat_init(struct seat *seat, struct turns *turns) {
    *seat = (struct seat){.turns = turns};
    pthread_cond_init(&seat->called, NULL);
}

void seat_destroy(struct seat *seat) {
    pthread_cond_destroy(&seat->called);
}

static void take_turn(struct seat *seat, bool may_wait) {
    struct turns *turns = seat->turns;
    if (seat->used < turns->clock - SLICE) /* being idle earns the next turn, and no more */
        seat->used = turns->clock - SLICE;
    pthread_mutex_lock(&turns->lock);
    if (!turns->taken) {
        turns->taken = seat->has_turn = true;
    } else if (may_wait) {
        const int64_t start = clock_now();
        struct seat **place = &turns->waiting;
        while (*place && (*place)->used <= seat->used)
            place = &(*place)->next;
        seat->next = *place;
        *place = seat;
        turns->challenger = turns->waiting->used;
        while (!seat->has_turn)
            pthread_cond_wait(&seat->called, &turns->lock);
        seat->waited += clock_now() - start;
    }
    pthread_mutex_unlock(&turns->lock);
}

static void pass_turn(struct seat *seat) {
    struct turns *turns = seat->turns;
    pthread_mutex_lock(&turns->lock);
    struct seat *next = turns->waiting;
    seat->has_turn = false;
    turns->taken = next != NULL;
    if (next) {
        turns->waiting = next->next;
        turns->challenger = turns->waiting ? turns->waiting->used : INT64_MAX;
        next->has_turn = true;
        pthread_cond_signal(&next->called);
    }
    pthread_mutex_unlock(&turns->lock);
}

void seat_begin_work(struct seat *seat) {
    if (seat->working)
        return;
    if (seat->heavy || seat->turns->always_needed)
        take_turn(seat, true);
    seat->working = true;
    seat->working_since = clock_now();
    seat->busy -= seat->working_since;
}

static void advance_clock(struct turns *turns, int64_t used) {
    const int64_t challenger = turns->challenger, least = used < challenger ? used : challenger;
    if (least > turns->clock)
        turns->clock = least;
}

bool seat_should_pause(struct seat *seat) {
    if (!seat->working)
        return false;
    const int64_t spent = clock_now() - seat->working_since;
    if (!seat->has_turn && spent > SLICE)
        take_turn(seat, false);
    if (!seat->has_turn)
        return spent > SLICE;
    advance_clock(seat->turns, seat->used + spent);
    return seat->used + spent - SLICE > seat->turns->challenger;
}

void seat_end_work(struct seat *seat, bool paused) {
    if (!seat->working)
        return;
    const int64_t spent = clock_now() - seat->working_since;
    seat->working = false;
    seat->busy += seat->working_since + spent;
    seat->heavy = paused || spent > SLICE;
    if (!seat->has_turn)
        return;
    seat->used += spent;
    advance_clock(seat->turns, seat->used);
    pass_turn(seat);
}

int64_t seat_busy_time(const struct seat *seat) {
    const int64_t busy = seat->busy;
    return busy < 0 ? busy + clock_now() : busy;
}
