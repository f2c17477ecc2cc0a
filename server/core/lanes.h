/* A session's three streams, so that its uploads, kernels and downloads can run at the same time. Each array remembers
 * where it was last used, and a lane waits for another only where they share an array that one of them writes. */
#ifndef CORE_LANES_H
#define CORE_LANES_H

#include "kernels.h"

enum lane { LANE_WORK, LANE_UP, LANE_DOWN, LANE_COUNT };

/* A place in a lane is the number, from 1, of the first mark after it. */
struct lanes {
    const struct backend_calls *kernels;
    struct kernel_call call[LANE_COUNT];
    uint64_t marks[LANE_COUNT], reached[LANE_COUNT];
    uint64_t end[LANE_COUNT];                  /* the place of the latest work */
    uint64_t followed[LANE_COUNT][LANE_COUNT]; /* the place in the second lane that the first has waited for */
};

struct uses {
    uint64_t used[LANE_COUNT], written;
    enum lane writer, last;
};

enum access { READS, WRITES };

/* Before work on some memory is queued on `lane`. */
gridd_status lanes_order(struct lanes *lanes, enum lane lane, const struct uses *uses, enum access access);
/* After it has been queued. */
void lanes_note(struct lanes *lanes, enum lane lane, struct uses *uses, enum access access);
/* The same, for work on memory that no other lane knows. */
void lanes_note_work(struct lanes *lanes, enum lane lane);

/* Sets the lane's work so far apart from what comes next, so that others can wait for just that. */
gridd_status lanes_mark(struct lanes *lanes, enum lane lane);

/* Whether the lane is past a place. Never waits. A lane that has failed counts as past it. */
gridd_status lanes_poll(struct lanes *lanes, enum lane lane, uint64_t place, bool *past);

#endif
