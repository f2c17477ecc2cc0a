/* A stream has few marks, so they are used in turn. One that has been moved on only makes a wait longer. */
#include "lanes.h"

gridd_status lanes_mark(struct lanes *lanes, enum lane lane) {
    if (lanes->end[lane] <= lanes->marks[lane])
        return GRIDD_OK;
    return lanes->kernels->mark(&lanes->call[lane], (int)(++lanes->marks[lane] % STREAM_MARKS));
}

static gridd_status follow(struct lanes *lanes, enum lane lane, enum lane other, uint64_t place) {
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it takes LANE_COUNT for a lane */
    if (other == lane || place <= lanes->reached[other] || place <= lanes->followed[lane][other])
        return GRIDD_OK;
    if (place > lanes->marks[other])
        TRY(lanes_mark(lanes, other));
    TRY(lanes->kernels->follow(&lanes->call[lane], lanes->call[other].stream, (int)(place % STREAM_MARKS)));
    lanes->followed[lane][other] = place;
    lanes_note_work(lanes, lane); /* the stream must be past this wait before another session gets it */
    return GRIDD_OK;
}

gridd_status lanes_order(struct lanes *lanes, enum lane lane, const struct uses *uses, enum access access) {
    if (access == READS)
        return follow(lanes, lane, uses->writer, uses->written);
    for (enum lane other = LANE_WORK; other < LANE_COUNT; other++)
        TRY(follow(lanes, lane, other, uses->used[other]));
    return GRIDD_OK;
}

void lanes_note_work(struct lanes *lanes, enum lane lane) {
    lanes->end[lane] = lanes->marks[lane] + 1;
}

void lanes_note(struct lanes *lanes, enum lane lane, struct uses *uses, enum access access) {
    lanes_note_work(lanes, lane);
    uses->used[lane] = lanes->end[lane];
    uses->last = lane;
    if (access == WRITES) {
        uses->writer = lane;
        uses->written = lanes->end[lane];
    }
}

gridd_status lanes_poll(struct lanes *lanes, enum lane lane, uint64_t place, bool *past) {
    *past = place <= lanes->reached[lane];
    if (*past)
        return GRIDD_OK;
    gridd_status status = place > lanes->marks[lane] ? lanes_mark(lanes, lane) : GRIDD_OK;
    if (status == GRIDD_OK)
        status = lanes->kernels->reached(&lanes->call[lane], (int)(place % STREAM_MARKS), past);
    *past |= status != GRIDD_OK;
    if (*past)
        lanes->reached[lane] = place;
    return status;
}
