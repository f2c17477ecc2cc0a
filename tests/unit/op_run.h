/* Plays the daemon's part in one job. */
#ifndef UNIT_OP_RUN_H
#define UNIT_OP_RUN_H

#include "op_check.h"

struct op_setting {
    enum kernel_level level;
    bool misaligns;       /* every array, by one element */
    size_t piece_bytes;   /* or 0 for the device's */
    const char *in_place; /* the input that becomes the output */
    bool runs_short;      /* of device memory, after it has `granted` blocks */
    int granted;
};

struct op_result {
    gridd_status status;
    gridd_dtype dtype;
    int64_t count;
    void *host; /* the caller frees it */
    bool has_changed, admits_writing;
};

struct op_result op_run(struct device *device, const struct op_case *test, struct op_setting setting);

#endif
